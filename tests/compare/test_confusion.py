"""Causes as pairs of labels, and the view of what moved."""

import json
from asyncio import to_thread
from pathlib import Path

from tests.support.driver import driving
from tests.support.json_lines import write_lines
from tui_regress.store.listing import find_run
from tui_regress.tui import routes


def run_on(cli, triples, check='type = "equals"', spell=str):
    """Each triple is the expected label, the baseline's and the candidate's."""
    for column, (name, key) in enumerate(
        [("cases", "expected"), ("old", "output"), ("new", "output")]
    ):
        rows = [{"id": f"c{n}", key: spell(one[column])} for n, one in enumerate(triples)]
        inputs = [{"input": f"q{n}"} if name == "cases" else {} for n in range(len(rows))]
        write_lines(
            Path(f"{name}.jsonl"), [row | more for row, more in zip(rows, inputs, strict=True)]
        )
    Path("suite.toml").write_text(f'cases = "cases.jsonl"\n[[checks]]\n{check}\n')
    return cli("run", ".", "recorded:old.jsonl", "recorded:new.jsonl", "--json").json


LABELS = (
    [("refund", "refund", "<cancel>")] * 5
    + [("refund", "<cancel>", "<cancel>")] * 2
    + [("billing", "refund", "billing")] * 3
    + [("billing", "other", "other"), ("other", "other", "other")]
)


def test_each_pair_is_counted_on_both_sides_in_every_report(cli):
    found = run_on(cli, LABELS)["confusions"]
    assert [tuple(one.values()) for one in found] == [
        ("", "refund", "<cancel>", 2, 7),
        ("", "billing", "other", 1, 1),
        ("", "billing", "refund", 3, 0),
    ]
    markdown = cli("report", "latest", "--format", "md").out
    assert "| billing → refund | 3 | 0 | −3 |" in markdown
    assert "billing → other" not in markdown
    page = cli("report", "latest", "--format", "html").out
    assert "refund → &lt;cancel&gt;" in page
    assert "<cancel>" not in page


def test_a_fields_causes_keep_their_values_only_where_those_repeat(cli):
    def answer(intent, order=1):
        return {"intent": intent, "order": order}

    triples = [(answer("refund"), answer("refund"), answer("cancel"))] * 4
    triples += [(answer("a", n), answer("a", n), answer("a", -n)) for n in range(1, 13)]
    found = run_on(cli, triples, 'type = "json-equals"', json.dumps)
    assert [(group["cause"], group["size"]) for group in found["groups"]] == [
        ("order is wrong", 12),
        ('intent: expected "refund", got "cancel"', 4),
    ]
    assert [tuple(one.values()) for one in found["confusions"]] == [
        ("intent", "refund", "cancel", 0, 4)
    ]


async def test_the_app_shows_the_pairs_and_the_matrix(cli):
    await to_thread(run_on, cli, LABELS)
    async with driving(lambda app: routes.open_run(app, find_run("latest"))) as driver:
        await driver.press("2", "M")
        await driver.sees("refund → <cancel> 2 7 +5", "billing · −3", "refund +5 ·")
