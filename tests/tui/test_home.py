import asyncio
import re
from pathlib import Path

import pytest
from textual.screen import Screen

from tests.support.driver import driving
from tui_regress import home
from tui_regress.suite.load import load_suite
from tui_regress.tui import routes

pytestmark = pytest.mark.slow


async def test_j_moves_on_from_the_suites_to_the_runs(desk, finished):
    async with driving() as app:
        await app.press("G", "j", "enter")
        await app.sees("NO-GO")
        await app.press("escape")
        await app.sees("old → new ✗ no-go 12 1 45")


async def test_a_newcomer_sees_one_choice_until_they_ask_for_more():
    async with driving() as app:
        await app.sees("▸ I have a log", "I have test cases", "enter open q quit ? help")
        assert not re.search("Start a run|Open a run|invoice|search", app.text)
        await app.press("down", "down")
        await app.sees("▸ support-intents", "/ search")


async def test_a_run_started_elsewhere_appears_and_a_recent_suite_is_offered(desk, monkeypatch):
    (desk.folder / "elsewhere").mkdir()
    monkeypatch.chdir(desk.folder / "elsewhere")
    async with driving() as app:
        assert "tickets" not in app.text
        await asyncio.to_thread(desk.run)
        await app.sees("old → new")
    async with driving() as app:
        await app.sees("▸ tickets")


async def test_a_damaged_run_file_is_listed_with_its_cause(desk):
    home.runs_dir().mkdir()
    (home.runs_dir() / "20260101-0000-broken.sqlite").write_text("not a database" * 20)
    async with driving() as app:
        await app.sees("! unreadable")
        await app.press("tab", "enter")
        await app.sees("cannot be opened", "run file")


async def test_search_narrows_both_lists_and_escape_never_quits(desk):
    async with driving() as app:
        await app.press("slash")
        await app.type("invoice")
        await app.press("enter")
        await app.sees("1 match")
        assert "tickets" not in app.text
        await app.press("escape", "escape")
        await app.sees("tickets")
        assert app.app.is_running


async def test_a_suite_is_built_from_a_spreadsheet(desk):
    rows = "".join(f"Message {n};{('yes', 'no')[n % 2]}\n" for n in range(12))
    (desk.folder / "sheet.csv").write_text(f"Frage;Label\n{rows}")
    async with driving() as app:
        await app.press("i")
        await app.type("shet.csv")
        await app.press("enter")
        await app.sees("✗", "shet.csv")
        await app.press("ctrl+u")
        await app.type("sheet.csv")
        await app.press("enter", "right")
        await app.sees("Message 0")
        await app.press("enter")
        await app.sees("Wrote evals-2/suite.toml")
        await app.press("enter", "F", "enter")
        await app.sees("New run", "12 cases")
    first = load_suite(desk.folder / "evals-2").cases[0]
    assert (first.input, first.expected) == ("Message 0", "yes")


async def test_the_theme_is_remembered(desk):
    async with driving() as app:
        app.app.theme = "textual-light"
        await app.until((home.settings_dir() / "theme").exists)
    async with driving() as app:
        assert app.app.theme == "textual-light"


def test_without_a_terminal_the_app_says_so(cli):
    done = cli()
    assert done.code == 2
    assert "needs a terminal" in done.err


async def test_a_provider_that_both_sides_share_is_left_out(desk, live_models):
    await asyncio.to_thread(desk.run, "openai:old", "openai:new")
    await asyncio.to_thread(desk.run, "openai:old", "anthropic:old")
    async with driving(size=(160, 48)) as app:
        await app.sees("tickets old → new", "openai:old → anthropic:old")


async def test_no_screen_takes_over_a_private_attribute_of_textual():
    """One that set `_closed` dropped its own messages, and froze the app when it was left."""
    async with driving():
        taken = set(vars(Screen()))
    sources = Path(routes.__file__).parent.rglob("*.py")
    assigned = re.compile(r"self\.(_\w+)(?:: [^=\n]+)? = ")
    ours = {name for path in sources for name in assigned.findall(path.read_text("utf-8"))}
    assert len(ours) > 50
    assert ours & taken == set()
