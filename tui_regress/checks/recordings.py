"""Match tool calls to a case's recorded results, and say how a call that has none differs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tui_regress.checks.base import ToolSpec, quote
from tui_regress.records import Case, Cause, Step, tool_calls
from tui_regress.text.safe import one_line
from tui_regress.text.template import as_text

_ABSENT = object()


class Divergence(NamedTuple):
    call: Step
    reason: str
    cause: Cause


def recorded_arguments(case: Case, tool_name: str | None) -> list[dict[str, Any]]:
    recordings = case.fields.get("tool_results") or []
    found = (one.get("arguments") or {} for one in recordings if one.get("name") == tool_name)
    return [arguments for arguments in found if isinstance(arguments, dict)]


def _differing(recorded: dict[str, Any], given: dict[str, Any], tool: ToolSpec | None) -> list[str]:
    if tool is not None and tool.match is not None:
        return [name for name in tool.match if recorded.get(name) != given.get(name)]
    names = recorded | given
    return [name for name in names if recorded.get(name, _ABSENT) != given.get(name, _ABSENT)]


def matches(recording: dict[str, Any], call: Step, tool: ToolSpec | None) -> bool:
    arguments = recording.get("arguments") or {}
    comparable = isinstance(arguments, dict) and isinstance(call.arguments, dict)
    same_tool = recording.get("name") == call.name
    return same_tool and comparable and not _differing(arguments, call.arguments, tool)


def _described(call: Step, case: Case, tool: ToolSpec | None) -> Divergence | None:
    """Against the nearest recording. None for a call that something answers."""
    name = one_line(call.name or "?", 60)
    is_object = isinstance(call.arguments, dict)
    if tool and (tool.default is not None or (tool.sandbox and is_object)):
        return None
    recordings = recorded_arguments(case, call.name)
    if not (recordings and is_object):
        reason = f"the case has no recorded result for this call to {name}"
        return Divergence(call, reason, Cause("no-recording", tool=name))
    nearest = min(recordings, key=lambda one: len(_differing(one, call.arguments, tool)))
    if not (names := _differing(nearest, call.arguments, tool)):
        return None
    got, recorded = (
        quote(values[names[0]]) if names[0] in values else "absent"
        for values in (call.arguments, nearest)
    )
    reason = (
        f"no recorded result matches the call to {name}: its {one_line(names[0], 60)} is {got}, "
        f"and the nearest recording's is {recorded}"
    )
    arguments = one_line(", ".join(sorted(map(as_text, names))), 60)
    return Divergence(call, reason, Cause("other-argument", arguments, tool=name))


def divergence(case: Case, steps: Sequence[Step], tools: Sequence[ToolSpec]) -> Divergence | None:
    """The first call of the last reply that nothing answers."""
    opening = ("user", "request", "tool_result")
    start = max((place for place, step in enumerate(steps) if step.kind in opening), default=0)
    by_name = {tool.name: tool for tool in tools}
    calls = tool_calls(steps[start:])
    found = (_described(call, case, by_name.get(call.name or "")) for call in calls)
    return next(filter(None, found), None)
