"""`settle --from LOG`: the trial rules out the drop, and the run's other findings still hold."""

import re
from pathlib import Path

import pytest

from tests.judge.support import edit
from tests.settle.conftest import cases
from tests.support.json_lines import write_lines
from tests.support.repository import Repository
from tests.support.trials import api_call
from tui_regress.stats.sequential import running_interval
from tui_regress.store.listing import find_run

pytestmark = pytest.mark.slow


def report(shop, run, *options):
    return shop.cli("report", run, "--format", "json", *options).json


def test_the_trial_alone_decides_and_both_runs_say_so(shop, log):
    first = shop.run()
    trial = shop.settle("--from", log).json
    assert {model for model, _ in shop.asked} == {"new"}
    assert (trial["verdict"], trial["linked"]["run"]) == ("go", first["run"])
    assert trial["overall"]["interval"] == pytest.approx(running_interval({0: 60}))
    run = report(shop, first["run"])
    assert (run["verdict"], run["overall"]) == ("go", first["overall"])
    assert run["reasons"][0].startswith(f"in the trial {trial['run']}, ")
    assert report(shop, first["run"], "--revision", 1) == first

    find_run(first["run"]).unlink()
    alone = report(shop, trial["run"])
    assert alone["verdict"] == "go-with-conditions"
    assert "whose file is not here" in alone["reasons"][0]


def test_the_runs_budgets_and_thresholds_still_hold(shop, log):
    shop.write(cases(6), gate="max_cost_increase = 0.1")
    edit(
        Path("suite.toml"),
        '"openai:new"\nprice = { input = 100',
        '"openai:new"\nprice = { input = 900',
    )
    shop.server.respond = lambda call: "no" if call.prompt == "q0" else call.prompt
    run = shop.cli("run", ".", "old", "new", "--json").json["run"]
    trial = shop.settle("--from", log).json
    assert trial["verdict"] == report(shop, run)["verdict"] == "go-with-conditions"
    assert trial["reasons"][0].startswith(f"in the suite's run {run}, cost per case is over budget")
    edit(Path("suite.toml"), "[gate]", "[gate]\nthresholds = { all = 0.9 }")
    shop.cli("regrade", run)
    assert report(shop, trial["run"])["verdict"] == "no-go"
    assert {one["candidates"][0]["verdict"] for one in shop.cli("runs", "--json").json} == {"no-go"}


def test_settling_again_goes_on_with_the_same_trial(shop, log):
    run = shop.run()["run"]
    shop.server.respond = lambda call: "something else"
    trial = shop.settle("--from", log).json
    assert (trial["verdict"], trial["trial"]["reviewed"]) == ("inconclusive", 0)
    for again in (shop.settle(), shop.settle(run=run), shop.settle("--from", log, run=run)):
        assert again.json["run"] == trial["run"]
    assert set(shop.asked.values()) == {1}
    assert "a trial decides this run now" in shop.settle("--samples", 2, run=run).err
    assert "one answer per request" in shop.settle("--samples", 2).err
    assert [route["route"] for route in shop.settle("--dry-run").json["routes"]] == ["trial"]

    other = write_lines(Path("other.jsonl"), [{"input": f"r{n}", "output": "x"} for n in range(9)])
    assert shop.settle("--from", other, run=run).json["confidence"] == 0.99
    assert shop.cli("regrade", "latest", "--json").json["confidence"] == 0.99


def test_a_class_that_the_run_left_open_must_be_ruled_out_in_the_trial(shop, log):
    shop.run(rows=cases(6, **{"class": "cards"}), gate="class_tolerance = { cards = 0.3 }")
    rows = [
        {"input": f"r{n}", "output": f"r{n}", "class": "other" if n else "cards"} for n in range(60)
    ]
    found = shop.settle("--from", write_lines(log, rows)).json
    assert found["verdict"] == "inconclusive"
    assert "cards" in " ".join(found["reasons"])


@pytest.mark.parametrize(
    "stricter", ["tolerance = 0.01", "tolerance = 0.2\nclass_tolerance.all = 0.05"]
)
def test_a_trial_does_not_settle_a_gate_that_was_tightened_after_it(shop, log, stricter):
    run = shop.run()["run"]
    trial = shop.settle("--from", log).json["run"]
    edit(Path("suite.toml"), "tolerance = 0.2", f"{stricter}\nthresholds.all = 0.5")
    found = shop.cli("regrade", run, "--json").json
    assert found["verdict"] == report(shop, trial)["verdict"] == "inconclusive"
    assert f"{trial} was held to a looser gate" in found["reasons"][0]
    regraded = shop.cli("regrade", trial, "--json").json
    assert regraded["verdict"] == "inconclusive"
    assert "not ruled out" in regraded["reasons"][0]


@pytest.mark.parametrize(
    ("own", "system", "user"),
    [
        ("", "Serve the gold plan.", "Q: hello"),
        ('prompt.user = "<q>{{input}}</q>"', "Serve the gold plan.", "<q>hello</q>"),
        ('prompt.system = "{{plan}} only."', "gold only.", "Q: hello"),
    ],
)
def test_a_logged_call_changes_only_where_the_runs_sides_differ(shop, own, system, user):
    prompt = '[prompt]\nsystem = "Serve the {{plan}} plan."\nuser = "Q: {{input}}"'
    shop.write(cases(6, plan="free"), top=prompt)
    edit(Path("suite.toml"), '"openai:new"', f'"openai:new"\n{own}')
    shop.server.respond = lambda call: re.search(r"q\d|hello", call.prompt)[0]
    shop.cli("run", ".", "old", "new")
    row = api_call("Q: hello", "hello", "Serve the gold plan.", max_tokens=500)
    log = write_lines(Path("calls.jsonl"), [row])
    for command in (["settle", "latest", "--from", log], ["trial", log, "new", "--suite", "."]):
        shop.server.calls.clear()
        done = shop.cli(*command)
        assert done.code == 0, done.err
        (call,) = shop.server.calls
        assert [turn["content"] for turn in call.body["messages"]] == [system, user]
        assert call.body["max_tokens"] == 500


def test_a_trial_tests_what_a_commit_changed_or_is_refused(cli, model_server):
    repository, suite = Repository(Path.cwd()), Path("evals/suite.toml")
    edit(suite, "max_tokens = 16", "max_tokens = 16\ntemperature = 0")
    edit(suite, "tolerance = 0.3", "tolerance = 0.1")
    repository.commit()
    log = write_lines(
        Path("calls.jsonl"), [api_call("hello", "hello", model="shop-1", temperature=0)]
    )

    def settled():
        cli("run", "evals", "production", "--baseline-ref", "main")
        return cli("settle", "latest", "--from", log)

    edit(suite, "\ntemperature = 0", "")
    edit(suite, '"openai:shop-1"', '"openai:shop-1"\nprompt.system = "Be brief."')
    settled()
    sent = model_server.calls[-1].body
    assert [turn["content"] for turn in sent["messages"]] == ["Be brief.", "hello"]
    assert "temperature" not in sent
    edit(suite, "[gate]", '[[tools]]\nname = "find"\n[gate]')
    assert "a logged call brings its own tools" in settled().err
