"""Work a trial: draw cases and call ahead until enough disagreements wait, or it is settled."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from tui_regress.calls.ledger import CallMissed
from tui_regress.checks.grade import checks_for
from tui_regress.checks.judged import Pairwise
from tui_regress.compare.trial import held_back
from tui_regress.judge.calibration.evidence import untrusted_judges
from tui_regress.providers.base import ProviderError
from tui_regress.records import Answer, Case, Grade
from tui_regress.run import preflight
from tui_regress.run.conversation import Conversation
from tui_regress.run.engine import Engine
from tui_regress.run.supervisor import Supervisor
from tui_regress.run.trial.drawing import Drawing, DrawnCase
from tui_regress.run.wiring import Wiring
from tui_regress.store import pending, trial
from tui_regress.store.pending import Place
from tui_regress.store.plan import BASELINE
from tui_regress.store.runfile import RunFile
from tui_regress.text.numbers import count
from tui_regress.trial.record import TrialRecord
from tui_regress.trial.scrubbed import Keeper, Kept

_REPLAYED_AT_ONCE = 32
_LOOK_SECONDS = 0.05
_FAILURES_TO_PAUSE = 10
_OVERSHOOT_RISK = 0.1

T = TypeVar("T")


class TrialEngine(Engine):
    def __init__(self, run: RunFile, wiring: Wiring, supervisor: Supervisor):
        super().__init__(run, wiring, supervisor)
        self._record = TrialRecord(run, untrusted_judges(run) if wiring.judging else ())
        self._keeper = Keeper(wiring.suite, self._record.setup)
        self._drawing = Drawing(run, wiring, self._keeper)
        self._cases: dict[int, DrawnCase] = {}
        """By position, those that lack an answer."""
        self._places: deque[Place] = deque()
        self._in_hand: set[int] = set()
        self._failed = 0
        self._wants_more: bool | None = None
        self._turn, self._stored = asyncio.Lock(), asyncio.Event()
        # One thread: more would only take the interpreter from the streams more often.
        self._thread = ThreadPoolExecutor(1)

    def wanted(self) -> Iterator[Place]:
        return pending.unanswered(self.run, range(self.run.case_count))

    async def _in_thread(self, work: Callable[..., T], *values: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *values)

    async def _answer_all(self) -> None:
        try:
            for place in list(self.wanted()):
                if place.position not in self._cases:
                    stored = self.wiring.suite.cases[place.position]
                    again = await self._in_thread(self._drawing.again, place.position, stored)
                    self._cases[place.position] = again
                self._places.append(place)
            self._in_hand = {
                at for at, case in enumerate(self._record.cases) if case.result == "unfinished"
            }
            if not self._record.cases:
                await self._draw(min(preflight.MOST_CASES, self._record.setup.ahead))
            await self._preflight()
            await self._together(self._answer_in_turn() for _ in range(self._options.concurrency))
        finally:
            self._thread.shutdown(wait=False, cancel_futures=True)

    async def _answer_in_turn(self) -> None:
        while place := await self._next_place():
            with suppress(CallMissed):
                answer, error = await self._attempt(place)
                await self._store(place, answer)
                self._watch_for_outage(place.side, error)

    async def _next_place(self) -> Place | None:
        async with self._turn:
            while not self._places:
                self._dispatcher.check_not_halted()
                if self._dispatcher.missed:  # No case behind a missing one would count.
                    return None
                self._stored.clear()
                if (room := await self._in_thread(self._room)) > 0 and await self._draw(room):
                    break
                if not self._in_hand:
                    return None
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stored.wait(), _LOOK_SECONDS)
            return self._places.popleft()

    def _worth_going_on(self) -> bool:
        record, gate = self._record, self._record.gate
        counted, _ = record.count()
        if self._failed >= _FAILURES_TO_PAUSE:
            failed = sum(case.result == "failed" for case in record.cases)
            if failed > gate.max_error_rate * len(record.pairs) or held_back(counted, gate):
                return False
        return counted.verdict(gate) is None and not counted.is_futile

    def _room(self) -> int:
        """How many more cases may be drawn now."""
        record = self._record
        if record.refresh() or self._wants_more is None:
            self._wants_more = self._worth_going_on()
        done = {at for at in self._in_hand if record.cases[at].result != "unfinished"}
        self._failed += sum(record.cases[at].result == "failed" for at in done)
        self._in_hand -= done
        waiting = len(record.waiting())
        self.supervisor.activity = f"{count(waiting, 'disagreement')} to review"
        # A replay goes in whole steps, so that it always stops at the same case.
        if not self._wants_more or (self.wiring.replay and self._in_hand):
            return 0
        # Each case in hand may be one more to review. Where few are, that would leave calls idle.
        rate = (len(record.positions) + 1) / (len(record.pairs) + 1)
        room = (record.setup.ahead - waiting) * max(1, int(_OVERSHOOT_RISK / rate))
        at_once = _REPLAYED_AT_ONCE if self.wiring.replay else self._options.concurrency
        return min(at_once, min(room, 2 * at_once) - len(self._in_hand))

    async def _draw(self, wanted: int) -> bool:
        """False when the log has run out."""
        before = self._drawing.state.drawn
        drawn = await self._in_thread(self._drawing.next_cases, wanted)
        if self._drawing.state.drawn == before:
            return False
        state, cases = self._drawing.state.model_copy(deep=True), self.wiring.suite.cases
        numbered = list(enumerate(drawn, len(cases)))

        def write(run: RunFile) -> None:
            trial.add_drawn(run, state, [(one.stored, one.row) for one in drawn])
            for position, one in numbered:
                if one.logged:
                    one.logged.store(run, BASELINE, position, self._final(one.stored, one.logged))

        await self.writer.write(write)
        cases += [one.stored for one in drawn]
        for position, one in numbered:
            self._cases[position] = one
            self._in_hand.add(position)
            # The side that goes first rotates, since a prompt cache favours the later call.
            sides = sorted(one.requests, key=lambda side: (side + position) % 2)
            self._places += [Place(side, position, 0) for side in sides]
            if one.logged:
                self._hand_to_judge(Place(BASELINE, position, 0), one.logged)
        return bool(drawn)

    def _final(self, case: Case, kept: Kept) -> Grade | None:
        """None if a judge has yet to grade the answer."""
        checks = checks_for(case, self.wiring.suite.checks)
        judged = any(check.judged and not isinstance(check, Pairwise) for check in checks)
        return None if judged and kept.grade.status == "pass" else kept.grade

    def _hand_to_judge(self, place: Place, kept: Kept) -> None:
        if self.wiring.judging:
            self._grader.add(place, kept.grade)

    def conversation(self, place: Place) -> Conversation:
        request = self._cases[place.position].requests[place.side].request
        return Conversation(self.wiring.callers[place.side], request, self.wiring.suite)

    async def _attempt(self, place: Place) -> tuple[Answer, ProviderError | None]:
        """A rejection may quote the request, and may be stored as the reason for stopping."""
        answer, error = await super()._attempt(place)
        if error and not preflight.unreachable(error):
            error.args = (await self._in_thread(self._keeper.safe, str(error)),)
        return answer, error

    async def _store(self, place: Place, answer: Answer) -> None:
        drawn = self._cases[place.position]
        _, case, tools = drawn.requests[place.side]
        with suppress(ValueError):
            self._places.remove(place)  # Preflight takes its cases out of turn.
        kept = await self._in_thread(self._keeper.answer, case, drawn.stored, answer, tools)
        grade = self._final(drawn.stored, kept)
        await self.writer.write(
            partial(kept.store, side=place.side, position=place.position, grade=grade)
        )
        self._hand_to_judge(place, kept)
        self._note_timing(place, answer)
        drawn = self._cases[place.position]
        left = {side: one for side, one in drawn.requests.items() if side != place.side}
        self._cases[place.position] = replace(drawn, requests=left, logged=None)
        if not left:
            del self._cases[place.position]
        self._stored.set()
