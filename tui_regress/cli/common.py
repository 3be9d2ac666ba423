"""What every command shares: its common options, and printing that keeps outside text inert."""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tui_regress import keys
from tui_regress.present.table import Column, Table, plain_lines
from tui_regress.records import Measure
from tui_regress.text.safe import sanitise

if TYPE_CHECKING:
    from rich.console import Console

EXIT_BLOCKED = 1
EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130

_SUITE = typer.Argument(metavar="SUITE", help="A suite file, its folder, or a sample's name.")
SuiteArgument = Annotated[str, _SUITE]
OptionalSuiteArgument = Annotated[str | None, _SUITE]
RunArgument = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's id or its start, `latest`, or a run file.")
]
FieldOption = Annotated[
    list[str] | None,
    typer.Option(
        "--field", metavar="PATH", help="Compare only this part of a JSON answer; repeatable."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
MeasureOption = Annotated[
    Measure | None,
    typer.Option(help="A case's result: all of its samples pass, or the mean of them."),
]
StrictOption = Annotated[bool, typer.Option("--strict", help="Exit 3 when inconclusive.")]
CandidateOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Which candidate, in a run with several.")
]
LogOption = Annotated[
    Path | None, typer.Option("--log", metavar="FILE", help="Use this decision log instead.")
]
RetiresOption = Annotated[
    str | None, typer.Option(metavar="DATE", help="When the baseline shuts down.")
]
PatternOption = Annotated[
    list[str] | None,
    typer.Option("--pattern", metavar="REGEX", help="Also replace what this matches. Repeatable."),
]
RegionOption = Annotated[
    list[str] | None,
    typer.Option(
        "--region", metavar="CODE", help="A country for phone numbers with no +. [default: US, GB]"
    ),
]
ByOption = Annotated[str, typer.Option(metavar="NAME", help="You, by default.")]


def write_out(pieces: Iterable[str]) -> None:
    """A reader that leaves early, as `head` does, must not change the exit code."""
    try:
        sys.stdout.writelines(pieces)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say(text: str = "") -> None:
    """A result, on stdout."""
    write_out([sanitise(keys.redact(text)), "\n"])


def tell(text: str) -> None:
    """Progress or a warning, on stderr. A closed terminal or a full disk must not stop the work."""
    with suppress(OSError):
        print(sanitise(keys.redact(text)), file=sys.stderr, flush=True)


def tell_notes(notes: Iterable[str]) -> None:
    for note in notes:
        tell(f"note: {note}")


def warn(text: str) -> None:
    tell(f"warning: {text}")


def say_json(value: Any) -> None:
    """ASCII only, so that no control or bidirectional character reaches a terminal."""
    write_out([keys.redact(json.dumps(value, indent=2, default=str, allow_nan=False)), "\n"])


def console(*, stderr: bool = False) -> "Console":
    """For tables and colour. Text from outside must still pass `sanitise` first."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say_table(headers: list[str], rows: list[list[str]]) -> None:
    """Aligned columns that are never cut, so that ids can be copied and piped."""
    say("\n".join(plain_lines(Table([Column(title, at_least=1) for title in headers], rows))))
