"""Checks on the tool calls that led to an answer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tui_regress.checks import json_values
from tui_regress.checks.base import EXPECTED, Check, Finding, Subject, quote
from tui_regress.checks.json_schema import schema_violation
from tui_regress.checks.json_values import JsonFault
from tui_regress.checks.recordings import recorded_arguments
from tui_regress.errors import UserError
from tui_regress.records import Case, Cause, Step, tool_calls
from tui_regress.text.safe import one_line
from tui_regress.text.template import render_value


def _names(calls: list[Step]) -> str:
    return one_line(", ".join(call.name or "?" for call in calls), 120) or "no tool"


def _of_call(call: Step, mismatch: JsonFault | None) -> JsonFault | None:
    """A mismatch in a call's arguments, with the tool named."""
    name = one_line(call.name or "?", 60)
    return mismatch and JsonFault(f"{name}: {mismatch.reason}", replace(mismatch.cause, tool=name))


def _invalid(call: Step, subject: Subject) -> JsonFault | None:
    """What makes a call unusable, whatever the case expects."""
    name = one_line(call.name or "?", 60)
    spec = next((tool for tool in subject.tools if tool.name == call.name), None)
    if subject.tools and spec is None:
        reason = f"called {name}, which is not one of the suite's tools"
        return JsonFault(reason, Cause("unknown-tool", got=name))
    if call.arguments is None and call.text.strip():
        reason = f"the arguments of {name} are not JSON: {quote(call.text)}"
        return JsonFault(reason, Cause("arguments-not-json", tool=name))
    violation = spec and schema_violation(spec.parameters, call.arguments or {})
    return _of_call(call, violation or None)


class ToolCall(Check):
    value: Any = EXPECTED
    """The tool's name, or a table of `name` and `arguments`."""
    arguments: dict[str, Any] | str | None = None
    """Arguments that the call must have; it may have others."""
    ignore_case: bool = False
    """Compare without regard to letter case."""

    def templates(self) -> Any:
        return [self.value, self.arguments]

    def _wanted(self, case: Case) -> tuple[str, dict[str, Any]]:
        name, arguments = render_value(self.templates(), case.as_row())
        if isinstance(name, str) and name.lstrip().startswith("{"):
            name = json_values.from_cell(name, f"the value of {self.label}")
        if isinstance(name, dict) and name.keys() <= {"name", "arguments"}:
            arguments = arguments or name.get("arguments")
            name = name.get("name")
        arguments = json_values.from_cell(arguments or {}, f"the arguments of {self.label}")
        if not (isinstance(name, str) and name.strip() and isinstance(arguments, dict)):
            raise UserError(f"{self.label} needs a tool's name, or its `name` and `arguments`")
        return name.strip(), arguments

    def validate_for(self, case: Case) -> None:
        self._wanted(case)

    def _mismatch(self, call: Step, arguments: dict[str, Any]) -> JsonFault | None:
        given = call.arguments if isinstance(call.arguments, dict) else {}
        wanted = {
            key: given[key]
            if isinstance(item, str) and key in given and json_values.spells(item, given[key])
            else item
            for key, item in arguments.items()
        }
        found = json_values.first_difference(
            wanted, given, ignore_case=self.ignore_case, subset=True
        )
        return _of_call(call, found)

    def names_arguments(self, case: Case) -> bool:
        return bool(self._wanted(case)[1])

    def accepts(self, call: Step, case: Case) -> bool:
        name, arguments = self._wanted(case)
        return call.name == name and not self._mismatch(call, arguments)

    def is_contradicted_by(self, call: Step, case: Case) -> bool:
        """It is the tool that is wanted, with values that are neither wanted nor recorded."""
        name, arguments = self._wanted(case)
        if call.name != name or self.accepts(call, case):
            return False
        given = call.arguments if isinstance(call.arguments, dict) else {}
        return not any(
            all(recorded.get(key) == given.get(key) for key in arguments)
            for recorded in recorded_arguments(case, name)
        )

    def examine(self, subject: Subject) -> Finding:
        name, arguments = self._wanted(subject.case)
        calls = tool_calls(subject.answer.steps)
        # A forbidden call counts even when it is malformed.
        faults = [
            (None if self.negated else _invalid(call, subject)) or self._mismatch(call, arguments)
            for call in calls
            if call.name == name
        ]
        if not faults:
            reason = f"expected a call to {name}; the model called {_names(calls)}"
            return Finding(False, reason, Cause("not-called", got=_names(calls), tool=name))
        if all(faults) and faults[0]:
            return Finding(False, *faults[0])
        return Finding(True, f"the model called {name}", Cause("called", tool=name))


class ValidToolCalls(Check):
    @property
    def only_forbids(self) -> bool:
        return not self.negated

    def examine(self, subject: Subject) -> Finding:
        for call in tool_calls(subject.answer.steps):
            if fault := _invalid(call, subject):
                return Finding(False, *fault)
        return Finding(True, "every tool call is valid", Cause("valid-calls"))


class ToolOrder(Check):
    value: Any = EXPECTED
    """Tool names in the order they must be called."""
    exact: bool = False
    """Allow no other call."""

    def templates(self) -> Any:
        return self.value

    def _wanted(self, case: Case) -> list[str]:
        names = render_value(self.value, case.as_row())
        if isinstance(names, str):
            names = [name.strip("[]\"' ") for name in names.split(",")]
        if not (isinstance(names, list) and names and all(isinstance(n, str) and n for n in names)):
            raise UserError(f"{self.label} needs a list of tool names")
        return names

    def validate_for(self, case: Case) -> None:
        self._wanted(case)

    def is_broken(self, subject: Subject) -> bool:
        """Whether the calls so far have gone past a tool that had to come first."""
        wanted, names = (
            self._wanted(subject.case),
            [call.name for call in tool_calls(subject.answer.steps)],
        )
        if self.exact:
            return names != wanted[: len(names)]
        first_skipped = next((n for n, name in enumerate(wanted) if name not in names), len(wanted))
        return any(name in names for name in {*wanted[first_skipped:]} - {*wanted[:first_skipped]})

    def examine(self, subject: Subject) -> Finding:
        wanted, calls = self._wanted(subject.case), tool_calls(subject.answer.steps)
        names = [call.name for call in calls]
        remaining = iter(names)
        in_order = all(name in remaining for name in wanted)
        if in_order and (not self.exact or names == wanted):
            return Finding(True, f"the model called {_names(calls)}", Cause("in-order"))
        reason = f"expected {', '.join(wanted)}; the model called {_names(calls)}"
        absent = next((name for name in wanted if name not in names), None)
        if absent:
            return Finding(False, reason, Cause("not-called", got=_names(calls), tool=absent))
        return Finding(False, reason, Cause("extra-calls" if in_order else "wrong-order"))


class NoToolCall(Check):
    @property
    def only_forbids(self) -> bool:
        return not self.negated

    def examine(self, subject: Subject) -> Finding:
        calls = tool_calls(subject.answer.steps)
        cause = Cause("needless-call", tool=_names(calls[:1])) if calls else Cause("no-call")
        return Finding(not calls, f"the model called {_names(calls)}", cause)


TOOL_CHECKS = (ToolCall, ValidToolCalls, ToolOrder, NoToolCall)


def failure_stands(
    check: Check, subject: Subject, unanswered: Step | None, others: Sequence[Check]
) -> bool:
    """Whether a check that fails on a diverged sample's steps fails for what the model did, and
    not for what it had yet to do."""
    if isinstance(check, ToolOrder):
        return not check.exact if check.negated else check.is_broken(subject)
    if isinstance(check, ToolCall) and not check.negated:
        if unanswered is None or not check.is_contradicted_by(unanswered, subject.case):
            return False
        # A case may want one tool called twice, with different arguments.
        wanting = (one for one in others if isinstance(one, ToolCall) and not one.negated)
        return not any(
            one.turn == check.turn
            and one.names_arguments(subject.case)
            and one.accepts(unanswered, subject.case)
            for one in wanting
        )
    return check.only_forbids
