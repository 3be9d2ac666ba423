"""A judge as a trial's reviewer."""

from pathlib import Path

import pytest

from tests.judge.support import PAIRS, RUBRIC, fair, label
from tests.support.trials import replayed


@pytest.fixture
def judged(cli, model_server):
    def start(answers, checks=PAIRS):
        gate = "[gate]\ntolerance = 0.5\n"
        Path("suite.toml").write_text(f'{checks}[judge]\nmodel = "openai:referee"\n{gate}')
        model_server.respond = fair
        return cli("trial", *replayed(answers), "--suite", ".", "--json").json

    return start


@pytest.mark.parametrize("checks", [PAIRS, RUBRIC])
def test_a_judge_reviews_prose(judged, checks):
    found = judged([(f"good {n}", f"bad {n}") for n in range(14)], checks)
    assert (found["verdict"], found["trial"]["waiting"]) == ("no-go", 0)


def test_answers_that_agree_are_not_judged_and_an_unmeasured_judge_is_a_condition(
    judged, model_server
):
    found = judged([('{"n": 1}', '{"n":1}')] * 20 + [("good then", "good now")])
    assert (found["verdict"], found["trial"]["judged"]) == ("go-with-conditions", 1)
    assert len(model_server.calls) == 2
    assert "has not been measured" in found["conditions"][0]


def test_the_judge_is_named_among_those_who_get_the_log(cli, model_server):
    Path("suite.toml").write_text(f'{PAIRS}[judge]\nmodel = "openai:referee"\n')
    said = cli("trial", *replayed([("a", "b")]), "--suite", ".", "--dry-run").out
    assert "also go to openai:referee at http://127.0.0.1:" in said
    assert model_server.calls == []


def test_a_rubric_does_not_stand_in_for_the_review_of_a_label(judged):
    assert judged([("refund", "cancel")] * 6, RUBRIC)["trial"]["waiting"] == 6


@pytest.mark.slow
def test_a_judge_that_is_not_trusted_leaves_the_reviewing_to_people(judged, cli):
    kinds = [("good", "subtle"), ("subtle", "good")]
    answers = [tuple(f"{word} {n}" for word in kinds[n % 2]) for n in range(70)]
    assert judged(answers)["verdict"] == "go-with-conditions"
    label()
    cli("calibrate", "latest")
    found = cli("report", "latest", "--format", "json").json
    assert (found["verdict"], found["trial"]["waiting"]) == ("inconclusive", 70)
