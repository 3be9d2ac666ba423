"""At 80 columns the footer offers the next step, and a step says what it costs before it starts."""

from asyncio import to_thread

import pytest

from tests.judge.support import edit, fair, mixed, write_suite
from tests.support.driver import driving
from tui_regress.store.listing import find_run
from tui_regress.tui import routes

pytestmark = pytest.mark.slow


async def test_the_prompt_is_fixed_from_the_verdict(desk, live_models, monkeypatch):
    run = await to_thread(desk.run, "openai:old", "openai:new")
    desk.editor(monkeypatch, "Name the team.", "Name the team now.")
    async with driving(desk.opening(run)) as driver:
        await driver.sees("enter open p fix prompt e explain d decide")
        await driver.press("p", "enter")
        await driver.sees("ATTEMPT 1", "p fix prompt F confirm P attempts")
    async with driving() as driver:
        await driver.sees("old → new attempt")


async def test_regrading_gives_the_judges_cost_first(desk, model_server, cli):
    model_server.respond = fair
    suite = write_suite(desk.folder / "judged", mixed(5))
    await to_thread(cli, "run", suite, "old", "new")
    model_server.calls.clear()
    async with driving(lambda app: routes.open_run(app, find_run("latest"))) as driver:
        await driver.sees("E settle l label")
        await driver.press("R")
        await driver.sees("it costs nothing")
        edit(suite / "suite.toml", "It is sound.", "It is very sound.")
        await driver.press("escape", "R")
        await driver.sees("the judge may take 10 calls", "$0.03")
        assert not model_server.calls
        await driver.press("enter")
        await driver.sees("Regraded")
    assert len(model_server.calls) == 10
