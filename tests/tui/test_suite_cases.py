import json

import pytest

from tests.support.driver import driving
from tests.support.json_lines import write_lines
from tui_regress.suite.load import load_suite
from tui_regress.suite.lock import changes_since_freeze
from tui_regress.tui import routes

pytestmark = pytest.mark.slow

CARD = "4111 1111 1111 1111"


def browsing(desk):
    return driving(lambda app: routes.cases(app, desk.suite))


async def test_cases_are_reviewed_and_the_rest_of_the_file_is_left_alone(desk):
    file = desk.suite.with_name("cases.jsonl")
    before = file.read_text().splitlines()
    async with browsing(desk) as app:
        await app.press("enter")
        await app.type([*"facc", "enter", *"cnew team", "enter", "u"])
        await app.sees("2 of 45 reviewed · not frozen")
        await app.press("slash", *"ticket 44", "enter", "h")
    after = file.read_text().splitlines()
    assert after[0] == before[0][:-1] + ', "reviewed": true}'
    assert after[3:44] == before[3:44]
    _, corrected, undone, *_, last = load_suite(desk.suite).cases
    assert (corrected.expected, corrected.class_name) == ("account", "account")
    assert (undone.expected, undone.class_name) == ("account", "account")
    assert (undone.fields["reviewed"], last.fields["hard"]) == (None, True)


async def test_a_class_that_the_gate_does_not_cover_is_refused(desk):
    floors = "[gate.thresholds]\nbilling = 0.5\ndelivery = 0.5\naccount = 0.5\n"
    desk.suite.write_text(desk.suite.read_text() + floors)
    async with browsing(desk) as app:
        await app.press("c", *"other", "enter")
        await app.sees("no threshold for 'other'")
    assert load_suite(desk.suite).cases[0].class_name == "billing"


async def test_freezing_warns_of_personal_data(desk):
    desk.set_cases({3: {"input": f"My card is {CARD}."}})
    async with browsing(desk) as app:
        await app.press("F")
        await app.sees("personal data in 1 case (t-03): 1 card number")


@pytest.fixture
def log(desk):
    rows = [
        {
            "event": {"turns": [{"said": f"Card {CARD}, question {n % 20}"}]},
            "meta": {"intent": ("lost", "fees")[n % 2]},
            "reply": ("lost", "fees")[n % 2],
        }
        for n in range(60)
    ]
    write_lines(desk.folder / "log.jsonl", rows)
    return ["i", *"log.jsonl", "enter", "slash", *"event.turns[0].said", "enter", "down"]


async def test_a_log_becomes_a_scrubbed_frozen_suite(desk, log):
    async with driving() as app:
        await app.press(*log)
        await app.sees("question 0", "→ gives meta.intent")
        await app.press("right", "down", "left", *["down"] * 4, *"12", "enter")
        await app.sees("drew 12 of 60 requests", "replaced 12 card numbers")
        await app.press("enter", "F", "enter")
        await app.sees("New run", "12 cases in 2 classes")
    suite = load_suite(desk.folder / "evals-2")
    assert all(case.expected == case.class_name for case in suite.cases)
    assert "1111 1111" not in "".join(file.read_text() for file in suite.folder.glob("*.jsonl"))
    assert changes_since_freeze(suite).summary().startswith("the suite is unchanged")


async def test_with_scrubbing_off_personal_data_is_written_only_when_agreed(desk, log):
    written = desk.folder / "evals-2" / "cases.jsonl"
    async with driving() as app:
        await app.press(*log, *["down"] * 7, "right", "enter")
        await app.sees("Write personal data?", "20 card numbers")
        assert not written.parent.exists()
        await app.press("enter")
        await app.sees("left out 40 repeated requests")
    assert CARD in json.loads(written.read_text().splitlines()[0])["input"]
