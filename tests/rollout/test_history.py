import pytest

from tests.decisions.support import run_suite, write_suite
from tests.support.json_lines import write_lines

pytestmark = pytest.mark.slow

SAME = {"cases": 100, "lost": 0, "gained": 0}


def model(history, name):
    return next(series for series in history["models"] if series["name"] == name)


def test_drift_is_measured_against_the_last_accepted_run(cli, tmp_path):
    assert cli("history", write_suite(tmp_path, **SAME), "--json").json["models"] == []
    first = run_suite(cli, tmp_path, **SAME)
    run_suite(cli, tmp_path, **SAME | {"lost": 2})
    assert cli("history", tmp_path).code == 0

    dropped = run_suite(cli, tmp_path, **SAME | {"lost": 20})
    done = cli("history", tmp_path, "--json")
    new = model(done.json, "new")
    assert (done.code, new["drift"]["against"]) == (1, first)
    assert [run["pass_rate"] for run in new["runs"]] == [1, 0.98, 0.8]
    assert new["drift"]["signs"][0].startswith("the pass rate moved −20.0 pt: 20 lost, 0 gained")
    assert model(done.json, "old")["drift"]["signs"] == []
    assert "█▇▁  80.0% to 100.0%" in cli("history", tmp_path).out

    cli("decide", dropped, "go", "--by", "kim", "--override", "accepted")
    run_suite(cli, tmp_path, **SAME | {"lost": 20})
    done = cli("history", tmp_path, "--json")
    assert (done.code, model(done.json, "new")["drift"]["against"]) == (0, dropped)


def test_cases_are_paired_by_content_as_the_suite_grows(cli, tmp_path):
    run_suite(cli, tmp_path, **SAME | {"lost": 30})
    cases = write_suite(tmp_path, cases=120, lost=30, gained=0) / "cases.jsonl"
    lines = cases.read_text().splitlines(keepends=True)
    lines[50] = lines[50].replace('"yes"', '"edited"')
    cases.write_text("".join(reversed(lines)))
    cli("run", tmp_path, "old", "new")
    drift = model(cli("history", tmp_path, "--json").json, "new")["drift"]
    assert (drift["cases"], drift["signs"]) == (99, [])


def test_changed_settings_or_checks_are_not_called_drift(cli, tmp_path):
    run_suite(cli, tmp_path, **SAME)
    stricter = '[[checks]]\ntype = "contains"\nvalue = "!"'
    run_suite(cli, tmp_path, **SAME, old="params = { temperature = 1 }", extra=stricter)
    cli("run", tmp_path, "old", "new", "--limit", "10")
    done = cli("history", tmp_path, "--json")
    assert done.code == 0
    assert sorted(len(series["runs"]) for series in done.json["models"]) == [1, 1, 2]
    assert "checks" in model(done.json, "new")["drift"]["caveat"]
    assert len(done.json["left_out"]) == 1


def test_a_slower_model_drifts_past_the_budget(cli, tmp_path):
    run_suite(cli, tmp_path, **SAME, extra="max_p95_increase = 0.5")
    slow = ({"id": f"c{n}", "output": "yes", "latency_ms": 400} for n in range(100))
    write_lines(tmp_path / "new.jsonl", slow)
    cli("run", tmp_path, "old", "new")
    done = cli("history", tmp_path)
    assert done.code == 1
    assert "! p95 latency" in done.out
