"""From a lost case to a prompt in the suite, by keys alone."""

import asyncio
import json
import re
from datetime import UTC, datetime

import pytest

from tests.support.driver import driving
from tests.support.json_lines import write_lines
from tests.support.trials import api_call, review
from tests.tui.conftest import answer
from tests.tui.test_snapshots import SIZES
from tui_regress.review.review import open_review
from tui_regress.run.control import execute
from tui_regress.run.rerun import prepare_fix
from tui_regress.store.listing import find_run
from tui_regress.suite.schema import Prompt

pytestmark = pytest.mark.slow


@pytest.fixture
def models(model_server):
    """`carefully` fixes the billing cases, and `Be brief` breaks two others."""

    def respond(call):
        number, sent = int(call.prompt.split()[1]), json.dumps(call.body)
        if "Be brief" in sent and number in (4, 5, 7, 8):
            return "Team: none"
        return answer("old" if "carefully" in sent else call.model, number)

    model_server.respond = respond
    return model_server


async def test_two_attempts_going_back_confirming_and_writing(desk, models, monkeypatch):
    first = await asyncio.to_thread(desk.run, "openai:old", "openai:new")
    settings = desk.suite.read_text()
    async with driving(desk.opening(first)) as app:
        desk.editor(monkeypatch, "Name the team.", "Name the team carefully.")
        await app.press("2", "p", "enter")
        await app.sees("ATTEMPT 1", "10 of 10 fixed; 0 of 20 guards broke", "✓ fixed t-00")
        desk.editor(monkeypatch, "carefully.", "carefully. Be brief.")
        await app.press("p", "enter")
        await app.sees("ATTEMPT 2", "guards broke", "− broke")
        assert "Attempt 1: 10 of 10 fixed" in (desk.folder / "shown.txt").read_text()
        await app.press("P")
        await app.sees("1 10 of 10 0 of 20 best", "attempt 1 attempt 2", "· held − broke")
        await app.press("up", "enter")
        await app.sees("ATTEMPT 1")
        await app.press("F", "enter")
        await app.sees("0 lost, 0 gained of 45", "On the 12 cases never on screen")
        await app.press("W")
        await app.sees("+Name the team carefully.", "No decision is recorded", "keep the old one")
        await app.press("escape")
        assert desk.suite.read_text() == settings
        await app.press("7")
        await app.sees("to do Prompt in the suite")
        await app.press("W", "enter")
        await app.sees("done Prompt in the suite", "Wrote evals/suite.toml")
    entry = '[models."openai:new"]\nid = "openai:new"\nprompt.system = "Name the team carefully."\n'
    assert desk.suite.read_text() == f"{settings}\n{entry}"


async def test_an_edit_made_while_the_diff_is_read_is_not_overwritten(desk, models, monkeypatch):
    first = await asyncio.to_thread(desk.run, "openai:old", "openai:new")
    desk.editor(monkeypatch, "Name the team.", "Name the team carefully.")
    async with driving(desk.opening(first)) as app:
        await app.press("2", "p", "enter")
        await app.sees("ATTEMPT 1")
        await app.press("W")
        desk.suite.write_text(edited := desk.suite.read_text().replace("the team.", "a team."))
        await app.press("enter")
        await app.sees("has changed since the run")
    assert desk.suite.read_text() == edited


async def test_the_loop_starts_from_a_trials_causes(desk, model_server, cli, monkeypatch):
    def respond(call):
        return (
            "yes" if int(call.prompt.split()[1]) % 5 or "Agree" in json.dumps(call.body) else "no"
        )

    model_server.respond = respond
    calls = (api_call(f"question {n}", "yes", f"Serve user {n}.") for n in range(30))
    await asyncio.to_thread(cli, "trial", write_lines("log.jsonl", calls), "openai:new")
    review(lambda n: "yes")
    desk.editor(monkeypatch, "=\n{{system}}", "=\n{{system}} Agree.")
    async with driving(desk.opening(find_run("latest"))) as app:
        await app.press("2", "p")
        await app.sees("Start this run?", "26 calls")
        shown = (desk.folder / "shown.txt").read_text()
        assert "# expected: yes\n# answer: no" in shown and "# Serve user" in shown
        await app.press("enter")
        await app.sees("6 of 6 fixed; 0 of 20 guards broke")
        await app.press("F")
        await app.sees("Start this run?", "30 calls", "That is the whole log.")


@pytest.fixture
def attempts(desk, models, monkeypatch):
    """The opening of the second of two attempts."""
    moment = datetime(2026, 1, 2, 3, 4, tzinfo=UTC)
    for module in ("prepare", "stored_side"):
        monkeypatch.setattr(f"tui_regress.run.{module}.now", lambda: moment)
    path = desk.run("openai:old", "openai:new")
    for system in ("Name the team carefully.", "Name the team carefully.\nBe brief."):
        with open_review(path) as last:
            lost = last.cases("lost").positions
            path = prepare_fix(last.run, 1, lost, Prompt(system=system)).create()
        execute(path)
    return desk.opening(path)


async def test_screens(attempts, snapshot):
    screens = {"attempt": ([], "ATTEMPT 2"), "write": (["W"], "Write this prompt?")}
    screens["attempts"] = (["escape", "P"], "attempt 1")
    async with driving(attempts) as app:
        for name, (keys, ready) in screens.items():
            await app.press(*keys)
            for width, height in SIZES:
                await app.resize(width, height)
                await app.sees(ready)
                untimed = re.sub(r" +[\d.]+ m?s\b", " 0 s", await app.still())
                assert untimed == snapshot(name=f"{name} {width}x{height}")
