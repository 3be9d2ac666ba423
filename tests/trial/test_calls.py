"""A trial against a model's API: what is sent, what is stored, and how it stops."""

import json
import re
from pathlib import Path

import pytest

from tests.support.json_lines import write_lines
from tests.support.model_server import Fail, Say
from tests.support.trials import api_call, review
from tui_regress.run.trial.desk import ReviewDesk
from tui_regress.store.listing import find_run

pytestmark = pytest.mark.slow

CARD = "4111 1111 1111 1111"
TOOL = {"type": "function", "function": {"name": "find", "parameters": {"type": "object"}}}


def log_of(cases, answer="yes", **request):
    return write_lines(
        "log.jsonl", (api_call(f"question {n}", answer, **request) for n in range(cases))
    )


def stored_bytes(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_a_request_goes_as_it_was_logged_and_is_stored_scrubbed(cli, model_server, home):
    request = {
        "temperature": 0,
        "seed": 7,
        "tools": [TOOL],
        "response_format": {"type": "json_object"},
    }
    rows = [api_call(f"question {n} on {CARD}", f"block {CARD}", **request) for n in range(6)]
    Path("suite.toml").write_text('[params]\ntemperature = 1\n[prompt]\nsystem = "Other"\n')
    model_server.respond = lambda call: f"keep {CARD}"
    result = cli(
        "trial", write_lines("log.jsonl", rows), "openai:new", "--ahead", 2, "--suite", "."
    )
    assert "as they were logged, unscrubbed" in result.err
    review(lambda n: "x")
    cli("resume", "latest")
    assert len(model_server.calls) == 4
    for call in model_server.calls:
        logged = rows[int(call.prompt.split()[1])]["request"]
        assert {name: call.body[name] for name in logged} == logged | {"model": "new"}
    stored = stored_bytes(home).replace(b"\0", b"") + Path("reviews.jsonl").read_bytes()
    assert not re.search(rb"1111.?1111.?1111", stored)  # Four ones may turn up in any hash.


def test_agreement_is_on_what_was_said_whatever_scrubbing_makes_of_it(cli, model_server):
    said = [CARD, CARD.replace(" ", "-"), "5500 0000 0000 0004"]
    write_lines("log.jsonl", (api_call(f"question {n}", CARD) for n in range(3)))
    model_server.respond = lambda call: said[int(call.prompt.split()[1])]
    found = cli("trial", "log.jsonl", "openai:new", "--json").json
    assert [found["trial"][key] for key in ("differing", "waiting", "skipped")] == [2, 1, 1]
    review(lambda n: "x")
    assert "--no-scrub" in cli("report", "latest").out


def test_a_review_of_a_scrubbed_request_applies_in_another_home(
    cli, model_server, monkeypatch, tmp_path
):
    Path("suite.toml").write_text("")
    write_lines("log.jsonl", [api_call(f"question 1 on {CARD}", f"block {CARD}")])
    cli("trial", "log.jsonl", "openai:new", "--suite", ".")
    with ReviewDesk(find_run("latest"), "Ana") as desk:
        desk.give("a" if desk.item.answers[0].startswith("block") else "b")
    monkeypatch.setenv("TUI_REGRESS_HOME", str(tmp_path))
    assert (
        cli("trial", "log.jsonl", "openai:new", "--suite", ".", "--json").json["trial"]["lost"] == 1
    )


def test_a_logged_call_is_translated_for_another_api_or_counted_as_left_out(cli, model_server):
    rows = [
        api_call(f"question {n}", "yes", **({"logit_bias": {"1": 5}} if n else {}))
        for n in range(3)
    ]
    Path("suite.toml").write_text("[gate]\ntolerance = 1\n")
    model_server.respond = lambda call: "yes"
    found = cli(
        "trial", write_lines("log.jsonl", rows), "anthropic:new", "--suite", ".", "--json"
    ).json
    [call] = model_server.calls
    assert (call.api, call.body["system"][0]["text"]) == ("messages", "Route the message.")
    assert found["verdict"] == "go-with-conditions"
    assert "2 logged requests could not be used" in found["conditions"][0]


def test_the_cap_stops_it_and_a_higher_one_goes_on_without_asking_again(cli, model_server):
    Path("suite.toml").write_text(
        '[models.new]\nid = "openai:new"\nprice = { input = 1e3, output = 1e3 }\n'
    )
    model_server.respond = lambda call: "yes"
    result = cli(
        "trial", log_of(40, max_tokens=5), "new", "--suite", ".", "--max-spend", 0.5, "--json"
    )
    assert (result.code, result.json["verdict"]) == (2, "incomplete")
    assert 0 < result.json["candidate"]["cost_usd"] <= 0.5
    assert "--max-spend USD" in result.json["reasons"][1]
    with ReviewDesk(find_run("latest"), "Ana") as desk:
        assert not desk.top_up(pytest.fail)
    assert cli("resume", "latest", "--max-spend", 50, "--json").json["trial"]["cases"] == 40
    assert len(model_server.calls) == 40
    assert "no known price" in cli("trial", "log.jsonl", "openai:other", "--max-spend", 1).err


def test_a_rate_limited_call_is_missing_and_nothing_behind_it_counts(cli, model_server):
    model_server.respond = lambda call: Fail(429) if len(model_server.calls) == 5 else "yes"
    found = cli(
        "trial", log_of(40), "openai:new", "--retries", 0, "--concurrency", 1, "--json"
    ).json
    assert (found["verdict"], found["trial"]["cases"], found["trial"]["failed"]) == (
        "incomplete",
        4,
        0,
    )
    assert cli("resume", "latest", "--json").json["trial"]["cases"] == 40


def test_a_candidate_that_rejects_a_parameter_is_found_out_in_a_few_calls(cli, model_server):
    model_server.respond = lambda call: Fail(400, "temperature is not supported")
    found = cli("trial", log_of(40, temperature=0), "openai:new", "--json").json
    assert (found["verdict"], len(model_server.calls)) == ("incomplete", 3)


def test_a_cut_off_answer_loses_with_no_review(cli, model_server):
    model_server.respond = lambda call: Say("yes", stop="length")
    found = cli("trial", log_of(20), "openai:new", "--json").json
    assert (found["verdict"], found["groups"][0]["cause"]) == ("no-go", "truncated")
    assert any("--check-log" in notice for notice in found["notices"])


@pytest.mark.parametrize("nothing", [Say(" "), Say("Blocked.", stop="refusal")])
def test_two_sides_that_give_no_answer_are_no_go_ahead(cli, model_server, nothing):
    Path("suite.toml").write_text("[gate]\ntolerance = 0.5\n")
    model_server.respond = lambda call: nothing
    both = ("openai:new", "--baseline", "openai:old", "--suite", ".", "--json")
    found = cli("trial", log_of(16), *both).json
    assert found["verdict"] == "inconclusive"
    assert "leaves out 16 of 16 cases" in found["reasons"][0]


@pytest.mark.parametrize(
    ("silent", "verdict"), [(1, "go"), (10, "go-with-conditions"), (21, "inconclusive")]
)
def test_cases_that_neither_side_answers_count_for_nothing(cli, model_server, silent, verdict):
    Path("suite.toml").write_text("[gate]\ntolerance = 0.3\n")
    nothing = [Say(" "), Say("No.", stop="refusal"), Say("Well", stop="length")]
    model_server.respond = lambda call: (
        nothing[n % 3] if (n := int(call.prompt.split()[-1])) < silent else "yes"
    )
    both = ("openai:new", "--baseline", "openai:old", "--suite", ".", "--json")
    found = cli("trial", log_of(40), *both).json
    assert (found["verdict"], found["overall"]["cases"]) == (verdict, 40 - silent)
    said = found["notices" if verdict == "go" else "reasons"]
    assert any(f"leaves out {silent} of 40 cases" in text for text in said)


@pytest.mark.parametrize(("served", "verdict"), [("A", "go"), ("Well, it", "inconclusive")])
def test_one_word_that_production_cut_off_is_an_answer(cli, model_server, served, verdict):
    Path("suite.toml").write_text("[gate]\ntolerance = 0.5\n")
    rows = [api_call(f"question {n}", served, max_tokens=1) for n in range(16)]
    for row in rows:
        row["response"]["choices"][0]["finish_reason"] = "length"
    model_server.respond = lambda call: Say(served, stop="length")
    found = cli("trial", write_lines("log.jsonl", rows), "openai:new", "--suite", ".", "--json")
    assert found.json["verdict"] == verdict


@pytest.mark.parametrize("stop", ["end", "length"])
def test_a_log_that_was_cut_off_gives_the_candidate_nothing_unread(cli, model_server, stop):
    rows = [api_call(f"question {n}", "A", max_tokens=1) for n in range(16)]
    for row in rows:
        row["response"]["choices"][0]["finish_reason"] = "length"
    model_server.respond = lambda call: Say("A" if call.prompt.endswith("0") else "B", stop=stop)
    found = cli("trial", write_lines("log.jsonl", rows), "openai:new", "--json").json
    assert (found["verdict"], found["trial"]["waiting"]) == ("inconclusive", 14)
    review(lambda n: "A")
    found = cli("report", "latest", "--format", "json").json
    assert (found["verdict"], len(found["lost"]), found["gained"]) == ("no-go", 14, [])


def test_the_advice_on_a_missing_price_can_be_followed_with_no_suite(cli, model_server):
    start = ("trial", write_lines("log.jsonl", [api_call("hi", "yes", max_tokens=5)]), "openai:new")
    refused = cli(*start, "--max-spend", "1").err
    assert "add --suite models.toml" in refused
    Path("models.toml").write_text("\n".join(refused.splitlines()[1:-1]))
    assert cli(*start, "--max-spend", "1", "--suite", "models.toml").code == 0


def test_a_misspelt_field_is_named_where_the_log_has_no_answers(cli, model_server):
    model_server.respond = lambda call: json.dumps({"intent": "pay", "priority": call.model})
    log = write_lines("log.jsonl", ({"input": f"question {n}"} for n in range(3)))
    fields = ("--field", "intent", "--field", "priorty")
    found = cli("trial", log, "openai:new", "--baseline", "openai:old", *fields, "--json").json
    (notice,) = (notice for notice in found["notices"] if "has the field" in notice)
    assert "'priorty'" in notice


def test_what_a_row_that_cannot_be_read_holds_is_not_stored(cli, model_server, home):
    rows = [{"input": f"question {n}", "output": "yes", "latency_ms": 5} for n in range(4)]
    rows[2]["latency_ms"] = f"pay {CARD}"
    rows[3] = {"messages": [{"role": f"pay {CARD}"}], "output": "yes"}
    model_server.respond = lambda call: "yes"
    result = cli("trial", write_lines("log.jsonl", rows), "openai:new", "--json")
    assert "has the role" in result.err
    assert any("cannot be read" in notice for notice in result.json["notices"])
    assert b"4111 1111" not in stored_bytes(home)


def test_a_log_that_lacks_part_of_the_request_is_found_out_and_baseline_mends_it(cli, model_server):
    model_server.respond = lambda call: "no idea"
    result = cli("trial", log_of(8), "openai:new", "--check-log")
    assert (result.code, "--baseline openai:old" in result.err) == (2, True)
    assert [call.model for call in model_server.calls] == ["old"] * 16
    found = cli("trial", "log.jsonl", "openai:new", "--baseline", "openai:old", "--json").json
    assert (found["trial"]["cases"], found["trial"]["differing"]) == (8, 0)


def test_a_check_that_stops_the_trial_says_what_it_cost(cli, model_server):
    price = "price = { input = 1000, output = 0 }"
    Path("suite.toml").write_text(f'[models.old]\nid = "openai:old"\n{price}\n')
    model_server.respond = lambda call: "no idea"
    result = cli("trial", log_of(4), "openai:new", "--check-log", "--suite", ".")
    assert (result.code, "The check cost $0.0800." in result.err) == (2, True)


def test_a_faithful_log_passes_the_check_and_a_model_that_varies_cannot_tell(cli, model_server):
    model_server.respond = lambda call: "yes"
    assert "seems to hold the whole" in cli(
        "trial", log_of(8), "openai:new", "--check-log"
    ).out.replace("\n    ", " ")
    model_server.respond = lambda call: f"answer {call.at}"
    assert "too seldom to tell" in cli("trial", "log.jsonl", "openai:new", "--check-log").err


def test_a_dry_run_sends_and_stores_nothing(cli, model_server):
    found = cli("trial", log_of(12), "openai:new", "--dry-run", "--json").json
    assert (found["calls"], found["first_requests"][0]["body"]["model"]) == (12, "new")
    assert (model_server.calls, cli("runs", "--json").json) == ([], [])


def test_a_shadow_run_of_a_router_gets_its_agreement_reviews_and_verdict(cli, model_server):
    Path("suite.toml").write_text('[[checks]]\ntype = "equals"\n')
    model_server.respond = lambda call: "no" if int(call.prompt.split()[1]) % 2 else "yes"
    cli("shadow", ".", "openai:old", "openai:new", "--from", log_of(30), "--once")
    found = cli("report", "latest", "--format", "json").json
    assert (found["verdict"], found["baseline"]["passed"]) == ("inconclusive", None)
    assert (found["trial"]["agreement"], found["overall"]["method"]) == (0.5, "running")
    assert review(lambda n: "yes") == 15
    assert cli("report", "latest", "--format", "json").json["verdict"] == "no-go"


def test_a_shadow_runs_checks_cannot_say_go_while_its_answers_differ_unreviewed(cli, model_server):
    Path("suite.toml").write_text('[[checks]]\ntype = "is-json"\n[gate]\ntolerance = 0.5\n')
    model_server.respond = lambda call: json.dumps({"a": 2})
    cli("shadow", ".", "openai:old", "openai:new", "--from", log_of(20, '{"a": 1}'), "--once")
    found = cli("report", "latest", "--format", "json").json
    assert (found["verdict"], found["candidate"]["passed"]) == ("inconclusive", 20)
    review(lambda n: '{"a": 1}')
    found = cli("report", "latest", "--format", "json").json
    assert (found["verdict"], found["outcomes"]["lost"]) == ("no-go", 20)


@pytest.mark.parametrize("options", [[], ["--no-scrub"]])
def test_no_part_of_a_secret_is_stored(cli, model_server, home, monkeypatch, options):
    secret = f"zq9{'Xv7' * 40} {CARD} Xv7Xv7"
    monkeypatch.setenv("SHOP_TOKEN", secret)
    Path("suite.toml").write_text('[[checks]]\ntype = "equals"\nvalue = "yes"\n')
    model_server.respond = lambda call: f"It is {secret}"
    found = cli("trial", log_of(2), "openai:new", "--suite", ".", *options, "--json").json
    assert found["overall"]["lost"] == 2
    assert b"Xv7" not in stored_bytes(home)


def test_checks_that_fail_every_answer_cannot_give_a_go(cli, model_server):
    Path("suite.toml").write_text('[[checks]]\ntype = "is-json"\n[gate]\ntolerance = 0.3\n')
    model_server.respond = lambda call: "nonsense"
    found = cli("trial", log_of(30), "openai:new", "--suite", ".", "--json").json
    assert found["verdict"] == "inconclusive"
    assert "no case passes on either side" in found["reasons"][0]


def test_a_rejection_that_quotes_the_request_is_stored_scrubbed(cli, model_server, home):
    model_server.respond = lambda call: Fail(400, f"invalid input: {call.prompt}")
    log = write_lines("log.jsonl", [api_call(f"question {n} on {CARD}", "yes") for n in range(3)])
    assert "invalid input" in cli("trial", log, "openai:new").out
    assert CARD.encode() not in stored_bytes(home)


def test_a_log_that_several_models_wrote_is_named_as_such(cli, model_server):
    rows = [api_call(f"question {n}", "yes", model="old" if n % 3 else "new") for n in range(9)]
    found = cli("trial", write_lines("log.jsonl", rows), "openai:new", "--json").json
    assert "33% of the log's answers are from new, not old" in " ".join(found["notices"])
