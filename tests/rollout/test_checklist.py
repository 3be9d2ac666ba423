from datetime import date, timedelta
from pathlib import Path

from tests.decisions.support import run_suite, write_suite
from tests.support.json_lines import write_lines


def checklist(cli, run="latest"):
    return {item["key"]: item for item in cli("rollout", "checklist", run, "--json").json}


def test_the_checklist_follows_a_migration_from_run_to_full_rollout(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_suite(cli, tmp_path, cases=300, lost=2, gained=9, extra="max_p95_increase = 0.1")
    statuses = {key: item["status"] for key, item in checklist(cli).items()}
    assert statuses == {
        **dict.fromkeys(["pinned", "noise", "judge", "prompt", "conditions"], "not-needed"),
        **dict.fromkeys(["lost", "decision", "shadow", "rehearsal", "stages"], "todo"),
        "thresholds": "done",
        "run": "done",
        "budgets": "failed",
    }
    condition = "--condition faster --owner sam --due 1w"
    for command, changes in [
        ("explain latest --group 1 --kind must-fix --note x", {"lost": "warning"}),
        ("explain latest --group 1 --kind noise --note x", {"lost": "warning"}),  # None is read.
        (
            f"decide latest go-with-conditions --by kim {condition}",
            {"decision": "done", "conditions": "todo"},
        ),
        ("rollout plan", {}),
        ("rollout rollback", {"stages": "warning"}),
        ("rollout advance", {"stages": "todo"}),
        ("rollout rollback", {"rehearsal": "done", "stages": "warning"}),
        ("rollout advance --to 100", {"stages": "done"}),
        ("rollout resolve 1", {"conditions": "done"}),
    ]:
        assert cli(*command.split()).code == 0
        statuses |= changes
        assert {key: item["status"] for key, item in checklist(cli).items()} == statuses, command
    Path("decisions.toml").write_text("[[decision]\n")
    assert "line 1: not valid TOML" in checklist(cli)["decision"]["detail"]


def test_live_models_get_pins_a_noise_floor_and_a_retirement_date(cli, tmp_path, model_server):
    write_suite(tmp_path, cases=4, lost=0, gained=0)
    retires = date.today() + timedelta(90)
    with (tmp_path / "suite.toml").open("a") as suite:
        suite.write(f'[models.live]\nid = "openai:acme-2026-01-01"\nretires_on = {retires}\n')
    cli("run", tmp_path, "live", "openai:acme-latest")
    items = checklist(cli)
    assert items["pinned"]["status"] == "warning"
    assert "acme-latest can come to mean" in items["pinned"]["detail"]
    assert "in 90 days" in items["pinned"]["detail"]
    assert items["noise"]["next_step"].endswith("live openai:acme-latest --noise-floor")
    cli("run", tmp_path, "live", "openai:acme-2026-06-01", "--noise-floor")
    assert [checklist(cli)[key]["status"] for key in ("pinned", "noise")] == ["done", "done"]


def test_a_shadow_run_of_the_same_two_models_counts(cli, tmp_path, model_server):
    forbids = '[[checks]]\ntype = "not-contains"\nvalue = "sorry"'
    write_suite(tmp_path, cases=4, lost=0, gained=0, extra=forbids)
    model_server.respond = lambda call: "sorry" if call.model == "worse" else "yes"
    log = write_lines(tmp_path / "log.jsonl", [{"input": n, "output": "yes"} for n in "abcdefgh"])
    run = cli("run", tmp_path, "openai:old", "openai:worse", "--json").json["run"]
    for candidate, status in ("openai:other", "todo"), ("openai:worse", "failed"):
        cli("shadow", tmp_path, "openai:old", candidate, "--from", log, "--once")
        shadow = checklist(cli, run)["shadow"]
        assert shadow["status"] == status
    assert shadow["detail"] == "no-go on 8 pairs, 8 lost"


def test_an_unmeasured_judge_is_left_to_do(cli, tmp_path, model_server):
    judged = '[[checks]]\ntype = "llm-rubric"\nvalue = "polite"\n[judge]\nmodel = "openai:judge"'
    model_server.respond = lambda call: '{"reason": "fine", "pass": true}'
    run = run_suite(cli, tmp_path, cases=4, lost=0, gained=0, extra=judged)
    judge = checklist(cli)["judge"]
    assert (judge["status"], judge["next_step"]) == ("todo", f"tui-regress label {run}")
