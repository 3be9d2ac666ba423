import tomllib

import pytest

from tests.support.driver import driving
from tests.support.model_server import Fail
from tui_regress.errors import UserError
from tui_regress.store.listing import list_runs
from tui_regress.suite.load import load_suite
from tui_regress.tui import routes
from tui_regress.tui.run_plan import RunForm, params_text, read_params
from tui_regress.tui.screens.prompt_fixing import prompt_as_text, read_prompt

pytestmark = pytest.mark.slow


def form_for(desk, *models):
    return lambda app: routes.new_run(app, desk.suite, *models)


async def test_a_missing_key_is_explained_and_nothing_starts(desk):
    async with driving(form_for(desk, "old", "claude-sonnet-5-5")) as app:
        await app.sees("✗", "ANTHROPIC_API_KEY")
        await app.press("enter")
        await app.sees("That did not work", "ANTHROPIC_API_KEY")
    assert list(list_runs()) == []


async def test_a_broken_suite_is_explained_and_can_be_mended_in_place(desk, monkeypatch):
    desk.suite.write_text(desk.suite.read_text().replace("[[checks]]", "[[chekcs]]"))
    desk.editor(monkeypatch, "chekcs", "checks")
    async with driving(form_for(desk)) as app:
        await app.sees("cannot run", "line 11", "did you mean 'checks'")
        await app.press("enter", "ctrl+e")
        await app.sees("90 recorded answers")


async def test_the_offered_tolerance_is_saved_only_once_the_user_agrees(desk):
    async with driving(form_for(desk, "old", "newer")) as app:
        await app.sees("45 cases can rule out a drop of 7.9 pt", "a better candidate can get a go")
        await app.press("ctrl+t", "enter")
        await app.sees("tolerance is saved in evals/suite.toml")
        assert "gate" not in tomllib.loads(desk.suite.read_text())
        await app.press("enter")
        await app.sees("✓ GO")
    assert tomllib.loads(desk.suite.read_text())["gate"] == {"tolerance": 0.1}


async def test_a_parameter_can_be_left_out_or_changed_on_one_side(desk, live_models):
    async with driving(form_for(desk, "openai:old", "openai:new")) as app:
        await app.press("down", "down", "backspace", "down", "down")
        await app.type("temperature = 0.5")
        await app.press("enter", "enter")
        await app.sees("NO-GO")
    sent = {
        call.model: (call.body.get("temperature"), any("max_" in name for name in call.body))
        for call in live_models.calls
    }
    assert sent == {"old": (None, False), "new": (0.5, False)}


async def test_a_refusal_at_preflight_is_shown_in_the_providers_words(desk, live_models):
    live_models.respond = lambda call: Fail(400, "max_tokens is too small", param="max_tokens")
    async with driving(form_for(desk, "openai:old", "openai:new")) as app:
        await app.press("enter", "enter")
        await app.sees("The run stopped", "max_tokens is too small")


async def test_model_names_complete_from_the_suite(desk):
    async with driving(form_for(desk)) as app:
        await app.press("down")
        await app.type("newe")
        await app.sees("Baseline newer")
        await app.press("right")
        assert app.app.screen.models[0].value == "newer"


def test_parameters_survive_their_one_line_form():
    params = {"a": 1, "b": 'say "x"', "thinking": {"type": "adaptive"}, "stop": ["\n"], "t": 0.5}
    assert read_params(params_text(params), "baseline") == params
    assert read_params(" a = 1, ", "baseline") == {"a": 1}
    with pytest.raises(UserError, match="like this"):
        read_params("effort = low", "baseline")


def test_numbers_are_read_as_people_type_them(desk):
    form = RunForm("old", "", "new, newer", "", "", "30", "$2.50", "4", "5 pt", False, False)
    plan = form.prepare(load_suite(desk.suite)).plan
    assert [side.name for side in plan.sides] == ["old", "new", "newer"]
    assert (plan.options["limit"], plan.options["max_spend"]) == (30, 2.5)
    assert form.tolerance_share() == 0.05


def test_a_prompt_comes_back_from_the_editor_unchanged(desk):
    prompt = load_suite(desk.suite).spec.prompt.model_copy(
        update={"system": '# a heading\n"""\\d\n', "user": "Q: {{input}}\n\nA:"}
    )
    assert read_prompt(prompt_as_text(prompt, ["===== user ====="])) == prompt
    with pytest.raises(UserError, match="keep the lines"):
        read_prompt("just words")


async def test_a_switch_changes_what_the_run_is_said_to_take(desk):
    async with driving(form_for(desk, "old", "new")) as app:
        await app.sees("90 recorded answers")
        await app.press("up", "up", "up", "right")
        await app.sees("recorded answers never vary")
