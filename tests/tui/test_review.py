import asyncio
import json
import re

import pytest

from tests.support.driver import driving
from tests.support.routed_log import (
    KEYS,
    half_lost,
    number_in,
    replayed_trial,
    review_truly,
    right_letter,
    team_of,
)
from tui_regress import home
from tui_regress.review.review import reviews_of
from tui_regress.store.liveness import working_on
from tui_regress.suite.load import load_suite
from tui_regress.tui import routes
from tui_regress.tui.screens.live import LiveScreen


@pytest.fixture
def worse(desk):
    return replayed_trial(desk.folder, 60, half_lost)


def reviewing(path):
    return driving(lambda app: routes.review(app, path, "reviewer"))


def item_of(app):
    return app.app.screen.blind.item


def journal():
    return list(map(json.loads, (home.data_dir() / "reviews.jsonl").read_text().splitlines()))


def ink(style):
    return style.color, style.bgcolor, style.bold, style.underline


def frame(app):
    """With its colours, and without the title, which repeats the key that was pressed."""
    strips = app.app.screen._compositor.render_strips()[1:]
    return [[(part.text, *ink(part.style)) for part in strip] for strip in strips]


async def test_from_the_first_review_to_a_suite_and_a_decision(desk, worse):
    async with reviewing(worse) as app:
        await app.sees("Name the team.", item_of(app).case.input, "0 reviewed")
        assert not {"old", "new.jsonl", "baseline", "logged"} & set(app.text.split())
        await review_truly(app)
        await app.sees("That settles it", "NO-GO")
        given = len(journal())
        await app.press("1", "i", "enter")
        await app.sees("Wrote evals-2/suite.toml")
        assert len(journal()) == given < 25
        await app.press("enter", "d", "enter", "enter")
        await app.sees("[[decision]]", "no-go")
    cases = load_suite(desk.folder / "evals-2").cases
    assert sum(bool(case.fields.get("hard")) for case in cases) == given


async def test_the_screen_is_the_same_whichever_answer_was_picked_last(worse):
    """At every step up to the verdict, which therefore arrives at the same review either way."""
    async with reviewing(worse) as app:
        while item := item_of(app):
            right = KEYS[right_letter(item)]
            await app.press("2" if right == "1" else "1")
            after_the_wrong_one = frame(app) if item_of(app) else None
            await app.press("u", right)
            assert (frame(app) if item_of(app) else None) == after_the_wrong_one
        await app.sees("NO-GO")


async def test_a_and_b_are_drawn_alike(worse):
    async with reviewing(worse) as app:
        a, b = item_of(app).answers
        inks = [{text: ink for text, *ink in row} for row in frame(app)]
        (row,) = (row for row in inks if {a, b} <= row.keys())
        assert row[a] == row[b] != row["│ "]


async def test_undo_skip_and_a_note(worse):
    async with reviewing(worse) as app:
        first = item_of(app)
        await app.press("u")
        await app.sees("nothing to undo")
        await app.press("e")
        await app.type("[/b] unsure")
        await app.press("enter", "right")
        await app.sees("saved: skipped", "0 reviewed")
        assert "unsure" not in app.text
        await app.press("u")
        await app.sees("withdrawn", first.case.input, "Note: [/b] unsure")
        await app.press("b")
    assert [row["right"] for row in journal()] == ["skip", "undone", "b"]
    assert journal()[-1]["note"] == "[/b] unsure"


async def test_neither_picks_a_label_or_takes_a_new_one(worse):
    async with reviewing(worse) as app:
        item = item_of(app)
        third = team_of(number_in(item.case.input) + 2)
        await app.press("4")
        await app.type([*item.answers[0], "enter"])
        await app.sees("that is answer A")
        await app.type(["ctrl+u", *third[:3], "enter"])
        await app.sees(f"neither ({third})")
        await app.press("4")
        await app.type([*"legal", "enter"])
        await app.press("4")
        await app.sees("legal")
        await app.press("escape", "4", "enter")
    assert [row.get("label") for row in journal()] == [third, "legal", None]


async def test_a_log_that_runs_out_offers_the_skipped_ones(desk):
    path = await asyncio.to_thread(replayed_trial, desk.folder, 6, half_lost)
    async with reviewing(path) as app:
        await app.sees("at most 3 reviews to go")
        skipped = item_of(app)
        await app.press("right", "3", "3")
        await app.sees("too few to settle it", "INCONCLUSIVE", "shows the skipped ones again")
        await app.press("t")
        await app.sees(skipped.case.input)


async def test_it_says_when_it_waits_for_calls(desk):
    path = await asyncio.to_thread(replayed_trial, desk.folder, 6, team_of)
    with working_on(path):
        async with reviewing(path) as app:
            await app.sees("Calling the candidate", "6 requests answered")


async def test_the_results_show_no_pass_rate_and_lead_back(worse):
    async with reviewing(worse) as app:
        await review_truly(app, 4)
        await app.press("enter")
        await app.sees("See the results so far?")
        await app.press("enter")
        await app.sees("INCONCLUSIVE", "4 lost")
        for keys in (["1"], ["2"], ["3"], ["5"], ["6"], ["7"], ["1", "enter"]):
            await app.press(*keys)
            shown = await app.still()
            assert not re.search(r"both pass|pass rate.*\d%|100\.0%|% → ", shown), shown
        await app.press("t")
        await app.sees("Review ·", "4 reviewed")
        await app.press("escape")
        await app.sees("I have a log", "trial")
        await app.press("tab", "enter")
        await app.sees("Review ·")


async def test_a_live_shadow_run_shows_agreement_and_leads_to_the_review(desk, worse):
    """A trial's file stands in for a shadow run's, which the live screen reads in the same way."""
    reviews = reviews_of(worse)
    with working_on(worse):
        async with driving(lambda app: app.push_screen(LiveScreen(reviews, reviews[0]))) as app:
            await app.sees("The answers agree in 50.0% of 60 cases", "30 waiting")
            assert not any(word in app.text for word in ("passed", "100%", "0 lost"))
            await app.press("t")
            await app.sees("if right")


async def test_free_text_is_noticed_and_other_fields_can_be_chosen(desk):
    def answer(team, why):
        return lambda n: json.dumps({"team": team(n), "why": f"{why} ticket {n} goes there"})

    sides = answer(half_lost, "I think that"), answer(team_of, "It seems that")
    path = await asyncio.to_thread(replayed_trial, desk.folder, 20, *sides)
    async with reviewing(path) as app:
        await app.sees("f compares only team", "at most 20 reviews")
        await app.press("f", "enter")
        await app.sees("at most 10 reviews")
        assert "goes there" not in app.prose
        await app.press("z")
        await app.sees("I think that")
