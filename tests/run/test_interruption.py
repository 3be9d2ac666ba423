import json
import random
import resource
import shutil
import signal
import threading
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.run.support import (
    JUDGE,
    MODELS,
    NAMED,
    PASSES,
    RUBRIC,
    latest,
    number,
    priced,
    process,
    stored_answers,
    until,
)
from tests.support.model_server import Fail, Say
from tui_regress.records import Explanation
from tui_regress.store import charges, notes
from tui_regress.store.listing import list_runs
from tui_regress.store.progress import RunFollower

pytestmark = pytest.mark.slow


def progress():
    with latest() as run:
        return RunFollower(run).poll()


def answer_then_hold(server, answers):
    """The server answers so many model calls, then holds the rest until the event is set."""
    release, left = threading.Event(), threading.Semaphore(answers)

    def respond(call):
        if not left.acquire(blocking=False):
            release.wait(120)
        return call.prompt

    server.respond = respond
    return release


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_resume_sends_only_what_is_missing(cli, suite, model_server, sent, code):
    release = answer_then_hold(model_server, 12)
    path = suite(15)
    with process("run", path, *MODELS, "--concurrency", 4) as running:
        until(lambda: len(model_server.calls) == 16)
        running.send_signal(sent)
        if sent == signal.SIGINT:
            assert "Ctrl-C again" in next(line for line in running.stderr if "Waiting" in line)
            running.send_signal(sent)
        assert running.wait(60) == code
    release.set()
    assert (len(stored_answers()), progress().state) == (12, "stopped")
    assert cli("report", "latest", "--format", "json").json["verdict"] == "incomplete"
    model_server.calls.clear()
    suite(15, '[prompt]\nuser = "Edited: {{input}}"')
    result = cli("resume", "latest", "--json")
    assert "has changed since this run began" in result.err
    assert (len(model_server.calls), len(stored_answers())) == (18, 30)
    assert result.json["baseline"]["passed"] == result.json["candidate"]["passed"] == 15


@pytest.mark.fresh_python
def test_a_detached_run_is_stopped_with_its_calls_in_flight_kept(cli, suite, model_server):
    release = answer_then_hold(model_server, 4)
    started = cli("run", suite(10), *MODELS, "--concurrency", 3, "--detach", "--json").json
    try:
        assert started["state"] == "running"
        until(lambda: len(model_server.calls) == 7)
        assert "still going" in cli("resume", "latest").err
        threading.Thread(
            target=lambda: (until(lambda: "stopping" in progress().activity), release.set())
        ).start()
    finally:
        stopped = cli("stop", "latest", "--wait", 60, "--json").json
    assert (stopped["state"], stopped["answers"], len(model_server.calls)) == ("stopped", 7, 7)
    assert progress().stop_reason.detail == "it was stopped on request"
    assert cli("resume", "latest").code == 0
    assert len(model_server.calls) == 20
    assert "is not running" in cli("stop", "latest").out


def test_faults_and_kills_end_in_the_verdict_of_a_clean_run(cli, suite, model_server):
    def clean(call):
        wrong = number(call) % (3 if call.model == "new" else 11) == 0
        return Say("wrong" if wrong else call.prompt)

    attempts, completed, met = Counter(), Counter(), set()

    def faulty(call):
        key = (call.model, call.prompt)
        attempts[key] += 1
        faults = [
            Fail(429, headers={"retry-after": "0.02"}),
            Fail(500),
            Fail(529),
            Say("a b c", fault="drop"),
            Say("a b c", fault="cut"),
            Say("a b c", fault="stall"),
        ]
        rng = random.Random(f"{key} {attempts[key]}")
        if attempts[key] < 3 and rng.random() < 0.2:
            met.add(kind := rng.randrange(len(faults)))
            return faults[kind]
        completed[key] += 1
        return clean(call)

    path, concurrency = suite(50, priced()), 8
    model_server.respond = clean
    expected = cli("run", path, *NAMED, "--json").json
    model_server.respond = faulty
    command = ["run", path, *NAMED, "--concurrency", concurrency, "--timeout", 4, "--max-spend", 1]
    moments, in_flight = sorted(random.Random(3).sample(range(5, 85), 2)), Counter()
    for moment in moments:
        with process(*command) as running:
            until(lambda: attempts.total() >= moment or running.poll() is not None)  # noqa: B023
        assert progress().state == "stopped"
        unstored = set(completed) - {(NAMED[side], f"q{at}") for side, at, _ in stored_answers()}
        assert len(unstored) <= concurrency + len(in_flight)
        in_flight.update(unstored)
        command = ["resume", "latest"]
    result = cli(*command, "--json").json
    for field in ("verdict", "reasons", "overall", "lost", "gained"):
        assert result[field] == expected[field]
    assert expected["verdict"] == "no-go" and len(met) == 6
    stored = stored_answers()
    timed_out = sum(answer.timeouts for answer in stored.values())
    assert len(stored) == 100 and completed.total() - 100 <= concurrency * len(moments) + timed_out
    with latest() as run:
        assert charges.committed_usd(run) >= completed.total() * 60e-6


def test_a_write_that_fails_stops_the_run_and_it_resumes(cli, suite, model_server):
    model_server.respond = lambda call: call.prompt + " " * 20_000

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    with process("run", suite(40), *MODELS, "--concurrency", 2, preexec_fn=small_disk) as running:
        _, err = running.communicate(timeout=90)
    assert running.returncode == 2 and "Traceback" not in err
    assert "cannot write to the run file" in err and "tui-regress resume" in err
    assert 0 < len(stored_answers()) < 80
    assert cli("resume", "latest", "--json").json["candidate"]["passed"] == 40
    assert len(model_server.calls) <= 82


def test_a_disk_that_is_filling_stops_the_run_before_an_answer_is_lost(
    cli, suite, model_server, monkeypatch
):
    model_server.respond = lambda call: Say(call.prompt, delay=0.02)
    with monkeypatch.context() as patch:
        patch.setattr(
            shutil,
            "disk_usage",
            lambda _: SimpleNamespace(free=1000 if model_server.calls else 10**9),
        )
        result = cli("run", suite(30), *MODELS, "--concurrency", 2)
    assert result.code == 2 and "is full" in result.err
    assert cli("resume", "latest").code == 0
    assert len(model_server.calls) == 60


def test_a_checkpoint_without_room_loses_nothing(cli, suite, model_server):
    cli("run", suite(1), *MODELS)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with latest() as run:
        run.set("padding", "x" * 500_000)
        resource.setrlimit(resource.RLIMIT_FSIZE, (run.path.stat().st_size, limits[1]))
        try:
            run.checkpoint()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert run.path.stat().st_size < 500_000
    with latest() as run:
        assert len(run.get("padding")) == 500_000


def test_a_resume_judges_only_what_lacks_a_verdict(cli, suite, model_server, home):
    def respond(call):
        if call.model != "judge":
            return f"{call.model} on {call.prompt}"
        return Fail(401, "bad judge key") if "q2" in call.prompt and refusing else PASSES

    model_server.respond, refusing = respond, True
    assert cli("run", suite(3, JUDGE, RUBRIC), *MODELS, "--concurrency", 1).code == 2
    before = progress()
    assert before.graded < before.done
    model_server.calls.clear()
    refusing = False
    shutil.rmtree(home / "cache")
    assert cli("resume", "latest", "--json").json["candidate"]["passed"] == 3
    judged = sum(call.model == "judge" for call in model_server.calls)
    assert (judged, len(model_server.calls) - judged) == (6 - before.graded, 6 - before.done)


def test_answers_that_a_kill_left_unjudged_are_judged_and_not_asked_for_again(
    cli, suite, model_server
):
    release = threading.Event()

    def respond(call):
        if call.model != "judge":
            return f"{call.model} on {call.prompt}"
        if "q2" in call.prompt:
            release.wait(120)
        return PASSES

    model_server.respond = respond
    with process("run", suite(3, JUDGE, RUBRIC), *MODELS):
        until(lambda: len(model_server.calls) == 12 and progress().graded == 4)
    release.set()
    model_server.calls.clear()
    assert cli("resume", "latest", "--json").json["candidate"]["passed"] == 3
    assert ([call.model for call in model_server.calls], progress().done) == (["judge"] * 2, 6)


def test_resume_errors_retries_in_a_new_revision(cli, suite, model_server):
    model_server.respond = lambda call: (
        Fail(500) if (call.model, number(call)) == ("new", 2) else call.prompt
    )
    assert cli("run", suite(4), *MODELS, "--retries", 0, "--json").json["lost"] == ["c2"]
    model_server.calls.clear()
    model_server.respond = lambda call: call.prompt
    assert cli("resume", "latest", "--json").json["lost"] == ["c2"]
    result = cli("resume", "latest", "--errors", "--json").json
    assert (result["lost"], result["revision"], len(model_server.calls)) == ([], 2, 1)
    with latest(revision=1) as run:
        assert run.samples(1, 2)[0].answer.error_kind == "HTTP 500"
    assert "no errors to retry" in cli("resume", "latest", "--errors").err


def test_two_runs_start_together_while_a_note_is_saved(suite, model_server):
    release = answer_then_hold(model_server, 6)
    command = ("run", suite(20), *MODELS, "--json")
    with process(*command) as first, process(*command) as second:
        until(lambda: len(model_server.calls) > 6)
        with latest() as run:
            notes.explain(run, 1, [0], Explanation("noise", "while calls are in flight"))
            release.set()
            results = [json.loads(one.communicate(timeout=90)[0]) for one in (first, second)]
            assert notes.explanations(run, 1)[0].note == "while calls are in flight"
    assert [result["candidate"]["passed"] for result in results] == [20, 20]
    assert [listed.state for listed in list_runs()] == ["finished"] * 2


def test_a_closing_terminal_keeps_the_calls_in_flight(suite, model_server):
    release = answer_then_hold(model_server, 4)
    with process("run", suite(15), *MODELS, "--concurrency", 4) as running:
        until(lambda: len(model_server.calls) == 8)
        running.send_signal(signal.SIGHUP)
        until(lambda: "stopping" in progress().activity)
        running.send_signal(signal.SIGHUP)
        time.sleep(0.2)  # Nothing shows that it was ignored, except that nothing happens.
        release.set()
        running.wait(60)
    assert len(stored_answers()) == 8


def test_a_stop_is_obeyed_whatever_the_clock_says_and_only_once(cli, suite, model_server):
    def respond(call):
        if len(model_server.calls) == 3:
            with latest() as run:
                run.set("stop", {"at": time.time() - 3600, "grace": 5})
            until(lambda: "stopping" in progress().activity)
        return call.prompt

    model_server.respond = respond
    assert "stopped on request" in cli("run", suite(5), *MODELS, "--concurrency", 1).err
    with latest() as run:  # As when the worker is killed before it has obeyed.
        run.set("stop", {"at": time.time() + 3600, "grace": 0})
    assert cli("resume", "latest", "--json").json["candidate"]["passed"] == 5


def test_a_run_raises_its_limit_on_open_files(cli, suite, model_server):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    low = len(list(Path("/dev/fd").iterdir())) + 256
    resource.setrlimit(resource.RLIMIT_NOFILE, (low, limits[1]))
    try:
        cli("run", suite(1), *MODELS)
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] > low
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
