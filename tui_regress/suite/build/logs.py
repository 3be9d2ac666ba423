"""Turn the rows of a log or spreadsheet into cases, each with the answer that was logged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tui_regress.errors import UserError
from tui_regress.files.cells import is_blank, read_number, value_at
from tui_regress.files.header import column_name
from tui_regress.files.rows import Row, read_rows
from tui_regress.home import samples_dir
from tui_regress.keys import SECRET_NAME
from tui_regress.records import Case
from tui_regress.suite.build.formats.api_calls import logged_answer
from tui_regress.suite.build.formats.exchange import (
    Exchange,
    Message,
    chat_messages,
    loose_json,
    mapping_of,
    tool_results,
)
from tui_regress.suite.build.formats.registry import exchanges_in
from tui_regress.suite.build.mapping import USUAL_NAMES, Mapping, expected_columns
from tui_regress.suite.case_fields import read_label
from tui_regress.suite.cases import CASE_COLUMNS, case_from_row, derived_id
from tui_regress.text.template import as_text

LOGGED = "logged"
"""The field in which a sampled case carries `Logged.answer` until `init` takes it out."""

_SEEN_BY_THE_MODEL = ("system", "retrieved", "tool_results")
_PART_OF_THE_CALL = frozenset((
    "messages", "system", "instructions", "tools", "temperature", "top_p", "max_tokens", "method",
    "url", "request", "request_body", "body", "response", "response_body", "gen_ai.input.messages",
))  # fmt: skip


@dataclass(slots=True)
class Logged:
    case: Case
    """Its id is empty unless the log gives one."""
    answer: dict[str, Any]
    """Whichever the log has of `output`, `steps`, `latency_ms`, `cost_usd`, `params`, `tools`."""

    def as_row(self) -> dict[str, Any]:
        return self.case.as_row() | ({LOGGED: self.answer} if self.answer else {})


def locate_log(name: Path) -> Path:
    """The file, or else the packaged example of that name."""
    packaged = samples_dir() / "logs" / f"{name}.jsonl"
    return packaged if not name.exists() and len(name.parts) == 1 and packaged.is_file() else name


def request_id(case: Case, mapping: Mapping) -> str:
    """The same for two rows that showed the model the same thing, whenever they were logged."""
    variables = (*_SEEN_BY_THE_MODEL, *(name for name in mapping if name not in USUAL_NAMES))
    seen = {name: case.fields[name] for name in variables if name in case.fields}
    text = case.input.strip() if isinstance(case.input, str) else case.input
    return derived_id(Case("", input=text, messages=case.messages, fields=seen))


def _conversation(messages: list[Message]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if messages[0]["role"] in ("system", "developer") and isinstance(messages[0]["content"], str):
        fields["system"], messages = messages[0]["content"], messages[1:]
    if results := tool_results(messages):
        fields["tool_results"] = results
    only = messages[0] if len(messages) == 1 else {}
    if only.get("role") == "user" and isinstance(only["content"], str):
        return fields | {"input": only["content"]}
    return fields | {"messages": messages}


def _other_columns(exchange: Exchange, mapping: Mapping) -> dict[str, Any]:
    """Plain values stay, as variables and slices. Nested ones, such as headers, need mapping."""
    used = {*mapping, *mapping.values(), *map(column_name, mapping.values())}
    return {
        name: value
        for name, value in exchange.context.items()
        if name not in used
        and not (exchange.messages and name in _PART_OF_THE_CALL)
        and (name in CASE_COLUMNS or name == LOGGED or not isinstance(value, dict | list))
        and not SECRET_NAME.search(name)
    }


def _entry(exchange: Exchange, mapping: Mapping, tabular: bool) -> Logged | None:
    mapped = {name: value_at(exchange.context, path) for name, path in mapping.items() if path}
    values = {name: value for name, value in mapped.items() if value is not None}
    values |= _other_columns(exchange, mapping)
    messages = exchange.messages
    if isinstance(values.get("input"), list) and (turns := chat_messages(values["input"])):
        messages = turns
        del values["input"]
    elif "messages" in mapping:
        messages = chat_messages(loose_json(values.pop("messages", None)))
    if messages and is_blank(values.get("input")):
        values |= {k: v for k, v in _conversation(messages).items() if is_blank(values.get(k))}
    if is_blank(values.get("input")) and not values.get("messages"):
        return None
    answer = exchange.logged | mapping_of(values.pop(LOGGED, None))
    if not is_blank(output := values.pop("output", None)):
        answer["output"] = as_text(output)
    for name in ("latency_ms", "cost_usd"):
        if (figure := read_number(values.pop(name, None), name)) is not None:
            answer[name] = figure
    return Logged(case_from_row(Row(0, values, tabular)), answer)


def entries_from_row(row: Row, mapping: Mapping) -> list[Logged]:
    """The requests in one row: none for some other event, several for an export of spans.

    Raises a `UserError` that has no place.
    """
    entries = (_entry(exchange, mapping, row.tabular) for exchange in exchanges_in(row.values))
    return [entry for entry in entries if entry is not None]


def batch_answer(row: Row) -> tuple[str, dict[str, Any]] | None:
    """The id and answer in a line of a batch's output file, which repeats no request."""
    if "custom_id" not in row.values or not (answer := logged_answer(row.values)):
        return None
    return read_label(row.values["custom_id"], "custom_id"), answer


def log_rows(paths: Sequence[Path], mapping: Mapping) -> Iterator[tuple[Path, Row]]:
    for path in paths:
        for row in read_rows(path, columns=expected_columns(mapping)):
            yield path, row


def placed_entries(path: Path, row: Row, mapping: Mapping) -> list[Logged]:
    try:
        return entries_from_row(row, mapping)
    except UserError as error:
        raise UserError(error.cause, path, row.line) from None
