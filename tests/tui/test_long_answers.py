import json

import pytest

from tests.judge.support import PAIRS, RUBRIC, label_queue, review, said, shown, write_suite
from tests.support.driver import driving
from tests.support.routed_log import replayed_trial
from tests.support.support_answers import PASSAGES, QUESTION, REASON, RIGHT, WRONG
from tui_regress.store.listing import find_run
from tui_regress.tui import routes
from tui_regress.tui.screens.label import LabelScreen

pytestmark = pytest.mark.slow


def knows_the_policy(call):
    answers = shown(call)
    if len(answers) == 1:
        return said("45" not in answers[0], REASON if "45" in answers[0] else "Fine.")
    return json.dumps({"reason": REASON, "winner": "B" if "45" in answers[0] else "A"})


def asked(number):
    return {"input": QUESTION + "?" * number, "retrieved": PASSAGES}


@pytest.fixture
def judged(tmp_path, model_server, cli):
    def make(check, answers=((RIGHT, WRONG),) * 2):
        model_server.respond = knows_the_policy
        cli("run", write_suite(tmp_path, answers, check, cases=asked), "old", "new")
        path = find_run("latest")
        return lambda app: routes.open_run(app, path)

    return make


@pytest.fixture
def pairwise(judged):
    return judged(PAIRS)


def inks(app, *texts):
    """The styles of each text, wherever it is drawn on its own."""
    parts = [part for strip in app.app.screen._compositor.render_strips() for part in strip]
    found = [{(p.style.color, p.style.bgcolor) for p in parts if p.text == t} for t in texts]
    assert all(found)
    return found


async def test_the_change_the_reason_and_its_passage_are_on_the_first_screen(pairwise):
    async with driving(pairwise) as app:
        await app.press("enter")
        await app.sees("judge prefers the baseline (", "30 days → 45 days", "Is it eligible?")
        assert [line for line in app.text.splitlines() if "│! " in line and "45 days" in line]
        assert "**" not in app.text and "new judged worse" in app.text
        await app.press("c")
        await app.sees("[1] · cited by both", "within 30 days of delivery.")
        await app.press("c", "w")
        await app.sees("**Starting your return**", "30 days → 45 days", "w rendered")
        await app.press("right")
        await app.sees("2 of 2", "**Starting your return**")


@pytest.fixture
def small_edit(judged):
    return judged(RUBRIC, [("You have 30 days.", "You have 45 days.")])


async def test_a_word_diff_marks_both_sides_in_one_colour(small_edit):
    async with driving(small_edit) as app:
        await app.press("enter")
        await app.sees("+ You have 45 days.")
        old, new = inks(app, "30", "45")
        assert old == new


async def sees_the_change_blind(app, hidden):
    await app.sees("A: ", "B: ", "30 days", "45 days", "Starting your return")
    old, new = inks(app, "30 days", "45 days")
    assert old == new
    assert not any(hint in app.text for hint in ("days →", "baseline", hidden, "**"))
    await app.press("w")
    await app.sees("**Starting your return**")


async def test_a_labeller_sees_the_change_and_nothing_of_the_judge(pairwise):
    async with driving(lambda app: app.push_screen(LabelScreen(review(), label_queue()))) as app:
        await sees_the_change_blind(app, hidden="contradict")


def test_the_report_lists_the_change_and_keeps_markdown_inert(judged, cli):
    hostile = "\n[x](javascript:alert(1)) <img src=x> ![p](https://e.example/p.png)"
    judged(RUBRIC, [(RIGHT, WRONG + hostile)])
    page = cli("report", "latest", "--format", "html").out
    case = page[page.index('<details class="case"') : page.index("Word diff, as written")]
    assert case.count(REASON) == 1
    assert '<span class="specific disputed">45 days</span>' in case
    assert '<span class="specific">30 days</span>' in case
    assert "&lt;img src=x" in case and "<img" not in case and "<a " not in case


@pytest.fixture
def trial(desk):
    return replayed_trial(desk.folder, 6, lambda _: WRONG, lambda _: RIGHT)


async def test_a_reviewer_sees_the_change_with_both_answers_drawn_alike(trial):
    async with driving(lambda app: routes.review(app, trial, "reviewer")) as app:
        await sees_the_change_blind(app, hidden="dropped")
