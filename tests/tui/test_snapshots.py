"""Every screen, character for character. `pytest --snapshot-update` records a change."""

import asyncio
import re
import time
from datetime import UTC, datetime

import pytest

from tests.support.driver import driving
from tests.support.routed_log import half_lost, replayed_trial, review_truly
from tui_regress.run.control import execute
from tui_regress.store.liveness import working_on
from tui_regress.tui import routes

pytestmark = pytest.mark.slow

SIZES = [(80, 24), (160, 48)]
# For each screen: the keys that lead to it from a finished run, and words that show it is ready.
SCREENS = {
    "verdict": ([], "NO-GO"),
    "causes": (["2"], "the first of 10 cases"),
    "classes": (["3"], "against"),
    "behaviour": (["4"], "overall"),
    "models": (["5"], "cost per success"),
    "details": (["6"], "Statistics"),
    "checklist": (["7"], "Models pinned"),
    "case": (["enter"], "Team: account"),
    "explain": (["enter", "e"], "Covers this case"),
    "export": (["x"], "Write a report as"),
    "help": (["question_mark"], "Keys"),
    "decision": (["d"], "[[decision]]"),
    "empty log": (["L"], "No decision"),
    "log": (["d", "enter", "enter"], "[[decision]]"),
    "history": (["H"], "1 run"),
    "home": (["escape"], "no-go"),
    "new run": (["escape", "enter"], "90 recorded answers"),
    "suite cases": (["escape", "enter", "ctrl+o", "enter"], "1 of 45 reviewed · not frozen"),
    "pick a label": (["escape", "enter", "ctrl+o", "f", "i"], "new answer"),
    "new suite": (["escape", "i", *"evals/cases.jsonl", "enter"], "Write the suite"),
}


def steady(text):
    """What the clock changes becomes zeros of the same width."""
    return re.sub(
        r"20\d\d-\d\d-\d\d( \d\d:\d\d(:\d\d)?)?", lambda m: re.sub(r"\d", "0", m[0]), text
    )


@pytest.fixture
def fixed_start(monkeypatch):
    monkeypatch.setattr(
        "tui_regress.run.prepare.now", lambda: datetime(2026, 1, 2, 3, 4, tzinfo=UTC)
    )
    with monkeypatch.context() as zone:
        zone.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def run(desk, fixed_start):
    path = desk.create()
    execute(path)
    return path


@pytest.mark.parametrize("name", SCREENS)
async def test_screen(desk, run, name, snapshot):
    keys, ready = SCREENS[name]
    async with driving(desk.opening(run)) as app:
        await app.press(*keys)
        for size in SIZES:
            await app.resize(*size)
            await app.sees(ready)
            assert steady(await app.still()) == snapshot(name=f"{size[0]}x{size[1]}")


async def test_a_wide_live_screen_is_wide_before_its_next_poll(desk, run, monkeypatch):
    monkeypatch.setattr("tui_regress.tui.screens.live.POLL_SECONDS", 3600)
    with working_on(run):
        async with driving(desk.opening(run), size=(160, 48)) as app:
            await app.sees("so far")
            lines = (await app.still()).splitlines()
            assert [line for line in lines if "p95" in line and "pass rate" in line]


TRIAL_SCREENS = {
    "new trial": (0, ["escape", "t", "ctrl+u", *"tickets.jsonl", "enter"], "Name the"),
    "review": (7, [], "7 reviewed"),
    "neither": (0, ["4"], "Which answer is?"),
    "settled": (60, [], "NO-GO"),
    "results": (60, ["enter"], "explained of"),
}


@pytest.mark.parametrize("name", TRIAL_SCREENS)
async def test_trial_screen(desk, fixed_start, name, snapshot):
    reviews, keys, ready = TRIAL_SCREENS[name]
    run = await asyncio.to_thread(replayed_trial, desk.folder, 60, half_lost)
    async with driving(lambda app: routes.review(app, run, "reviewer")) as app:
        await review_truly(app, reviews)
        await app.press(*keys)
        for size in SIZES:
            await app.resize(*size)
            await app.sees(ready)
            assert steady(await app.still()) == snapshot(name=f"{size[0]}x{size[1]}")


async def test_live_screen(desk, run, snapshot):
    with working_on(run):
        async with driving(desk.opening(run)) as app:
            for size in SIZES:
                await app.resize(*size)
                await app.sees("12 lost, 1 gained so far")
                assert steady(await app.still()) == snapshot(name=f"{size[0]}x{size[1]}")
