"""One logged call, whatever program logged it."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from tui_regress.errors import UserError
from tui_regress.files.cells import read_number, value_at
from tui_regress.files.header import column_name
from tui_regress.files.loose import mapping_of, objects, structure
from tui_regress.records import LIMIT_NAMES, Message

_SHAPE_THE_ANSWER = (
    "response_format", "text", "output_config", "tool_choice", "function_call", "stop",
    "stop_sequences", "reasoning", "reasoning_effort", "thinking", "top_k", "logit_bias",
    "previous_response_id",
)  # fmt: skip


class SentRequest(NamedTuple):
    """What `translation.requests.candidate_request` needs to send a request again as it was."""

    api: str
    body: dict[str, Any]


@dataclass(slots=True)
class Exchange:
    context: dict[str, Any]
    """The columns: those that are guessed from, and kept as fields."""
    messages: list[Message] = field(default_factory=list)
    logged: dict[str, Any] = field(default_factory=dict)
    """The logged answer and how it was asked for; see `reader.Logged`."""
    is_request: bool = False
    """The messages are what was sent, so a last assistant turn is a prefill and not the answer."""
    sent: SentRequest | None = None
    record: dict[str, Any] = field(default_factory=dict)
    """A span or trace with all its bookkeeping, which only `--map` reaches."""

    def value_at(self, path: str) -> Any:
        """A span's attribute may be named with or without `attributes.`."""
        for holder in (self.context, self.context.get("attributes"), self.record):
            if holder and (found := value_at(holder, path)) is not None:
                return found
        return None


def bare_name(name: str) -> str:
    """One spelling for `expectedOutput`, `expected_output` and `Expected Output`."""
    return column_name(name).replace("_", "")


def by_bare_name(record: dict[str, Any]) -> dict[str, Any]:
    return {bare_name(name): value for name, value in record.items()}


def figure(value: Any) -> float | None:
    """A number that a tool wrote, perhaps in a cell."""
    with suppress(UserError):
        number = read_number(value, "a figure")
        return int(number) if number is not None and number.is_integer() else number
    return None


def elapsed_ms(span: dict[str, Any]) -> float | None:
    """`span` has bare names."""
    with suppress(LookupError, TypeError, ValueError, OverflowError):
        return max(0, int(span["endtimeunixnano"]) - int(span["starttimeunixnano"])) / 1e6
    with suppress(LookupError, TypeError, ValueError):
        start, end = (datetime.fromisoformat(span[name]) for name in ("starttime", "endtime"))
        return max(0, (end - start).total_seconds() * 1000)
    return None


def call_settings(request: dict[str, Any]) -> dict[str, Any]:
    """The `params` and `tools` that any API takes, and as `not_kept` the names of the rest."""
    params = {name: request.get(name) for name in ("temperature", "top_p")}
    params["max_tokens"] = next(filter(None, map(request.get, LIMIT_NAMES)), None)
    numbers = {name: figure(value) for name, value in params.items() if value is not None}
    not_kept = [name for name in _SHAPE_THE_ANSWER if request.get(name) not in (None, "auto")]
    tools = []
    for tool in objects(structure(request.get("tools") or request.get("functions"))):
        function = mapping_of(tool.get("function")) or tool
        schema = mapping_of(function.get("parameters") or function.get("input_schema"))
        if isinstance(function.get("name"), str) and (
            schema or tool.get("type") in (None, "function")
        ):
            named = {"name": function["name"], "description": function.get("description") or ""}
            tools.append(named | {"parameters": schema or {"type": "object", "properties": {}}})
        else:
            not_kept.append(f"the tool {tool.get('name') or tool.get('type')}")
    settings = {
        "params": {name: value for name, value in numbers.items() if value is not None},
        "tools": tools,
        "not_kept": not_kept,
    }
    return {name: value for name, value in settings.items() if value}
