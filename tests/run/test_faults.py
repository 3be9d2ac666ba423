import itertools
import threading
import time
import tomllib

import pytest

from tests.run.support import MODELS, latest, number, stored_answers, until
from tests.support.model_server import Fail, ModelServer, Raw, Say
from tests.support.model_wire import SPELLINGS
from tui_regress.calls.options import RunOptions
from tui_regress.calls.throttle import Throttle
from tui_regress.run.control import execute
from tui_regress.run.lag import LagMeter
from tui_regress.run.prepare import prepare, sides_for
from tui_regress.store.progress import RunFollower
from tui_regress.suite.load import load_suite

pytestmark = pytest.mark.slow

NO_TEMPERATURE = Fail(400, "Unsupported parameter: 'temperature'", param="temperature")


def test_a_rejected_parameter_stops_the_run_and_the_lines_shown_fix_it(cli, suite, model_server):
    model_server.respond = lambda c: (
        NO_TEMPERATURE if c.model == "new" and "temperature" in c.body else c.prompt
    )
    path = suite(50, "[params]\ntemperature = 0")
    result = cli("run", path, *MODELS, "--json")
    assert (result.code, result.json["verdict"]) == (2, "incomplete")
    assert "Unsupported parameter: 'temperature'" in result.err
    assert "start a new run" in result.json["reasons"][1]
    assert [call.model for call in model_server.calls].count("new") == 3
    assert len(model_server.calls) <= 4 and all("temperature" in c.body for c in model_server.calls)
    lines = "\n".join(line for line in result.err.splitlines() if line.startswith("    "))
    assert tomllib.loads(lines) == {
        "models": {"openai:new": {"id": "openai:new", "omit": ["temperature"]}}
    }
    model_server.calls.clear()
    assert cli("run", suite(3, f"[params]\ntemperature = 0\n{lines}"), *MODELS).code == 0
    assert {(c.model, "temperature" in c.body) for c in model_server.calls} == {
        ("old", True),
        ("new", False),
    }


@pytest.mark.parametrize(
    "refusal", [Fail(404, "no such model"), Fail(401, "bad key"), NO_TEMPERATURE]
)
def test_however_many_sides_are_refused_it_takes_under_ten_calls(cli, suite, model_server, refusal):
    model_server.respond = lambda call: refusal
    result = cli("run", suite(50), *[f"openai:m{n}" for n in range(6)], "--concurrency", 32)
    assert result.code == 2 and refusal.message in result.err
    assert len(model_server.calls) < 10
    assert not stored_answers()


@pytest.mark.parametrize("first", [Fail(503), Fail(400, "too long")])
def test_another_fault_at_preflight_does_not_hide_a_rejected_parameter(
    cli, suite, model_server, first
):
    model_server.respond = lambda c: (
        c.prompt if c.model == "old" else NO_TEMPERATURE if number(c) else first
    )
    result = cli("run", suite(50, "[params]\ntemperature = 0"), *MODELS, "--retries", 1)
    assert result.code == 2 and 'omit = ["temperature"]' in result.err
    assert len(model_server.calls) < 10


def test_a_load_test_counts_every_429(cli, suite, model_server):
    refusals = [Fail(429), Fail(429, headers={"x-should-retry": "false"})]
    model_server.respond = lambda c: refusals[number(c) % 2] if number(c) else c.prompt
    result = cli("run", suite(5), *MODELS, "--retries", 0, "--json").json
    assert (result["candidate"]["rate_limits"], len(model_server.calls)) == (4, 10)


def test_a_case_that_is_merely_too_long_does_not_stop_the_run(cli, suite, model_server):
    model_server.respond = lambda c: (
        Fail(400, "too long") if c.model == "new" and number(c) < 4 else c.prompt
    )
    result = cli("run", suite(20), *MODELS, "--json").json
    assert (result["candidate"]["errors"], result["candidate"]["passed"]) == (4, 16)
    assert len(model_server.calls) == 40


@pytest.mark.parametrize("fault", ["html", "cut"])
def test_a_side_whose_replies_are_all_broken_stops_at_preflight(cli, suite, model_server, fault):
    model_server.respond = lambda c: Say(c.prompt, fault=fault if c.model == "new" else None)
    result = cli("run", suite(50), *MODELS, "--retries", 1)
    assert result.code == 2 and "openai:new gave no usable reply to 3 cases" in result.err
    assert len(model_server.calls) == 1 + 3 * 2


def test_a_server_that_is_down_stops_the_run_at_preflight(cli, suite, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    result = cli("run", suite(50), *MODELS)
    assert result.code == 2 and "cannot be reached" in result.err
    assert not stored_answers()


@pytest.mark.parametrize("provider", ["openai", "openai-responses", "anthropic"])
def test_only_a_complete_reply_counts(cli, suite, model_server, provider):
    faults = ["cut", "html", "error", "drop", "garbage", "hang_up"]
    model_server.script(*(Say("q0 and more", fault=fault) for fault in faults))
    models = (f"{provider}:old", f"{provider}:new")
    result = cli("run", suite(1), *models, "--retries", 6, "--concurrency", 1, "--json").json
    assert result["baseline"]["passed"] == result["candidate"]["passed"] == 1
    assert sum(answer.retries for answer in stored_answers().values()) == len(faults)


def test_attempts_are_bounded(cli, suite, model_server):
    model_server.respond = lambda call: Fail(503) if number(call) else call.prompt
    cli("run", suite(2), *MODELS, "--retries", 2)
    assert len(model_server.calls) == 2 + 2 * 3


@pytest.mark.parametrize("fault", ["stall", "trickle"])
def test_the_deadline_ends_a_reply_that_never_does(cli, suite, model_server, fault):
    cli("run", suite(1), *MODELS)  # So that no deadline below is spent on loading the SDK.
    model_server.respond = lambda c: Say(
        c.prompt, fault=fault if (c.model, number(c)) == ("new", 1) else None
    )
    cli("run", suite(2), *MODELS, "--timeout", 1.5, "--retries", 0)
    answer = stored_answers()[1, 1, 0]
    assert (answer.error_kind, answer.timeouts, answer.latency_ms) == ("timeout", 1, None)


def test_retry_after_holds_every_call_and_stays_out_of_the_timings(suite, model_server):
    burst, refused, arrivals = threading.Barrier(8, timeout=60), [], itertools.count()

    def respond(call):
        if 2 <= next(arrivals) < 10:
            burst.wait()
            refused.append(time.monotonic())
            return Fail(429, headers={"retry-after": "2"})
        return call.prompt

    model_server.respond = respond
    loaded = load_suite(suite(12))
    path = prepare(loaded, sides_for(loaded, *MODELS), RunOptions()).create()
    working = threading.Thread(target=execute, args=[path])
    working.start()
    with latest() as run:
        follower = RunFollower(run)
        until(
            lambda: (
                "waiting" in (seen := follower.poll()).activity
                and sum(s.rate_limits for s in seen.sides) == 8
            )
        )
        working.join()
        assert sum(side.retries for side in follower.poll().sides) == 8
    assert len(model_server.calls) == 24 + 8
    assert min(call.at for call in model_server.calls[10:]) >= min(refused) + 2
    assert all(answer.latency_ms < 2000 for answer in stored_answers().values() if answer.retries)


def test_a_burst_of_429s_halves_the_calls_in_flight_once_and_successes_restore_them():
    throttle, sent_at = Throttle(16), time.monotonic()
    for _ in range(16):
        throttle.rate_limited(sent_at)
    assert throttle.allowed == 8
    throttle.rate_limited(time.monotonic() + 1)
    assert throttle.allowed == 4
    for _ in range(200):
        throttle.succeeded()
    assert throttle.allowed == 16


def test_a_run_slows_to_what_the_server_takes(cli, suite, model_server):
    model_server.respond = lambda call: (
        Fail(429) if model_server.in_flight > 3 else Say(call.prompt, delay=0.02)
    )
    result = cli("run", suite(40), *MODELS, "--concurrency", 24, "--retries", 8, "--json").json
    assert result["baseline"]["passed"] == result["candidate"]["passed"] == 40
    assert 80 < len(model_server.calls) < 160


def test_requests_a_minute_are_spread_evenly(cli, suite, model_server):
    started = time.monotonic()
    cli(
        "run",
        suite(6, '[models.new]\nid = "openai:new"\nrequests_per_minute = 600'),
        "openai:old",
        "new",
    )
    arrivals = [call.at - started for call in model_server.calls if call.model == "new"]
    assert len(arrivals) == 6 and all(at >= n * 0.1 for n, at in enumerate(arrivals))


@pytest.mark.parametrize(
    "refusal",
    [
        Fail(401, "the key was revoked"),
        Fail(429, "you exceeded your quota", type="insufficient_quota"),
        Fail(429, "come back tomorrow", headers={"retry-after": "86400"}),
    ],
)
def test_a_bad_key_or_spent_quota_stops_the_run_resumably(cli, suite, model_server, refusal):
    model_server.respond = lambda call: refusal if number(call) >= 3 else call.prompt
    result = cli("run", suite(10), *MODELS, "--concurrency", 1, "--json")
    assert (result.code, result.json["verdict"], len(model_server.calls)) == (2, "incomplete", 7)
    assert refusal.message in result.err
    model_server.respond = lambda call: call.prompt
    assert cli("resume", "latest", "--json").json["candidate"]["passed"] == 10
    assert len(model_server.calls) == 21


@pytest.mark.parametrize(
    ("latency_ms", "late_ticks", "lagged"), [(200, 20, True), (200, 1, False), (9000, 20, False)]
)
@pytest.mark.lagging
def test_lag_is_reported_only_where_it_distorts_timings(latency_ms, late_ticks, lagged):
    meter = LagMeter()
    meter.timed(latency_ms)
    for tick in range(200):
        meter.tick(0.025, 0.125 if tick < late_ticks else 0.026)
    assert (meter.notice() is not None) == lagged


@pytest.mark.lagging
def test_an_app_that_blocks_the_event_loop_gets_the_lag_notice(cli, suite, tmp_path):
    (tmp_path / "app.py").write_text(
        "import asyncio, time\n"
        "async def answer(input):\n"
        "    await asyncio.sleep(0.05)\n    time.sleep(0.06)\n    await asyncio.sleep(0.05)\n"
        "    return input\n"
    )
    result = cli(
        "run", suite(12), "python:app:answer", "python:app:answer", "--concurrency", 4, "--json"
    )
    assert any("lagged" in notice for notice in result.json["notices"])


def test_an_outage_stops_the_run_and_a_resume_elsewhere_says_so(
    cli, suite, model_server, monkeypatch
):
    def last_words(call):
        if len(failing.calls) == 4:
            failing.__exit__()
        return Raw(
            SPELLINGS["chat"](Say(call.prompt), call.model, {})[0], headers={"connection": "close"}
        )

    with ModelServer(last_words) as failing, monkeypatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", failing.openai_url)
        result = cli("run", suite(30), *MODELS, "--retries", 1, "--concurrency", 1)
    assert result.code == 2 and "cannot be reached" in result.err
    assert len(stored_answers()) == 4 + 19
    resumed = cli("resume", "latest", "--errors", "--json").json
    assert resumed["baseline"]["passed"] == resumed["candidate"]["passed"] == 30
    assert any("was resumed at" in notice for notice in resumed["notices"])
