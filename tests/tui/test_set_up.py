import asyncio

import pytest

from tests.judge.support import RUBRIC, fair, mixed, write_suite
from tests.support.driver import driving
from tui_regress.store.listing import find_run
from tui_regress.suite.load import load_suite
from tui_regress.tui import routes

pytestmark = pytest.mark.slow

CLEAR = ["end", "ctrl+u"]


def form(desk, *models):
    return driving(lambda app: routes.new_run(app, desk.suite, *models))


async def test_a_model_is_added_with_its_price_and_its_id_then_finds_it(desk, live_models):
    address = live_models.env["OPENAI_BASE_URL"]
    async with form(desk, "old", "openai:small") as app:
        await app.sees("45 calls, beside 45 recorded answers", "no known price")
        await app.press("ctrl+n", "down")
        await app.type([*address, "down", "down", "1", "down", "2", "enter"])
        await app.sees("At worst $")
    assert load_suite(desk.suite).spec.models["candidate"].base_url == address
    async with form(desk, "old", "openai:small") as app:
        await app.sees("At worst $", "openai:small uses the suite's candidate.")


async def test_the_cap_is_kept_and_a_stored_baseline_is_not_called(desk, live_models):
    await asyncio.to_thread(desk.run, "openai:old", "openai:new")
    await asyncio.to_thread(desk.run, "old", "new", max_spend=2.5)
    async with form(desk) as app:
        await app.sees("Spend cap, $ 2.5")
        await app.press("ctrl+r", "j", "j", "enter")
        await app.sees("openai:old @ ", "as in that run", "45 recorded answers. A replay")


async def test_a_judge_and_its_rubric_are_added_from_the_form(desk, model_server):
    async with form(desk, "old", "new") as app:
        await app.press("ctrl+g")
        await app.type([*"openai:judge", "enter"])
        await app.sees("write the rubric")
        await app.type(["down", "down", *"It names {{team}}", "enter"])
        await app.sees("not saved", "team")
        await app.type([*CLEAR, *"It names {{expected}}", "enter"])
        await app.sees("up to 90 to the judge")
    spec = load_suite(desk.suite).spec
    assert spec.judge == {"model": "openai:judge"}
    assert spec.checks[1] == {"type": "llm-rubric", "value": "It names {{expected}}"}


async def test_a_score_that_is_added_from_the_form_is_held_by_the_gate(desk, model_server):
    async with form(desk, "old", "new") as app:
        await app.press("ctrl+g")
        await app.type([*"openai:judge", "down", "down", *"It is warm", "down", "right", "enter"])
        await app.sees("up to 90 to the judge")
    spec = load_suite(desk.suite).spec
    assert (spec.checks[1]["scale"], spec.gate.scores) == ([1, 5], {"quality": 0.2})


async def test_a_suite_that_was_edited_in_another_window_is_not_run_as_it_was(desk):
    async with form(desk, "old", "new") as app:
        await app.sees("45 cases")
        desk.suite.write_text(desk.suite.read_text().replace("Route a ticket", "Edited since"))
        await app.press("enter")
        await app.sees("the suite was edited meanwhile")
        await app.press("escape")
        await app.sees("Edited since")


@pytest.fixture
def judged(desk, model_server, cli):
    model_server.respond = fair
    suite = write_suite(desk.folder / "judged", mixed(6), RUBRIC)
    cli("run", suite, "old", "new")
    return find_run("latest")


async def test_an_edited_rubric_is_measured_again_once_its_cost_is_agreed(
    desk, judged, model_server
):
    async with driving(desk.opening(judged)) as app:
        await app.press("l", "1", "2", "1", "escape", "C", "e", "down", "down")
        before = len(model_server.calls)
        await app.type([*CLEAR, *"It is good, and short.", "enter"])
        await app.sees("Measure it again", "up to 3 judge calls")
        assert len(model_server.calls) == before
        await app.press("enter")
        await app.until(lambda: len(model_server.calls) == before + 3)
        await app.sees("until R on its results regrades it")
    assert "It is good, and short." in str(model_server.calls[-1].body)


def test_the_command_line_makes_the_same_edits(desk, cli):
    price = ("--input-price", "1", "--output-price", "2")
    assert cli("models", "add", "evals", "small", "openai:small", *price).code == 0
    assert "already" in cli("models", "add", "evals", "small", "openai:other").err
    assert cli("models", "judge", "evals", "small", "--add", "pairwise").code == 0
    assert cli("models", "judge", "evals", "small", "--rubric", "Shorter\nis better.").code == 0
    spec = load_suite(desk.suite).spec
    assert (spec.judge, spec.models["small"].price.output) == ({"model": "small"}, 2)
    assert spec.checks[1] == {"type": "pairwise", "value": "Shorter\nis better."}


async def test_several_candidates_open_on_their_ranking(desk):
    run = await asyncio.to_thread(desk.run, "old", "new", "newer")
    async with driving(desk.opening(run)) as app:
        await app.sees("Take none yet. newer is the one to settle first")
        await app.press("j", "enter")
        await app.sees("old → new ", "NO-GO")


@pytest.fixture
def two_runs(desk, cli):
    desk.run(limit=9)
    cli("decide", desk.run(), "no-go", "--by", "ann")


async def test_home_tells_kinds_of_run_apart_and_marks_the_decided_one(two_runs):
    async with driving() as app:
        await app.sees("exploratory tickets", "decided ✗ no-go")
        assert app.text.count("decided") == 1
