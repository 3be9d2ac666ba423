import json
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.json_lines import write_lines
from tui_regress.calls.options import RunOptions
from tui_regress.run.control import execute
from tui_regress.run.prepare import prepare, sides_for
from tui_regress.suite.load import load_suite
from tui_regress.tui import routes

SETTINGS = """\
name = "tickets"
description = "Route a ticket to its team."
cases = "cases.jsonl"

[prompt]
system = "Name the team."

[params]
max_tokens = 20

[[checks]]
type = "equals"
extract = 'Team: (\\w+)'

[models.old]
id = "recorded:old.jsonl"

[models.new]
id = "recorded:new.jsonl"

[models.newer]
id = "recorded:newer.jsonl"
"""
TEAMS = ("billing", "delivery", "account")
CASES = 45


def ticket(number):
    team = TEAMS[number % 3]
    return {
        "id": f"t-{number:02}",
        "class": team,
        "input": f"Ticket {number} is about {team}.",
        "expected": team,
        "language": ("en", "de")[number % 2],
    }


def answer(model, number):
    """`new` loses ten billing cases and two others, and gains one. `newer` changes nothing."""
    team = TEAMS[number % 3]
    if model == "new" and team == "billing" and number < 30:
        return "I read the ticket.\nTeam: account"
    if model == "new" and number in (1, 2):
        return "I cannot tell."
    if model != "new" and number == 44:
        return "I read the ticket.\nTeam: billing"
    return f"I read the ticket.\nTeam: {team}"


@dataclass
class Desk:
    """A working directory with one small suite in it."""

    folder: Path

    @property
    def suite(self):
        return self.folder / "evals" / "suite.toml"

    def record(self, model, outputs):
        """`outputs` maps a case's number to the answer, or the samples, that replace its own."""
        rows = []
        for number in range(CASES):
            given = outputs.get(number, answer(model, number))
            for output in given if isinstance(given, list) else [given]:
                figures = {"latency_ms": 400 + number, "cost_usd": 0.002}
                rest = output if isinstance(output, dict) else {"output": output}
                rows.append({"id": ticket(number)["id"], **figures, **rest})
        write_lines(self.suite.with_name(f"{model}.jsonl"), rows)

    def set_cases(self, changes):
        rows = (ticket(number) | changes.get(number, {}) for number in range(CASES))
        write_lines(self.suite.with_name("cases.jsonl"), rows)

    def create(self, *models, **options):
        suite = load_suite(self.suite)
        sides = sides_for(suite, *(models or ("old", "new")))
        return prepare(suite, sides, RunOptions(**options)).create()

    def run(self, *models, **options):
        path = self.create(*models, **options)
        execute(path)
        return path

    def editor(self, monkeypatch, old, new):
        """An $EDITOR that replaces some text, and keeps a copy of what it was shown."""
        script = self.folder / "editor.py"
        script.write_text(
            "import pathlib, sys\n"
            "file = pathlib.Path(sys.argv[1])\n"
            "text = file.read_text(encoding='utf-8')\n"
            "pathlib.Path('shown.txt').write_text(text, encoding='utf-8')\n"
            f"file.write_text(text.replace({old!r}, {new!r}), encoding='utf-8')\n"
        )
        for variable in ("VISUAL", "PAGER"):
            monkeypatch.setenv(variable, f"{sys.executable} {script}")

    @staticmethod
    def opening(path):
        return lambda app: routes.open_run(app, path)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for screen in ("decision", "explain"):
        monkeypatch.setattr(f"tui_regress.tui.screens.{screen}.current_user", lambda: "reviewer")
    made = Desk(tmp_path)
    made.suite.parent.mkdir()
    made.suite.write_text(SETTINGS)
    made.set_cases({})
    for model in ("old", "new", "newer"):
        made.record(model, {})
    return made


@pytest.fixture
def finished(desk):
    """The opening of a finished no-go run. It is made here, outside the test's event loop."""
    return desk.opening(desk.run())


@pytest.fixture
def live_models(model_server):
    """Two models on loopback that answer like `old` and `new`, unless the prompt is improved."""

    def respond(call):
        number = int(call.prompt.split()[1])
        careful = "carefully" in json.dumps(call.body)
        return answer("old" if careful else call.model, number)

    model_server.respond = respond
    return model_server
