"""Other tools' scores are kept, and compared like our own."""

import json
from pathlib import Path

import pytest

from tests.support.json_lines import write_lines


def means(found):
    return {one["name"]: (one["baseline"], one["candidate"]) for one in found.json["scores"]}


def gate(scores):
    Path("gate.toml").write_text(f"[gate.scores]\n{scores}\n")
    return "--suite", "gate.toml"


def test_plain_checks_add_no_scores(cli, shared):
    formats = shared / "formats"
    assert means(cli("compare", formats / "promptfoo/results.json", "--json")) == {}
    logs = (formats / "inspect" / f"model-{letter}.eval" for letter in "ab")
    assert means(cli("compare", *logs, "--json")) == {}


def test_promptfoos_assertions_metrics_and_total(cli, shared):
    lines = (shared / "formats/promptfoo/results.jsonl").read_text().splitlines()
    rows = [row for row in map(json.loads, lines) if row["gradingResult"]]
    for row in rows:
        score = 0.5 if row["promptIdx"] else 0.75
        row["gradingResult"]["componentResults"] += [
            {"pass": True, "score": score, "assertion": {"type": "similar"}},
            {"pass": True, "score": score, "assertion": {"type": "llm-rubric", "metric": "tone"}},
        ]
        row |= {"score": score, "namedScores": {"tone": 2 * score, "depth": 1}}
    path = write_lines(Path("results.jsonl"), rows)
    fell = dict.fromkeys(["overall", "similar", "tone"], (0.75, 0.5))
    assert means(cli("compare", path, "--intersect", "--json")) == fell | {"depth": (1, 1)}
    misspelt = cli("compare", path, "--intersect", "--json", *gate("tones = 0.1")).json
    assert "no case has that score on both sides" in misspelt["reasons"][1]


@pytest.fixture
def inspect_logs():
    for name, rating in ("old", 8), ("new", 3):
        scores = {"includes": {"value": "C"}, "rating": {"value": rating}}
        samples = [{"id": n, "input": f"q{n}", "epoch": 1, "scores": scores} for n in range(20)]
        log = {
            "version": 2,
            "status": "success",
            "eval": {"model": name, "task": "t"},
            "samples": samples,
        }
        Path(f"{name}.json").write_text(json.dumps(log))
    return "old.json", "new.json", "--json"


def test_inspects_scores_with_a_threshold_a_gate_or_another_scorer(cli, inspect_logs):
    assert "[gate.scores]" in cli("compare", *inspect_logs).err
    for options in ("--pass-score", 1), ("--scorer", "includes"), gate("rating = 1"):
        found = cli("compare", *inspect_logs, *options)
        assert means(found) == {"rating": (8, 3)}
    assert (found.json["verdict"], found.json["scores"][0]["scale"]) == ("no-go", [0, 8])


def test_a_results_file_may_list_scores(cli):
    def side(name, result):
        return write_lines(Path(name), [{"id": "a", "samples": [{"passed": True} | result]}])

    old = side("old.jsonl", {"scores": {"tone": 0.9, "note": "text"}})
    new = side("new.jsonl", {"scores": {"tone": 0.4}})
    assert means(cli("compare", old, new, "--json")) == {"tone": (0.9, 0.4)}
    result = {"check": "tone", "status": "pass", "reason": "", "score": 1}
    flat = side("flat.jsonl", {"results": [result | {"scale": [1, 1]}]})
    assert "two different ends" in cli("compare", old, flat).err
    other = side("other.jsonl", {"results": [result | {"scale": [1, 5]}]})
    unit = side("unit.jsonl", {"results": [result | {"scale": [0, 1]}]})
    assert [one["cases"] for one in cli("compare", unit, other, "--json").json["scores"]] == [0, 0]
