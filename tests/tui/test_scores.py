"""The Scores tab, and the scores in the view of a case."""

import asyncio

import pytest

from tests.judge.support import review, shown, write_suite
from tests.support.driver import driving
from tui_regress.tui.screens.results import ResultsScreen

pytestmark = pytest.mark.slow

TONE = '[[checks]]\nname = "tone"\ntype = "llm-rubric"\nvalue = "Kind."\nscale = [1, 5]\n'


def test_from_the_verdict_to_the_case_that_fell_furthest(tmp_path, model_server, cli):
    model_server.respond = lambda call: f'{{"reason": "it is so", "score": {shown(call)[0]}}}'
    write_suite(tmp_path, [("4", "3")] * 5 + [("5", "1")], TONE)
    for file in tmp_path.glob("*.jsonl"):
        file.write_text(file.read_text().replace('"c5"', '"case-0123456789ab"'))
    cli("run", tmp_path, "old", "new")
    found = review()

    async def scenario():
        async with driving(lambda app: app.push_screen(ResultsScreen([found], found))) as ui:
            await ui.sees("tone 4.17 → 2.67", "the Scores tab lists")
            assert "100.0% → 100.0%" not in ui.prose
            await ui.press("8")
            await ui.sees("████████████████ 5", "6 cases score worse")
            assert found.run.case(5).input in ui.prose and "0123456789ab" not in ui.prose
            await ui.press("z")
            await ui.sees("prose 4 4.25 → 2.50")
            await ui.press("enter")
            await ui.sees("case-0123456789ab", "tone 5/5", "tone 1/5 ▼4", "it is so")

    asyncio.run(scenario())
