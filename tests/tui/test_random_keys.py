"""A seeded walk starts on every screen and dialog: nothing crashes, freezes or is lost.

RANDOM_KEYS sets the length of the long walks, and RANDOM_SEED gives other ones.
"""

import asyncio
import inspect
import os
import pkgutil
import re
import threading
from importlib import import_module

import pytest
from textual.screen import Screen

from tests.conftest import CLOSED_PORT
from tests.judge.support import RUBRIC, fair, mixed, write_suite
from tests.settle.conftest import Shop
from tests.support.driver import driving
from tests.support.monkey import ANY_KEY, SIZES, Monkey
from tests.support.routed_log import half_lost, replayed_trial
from tui_regress import home, tui
from tui_regress.providers.registry import PROVIDERS
from tui_regress.review.review import open_review
from tui_regress.run.control import execute
from tui_regress.run.rerun import prepare_fix
from tui_regress.run.stopping import request_stop, wait_until_stopped
from tui_regress.shadow.live_proxies import live_proxies
from tui_regress.store.listing import find_run, run_paths
from tui_regress.store.liveness import working_on
from tui_regress.suite.schema import Prompt
from tui_regress.tui import routes
from tui_regress.tui.screens.dialogs import Busy, Notice

pytestmark = pytest.mark.slow

TO_THE_FORM = ["escape", "enter"]
# For each class: the fixture whose run the app opens on, and the keys that lead there from it.
WALKS = {
    "ApplyDialog": ("attempt", ["W"]),
    "Ask": ("no_go", ["slash"]),
    "AttemptsScreen": ("attempt", ["P"]),
    "CalibrationScreen": ("judged", ["l", "1", "2", "escape", "C"]),
    "CaseScreen": ("no_go", ["enter"]),
    "Confirm": ("no_go", ["d", "enter"]),
    "DecisionScreen": ("no_go", ["d"]),
    "ExplainDialog": ("no_go", ["enter", "e", "k", "enter", "e"]),
    "HelpScreen": ("no_go", ["question_mark"]),
    "HistoryScreen": ("no_go", ["H"]),
    "HomeScreen": ("no_go", ["escape"]),
    "JudgeDialog": ("judged", [*TO_THE_FORM, "ctrl+g"]),
    "LabelScreen": ("judged", ["l", "1"]),
    "LiveScreen": ("live", []),
    "LogScreen": ("decided", ["L"]),
    "ModelDialog": ("no_go", [*TO_THE_FORM, "ctrl+n"]),
    "NewRunScreen": ("no_go", TO_THE_FORM),
    "NewSuiteScreen": ("no_go", ["escape", "i", "ctrl+u", *"evals/cases.jsonl", "enter"]),
    "NewTrialScreen": ("trial", ["escape", "t", "ctrl+u", *"tickets.jsonl", "enter"]),
    "Notice": ("no_go", ["7", "a"]),
    "Palette": ("no_go", ["ctrl+p"]),
    "Pick": ("no_go", ["x"]),
    "PlanDialog": ("decided", ["7", "a"]),
    "RankingDialog": ("two_candidates", ["m"]),
    "ResultsScreen": ("judged", []),
    "ReviewScreen": ("trial", ["1"]),
    "RightLabelDialog": ("trial", ["4"]),
    "SettleDialog": ("inconclusive", ["E"]),
    "ShadowDialog": ("called", ["7", "s"]),
    "SourcesDialog": ("judged", ["enter", "c"]),
    "SuiteCasesScreen": ("no_go", [*TO_THE_FORM, "ctrl+o"]),
    "TypeToPick": ("no_go", [*TO_THE_FORM, "ctrl+o", "f"]),
    "WhatMoved": ("no_go", ["2", "M"]),
}
LENGTHS = [8, pytest.param(int(os.environ.get("RANDOM_KEYS", 30)), marks=pytest.mark.extended)]
SEED = os.environ.get("RANDOM_SEED", "")


@pytest.fixture(autouse=True)
def fenced_in(desk, live_models, monkeypatch):
    """Whatever a walk picks, it calls only the test's server and starts no other program."""
    for name in PROVIDERS.keys() - {"anthropic", "openai", "openai-responses", "recorded"}:
        monkeypatch.delitem(PROVIDERS, name)
    for variable in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(variable, CLOSED_PORT)
    for variable in ("VISUAL", "PAGER", "BROWSER"):
        monkeypatch.setenv(variable, "true")
    monkeypatch.setattr("tui_regress.tui.screens.shadow_steps.DEFAULT_PORT", 0)
    yield
    for proxy in live_proxies():
        proxy.end()
    for path in run_paths():
        request_stop(path, grace=0)
        assert wait_until_stopped(path, 60)


@pytest.fixture
def no_go(desk):
    return desk.run()


@pytest.fixture
def two_candidates(desk):
    return desk.run("old", "new", "newer")


@pytest.fixture
def live(no_go):
    with working_on(no_go):
        yield no_go


@pytest.fixture
def decided(desk, cli):
    run = desk.run("old", "newer")
    assert cli("decide", run, "go", "--by", "ann").code == 0
    return run


@pytest.fixture
def called(desk):
    return desk.run("openai:old", "openai:new")


@pytest.fixture
def attempt(called):
    with open_review(called) as review:
        lost, prompt = review.cases("lost").positions, Prompt(system="Name the team carefully.")
        path = prepare_fix(review.run, 1, lost, prompt).create()
    execute(path)
    return path


@pytest.fixture
def judged(desk, model_server, cli):
    model_server.respond = fair
    answers = [("good then", "bad now")] * 8 + mixed(6)
    sources = {"retrieved": ["Sound answers are good.", "Others are bad."]}
    suite = write_suite(desk.folder / "judged", answers, RUBRIC, cases=lambda n: sources)
    cli("run", suite, "old", "new")
    desk.suite.unlink()
    return find_run("latest")


@pytest.fixture
def trial(desk):
    return replayed_trial(desk.folder, 60, half_lost)


@pytest.fixture
def inconclusive(cli, model_server):
    model_server.respond = lambda call: call.prompt
    Shop(cli, model_server).run()
    return find_run("latest")


@pytest.mark.parametrize("presses", LENGTHS)
@pytest.mark.parametrize("screen", WALKS)
def test_a_walk(request, screen, presses):
    fixture, keys = WALKS[screen]
    run = request.getfixturevalue(fixture)

    def opening(app):
        return routes.review(app, run, "ann") if fixture == "trial" else routes.open_run(app, run)

    async def walk():
        async with driving(opening) as driver:
            await driver.press(*keys)
            await driver.until(lambda: type(driver.app.screen).__name__ == screen)
            await Monkey(driver, f"{screen} {presses} {SEED}", run).play(presses)

    asyncio.run(walk())
    assert not list(home.runs_dir().glob("*.draft"))


async def test_the_waiting_box_holds_every_key_and_closes_only_itself():
    finished, given = threading.Event(), []
    async with driving() as driver:
        below, box = driver.app.screen, Busy("Waiting", finished.wait, given.append)
        await driver.app.push_screen(box)
        for size in SIZES:
            await driver.pilot.resize_terminal(*size)
            for key in (*ANY_KEY, "escape", "enter"):
                driver.send(key)
            await driver.pilot.pause(0)
            await driver.sees("Waiting…")
            assert driver.app.screen_stack == [below, box]
        await driver.app.push_screen(Notice("Meanwhile", "Other work has failed."))
        finished.set()
        await driver.pilot.pause(0.05)
        await driver.sees("Other work has failed.")
        await driver.press("enter")
        await driver.until(lambda: given)
        assert driver.app.screen_stack == [below]


async def test_work_that_ends_while_its_screen_closes_touches_nothing():
    attached = []

    async def work(page):
        while True:
            attached.append(page.key_bar.is_attached)
            await asyncio.sleep(0)

    async with driving() as driver:
        driver.app.screen.run_worker(work(driver.app.screen))
        await driver.until(lambda: attached)
    assert all(attached)


def test_every_screen_has_a_walk():
    names = (module.name for module in pkgutil.walk_packages(tui.__path__, f"{tui.__name__}."))
    modules = [import_module(name) for name in names]
    source = "\n".join(map(inspect.getsource, modules))

    def is_only_a_base(screen):
        made = re.search(rf"(?<!class )\b{screen.__name__}\(|:{screen.__name__}\"", source)
        return screen.__subclasses__() and not made

    screens = {
        name
        for module in modules
        for name, found in inspect.getmembers(module, inspect.isclass)
        if issubclass(found, Screen)
        and found.__module__ == module.__name__
        and not is_only_a_base(found)
    }
    assert screens == {*WALKS, Busy.__name__}
