"""Turn the rows of a log or spreadsheet into cases, each with the answer that was logged."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from tui_regress.errors import UserError
from tui_regress.files.cells import is_blank, read_number
from tui_regress.files.header import OnFault, column_name, stop_at
from tui_regress.files.loose import mapping_of, objects, structure
from tui_regress.files.rows import Row, read_rows
from tui_regress.home import samples_dir
from tui_regress.keys import SECRET_NAME
from tui_regress.logs import columns
from tui_regress.logs.answers import (
    STATUS_NAMES,
    answer_of,
    has_error_status,
    read_answer,
    reply_in,
)
from tui_regress.logs.exchange import Exchange, SentRequest
from tui_regress.logs.formats import exchanges_in
from tui_regress.logs.mapping import USUAL_NAMES, Mapping, expected_columns
from tui_regress.logs.plain_rows import REQUEST_DIGITS, Glance, PlainRows
from tui_regress.logs.spellings import (
    conversation_in,
    is_placeholder,
    logged_messages,
    tool_results,
)
from tui_regress.providers.translation.reading import every_part
from tui_regress.providers.translation.writing import to_chat
from tui_regress.records import ID_DIGITS, Case, Message
from tui_regress.suite.case_fields import read_label
from tui_regress.suite.cases import CASE_COLUMNS, case_from_row, derived_id
from tui_regress.suite.turns import with_turns
from tui_regress.text.numbers import count
from tui_regress.text.safe import one_line
from tui_regress.text.template import as_text
from tui_regress.text.thinking import split_thinking

LOGGED = "logged"
"""The field in which a sampled case carries `Logged.answer` until `init` takes it out."""

_RECORDED = ("output", "steps", "stop", "latency_ms", "cost_usd")
_SEEN_BY_THE_MODEL = ("system", "retrieved", "tool_results")
_PART_OF_THE_CALL = frozenset((
    "messages", "system", "instructions", "tools", "temperature", "top_p", "max_tokens", "method",
    "url", "request", "request_body", "body", "response", "response_body", "gen_ai.input.messages",
    "functions", "contents", "conversations",
))  # fmt: skip
_READ_AS_A_WHOLE = _PART_OF_THE_CALL | {
    *CASE_COLUMNS, LOGGED, "params", "kwargs", "result", "completion", "attributes", "events",
    "resourcespans", "resource_spans", "batches", "data", "meta", "testcases", "trace",
    "observations", "output",
}  # fmt: skip
_LINES_WATCHED_FOR_COLUMNS = 1000
_NO_ERROR = ("", "none", "null", "false", "no", "0", "nan", "{}", "[]", "-")

Flaw = Literal["failed", "placeholder"]
_LEFT_OUT: dict[Flaw, str] = {
    "failed": "whose call failed, as with an HTTP error",
    "placeholder": "with only a placeholder for an image, a file or a text that was not logged",
}


@dataclass(slots=True)
class Logged:
    case: Case
    """Its id is empty unless the log gives one."""
    answer: dict[str, Any]
    """Whichever the log has of a `recorded:` line's fields, and of `exchange.call_settings`."""
    sent: SentRequest | None = None
    """The request's own body, where the log has that."""
    flaw: Flaw | None = None
    """Why this says nothing of the model, and is no case."""
    is_call: bool = False
    """It has the messages that were sent, and not just a value that a prompt was filled with."""

    def as_row(self) -> dict[str, Any]:
        return self.case.as_row() | ({LOGGED: self.answer} if self.answer else {})

    @classmethod
    def from_case(cls, case: Case) -> "Logged":
        """Takes the logged answer out of a sampled case."""
        return cls(case, mapping_of(case.fields.pop(LOGGED, None)))


def locate_log(name: Path) -> Path:
    """The file, or else the packaged example of that name."""
    packaged = samples_dir() / "logs" / f"{name}.jsonl"
    return packaged if not name.exists() and len(name.parts) == 1 and packaged.is_file() else name


def request_id(case: Case, mapping: Mapping, digits: int = ID_DIGITS) -> str:
    """The same for two rows that showed the model the same thing, whenever they were logged."""
    variables = (*_SEEN_BY_THE_MODEL, *(name for name in mapping if name not in USUAL_NAMES))
    if case.messages is None:
        variables += (*columns.needed_columns(case.fields),)
    seen = {
        name: case.fields[name] for name in variables if case.fields.get(name) not in (None, [])
    }
    text = case.input.strip() if isinstance(case.input, str) else case.input
    return derived_id(Case("", input=text, messages=case.messages, fields=seen), digits)


def glance_at(entry: Logged, mapping: Mapping) -> Glance:
    case = entry.case
    return Glance(
        request_id(case, mapping, REQUEST_DIGITS),
        case.class_name,
        case.id,
        answered="output" in entry.answer,
        traffic_share=case.fields.get("traffic_share"),
        is_incident="incident" in case.fields,
    )


def _conversation(turns: list[Message]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    messages = to_chat(turns)
    if turns[0].is_system and isinstance(messages[0]["content"], str):
        fields["system"], messages = messages[0]["content"], messages[1:]
    if results := tool_results(turns):
        fields["tool_results"] = results
    only = messages[0] if len(messages) == 1 else {}
    if only.get("role") == "user" and isinstance(only["content"], str):
        return fields | {"input": only["content"]}
    return fields | {"messages": messages}


def _other_columns(exchange: Exchange, mapping: Mapping) -> dict[str, Any]:
    """Plain values stay, as variables. Nested ones, such as headers, need mapping."""
    used = {*mapping, *mapping.values(), *map(column_name, mapping.values())}
    kept = {*CASE_COLUMNS, LOGGED, *columns.BACKGROUND}
    context = exchange.context
    for name in columns.OPTION_LISTS:
        if name not in used and (options := columns.read_options(context.get(name))):
            context = context | {name: options}
            kept.add(name)
    return {
        name: value
        for name, value in context.items()
        if name not in used
        and not (exchange.messages and name in _PART_OF_THE_CALL)
        and (name in kept or not isinstance(value, dict | list))
        and not SECRET_NAME.search(name)
    }


def _call_failed(exchange: Exchange, mapping: Mapping, answer: dict[str, Any]) -> bool:
    """In a table that logs no answers, a `status` or an `error` may be what a row is about."""
    if "error" in answer:
        return True
    row = exchange.context
    if not (exchange.messages or mapping.get("output")):
        labels = (exchange.value_at(mapping[f]) for f in ("class", "expected") if mapping.get(f))
        return has_error_status(row) and any(map(is_blank, labels))
    if has_error_status(row) and set(STATUS_NAMES).isdisjoint(mapping.values()):
        return True
    return "output" not in answer and as_text(row.get("error")).strip().lower() not in _NO_ERROR


def _mapped_values(exchange: Exchange, mapping: Mapping) -> dict[str, Any]:
    mapped = {name: exchange.value_at(path) for name, path in mapping.items() if path}
    values = {name: value for name, value in mapped.items() if value is not None}
    values |= _other_columns(exchange, mapping)
    if "retrieved" in values:
        column = mapping.get("retrieved", "")
        values["retrieved"] = columns.read_passages(values["retrieved"], column)
    if "expected" in values:
        values["expected"] = columns.read_expected(values["expected"])
    return values


def _entry(exchange: Exchange, mapping: Mapping, tabular: bool) -> Logged | None:
    values, messages = _mapped_values(exchange, mapping), exchange.messages
    if turns := conversation_in(values.get("input")):
        messages = turns
        del values["input"]
    elif "messages" in mapping:
        messages = logged_messages(values.pop("messages", None))
    answer = exchange.logged | mapping_of(values.pop(LOGGED, None))
    if not is_blank(output := values.pop("output", None)):
        answer |= read_answer(output) or {"output": as_text(output)}
    if messages and is_blank(values.get("input")):
        if len(messages) > 1 and messages[-1].role == "assistant" and not exchange.is_request:
            # A transcript ends with the answer, which the next model must not be shown.
            answer, messages = answer_of(messages[-1:]) | answer, messages[:-1]
        values |= {k: v for k, v in _conversation(messages).items() if is_blank(values.get(k))}
    has_turns = mapping.get("turns") and not is_blank(values.get("turns"))
    if is_blank(values.get("input")) and not (values.get("messages") or has_turns):
        return None
    if isinstance(answer.get("output"), str):
        _, answer["output"] = split_thinking(answer["output"])
    # The next model needs the results of the answer's own tool calls to get as far.
    if later := answer.pop("tool_results", None):
        earlier = objects(structure(values.get("tool_results")))
        values["tool_results"] = earlier + [result for result in later if result not in earlier]
    for name in ("latency_ms", "cost_usd"):
        if (figure := read_number(values.pop(name, None), name)) is not None:
            answer[name] = figure
    flaw: Flaw | None = None
    if _call_failed(exchange, mapping, answer):
        answer = {
            name: value for name, value in answer.items() if name not in (*_RECORDED, "error")
        }
        if is_blank(values.get("incident")):
            flaw = "failed"
            values |= {"class": None, "expected": None}  # They may have been read from the error.
    elif any(map(is_placeholder, every_part(messages))):
        flaw = "placeholder"
    case = case_from_row(Row(0, values, tabular))
    if has_turns:
        with_turns(case, [])  # Its faults are found here, where their line is known.
    return Logged(case, answer, exchange.sent, flaw, is_call=bool(messages))


def entries_from_row(row: Row, mapping: Mapping) -> list[Logged]:
    """The requests in one row: none for some other event, several for an export of spans.

    Raises a `UserError` that has no place.
    """
    entries = (_entry(exchange, mapping, row.tabular) for exchange in exchanges_in(row.values))
    return [entry for entry in entries if entry is not None]


def log_rows(
    paths: Sequence[Path],
    mapping: Mapping,
    on_fault: OnFault = stop_at,
    wanted: Container[int] | None = None,
) -> Iterator[tuple[Path, Row]]:
    for path in paths:
        for row in read_rows(
            path, columns=expected_columns(mapping), on_fault=on_fault, wanted=wanted
        ):
            yield path, row


def give_ids(entries: Sequence[Logged], mapping: Mapping) -> int:
    """Make every id present and unique. Returns how many logged ids had to be replaced."""
    uses: Counter[str] = Counter()
    replaced = 0
    for case in (entry.case for entry in entries):
        replaced += case.id in uses
        stem = case.id if case.id and case.id not in uses else request_id(case, mapping)
        case.id = stem
        while case.id in uses:
            uses[stem] += 1
            case.id = f"{stem}-{uses[stem]}"
        uses[case.id] = 1
    return replaced


def recorded_row(entry: Logged) -> dict[str, Any]:
    """The logged answer as a line of a `recorded:` file."""
    if "output" not in entry.answer:
        return {"id": entry.case.id, "error": "the log has no answer to this request"}
    return {"id": entry.case.id} | {k: entry.answer[k] for k in _RECORDED if k in entry.answer}


class LogReader:
    """One pass over some logs, which keeps count of all that it leaves out."""

    def __init__(self, paths: Sequence[Path], mapping: Mapping, *, skip_bad: bool = False):
        self.paths = paths
        self.mapping = mapping
        self._skip_bad = skip_bad
        self._plain_rows = PlainRows(mapping)
        self._bad_rows = self._other_rows = 0
        self._flaws: Counter[Flaw] = Counter()
        self._first_fault: UserError | None = None
        self._unread_columns: set[str] = set()
        self._batch_answers: dict[str, dict[str, Any]] = {}

    def _on_fault(self, fault: UserError) -> None:
        if not self._skip_bad:
            cause = f"{fault.cause} (--skip-bad leaves such rows out)"
            raise UserError(cause, fault.path, fault.line) from None
        self._bad_rows += 1
        self._first_fault = self._first_fault or fault

    def rows(self, wanted: Container[int] | None = None) -> Iterator[tuple[Path, Row]]:
        """`wanted` lines spare the others their parsing, where the format allows."""
        return log_rows(self.paths, self.mapping, self._on_fault, wanted)

    def glances(self, path: Path, row: Row) -> list[Glance]:
        """What a draw needs to know of each of the row's `entries`, for less work."""
        if row.line > _LINES_WATCHED_FOR_COLUMNS and (plain := self._plain_rows.glance(row.values)):
            return [plain]
        return [glance_at(entry, self.mapping) for entry in self.entries(path, row)]

    def entries(self, path: Path, row: Row) -> list[Logged]:
        try:
            found = entries_from_row(row, self.mapping)
        except UserError as error:
            self._on_fault(UserError(error.cause, path, row.line))
            return []
        if found and row.line <= _LINES_WATCHED_FOR_COLUMNS:
            self._note_unread_columns(row, found[0].case)
        self._other_rows += not found and "custom_id" not in row.values
        self._flaws.update(entry.flaw for entry in found if entry.flaw)
        return [entry for entry in found if not entry.flaw]

    def _note_unread_columns(self, row: Row, case: Case) -> None:
        mapped = (*self.mapping, *self.mapping.values())
        read = {column_name(re.split(r"[.\[]", path)[0]) for path in mapped} | _READ_AS_A_WHOLE
        for name, value in row.values.items():
            withheld = isinstance(value, dict | list) or SECRET_NAME.search(name)
            if withheld and name not in case.fields and column_name(name) not in read:
                self._unread_columns.add(name)

    def note_batch_answer(self, row: Row, only: Container[str] | None = None) -> None:
        """A batch's output file repeats no request, so its lines are joined by `custom_id`."""
        if isinstance(row.values.get("custom_id"), str | int):
            case_id = read_label(row.values["custom_id"], "custom_id")
            if (only is None or case_id in only) and "output" in (answer := reply_in(row.values)):
                self._batch_answers[case_id] = answer

    def join_batch_answers(self, entries: Sequence[Logged]) -> None:
        for entry in entries:
            entry.answer = self._batch_answers.get(entry.case.id, {}) | entry.answer

    def notes(self) -> list[str]:
        notes = []
        if self._other_rows:
            notes.append(f"left out {count(self._other_rows, 'row')} with no input")
        for flaw, number in self._flaws.items():
            notes.append(f"left out {count(number, 'request')} {_LEFT_OUT[flaw]}")
        if self._bad_rows:
            notes.append(f"left out {count(self._bad_rows, 'bad row')}, first {self._first_fault}")
        if self._unread_columns:
            names = one_line(", ".join(sorted(self._unread_columns)))
            notes.append(f"left out as nested or named like a key: {names}; --map brings one in")
        return notes

    def nothing_found(self) -> UserError:
        return UserError("; ".join(["no row holds a request", *self.notes()]), self.paths[0])
