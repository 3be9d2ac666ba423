import tomllib
from datetime import UTC, date, datetime, timedelta

import pytest

from tests.decisions.support import GO, INCONCLUSIVE, NO_GO, logged, run_suite
from tests.support.json_lines import write_lines

pytestmark = pytest.mark.slow


def test_an_entry_holds_what_an_audit_needs(cli, tmp_path):
    settings = "retires_on = 2099-06-30\nparams = { temperature = 0 }"
    run = run_suite(cli, tmp_path, **NO_GO, old=settings, extra="max_p95_increase = 0.5")
    cli("explain", run, "c0", "c1", "--kind", "bad-case", "--note", "outdated", "--by", "kim")
    done = cli(
        "decide", run, "go-with-conditions", "--by", "kim", "--override", "the old one retires",
        "--condition", "fix the prompt", "--owner", "payments", "--due", "in 2 weeks",
    )  # fmt: skip
    assert done.code == 0
    (entry,) = logged(tmp_path)["decision"]
    assert {k: entry[k] for k in ("format", "decision", "by", "run", "revision", "verdict")} == {
        "format": 1,
        "decision": "go-with-conditions",
        "by": "kim",
        "run": run,
        "revision": 1,
        "verdict": "no-go",
    }
    assert abs(entry["at"] - datetime.now(UTC)) < timedelta(minutes=10)
    assert (entry["baseline"], entry["candidate"]) == ("recorded:old.jsonl", "recorded:new.jsonl")
    assert entry["override"] == "the old one retires"
    due = date.today() + timedelta(14)
    assert entry["conditions"] == [{"text": "fix the prompt", "owner": "payments", "due": due}]
    assert len(entry["suite"]["hash"]) == 64
    assert (entry["gate"]["agreed_by"], entry["gate"]["tolerance"]) == ("platform team", 0.02)
    assert entry["overall"]["interval"] == pytest.approx([-0.1027, -0.0208], abs=5e-5)
    classes = [(c["name"], c["lost"], c["gained"]) for c in entry["classes"]]
    assert classes == [("a", 14, 5), ("b", 14, 5)]
    baseline = entry["sides"]["baseline"]
    assert (baseline["platform"], baseline["params"]) == ("recorded", {"temperature": 0})
    assert (baseline["cost_usd"], baseline["latency_p95_ms"]) == (0.3, 100)
    assert entry["budgets"][0]["ratio"] == 1.2
    assert entry["explanations"] == [
        {"kind": "bad-case", "note": "outdated", "by": "kim", "count": 2, "cases": ["c0", "c1"]}
    ]
    assert entry["stages"] == ["internal", "5%", "25%", "100%"]
    assert entry["rollback"] == {"id": "recorded:old.jsonl", "retires_on": date(2099, 6, 30)}


def test_each_rule_refuses_and_writes_nothing(cli, tmp_path):
    run_suite(cli, tmp_path, **NO_GO)
    over, condition = ["--override", "x"], ["--condition", "x", "--owner", "y"]
    for args, said in [
        (["go"], "needs --override"),
        (["go", "--override", " "], "needs --override"),
        (["og"], "go, go-with-conditions or no-go"),
        (["no-go", "--by", " "], "who decided"),
        (["go-with-conditions", *over], "--condition TEXT"),
        (["go-with-conditions", *over, *condition], "one --due"),
        (["go-with-conditions", *over, *condition, "--due", "2020-01-01"], "has passed"),
        (["go-with-conditions", *over, *condition, "--due", "03/04/2099"], "either way"),
        (["go", *over, *condition, "--due", "friday"], "recorded as go-with-conditions"),
        (["go", *over, "--stages", "25,5,100"], "must rise"),
    ]:
        done = cli("decide", "latest", "--by", "kim", *args)
        assert (done.code, done.out) == (2, ""), args
        assert said in done.err
    assert not (tmp_path / "decisions.toml").exists()
    assert cli("decide", "latest", "No Go", "--by", "kim").code == 0
    assert "rollback" not in logged(tmp_path)["decision"][0]


def test_going_ahead_over_inconclusive_records_the_risk(cli, tmp_path):
    run_suite(cli, tmp_path, **INCONCLUSIVE)
    entry = cli("decide", "latest", "go", "--by", "kim", "--override", "typed", "--json").json
    assert entry["accepted_risk"] == "a drop of up to 2.8 pt is not ruled out"
    assert (entry.get("override"), entry["note"]) == (None, "typed")
    assert "accepted_risk" not in cli("decide", "latest", "no-go", "--by", "kim", "--json").json


def test_a_decision_cites_its_revision_and_flags_an_edited_gate(cli, tmp_path):
    run_suite(cli, tmp_path, **INCONCLUSIVE)
    with (tmp_path / "suite.toml").open("a") as suite:
        suite.write("tolerance = 0.1\n")
    cli("regrade", "latest")
    entry = cli("decide", "latest", "go", "--by", "kim", "--json").json
    assert entry["revision"] == 2
    assert "gate" in " ".join(entry["edited_after_run"])
    assert "gate" in cli("log").out


def test_a_dry_run_prints_the_entry_only(cli, tmp_path):
    run_suite(cli, tmp_path, **GO)
    printed = cli("decide", "latest", "go", "--by", "kim", "--dry-run").out
    assert tomllib.loads(printed)["decision"][0]["verdict"] == "go"
    assert not (tmp_path / "decisions.toml").exists()


def test_imported_results_are_logged_in_the_home_with_unknowns_left_out(cli, tmp_path, home):
    rows = [{"id": str(n), "samples": [True]} for n in range(200)]
    cli("compare", write_lines(tmp_path / "a.jsonl", rows), write_lines(tmp_path / "b.jsonl", rows))
    cli("decide", "latest", "go", "--by", "kim")
    assert "cost_usd" not in logged(home)["decision"][0]["sides"]["candidate"]
    cli("decide", "latest", "no-go", "--by", "sam", "--log", tmp_path / "decisions.toml")
    assert [d["by"] for d in cli("log", "--log", tmp_path / "decisions.toml", "--json").json] == [
        "sam"
    ]


def test_log_lists_newest_first_and_reports_a_broken_log(cli, tmp_path, home, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_suite(cli, tmp_path / "one", **GO)
    cli("decide", "latest", "no-go", "--by", "first\x1b[2J")
    cli("decide", "latest", "go", "--by", "second")
    with (tmp_path / "one" / "decisions.toml").open("a") as file:
        file.write('\n[[decision]]\ndecision = "No Go"\nat = "3 Mar 2020"\nconditions = "ask"\n')
    listed = cli("log", "one", "--json").json
    assert [entry.get("by") for entry in listed] == ["second", "first\x1b[2J", None]
    (home / "decisions.toml").write_text("# ours\n[[decision]\n")
    done = cli("log")
    assert done.code == 2
    assert "decisions.toml, line 2: not valid TOML" in done.err
    assert "2020-03-03 00:00 UTC  NO-GO" in done.out
    assert "\x1b" not in done.out


def test_explaining_a_group_clears_the_condition(cli, tmp_path):
    run_suite(cli, tmp_path, cases=300, lost=3, gained=9)
    (group,) = cli("explain", "latest", "--json").json
    assert group["cases"] == ["c0", "c1", "c2"]
    one = cli("explain", "latest", "c1", "--kind", "Must Fix", "--note", "wrong", "--json").json
    assert (one["explained"], one["must_fix"], one["verdict"]) == (1, 1, "go-with-conditions")
    for args, said in [
        (["c9", "--kind", "noise", "--note", "x"], "not a lost case"),
        (["c0", "--kind", "nois", "--note", "x"], "did you mean 'noise'"),
        (["c0", "--kind", "noise"], "needs a --note"),
        (["--group", "2", "--kind", "noise", "--note", "x"], "no group '2'"),
    ]:
        assert said in cli("explain", "latest", *args).err
    done = cli("explain", "latest", "--group", "1", "--kind", "noise", "--note", "reworded")
    assert "3 of 3 lost cases explained; the verdict is go." in done.out


def test_runs_lists_verdicts_and_unreadable_files(cli, tmp_path, home):
    assert cli("runs", "--json").json == []
    first = run_suite(cli, tmp_path / "one", **NO_GO)
    second = run_suite(cli, tmp_path / "two", **GO, name="other")
    (home / "runs" / "20200101-0000-torn.sqlite").write_bytes(b"not a database" * 100)
    listed = cli("runs", "--json").json
    assert [(run["id"], run["state"]) for run in listed] == [
        (second, "finished"),
        (first, "finished"),
        ("20200101-0000-torn", "unreadable"),
    ]
    figures = {"name": "new", "verdict": "no-go", "cases": 300, "lost": 28, "gained": 10}
    assert listed[1]["candidates"] == [figures]
    _, row = cli("runs", "--suite", "bot").out.splitlines()
    assert row.split()[:6] == [first, "finished", "no-go", "300", "28", "10"]
    assert "older runs" in cli("runs", "--limit", "1").err
