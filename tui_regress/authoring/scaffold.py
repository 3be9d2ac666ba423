"""Write a new suite's folder: a commented `suite.toml`, its cases and its schema."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tomli_w
import tomlkit

from tui_regress.authoring import offers
from tui_regress.authoring.draft import Draft
from tui_regress.authoring.propose import ProposedCheck
from tui_regress.errors import UserError
from tui_regress.files.atomic import write_atomic
from tui_regress.files.jsonl import json_line
from tui_regress.records import Attachment, Case
from tui_regress.suite.discover import DATA_SUFFIXES, SUITE_FILE, find_suite, refuse_packaged
from tui_regress.suite.json_schema import suite_schema
from tui_regress.text.safe import one_line

CASES_FILE = "cases.jsonl"
LOGGED_MODEL = "logged"
LOGGED_FILE = "logged.jsonl"
USUAL_FOLDER = "evals"
SCHEMA_FILE = "suite.schema.json"

_MODELS = """\
# A model ID such as openai:gpt-5.6 needs no entry. Name one here to give it its own settings.
# [models.new]
# id = "openai:my-model"
# base_url = "http://127.0.0.1:8000/v1"
# params = { reasoning_effort = "low" }
"""
_GATE = """\
# Agree on the gate before the first run.
[gate]
tolerance = 0.02  # the drop in pass rate that must be ruled out before "go"
measure = "mean"  # a case counts by the share of its samples that pass; or "all" must pass
# agreed_by = "platform team"
# max_cost_increase = 0.10
# max_p95_increase = 0.20
"""
_STARTER_CASES = (
    ("billing-1", "billing", "I was charged twice for March."),
    ("billing-2", "billing", "Where can I download last year's invoices?"),
    ("delivery-1", "delivery", "My parcel was due on Monday and has not come."),
    ("delivery-2", "delivery", "Can you send it to my office instead?"),
    ("account-1", "account", "The link to reset my password has expired."),
    ("account-2", "account", "Please close my account."),
)


def without_nulls(value: Any) -> Any:
    """TOML has no null."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [without_nulls(item) for item in value if item is not None]
    return value


def _setting(name: str, text: str) -> str:
    return tomli_w.dumps({name: text}, multiline_strings="\r" not in text)


def _sections(draft: Draft, name: str) -> Iterator[str]:
    yield (
        f"#:schema ./{SCHEMA_FILE}\n{_setting('name', name)}"
        f'cases = "{CASES_FILE}"\n'
        "samples = 1  # answers per case\n"
    )
    yield (
        "# Use your product's own prompt. {{name}} is filled from the case's field of that name.\n"
        "[prompt]\n"
        + (_setting("system", draft.system) if draft.system else '# system = "You are …"\n')
        + _setting("user", draft.user or "{{input}}")
    )
    params = tomli_w.dumps({"params": without_nulls(draft.params)})
    hint = "" if draft.params else "# max_tokens = 1024  # --max-spend needs this limit\n"
    yield f"# Sent to both models exactly as written.\n{params}{hint}"
    if draft.tools:
        tools = tomlkit.dumps({"tools": without_nulls(draft.tools)})
        yield f"# The tools of the logged calls. Results are replayed from each case.\n{tools}"
    for check in draft.checks:
        if check.case_ids is None:
            table = tomlkit.dumps({"checks": [check.settings]})
            yield f"# Chosen because {check.reason}. Every check must pass.\n{table}"
    if draft.judge:
        others = offers.not_taken(draft.cases, draft.checks).items()
        listed = "".join(f"#   {kind}: {asks}\n" for kind, asks in others)
        if listed:
            yield f"# More types of check. With scale = [1, 5], a judge gives a score.\n{listed}"
        yield f"# Grades the judged checks.\n[judge]\n{_setting('model', draft.judge)}"
    yield _GATE
    if draft.answers:
        yield (
            "# What production answered: a baseline that costs nothing.\n"
            f'[models.{LOGGED_MODEL}]\nid = "recorded:{LOGGED_FILE}"\n'
        )
    yield _MODELS


def free_folder() -> str:
    names = (USUAL_FOLDER, *(f"{USUAL_FOLDER}-{number}" for number in range(2, 1000)))
    return next((name for name in names if not Path(name).exists()), USUAL_FOLDER)


def refuse_existing_suite(folder: Path) -> None:
    refuse_packaged(folder)
    if not folder.is_dir() and (folder.exists() or folder.suffix.lower() in DATA_SUFFIXES):
        raise UserError("name a folder for the suite here, and a file to read with --from", folder)
    if (folder / SUITE_FILE).exists():
        raise UserError("there is a suite here already; name another folder", folder)


def _content(file: str | bytes | Attachment) -> str | bytes:
    if not isinstance(file, Attachment):
        return file
    assert file.read is not None
    return file.read()


def write_folder(folder: Path, files: Mapping[str, str | bytes | Attachment]) -> Path:
    """All of the files or none, and never over one that exists. Returns the suite's path."""
    refuse_existing_suite(folder)
    for name in files:
        if os.path.lexists(folder / name):
            raise UserError("this file would be overwritten; name another folder", folder / name)
    try:
        for name in sorted(files, key=lambda name: name == SUITE_FILE):
            write_atomic(folder / name, _content(files[name]))
    except BaseException:
        for name in files:
            if (folder / name).is_file():
                (folder / name).unlink()
        raise
    return folder / SUITE_FILE


def write_suite(draft: Draft, folder: Path, name: str | None = None) -> Path:
    files = {
        SUITE_FILE: "\n".join(_sections(draft, name or folder.resolve().name)),
        CASES_FILE: "".join(json_line(case.as_row()) for case in draft.cases),
        SCHEMA_FILE: json.dumps(suite_schema()) + "\n",
    }
    if draft.answers:
        files[LOGGED_FILE] = "".join(map(json_line, draft.answers))
    return write_folder(folder, files | draft.files)


def write_converted(
    settings: dict[str, Any],
    rows: list[dict[str, Any]],
    left_out: list[str],
    folder: Path,
    name: str | None = None,
    beside: dict[str, str] | None = None,
) -> Path:
    """A suite from another tool or from a trial, headed by what could not be carried over."""
    comments = [f":schema ./{SCHEMA_FILE}", *(f" {one_line(note, 500)}" for note in left_out)]
    named = {"name": name or folder.resolve().name, "cases": CASES_FILE} | settings
    body = tomli_w.dumps(named).encode("utf-8", "replace").decode()
    files = {
        SUITE_FILE: "".join(f"#{comment}\n" for comment in comments) + body,
        CASES_FILE: "".join(map(json_line, rows)),
        SCHEMA_FILE: json.dumps(suite_schema()) + "\n",
    }
    return write_folder(folder, files | (beside or {}))


def starter_draft() -> Draft:
    check = ProposedCheck({"type": "equals", "ignore_case": True}, "the answer is one label")
    return Draft(
        [Case(case_id, team, text, expected=team) for case_id, team, text in _STARTER_CASES],
        [check],
        system="Route the customer's message. Answer with one word: billing, delivery or account.",
        notes=[f"the cases in {CASES_FILE} are examples: replace them with your own"],
    )


def write_starter(folder: Path, name: str | None = None) -> Path:
    return write_suite(starter_draft(), folder, name)


def copy_sample(name: str, folder: Path) -> Path:
    source = find_suite(name).parent
    paths = (path for path in source.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return write_folder(
        folder, {str(path.relative_to(source)): path.read_bytes() for path in paths}
    )
