"""Which judges to measure, and on whose labels: those of a run, a suite or a labelled file."""

import os
from dataclasses import dataclass
from pathlib import Path

from tui_regress.calls.options import RunOptions
from tui_regress.checks.judged import JudgeSettings, Swap
from tui_regress.errors import UserError, did_you_mean
from tui_regress.files.rows import JSON_SUFFIXES, TABLE_SUFFIXES, WORKBOOK_SUFFIXES
from tui_regress.judge.calibration.calibrating import Calibrator, calibrators_for, use_live_judge
from tui_regress.judge.calibration.judged_run import JudgedRun
from tui_regress.judge.calibration.labelled_judge import (
    LabelledJudge,
    judge_of_file,
    judges_of_run,
    judges_of_suite,
    make_callable,
)
from tui_regress.judge.labels import read_labels
from tui_regress.store.listing import SUFFIX, find_run
from tui_regress.store.runfile import RunFile
from tui_regress.suite.discover import packaged_suites
from tui_regress.suite.load import load_settings, load_suite
from tui_regress.suite.schema import SuiteSpec
from tui_regress.suite.suite import Suite


@dataclass(frozen=True)
class CalibrationRequest:
    target: str
    models: list[str]
    """Judges to call, beside or in place of the target's own."""
    ladder: bool
    dev: bool
    check: str | None
    swap: Swap | None
    rubric: str | None
    suite: str | None
    """Where a labelled file gets its `[judge]` and `[models]`."""
    no_calls: bool

    @property
    def run_path(self) -> Path | None:
        is_run = not (_is_labelled_file(self.target) or _is_suite(self.target))
        return find_run(self.target) if is_run else None

    def calibrators(self, options: RunOptions) -> list[Calibrator]:
        if self.no_calls and (self.ladder or self.models):
            raise UserError("--ladder and --judge make calls, so they cannot go with --no-calls")
        if _is_labelled_file(self.target):
            suite = load_settings(self.suite) if self.suite else Suite(SuiteSpec(), [])
            # The first model named is the file's judge, and the others are its rivals.
            judges, rivals = [self._judge_of_file(suite)], self.models[1:]
        elif self.swap or self.rubric or (self.suite and _is_suite(self.target)):
            raise UserError(
                "--swap, --rubric and --suite are for a labelled file; a suite has its own"
            )
        else:
            judges, suite = _from_run_or_suite(self.target, self.check)
            rivals = self.models
        for labelled in judges:
            if self.dev:
                labelled.split = "dev"
            if self.no_calls:
                labelled.judge = None
        return calibrators_for(judges, suite, options, ladder=self.ladder, models=rivals)

    def _judge_of_file(self, suite: Suite) -> LabelledJudge:
        labelled = judge_of_file(Path(self.target), self.swap or "conservative", self.check)
        if self.models or self.ladder or self.rubric or not labelled.record.rulings:
            if self.no_calls or not (self.models or suite.spec.judge):
                lack = "" if labelled.record.rulings else "no row has a `judge` grade; "
                advice = "name a judge to call with --judge MODEL or --suite"
                raise UserError(lack + advice, self.target)
            given = {"model": self.models[0] if self.models else None, "swap": self.swap}
            overrides = JudgeSettings.model_validate({k: v for k, v in given.items() if v})
            use_live_judge(labelled, suite, overrides, self.rubric)
        return labelled


def _is_labelled_file(target: str) -> bool:
    name = target.lower().removesuffix(".gz")
    exists = os.path.isfile(target)  # noqa: PTH113 (Path.is_file raises on over-long names)
    return name.endswith(JSON_SUFFIXES + TABLE_SUFFIXES + WORKBOOK_SUFFIXES) or (
        exists and not name.endswith((SUFFIX, ".toml"))
    )


def _is_suite(target: str) -> bool:
    is_folder = os.path.isdir(target)  # noqa: PTH112
    return is_folder or target.endswith(".toml") or target in [s.name for s in packaged_suites()]


def _from_run_or_suite(target: str, check: str | None) -> tuple[list[LabelledJudge], Suite]:
    if _is_suite(target):
        suite = load_suite(target)
        judges = judges_of_suite(suite)
    else:
        with RunFile(find_run(target)) as run:
            judged, suite = JudgedRun(run), run.suite()
            judged.require_verdicts()
            judges = judges_of_run(judged, read_labels(judged.path_of("labels")))
    names = [labelled.record.check for labelled in judges]
    if check is not None and check not in names:
        raise UserError(f"there is no judged check {check!r}{did_you_mean(check, names)}")
    judges = [labelled for labelled in judges if check in (None, labelled.record.check)]
    if not any(labelled.agreed for labelled in judges):
        raise UserError("there are no labels for this judge yet; `tui-regress label` collects them")
    make_callable(judges, suite)
    return judges, suite
