"""The whole job, as one person does it."""

import asyncio
import threading
import tomllib

import pytest

from tests.support.driver import driving
from tui_regress.run.control import detach
from tui_regress.store import notes
from tui_regress.store.listing import find_run, list_runs
from tui_regress.store.runfile import RunFile

pytestmark = pytest.mark.slow


async def test_run_lose_the_terminal_attach_read_explain_and_decide(desk, live_models):
    respond, second_half = live_models.respond, threading.Event()

    def held_back(call):
        if int(call.prompt.split()[1]) > 20:
            second_half.wait()
        return respond(call)

    live_models.respond = held_back
    try:
        async with driving() as app:
            await app.sees("tickets", "evals/suite.toml")
            await app.press("enter", "down")
            await app.type("openai:old")
            await app.press("down", "down")
            await app.type("anthropic:new")
            await app.sees("90 calls")
            await app.press("enter")
            await app.sees("Start this run?", "The cost is unknown")
            assert live_models.calls == []
            await app.press("enter")
            await app.sees("42 of 90 answers", "9 lost, 0 gained so far")

        assert [run.state for run in list_runs()] == ["running"]

        async with driving(desk.opening(find_run("latest"))) as app:
            await app.sees("42 of 90 answers")
            await app.press("enter")
            await app.sees("− lost", "✓ pass", "✗ fail")
            await app.press("escape")
            second_half.set()
            await app.sees("NO-GO", "class 'billing' fell", "10 lost, 0 gained")
            await app.press("enter")
            await app.sees("t-00", "Team: billing", "Team: account", 'expected "billing"')
            await app.press("e", "down")
            await app.type("goes to account; q is fine")
            await app.press("enter")
            await app.sees("accepted: goes to account; q is fine", "1 explained of 12 lost")
            await app.press("escape", "d", "enter", "enter")
            await app.sees("Decision log", "1 decision")
    finally:
        second_half.set()

    (entry,) = tomllib.loads((desk.suite.parent / "decisions.toml").read_text())["decision"]
    assert (entry["decision"], entry["by"], entry["verdict"]) == ("no-go", "reviewer", "no-go")
    assert (entry["baseline"], entry["candidate"]) == ("openai:old", "anthropic:new")
    assert "goes to account; q is fine" in str(entry)
    assert {call.api for call in live_models.calls} == {"chat", "messages"}
    assert len(live_models.calls) == 90


async def test_enter_alone_leads_from_home_to_the_first_lost_case(desk):
    async with driving() as app:
        await app.press("enter", "enter")
        await app.sees("▸ replay", "No model is called")
        await app.sees("NO-GO")
        await app.press("enter")
        await app.sees("− lost t-00 · 1 of 45")


async def test_fix_the_prompt_on_one_group_then_confirm_on_the_whole_suite(
    desk, live_models, monkeypatch
):
    first = await asyncio.to_thread(desk.run, "openai:old", "openai:new")
    desk.editor(monkeypatch, "Name the team.", "Name the team carefully.")
    async with driving(desk.opening(first)) as app:
        await app.press("2", "p")
        await app.sees("Start this run?", "30 calls", "exploratory")
        assert "Ticket 0 is about billing." in (desk.folder / "shown.txt").read_text()
        await app.press("enter")
        await app.sees("10 of 10 fixed; 0 of 20 guards broke", "✓ fixed", "F confirm")
        await app.press("F")
        await app.sees("90 calls")
        await app.press("enter")
        await app.sees("0 lost, 0 gained of 45")
        await app.press("6")
        await app.sees("Name the team carefully.")
    with RunFile(find_run("latest")) as run:
        assert run.plan.exploratory is None
        assert notes.explanations(run, 1) == {}


async def test_stop_asks_first_and_resume_finishes_the_run(desk, live_models):
    respond, going = live_models.respond, threading.Event()

    def slow(call):
        going.wait(1)
        return respond(call)

    live_models.respond = slow
    path = desk.create("openai:old", "openai:new", concurrency=1)
    detach(path)
    try:
        async with driving(desk.opening(path)) as app:
            await app.press("S", "escape")
            assert next(list_runs()).state == "running"
            await app.press("S", "enter")
            await app.sees("INCOMPLETE", "r resume")
            going.set()
            await app.press("r", "enter")
            await app.sees("NO-GO")
    finally:
        going.set()
    assert len(live_models.calls) == 90
