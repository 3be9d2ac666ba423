"""Trials on real models' answers, with each review scripted from the right answer."""

import csv
import json
import re
import tomllib

import pytest

from tests.support.trials import replayed, to_the_end

pytestmark = pytest.mark.slow


def trial_of(cli, rows):
    """Each row has a class, the right answer, the baseline's and the candidate's."""
    arguments = replayed([row[2:] for row in rows], category=lambda n: rows[n][0])
    assert cli("trial", *arguments, "--ahead", 100).code == 0
    return to_the_end(cli, lambda n: rows[n][1]).json


def exam(shared, baseline, candidate):
    with (shared / "data/mmlu-pro/answers.csv").open(encoding="utf-8") as file:
        return [
            (r["class"], r["expected"], r[baseline], r[candidate]) for r in csv.DictReader(file)
        ]


def test_llama_3_to_3_1_goes_ahead(cli, shared):
    found = trial_of(cli, exam(shared, "llama-3-8b", "llama-3.1-8b"))
    assert found["verdict"] == "go-with-conditions"
    assert found["conditions"] == [f"{found['overall']['lost']} lost cases have no explanation yet"]


def test_gemini_pro_to_flash_is_a_no_go(cli, shared):
    found = trial_of(cli, exam(shared, "gemini-1.5-pro-002", "gemini-1.5-flash-002"))
    assert found["verdict"] == "no-go"


def test_gpt_3_5_march_to_june_is_a_no_go_that_names_the_class(cli, shared):
    folder = shared / "data/llmdrift-primes"
    pattern = tomllib.loads((folder / "suite.toml").read_text())["checks"][0]["extract"]

    def answers(name):
        rows = map(json.loads, (folder / name).read_text(encoding="utf-8").splitlines())
        return {r["id"]: (re.findall(pattern, r["output"]) or ["?"])[0].lower() for r in rows}

    march, june = answers("gpt-3.5-turbo-0301.jsonl"), answers("gpt-3.5-turbo-0613.jsonl")
    with (folder / "cases.csv").open(encoding="utf-8") as file:
        rows = [
            (r["class"], r["expected"].lower(), march[r["id"]], june[r["id"]])
            for r in csv.DictReader(file)
        ]
    found = trial_of(cli, rows)
    assert (found["verdict"], found["overall"]["delta"] > 0) == ("no-go", True)
    assert found["reasons"][0].startswith("class 'composite' regressed")
