"""Read a case's `turns`, unless its suite uses that name for an ordinary field."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tui_regress.errors import UserError, did_you_mean
from tui_regress.files.cells import is_blank, read_structure
from tui_regress.records import Case, UserTurn
from tui_regress.suite.case_fields import FIELD_READERS
from tui_regress.suite.schema import Prompt
from tui_regress.text.template import render, variable_names

MAX_TURNS = 100
_FLAGS = ("should_refuse", "should_ask")
_KEYS = ("input", "expected", "checks", *_FLAGS)
_SHAPE = 'a text, or an object such as {"input": "…", "expected": "…"}'


def _turn(written: Any) -> UserTurn:
    values = written if isinstance(written, dict) else {"input": written}
    if "role" in values:
        raise UserError(f"it must be {_SHAPE}; messages with a role belong in 'messages'")
    for name in values:
        if name not in _KEYS:
            hint = did_you_mean(name, _KEYS) or f"; a turn takes {', '.join(_KEYS)}"
            raise UserError(f"{name!r} has no meaning in a turn{hint}")
    if is_blank(values.get("input")):
        raise UserError(f"its input is empty; it must be {_SHAPE}")
    flags = {name: FIELD_READERS[name](values.get(name), name) for name in _FLAGS}
    return UserTurn(
        values["input"],
        None if is_blank(values.get("expected")) else values["expected"],
        FIELD_READERS["checks"](values.get("checks"), "checks") or [],
        {name: flag for name, flag in flags.items() if flag is not None},
    )


def _read_turns(written: Any) -> list[UserTurn]:
    items = read_structure(written, "turns") if _is_list(written) else None
    if not items:
        raise UserError('turns must be a list of the user\'s messages, such as ["Hi", "And then?"]')
    if len(items) > MAX_TURNS:
        raise UserError(f"a case may have at most {MAX_TURNS} turns, and this has {len(items):,}")
    turns = []
    for number, item in enumerate(items, 1):
        try:
            turns.append(_turn(item))
        except UserError as error:
            raise UserError(f"turn {number}: {error.cause}") from None
    return turns


def _is_list(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, str) and value.lstrip().startswith("["))


def _holds_a_turn(written: Any) -> bool:
    with suppress(UserError):
        items = read_structure(written, "turns") if _is_list(written) else []
        return any(
            isinstance(one, str) or (isinstance(one, dict) and "input" in one) for one in items
        )
    return False


def _why_not_sent(case: Case, prompts: Iterable[Prompt]) -> str | None:
    """Release 0.1 knew no turns, so whatever it could send without them is still sent that way."""
    if not is_blank(case.input):
        return "there is an input too"
    if case.messages and case.messages[-1].get("role") in ("user", "tool"):
        return "the messages end in a question of their own"
    if case.messages and not _holds_a_turn(case.fields["turns"]):
        return "none of its items is a text or has an input"
    for prompt in prompts:
        if prompt.user and "input" not in _names(prompt.user):
            return "the user prompt has no {{input}} to hold them"
    return None


def _names(template: str | None) -> set[str]:
    return {name.partition(".")[0].casefold() for name in variable_names(template or "")}


def _in_a_prompt(prompts: Iterable[Prompt]) -> bool:
    return any("turns" in _names(prompt.system) | _names(prompt.user) for prompt in prompts)


def with_turns(case: Case, prompts: list[Prompt]) -> Case:
    """The case as a conversation, if it is one. Raises a `UserError` that has no place."""
    written = case.fields.get("turns")
    if is_blank(written) or _in_a_prompt(prompts) or _why_not_sent(case, prompts):
        return case
    if not _is_list(written) and case.input is not None:
        return case
    fields = {name: value for name, value in case.fields.items() if name != "turns"}
    return replace(case, input=None, fields=fields, turns=_read_turns(written))


def unsent_turns(cases: Iterable[Case], prompts: list[Prompt]) -> list[str]:
    """Notices about lists of turns that look as if they were meant to be sent, and are not."""
    listing = [] if _in_a_prompt(prompts) else [c for c in cases if _is_list(c.fields.get("turns"))]
    first = {_why_not_sent(case, prompts): case.id for case in reversed(listing)}
    return [
        f"in cases such as {case_id!r}, `turns` is an ordinary field and is not sent turn by turn, "
        f"because {why}"
        for why, case_id in first.items()
        if why
    ]


def later_turns(prompt: Prompt, case: Case) -> list[str]:
    """The user's messages after the first."""
    asked = (case.at_turn(number).as_row() for number in range(2, len(case.turns) + 1))
    return [render(prompt.user or "{{input}}", variables) for variables in asked]
