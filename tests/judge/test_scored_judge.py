"""A judge that scores on a scale is labelled on that scale, and measured by weighted kappa."""

import asyncio
import json
import random

import pytest
from sklearn.metrics import cohen_kappa_score

from tests.judge.support import edit, label, label_queue, review, shown, write_suite
from tests.support.driver import driving
from tests.support.json_lines import write_lines
from tui_regress.judge.marks import marks_of
from tui_regress.records import Scale
from tui_regress.tui.screens.label import LabelScreen

TONE = '[[checks]]\nname = "tone"\ntype = "llm-rubric"\nvalue = "Kind."\nscale = [1, 5]\n'
ANSWERS = [(f"{n % 5 + 1} then", f"{n % 5 + 1} now") for n in range(40)]


def truth(answers):
    return answers[0][0]


def scoring(shift):
    return lambda call: json.dumps({"score": min(5, int(truth(shown(call))) + shift)})


def test_weighted_kappa_is_scikit_learns(tmp_path, cli):
    draw = random.Random(3)
    labels = [draw.choice([1, 2, 4, 4, 5]) for _ in range(80)]
    scores = [min(5, max(1, one + draw.choice([-2, 0, 0, 0, 1]))) for one in labels]
    rows = [
        {"id": n, "input": f"q{n}", "output": "a", "scale": "1-5", "label": one, "judge": other}
        for n, (one, other) in enumerate(zip(labels, scores, strict=True))
    ]
    path = write_lines(tmp_path / "scored.jsonl", rows)
    found = cli("calibrate", path, "--json").json
    expected = cohen_kappa_score(labels, scores, labels=range(1, 6), weights="quadratic")
    assert (found["kappa"], found["state"]) == (pytest.approx(expected), "measured")
    assert expected - 0.2 < found["kappa_interval"][0] < expected < found["kappa_interval"][1]
    assert "Weighted kappa" in cli("calibrate", path).out
    assert (
        "write a score from 1 to 5"
        in cli("calibrate", write_lines(path, [rows[0] | {"label": 6}])).err
    )


def test_the_marks_of_a_scale():
    assert marks_of(Scale(1, 3)) == ("1", "2", "3")
    assert marks_of(Scale(0, 1)) == ("0", "0.25", "0.5", "0.75", "1")
    assert marks_of(Scale(0, 100)) == ("0", "25", "50", "75", "100")


@pytest.mark.slow
def test_a_close_judge_is_not_trusted_if_it_errs_at_the_threshold(tmp_path, judge, run, cli):
    judge.respond = scoring(1)
    write_suite(tmp_path, ANSWERS, TONE)
    run()
    label(think=truth)
    assert "Trusted: weighted kappa 0." in cli("calibrate").out
    edit(tmp_path / "suite.toml", "[1, 5]", "[1, 5]\nthreshold = 5")
    run()
    assert "Not trusted: at the threshold, kappa 0." in cli("calibrate").out
    assert len(review().comparison().untrusted_judges) == 1


@pytest.mark.slow
def test_a_lenient_new_judge_cannot_undo_a_no_go_that_the_labels_support(tmp_path, judge, run, cli):
    judge.respond = scoring(0)
    answers = [(f"{n % 2 + 4} then", f"{n % 2 + 1} now") for n in range(60)]
    write_suite(tmp_path, answers, TONE + "[gate]\nscores.tone = 0.5\n")
    run()
    label(think=truth)
    assert review().comparison().verdict == "no-go"
    judge.respond = scoring(4)
    edit(tmp_path / "suite.toml", "openai:referee", "openai:lenient")
    regraded = cli("regrade", "latest", "--json").json
    assert regraded["verdict"] == "inconclusive"
    assert "its judge is not trusted" in regraded["reasons"][0]
    assert "trial has no scores" in cli("settle", "latest", "--dry-run").out


def test_labels_that_are_all_alike_measure_nothing(tmp_path, judge, run, cli):
    judge.respond = scoring(4)
    write_suite(tmp_path, ANSWERS[:30], TONE)
    run()
    label(think=lambda _: "5")
    found = cli("calibrate", "--json").json
    assert (found["state"], found["agreement"]) == ("unmeasured", 1)
    assert "10 more labelled scores other than the commonest" in found["detail"]


@pytest.mark.parametrize(
    ("scale", "keys", "saved"),
    [
        ("[1, 5]", "0614", ["1", "4"]),
        ("[0, 10]", "0x", ["0", "10"]),
        ("[0, 1]", "25", ["0.25", "1"]),
    ],
)
def test_a_key_gives_a_score(tmp_path, judge, run, scale, keys, saved):
    judge.respond = lambda _: '{"score": 1}'
    write_suite(tmp_path, ANSWERS[:3], TONE.replace("[1, 5]", scale))
    run()

    async def scenario():
        async with driving(lambda app: app.push_screen(LabelScreen(review(), label_queue()))) as ui:
            await ui.sees("How well does it fit? Kind.", "not at all")
            await ui.type(keys)

    asyncio.run(scenario())
    rows = map(json.loads, (tmp_path / "labels.jsonl").read_text().splitlines())
    assert [(row["label"], row["scale"]) for row in rows] == [
        (one, json.loads(scale)) for one in saved
    ]
