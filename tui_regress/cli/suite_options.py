"""What `init` and `cases` share: reading a log, and showing how its columns were understood."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from tui_regress.authoring.personal import PersonalData
from tui_regress.cli.common import tell
from tui_regress.errors import UserError, did_you_mean
from tui_regress.files.header import column_name
from tui_regress.logs.mapping import (
    ASKED_FIELDS,
    Mapping,
    Proposal,
    for_a_suite,
    parse_mapping,
    propose_mapping,
    require_input,
)
from tui_regress.text.safe import one_line

MapOption = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="FIELD=COLUMN",
        help="Fill a field from a column or dotted path; `FIELD=` leaves it out. Repeatable.",
    ),
]
SkipBadOption = Annotated[
    bool, typer.Option("--skip-bad", help="Count rows that cannot be read, and go on.")
]

_COLUMNS_SHOWN = 40
_QUESTIONS = {
    "input": "The input that the model gets",
    "class": "The class, such as an intent or topic",
    "expected": "The right answer",
    "id": "A unique id",
}


def _ask_column(field: str, proposal: Proposal) -> str:
    names, default = list(proposal.columns), proposal.mapping.get(field) or "none"
    choices = {column_name(name): name for name in names}
    choices |= {str(number): name for number, name in enumerate(names, 1)}
    if field != "input" or "turns" in proposal.mapping:
        choices["none"] = ""
    while True:
        print(f"{_QUESTIONS[field]} [{one_line(default)}]: ", end="", file=sys.stderr, flush=True)
        if not (typed := sys.stdin.readline()):
            raise UserError("no answer was given, so nothing was written")
        if (reply := column_name(typed.strip() or default)) in choices:
            return choices[reply]
        tell(f"Type a column's name or number{did_you_mean(reply, names)}")


def _ask(proposal: Proposal, given: Mapping, path: Path) -> Mapping:
    whole_calls = proposal.holds_calls or "messages" in given
    fields = [f for f in ASKED_FIELDS if f not in given and not (f == "input" and whole_calls)]
    if not proposal.columns:
        return {}
    if fields:
        tell(f"Columns of {path}:")
        shown = list(proposal.columns.items())[:_COLUMNS_SHOWN]
        width = max(len(name) for name, _ in shown)
        for number, (name, example) in enumerate(shown, 1):
            tell(f"{number:>3}  {name:<{width}}  {example}".rstrip())
        tell("Give a name, a number or `none` for each. Enter keeps the guess.")
    answers = {field: _ask_column(field, proposal) for field in fields}
    return {field: name for field, name in answers.items() if name or field in proposal.mapping}


def settle_mapping(paths: list[Path], pairs: list[str] | None, *, ask: bool = False) -> Mapping:
    given = parse_mapping(pairs or ())
    proposal = for_a_suite(propose_mapping(paths, given))
    if ask:
        proposal = for_a_suite(propose_mapping(paths, given | _ask(proposal, given, paths[0])))
    require_input(proposal, paths[0])
    found = [
        f"{field}={name}" for field, name in proposal.mapping.items() if name not in ("", field)
    ]
    if found:
        tell(f"Reading {', '.join(found)}; --map changes that.")
    if others := [f"--map {field}={name}" for field, name in proposal.suggestions.items()]:
        tell(f"A nested value is not taken by its last name. If it fits, add {' '.join(others)}")
    return proposal.mapping


def named_values(pairs: list[str] | None, option: str) -> dict[str, Any]:
    values = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            raise UserError(f"{option} takes NAME=VALUE, not {pair!r}")
        values[name.strip()] = value
    return values


def as_typed(path: Path) -> Path:
    """Relative to the working directory, where it lies under it."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def warn_of(found: PersonalData, remedy: str) -> None:
    if found:
        tell(f"warning: {found.warning()}. Before you commit it, {remedy}.")
