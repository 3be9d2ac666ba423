"""Runs whose figures look safe, though they show nothing."""

import json

import pytest

from tests.compare.test_verdict_table import run, run_with, said, verdict_on
from tests.support.json_lines import write_lines
from tui_regress.compare.samples import ERROR, FAIL, PASS
from tui_regress.present.remarks import words
from tui_regress.present.tables import class_result
from tui_regress.suite.schema import Gate

LOOSE = "[gate]\ntolerance = '20pt'\n"


@pytest.fixture
def replay(cli, tmp_path):
    def verdict(cases, old, new, settings=LOOSE, sides=("old", "new")):
        rows = [{"id": f"c{n}"} | case for n, case in enumerate(cases)]
        write_lines(tmp_path / "cases.jsonl", rows)
        suite = 'cases = "cases.jsonl"\nchecks = [{ type = "icontains" }]\n'
        for name, answer in (("old", old), ("new", new)):
            answers = [{"id": row["id"], "output": answer(n)} for n, row in enumerate(rows)]
            write_lines(tmp_path / f"{name}.jsonl", answers)
            suite += f'models.{name}.id = "recorded:{name}.jsonl"\n'
        (tmp_path / "suite.toml").write_text(suite + settings)
        return cli("run", tmp_path, *sides, "--json").json

    return verdict


@pytest.mark.parametrize(
    ("passing", "verdict"), [(0, "inconclusive"), (6, "inconclusive"), (7, "go")]
)
def test_a_drop_cannot_be_ruled_out_where_there_is_nothing_to_lose(passing, verdict):
    found = verdict_on(run(passing, both_fail=300 - passing))
    assert found.verdict == verdict
    assert ("no case passes on either side" in said(found)) == (verdict != "go")


def test_a_candidate_that_passes_what_the_baseline_never_did_may_go():
    assert verdict_on(run(0, gained=200, both_fail=100)).verdict == "go"


@pytest.mark.parametrize(("errors", "verdict"), [(20, "go"), (21, "incomplete")])
def test_errors_on_cases_that_the_baseline_fails_too_are_no_pass(errors, verdict):
    found = verdict_on(run_with((PASS, PASS, 400 - errors), (FAIL, ERROR, errors)))
    assert found.verdict == verdict


@pytest.mark.parametrize(
    ("case", "settings", "verdict"),
    [
        (lambda n: {"input": "q"}, "", "go-with-conditions"),
        (
            lambda n: {"input": f"q{n % 3}", "ticket": n, "class": f"k{n % 2}"},
            "",
            "go-with-conditions",
        ),
        (lambda n: {"input": "q", "plan": n}, "prompt.system = 'Plan {{plan}}'\n", "go"),
        (lambda n: {"input": f"q{max(n, 1)}"}, "", "go"),
    ],
)
def test_repeated_cases_are_no_further_evidence(replay, case, settings, verdict):
    cases = [case(n) | {"expected": "yes"} for n in range(24)]
    found = replay(cases, lambda n: "Yes.", lambda n: "Yes!", settings + LOOSE)
    assert found["verdict"] == verdict
    assert any("Repeats are counted" in text for text in found["notices"]) == (verdict != "go")


@pytest.mark.parametrize("short", [0, 1])
def test_a_file_that_was_cut_off_is_never_a_plain_go(cli, tmp_path, short):
    files = [
        write_lines(
            tmp_path / f"{side}.jsonl",
            [{"id": n, "samples": [True]} for n in range(200 if side == short else 300)],
        )
        for side in (0, 1)
    ]
    found = cli("compare", *files, "--intersect", "--json").json
    assert found["verdict"] == "go-with-conditions"
    assert found["exploratory"] == "only 200 of 300 cases are compared"


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        ({"tolerance": 1}, '"1pt"'),
        ({"max_drop": 0.5}, '"0.5pt"'),
        ({"max_cost_increase": 10}, '"10%"'),
    ],
)
def test_a_setting_that_was_probably_meant_in_points_is_pointed_out(setting, advice):
    (notice,) = words(verdict_on(run(300), Gate(**setting))).notices
    assert advice in notice


@pytest.mark.parametrize(
    ("expected", "logged", "circular"),
    [
        (lambda n: f"team {n}", lambda n: f"team {n}\n", True),
        (lambda n: {"team": n}, lambda n: json.dumps({"team": n}, indent=1), True),
        (lambda n: f"team {n}", lambda n: f"It is team {n}", False),
        (lambda n: f"team {n}", lambda n: f"team {min(n, 22)}", False),
    ],
)
def test_expected_values_that_are_the_baselines_answers(replay, expected, logged, circular):
    cases = [{"input": f"q{n}", "expected": expected(n)} for n in range(24)]
    assert replay(cases, logged, lambda n: "other")["circular"] == circular


def test_a_circular_run_says_what_it_measured(replay):
    cases = [{"input": f"q{n}", "expected": "yes"} for n in range(24)]
    (notice,) = replay(cases, lambda n: "yes", lambda n: "no")["notices"]
    assert "agreement with the baseline, not quality" in notice
    assert "tui-regress trial" in notice


def test_sides_that_are_the_same_are_said_to_be(replay):
    arguments = [{"input": "q", "expected": "yes"}], lambda n: "yes", lambda n: "yes"
    found = replay(*arguments, sides=("old", "old"))
    assert "same model, prompt and parameters" in found["notices"][0]
    assert "from old to old" not in found["headline"]
    other = "models.warm = { id = 'recorded:old.jsonl', params = { temperature = 1 } }\n"
    assert not replay(*arguments, other, sides=("old", "warm"))["identical_sides"]


@pytest.mark.parametrize(
    ("rows", "result"),
    [
        ([(PASS, FAIL, 4)], "too few to tell"),
        ([(PASS, PASS, 20)], "too few to tell"),
        ([(PASS, PASS, 200)], "holds"),
        ([(FAIL, FAIL, 200)], "too few to tell"),
        ([(PASS, PASS, 190), (PASS, FAIL, 2), (ERROR, PASS, 5)], "too few to tell"),
    ],
)
def test_a_class_holds_only_where_a_drop_is_ruled_out(rows, result):
    (part,) = verdict_on(run_with(*rows)).classes
    assert (part.result, class_result(part).text) == ("no-change", result)
