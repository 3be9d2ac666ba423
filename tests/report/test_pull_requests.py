"""The Action's own scripts, with the example workflow's inputs, on real shallow checkouts."""

import json
import shutil

import pytest
import yaml

from tests.report.github import ROOT, TOKEN, GitHub
from tests.support.repository import (
    CASES,
    PROMPT,
    RUINOUS,
    Repository,
    case_lines,
    git,
    ruined_by_anything_sent,
)

pytestmark = pytest.mark.slow

WORKFLOW = yaml.safe_load((ROOT / "examples/workflows/pull-request.yml").read_text())
INPUTS = WORKFLOW["jobs"]["verdict"]["steps"][-1]["with"]


@pytest.fixture
def origin(tmp_path, model_server):
    model_server.respond = ruined_by_anything_sent
    repository = Repository(tmp_path / "origin")
    repository.git("checkout", "-q", "-b", "change")
    return repository


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path) as server:
        yield server
        server.shutdown()


def push(origin, github, *, merged=True):
    """Check out what actions/checkout does: GitHub's merge of the branch, one commit deep."""
    head, base = origin.commit(), origin.git("rev-parse", "main")
    merge = origin.git("commit-tree", "-p", base, "-p", head, "-m", "Merge", f"{head}^{{tree}}")
    origin.git("update-ref", "refs/pull/7/merge", merge if merged else head)
    shutil.rmtree(github.workspace)
    github.workspace.mkdir()
    git(github.workspace, "init", "-q")
    git(github.workspace, "remote", "add", "origin", origin.folder.as_uri())
    git(github.workspace, "fetch", "-q", "--depth=1", "origin", "refs/pull/7/merge")
    git(github.workspace, "checkout", "-q", "FETCH_HEAD")
    # The event's base can lag behind the merge's.
    base = "0" * 40 if merged else base
    github.event = {"pull_request": {"number": 7, "head": {"sha": head}, "base": {"sha": base}}}


def report(github):
    return json.loads((github.artifacts / "tui-regress/report.json").read_text())


def test_a_ruinous_edit_is_blocked_and_a_harmless_one_and_a_new_case_pass(
    origin, github, model_server
):
    origin.write("prompts/system.md", RUINOUS)
    push(origin, github)
    job = github.run(**INPUTS)
    assert (job.code, job.outputs["verdict"]) == (1, "no-go"), job.log
    opening = github.comments[0]["body"].partition("The pass rate changed")[0]
    assert "No-go" in opening
    assert "\n-Repeat the question.\n+RUIN every answer.\n```" in opening
    assert TOKEN not in job.log + (github.workspace / ".git/config").read_text()
    assert git(github.workspace, "status", "--porcelain") == ""
    first = report(github)

    model_server.calls.clear()
    origin.write("prompts/system.md", PROMPT + "Be kind.\n")
    push(origin, github)
    job = github.run(**INPUTS)
    assert (job.code, job.outputs["verdict"], len(model_server.calls)) == (0, "go", CASES), job.log
    assert "+Be kind." in github.comments[0]["body"]
    baseline = report(github)["baseline"]
    assert (baseline["cached"], baseline["latency_ms"]) == (CASES, None)
    assert baseline["cost_usd"] == first["baseline"]["cost_usd"] > 0

    model_server.calls.clear()
    origin.write("prompts/system.md", PROMPT)
    origin.write("evals/cases.jsonl", case_lines(range(CASES + 1)))
    push(origin, github, merged=False)
    job = github.run(**INPUTS)
    found = report(github)
    assert (job.code, found["overall"]["cases"], found["prompt_diff"]) == (0, CASES + 1, None)
    # The sides are now alike, and the candidate is still asked afresh.
    assert (len(model_server.calls), found["candidate"]["cached"]) == (CASES + 2, 0)


def test_shards_fetch_a_named_branch_and_their_merge_blocks(origin, github):
    origin.write("prompts/system.md", RUINOUS)
    origin.edit("tolerance = 0.3", "tolerance = 0.4")
    push(origin, github)
    for number in (1, 2):
        more = {"shard": f"{number}/2", "name": f"shard-{number}", "baseline_ref": "main"}
        assert (job := github.run(**INPUTS, **more)).code == 0, job.log
    job = github.run(command="merge", runs=f"{github.artifacts}/shard-*/*.sqlite")
    assert (job.code, job.outputs["verdict"]) == (1, "no-go"), job.log
    assert "+RUIN every answer." in github.comments[0]["body"]
    assert "gate.tolerance changed from 0.3 to 0.4" in github.comments[0]["body"]


def test_a_ref_that_cannot_be_fetched_fails_the_job_before_any_call(origin, github, model_server):
    push(origin, github)
    job = github.run(**INPUTS, baseline_ref="mian")
    assert (job.code, model_server.calls) == (2, [])
    assert "git knows no commit 'mian'" in github.comments[0]["body"]
