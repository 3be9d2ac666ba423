"""The paired change in a score, its gate, and the ways in which either could mislead."""

import csv
import io
import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from tests.judge.support import edit, label, shown, write_suite
from tests.support.json_lines import write_lines
from tui_regress.stats.means import score_interval, sign_flip_p_of_any

pytestmark = pytest.mark.slow

TONE = '[[checks]]\nname = "tone"\ntype = "python"\nvalue = "own_scores:read"\nscale = [1, 5]\n'
JUDGED = '[[checks]]\nname = "tone"\ntype = "llm-rubric"\nvalue = "Kind."\nscale = [1, 5]\n'
POLITE = '[[checks]]\ntype = "not-contains"\nvalue = "rude"\n'
GATE = "[gate]\nscores = { tone = 0.5 }\n"
SAME = [("4 a", "4 b")] * 45


@pytest.fixture
def run(cli, tmp_path):
    def run(answers, checks=TONE, gate=GATE, **more):
        write_suite(tmp_path, answers, checks, gate, **more)
        if "llm-rubric" not in checks:
            edit(tmp_path / "suite.toml", '[judge]\nmodel = "referee"\n', "")
        (tmp_path / "own_scores.py").write_text("def read(text, _): return float(text.split()[0])")
        return cli("run", tmp_path, "old", "new", "--json", "--retries", 0)

    return run


def test_the_figures_are_in_the_scales_units(run):
    found = run([("5", "3")] * 12 + [("4", "5")] * 3 + [("4", "4")] * 15)
    [score] = found.json["scores"]
    assert (score["name"], score["baseline"], score["candidate"]) == ("tone", 4.4, 3.7)
    assert score["delta"] == pytest.approx(-0.7)
    expected = score_interval({-0.5: 12, 0.25: 3, 0: 15})
    assert score["interval"] == pytest.approx([4 * end for end in expected])
    assert [(part["name"], part["cases"]) for part in score["classes"]] == [
        ("prose", 20),
        ("sums", 10),
    ]
    bands = [(band["low"], band["baseline"], band["candidate"]) for band in score["shift"]]
    assert bands == [(5, 12, 3), (4, 18, 15), (3, 0, 12)]
    assert (found.code, found.json["verdict"], found.json["lost"]) == (1, "no-go", [])
    assert "'tone' fell from 4.40 to 3.70" in found.json["reasons"][0]


def test_the_sign_flip_test_is_scipys():
    changes = np.array([-0.5, -0.25, -0.25, -1, 0.25, -0.75, -0.25, 0, 0.5, -0.5])
    exact = stats.permutation_test((changes,), np.mean, permutation_type="samples")
    assert sign_flip_p_of_any(changes) == pytest.approx(exact.pvalue)
    many = np.random.default_rng(0).normal(-0.02, 0.2, 400)
    assert sign_flip_p_of_any(many) == pytest.approx(stats.ttest_1samp(many, 0).pvalue, abs=0.002)
    assert sign_flip_p_of_any(np.zeros(3)) == 1


def test_a_gated_score_gives_a_go_only_once_its_drop_is_ruled_out(run):
    assert run(SAME).json["reasons"] == ["a drop of 0.5 in the score 'tone' is ruled out"]
    few = run(SAME[:10]).json
    assert few["verdict"] == "inconclusive"
    assert "a drop of 1.11 in the score 'tone' is not ruled out" in few["reasons"][0]


def test_a_perfect_pass_rate_is_no_evidence_where_nothing_can_fail(run):
    found = run([("5", "1")] * 30, gate="[gate]\ntolerance = 0.3\n").json
    assert (found["verdict"], found["candidate"]["passed"]) == ("inconclusive", 30)
    assert "30 cases have no check that an answer can fail" in found["reasons"][0]
    only_sums = POLITE + 'classes = ["sums"]\n'
    mixed = run(SAME, TONE + only_sums, "[gate]\ntolerance = 0.3\n").json
    assert "30 cases have no check" in mixed["reasons"][0]


def test_an_ungated_fall_is_a_finding_even_on_a_released_suite(run):
    released = TONE.replace("scale = [1, 5]", "threshold = 0.6")
    found = run([("0.95", "0.69")] * 30, released, "[gate]\ntolerance = 0.3\n").json
    assert found["verdict"] == "go"
    assert "'tone' fell from 0.950 to 0.690" in found["findings"][0]


def test_a_class_that_falls_blocks_though_the_mean_rises(run):
    found = run([("4", "3") if n % 3 == 0 else ("4", "5") for n in range(30)]).json
    assert (found["verdict"], found["scores"][0]["delta"] > 0) == ("no-go", True)
    assert "worse in class 'sums'" in found["reasons"][0]


def test_under_not_a_rise_is_the_harm(run):
    lower = TONE.replace('"python"', '"not-python"')
    assert run([("2", "4")] * 30, lower).json["verdict"] == "no-go"
    better = run([("4", "2")] * 30, lower).json
    assert (better["verdict"], better["scores"][0]["delta"]) == ("go", -2)


@pytest.mark.parametrize("missing", [{"error": "HTTP 500"}, "1 rude", "no number"])
def test_answers_without_a_score_cannot_flatter_the_candidate(run, model_server, missing):
    model_server.respond = lambda call: f'{{"score": {shown(call)[0].split()[0]}}}'
    gate = GATE + "max_error_rate = 0.2\ntolerance = 0.5\n"
    found = run([*SAME, *[("5", missing)] * 3], POLITE + JUDGED, gate).json
    [score] = found["scores"]
    assert (score["delta"], score["cases"], score["candidate_unscored"]) == (0, 45, 3)
    assert found["verdict"] == "inconclusive"
    assert "no score counted as the worst" in found["reasons"][0]


def test_samples_and_repeats_are_not_further_cases(run, cli, tmp_path):
    once = run(SAME[:10]).json["scores"][0]
    for name, scores in ("old", "444"), ("new", "345"):
        rows = [{"id": f"c{n}", "output": score} for n in range(10) for score in scores]
        write_lines(tmp_path / f"{name}.jsonl", rows)
    [thrice] = cli("run", tmp_path, "old", "new", "--samples", 3, "--json").json["scores"]
    assert (thrice["cases"], thrice["interval"]) == (10, once["interval"])
    copies = run(SAME, cases=lambda n: {"input": f"question {n % 3}"}).json
    assert "with repeated cases counted once" in copies["reasons"][0]


def test_a_gate_must_name_a_score(run):
    assert "did you mean 'tone'" in run(SAME, gate=GATE.replace("tone", "tones")).err


@pytest.mark.parametrize("direction", [1, -1])
def test_an_untrusted_judges_score_decides_nothing(run, cli, model_server, direction):
    model_server.respond = lambda call: json.dumps(
        {"score": 3 + direction * ("now" in call.prompt)}
    )
    answers = [(f"{n % 5 + 1} then", f"{n % 5 + 1} now") for n in range(30)]
    first = run(answers, JUDGED).json["verdict"]
    assert first == ("go-with-conditions" if direction > 0 else "no-go")
    label(think=lambda texts: texts[0][0])
    found = cli("report", "latest", "--format", "json").json
    assert found["verdict"] == "inconclusive"
    assert "its judge is not trusted" in found["reasons"][0]


def test_every_report_and_the_decision_have_the_scores(run, cli, tmp_path):
    found = run([("5", "1"), *[("4", "3")] * 20]).json
    for name in ("text", "md", "html", "junit"):
        assert "4.05 → 2.90" in cli("report", "latest", "--format", name).out, name
    for name in ("text", "md", "html"):
        assert "5 → 1" in cli("report", "latest", "--format", name).out, name
    first = next(csv.DictReader(io.StringIO(cli("report", "latest", "--format", "csv").out)))
    assert (float(first["baseline_score_tone"]), float(first["candidate_score_tone"])) == (5, 1)
    cli("decide", "latest", "no-go", "--by", "ann")
    (entry,) = tomllib.loads((tmp_path / "decisions.toml").read_text())["decision"]
    assert entry["scores"][0]["interval"] == pytest.approx(found["scores"][0]["interval"], 1e-5)
    cli("report", "latest", "--format", "jsonl", "-o", "results.jsonl")
    again = cli("compare", Path("results.jsonl"), "--json").json
    assert (again["scores"], again["reasons"]) == (found["scores"], found["reasons"])


def test_going_ahead_records_the_drop_that_is_not_ruled_out(run, cli, tmp_path):
    run(SAME[:10])
    cli("decide", "latest", "go", "--by", "ann")
    (entry,) = tomllib.loads((tmp_path / "decisions.toml").read_text())["decision"]
    assert entry["accepted_risk"] == "a drop of 1.11 in the score 'tone' is not ruled out"
