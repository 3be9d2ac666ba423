"""A trial from its log to its verdict, with recorded answers."""

import csv
import io
import json
import random
import re
import tomllib
from pathlib import Path

import pytest

from tests.support.trials import replayed, review, to_the_end
from tui_regress.present.table import plain_lines
from tui_regress.present.tables import class_usage
from tui_regress.review.review import open_review
from tui_regress.run.trial.desk import ReviewDesk
from tui_regress.store.listing import find_run

pytestmark = pytest.mark.slow

WORSE = [("yes", "no" if n % 4 == 0 else "yes") for n in range(200)]


def test_it_calls_until_enough_wait_and_says_what_to_do_next(cli):
    result = cli("trial", *replayed(WORSE), "--ahead", 5, "--json", "--strict")
    found = result.json
    assert (result.code, found["verdict"]) == (3, "inconclusive")
    assert [found["trial"][key] for key in ("differing", "reviewed", "waiting")] == [5, 0, 5]
    assert f"`tui-regress review {found['run']}`" in found["reasons"][1]
    assert review(lambda n: "yes") == 5
    found = cli("report", "latest", "--format", "json").json
    assert (found["trial"]["reviewed"], found["overall"]["lost"]) == (5, 5)
    assert f"`tui-regress settle {found['run']}` calls further" in found["reasons"][-1]
    assert cli("settle", "latest", "--json").json["trial"]["waiting"] == 5


def test_a_no_go_reaches_every_report_and_a_decision_and_shows_no_pass_rate(cli, home):
    cli("trial", *replayed(WORSE), "--ahead", 15, "--map", "class=")
    result = to_the_end(cli, lambda n: "yes")
    found = result.json
    assert (result.code, found["verdict"], found["overall"]["method"]) == (1, "no-go", "running")
    assert found["trial"]["answered"] < 100
    unknown = [
        found[side][key] for side in ("baseline", "candidate") for key in ("passed", "pass_rate")
    ]
    unknown += [
        part[f"{side}_passed"]
        for part in (found["overall"], *found["classes"])
        for side in ("baseline", "candidate")
    ]
    assert set(unknown) == {None}
    assert found["groups"][0]["cause"] == 'expected "yes", got "no"'
    reports = {
        kind: cli("report", "latest", "--format", kind).out
        for kind in ("text", "md", "html", "junit", "jsonl", "csv")
    }
    for kind in ("text", "md", "html"):
        assert not re.search(
            r"100(\.0)?% ?(→|\()|\bNone\b|pass on both|[Bb]oth pass", reports[kind]
        ), kind
    assert reports["junit"].count("<failure") == 15 + 2
    statuses = {
        (r["outcome"], r["baseline_status"], r["candidate_status"])
        for r in csv.DictReader(io.StringIO(reports["csv"]))
    }
    assert statuses == {("same", "same", "same"), ("lost", "pass", "fail")}
    Path("results.jsonl").write_text(reports["jsonl"], encoding="utf-8")
    assert cli("decide", "latest", "go", "--by", "Ana").code == 2
    assert cli("explain", "latest", found["lost"][0], "--kind", "must-fix", "--note", "x").code == 0
    assert cli("decide", "latest", "no-go", "--by", "Ana").code == 0
    [entry] = tomllib.loads((home / "decisions.toml").read_text(encoding="utf-8"))["decision"]
    assert (entry["trial"]["reviewers"], entry["overall"]["lost"]) == (["Ana"], 15)
    assert "baseline_passed" not in entry["overall"]
    [listed] = cli("runs", "--json").json
    assert (listed["kind"], listed["candidates"][0]["verdict"]) == ("trial", "no-go")
    assert cli("compare", "results.jsonl", "--json").json["verdict"] == "incomplete"


def test_answers_that_all_agree_give_a_go_with_no_review_and_no_needless_calls(cli):
    found = cli("trial", *replayed([("yes", "yes")] * 900), "--json").json
    assert found["verdict"] == "go"
    assert 300 <= found["trial"]["answered"] < 400
    assert cli("resume", "latest", "--json").json["trial"] == found["trial"]


def test_a_short_log_runs_out_and_goes_on_once_it_has_grown(cli):
    found = cli("trial", *replayed([("yes", "yes")] * 60), "--json").json
    assert (found["verdict"], found["trial"]["used_up"]) == ("inconclusive", True)
    assert "the log has run out" in found["reasons"][-1]
    replayed([("yes", "yes")] * 400)
    assert cli("settle", "latest", "--json").json["verdict"] == "go"


def test_a_log_sorted_by_class_is_drawn_from_all_over_in_the_order_of_its_seed(cli):
    answers = [("yes", "yes" if n < 400 else "no") for n in range(480)]
    arguments = replayed(answers, topic=lambda n: "old" if n < 400 else "new")

    def lost(seed):
        cli("trial", *arguments, "--ahead", 14, "--seed", seed, "--map", "class=topic")
        review(lambda n: "yes")
        found = cli("report", "latest", "--format", "json").json
        assert (found["verdict"], found["trial"]["answered"] < 200) == ("no-go", True)
        return found["lost"][:8]

    assert lost(1) == lost(1) != lost(2)


@pytest.mark.parametrize("column", ["intent", "team", None])
def test_a_router_against_itself_is_not_blocked_by_classes_from_its_own_answers(cli, column):
    rng = random.Random(3)

    def routed(n):
        return f"intent{(n + (rng.random() < 0.25) * rng.randint(1, 3)) % 4}"

    answers = [(routed(n), routed(n)) for n in range(240)]
    written = {
        "intent": lambda n: answers[n][0],
        "team": lambda n: f"team{answers[n][0][-1] < '2'}",
    }
    columns = {"category": written[column]} if column else {}
    cli("trial", *replayed(answers, **columns), "--ahead", 240)
    review(lambda n: f"intent{n % 4}")
    found = cli("report", "latest", "--format", "json").json
    assert found["verdict"] == "inconclusive"
    for part in found["classes"]:
        own = [(n, *pair) for n, pair in enumerate(answers) if f"intent{n % 4}" == part["name"]]
        assert part["lost"] == sum(old == part["name"] != new for _, old, new in own) > 0
        assert part["gained"] == sum(new == part["name"] != old for _, old, new in own) > 0


def test_a_class_that_breaks_blocks_while_the_average_rises(cli):
    answers = [("wrong", "a") if n % 3 else ("b", "wrong") for n in range(60)]
    cli("trial", *replayed(answers), "--ahead", 60)
    review(lambda n: "a" if n % 3 else "b")
    found = cli("report", "latest", "--format", "json").json
    assert found["overall"]["delta"] > 0
    assert found["reasons"] == ["class 'b' regressed: 20 lost, 0 gained of 20 cases"]
    cli("trial", "log.jsonl", "recorded:new.jsonl", "--map", "class=")
    assert [c["name"] for c in cli("report", "latest", "--format", "json").json["classes"]] == [
        "all"
    ]


def test_failed_calls_hold_up_nothing_decide_nothing_and_do_not_use_up_the_log(cli):
    answers = [("yes", {"error": "boom"} if n % 3 == 0 else "yes") for n in range(900)]
    result = cli("trial", *replayed(answers), "--json")
    found = result.json
    assert (result.code, found["verdict"], found["overall"]["lost"]) == (2, "incomplete", 0)
    assert found["trial"]["cases"] == found["trial"]["answered"] < 100
    assert "--errors" in found["reasons"][0]
    replayed([("yes", "yes")] * 900)
    assert cli("resume", "latest", "--errors", "--json").json["verdict"] == "go"


def test_a_few_failed_calls_that_put_a_go_out_of_reach_pause_the_trial_and_say_so(cli):
    answers = [("yes", {"error": "boom"} if n % 30 == 0 else "yes") for n in range(1500)]
    found = cli("trial", *replayed(answers), "--json").json
    assert (found["verdict"], found["trial"]["used_up"]) == ("inconclusive", False)
    assert "which alone keeps it from a go" in found["reasons"][1]


def test_a_suite_adds_its_gate_and_the_checks_that_need_no_expected_value(cli):
    Path("suite.toml").write_text(
        '[[checks]]\ntype = "is-json"\n[[checks]]\ntype = "equals"\n'
        '[gate]\ntolerance = 0.1\n[gate.thresholds]\n"*" = 0.9\n'
    )
    answers = [('{"a": 1}', "Sure!" if n % 3 == 0 else '{"a":1}') for n in range(90)]
    found = cli("trial", *replayed(answers), "--suite", ".", "--json").json
    assert (found["verdict"], found["gate"]["tolerance"]) == ("no-go", 0.1)
    assert (found["trial"]["waiting"], found["trial"]["reviewed"]) == (0, 0)
    assert found["groups"][0]["cause"] == "not JSON"
    assert "Left out, since a log has no expected values: equals." in found["notices"]


def test_a_gate_on_scores_is_a_condition_since_a_trial_does_not_test_it(cli):
    Path("marks.py").write_text("def mark(output):\n    return 3\n")
    Path("suite.toml").write_text(
        '[[checks]]\nname = "tone"\ntype = "python"\nvalue = "marks:mark"\nscale = [1, 5]\n'
        "[gate]\ntolerance = 0.5\nscores = { tone = 0.2 }\n"
    )
    found = cli("trial", *replayed([("yes", "yes")] * 20), "--suite", ".", "--json").json
    assert found["verdict"] == "go-with-conditions"
    assert "does not test the gate's scores (tone)" in found["conditions"][0]


def test_a_budget_is_held_against_the_logs_costs(cli):
    Path("suite.toml").write_text('[gate]\nmax_cost_increase = 0.1\nover_budget = "block"\n')
    answers = [("yes", {"output": "yes", "cost_usd": 0.02})] * 40
    found = cli("trial", *replayed(answers, cost_usd=lambda n: 0.01), "--suite", ".", "--json").json
    assert (found["verdict"], found["budgets"][0]["ratio"]) == ("no-go", pytest.approx(2))
    assert found["baseline"]["cost_per_success"] is None


def test_free_text_is_noticed_and_other_fields_are_compared_without_a_call(cli):
    def said(n, whose):
        return json.dumps({"intent": f"i{n % 3}", "why": f"{whose} thinks so about number {n}"})

    answers = [(said(n, "old"), said(n + (n == 7), "new")) for n in range(30)]
    result = cli("trial", *replayed(answers), "--json")
    assert "add --field intent" in result.err
    assert any("--field intent` compares only the rest" in n for n in result.json["notices"])
    Path("new.jsonl").unlink()
    assert "did you mean 'intent'" in cli("review", "latest", "--field", "intnet").err
    found = cli("review", "latest", "--field", "intent", "--json").json
    assert (found["trial"]["differing"], found["trial"]["fields"]) == (1, ["intent"])
    assert (
        cli("trial", *replayed(answers), "--field", "intent", "--json").json["trial"]["differing"]
        == 1
    )


def test_a_trial_is_shown_only_what_applies_to_it_and_its_next_step(cli):
    said = cli("trial", *replayed([("yes", "yes")] * 9 + [("yes", "no"), ("no", "yes")] * 6)).out
    assert said.splitlines()[-1].startswith("Next: tui-regress review ")
    items = {item["key"]: item for item in cli("rollout", "checklist", "latest", "--json").json}
    assert " ".join(items) == "pinned run lost decision shadow rehearsal stages conditions"
    assert items["run"]["next_step"].startswith("tui-regress review ")
    assert "SUITE" not in json.dumps(items)
    review(lambda n: "yes" if n % 2 else "no")
    step = cli("report", "latest").out.splitlines()[-1]
    assert cli(*step.removeprefix("Next: tui-regress ").split()).out.count("NO-GO  by NAME") == 1
    with open_review(find_run("latest")) as opened:
        comparison = opened.comparison()
    shown = plain_lines(class_usage(comparison, comparison.classes[0]))
    assert "pass rate" not in shown[0]


def loosely(cli, answers, *options):
    Path("suite.toml").write_text("[gate]\ntolerance = 0.5\n")
    return cli("trial", *replayed(answers), "--suite", ".", *options, "--json")


def test_a_field_that_never_changes_is_not_suggested_and_gives_no_plain_go(cli):
    def said(n, whose):
        return json.dumps({"status": "ok", "reply": f"{whose} writes at length about {n}"})

    answers = [(said(n, "old"), said(n, "new")) for n in range(20)]
    assert "--field" not in loosely(cli, answers).err
    found = loosely(cli, answers, "--field", "status").json
    assert found["verdict"] == "go-with-conditions"
    assert "status is the same in every answer" in found["conditions"][0]
    notices = loosely(cli, [("Oops.", "Oops.")] * 20).json["notices"]
    assert any("one and the same answer" in notice for notice in notices)
    assert "replays the log itself" in cli("trial", "log.jsonl", "recorded:./log.jsonl").err


@pytest.mark.parametrize(("empty", "verdict"), [(5, "go"), (21, "go-with-conditions")])
def test_a_log_that_is_mostly_left_out_gives_no_plain_go(cli, empty, verdict):
    answers = [("", "junk")] * empty + [("yes", "yes"), ("no", "no")] * 10
    assert loosely(cli, answers).json["verdict"] == verdict


def test_reviews_that_always_pick_one_letter_are_a_condition(cli):
    loosely(cli, [("yes", "no")] * 20 + [("yes", "yes")] * 30)
    with ReviewDesk(find_run("latest"), "Ana") as desk:
        while desk.item:
            desk.give("a")
    found = cli("report", "latest", "--format", "json").json
    assert any("chose A 20 times and B 0 times" in text for text in found["conditions"])


def test_other_fields_never_make_answers_agree_by_their_scrubbed_text(cli):
    def said(card, why):
        return json.dumps({"card": card, "kind": "visa", "why": why})

    spaced, plain = "4111 1111 1111 1111", "4111111111111111"
    answers = [(said(spaced, "a"), said(plain, "b")), (said(spaced, "a"), said(spaced, "a"))]
    cli("trial", *replayed(answers))
    found = cli("review", "latest", "--field", "card", "--json").json["trial"]
    assert (found["differing"], found["skipped"]) == (1, 1)
    assert cli("review", "latest", "--field", "kind", "--json").json["trial"]["differing"] == 0


@pytest.mark.parametrize(
    "command",
    [("regrade", "latest"), ("merge", "latest"), ("label", "latest")],
)
def test_what_needs_a_suites_cases_refuses_a_trial(cli, command):
    cli("trial", *replayed(WORSE[:8]))
    assert cli(*command).code == 2
