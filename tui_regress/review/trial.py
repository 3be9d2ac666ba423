"""A trial's reviews, laid over the samples that the statistics and the case lists read."""

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from tui_regress.compare.outcome import BASELINE
from tui_regress.judge.journal import journal_path
from tui_regress.store import trial
from tui_regress.store.codec import Sample
from tui_regress.store.listing import file_stamp
from tui_regress.store.runfile import RunFile
from tui_regress.suite.suite import Suite
from tui_regress.trial.opinions import journals_of

if TYPE_CHECKING:
    from tui_regress.trial.record import TrialRecord

_WHAT_THEY_DID = {
    "skip": "skipped it",
    "both": "found both right",
    "neither": "found neither right",
}
_WHO = {
    "judge": "the judge reviewed it",
    "scrubbing": "scrubbing hides how the answers differ",
    "no-answer": "neither side gave an answer",
}


def trial_stamp(run: RunFile) -> str:
    """It changes whenever a trial's standing could, other than by new answers."""
    draw, about = trial.draw_of(run), (run.plan.suite_path, run.plan.suite_name)
    journals = [*journals_of(run), *(journal_path(k, *about) for k in ("labels", "calibrations"))]
    return repr([draw and draw.used_up, run.state, *map(file_stamp, journals)])


def record_of_run(run: RunFile) -> "TrialRecord":
    """With the judges that the labels show to be bad left out."""
    from tui_regress.trial.record import TrialRecord  # It imports the log readers and the scrubber.

    if not any(check.judged for check in Suite(run.spec(), []).checks):
        return TrialRecord(run)
    from tui_regress.judge.calibration.evidence import untrusted_judges  # It imports the judge.

    return TrialRecord(run, untrusted_judges(run))


class AnswerStanding(NamedTuple):
    status: str
    """A grade's status; or `same`, `skipped` or `waiting`, where it is not known."""
    reason: str = ""


def answer_standing(record: "TrialRecord", side: int, sample: Sample) -> AnswerStanding:
    """Passing the checks does not make an answer right. Only a review does."""
    grade, settled = sample.grade, record.settled.get(sample.position)
    if grade and grade.status != "pass" and not (settled and settled.by == "people"):
        return AnswerStanding(grade.status, grade.reason)
    if settled is None or settled.result in ("waiting", "unfinished", "failed"):
        return AnswerStanding(
            "waiting" if settled and settled.result == "waiting" else "unreviewed"
        )
    if settled.result == "same":
        return AnswerStanding("same")
    said = [
        f"{one.by} {_WHAT_THEY_DID.get(one.right, 'reviewed it')}"
        + "".join(f": {text}" for text in (one.label, one.note) if text)
        for one in record.opinions.on(record.keys.get(sample.position, ""))
    ]
    reason = "; ".join(said) if settled.by in ("people", "dispute") else _WHO.get(settled.by, "")
    if settled.result == "skipped":
        return AnswerStanding("skipped", reason)
    wrong = settled.result in ("both-wrong", "gained" if side == BASELINE else "lost")
    return AnswerStanding("fail" if wrong else "pass", reason)


@lru_cache(maxsize=1)
def _kept_record(run: RunFile) -> "TrialRecord | None":
    return record_of_run(run) if trial.setup_of(run) else None


def current_record(run: RunFile) -> "TrialRecord | None":
    """For showing one case after another, which must not read the whole run each time."""
    if record := _kept_record(run):
        record.refresh()
    return record
