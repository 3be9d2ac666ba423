"""What a suite should expect of a trial's case, and the checks that compare what the trial did."""

from typing import Any, NamedTuple

from tui_regress.authoring.propose import propose_checks
from tui_regress.checks.json_values import follow
from tui_regress.compare.outcome import BASELINE
from tui_regress.records import Answer, Case, tool_calls
from tui_regress.trial.agreement import data_of, has_part, label_of, parts_of
from tui_regress.trial.record import CANDIDATE, TrialRecord

_LONGEST_EXACT_WORDS = 5


class Expectation(NamedTuple):
    expected: Any
    checks: list[dict[str, Any]]


def needs_a_judge(checks: list[dict[str, Any]]) -> bool:
    return any(check["type"] == "llm-rubric" for check in checks)


def _nested(values: dict[str, Any]) -> dict[str, Any]:
    whole: dict[str, Any] = {}
    for path, value in values.items():
        *parents, name = path.split(".")
        inner = whole
        for parent in parents:
            inner = inner.setdefault(parent, {})
        inner[name] = value
    return whole


def _fence(answer: Answer) -> dict[str, Any]:
    return {"allow_fence": True} if answer.output.lstrip().startswith("```") else {}


def _of_fields(values: dict[str, Any], like: Answer) -> Expectation:
    """In the form of the answer `like`: a tool's arguments, or JSON."""
    if call := next(iter(tool_calls(like.steps)), None):
        # The check cannot name one item of a list.
        plain = _nested({path: value for path, value in values.items() if "[" not in path})
        return Expectation({"name": call.name, "arguments": plain}, [{"type": "tool-call"}])
    checks = [{"type": "json-field", "path": path} | _fence(like) for path in values]
    if len(values) == 1 and isinstance(only := next(iter(values.values())), str):
        return Expectation(only, checks)
    if any("[" in path for path in values):
        given = zip(checks, values.values(), strict=True)
        return Expectation(values, [check | {"value": value} for check, value in given])
    return Expectation(_nested(values), checks)


def _of_text(text: str, *, is_label: bool) -> Expectation:
    if is_label or len(text.split()) <= _LONGEST_EXACT_WORDS:
        return Expectation(text, [{"type": "equals"}])
    return Expectation(text, [one.settings for one in propose_checks([Case("", expected=text)])])


def _of_answer(answer: Answer, record: TrialRecord) -> Expectation | None:
    data, calls = data_of(answer), tool_calls(answer.steps)
    if fields := [path for path in record.setup.fields if has_part(answer, path)]:
        return _of_fields({path: follow(data, path) for path in fields}, answer)
    if calls:
        first, *others = ({"name": call.name, "arguments": call.arguments or {}} for call in calls)
        checks = [{"type": "tool-call", "value": other} for other in others]
        return Expectation(first, [{"type": "tool-call"}, *checks])
    if data is not None:
        return Expectation(data, [{"type": "json-equals"} | _fence(answer)])
    text = answer.output.strip()
    return _of_text(text, is_label=record.classed_by_answer) if text else None


def _of_label(label: str, answers: list[Answer], record: TrialRecord) -> Expectation:
    """The label goes where the answers have theirs."""
    for answer in answers:
        own, parts = label_of(answer, record.setup), parts_of(answer)
        paths = [path for path, text in parts.items() if own and text.strip() == own]
        if paths := [path for path in paths if path in record.setup.fields] or paths:
            return _of_fields({paths[0]: label}, answer)
        if any(step.kind == "tool_call" for step in answer.steps):
            return Expectation(label, [{"type": "tool-call"}])
    return _of_text(label, is_label=record.classed_by_answer)


def expectation_of(record: TrialRecord, position: int) -> Expectation | None:
    """None where no answer is known to be right, or no check would pass all that are."""
    settled = record.settled[position]
    answers = [record.answer(side, position) for side in (BASELINE, CANDIDATE)]
    if settled.result == "both-wrong":
        return _of_label(settled.label, answers, record) if settled.label else None
    found = [_of_answer(answer, record) for answer in answers]
    if settled.result != "both-right":
        return found[CANDIDATE if settled.result == "gained" else BASELINE]
    old, new = found
    if old and new and old.checks == new.checks == [{"type": "equals"}]:
        return Expectation([old.expected, new.expected], [{"type": "one-of"}])
    return next((one for one in found if one and needs_a_judge(one.checks)), None)
