"""A trial's reviews, laid over the samples that the statistics and the case lists read."""

from functools import lru_cache
from typing import NamedTuple

from tui_regress.compare.outcome import BASELINE
from tui_regress.judge.journal import journal_path
from tui_regress.records import Cause
from tui_regress.store import trial
from tui_regress.store.codec import Sample
from tui_regress.store.listing import file_stamp
from tui_regress.store.runfile import RunFile
from tui_regress.suite.suite import Suite
from tui_regress.text.numbers import count
from tui_regress.text.safe import one_line
from tui_regress.trial import left_out
from tui_regress.trial.agreement import cause_of_difference, has_part
from tui_regress.trial.opinions import journals_of
from tui_regress.trial.record import CANDIDATE, TrialRecord

_WHAT_THEY_DID = {
    "skip": "skipped it",
    "both": "found both right",
    "neither": "found neither right",
}
_SEARCHED_FOR_A_FIELD = 50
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


def record_of_run(run: RunFile) -> TrialRecord:
    """With the judges that the labels show to be bad left out."""
    if not any(check.judged for check in Suite(run.spec(), []).checks):
        return TrialRecord(run)
    from tui_regress.judge.calibration.evidence import untrusted_judges  # It imports the judge.

    return TrialRecord(run, untrusted_judges(run))


def causes_by_review(record: TrialRecord) -> dict[tuple[int, int], Cause]:
    """By side and position, why each answer is wrong that a person or a judge found so."""
    causes = {}
    for position, settled in record.settled.items():
        if settled.by in ("", "checks") or position not in record.keys:
            continue
        if settled.result in ("lost", "gained"):
            wrong = CANDIDATE if settled.result == "lost" else BASELINE
            if record.pairs[position][wrong].status == "pass":
                given, right = (record.answer(side, position) for side in (wrong, 1 - wrong))
                causes[wrong, position] = cause_of_difference(right, given, record.setup.fields)
        elif settled.result == "both-wrong":
            for side, one in enumerate(record.pairs[position]):
                causes[side, position] = Cause("named", "neither answer is right")
                if settled.label and one.gist.label:
                    right_label = one_line(settled.label, 60)
                    causes[side, position] = Cause("mismatch", "", right_label, one.gist.label)
        elif settled.result == "skipped":
            causes[CANDIDATE, position] = Cause("named", "skipped in review")
    return causes


class AnswerStanding(NamedTuple):
    status: str
    """A grade's status; or `same`, `skipped` or `waiting`, where it is not known."""
    reason: str = ""


def answer_standing(record: TrialRecord, side: int, sample: Sample) -> AnswerStanding:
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
    wrong = {"lost": [CANDIDATE], "gained": [BASELINE], "both-wrong": [BASELINE, CANDIDATE]}
    return AnswerStanding("fail" if side in wrong.get(settled.result, []) else "pass", reason)


@lru_cache(maxsize=1)
def _kept_record(run: RunFile) -> TrialRecord | None:
    return record_of_run(run) if trial.setup_of(run) else None


def current_record(run: RunFile) -> TrialRecord | None:
    """For showing one case after another, which must not read the whole run each time."""
    if record := _kept_record(run):
        record.refresh()
    return record


def _absent_fields(record: TrialRecord) -> list[str]:
    """A log without answers gives nothing to check a field's spelling against beforehand."""
    first = sorted(record.pairs)[:_SEARCHED_FOR_A_FIELD]
    if not first or record.run.plan.options.get("baseline_from"):
        return []
    return [
        f"No baseline answer in the first {count(len(first), 'case')} has the field {path!r}. "
        "If it is misspelt, a change in it goes unseen."
        for path in record.setup.fields
        if not any(has_part(record.answer(BASELINE, position), path) for position in first)
    ]


def trial_notices(record: TrialRecord) -> list[str]:
    draw, fault = record.draw, record.opinions.fault
    found = left_out.notes(draw.left_out, draw.examined, draw.stretches[-1]) if draw else []
    found += _absent_fields(record)
    return found + ([f"A review is left out, since it cannot be read: {fault}."] if fault else [])
