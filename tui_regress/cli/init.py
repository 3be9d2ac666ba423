"""`init`: write a suite from scratch, a spreadsheet, a log, a sample or a promptfoo config."""

import shlex
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from tui_regress.authoring import scaffold
from tui_regress.authoring.draft import Draft, Intake, draft_suite
from tui_regress.authoring.offers import OFFERS
from tui_regress.authoring.personal import personal_data_of
from tui_regress.cli.common import JsonOption, say, say_json, tell_notes
from tui_regress.cli.suite_options import (
    MapOption,
    SkipBadOption,
    named_values,
    settle_mapping,
    warn_of,
)
from tui_regress.errors import UserError
from tui_regress.files import limits
from tui_regress.files.json_values import parse_json
from tui_regress.interchange.whole_suite import is_whole_suite, write_whole_suite
from tui_regress.logs.reader import locate_log
from tui_regress.suite.load import load_suite
from tui_regress.text.numbers import count


def _params(pairs: list[str] | None) -> dict[str, Any]:
    params = named_values(pairs, "--param")
    for name, text in params.items():
        with suppress(UserError):
            params[name] = parse_json(text)
    return params


def _report(path: Path, draft: Draft | None, notes: list[str], as_json: bool) -> None:
    result: dict[str, Any] = {"suite": path, "cases": None, "classes": None, "faults": []}
    named: list[str] = []
    personal = draft.personal_data() if draft else None
    try:
        suite = load_suite(path)
        cases, named = suite.cases, [name for name in suite.spec.models if name != "judge"]
        result |= {"cases": len(cases), "classes": len({case.class_name for case in cases})}
        personal = personal if draft else personal_data_of(suite)
    except UserError as error:
        result["faults"] = str(error).splitlines()
    if personal is not None:
        again = "delete the folder and add --scrub"
        warn_of(personal, again if draft else "replace it with `tui-regress cases scrub`")
    result["personal_data"] = None if personal is None else asdict(personal)
    checks = draft.checks if draft else []
    if as_json:
        say_json(result | {"checks": [check.settings for check in checks], "notes": notes})
        return
    if result["faults"]:
        say(f"Wrote {path}. It needs an edit before it runs:")
        say("\n".join(f"  {fault}" for fault in result["faults"]))
    else:
        classes = count(result["classes"], "class", "classes")
        say(f"Wrote {path}: {count(result['cases'], 'case')} in {classes}.")
    for check in checks:
        some = f" on {count(len(check.case_ids), 'case')}" if check.case_ids else ""
        if names := check.settings.get("classes"):
            some = f" on {count(len(names), 'class', 'classes')}"
        say(f"Check: {check.settings['type']}{some}, because {check.reason}.")
    tell_notes(notes)
    folder = shlex.quote(str(path.parent))
    baseline, candidate, *_ = [*named, *["BASELINE", "CANDIDATE"][len(named) :]]
    say(f"\nNext:\n  tui-regress cases check {folder}")
    say(f"  tui-regress run {folder} {baseline} {candidate}")


def init(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to write.")] = Path(
        "evals"
    ),
    sources: Annotated[
        list[Path] | None,
        typer.Option(
            "--from",
            metavar="FILE",
            help="A spreadsheet, a log, a promptfoo config or a sample suite. Repeatable.",
        ),
    ] = None,
    pairs: MapOption = None,
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The suite's name; the folder's by default.")
    ] = None,
    system: Annotated[str | None, typer.Option(metavar="TEXT", help="The system prompt.")] = None,
    param: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A parameter for both models. Repeatable."),
    ] = None,
    judge: Annotated[str | None, typer.Option(metavar="MODEL", help="The judge's model.")] = None,
    checks: Annotated[
        list[str] | None,
        typer.Option(
            "--check", metavar="TYPE", help=f"Also check: {', '.join(OFFERS)}. Repeatable."
        ),
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=limits.MAX_CASES, help="Draw this many cases, by class."
        ),
    ] = None,
    distinct: Annotated[
        bool, typer.Option("--distinct", help="Leave out repeated requests.")
    ] = False,
    scrubbed: Annotated[bool, typer.Option("--scrub", help="Replace personal data.")] = False,
    expect_logged: Annotated[
        bool, typer.Option("--expect-logged", help="Take the logged answers as expected values.")
    ] = False,
    skip_bad: SkipBadOption = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Keep the guessed columns.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Write a commented suite. In a terminal, --from asks which column is which.

    \b
    Examples:
      tui-regress init
      tui-regress init evals --from tickets.xlsx --map input=question
      tui-regress init evals --from promptfooconfig.yaml
    """
    scaffold.refuse_existing_suite(folder)
    first, params = sources[0] if sources else None, _params(param)
    intake = Intake(size, distinct, scrubbed, expect_logged)
    if first and is_whole_suite(first):
        others = intake != Intake() or pairs or system or params or checks
        if others or len(sources or ()) > 1:
            raise UserError(
                f"{first} is a whole suite; give no other option than --judge, and edit the copy"
            )
        path, notes = write_whole_suite(first, folder, name, judge)
        _report(path, None, notes, as_json)
        return
    if sources:
        paths = [locate_log(source) for source in sources]
        mapping = settle_mapping(paths, pairs, ask=sys.stdin.isatty() and not (yes or as_json))
        draft = draft_suite(
            paths,
            mapping,
            system=system,
            params=params,
            judge=judge,
            skip_bad=skip_bad,
            intake=intake,
            also_check=checks or (),
        )
    elif pairs or checks:
        raise UserError(f"{'--map' if pairs else '--check'} needs a file: add --from FILE")
    elif intake != Intake():
        raise UserError("there is nothing to draw from or scrub: add --from FILE")
    else:
        draft = scaffold.starter_draft()
        draft.system, draft.params, draft.judge = system or draft.system, params, judge
    _report(scaffold.write_suite(draft, folder, name), draft, draft.notes, as_json)
