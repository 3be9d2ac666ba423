"""Which column, or dotted path, of a log or spreadsheet fills which field of a case."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tui_regress.errors import UserError, did_you_mean
from tui_regress.files.cells import is_blank
from tui_regress.files.header import column_name
from tui_regress.files.rows import Row, read_rows
from tui_regress.logs.answers import read_answer
from tui_regress.logs.exchange import bare_name
from tui_regress.logs.formats import exchanges_in
from tui_regress.suite.cases import CASE_COLUMNS, CLASS_COLUMNS
from tui_regress.text.safe import one_line
from tui_regress.text.template import as_text

Mapping = dict[str, str]
"""From a case's field to a column or dotted path. An empty path leaves the field out."""

USUAL_NAMES = {
    "id": ("custom_id", "id", "case_id"),
    "class": (*CLASS_COLUMNS, "category", "topic"),
    "input": (
        "input", "question", "user_message", "user_input", "prompt", "query", "utterance", "text",
        "message",
    ),
    "expected": (
        "expected", "expected_output", "expected_answer", "correct_answer", "ground_truth",
        "reference", "ideal", "gold", "target", "label", "answer", "ground_truths", "answers",
    ),
    "language": ("language", "lang", "locale"),
    "system": ("system", "system_prompt"),
    "prompt_version": ("prompt_version",),
    "retrieved": (
        "retrieved", "passages", "retrieved_passages", "retrieved_documents", "retrieved_contexts",
        "retrieval_context", "contexts",
    ),
    "tool_results": ("tool_results",),
    "output": ("output", "model_output", "actual_output", "response", "completion", "reply"),
    "latency_ms": ("latency_ms", "duration_ms"),
    "cost_usd": ("cost_usd",),
}  # fmt: skip
ASKED_FIELDS = ("input", "class", "expected", "id")
"""The fields worth asking a person about."""

_IN_THE_CALL = ("input", "system")
_MAY_BE_OBJECTS = ("input", "retrieved", "tool_results", "output", *USUAL_NAMES["expected"])
_BARE_NAMES = {field: [*map(bare_name, names)] for field, names in USUAL_NAMES.items()}
_SUGGESTED = ("input", "class", "expected", "retrieved")
_ROWS_LOOKED_AT = 1000
_MAX_PATHS = 500
_MAX_DEPTH = 4


@dataclass(slots=True)
class Proposal:
    columns: dict[str, str]
    """Each column or dotted path in the first rows, with an example of what it holds."""
    mapping: Mapping
    holds_calls: bool
    """The rows are API calls or spans, whose messages need no mapping."""
    suggestions: Mapping
    """Nested values whose last name fits an unfilled field. That is too little to take them."""


def expected_columns(mapping: Mapping) -> set[str]:
    usual = {name for names in USUAL_NAMES.values() for name in names}
    return {*CASE_COLUMNS, *usual, *(column_name(path) for path in mapping.values() if path)}


def parse_mapping(pairs: Iterable[str]) -> Mapping:
    """From `FIELD=COLUMN` texts."""
    mapping = {}
    for pair in pairs:
        name, equals, path = pair.partition("=")
        if not equals or not name.strip():
            raise UserError(f"--map takes FIELD=COLUMN, such as input=question, not {pair!r}")
        name = column_name(name)
        mapping["class" if name in CLASS_COLUMNS else name] = path.strip()
    return mapping


def _leaves(data: dict[str, Any], parents: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        if isinstance(value, dict) and len(parents) < _MAX_DEPTH:
            is_reply = key in USUAL_NAMES["output"] and read_answer(value)
            if key == "expected" or ((key in _MAY_BE_OBJECTS or is_reply) and not parents):
                yield ".".join((*parents, key)), value
            if key != "logged":
                yield from _leaves(value, (*parents, key))
        else:
            yield ".".join((*parents, key)), value


def _whole_name(path: str) -> str:
    """Without what only says where a column is kept: promptfoo's prefix, or a span's."""
    return bare_name(column_name(path).removeprefix("__metadata:").removeprefix("attributes."))


def _guess(field: str, paths: Sequence[str]) -> str | None:
    """Only a whole name counts: `token_count.prompt` is no prompt, nor `output.answer` right."""
    names = _BARE_NAMES[field]
    if field == "output":
        names = [f"{name}{inner}" for name in names for inner in ("", ".text", ".content")]
    if field == "id":
        paths = [path for path in paths if not path.startswith("attributes.")]
    found = {_whole_name(path): path for path in reversed(paths)}
    return next((found[name] for name in names if name in found), None)


def _by_shape(columns: Iterable[str]) -> Mapping:
    """In ragas' older layout, `answer` is what the model said."""
    found = {_whole_name(path): path for path in columns}
    is_ragas = {"question", "contexts", "answer"} <= found.keys()
    return {"output": found["answer"]} if is_ragas else {}


def _suggestion(field: str, columns: dict[str, str]) -> str | None:
    for path, example in columns.items():
        first, *rest = map(bare_name, path.split("."))
        is_text = any(map(str.isalpha, example))
        if (
            rest
            and rest[-1] in _BARE_NAMES[field]
            and is_text
            and first not in _BARE_NAMES["output"]
        ):
            return path
    return None


def _first_rows(path: Path, given: Mapping) -> Iterator[Row]:
    """Bad rows are for the full reading to report, unless the file has nothing else."""
    faults: list[UserError] = []

    def note(fault: UserError) -> None:
        faults.append(fault)
        if len(faults) >= _ROWS_LOOKED_AT:
            raise faults[0]

    rows = islice(read_rows(path, columns=expected_columns(given), on_fault=note), _ROWS_LOOKED_AT)
    if first := next(rows, None):
        yield first
        yield from rows
    elif faults:
        raise faults[0]


def propose_mapping(files: Path | Sequence[Path], given: Mapping | None = None) -> Proposal:
    """Guess from the names in the first rows. What is `given` is checked, and wins."""
    given, paths = given or {}, [files] if isinstance(files, Path) else files
    path = paths[0]
    columns: dict[str, str] = {}
    unseen = {source for source in given.values() if source}
    holds_calls = answered = False
    for row in chain.from_iterable(_first_rows(each, given) for each in paths):
        for exchange in exchanges_in(row.values):
            holds_calls |= bool(exchange.messages)
            answered |= "output" in exchange.logged
            unseen = {source for source in unseen if exchange.value_at(source) is None}
            for name, value in _leaves(exchange.context):
                if not columns.get(name) and len(columns) < _MAX_PATHS:
                    columns[name] = (
                        "" if is_blank(value) or value == [] else one_line(as_text(value), 60)
                    )
    if not (columns or holds_calls):
        raise UserError("the file holds no rows with a request in them", path)
    for source in sorted(unseen):
        cause = f"there is no column or path {source!r}{did_you_mean(source, columns)}"
        raise UserError(cause, path)
    known = {
        f: path for f, path in _by_shape(columns).items() if path not in given.values()
    } | given
    taken = {column_name(source) for source in known.values()}
    mapping, suggestions = {}, {}
    for field in USUAL_NAMES:
        if (holds_calls and field in _IN_THE_CALL) or (answered and field == "output"):
            continue
        # One column may be both the class and the expected value.
        shared = field in ("class", "expected") and {"class", "expected"} & set(given)
        free = [name for name in columns if shared or column_name(name) not in taken]
        if field == "expected":
            free = [name for name in free if name != known.get("output")]
        if guess := _guess(field, free):
            mapping[field] = guess
        elif field in _SUGGESTED and field not in given and (like := _suggestion(field, columns)):
            suggestions[field] = like
    return Proposal(columns, mapping | known, holds_calls, suggestions)


def for_a_suite(proposal: Proposal) -> Proposal:
    """Also take the lists that only a suite can send: a conversation's turns, and files.

    Columns of those names that hold a transcript, a count or objects are something else.
    """
    lists = {}
    for column, example in proposal.columns.items():
        name = column_name(column)
        is_turns = name == "turns" and example.startswith("[") and "role" not in example.split('"')
        is_files = name == "attachments" and example and not example.startswith("[{")
        if (is_turns or is_files) and column not in proposal.mapping.values():
            lists[name] = column
    return replace(proposal, mapping=lists | proposal.mapping)


def require_input(proposal: Proposal, path: Path) -> None:
    if not (proposal.holds_calls or any(map(proposal.mapping.get, ("input", "messages", "turns")))):
        names = one_line(", ".join(proposal.columns), 300)
        cause = f"no column looks like the input; name it with --map input=COLUMN. It has: {names}"
        if like := proposal.suggestions.get("input"):
            cause += f". Perhaps --map input={like}"
        raise UserError(cause, path)


def example_at(path: Path, source: str) -> str:
    """What the first rows hold at a column or dotted path."""
    for row in _first_rows(path, {}):
        for exchange in exchanges_in(row.values):
            if not is_blank(value := exchange.value_at(source)):
                return one_line(as_text(value), 60)
    raise UserError(f"the first rows have nothing at {source!r}")
