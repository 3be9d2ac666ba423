"""Grade stored answers away from the event loop, and call the judge where checks need one."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from tui_regress.calls.ledger import RunStopped
from tui_regress.checks.base import Check
from tui_regress.checks.grade import ByModel, checks_for, combine, grade
from tui_regress.checks.judged import Pairwise
from tui_regress.checks.python_check import Python
from tui_regress.judge.grading.judging import Judging
from tui_regress.judge.items import judged_checks
from tui_regress.records import Answer, Grade, PairGrade
from tui_regress.run.wiring import Wiring
from tui_regress.store import pending, trial
from tui_regress.store.codec import Sample
from tui_regress.store.pending import Place
from tui_regress.store.plan import BASELINE
from tui_regress.store.runfile import RunFile
from tui_regress.store.writer import Writer

# Quick checks cost less than the hop to a thread, so they are gathered and graded together.
_GATHER_SECONDS = 0.25
_GATHER_SECONDS_TO_STOP_EARLY = 0.02
_MOST_GATHERED = 200


class Grader:
    """It reads each answer back from the run file, so that a backlog holds no text in memory."""

    def __init__(
        self,
        run: RunFile,
        wiring: Wiring,
        writer: Writer,
        on_graded: Callable[[Place, Grade], None],
    ):
        """`run` must be a connection that nothing else uses."""
        self._pairs_begun = 0
        self._by_code: dict[Place, Grade] = {}
        self._run, self._writer, self._on_graded = run, writer, on_graded
        self._suite, self._judging = wiring.suite, wiring.judging
        self._candidates = run.plan.candidates
        self._slow = any(check.judged or isinstance(check, Python) for check in wiring.checks)
        self._lanes = wiring.options.concurrency if self._slow else 1
        self._threads = ThreadPoolExecutor(self._lanes)
        self._queue: asyncio.Queue[Place | None] = asyncio.Queue()
        self._closed = asyncio.Event()
        self._gather_seconds = (
            _GATHER_SECONDS_TO_STOP_EARLY if wiring.options.stop_early else _GATHER_SECONDS
        )
        self._has_pairs = any(isinstance(check, Pairwise) for check in wiring.checks)
        ungraded = pending.ungraded(run)
        self._graded = pending.answered(run) - set(ungraded) if self._has_pairs else set()
        self._compared = pending.judged_pairs(run)
        for place in [*ungraded, *sorted(filter(self._open_pairs, self._graded))]:
            self.add(place)

    def add(self, place: Place, by_code: Grade | None = None) -> None:
        """`by_code` is for an answer that was checked before it was scrubbed."""
        if by_code:
            self._by_code[place] = by_code
        self._queue.put_nowait(place)

    def close(self) -> None:
        """No more answers will come: `work` returns when the backlog is done."""
        self._closed.set()
        self._queue.put_nowait(None)

    def lanes(self) -> int:
        return self._lanes

    async def work(self) -> None:
        """Run `lanes()` of these at once."""
        while (place := await self._queue.get()) is not None:
            places = [place, *([] if self._slow else await self._gather())]
            loop = asyncio.get_running_loop()
            checked = await loop.run_in_executor(self._threads, list, map(self._check, places))
            for place, (sample, by_code) in zip(places, checked, strict=True):
                await self._finish(place, sample, by_code)
        self.close()

    def open_pairs(self) -> bool:
        """Whether any pair still lacks its verdict."""
        return bool(self._pairs_begun) or any(map(self._open_pairs, self._graded))

    def shut_down(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _gather(self) -> list[Place]:
        if self._queue.qsize() < _MOST_GATHERED:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._gather_seconds):
                    await self._closed.wait()
        taken = [self._queue.get_nowait() for _ in range(min(self._queue.qsize(), _MOST_GATHERED))]
        if None in taken:
            self.close()
        return [place for place in taken if place]

    def _checks(self, place: Place) -> list[Check]:
        return checks_for(self._suite.cases[place.position], self._suite.checks)

    def _read(self, place: Place) -> Sample:
        with self._run.reading():
            return pending.sample_at(self._run, place)

    def _check(self, place: Place) -> tuple[Sample, Grade | None]:
        """In a thread. There is no grade to give when only the answer's pair lacks a verdict."""
        sample, suite = self._read(place), self._suite
        by_code = self._by_code.pop(place, None)
        if sample.grade or by_code:
            return sample, None if sample.grade else by_code
        case = suite.cases[place.position]
        result = grade(case, sample.answer, self._checks(place), suite.folder, suite.spec.tools)
        if not self._judging:
            sample.answer = Answer()  # Many wait together, and their text is no longer needed.
        return sample, result

    async def _finish(self, place: Place, sample: Sample, result: Grade | None) -> None:
        try:
            if result:
                if self._judging and result.status == "pass":
                    result = await self._judge(self._judging, place, sample, result)
                self._writer.post(partial(RunFile.add_grade, answer_id=sample.id, grade=result))
                self._on_graded(place, result)
            if self._judging and self._has_pairs:
                self._graded.add(place)
                await self._compare(self._judging, place)
        except RunStopped:
            # The judge takes no more calls, but other answers may need only code checks.
            return

    async def _judge(self, judging: Judging, place: Place, sample: Sample, code: Grade) -> Grade:
        case, results = self._suite.cases[place.position], list(code.results)
        for check in self._checks(place):
            if isinstance(check, ByModel):
                results.append(await judging.grade(case, sample.answer, check))
        return combine(results)

    def _open_pairs(self, place: Place) -> list[tuple[Place, str, Pairwise]]:
        """The verdicts that this answer's pairs lack, each with the candidate's place."""
        if place._replace(side=BASELINE) not in self._graded:
            return []
        sides = [side for side in self._candidates if place.side in (BASELINE, side)]
        return [
            (candidate, label, check)
            for candidate in (place._replace(side=side) for side in sides)
            if candidate in self._graded
            for label, check in judged_checks(self._checks(place)).items()
            if isinstance(check, Pairwise) and (candidate, label) not in self._compared
        ]

    def _agree(self, position: int) -> bool:
        """In a trial, answers can agree without being the same text."""
        from tui_regress.trial.agreement import agree  # It loads the log readers and the diff.

        with self._run.reading():
            gists = trial.gists_at(self._run, position)
        return len(gists) == 2 and agree(*gists)

    async def _compare(self, judging: Judging, place: Place) -> None:
        pairs = self._open_pairs(place)
        self._compared.update((candidate, label) for candidate, label, _ in pairs)
        self._pairs_begun += len(pairs)
        for candidate, label, check in pairs:
            both = map(self._read, [place._replace(side=BASELINE), candidate])
            before, after = await asyncio.get_running_loop().run_in_executor(
                self._threads, list, both
            )
            case = self._suite.cases[place.position]
            if self._agree(place.position):
                verdict = PairGrade(label, "tie", "the two answers agree")
            else:
                verdict = await judging.compare(case, before.answer, after.answer, check)
            self._writer.post(partial(RunFile.add_pair_grade, **candidate._asdict(), grade=verdict))
            self._pairs_begun -= 1
