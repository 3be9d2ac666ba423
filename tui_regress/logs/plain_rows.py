"""A short cut through the commonest rows of a large log, which hold nothing but plain text.

It stands in columns of its own, or in the `request` and `response` of a Chat Completions call.
It gives what `reader.glance_at` would, or else leaves the row to the full reading.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from tui_regress.errors import UserError
from tui_regress.files.cells import is_blank, read_number
from tui_regress.logs.answers import STATUS_NAMES, read_answer
from tui_regress.logs.columns import needed_columns
from tui_regress.logs.formats import TELLING_KEYS
from tui_regress.logs.mapping import Mapping
from tui_regress.logs.spellings import WITHHELD
from tui_regress.records import DEFAULT_CLASS
from tui_regress.suite.case_fields import read_label
from tui_regress.suite.cases import CASE_COLUMNS, id_of
from tui_regress.text.plain import composed

REQUEST_DIGITS = 32

_NESTED = frozenset((dict, list))
_FIGURES = ("latency_ms", "cost_usd")
_PLAIN_FIELDS = frozenset(
    (
        "id",
        "class",
        "input",
        "system",
        "expected",
        "language",
        "prompt_version",
        "output",
        *_FIGURES,
    )
)
_READ_EVEN_UNMAPPED = frozenset((*CASE_COLUMNS, *_PLAIN_FIELDS))
_NEVER_PLAIN = (TELLING_KEYS - {"request"}) | {*STATUS_NAMES, "error", "logged"}
_IN_THE_CALL = frozenset(("input", "system", "output"))
_PLAIN_REQUEST = frozenset((
    "model", "messages", "temperature", "top_p", "max_tokens", "max_completion_tokens", "stream",
    "seed", "user", "response_format", "metadata",
))  # fmt: skip
_PLAIN_RESPONSE = frozenset(
    ("id", "object", "created", "model", "choices", "usage", "system_fingerprint", "service_tier")
)
_PLAIN_CHOICE = frozenset(("index", "message", "finish_reason", "logprobs"))


@dataclass(slots=True)
class Glance:
    """What a draw needs to know of a request."""

    request_id: str
    class_name: str
    logged_id: str
    answered: bool
    traffic_share: float | None = None
    is_incident: bool = False


def _is_answered(response: Any) -> bool:
    [choice] = response["choices"]
    message = choice["message"]
    filled = {name for name, value in message.items() if value not in (None, [])}
    return (
        _PLAIN_RESPONSE.issuperset(response)
        and _PLAIN_CHOICE.issuperset(choice)
        and choice["finish_reason"] == "stop"
        and filled == {"role", "content"}
        and isinstance(message["content"], str)
    )


def _is_plain(message: Any, roles: tuple[str, ...]) -> bool:
    text = message["content"]
    return len(message) == 2 and message["role"] in roles and not text.startswith(WITHHELD)


def _call_values(row: dict[str, Any]) -> dict[str, Any]:
    """Those of a call that sent only text, ending in a question, and got text back."""
    request = row["request"]
    try:
        turns, system = request["messages"], ""
        if _is_plain(turns[0], ("system",)):
            turns, system = turns[1:], turns[0]["content"]
        if (
            _PLAIN_REQUEST.issuperset(request)
            and _is_plain(turns[-1], ("user",))
            and _is_answered(row["response"])
        ):
            if len(turns) == 1:
                return {"input": turns[0]["content"], "system": system}
            if all(_is_plain(turn, ("user", "assistant")) for turn in turns):
                return {"messages": turns, "system": system}
    except (LookupError, TypeError, ValueError, AttributeError):
        pass  # It has some other shape.
    return {}


def _shown(values: dict[str, Any]) -> dict[str, Any] | None:
    """What the model saw, as `reader.request_id` names it."""
    asked, system = values.get("input"), values.get("system")
    if "messages" in values:
        shown = {"messages": values["messages"]}
    elif isinstance(asked, str) and (asked := asked.strip())[:1] not in ("", "[", "{"):
        shown = {"input": asked}
    else:
        return None
    return shown if is_blank(system) else shown | {"system": system}


class PlainRows:
    def __init__(self, mapping: Mapping):
        self._columns = {field: column for field, column in mapping.items() if column}
        self._mapped = {*mapping, *mapping.values()}
        self._has_plain_keys = lru_cache(maxsize=256)(self._are_plain)

    def _are_plain(self, keys: tuple[str, ...]) -> bool:
        return (
            _PLAIN_FIELDS.issuperset(self._columns)
            and set(keys).issuperset(self._columns.values())
            and _NEVER_PLAIN.isdisjoint(keys)
            and _READ_EVEN_UNMAPPED.isdisjoint(set(keys) - self._mapped)
            and ("request" not in keys or _IN_THE_CALL.isdisjoint(self._columns))
            and not needed_columns(keys)
            and not any(key.startswith("__") for key in keys)
        )

    def glance(self, row: dict[str, Any]) -> Glance | None:
        if not self._has_plain_keys(tuple(row)):
            return None
        values = {field: row[column] for field, column in self._columns.items()}
        is_call, output = "request" in row, values.get("output")
        if not _NESTED.isdisjoint(map(type, values.values())) or read_answer(output):
            return None
        if not (shown := _shown(_call_values(row) if is_call else values)):
            return None
        try:
            for name in _FIGURES:
                read_number(values.get(name), name)
        except UserError:
            return None
        return Glance(
            id_of(shown, REQUEST_DIGITS),
            composed(read_label(values.get("class"), "class")) or DEFAULT_CLASS,
            read_label(values.get("id"), "id"),
            is_call or not is_blank(output),
        )
