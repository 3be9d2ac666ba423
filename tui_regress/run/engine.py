"""Get every answer and grade that a run still lacks."""

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from tui_regress.calls.caller import CallResult
from tui_regress.calls.ledger import CallMissed, Ledger, RunStopped
from tui_regress.errors import UserError
from tui_regress.providers.base import ProviderError
from tui_regress.providers.pricing import Pricer
from tui_regress.records import Answer, Grade, StopReason
from tui_regress.run import preflight
from tui_regress.run.conversation import Conversation, request_for
from tui_regress.run.early_stop import STOPPED_KEY, EarlyStop
from tui_regress.run.grading import Grader
from tui_regress.run.lag import responsive
from tui_regress.run.selection import across_classes
from tui_regress.run.supervisor import Supervisor
from tui_regress.run.wiring import Wiring
from tui_regress.store import batches, pending
from tui_regress.store.ending import KILLED
from tui_regress.store.pending import Place
from tui_regress.store.runfile import RunFile
from tui_regress.store.writer import Writer

_PACED_RUN_SECONDS = 12
_PACE_SECONDS = 0.06
_REPLAY_WORKERS = 64
_OUTAGE_SAMPLES = 10


class Engine:
    def __init__(self, run: RunFile, wiring: Wiring, supervisor: Supervisor):
        self.run, self.wiring, self.supervisor = run, wiring, supervisor
        self.writer = Writer(run)
        self._dispatcher, self._options = wiring.dispatcher, wiring.options
        self._dispatcher.ledger = Ledger.of_run(run, self.writer, self._options.max_spend)
        self._order = across_classes(wiring.suite.cases)
        self._early_stop = None
        if self._options.stop_early:
            self._early_stop = EarlyStop(run, self._options.seed)
            self._order = self._early_stop.order
        self._unfinished = pending.unfinished(run)
        self._unreached: Counter[int] = Counter()
        self._crash: Exception | None = None

    async def work(self) -> None:
        """Ends by recording in the run whether it finished, and if not, why."""
        with responsive(), RunFile(self.run.path) as reader:
            self._grader = Grader(reader, self.wiring, self.writer, self._graded)
            try:
                async with self.writer, self._dispatcher:
                    await self.supervisor.supervise(
                        self._answer_and_grade(), self._dispatcher, self.writer
                    )
            finally:
                self._grader.shut_down()
        if failure := self.writer.failure or self._crash:
            raise failure
        self._record_ending()

    def wanted(self) -> Iterator[Place]:
        """Lazy, so that a candidate which is dropped gets no more calls."""
        for place in pending.unanswered(self.run, self._order):
            if self._early_stop and self._early_stop.all_dropped:
                return
            if not (self._early_stop and place.side in self._early_stop.dropped):
                yield place

    async def _answer_and_grade(self) -> None:
        async def answer_then_close() -> None:
            await self._together([self._answer_all()])
            self._grader.close()

        lanes = [self._grader.work() for _ in range(self._grader.lanes())]
        await self._together([answer_then_close(), *lanes])

    async def _together(self, jobs: Iterable[Awaitable[None]]) -> None:
        """One job's failure stops new calls, and lets those in flight land: they are paid for."""

        async def guarded(job: Awaitable[None]) -> None:
            try:
                await job
            except RunStopped as stop:
                self._dispatcher.halt(stop.reason)
            except UserError as error:
                self._dispatcher.halt(StopReason("failed", str(error)))
            except Exception as error:
                self._crash = self._crash or error
                self._dispatcher.halt(StopReason("failed", repr(error)))

        await asyncio.gather(*map(guarded, jobs))

    async def _answer_all(self) -> None:
        if not self.wiring.callers:
            return
        await self._preflight()
        if self._options.batch:
            await self._answer_in_batches()
        workers, pace = self._options.concurrency, 0.0
        if self.wiring.replay and self._options.paced:
            answers = sum(self.run.samples_wanted()) * len(self.run.plan.sides)
            workers = math.ceil(answers * _PACE_SECONDS / _PACED_RUN_SECONDS)
            pace = _PACE_SECONDS
        elif self.wiring.replay and not self._early_stop:
            workers = _REPLAY_WORKERS
        places = self.wanted()
        await self._together(self._answer_each(places, pace) for _ in range(workers))

    async def _answer_in_batches(self) -> None:
        from tui_regress.run.batches import BatchedSide  # It imports the HTTP clients.

        live, submitting = self.wiring.live_sides, asyncio.Lock()
        await self._together(BatchedSide(self, side, submitting).work() for side in live)
        self.supervisor.activity = ""
        self._dispatcher.check_not_halted()

    async def _answer_each(self, places: Iterator[Place], pace: float) -> None:
        for place in places:
            try:
                answer, error = await self._attempt(place)
            except CallMissed:
                continue
            await self._store(place, answer)
            self._watch_for_outage(place.side, error)
            if pace:
                await asyncio.sleep(pace)

    def _watch_for_outage(self, side: int, error: ProviderError | None) -> None:
        """A network that is down says nothing about a model, and would fail every case left."""
        if not (error and preflight.unreachable(error) and self._options.retries):
            self._unreached[side] = 0
            return
        self._unreached[side] += 1
        if self._unreached[side] >= _OUTAGE_SAMPLES:
            reason = preflight.cannot_reach(self.run.plan.sides[side], error)
            self._dispatcher.halt(StopReason("outage", reason))

    async def _preflight(self) -> None:
        proven = pending.proven_sides(self.run)
        proven |= {batch.side for batch in batches.open_batches(self.run)}
        turns = asyncio.Semaphore(preflight.SIDES_AT_ONCE)

        async def try_side(number: int) -> None:
            side = self.run.plan.sides[number]
            wanted = [place for place in self.wanted() if place.side == number]
            places = preflight.trial_places(wanted)
            guard = self._options.retries > 0 and len(wanted) > _OUTAGE_SAMPLES
            async with turns:
                try:
                    kept = await preflight.try_side(side, places, self._attempt, guard_spend=guard)
                except RunStopped as stop:
                    self._dispatcher.halt(stop.reason)
                    return
            for place, answer in kept:
                await self._store(place, answer)

        self.supervisor.activity = "trying each side on a first case"
        await self._together(map(try_side, sorted({*self.wiring.live_sides} - proven)))
        self.supervisor.activity = ""
        self._dispatcher.check_not_halted()

    def conversation(self, place: Place) -> Conversation:
        suite, caller = self.wiring.suite, self.wiring.callers[place.side]
        request = request_for(suite.spec, caller.side, suite.cases[place.position], place.sample)
        conversation = Conversation(caller, request, suite)
        if place in self._unfinished:
            conversation.restore(pending.turns_so_far(self.run, place))
        return conversation

    async def _attempt(self, place: Place) -> tuple[Answer, ProviderError | None]:
        conversation = self.conversation(place)
        while True:
            call_result = await conversation.caller.call(conversation.request)
            if self._options.batch and not conversation.caller.provider.replay:
                call_result = call_result.as_batched(Pricer(conversation.caller.side, batch=True))
            if answer := await conversation.advance(call_result):
                return answer, call_result.error
            await self._keep_turns(place, conversation)

    async def advance(
        self, place: Place, conversation: Conversation, call_result: CallResult
    ) -> bool:
        """Store what one call gave, and return whether that finished the sample."""
        answer = await conversation.advance(call_result)
        await (self._store(place, answer) if answer else self._keep_turns(place, conversation))
        return answer is not None

    async def _keep_turns(self, place: Place, conversation: Conversation) -> None:
        self._unfinished.add(place)
        await self.writer.write(
            partial(pending.keep_turns, place=place, turns=conversation.saved())
        )

    async def _store(self, place: Place, answer: Answer) -> None:
        """The caller waits for the commit, so that a kill costs only the calls in flight."""
        # After an error the paid turns are kept, for `resume --errors` to go on from.
        had_turns = place in self._unfinished and answer.error is None
        self._unfinished.discard(place)

        def write(run: RunFile) -> None:
            run.add_answer(*place, answer)
            if had_turns:
                pending.drop_turns(run, place)

        await self.writer.write(write)
        self._grader.add(place)
        self._note_timing(place, answer)

    def _note_timing(self, place: Place, answer: Answer) -> None:
        live = not (answer.cached or self.wiring.callers[place.side].provider.replay)
        if live and answer.latency_ms is not None:
            self.supervisor.lag.timed(answer.latency_ms)
            writes_per_call = 1 if self._options.max_spend is None else 2
            self.writer.expect_writes_every(answer.latency_ms / 1000 / writes_per_call)

    def _graded(self, place: Place, grade: Grade) -> None:
        if self._early_stop:
            before = len(self._early_stop.dropped)
            self._early_stop.count(place, grade)
            if len(dropped := sorted(self._early_stop.dropped)) > before:
                self.writer.post(lambda run: run.set(STOPPED_KEY, dropped))

    def _record_ending(self) -> None:
        run = self.run
        for notice in filter(None, [self.supervisor.lag.notice(), *self._dispatcher.notices()]):
            run.add_notice(notice)
        if self._early_stop:
            run.set(STOPPED_KEY, sorted(self._early_stop.dropped))
        for side, caller in self.wiring.callers.items():
            if any(caller.missed_faults):
                pending.add_missed_faults(run, side, caller.missed_faults)
        lacking = next(self.wanted(), None) is not None
        if lacking or pending.ungraded(run) or self._grader.open_pairs():
            reason = self._dispatcher.halted or self._dispatcher.missed
            if reason and batches.open_batches(run):
                batched = "its batches go on at the provider, and a resume collects them"
                reason = replace(reason, detail=f"{reason.detail}; {batched}")
            run.end(reason or self.supervisor.earlier_reason or KILLED)
        else:
            run.end()
