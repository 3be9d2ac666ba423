import gzip
import json
import zipfile

import pytest

from tests.support.json_lines import write_lines
from tui_regress.files.json_values import walk

LOST = {"refund-02", "refund-05", "refund-06", "format-02"}
GAINED = {"refund-04", "format-03"}
ONCE = ((9, 7), LOST, GAINED, 1)
TWICE = ((8, 6), LOST | {"refund-03"}, GAINED | {"format-06"}, 2)


@pytest.mark.parametrize(
    ("arguments", "truth"),
    [
        (["promptfoo/results.json"], ONCE),
        (["promptfoo/results.jsonl"], ONCE),
        (["promptfoo/results-repeat2.json.gz"], TWICE),
        (["promptfoo/results-repeat2.json.gz", "--samples=1"], ONCE),
        (["inspect/model-a.eval", "inspect/model-b.eval"], TWICE),
        (["inspect/model-a.eval", "inspect/model-b.json.gz", "--samples=1"], ONCE),
        (
            ["promptfoo/results.json", "inspect/model-b.json.gz", "--baseline=openai:chat:model-a"],
            ONCE,
        ),
    ],
)
def test_real_files_give_their_known_outcomes(cli, shared, monkeypatch, arguments, truth):
    monkeypatch.chdir(shared / "formats")
    found = cli("compare", *arguments, "--json").json
    passed, lost, gained, errors = truth
    assert (found["baseline"]["passed"], found["candidate"]["passed"]) == passed
    assert (set(found["lost"]), set(found["gained"])) == (lost, gained)
    assert (found["baseline"]["errors"], found["candidate"]["errors"]) == (0, errors)
    assert {row["name"] for row in found["classes"]} == {"refund", "format"}
    assert found["baseline"]["cost_usd"] > 0
    assert 1 < found["baseline"]["latency_ms"]["p50"] < 1000
    rows = map(json.loads, cli("report", "latest", "-f", "jsonl").out.splitlines())
    failed = {(row["id"], s["cause"]) for row in rows for s in row["samples"] if "error" in s}
    assert failed == {("refund-06", "HTTP 500")}


def promptfoo_row(column, number, success=True, **more):
    return {
        "id": f"random-{column}-{number}",
        "promptIdx": column,
        "testIdx": number,
        "provider": {"id": "openai:m", "label": ""},
        "prompt": {"raw": f"wording {column} of {number}", "label": f"prompt {column}"},
        "testCase": {"vars": {"q": number}, "assert": [{"type": "equals", "value": "x"}]},
        "response": {"output": "x"},
        "gradingResult": {"pass": success, "reason": "why"},
        "success": success,
        "cost": 0,
    } | more


def test_promptfoo_tests_without_ids_pair_by_content(cli, tmp_path):
    old = write_lines(tmp_path / "old.jsonl", [promptfoo_row(0, 0), promptfoo_row(0, 1, False)])
    moved = [promptfoo_row(0, 1, False) | {"testIdx": 0}, promptfoo_row(0, 0) | {"testIdx": 1}]
    found = cli("compare", old, write_lines(tmp_path / "new.jsonl", moved), "--json").json
    assert (found["overall"]["cases"], found["lost"], found["gained"]) == (2, [], [])
    assert found["baseline"]["cost_usd"] is None


def test_two_promptfoo_prompts_are_two_sides_and_a_broken_grader_is_no_fail(cli, tmp_path):
    broken = {"pass": False, "reason": "503", "metadata": {"graderError": True}}
    second = promptfoo_row(1, 0, False, gradingResult={"componentResults": [broken]}, error="503")
    file = tmp_path / "out.json"
    file.write_text(json.dumps({"results": {"results": [second, promptfoo_row(0, 0)]}}))
    found = cli("compare", file, "--json").json
    assert found["baseline"]["name"] == "openai:m (prompt 0)"
    assert (found["candidate"]["errors"], found["candidate"]["ungraded"]) == (0, 1)


def inspect_log(path, scores, planned=None):
    header = {"task": "t", "model": path.stem, "dataset": {"sample_ids": planned or list(scores)}}
    samples = [
        {
            "id": name,
            "epoch": 1,
            "input": [{"id": path.stem, "role": "user", "content": [{"text": str(name)}]}],
            "scores": {scorer: {"value": value} for scorer, value in values.items()},
        }
        for name, values in scores.items()
    ]
    path.write_text(json.dumps({"version": 2, "eval": header, "samples": samples}, indent=1))
    return path


def test_an_inspect_score_between_pass_and_fail_needs_a_threshold(cli, tmp_path):
    old = inspect_log(
        tmp_path / "old.json", {1: {"f1": 0.9, "match": "C"}, 2: {"f1": 1, "match": True}}
    )
    new = inspect_log(
        tmp_path / "new.json", {1: {"f1": 0.5, "match": "C"}, 2: {"f1": 1, "match": "I"}}
    )
    assert "0.9, which is neither a pass nor a fail" in cli("compare", old, new).err
    assert cli("compare", old, new, "--pass-score", 0.6, "--json").json["lost"] == ["1", "2"]
    assert cli("compare", old, new, "--scorer", "match", "--json").json["lost"] == ["2"]
    assert "did you mean 'match'" in cli("compare", old, new, "--scorer", "mach").err


def test_samples_that_a_cancelled_eval_never_ran_are_not_dropped_unseen(cli, tmp_path):
    logs = [inspect_log(tmp_path / f"{n}.json", {"a": {"s": "C"}}, ["a", "b"]) for n in "xy"]
    refused = cli("compare", *logs)
    assert refused.code == 2
    assert "that its run never finished: 'b'" in refused.err
    assert cli("compare", *logs, "--intersect", "--json").json["overall"]["cases"] == 1


def test_damaged_files_are_named(cli, shared, tmp_path):
    whole = (shared / "formats/inspect/model-a.eval").read_bytes()
    damaged = {
        "cut.eval": whole[:5000],
        "flipped.eval": whole[:2000] + bytes(200) + whole[2200:],
        "cut.json": (shared / "formats/promptfoo/results.json").read_bytes()[:30_000],
        "cut.json.gz": gzip.compress(b'{"evalId": "x", "results": {"results": [')[:-9],
    }
    with zipfile.ZipFile(tmp_path / "other.eval", "w") as other:
        other.writestr("readme.txt", "not a log")
    for name, data in damaged.items():
        (tmp_path / name).write_bytes(data)
    for name in [*damaged, "other.eval"]:
        done = cli("compare", tmp_path / name, tmp_path / name)
        assert (done.code, name in done.err) == (2, True), done.err


def test_a_nested_list_is_walked_an_item_at_a_time(tmp_path):
    file = tmp_path / "big.json"
    file.write_text('{"a": [1], "b": {"rows": [\n{"x": 1},\n2], "c": {}}, "rows": []}')
    assert list(walk(file, [("b", "rows")])) == [
        (("a",), 1, [1]),
        (("b", "rows"), 2, {"x": 1}),
        (("b", "rows"), 3, 2),
        (("b", "c"), 3, {}),
        (("rows",), 3, []),
    ]


def test_an_inspect_agents_tool_calls_become_steps(cli, tmp_path):
    call = {"id": "t1", "function": "refund", "arguments": {"order": 7}}
    result = {"role": "tool", "function": "refund", "tool_call_id": "t1", "content": ""}
    path = inspect_log(tmp_path / "agent.json", {"a": {"s": "C"}})
    log = json.loads(path.read_text())
    log["samples"][0]["messages"] = [
        {"role": "assistant", "content": "An earlier turn.", "source": "input"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        result | {"error": {"message": "no such order"}},
        {"role": "assistant", "content": [{"type": "text", "text": "Sorry."}]},
    ]
    path.write_text(json.dumps(log))
    cli("compare", path, path)
    row = json.loads(cli("report", "latest", "--format", "jsonl").out.splitlines()[0])
    steps = [(s["kind"], s.get("arguments") or s["text"]) for s in row["samples"][0]["steps"]]
    assert steps == [
        ("tool_call", {"order": 7}),
        ("tool_result", "no such order"),
        ("text", "Sorry."),
    ]
