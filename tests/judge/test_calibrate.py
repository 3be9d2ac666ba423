import json
import random

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, confusion_matrix
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from tests.judge.support import edit, fair, label, mixed, review, said, shown, write_suite
from tests.support.json_lines import write_lines
from tests.support.model_server import Fail, Say
from tui_regress.judge.items import Item

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "swap", "agreement", "kappa", "flips"),
    [
        ("gpt-4", "none", 0.95, 0.8977, 0.05),
        ("gpt-4", "conservative", 0.93, 0.8635, 0.05),
        ("chatgpt", "none", 0.80, 0.6025, 0.29),
        ("chatgpt", "conservative", 0.67, 0.4774, 0.29),
    ],
)
def test_llmbar(cli, shared, name, swap, agreement, kappa, flips):
    path = shared / "data" / "llmbar-natural" / f"{name}.jsonl"
    result = cli("calibrate", path, "--json", *(["--swap", swap] if swap == "none" else []))
    found = result.json
    assert (result.code, found["n"]) == (0, 100)
    assert (found["agreement"], found["flip_rate"]) == (agreement, flips)
    assert found["kappa"] == pytest.approx(kappa, abs=5e-5)
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    verdicts = [
        r["judge"] if swap == "none" or r["judge"] == r["judge_swapped"] else "tie" for r in rows
    ]
    assert found["kappa"] == pytest.approx(cohen_kappa_score([r["label"] for r in rows], verdicts))


def noisy(choices, n=120):
    draw = random.Random(n)
    labels = draw.choices(choices, k=n)
    return labels, [x if draw.random() < 0.7 else draw.choice(choices) for x in labels]


def answer_rows(labels, verdicts):
    return [
        {"id": n, "class": "xy"[n % 2], "input": "q", "output": "o", "label": x, "judge": y}
        for n, (x, y) in enumerate(zip(labels, verdicts, strict=True))
    ]


def test_pointwise_figures_match_the_libraries(cli, tmp_path):
    labels, verdicts = noisy(["pass", "fail"])
    found = cli(
        "calibrate", write_lines(tmp_path / "l.jsonl", answer_rows(labels, verdicts)), "--json"
    ).json
    matrix = confusion_matrix(labels, verdicts, labels=["pass", "fail"])
    assert [list(row.values()) for row in found["confusion"].values()] == matrix.tolist()
    assert found["kappa"] == pytest.approx(cohen_kappa_score(labels, verdicts))
    wilson = proportion_confint(matrix.trace(), 120, method="wilson")
    assert found["agreement_interval"] == pytest.approx(wilson)
    assert found["false_pass_rate"] == matrix[1, 0] / matrix[1].sum()
    assert found["false_fail_rate"] == matrix[0, 1] / matrix[0].sum()
    assert (found["flip_rate"], found["cost_per_item_usd"]) == (None, None)
    for own, part in zip(found["classes"], (slice(0, None, 2), slice(1, None, 2)), strict=True):
        assert own["kappa"] == pytest.approx(cohen_kappa_score(labels[part], verdicts[part]))

    def kappa(x, y, axis):
        chance = x.mean(axis) * y.mean(axis) + (1 - x.mean(axis)) * (1 - y.mean(axis))
        return ((x == y).mean(axis) - chance) / (1 - chance)

    data = [np.array(one) == "pass" for one in (labels, verdicts)]
    reference = stats.bootstrap(data, kappa, paired=True, method="percentile", random_state=1)
    assert found["kappa_interval"] == pytest.approx(list(reference.confidence_interval), abs=0.012)


def test_pair_figures(cli, tmp_path):
    votes = ["a a a", "a a tie", "b a b", "tie b b", "b a a"]
    rows = [
        {"input": "q", "a": "long one", "b": "short"}
        | dict(zip(("label", "judge", "judge_swapped"), one.split(), strict=True))
        for one in votes
    ]
    path = write_lines(tmp_path / "pairs.jsonl", rows)
    assert cli("calibrate", path, "--json").json["counts"] == {
        "non_tie_agreement": [1, 2],
        "judge_tie_rate": [2, 5],
        "people_tie_rate": [1, 5],
        "flip_rate": [2, 5],
        "judge_longer_wins": [2, 3],
        "people_longer_wins": [2, 4],
    }
    assert cli("calibrate", path, "--swap", "average", "--json").json["agreement"] == 0.4


def test_kappa_is_unknown_where_it_has_no_value_and_a_missing_verdict_disagrees(cli, tmp_path):
    path = write_lines(tmp_path / "l.jsonl", answer_rows(["pass"] * 3, ["pass"] * 3))
    found = cli("calibrate", path, "--json").json
    assert (found["agreement"], found["kappa"], found["kappa_interval"]) == (1, None, None)
    assert "7 more labelled passes and 10 more labelled fails" in found["detail"]
    write_lines(path, answer_rows(["pass", "fail"], ["pass", None]))
    found = cli("calibrate", path, "--json").json
    assert (found["n"], found["agreement"], found["ungraded"]) == (2, 0.5, 1)


def test_perfect_agreement_on_a_few_labels_is_not_certainty(cli, tmp_path):
    path = write_lines(tmp_path / "l.jsonl", answer_rows(*[["pass", "fail"] * 5] * 2))
    least = proportion_confint(10, 10, method="wilson")[0]
    assert cli("calibrate", path, "--json").json["kappa_interval"] == pytest.approx(
        [2 * least - 1, 1]
    )


def test_a_spreadsheet_of_labels(cli, tmp_path):
    path = tmp_path / "labels.csv"
    path.write_bytes(
        "\ufeffMy labels\r\n\r\nID;Input;Output;Label;Judge;Reason\r\n"
        "1;q;a; PASS;TRUE;\r\n;;;;;\r\n"
        "2;q;b;Fail;pass;\x1b[2J[bold]x\r\n".encode()
    )
    assert cli("calibrate", path, "--json").json["false_pass_rate"] == 1
    assert "␛[2J[bold]x" in cli("calibrate", path).out


ROW = {"id": 1, "input": "q", "output": "a", "label": "pass", "judge": "pass"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "holds no labels"),
        ([ROW, ROW | {"id": 2, "label": "maybe"}], "line 2: label is 'maybe'; write pass or fail"),
        ([ROW | {"label": None}], "line 1: label is empty"),
        ([ROW | {"judge": "a"}], "line 1: judge is 'a'"),
        ([{"input": "q", "a": "x", "label": "a"}], "line 1: the row has no 'b'"),
        ([ROW, ROW | {"label": "fail"}], "line 2: this row repeats line 1"),
        ([ROW, {"input": "q", "a": "x", "b": "y", "label": "a"}], "line 2: the file mixes"),
        ([ROW, ROW | {"check": "tone"}], "choose one with --check"),
        ([ROW | {"judge": ""}], "name a judge to call with --judge"),
    ],
)
def test_a_bad_file_is_named_with_its_line(cli, tmp_path, rows, message):
    result = cli("calibrate", write_lines(tmp_path / "l.jsonl", rows))
    assert (result.code, result.out) == (2, "")
    assert "l.jsonl" in result.err
    assert message in result.err


@pytest.fixture
def labelled(tmp_path):
    rows = [
        {"id": n, "input": f"q{n}", "output": word, "label": "pass" if word == "good" else "fail"}
        for n, word in enumerate(["good", "bad"] * 20)
    ]
    return write_lines(tmp_path / "l.jsonl", rows)


def test_the_ladder_adds_one_technique_at_a_time_and_tests_each(cli, judge, labelled):
    def needs_its_rubric(call):
        if "reasoning_effort" in call.body:
            return Fail(400, param="reasoning_effort")
        return fair(call) if "Rubric: Sound" in call.prompt else said(True)

    judge.respond = needs_its_rubric
    command = ("calibrate", labelled, "--judge", "openai:j", "--rubric", "Sound", "--ladder")
    found = cli(*command, "--json").json
    test = [n for n in range(40) if Item("", f"q{n}", ("",)).split == "test"]
    assert (found["split"], found["n"]) == ("test", len(test))
    rungs = {rung["name"]: rung for rung in found["ladder"]}
    assert {name: rung["result"] for name, rung in rungs.items()} == {
        "plain": None,
        "+ rubric": "better",
        "+ reasoning first": "better",
        "+ reference": None,
        "+ examples": "better",
        "+ thinking": None,
    }
    assert rungs["+ reference"]["skipped"] == "no item has a reference"
    assert "400" in rungs["+ thinking"]["skipped"]
    fails = sum(n % 2 for n in test)
    assert (rungs["+ rubric"]["fixed"], rungs["+ rubric"]["broke"]) == (fails, 0)
    holm = multipletests([stats.binomtest(0, fails).pvalue] * 3, method="holm")[1]
    assert rungs["+ rubric"]["p"] == pytest.approx(holm[0])
    assert found["test_uses"] == 5
    before = len(judge.calls)
    assert "the test labels have measured 5 judges" in " ".join(cli(*command).out.split())
    assert all("reasoning_effort" in call.body for call in judge.calls[before:])


def test_several_judges_are_compared_on_the_same_labels(cli, judge, labelled):
    judge.respond = lambda call: fair(call) if call.model == "sharp" else said(True)
    found = cli(
        "calibrate", labelled, "--judge", "openai:sharp", "--judge", "openai:soft", "--json"
    )
    sharp, soft = found.json["models"]
    assert (sharp["n"], sharp["kappa"], soft["kappa"], soft["result"]) == (40, 1, 0, "worse")


def test_calls_are_priced_and_capped_and_none_is_paid_twice(cli, judge, labelled, tmp_path):
    write_suite(tmp_path, mixed(1), judge="params = { max_tokens = 1000 }")
    judge.respond = lambda call: Say(fair(call), input_tokens=100, output_tokens=900)
    stopped = cli("calibrate", labelled, "--suite", tmp_path, "--max-spend", 0.01)
    assert (stopped.code, "cap" in stopped.err) == (2, True)
    assert 0 < len(judge.calls) <= 10
    found = cli("calibrate", labelled, "--suite", tmp_path, "--json").json
    assert (found["cost_per_item_usd"], len(judge.calls)) == (pytest.approx(0.001), 40)


def test_a_judge_that_cannot_be_reached_is_an_error_not_a_score(cli, judge, labelled):
    judge.respond = lambda call: Fail(404)
    result = cli("calibrate", labelled, "--judge", "openai:gone")
    assert (result.code, "gave no verdict at all" in result.err) == (2, True)


def test_a_ladder_stays_in_the_report_and_so_does_an_ungraded_item(cli, judge, run, tmp_path):
    write_suite(tmp_path, mixed(10))
    judge.respond = lambda call: "{}" if shown(call) == ["bad now"] else fair(call)
    run()
    label()
    climbed = cli("calibrate", "--ladder", "--json").json
    assert climbed["ungraded"] > 0
    edit(tmp_path / "new.jsonl", "now", "later")
    run()
    (kept,) = review().comparison().judge.calibrations
    assert json.loads(json.dumps(kept)) == {name: climbed[name] for name in kept}
    assert "+ reasoning first" in cli("report", "latest", "--format", "html").out


def test_tuning_on_dev_leaves_the_test_split_unused(cli, judge, run, tmp_path):
    write_suite(tmp_path, mixed(20))
    run()
    dev = [item for item in label() if item.split == "dev"]
    edit(tmp_path / "suite.toml", "It is sound.", "It is right.")
    before = len(judge.calls)
    found = cli("calibrate", tmp_path, "--dev", "--json").json
    assert (found["n"], found["test_uses"]) == (len(dev), 1)
    assert sorted(shown(c)[0] for c in judge.calls[before:]) == sorted(i.answers[0] for i in dev)
    assert all("It is right." in call.prompt for call in judge.calls[before:])
    found = cli("calibrate", tmp_path, "--json").json
    assert (found["n"], found["dev"]["n"], found["test_uses"]) == (40 - len(dev), len(dev), 2)
    assert "another wording of the rubric" in found["notes"][0]


def test_an_empty_dev_split_says_so(cli, judge, run, tmp_path):
    write_suite(tmp_path, mixed(4))
    run()
    done = cli("calibrate", "--dev")
    assert "no labels" in done.out + done.err
