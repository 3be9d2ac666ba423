import json

import pytest

from tests.support.driver import driving
from tests.support.model_wire import Say
from tests.support.routed_log import number_in, team_of, write_log, wrong_team
from tui_regress.run.stopping import request_stop, wait_until_stopped
from tui_regress.store.listing import run_paths

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    for path in run_paths():
        request_stop(path, grace=0)
        assert wait_until_stopped(path, 60)


async def test_one_key_starts_the_sample():
    async with driving() as app:
        await app.sees("▸ I have a log", "I have test cases")
        await app.press("s")
        await app.sees("Review · invoice-log", "Invoice:", "if right")


async def test_a_model_at_its_own_address_runs_to_its_cap_and_on(tmp_path, model_server):
    write_log(tmp_path / "calls.jsonl", 30)
    model_server.respond = lambda call: Say(team_of(number_in(call.prompt)))
    async with driving() as app:
        await app.press("enter", "enter")
        await app.sees("30 requests", "answered by old", "Ticket", "Name the candidate")
        await app.type([*"openai:mine", "down", *"0.5"])
        await app.press("enter")
        await app.sees("the cap cannot hold", "openai:mine has no known price; ctrl+n")
        await app.press("enter", "ctrl+n")
        address = f"{model_server.url}/v1"
        await app.type(["down", *address, "down", "down", *"1000", "down", *"1000", "enter"])
        await app.sees("unscrubbed, to", address, "the cap is $0.50")
        assert not model_server.calls
        await app.press("enter", "enter")
        await app.sees("The spend cap is reached", "raises the cap")
        assert 0 < len(model_server.calls) < 30
        await app.press("r")
        await app.type(["ctrl+u", *"100", "enter"])
        await app.sees("Every request has been compared", "agree in 100.0% of 30")
    assert [call.model for call in model_server.calls] == ["mine"] * 30


async def test_a_log_that_fails_its_check_leads_to_calling_both(tmp_path, model_server):
    write_log(tmp_path / "calls.jsonl", 12)
    model_server.respond = lambda call: wrong_team(number_in(call.prompt))
    async with driving() as app:
        await app.press("t", "enter")
        await app.sees("ctrl+l tests whether")
        await app.press("ctrl+l")
        await app.sees("openai:old", "the model that wrote the log")
        await app.press("enter")
        await app.sees("Call both models?", "probably lacks a part")
        await app.press("enter")
        await app.sees("Baseline openai:old")
    assert len(model_server.calls) == 24


async def test_the_fields_to_compare_leave_free_text_out(tmp_path):
    def logged(number):
        return json.dumps({"team": team_of(number), "why": f"since ticket {number} says so"})

    write_log(tmp_path / "calls.jsonl", 12, logged)
    async with driving() as app:
        await app.press("t", "enter")
        await app.sees("Compare only team", "why holds free text, and is not compared")


async def test_a_spreadsheets_columns_can_be_chosen(tmp_path):
    rows = "".join(f"Nachricht {n};{team_of(n)}\n" for n in range(12))
    (tmp_path / "log.csv").write_text(f"Frage;Antwort\n{rows}")
    async with driving() as app:
        await app.press("t")
        await app.type([*"log.csv", "enter"])
        await app.sees("choose the column that holds the request")
        await app.press("right")
        await app.sees("no logged answers were found")
        await app.press("down", "left")
        await app.sees("12 requests", "each answer is a class", "System prompt")
