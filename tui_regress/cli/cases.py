"""`cases`: sample, scrub, add, edit, check and freeze."""

from collections import Counter
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

from tui_regress.authoring.draft import USUAL_SIZE
from tui_regress.authoring.incidents import add_incident
from tui_regress.authoring.personal import personal_data_in, personal_data_of
from tui_regress.authoring.resample import save_draw
from tui_regress.authoring.reviewing import REVIEWED
from tui_regress.authoring.sample import DEFAULT_FLOOR, Draw, draw
from tui_regress.authoring.scrub_files import scrub_entries, scrub_file
from tui_regress.authoring.weaknesses import SuiteSurvey, review, unknown_label
from tui_regress.cli.common import (
    EXIT_BAD_INPUT,
    JsonOption,
    PatternOption,
    RegionOption,
    SuiteArgument,
    say,
    say_json,
    say_table,
    tell,
    tell_notes,
)
from tui_regress.cli.suite_options import (
    MapOption,
    SkipBadOption,
    as_typed,
    named_values,
    settle_mapping,
    warn_of,
)
from tui_regress.errors import Faults, UserError
from tui_regress.files import limits
from tui_regress.files.atomic import refuse_overwriting_input
from tui_regress.files.cells import read_date
from tui_regress.files.writing import require_writable_format
from tui_regress.logs.reader import locate_log
from tui_regress.scrub.scrubber import KINDS, NOT_FOUND, Scrubber, in_words
from tui_regress.suite import lock
from tui_regress.suite.edit import update_case
from tui_regress.suite.json_schema import suite_schema
from tui_regress.suite.load import load_suite
from tui_regress.text.numbers import count, percent
from tui_regress.text.safe import one_line

app = typer.Typer(
    rich_markup_mode=None,
    help="""Build and look after a suite's cases. None of these commands calls a model.

    \b
    Example:
      tui-regress cases sample support-log --size 120 --scrub -o sampled.jsonl
    """,
)

OutputOption = Annotated[
    Path,
    typer.Option("--output", "-o", metavar="FILE", help="A .jsonl, .json, .csv, .tsv or .xlsx."),
]

_CLASSES_SHOWN = 20
_WARNINGS_SHOWN = 30
_SCRUB_IT = "replace it with `tui-regress cases scrub`"


def _say_replaced(counts: Counter[str]) -> None:
    say(f"Replaced {in_words(counts)}.\n{NOT_FOUND}")


def _say_draw(drawn: Draw, written: int, output: Path) -> None:
    shown = drawn.classes[:_CLASSES_SHOWN]
    say_table(
        ["Class", "Requests", "Traffic", "Drawn"],
        [[c.name, f"{c.requests:,}", percent(c.traffic_share, 1), f"{c.drawn:,}"] for c in shown],
    )
    _say_how_many_more(len(drawn.classes) - len(shown))
    requests = count(sum(one.requests for one in drawn.classes), "request")
    say(f"\nWrote {count(written, 'case')} to {output}, from {requests}, floor {drawn.floor}.")


@app.command()
def sample(
    logs: Annotated[
        list[Path], typer.Argument(metavar="LOG", help="Logs, or the packaged `support-log`.")
    ],
    output: OutputOption,
    size: Annotated[
        int, typer.Option(min=1, max=limits.MAX_CASES, metavar="N", help="Cases to draw.")
    ] = USUAL_SIZE,
    floor: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help=f"The fewest cases per class. [default: what fits, up to {DEFAULT_FLOOR}]",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed gives another draw.")] = 0,
    pairs: MapOption = None,
    answers: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Put the logged answers here, for `recorded:`."),
    ] = None,
    scrubbed: Annotated[bool, typer.Option("--scrub", help="Scrub before writing.")] = False,
    patterns: PatternOption = None,
    regions: RegionOption = None,
    skip_bad: SkipBadOption = False,
    as_json: JsonOption = False,
) -> None:
    """Draw cases by class, in proportion to traffic.

    If the output exists, its incidents, hard cases and corrected expected values are kept.

    \b
    Example:
      tui-regress cases sample requests.jsonl.gz --size 300 --floor 10 -o sampled.jsonl
    """
    paths = [locate_log(log) for log in logs]
    for target in filter(None, (output, answers)):
        refuse_overwriting_input(target, *paths)
        require_writable_format(target)
    if answers and answers.resolve() == output.resolve():
        raise UserError("--answers and --output must be two files", output)
    scrubber = Scrubber(patterns or (), regions or ()) if scrubbed or patterns or regions else None
    mapping = settle_mapping(paths, pairs)
    drawn = draw(paths, mapping, size, floor, seed, skip_bad=skip_bad)
    if scrubber:
        drawn.entries = scrub_entries(drawn.entries, scrubber)
    else:
        warn_of(personal_data_in(entry.as_row() for entry in drawn.entries), "add --scrub")
    written, notes = save_draw(drawn, output, answers)
    if as_json:
        result = {"output": output, "cases": written, "floor": drawn.floor, "seed": seed}
        classes = [asdict(one) for one in drawn.classes]
        replaced = scrubber and dict(scrubber.counts)
        details = {"mapping": mapping, "replaced": replaced, "notes": drawn.notes + notes}
        say_json(result | {"classes": classes} | details)
        return
    _say_draw(drawn, written, output)
    if scrubber:
        _say_replaced(scrubber.counts)
    tell_notes(drawn.notes + notes)


@app.command()
def scrub(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Cases, a log or answers.")],
    output: OutputOption,
    patterns: PatternOption = None,
    regions: RegionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Replace personal data and keys with stand-ins.

    It finds e-mail addresses, phone numbers, card numbers, IBANs, IP addresses and keys, but
    not names or street addresses.

    \b
    Example:
      tui-regress cases scrub sampled.jsonl -o clean.jsonl --pattern 'CUST-\\d+' --region DE
    """
    scrubber = Scrubber(patterns or (), regions or ())
    done = scrub_file(locate_log(file), output, scrubber)
    if as_json:
        replaced = {kind: scrubber.counts[kind] for kind in KINDS}
        say_json({"output": output, **asdict(done), "replaced": replaced, "not_found": NOT_FOUND})
        return
    say(f"Wrote {count(done.rows, 'row')} to {output}, {done.rows_changed:,} of them changed.")
    _say_replaced(scrubber.counts)
    tell_notes(done.notes)


@app.command()
def add(
    suite: SuiteArgument,
    text: Annotated[
        str | None, typer.Option("--input", metavar="TEXT", help="What the user sent.")
    ] = None,
    expected: Annotated[str | None, typer.Option(metavar="TEXT", help="The right answer.")] = None,
    class_name: Annotated[
        str | None, typer.Option("--class", metavar="NAME", help="The case's class.")
    ] = None,
    link: Annotated[str | None, typer.Option(metavar="URL", help="The ticket or report.")] = None,
    day: Annotated[
        str | None,
        typer.Option("--date", metavar="DATE", help="When it happened. [default: today]"),
    ] = None,
    case_id: Annotated[
        str | None,
        typer.Option("--id", metavar="ID", help="Its id. With no --input, marks an existing case."),
    ] = None,
    field: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Any other field, such as should_refuse=true."),
    ] = None,
    logged: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What production answered.")
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option("--to", metavar="FILE", help="Which case file. [default: the last]"),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Add an incident as a permanent case.

    \b
    Example:
      tui-regress cases add evals --class refund --input "Can I return opened tea?" \\
        --expected no --link https://tracker.example.com/412
    """
    named = {"id": case_id, "class": class_name, "input": text, "expected": expected}
    values = {k: v for k, v in named.items() if v is not None} | named_values(field, "--field")
    if not values:
        raise UserError("give the request with --input, or an existing case with --id")
    happened = read_date(day, "--date") or date.today()
    added = add_incident(suite, values, happened, link, logged=logged, file=file)
    warn_of(personal_data_in([added.case.as_row()]), _SCRUB_IT)
    if as_json:
        say_json({"file": added.path, "case": added.case.as_row(), "notes": added.notes})
        return
    say(f"Saved {added.case.id} in {as_typed(added.path)} as an incident of {happened}.")
    tell_notes(added.notes)


@app.command()
def edit(
    suite: SuiteArgument,
    case_id: Annotated[str, typer.Argument(metavar="ID", help="The case's id.")],
    expected: Annotated[str | None, typer.Option(metavar="TEXT", help="The right answer.")] = None,
    hard: Annotated[bool | None, typer.Option("--hard/--not-hard", help="Mark it as hard.")] = None,
    class_name: Annotated[
        str | None, typer.Option("--class", metavar="NAME", help="Its class.")
    ] = None,
    reviewed: Annotated[
        bool | None, typer.Option("--reviewed/--not-reviewed", help="Mark it as reviewed.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Fix a case's expected value or class, or mark it as hard or reviewed.

    \b
    Example:
      tui-regress cases edit evals refund-07 --expected "30 days"
    """
    given: dict[str, Any] = {
        "expected": expected,
        "hard": hard,
        "class": class_name,
        REVIEWED: reviewed,
    }
    if not (changes := {name: value for name, value in given.items() if value is not None}):
        raise UserError("give --expected, --hard or --not-hard, --class, or --reviewed")
    doubt = expected and unknown_label(suite, expected)
    saved = update_case(suite, case_id, changes)
    tell_notes([doubt] if doubt else [])
    if as_json:
        say_json({"file": saved.path, "line": saved.line, "case": saved.case.as_row()})
        return
    say(f"Saved {case_id} in {as_typed(saved.path)}, line {saved.line}.")
    if expected is not None:
        say("`tui-regress regrade RUN` applies it to the answers of an earlier run.")


def _say_how_many_more(left_out: int) -> None:
    if left_out > 0:
        say(f"… and {left_out:,} more; --json lists all")


def _list_faults(error: UserError, as_json: bool) -> None:
    faults = error.faults if isinstance(error, Faults) else [error]
    if as_json:
        listed = [{"file": f.path, "line": f.line, "cause": f.cause} for f in faults]
        say_json({"ok": False, "faults": listed})
    for fault in faults:
        tell(f"error: {fault}")
    tell(f"{count(len(faults), 'fault')}.")


def _say_survey(found: SuiteSurvey) -> None:
    shown = found.classes[:_CLASSES_SHOWN]
    weighted = any(mix.traffic_share is not None for mix in found.classes)
    rows = [["Class", "Cases", "Share", "Traffic", ""]]
    for mix in shown:
        shares = [percent(mix.cases / found.cases, 1), percent(mix.traffic_share, 1)]
        rows.append([mix.name, f"{mix.cases:,}", *shares, "too small" if mix.too_small else ""])
    header, *cells = (row if weighted else row[:3] + row[4:] for row in rows)
    say_table(header, cells)
    _say_how_many_more(len(found.classes) - len(shown))
    languages = ", ".join(f"{name} {number:,}" for name, number in found.languages.items())
    kinds = found.hard_kinds | {"marked hard": found.marked_hard}
    say(f"\nLanguages: {one_line(languages, 300)}")
    say(f"Hard cases: {', '.join(f'{kind} {number:,}' for kind, number in kinds.items())}")
    if found.warnings:
        say("\nWorth a look:")
    for warning in found.warnings[:_WARNINGS_SHOWN]:
        say(f"  - {warning}")
    _say_how_many_more(len(found.warnings) - _WARNINGS_SHOWN)


@app.command()
def check(
    suite: SuiteArgument,
    frozen: Annotated[
        bool, typer.Option("--frozen", help="Exit 2 unless the suite matches its lock.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """List every fault in a suite, and what its mix lacks.

    A fault is exit 2; a warning is not.

    \b
    Example:
      tui-regress cases check evals --frozen
    """
    try:
        loaded = load_suite(suite)
        changes = lock.changes_since_freeze(loaded)
    except UserError as error:
        _list_faults(error, as_json)
        raise typer.Exit(EXIT_BAD_INPUT) from None
    found = review(loaded)
    state = "the suite is not frozen" if changes is None else changes.summary()
    ok = not frozen or (changes is not None and not changes)
    if as_json:
        since = None if changes is None else {"changed": bool(changes), **asdict(changes)}
        say_json({"ok": ok, "faults": [], **asdict(found), "frozen": since})
    else:
        classes = count(len(found.classes), "class", "classes")
        say(f"{loaded.spec.name}: no faults in {count(found.cases, 'case')} of {classes}.")
        say(f"{state[0].upper()}{state[1:]}.\n")
        _say_survey(found)
    if not ok:
        raise UserError(f"{state}; `tui-regress cases freeze` accepts it as it is")


@app.command()
def freeze(suite: SuiteArgument, as_json: JsonOption = False) -> None:
    """Record content hashes, so that a run says what changed.

    \b
    Example:
      tui-regress cases freeze evals
    """
    loaded = load_suite(suite)
    assert loaded.path is not None
    changes, path = lock.freeze(loaded), as_typed(lock.lock_path(loaded.path))
    personal = personal_data_of(loaded)
    warn_of(personal, _SCRUB_IT)
    if as_json:
        since = None if changes is None else asdict(changes)
        frozen = {"lock": path, "cases": len(loaded.cases), "changes": since}
        say_json(frozen | {"personal_data": asdict(personal)})
    elif changes is not None and not changes:
        say(f"Nothing to do: {changes.summary()}.")
    else:
        say(f"Froze {count(len(loaded.cases), 'case')} in {path}. Commit it with the suite.")
        if changes:
            say(f"Since the last freeze: {changes.listing()}.")


@app.command()
def schema(as_json: JsonOption = False) -> None:
    """Print the JSON Schema of suite.toml, for editors.

    \b
    Example:
      tui-regress cases schema > evals/suite.schema.json
    """
    say_json(suite_schema())
