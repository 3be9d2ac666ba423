import asyncio
import json
import urllib.request
from pathlib import Path

import pytest

from tests.support.driver import driving
from tui_regress.review.review import open_review
from tui_regress.rollout.checklist import checklist_for
from tui_regress.rollout.flag import read_flag
from tui_regress.shadow.live_proxies import live_proxies

pytestmark = pytest.mark.slow

FLAG = Path("model-flag.json")
TO_THE_REHEARSAL = ["7", "G", "k", "k"]


def status(run, key):
    with open_review(run) as review:
        return next(row.status for row in checklist_for(review) if row.key == key)


@pytest.fixture
def decided(desk, cli):
    run = desk.run("old", "newer")
    assert cli("decide", run, "go", "--by", "ann").code == 0
    return run


async def test_enter_leads_from_a_go_to_a_rehearsed_rollback(desk, decided):
    async with driving(desk.opening(decided)) as app:
        await app.press(*TO_THE_REHEARSAL, "enter", *["down"] * 5, *"echo paged")
        assert not FLAG.exists()
        await app.press("enter", "enter")
        await app.sees("Advance to internal?")
        assert read_flag(FLAG).is_off
        await app.press("enter", "enter")
        await app.sees("Roll back?", "with your rights: echo paged")
        assert read_flag(FLAG).internal
        await app.press("enter")
        await app.sees("Every user is back on old. paged")
    assert read_flag(FLAG).is_off
    assert status(decided, "rehearsal") == "done"


async def test_a_colleagues_rollback_is_not_undone_by_an_open_question(desk, decided, cli):
    cli("rollout", "plan", decided)
    cli("rollout", "advance")
    async with driving(desk.opening(decided)) as app:
        await app.press("7", "a")
        cli("rollout", "rollback")
        await app.press("enter")
        await app.sees("moved the flag meanwhile")
    assert read_flag(FLAG).is_off


async def test_nothing_moves_without_a_decision(desk, finished):
    async with driving(finished) as app:
        await app.press("7", "a")
        await app.sees("needs a recorded go; d records one")
        await app.press("enter", "u")
        await app.sees("nothing to roll back")


def test_lost_cases_that_nobody_opened_are_not_ticked(desk, cli):
    run = desk.run()
    with open_review(run) as review:
        lost = [row.id for row in review.cases("lost")]
    done = cli("explain", run, *lost, "--kind", "accepted", "--note", "fine")
    assert done.code == 0, done.err
    assert status(run, "lost") == "warning"


@pytest.fixture
def no_proxy_left(home):
    yield
    for proxy in live_proxies():
        proxy.end()


def ask_through(url):
    body = {"model": "old", "messages": [{"role": "user", "content": "Ticket 3 is late."}]}
    headers = {"content-type": "application/json", "authorization": "Bearer test"}
    address = f"{url}/v1/chat/completions"
    request = urllib.request.Request(address, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=30) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]


async def test_a_proxy_outlives_the_app_until_it_is_ended(desk, live_models, no_proxy_left):
    run = await asyncio.to_thread(desk.run, "openai:old", "openai:new")
    async with driving(desk.opening(run)) as app:
        await app.press("7", "s", "down", "0", "enter")
        await app.sees("Start shadow traffic?", "openai:new at http://127.0.0.1")
        assert not live_proxies()
        await app.press("enter")
        await app.sees("Set your app's base URL")
    (proxy,) = live_proxies()
    assert (await asyncio.to_thread(ask_through, proxy.url)).endswith("billing")
    async with driving(desk.opening(run)) as app:
        await app.press("7", "s", "enter", "enter")
    assert not live_proxies()
    with open_review(proxy.run) as review:
        assert (review.run.case_count, review.comparison().trial.waiting) == (1, 1)


def test_the_command_line_starts_and_ends_the_same_proxy(desk, live_models, cli, no_proxy_left):
    models = ("evals", "openai:old", "openai:new")
    started = cli("shadow", *models, "--port", "0", "--detach", "--json").json
    taken = cli("shadow", *models, "--port", started["url"].rpartition(":")[2], "--detach")
    assert (taken.code, "cannot listen" in taken.err) == (2, True)
    assert "goes on" in cli("stop", started["run"]).err
    assert ask_through(started["url"]).endswith("billing")
    assert "has ended" in cli("stop", started["run"], "--proxy").err
    assert not live_proxies()
