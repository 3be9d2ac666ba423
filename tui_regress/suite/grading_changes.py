"""What differs between two versions of a suite in how answers are graded and judged."""

from tui_regress.suite.schema import Gate, Model, Section, SuiteSpec
from tui_regress.suite.suite import Suite
from tui_regress.text.numbers import count
from tui_regress.text.template import as_text

_IDS_NAMED = 5
_PARTS_OF_A_CASE = {
    "expected": "expected value",
    "checks": "checks",
    "class_name": "class",
    "turns": "turns",
    "fields": "other fields",
}


class BaseCommit(Section):
    """The commit that a baseline's settings were taken from."""

    ref: str
    commit: str
    changes: list[str]
    """What has changed since then for both sides, such as the checks. It can hide a drop."""
    gate: Gate | None = None
    """The gate at that commit, if it is not today's."""


def gate_changes(before: Gate, after: Gate) -> list[str]:
    old, new = before.model_dump(), after.model_dump()
    return [
        f"gate.{name} changed from {as_text(old[name])} to {as_text(new[name])}"
        for name in old
        if old[name] != new[name]
    ]


def judge_models(spec: SuiteSpec) -> dict[str, Model]:
    """The entries of `[models]` that `[judge]` or a check may name."""
    mentioned = as_text([spec.judge, spec.checks])
    return {name: model for name, model in spec.models.items() if f'"{name}"' in mentioned}


def same_judge(before: SuiteSpec, after: SuiteSpec) -> bool:
    return (before.judge, judge_models(before)) == (after.judge, judge_models(after))


def cases_named(ids: list[str], wording: str) -> str:
    """`wording` has `{}` where the count goes, as in `{} removed`."""
    listed = ", ".join(ids[:_IDS_NAMED]) + (", …" if len(ids) > _IDS_NAMED else "")
    return f"{wording.format(count(len(ids), 'case'))} ({listed})"


def grading_changes(before: Suite, after: Suite) -> list[str]:
    """Cases are matched by id, and one that only one version has is passed over."""
    changes = gate_changes(before.spec.gate, after.spec.gate)
    if before.spec.checks != after.spec.checks:
        changes.append("the checks changed")
    if not same_judge(before.spec, after.spec):
        changes.append("the judge changed")
    now = {case.id: case for case in after.cases}
    pairs = [(old, now[old.id]) for old in before.cases if old.id in now]
    for attribute, name in _PARTS_OF_A_CASE.items():
        if ids := [a.id for a, b in pairs if getattr(a, attribute) != getattr(b, attribute)]:
            changes.append(cases_named(ids, f"the {name} of {{}} changed"))
    return changes
