"""What release 0.2.0 added to the stored formats opens whole, and a newer format is refused."""

import csv
import json
import shutil
import tomllib
from pathlib import Path

import pytest

from tests.support.json_lines import write_lines
from tests.test_stored_formats import FIXTURES, as_format_99
from tui_regress.judge.labels import read_labels
from tui_regress.report.registry import FORMATS
from tui_regress.rollout.picker import pick_model_and_prompt
from tui_regress.store.runfile import RunFile
from tui_regress.suite.load import load_suite


@pytest.fixture(autouse=True)
def assistant(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / "release-0.2.0", tmp_path / "assistant"))
    Path("suite.toml.stored").rename("suite.toml")


def test_a_suite_keeps_its_settings_and_its_lock_covers_its_files(cli):
    suite = load_suite(".")
    gate, (talk, photo) = suite.spec.gate, suite.cases[-2:]
    assert (gate.measure, gate.scores) == ("mean", {"tone": 0.5})
    assert gate.class_tolerance == {"refund": 0.2}
    assert suite.spec.prompt.system == "You answer for a shop."
    assert (len(talk.turns), photo.attachments[0].media_type) == (2, "image/png")
    assert cli("cases", "check", ".", "--frozen").code == 0
    Path("system.md").write_text("Be rude.")
    changed = cli("cases", "check", ".", "--frozen")
    assert (changed.code, "system.md" in changed.out + changed.err) == (2, True)


def test_a_run_alone_keeps_its_scores_turns_image_and_explanations(cli, tmp_path, monkeypatch):
    image = Path("receipt.png").read_bytes()
    path = Path(shutil.move("run.sqlite", tmp_path))
    monkeypatch.chdir(tmp_path)
    shutil.rmtree("assistant")
    found = cli("report", path, "--json").json
    assert (found["verdict"], found["lost"]) == ("inconclusive", ["t0", "t2"])
    assert [(one["baseline"], one["candidate"]) for one in found["scores"]] == [(3, 5)]
    assert (found["reviewed"]["explained"], found["reviewed"]["must_fix"]) == (2, 1)
    with RunFile(path) as run:
        assert run.case(4).turns[1].expected == "billing"
        assert run.case(5).attachments[0].read() == image


@pytest.mark.parametrize("alone", [False, True])
def test_a_trial_keeps_its_reviews(cli, alone):
    if alone:
        for name in ("reviews.jsonl", "log.jsonl", "suite.toml"):
            Path(name).unlink()
    found = cli("report", "trial.sqlite", "--json").json
    assert (sorted(found["lost"]), found["gained"]) == (["r0", "r2"], ["r1"])
    assert [found["trial"][key] for key in ("cases", "reviewed", "waiting")] == [6, 3, 0]


def test_a_run_against_a_commit_keeps_that_commits_prompt_and_gate(cli):
    found = cli("report", "pull-request.sqlite", "--json").json
    assert "-Repeat the question.\n+RUIN every answer." in found["prompt_diff"]
    assert found["baseline_ref"]["changes"][-1] == "2 cases removed (c0, c1)"
    assert found["baseline_ref"]["verdict_under_its_gate"] == "no-go"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "said"),
    [("run", "sales"), ("trial", "sales"), ("pull-request", "wrong")],
)
def test_each_run_renders_in_every_format(cli, name, said):
    reports = {form: cli("report", f"{name}.sqlite", "--format", form) for form in FORMATS}
    assert {done.code for done in reports.values()} == {0}
    assert all(said in reports[form].out for form in ("html", "md", "csv", "jsonl"))


def test_the_journals_carry_to_a_new_run_and_a_new_trial(cli):
    found = cli("run", ".", "old", "new", "--json").json
    assert (found["reviewed"]["explained"], found["reviewed"]["must_fix"]) == (2, 1)
    trial = cli("trial", "log.jsonl", "new", "--suite", ".", "--json").json["trial"]
    assert (trial["reviewed"], trial["waiting"]) == (3, 0)


def test_scored_labels_are_measured_by_the_stored_rulings(cli):
    labels = read_labels(Path("labels.jsonl"))
    assert sorted(label.value for label in labels) == ["2", "2", "4", "4"]
    measured = cli("calibrate", ".", "--no-calls", "--json").json
    assert (measured["n"], measured["kappa"]) == (4, pytest.approx(2 / 3))


def test_a_decision_log_is_listed_whole_and_appended_to(cli):
    entries = {one["decision"]: one for one in cli("log", "--log=decisions.toml", "--json").json}
    go = entries["go"]
    assert (go["accepted_must_fix"], go["scores"][0]["delta"]) == (["t2"], 2)
    assert ("Be brief." in go["prompt_diff"], go["judges"][0]["trusted"]) == (True, False)
    assert entries["no-go"]["trial"]["reviewers"] == ["example"]
    before = Path("decisions.toml").read_bytes()
    assert cli("rollout", "advance", "--by", "example").code == 0
    after = Path("decisions.toml").read_bytes()
    assert after.startswith(before)
    assert tomllib.loads(after.decode())["rollout"][-1]["stage"] == "100%"
    assert "Be brief." in json.dumps(pick_model_and_prompt("model-flag.json", "anyone", "other"))


def test_a_flag_gives_each_model_its_own_prompt():
    picks = [pick_model_and_prompt("model-flag.json", f"u{n}", "other") for n in range(20)]
    assert {(model, prompt["system"]) for model, prompt in picks} == {
        ("old", "You answer for a shop."),
        ("new", "You answer for a shop. Be brief."),
    }


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("trial.sqlite", "review trial.sqlite --export sheet.csv"),
        ("explanations.jsonl", "explain run.sqlite t0 --kind noise --note chance --by example"),
        ("suite.lock", "cases freeze ."),
        ("labels.jsonl", "calibrate ."),
        ("calibrations.jsonl", "calibrate ."),
        ("decisions.toml", "decide trial.sqlite no-go --by example"),
        ("model-flag.json", "rollout advance --by example"),
    ],
)
def test_a_newer_file_is_refused_and_left_untouched(cli, name, command):
    as_format_99(Path(name))
    before = Path(name).read_bytes()
    done = cli(*command.split())
    assert done.code == 2
    assert all(words in done.err for words in (name, "format 99", "upgrade"))
    assert Path(name).read_bytes() == before


def test_newer_reviews_are_named_and_never_added_to(cli):
    as_format_99(journal := Path("reviews.jsonl"))
    before = journal.read_bytes()
    found = cli("trial", "log.jsonl", "new", "--suite", ".", "--json").json
    assert (found["trial"]["reviewed"], "format 99; upgrade" in str(found["notices"])) == (0, True)
    cli("review", "latest", "--export", "sheet.csv")
    with Path("sheet.csv").open(encoding="utf-8-sig") as sheet:
        rows = [row | {"right": "both"} for row in csv.DictReader(sheet)]
    write_lines(Path("filled.jsonl"), rows)
    done = cli("review", "latest", "--import", "filled.jsonl", "--by", "example")
    assert (done.code, "format 99; upgrade" in done.err, journal.read_bytes()) == (2, True, before)
