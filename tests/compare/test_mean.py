"""`measure = "mean"` and `class_tolerance`, from the figures to every front end."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from tests.compare.test_verdict_table import run, run_with, verdict_on
from tests.judge.support import RUBRIC, edit, fair, label, review, write_suite
from tests.support.json_lines import write_lines
from tui_regress import api
from tui_regress.compare.outcome import outcome_of
from tui_regress.compare.samples import ERROR, FAIL, PASS
from tui_regress.present.remarks import words
from tui_regress.store.listing import find_run
from tui_regress.store.progress import RunFollower
from tui_regress.store.runfile import RunFile
from tui_regress.suite.load import load_suite
from tui_regress.suite.schema import Gate
from tui_regress.suite.suite import content_hash, gate_hash

MEAN = Gate(measure="mean")
REFERENCE = [(5, 0, 1), (5, 4, 20), (4, 5, 18), (3, 5, 3), (5, 5, 258)]
"""The passes of five on each side, and the number of such cases."""


def passing(number, of=5):
    return [PASS] * number + [FAIL] * (of - number)


def shares(*kinds, **more):
    return run_with(*((passing(old), passing(new), cases) for old, new, cases in kinds), **more)


def recorded(kinds, gate=""):
    cases = [(old, new) for old, new, times in kinds for _ in range(times)]
    rows = [{"id": f"c{n}", "input": f"q{n}", "expected": "y"} for n in range(len(cases))]
    write_lines(Path("cases.jsonl"), rows)
    for side, name in enumerate(("old", "new")):
        answers = [
            {"id": f"c{n}", "output": "y" if sample < case[side] else "n"}
            for n, case in enumerate(cases)
            for sample in range(5)
        ]
        write_lines(Path(f"{name}.jsonl"), answers)
    settings = f'cases = "cases.jsonl"\nsamples = 5\n[[checks]]\ntype = "equals"\n[gate]\n{gate}\n'
    Path("suite.toml").write_text(settings)
    return "suite.toml", "recorded:old.jsonl", "recorded:new.jsonl"


def test_the_reference_run_goes_ahead_by_the_mean_and_not_by_all():
    by_mean, by_all = verdict_on(shares(*REFERENCE), MEAN), verdict_on(shares(*REFERENCE))
    assert by_mean.overall.interval == pytest.approx((-0.0170, 0.0120), abs=5e-5)
    assert (by_mean.verdict, by_mean.lost, by_mean.gained) == ("go-with-conditions", ["0"], [])
    assert (by_all.verdict, len(by_all.lost), len(by_all.gained)) == ("inconclusive", 21, 21)
    assert by_mean.baseline.pass_rate == by_mean.baseline.mean_pass_rate == pytest.approx(0.984)
    assert by_mean.baseline.passed == by_all.baseline.passed == 279


def test_with_one_sample_the_measures_are_the_same():
    assert verdict_on(run(262, 28, 10), MEAN).overall == verdict_on(run(262, 28, 10)).overall


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        (5 / 6, 2 / 6, "lost"), (0.1, 0.6, "gained"), (1, 0.6, "both-pass"), (0.4, 0, "both-fail"),
        (0.8, 0.4, "both-pass"), (0.5, 0.5, "both-fail"),
    ],
)  # fmt: skip
def test_a_case_is_listed_when_its_share_moved_by_half(before, after, outcome):
    assert outcome_of(before, after) == outcome


def test_a_thin_drop_blocks_although_no_case_is_lost():
    found = verdict_on(shares((5, 4, 9), (4, 5, 1), (5, 3, 3), (5, 5, 20)), MEAN)
    steps = np.repeat([-1, 1, -2], [9, 1, 3])
    exact = stats.permutation_test([steps], np.sum, permutation_type="samples", n_resamples=np.inf)
    assert (found.verdict, found.lost) == ("no-go", [])
    assert found.overall.p == pytest.approx(exact.pvalue)
    assert "fell from 99% to 91%" in words(found).reasons[0]


def test_a_threshold_is_on_the_mean():
    flaky = shares((5, 5, 200), (4, 4, 100), (3, 3, 100))
    assert verdict_on(flaky, Gate(measure="mean", thresholds={"*": 0.85})).verdict == "go"
    assert verdict_on(flaky, Gate(measure="mean", thresholds={"*": 0.851})).verdict == "no-go"


def test_baseline_errors_cannot_hide_a_drop_in_the_mean():
    hidden = ([ERROR, *[PASS] * 4], passing(5), 60), (passing(5), passing(4), 60)
    found = verdict_on(run_with(*hidden, (passing(5), passing(5), 180)), MEAN)
    assert (found.overall.delta, found.verdict) == (0, "no-go")
    assert found.errors_set_aside.overall.delta == pytest.approx(-0.04)


def test_a_class_tolerance_holds_a_go_back_until_that_drop_is_ruled_out():
    many = run(400, classes=4)
    found = verdict_on(many, Gate(class_tolerance={"class-1": 0.03}))
    assert (found.verdict, found.open_classes) == (
        "inconclusive",
        {"class-1": pytest.approx(0.037, abs=1e-3)},
    )
    assert "its own tolerance is 3 pt" in words(found).reasons[0]
    assert found.more_cases_needed > 100
    assert verdict_on(many, Gate(class_tolerance={"*": 0.04})).verdict == "go"
    # After more cases, a class's interval must bear repeated reading too.
    again = replace(many, method="running")
    assert (
        verdict_on(again, Gate(tolerance=0.1, class_tolerance={"*": 0.04})).verdict
        == "inconclusive"
    )


def test_a_class_in_which_nothing_passes_has_no_drop_ruled_out():
    blind = run_with(*[(PASS, PASS, 1), (FAIL, FAIL, 1)] * 200, classes=2)
    assert verdict_on(blind, Gate(class_tolerance={"class-1": 0.1})).open_classes == {"class-1": 1}


def test_a_misspelt_class_is_refused_and_a_decision_names_an_open_one(cli):
    arguments = recorded([(5, 5, 8)], "tolerance = 0.5\nclass_tolerance = { al = 0.1 }")
    assert "no case has the class 'al'" in cli("run", *arguments).err
    edit(Path("suite.toml"), "al = 0.1", 'all = "10pt"')
    (part,) = cli("run", *arguments, "--json").json["classes"]
    assert part["drop_not_ruled_out"] == -part["interval"][0] > 0.1
    decided = cli("decide", "latest", "go", "--by", "Ann", "--json").json
    assert decided["accepted_risk"] == "a drop of up to 32.4 pt in class 'all' is not ruled out"


def test_the_option_reaches_live_counts_and_lists_and_survives_a_regrade(cli):
    arguments = recorded([(5, 1, 2), (5, 4, 3), (2, 5, 1), (1, 2, 1)])
    assert cli("run", *arguments, "--json").json["measure"] == "all"
    found = cli("run", *arguments, "--measure", "mean", "--json").json
    assert (found["measure"], found["overall"]["method"]) == ("mean", "score")
    assert found["outcomes"] == {"lost": 2, "gained": 1, "both-pass": 3, "both-fail": 1}
    with RunFile(find_run("latest")) as stored:
        live = RunFollower(stored).poll().pairings[1].overall
    assert (live.lost, live.gained, live.candidate_passed) == (2, 1, pytest.approx(4.2))
    again = cli("regrade", "latest", "--json").json
    assert (again["measure"], again["edits"]) == ("mean", [])
    assert cli("run", "--from", "latest", "--json").json["measure"] == "mean"
    cli("report", "latest", "--format", "jsonl", "-o", "out.jsonl")
    assert cli("compare", "out.jsonl", "--json").json["overall"] == found["overall"]
    assert api.compare_results("out.jsonl", measure="all").as_dict()["overall"]["lost"] == 5
    assert api.run_suite(*arguments, measure="mean").lost == found["lost"]
    with pytest.raises(api.UserError, match="--measure"):
        api.run_suite(*arguments, measure="median")


def test_an_early_stop_reads_the_mean(cli):
    arguments = recorded([(5, 4, 14), (0, 4, 6)])
    assert not cli("run", *arguments, "--stop-early", "--measure", "mean", "--json").json[
        "stopped_early"
    ]
    arguments = recorded([(4, 1, 40)])
    assert cli("run", *arguments, "--stop-early", "--measure", "mean", "--json").json[
        "stopped_early"
    ]


def test_new_suites_take_the_mean_and_old_gates_keep_their_hash(cli):
    cli("init", "evals")
    assert load_suite("evals").spec.gate.measure == "mean"
    released = {
        "agreed_by": None, "tolerance": 0.02, "max_drop": 0.0, "alpha": 0.05,
        "max_error_rate": 0.05, "max_cost_increase": None, "max_cost_per_success_increase": None,
        "max_p95_increase": None, "over_budget": "condition", "min_kappa": 0.6, "thresholds": {},
    }  # fmt: skip
    assert gate_hash(Gate(measure="all")) == content_hash(released) != gate_hash(MEAN)


@pytest.mark.slow
def test_labels_correct_the_share_of_each_cases_samples(cli, model_server, tmp_path):
    """The judge misses one bad sample in two, in every case."""
    write_suite(tmp_path, [("good then", "good now")] * 50, RUBRIC, '[gate]\nmeasure = "mean"\n')
    for name, second in (("old", "good again"), ("new", "subtle again")):
        with (tmp_path / f"{name}.jsonl").open("a") as file:
            file.writelines(json.dumps({"id": f"c{n}", "output": second}) + "\n" for n in range(50))
    model_server.respond = fair
    assert (
        cli("run", tmp_path, "old", "new", "--samples", 2, "--json").json["overall"]["delta"] == 0
    )
    label()
    found = review().comparison()
    assert (found.judge.corrected.estimate, found.verdict) == (-0.5, "no-go")
