"""A scored judge in the app: changing an old label, and fixing the prompt for a score."""

import asyncio

import pytest

from tests.judge.support import RUBRIC, fair, label_queue, mixed, review, shown, write_suite
from tests.support.driver import driving
from tui_regress.judge.labels import read_labels
from tui_regress.store.listing import find_run
from tui_regress.tui.screens.label import LabelScreen

pytestmark = pytest.mark.slow

TONE = '[[checks]]\nname = "tone"\ntype = "llm-rubric"\nvalue = "Kind."\nscale = [1, 5]\n'


async def test_a_label_from_an_earlier_sitting_is_changed_and_stays_in_the_draw(
    tmp_path, model_server, cli
):
    model_server.respond = fair
    await asyncio.to_thread(cli, "run", write_suite(tmp_path, mixed(4), RUBRIC), "old", "new")
    earlier, path = label_queue(), tmp_path / "labels.jsonl"
    slip = earlier.item
    earlier.give("pass")
    earlier.give("pass")
    async with driving(lambda app: app.push_screen(LabelScreen(review(), label_queue()))) as ui:
        await ui.type(["slash", *slip.key[:4], "enter", "right"])
        assert [one.value for one in read_labels(path)] == ["pass", "pass"]
        await ui.type(["slash", *slip.key[:4], "enter", "2"])
        await ui.sees("saved: ✗ fail", "2 of ")
    changed = read_labels(path)[-1]
    assert (changed.item.key, changed.value, changed.by_hand) == (slip.key, "fail", False)


async def test_a_score_that_fell_with_no_case_lost_leads_to_an_attempt(
    desk, model_server, cli, monkeypatch
):
    def respond(call):
        if call.model == "referee":
            return f'{{"reason": "it is so", "score": {shown(call)[0]}}}'
        return "5" if call.model == "old" else "4" if "Be warm" in str(call.body) else "2"

    model_server.respond = respond
    settings = f'[prompt]\nsystem = "Help."\n{TONE}[gate]\nscores.tone = 0.2\n'
    suite = write_suite(desk.folder / "scored", [("", "")] * 8, settings)
    await asyncio.to_thread(cli, "run", suite, "openai:old", "openai:new")
    desk.editor(monkeypatch, "Help.", "Help. Be warm.")
    async with driving(desk.opening(find_run("latest"))) as app:
        await app.press("p")
        await app.sees("a rerun of 8 cases")
        assert "# answer: 2" in (desk.folder / "shown.txt").read_text()
        await app.press("enter")
        await app.sees("ATTEMPT 1", "'tone' on these cases: 5.00 → 4.00, 8 worse and 0 better")
