"""What the labels show about a judge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tui_regress.compare.judge_evidence import JudgeStanding
from tui_regress.judge.calibration.agreement import (
    FEWEST_OF_EACH,
    UNUSUAL,
    Agreement,
    Observation,
    kappa,
    observe,
    table_of,
    threshold_kappa,
)
from tui_regress.judge.calibration.labelled_judge import LabelledJudge, Reported
from tui_regress.judge.calibration.ladder import ContenderResult, past_trials
from tui_regress.judge.grading.identity import differences
from tui_regress.judge.grading.ruling import Ruling
from tui_regress.judge.labels import votes
from tui_regress.judge.marks import Marking
from tui_regress.text.numbers import count

_PLENTY = 30
_KINDS = {
    "pass": ("pass", "passes"),
    UNUSUAL: ("score other than the commonest", "scores other than the commonest"),
}


@dataclass(frozen=True)
class Calibration:
    title: str
    check: str
    model: str
    pairwise: bool
    marking: Marking | None
    split: Reported
    standing: JudgeStanding
    min_kappa: float
    figures: Agreement
    classes: dict[str, Agreement]
    dev: Agreement | None
    people: Agreement | None
    """How well two people agree with each other: the ceiling for any judge."""
    test_uses: int
    """How many judges have been measured on these test labels."""
    notes: list[str]
    disagreements: list[Observation]
    """Dev first: those are the ones to tune the judge on."""
    ladder: list[ContenderResult]
    models: list[ContenderResult]


def shortfall(labelled: LabelledJudge, seen: Sequence[Observation]) -> str:
    """Such as `4 more labelled fails`; empty when there are enough."""
    missing = labelled.lacking(one.item for one in seen)
    if "score" in missing:  # What kinds are short shows only once there are enough in all.
        missing = {"score": missing["score"]}
    return " and ".join(
        count(n, *(f"more labelled {noun}" for noun in _KINDS.get(kind, [kind])))
        for kind, n in missing.items()
    )


def _what_changed(labelled: LabelledJudge, recorded: bool) -> str:
    """Against the most alike of the judges that were measured on these labels before."""
    record = labelled.record
    changes = []
    for other in labelled.history.records.values():
        if other.check == record.check and other.fingerprint != record.fingerprint:
            seen = labelled.observations("test", other.rulings)
            if seen and not (recorded and shortfall(labelled, seen)):
                changes.append(differences(other.identity, record.identity))
    names = min(changes, key=len, default=[])
    return " and ".join(name.replace("_", " ") for name in names)


def standing_of(labelled: LabelledJudge, min_kappa: float) -> JudgeStanding:
    split: Reported = "all" if labelled.split == "all" else "test"
    record, pairwise, seen = labelled.record, labelled.pairwise, labelled.observations(split)
    recorded = not record.fingerprint or record.fingerprint in labelled.history.records
    missing, wrong = shortfall(labelled, seen), sum(not one.agrees for one in seen)
    marking = labelled.marking
    standing = JudgeStanding(
        labelled.title,
        "unmeasured",
        labels=len(seen),
        check=record.check,
        fingerprint=record.fingerprint,
        pairwise=pairwise,
        only_scores=marking is not None and marking.threshold is None,
    )
    # Scores can follow people's closely and still fall on the wrong side of the threshold.
    kappas = kappa(table_of(seen), labelled.scale), threshold_kappa(seen)
    lower = min((value for value in kappas if value is not None), default=None)
    measured = replace(standing, state="measured", kappa=lower)
    # Trusting a judge takes labels of both kinds; enough mistakes of one kind show that it is bad.
    if marking:
        wrong = sum(_far_off(one, marking) for one in seen)
    shown_bad = not pairwise and wrong >= FEWEST_OF_EACH and measured.untrusted(min_kappa)
    # Only trust waits for the record: a new judge must not undo a no-go that the labels support.
    if shown_bad or (not missing and (recorded or measured.untrusted(min_kappa))):
        return measured
    if changed := _what_changed(labelled, recorded):
        detail = f"its {changed} changed since it was measured"
        return replace(standing, state="stale", detail=detail, next_step="calibrate")
    items = labelled.items(split)
    if not labelled.lacking(items):
        return replace(standing, detail="there are enough labels", next_step="calibrate")
    if not labelled.agreed:
        return replace(standing, detail="there are no labels yet", next_step="label")
    if len(seen) >= _PLENTY and labelled.labels_to_measure(split) > len(items) * 2:
        alike = f"your {len(seen):,} labels are too much alike: it needs {missing}"
        return replace(
            standing, detail=alike if marking else _one_sided(seen), next_step="label-other-answers"
        )
    detail = f"it needs {missing}{' in the test split' if split == 'test' else ''}"
    return replace(standing, detail=detail, next_step="label")


def _far_off(one: Observation, marking: Marking) -> bool:
    """Over one mark from the label, or on the other side of the threshold."""
    if one.ruling.score is None or len(set(one.at_threshold or ())) > 1:
        return True
    return abs(marking.marks.index(one.label) - marking.marks.index(one.ruling.verdict)) > 1


def _one_sided(seen: Sequence[Observation]) -> str:
    agreed, fails = sum(one.agrees for one in seen), sum(one.label == "fail" for one in seen)
    rare, kind, unknown = fails, "fails", "catch a wrong answer"
    if fails * 2 > len(seen):
        rare, kind, unknown = len(seen) - fails, "passes", "pass a right answer"
    return (
        f"it agreed with {agreed:,} of {len(seen):,} labels, but they hold "
        f"{f'only {rare} of the {FEWEST_OF_EACH}' if rare else 'none of the'} {kind} "
        f"needed to show that it would {unknown}"
    )


def _between_people(labelled: LabelledJudge) -> Agreement | None:
    """The first two people on each item, so that no item counts twice."""
    twice = [given for given in votes(labelled.labels).values() if len(given) > 1]
    marking, seen = labelled.marking, []
    for one, two, *_ in twice:
        second = Ruling(two.value, score=float(two.value) if marking else None)
        seen.append(observe(one.item, one.value, second, marking))
    return labelled.measure(seen) if seen else None


def _notes(labelled: LabelledJudge, seen: Sequence[Observation]) -> Iterator[str]:
    labels = [(labelled.agreed[one.item.key], one.ruling) for one in seen]
    if unjudged := len(labelled.items(labelled.split)) - len(seen):
        yield f"Left out, since this judge has not seen them: {count(unjudged, 'labelled item')}."
    if picked := sum(label.by_hand for label, _ in labels):
        yield f"Picked by hand, so perhaps not typical: {count(picked, 'label')}."
    if reworded := sum(
        bool(label.item.rubric) and ruling.rubric_hash not in ("", label.item.rubric_hash)
        for label, ruling in labels
    ):
        yield (
            f"Given under another wording of the rubric: {count(reworded, 'label')}. "
            "If its meaning changed, rename the check and label afresh."
        )


def calibrate(labelled: LabelledJudge, min_kappa: float) -> Calibration:
    seen = labelled.observations(labelled.split)
    by_class: dict[str, list[Observation]] = {}
    for one in sorted(seen, key=lambda one: one.item.class_name):
        by_class.setdefault(one.item.class_name, []).append(one)
    dev = labelled.observations("dev") if labelled.split == "test" else []
    return Calibration(
        title=labelled.title,
        check=labelled.record.check,
        model=labelled.record.name,
        pairwise=labelled.pairwise,
        marking=labelled.marking,
        split=labelled.split,
        standing=standing_of(labelled, min_kappa),
        min_kappa=min_kappa,
        figures=labelled.measure(seen),
        classes={name: labelled.measure(own) for name, own in by_class.items()},
        dev=labelled.measure(dev) if dev else None,
        people=_between_people(labelled),
        test_uses=labelled.history.uses_of({item.key for item in labelled.items("test")}),
        notes=list(_notes(labelled, seen)),
        disagreements=[one for one in [*dev, *seen] if not one.agrees],
        ladder=past_trials(labelled, "ladder"),
        models=past_trials(labelled, "models"),
    )
