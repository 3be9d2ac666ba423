"""What a trial's reviews add to its report: why answers are wrong, and what was left out."""

from tui_regress.compare.outcome import BASELINE
from tui_regress.records import Cause
from tui_regress.text.numbers import count
from tui_regress.text.safe import one_line
from tui_regress.trial import left_out
from tui_regress.trial.agreement import cause_of_difference, has_part
from tui_regress.trial.record import CANDIDATE, TrialRecord

_SEARCHED_FOR_A_FIELD = 50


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
