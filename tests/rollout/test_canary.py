import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.decisions.support import logged
from tests.support.documented import ROOT
from tests.support.json_lines import write_lines

FLAG = {"format": 1, "baseline": "old", "candidate": "new", "share": 0.25, "salt": "s"}


def traffic(**on_candidate):
    arms = [{"model": "new"} | on_candidate, *[{"model": "old"}] * 3]
    return [{"user": n, "passed": True} | arms[n % 4] for n in range(400)]


@pytest.fixture
def canary(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("flag.json").write_text(json.dumps(FLAG | {"updated_at": "2026-01-01T00:00:00Z"}))

    def check(rows, *options):
        write_lines(Path("app.jsonl"), rows)
        return cli("canary", "app.jsonl", "--flag", "flag.json", "--once", "--json", *options)

    return check


def share():
    return json.loads(Path("flag.json").read_text())["share"]


def test_a_breach_sets_the_flag_back_and_runs_the_command_once(canary):
    assert (canary(traffic()).code, share()) == (0, 0.25)
    failing = traffic(error="HTTP 500")
    assert (canary(failing, "--dry-run").code, share()) == (1, 0.25)
    done = canary(failing, "--on-rollback", "echo x >> ran")
    assert (done.code, done.json["rolled_back"], share()) == (1, True, 0)
    assert done.json["breach"].startswith("errors 100.0% against 0.0%")
    assert canary(failing, "--on-rollback", "echo x >> ran").code == 0
    assert Path("ran").read_text() == "x\n"


def test_unknown_figures_are_null_and_untested(canary):
    errors, checks, cost, _ = canary(traffic(passed=None, error="false")).json["metrics"]
    assert (errors["candidate"], checks["baseline"]) == (0, 0)
    assert checks["candidate"] is checks["evidence"] is cost["baseline"] is None


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"at": "2025-12-31T20:00:00Z"}, "from before this stage"),
        ({"ts": 1_700_000_000_000}, "from before this stage"),
        ({"internal": True}, "from internal users, who are not picked at random"),
    ],
)
def test_old_and_internal_lines_are_counted_and_left_out(canary, change, why):
    done = canary(traffic(error=True, **change) + traffic())
    assert (done.code, done.json["left_out"][why]) == (0, 100)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"at": "2025-12-30 20:00:00"}, "400 lines from before this stage, which began at 2026"),
        ({"internal": True}, "400 lines from internal users"),
        ({"model": "old"}, "400 lines from before the candidate's first request"),
    ],
)
def test_a_log_whose_lines_are_all_left_out_does_not_pass(canary, change, said):
    done = canary([row | change for row in traffic(error=True)])
    assert (done.code, said in done.err) == (2, True)


def test_users_logged_before_the_stage_are_still_compared(canary):
    earlier = [{"user": n, "model": "old", "passed": True} for n in range(400)]
    assert canary(earlier + traffic(passed="FALSE")).code == 1


def test_fields_can_be_renamed_and_bad_lines_are_named(canary):
    rows = [{"ctx": {"id": row.pop("user")}, "Model": row.pop("model")} | row for row in traffic()]
    done = canary(rows)
    assert done.code == 2
    assert "app.jsonl, line 1: the line has no user" in done.err
    rows[5:8] = [rows[5] | {"Model": "other"}, rows[6] | {"latency_ms": -1}, "text"]
    seen = canary(rows, "--map", "user=ctx.id").json
    assert (seen["requests"], seen["unreadable"]) == (398, 2)
    assert "latency_ms is not a usable number in 1 line" in seen["warnings"]
    assert "line 6: the model 'other' is neither 'old' nor 'new'" in "".join(seen["warnings"])


def test_an_error_counts_even_when_its_cost_is_unusable(canary):
    assert canary(traffic(error="timeout", cost_usd="free", model="NEW")).code == 1


def test_a_log_in_which_no_line_is_the_candidates_by_name_is_an_error(canary):
    done = canary(traffic(model="new-mini"))
    assert done.code == 2
    assert "neither 'old' nor 'new'" in done.err


@pytest.mark.parametrize("logged_as", ["new-2026-01-01", "openai:new", "new@20260101"])
def test_a_model_logged_with_its_date_or_provider_is_recognised(canary, logged_as):
    assert canary(traffic(model=logged_as, passed="fail")).code == 1


@pytest.mark.parametrize(
    ("fields", "code"),
    [({"status": 503}, 1), ({"status": "timeout"}, 1), ({"status": 200}, 0), ({"error": "ok"}, 0)],
)
def test_a_status_says_whether_a_request_failed(canary, fields, code):
    assert canary(traffic(**fields)).code == code


def test_a_null_output_is_graded_as_an_empty_answer(canary):
    Path("cases.csv").write_text("id,input\na,b\n")
    Path("suite.toml").write_text('cases = "cases.csv"\nchecks = [{ type = "is-json" }]\n')
    rows = [{"output": "{}"} | row for row in traffic(output=None)]
    assert canary(rows, "--suite", "suite.toml").code == 1


def test_a_mapped_path_that_is_never_found_is_named(canary):
    warnings = canary(traffic(), "--map", "error=ctx.eror").json["warnings"]
    assert "no line has had a value at --map error=ctx.eror" in warnings


@contextmanager
def running(*args):
    with subprocess.Popen([sys.executable, *args], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_demo_app_is_rolled_back_without_a_restart(cli, tmp_path, monkeypatch):
    ignored = shutil.ignore_patterns("model-flag.json", "requests.jsonl", "decisions.toml")
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/demo", tmp_path / "demo", ignore=ignored))
    with running("app.py", "--port", "0") as app:
        url = app.stdout.readline().split()[-1]
        suite = Path("suite.toml")
        suite.write_text(suite.read_text().replace("http://127.0.0.1:8401", url))
        assert cli("run", ".", "baseline", "candidate", "--json").json["verdict"] == "go"
        cli("decide", "latest", "go", "--by", "kim")
        cli("rollout", "plan")
        cli("rollout", "advance", "--to", "25%")
        with (
            running("-m", "tui_regress", "canary", "requests.jsonl", "--json") as canary,
            httpx.Client(base_url=url) as client,
        ):

            def served(users):
                tickets = ({"user": f"u{n}", "text": "WHERE IS MY PARCEL"} for n in users)
                return {client.post("/classify", json=t).json()["model"] for t in tickets}

            assert served(range(40)) == {"keywords-1", "keywords-2"}
            assert canary.poll() is None
            served(range(40, 300))
            report = json.loads(canary.communicate(timeout=150)[0])
            assert (canary.returncode, report["rolled_back"]) == (1, True)
            assert served(range(40)) == {"keywords-1"}
        assert app.poll() is None
    last = logged(Path())["rollout"][-1]
    assert (last["action"], last["by"], last["stage"]) == ("rollback", "canary", "25%")
    assert last["why"].startswith("failed checks 100.0% against 0.0%")
