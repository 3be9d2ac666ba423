"""Explanations outlive their run, join through git, and never hide a must-fix."""

import shutil

import pytest

from tests.judge.support import edit
from tests.support.json_lines import write_lines
from tests.team.support import CASES, record_answers, write_suite
from tui_regress.records import Explanation
from tui_regress.store import notes
from tui_regress.store.listing import find_run
from tui_regress.store.runfile import RunFile


@pytest.fixture
def run(ann, cli):
    write_suite(ann.evals)
    return lambda new="new", *more: cli("run", "evals", "old", new, "--json", *more).json


@pytest.fixture
def explain(cli):
    def call(kind, *what, by="ann", run="latest"):
        done = cli("explain", run, *what, "--kind", kind, "--note", f"{kind} to {by}", "--by", by)
        assert done.code == 0, done.err
        return done

    return call


@pytest.fixture
def said(cli):
    """By case: its kind, author and the run that it is carried from."""

    def call(which="explanations", run="latest"):
        return {
            case: (one["kind"], one["by"], one["carried_from"])
            for group in cli("explain", run, "--json").json
            for case, one in group[which].items()
        }

    return call


def verdict(cli, run="latest"):
    return cli("report", run, "--json").json["verdict"]


def test_a_rerun_carries_them_and_a_changed_answer_is_open_again(ann, cli, run, explain, said):
    first = run()["run"]
    assert str(ann.evals / "explanations.jsonl") in explain("accepted", "c0", "c1").err
    assert "right" not in (ann.evals / "explanations.jsonl").read_text()
    bob = ann.is_cloned_by("bob")
    shutil.rmtree(bob.home)
    assert run()["verdict"] == "go"
    assert said() == dict.fromkeys(["c0", "c1"], ("accepted", "ann", first))
    for form in ("text", "md", "html"):
        assert f"carried from {first}" in " ".join(cli("report", "--format", form).out.split())
    entry = cli("decide", "latest", "go", "--by", "bob", "--json").json
    assert entry["explanations"][0]["carried_from"] == first

    record_answers(bob.evals, {0: "no", 1: "not at all"})
    assert run()["verdict"] == "go-with-conditions"
    assert (list(said()), list(said("offered"))) == (["c0"], ["c1"])
    assert "c1: ann said accepted" in cli("explain", "latest").out
    assert cli("explain", "latest", "c1", "--offered", "--by", "bob", "--json").json["saved"] == 1
    assert (said()["c1"], verdict(cli)) == (("accepted", "bob", ""), "go")


def test_another_candidate_or_an_edited_case_is_only_offered(ann, run, explain, said):
    run()
    explain("noise", "c0", "c1")
    run("other")
    assert (said(), list(said("offered"))) == ({}, ["c0", "c1"])
    edit(ann.evals / "cases.jsonl", '"question 0"', '"a new question"')
    run()
    assert (list(said()), list(said("offered"))) == (["c1"], ["c0"])


def test_noise_that_now_fails_more_often_is_not_carried(ann, run, explain, said):
    def record(name, failures):
        answers = ["no"] * failures + ["right"] * (3 - failures)
        rows = [
            {"id": f"c{n}", "output": "right" if n else a} for n in range(CASES) for a in answers
        ]
        write_lines(ann.evals / f"{name}.jsonl", rows)

    record("old", 0)
    record("new", 1)
    run("new", "--samples", 3)
    explain("noise", "c0")
    record("new", 3)
    run("new", "--samples", 3)
    assert (said(), list(said("offered"))) == ({}, ["c0"])


def test_a_must_fix_survives_a_merge_with_a_later_noise(ann, cli, run, explain, said):
    run()
    bob = ann.is_cloned_by("bob")
    ann.sits_down()
    explain("must-fix", "c0")
    bob.sits_down()
    explain("noise", "c0", "c1", by="bob")
    assert cli("runs", "--json").json[0]["candidates"][0]["verdict"] == "go"
    bob.pulls(ann)
    before = find_run("latest").read_bytes()
    assert said()["c0"] == ("must-fix", "ann", "")
    assert cli("runs", "--json").json[0]["candidates"][0]["verdict"] == "go-with-conditions"
    assert find_run("latest").read_bytes() == before


def test_only_an_overrule_replaces_a_colleagues_must_fix(cli, run, explain, said):
    run()
    explain("must-fix", "c0")
    explain("must-fix", "c0", by="bob")
    assert "ann marked 1 case as must-fix" in explain("noise", "c0", "c1", by="bob").err
    assert (said()["c0"][:2], verdict(cli)) == (("must-fix", "ann"), "go-with-conditions")
    explain("noise", "c0", "--overrule", by="bob")
    for again in (False, True):
        if again:
            run()
        entry = cli("decide", "latest", "go", "--by", "bob", "--dry-run", "--json").json
        assert entry["verdict"] == "go"
        assert "bob overruled the must-fix that ann put on c0." in entry["notices"]


def test_an_older_noise_is_not_carried_past_a_must_fix(ann, cli, run, explain, said):
    first = run()["run"]
    explain("noise", "c0", "c1")
    record_answers(ann.evals, {0: "never", 1: "nope"})
    run()
    explain("must-fix", "c0")
    record_answers(ann.evals, {0: "no", 1: "nope"})
    assert run()["verdict"] == "go-with-conditions"
    assert said("offered")["c0"][0] == "must-fix"
    assert "A later run marks as must-fix what is explained here: c0" in cli("explain", first).out


def test_a_run_that_travels_alone_keeps_its_copy(ann, cli, run, explain, said):
    first = run()["run"]
    explain("accepted", "c0")
    run()
    explain("accepted", "c1")
    shutil.rmtree(ann.evals)
    assert said() == {"c0": ("accepted", "ann", first), "c1": ("accepted", "ann", "")}
    assert verdict(cli) == "go"


def test_those_that_only_the_run_held_join_the_journal(cli, run, explain, said):
    run()
    with RunFile(find_run("latest")) as stored:
        notes.explain(stored, 1, [0], Explanation("must-fix", "from before", "kim"))
    explain("noise", "c1")
    run()
    assert said()["c0"][:2] == ("must-fix", "kim")


def test_a_broken_line_could_be_a_must_fix(ann, cli, run, explain):
    run()
    explain("noise", "c0", "c1")
    with (ann.evals / "explanations.jsonl").open("a") as journal:
        journal.write('{"id": "c0", "kind": "must-f\n')
    assert verdict(cli) == "go-with-conditions"
    assert "explanations.jsonl, line 3, cannot be read" in cli("explain", "latest").out
    assert cli("explain", "latest", "c0", "--kind", "noise", "--note", "x").code == 2
