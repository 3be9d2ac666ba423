import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.interchange.support import counted, results
from tests.support.json_lines import write_lines
from tui_regress.errors import UserError
from tui_regress.interchange import importing
from tui_regress.interchange.samples import SAMPLE_KEYS, read_sample


def stored_runs(home):
    return sorted(path.name for path in (home / "runs").glob("*"))


def test_the_four_class_example_is_blocked_by_one_class(cli, tmp_path):
    files = counted(
        tmp_path,
        {
            "cancel_timing": (33, 3, 2, 2),
            "output_format": (40, 0, 8, 2),
            "refund_policy": (24, 1, 0, 0),
            "tool_arguments": (44, 12, 1, 3),
        },
    )
    gate = tmp_path / "gate.toml"
    gate.write_text(
        "[gate.thresholds]\ncancel_timing = 0.85\noutput_format = 0.95\n"
        "refund_policy = 1.0\ntool_arguments = 0.9\n"
    )
    done = cli("compare", *files, "--suite", gate, "--json")
    assert (done.code, done.json["verdict"]) == (1, "no-go")
    assert done.json["overall"]["interval"] == pytest.approx([-0.0901, 0.0312], abs=1e-4)
    rows = {
        c["name"]: (round(c["p"], 4), c["result"], c["below_threshold"])
        for c in done.json["classes"]
    }
    assert rows == {
        "cancel_timing": (1.0, "no-change", False),
        "output_format": (0.0078, "improvement", False),
        "refund_policy": (1.0, "no-change", True),
        "tool_arguments": (0.0034, "regression", True),
    }
    assert cli("report", done.json["run"], "--json").json == done.json


@pytest.mark.parametrize(
    ("counts", "verdict", "code", "strict_code"),
    [
        ((262, 28, 10, 0), "no-go", 1, 1),
        ((294, 4, 2, 0), "inconclusive", 0, 3),
        ((20, 0, 0, 0), "inconclusive", 0, 3),
        ((190, 0, 0, 10), "go", 0, 0),
    ],
)
def test_the_verdict_sets_the_exit_code(cli, tmp_path, counts, verdict, code, strict_code):
    files = counted(tmp_path, {"all": counts})
    done = cli("compare", *files, "--json")
    assert (done.json["verdict"], done.code) == (verdict, code)
    assert cli("compare", *files, "--strict").code == strict_code


def test_cases_pair_by_id_and_an_empty_list_is_a_fail(cli, tmp_path):
    old = results(tmp_path / "old.jsonl", {"a": [True, True], "b": [False], 12: [True]})
    new = results(tmp_path / "new.jsonl", {"12": [True], "b": [True], "a": []})
    found = cli("compare", old, new, "--json").json
    assert (found["lost"], found["gained"], found["overall"]["cases"]) == (["a"], ["b"], 3)
    assert found["notices"] == ["new has no samples for 1 case; each is a fail."]
    assert found["baseline"]["cost_usd"] is None
    assert found["baseline"]["latency_ms"] is None


def test_differing_cases_are_refused_unless_intersected(cli, tmp_path, home):
    def side(name, inputs):
        rows = [{"id": i, "input": text, "samples": [True]} for i, text in inputs.items()]
        return write_lines(tmp_path / name, rows)

    old = side("old.jsonl", {"a": "one", "b": "two", "c": "three"})
    new = side("new.jsonl", {"b": "two", "d": "four", "c": "three, reworded"})
    refused = cli("compare", old, new)
    assert refused.code == 2
    assert "old.jsonl, line 1: old has 1 case that new lacks: 'a'" in refused.err
    assert "new.jsonl, line 2: new has 1 case that old lacks: 'd'" in refused.err
    assert "new.jsonl, line 3: new has 1 case with another input: 'c'" in refused.err
    assert stored_runs(home) == []
    assert cli("compare", old, new, "--intersect", "--json").json["overall"]["cases"] == 1
    for name in ("text", "md", "html", "json", "junit", "jsonl", "csv"):
        assert "compared only the 1 shared case" in cli("report", "latest", "-f", name).out, name


def test_another_class_is_another_case(cli, tmp_path):
    old = results(tmp_path / "old.jsonl", {"a": [True]}, failure_class="refund")
    new = results(tmp_path / "new.jsonl", {"a": [True]}, failure_class="cancel")
    done = cli("compare", old, new, "--intersect")
    assert done.code == 2
    assert "with another class: 'a'" in done.err


def test_unequal_sample_counts_need_samples(cli, tmp_path):
    old = results(tmp_path / "old.jsonl", {"a": [True], "b": [True]})
    new = results(tmp_path / "new.jsonl", {"a": [True, False], "b": [False, True]})
    for options in ([], ["--intersect"], ["--samples", 2]):
        refused = cli("compare", old, new, *options)
        assert refused.code == 2
        assert "--samples 1 takes the first 1" in refused.err
    found = cli("compare", old, new, "--samples", 1, "--json").json
    assert found["lost"] == ["b"]
    assert "first 1 sample" in found["notices"][0]


def test_errors_and_figures_are_kept_apart_from_failures(cli, tmp_path):
    good = {"passed": True, "output": "x", "latency_ms": 100, "cost_usd": 0.5}
    old = results(tmp_path / "old.jsonl", {name: [good] for name in "abcd"})
    new = results(
        tmp_path / "new.jsonl",
        {
            "a": [good | {"latency_ms": 300}],
            "b": [{"error": "HTTP 500 from the provider"}],
            "c": [{"passed": None}],
            "d": [{"passed": "false"}],
        },
    )
    found = cli("compare", old, new, "--json").json
    assert found["lost"] == ["b", "c", "d"]
    assert (found["candidate"]["errors"], found["candidate"]["ungraded"]) == (1, 1)
    assert found["baseline"]["cost_usd"] == 2
    assert found["candidate"]["latency_ms"]["p50"] == 300


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "wide.jsonl",
            '{"id":"a","baseline":[true],"candidate":[false]}\n'
            '{"id":"b","baseline":[false],"candidate":[true]}',
        ),
        ("wide.csv", "Results\n\nID;Baseline;Candidate\r\na;PASS;fail\r\nb;0;TRUE\r\n"),
        ("lists.csv", 'id,baseline,candidate\na,"[True, True]","[True, False]"\nb,[],[true]\n'),
        (
            "sides.csv",
            "id,side,passed\na,Candidate,no\nb,candidate,yes\na,baseline,yes\nb,baseline,no\n",
        ),
        (
            "models.csv",
            "id,model,sample,passed\na,x,2,1\na,x,1,1\na,y,1,1\na,y,2,0\nb,x,1,0\nb,y,1,1\n",
        ),
        (
            "list.json",
            '[\n{"id":"a","baseline":true,"candidate":false},\n'
            '{"id":"b","baseline":0,"candidate":1}]',
        ),
    ],
)
def test_one_file_may_hold_both_sides(cli, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    found = cli("compare", tmp_path / name, "--json").json
    assert (found["lost"], found["gained"]) == (["a"], ["b"])


def test_several_candidates_and_choosing_sides(cli, tmp_path):
    rows = [{"id": "a", "model": m, "samples": [m != "y"]} for m in "xyz"]
    file = write_lines(tmp_path / "all.jsonl", rows)
    assert [one["lost"] for one in cli("compare", file, "--json").json] == [["a"], []]
    chosen = cli("compare", file, "--baseline", "y", "--candidate", "z", "--json").json
    assert (chosen["baseline"]["model"], chosen["gained"]) == ("y", ["a"])
    assert "choose one with --candidate" in cli("compare", file, file).err


def test_files_with_one_name_are_told_apart_by_folder(cli, tmp_path):
    for folder in ("main", "branch"):
        (tmp_path / folder).mkdir()
        results(tmp_path / folder / "out.jsonl", {"a": [True]})
    done = cli("compare", tmp_path / "main/out.jsonl", tmp_path / "branch/out.jsonl")
    assert "from main/out.jsonl to branch/out.jsonl" in " ".join(done.out.split())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "a", "samples": [true]}', "already used on line 1"),
        ('{"samples": [true]}', 'needs an "id"'),
        ('{"id": "b", "smaples": [true]}', "is it 'smaples'?"),
        ('{"id": "b", "samples": null}', "samples is empty"),
        ('{"id": "Total", "passed": "", "cost_usd": "2.5"}', "passed is empty"),
        ('{"id": "b", "samples": [null]}', "a sample must be"),
        ('{"id": "b", "samples": [0.7]}', "write true or false"),
        ('{"id": "b", "samples": [{"output": "x"}]}', 'needs "passed"'),
        ('{"id": "b", "samples": [{"passed": true, "cost_usd": -1}]}', "cost_usd is -1"),
        ('{"id": "b", "samples": [{"passed": true, "latency_ms": 1e99}]}', "latency_ms is 1e+99"),
        ('{"id": "b", "samples": [{"passed": true, "steps": [3]}]}', "steps.0"),
        ('{"id": "b", "samples": [{"passed": true, "status": "fail"}]}', "disagree"),
        ('{"id": "b", "samples": [true], "schema": 2}', "upgrade tui-regress"),
        ('{"id": "b", "samples": [true', "not valid JSON"),
        (json.dumps({"id": "b", "samples": [True] * 1001}), "limit of 1,000 samples"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_row_names_its_line(cli, tmp_path, home, line, cause):
    good = results(tmp_path / "good.jsonl", {"a": [True]})
    bad = tmp_path / "bad.jsonl"
    bad.write_text(good.read_text() + line + "\n")
    done = cli("compare", good, bad)
    assert (done.code, done.out) == (2, "")
    assert "bad.jsonl, line 2: " in done.err
    assert cause in done.err
    assert stored_runs(home) == []


def test_nothing_to_compare_is_bad_input(cli, tmp_path):
    good = results(tmp_path / "good.jsonl", {"a": [True]})
    unanswered = results(tmp_path / "unanswered.jsonl", {"a": []})
    (tmp_path / "empty.jsonl").touch()
    assert "holds no results" in cli("compare", good, tmp_path / "empty.jsonl").err
    assert "no such file" in cli("compare", good, tmp_path / "absent.jsonl").err
    assert "one side only" in cli("compare", good).err
    assert "every sample list is empty" in cli("compare", unanswered, unanswered).err


def test_a_misspelt_threshold_is_refused(cli, tmp_path):
    files = counted(tmp_path, {"refund": (1, 0, 0, 0)})
    (tmp_path / "gate.toml").write_text("[gate.thresholds]\nrefnud = 1.0\n")
    done = cli("compare", *files, "--suite", tmp_path / "gate.toml")
    assert done.code == 2
    assert "gate.toml, line 2: no case has the class 'refnud'" in done.err


def test_an_interrupted_import_leaves_no_run(cli, tmp_path, home, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(importing.bulk, "add_answers", interrupt)
    assert cli("compare", *counted(tmp_path, {"all": (3, 0, 0, 0)})).code == 130
    assert stored_runs(home) == []


def test_cases_keep_their_order_across_batches(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "_BATCH_ANSWERS", 3)
    found = cli("compare", *counted(tmp_path, {"x": (2, 3, 1, 1)}), "--json").json
    assert (found["lost"], found["gained"]) == (["x-1-0", "x-1-1", "x-1-2"], ["x-2-0"])


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from([*SAMPLE_KEYS, "steps", "results"]), inner, max_size=4)
    ),
)


@given(JSON)
def test_only_a_stated_pass_reads_as_one(value):
    try:
        sample = read_sample(value)
    except UserError:
        return
    if sample is True or (sample and sample.grade.status == "pass"):
        stated = [value.get("passed"), value.get("status")] if isinstance(value, dict) else [value]
        assert any(item == 1 or isinstance(item, str) for item in stated)


def test_a_differing_class_is_named_on_both_sides(cli, tmp_path):
    old = results(tmp_path / "old.jsonl", {"a": [True]}, failure_class="refund")
    new = results(tmp_path / "new.jsonl", {"a": [True]}, failure_class="Refund")
    assert "'Refund' here and 'refund' on the baseline" in cli("compare", old, new).err


def test_an_export_brings_its_gate_and_a_replaced_gate_is_flagged(cli, tmp_path):
    files = counted(tmp_path, {"refund": (9, 1, 0, 0)})
    strict, lax = tmp_path / "strict.toml", tmp_path / "lax.toml"
    strict.write_text("[gate.thresholds]\nrefund = 1.0\n")
    lax.write_text("[gate]\ntolerance = 0.9\n")
    for gate in (strict, lax):
        cli("compare", *files, "--suite", gate)
        cli("report", "latest", "-o", gate.with_suffix(".jsonl"))
    exports = [strict.with_suffix(".jsonl"), lax.with_suffix(".jsonl")]
    again = cli("compare", exports[0], "--json").json
    assert (again["verdict"], again["notices"]) == ("no-go", ["The gate came with strict.jsonl."])
    relaxed = cli("compare", exports[0], "--suite", lax, "--json").json
    assert relaxed["verdict"] == "go-with-conditions"
    assert "not the one that strict.jsonl was run under" in relaxed["notices"][0]
    mixed = cli("compare", *exports, "--baseline", "old", "--candidate", "new")
    assert (mixed.code, "give one with --suite" in mixed.err) == (2, True)


@pytest.mark.parametrize(
    ("failed", "verdict"),
    [
        ({"error": "HTTP 500"}, "incomplete"),
        ({"error": "expected 4", "output": "5"}, "go"),
        ({"error": "expected 4", "status": "fail"}, "go"),
    ],
)
def test_a_failed_call_that_is_also_marked_as_not_passed_is_an_error(
    cli, tmp_path, failed, verdict
):
    old = {f"c{n}": [{"passed": False} | failed if n < 20 else True] for n in range(100)}
    files = (
        results(tmp_path / "old.jsonl", old),
        results(tmp_path / "new.jsonl", {name: [True] for name in old}),
    )
    assert cli("compare", *files, "--json").json["verdict"] == verdict
