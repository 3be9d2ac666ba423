"""Call judges on labelled items: to fill a calibration, climb the ladder or compare models."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from tui_regress.calls.caller import Dispatcher
from tui_regress.calls.ledger import Ledger
from tui_regress.calls.options import RunOptions
from tui_regress.checks.judged import JudgeSection, JudgeSettings
from tui_regress.errors import UserError
from tui_regress.judge.calibration.labelled_judge import LabelledJudge, record_of
from tui_regress.judge.calibration.ladder import Contender, rungs, trials
from tui_regress.judge.calibration.measure import Calibration, calibrate
from tui_regress.judge.grading.identity import Judge, choose_examples
from tui_regress.judge.grading.judging import JudgeCalls
from tui_regress.judge.grading.prompt import question_for
from tui_regress.judge.grading.ruling import Ruling, request_for
from tui_regress.judge.items import UNGRADED, Item
from tui_regress.suite.sides import resolve_side
from tui_regress.suite.suite import Suite
from tui_regress.text.numbers import count, dollars

Job = tuple[Judge, Item]


def use_live_judge(
    labelled: LabelledJudge, suite: Suite, overrides: JudgeSettings, rubric: str | None
) -> None:
    """Put a live judge in place of any verdicts that a labelled file carries."""
    settings = JudgeSection.model_validate(suite.spec.judge or {}).overlaid(overrides)
    if not settings.model:
        raise UserError("its [judge] names no model; give one with --judge MODEL", suite.path)
    if rubric:
        labelled.current = {
            key: replace(one.item, rubric=rubric) for key, one in labelled.agreed.items()
        }
    dev = [replace(labelled.agreed[item.key], item=item) for item in labelled.items("dev")]
    pool = choose_examples(dev, labelled.record.check, settings.examples, labelled.scale)
    side = resolve_side(suite.spec, settings.model, "judge", suite.folder)
    labelled.judge = Judge(
        labelled.record.check,
        side,
        settings,
        labelled.pairwise,
        rubric or "",
        None,
        pool,
        labelled.scale,
    )
    labelled.record = record_of(labelled.judge)
    if pool and labelled.split == "all":
        labelled.split = "test"


class Calibrator:
    """Building one finds every missing key and counts the calls; `run` makes them."""

    def __init__(
        self,
        labelled: LabelledJudge,
        suite: Suite,
        options: RunOptions,
        ledger: Ledger,
        *,
        ladder: bool = False,
        models: Sequence[str] = (),
    ):
        self._labelled, self._suite = labelled, suite
        self._options = options
        self._ladder: list[Contender] = []
        self._models: list[Contender] = []
        judge = labelled.judge
        if (ladder or models) and labelled.agreed:
            if judge is None:
                raise UserError(
                    f"the judge of {labelled.title} cannot be rebuilt, since its examples or this "
                    "tool's prompt have changed; calibrate the suite instead of the run"
                )
            if ladder and labelled.split == "all":
                labelled.split = "test"
            if not labelled.items(labelled.split):
                raise UserError(
                    f"there are no labels in the {labelled.split} split to try judges on"
                )
            replayed = judge.side.provider == "recorded"
            if replayed and not models:
                raise UserError(
                    "a recorded judge can answer only what it was asked then; "
                    "name a live one to climb the ladder with: --ladder --judge MODEL"
                )
            rivals = [
                replace(judge, side=resolve_side(suite.spec, name, "judge", suite.folder))
                for name in models
            ]
            self._models = [Contender(one.side.name, one) for one in (judge, *rivals) if rivals]
            self._ladder = (
                rungs(labelled, rivals[0] if rivals and replayed else judge) if ladder else []
            )
        self._rulings: dict[str, dict[str, Ruling]] = {
            labelled.record.fingerprint: labelled.record.rulings
        }
        wanted = {(j.fingerprint, i.key): (j, i) for j, i in self._wanted()}.values()
        self._jobs = [(j, i) for j, i in wanted if all(one.is_at_hand for one in i.attachments)]
        self.without_files = len({i.key for _, i in wanted} - {i.key for _, i in self._jobs})
        """Labels whose images are not at hand. A judge is never asked without them."""
        if self.without_files and self.without_files == len(labelled.agreed):
            raise UserError(
                f"every label for {labelled.title} is about images or files that are not here; "
                "calibrate the run that they were given in"
            )
        self._dispatcher = Dispatcher.for_options(options, ledger)
        self._calls = JudgeCalls(self._dispatcher)
        for judge, _ in self._jobs:
            self._calls.connect(judge)

    def _wanted(self) -> Iterator[Job]:
        labelled = self._labelled
        if labelled.judge:
            yield from ((labelled.judge, item) for item in labelled.unjudged())
        for contender in [*self._ladder, *self._models]:
            judge = contender.judge
            if judge and judge.fingerprint != labelled.record.fingerprint:
                self._rulings[judge.fingerprint] = {}
                yield from ((judge, item) for item in labelled.items(labelled.split))

    @property
    def calls(self) -> int:
        """Before the cache, which answers whatever was asked before."""
        return sum(judge.calls_per_item for judge, _ in self._jobs)

    def worst_case_usd(self) -> float | None:
        """With every reply at its limit, no retries and no cache. None when nothing bounds it."""
        total = 0.0
        for judge, item in self._jobs:
            request = request_for(judge, question_for(judge, item))
            if (usd := self._calls.connect(judge).worst_case(request)) is None:
                return None
            total += usd * judge.calls_per_item
        return total

    async def _work(self, on_progress: Callable[[int, int], None]) -> None:
        waiting, done = iter(self._jobs), 0

        async def lane() -> None:
            nonlocal done
            for judge, item in waiting:
                self._rulings[judge.fingerprint][item.key] = await self._calls.rule(judge, item)
                done += 1
                on_progress(done, len(self._jobs))

        async with self._dispatcher:
            # Every lane ends by itself, so that a reply already paid for reaches the cache.
            lanes = [lane() for _ in range(self._options.concurrency)]
            for outcome in await asyncio.gather(*lanes, return_exceptions=True):
                if outcome is not None:
                    raise outcome

    def _record(self, kind: str, contenders: list[Contender]) -> None:
        labelled = self._labelled
        if contenders and labelled.split != "dev":
            for judge in filter(None, (one.judge for one in contenders)):
                if judge.fingerprint != labelled.record.fingerprint:
                    rulings = self._rulings[judge.fingerprint]
                    labelled.history.add(replace(record_of(judge), rulings=rulings))
            lineup = [one.tried for one in contenders]
            labelled.history.add_lineup(labelled.record.fingerprint, kind, lineup)

    def run(self, on_progress: Callable[[int, int], None] = lambda *_: None) -> Calibration:
        """`on_progress` gets the items judged so far and their total."""
        labelled = self._labelled
        if self._jobs:
            asyncio.run(self._work(on_progress))
            own = [one.ruling for one in labelled.observations("all")]
            if own and all(ruling.verdict == UNGRADED for ruling in own):
                raise UserError(f"{labelled.title} gave no verdict at all: {own[0].reason}")
        labelled.remember()
        self._record("ladder", self._ladder)
        self._record("models", self._models)
        found = calibrate(labelled, self._suite.spec.gate.min_kappa)
        ladder, models = (
            trials(labelled, [one.tried for one in contenders], self._rulings.__getitem__)
            for contenders in (self._ladder, self._models)
        )
        return replace(found, ladder=ladder or found.ladder, models=models or found.models)


def calibrators_for(
    judges: Sequence[LabelledJudge],
    suite: Suite,
    options: RunOptions,
    *,
    ladder: bool = False,
    models: Sequence[str] = (),
) -> list[Calibrator]:
    """They share one spend cap."""
    ledger = Ledger(options.max_spend)
    return [Calibrator(one, suite, options, ledger, ladder=ladder, models=models) for one in judges]


def cost_words(calibrators: Sequence[Calibrator]) -> str:
    """What is said before they run."""
    calls = count(sum(one.calls for one in calibrators), "judge call")
    costs = [one.worst_case_usd() for one in calibrators]
    known = [usd for usd in costs if usd is not None]
    cost = f"for at worst {dollars(sum(known))}" if known == costs else "at an unknown cost"
    words = f"up to {calls}, {cost}; repeats come from the cache"
    if left_out := sum(one.without_files for one in calibrators):
        words += f". Left out: {count(left_out, 'label')} whose images or files are not here"
    return words
