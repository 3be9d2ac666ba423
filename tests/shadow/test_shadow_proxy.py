import asyncio
import gzip
import json
import resource
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.shadow.shadowing import CALLER_KEY, shadowing, until, write_suite
from tests.support.model_server import KEY, Fail, ModelServer, Raw, Say
from tui_regress.errors import UserError
from tui_regress.exposure import TOKEN_HEADER, TOKEN_VARIABLE
from tui_regress.shadow.golden import add_golden_case
from tui_regress.shadow.link import Observed, Outlet
from tui_regress.store.listing import find_run
from tui_regress.store.progress import RunFollower
from tui_regress.store.runfile import RunFile
from tui_regress.suite.load import load_suite

pytestmark = pytest.mark.slow

CHAT = "/v1/chat/completions"


@pytest.fixture
def old(model_server):
    return model_server


@pytest.fixture
def new():
    with ModelServer() as server:
        yield server


@pytest.fixture
def suite(tmp_path, old, new):
    return write_suite(tmp_path, old, new)


@pytest.fixture
async def http():
    headers = {"authorization": f"Bearer {CALLER_KEY}"}
    async with httpx.AsyncClient(headers=headers, verify=False, timeout=60) as client:
        yield client


def chat(text="Hello there", **rest):
    return {"model": "old", "messages": [{"role": "user", "content": text}]} | rest


async def through_sdk(api, url, stream):
    import anthropic
    import openai

    turns = [{"role": "user", "content": "Hello there"}]
    if api == "anthropic":
        client = anthropic.AsyncAnthropic(base_url=url, api_key=CALLER_KEY)
        create, asked = client.messages.create, {"messages": turns, "max_tokens": 50}
    else:
        client = openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=CALLER_KEY)
        create, asked = client.chat.completions.create, {"messages": turns}
        if api == "openai-responses":
            create, asked = client.responses.create, {"input": "Hello there"}
    async with client:
        reply = await create(model="old", stream=stream, **asked)
        return [event.to_dict() async for event in reply] if stream else reply.to_dict()


@pytest.mark.parametrize("api", ["openai", "openai-responses", "anthropic"])
async def test_the_real_sdks_get_the_same_replies_as_without_it(api, tmp_path, old, new):
    new.respond = lambda call: "sorry, no"
    async with shadowing(write_suite(tmp_path, old, new, api, api)) as shadow:
        for stream in (False, True):
            direct = await through_sdk(api, old.url, stream)
            assert await through_sdk(api, shadow.url, stream) == direct
            assert old.calls[-1].body == old.calls[-2].body
            assert old.calls[-1].headers["authorization"] == f"Bearer {CALLER_KEY}"
        await shadow.settled(2)
        progress = RunFollower(shadow.run).poll()
        assert (progress.state, progress.pairings[1].overall.lost) == ("running", 2)
        assert [s.answer.output for s in shadow.pair(1)] == ["Hello there", "sorry, no"]
        assert shadow.run.case(1).input == "Hello there"
        assert shadow.run.get("checks_left_out") == ["equals"]
    assert [(call.model, call.prompt) for call in new.calls] == [("new", "Hello there")] * 2
    assert CALLER_KEY not in str(new.calls)
    assert KEY not in str(new.calls)


async def test_a_stream_is_passed_on_as_it_arrives(suite, old, http):
    old.script(Say("one two three four five six", fault="stall"))
    async with shadowing(suite) as shadow:
        async with http.stream("POST", shadow.url + CHAT, json=chat(stream=True)) as response:
            assert b"one" in await anext(response.aiter_bytes())
        await shadow.settled(1)
        assert list(shadow.counts.skipped) == ["the caller left before the baseline had finished"]


async def test_errors_reach_the_caller_and_a_refused_caller_spends_nothing(
    suite, old, new, http, home
):
    busy = Fail(503, f"slow down, {CALLER_KEY}", headers={"retry-after": "7"})
    old.script(Fail(401, "who?"), busy, Say("a b c d e f", fault="drop"), Say(fault="hang_up"))
    async with shadowing(suite) as shadow:
        refused = await http.post(shadow.url + CHAT, json=chat())
        assert (refused.status_code, refused.json()["error"]["message"]) == (401, "who?")
        await shadow.settled(1)
        assert not new.calls
        limited = await http.post(shadow.url + CHAT, json=chat())
        assert (limited.status_code, limited.headers["retry-after"]) == (503, "7")
        with pytest.raises(httpx.RemoteProtocolError):
            await http.post(shadow.url + CHAT, json=chat(stream=True))
        assert (await http.post(shadow.url + CHAT, json=chat())).status_code == 502
        await shadow.settled(4)
        statuses = [[sample.grade.status for sample in shadow.pair(n)] for n in range(3)]
        assert statuses == [["error", "pass"]] * 3
    assert not any(CALLER_KEY.encode() in p.read_bytes() for p in home.rglob("*") if p.is_file())


async def test_a_rate_limit_makes_no_pair_and_a_filter_is_a_refusal(suite, old, new, http):
    old.script(Fail(429), Raw({"error": {"code": "content_filter"}}))
    async with shadowing(suite) as shadow:
        statuses = [(await http.post(shadow.url + CHAT, json=chat())).status_code for _ in "ab"]
        await shadow.settled(2)
        assert (statuses, len(new.calls)) == ([429, 200], 1)
        assert list(shadow.counts.skipped) == ["the baseline was rate-limited or out of quota"]
        assert shadow.pair(0)[0].answer.stop == "refusal"


async def test_other_paths_and_odd_bodies_pass_through(suite, old, new, http):
    packed = Raw(gzip.compress(b'{"data": []}'), headers={"content-encoding": "gzip"})
    old.script(packed, Raw({"ok": 1}), Raw({"ok": 2}))
    async with shadowing(suite) as shadow:
        assert (await http.get(f"{shadow.url}/v1/models?limit=2")).json() == {"data": []}
        assert (old.calls[0].path, old.calls[0].query) == ("/v1/models", {"limit": ["2"]})
        for number, content in enumerate((b"{not json", b"[]"), 1):
            assert (await http.post(shadow.url + CHAT, content=content)).json() == {"ok": number}
        mislabelled = {"content-encoding": "gzip"}
        refused = await http.post(shadow.url + CHAT, content=b"plain text", headers=mislabelled)
        assert refused.status_code == 400
        await shadow.settled(2)
        assert (shadow.counts.skipped.total(), new.calls) == (2, [])


async def test_a_hanging_candidate_fills_the_queue_and_holds_no_caller(suite, new, http):
    release = threading.Event()
    new.respond = lambda call: release.wait(60) and "late"
    async with shadowing(suite, concurrency=1, queue=2) as shadow:
        for number in range(6):
            assert (await http.post(shadow.url + CHAT, json=chat())).status_code == 200
            await until(lambda seen=number: new.calls and shadow.counts.seen > seen)
        await until(lambda: shadow.counts.dropped == 3)
        release.set()
        await shadow.settled(6)
        assert shadow.counts.paired == 3


async def test_the_cap_holds_and_callers_are_served_past_it(tmp_path, old, new, http):
    own = "price = { input = 0, output = 1000 }"
    async with shadowing(write_suite(tmp_path, old, new, own=own), max_spend=0.015) as shadow:
        await http.post(shadow.url + CHAT, json=chat())
        await shadow.settled(1)
        assert "no output limit" in next(iter(shadow.counts.skipped))
        asked = (http.post(shadow.url + CHAT, json=chat(max_tokens=5)) for _ in range(8))
        assert {response.status_code for response in await asyncio.gather(*asked)} == {200}
        await shadow.settled(9)
        assert (len(new.calls), shadow.counts.paired, shadow.counts.halted) == (3, 3, 5)
    assert any("spend cap" in line for line in shadow.told)


async def test_a_failing_store_fails_no_caller_and_ends_the_spending(suite, new, http):
    async with shadowing(suite) as shadow:
        shadow.run.db.execute("DROP TABLE texts")
        for seen in (1, 2, 3):
            assert (await http.post(shadow.url + CHAT, json=chat())).status_code == 200
            await shadow.settled(seen)
    assert len(new.calls) == 1
    assert any("cannot be stored" in line for line in shadow.told)


async def test_a_share_is_copied(suite, new, http, monkeypatch):
    draws = iter([0.1, 0.6, 0.24, 0.25])
    monkeypatch.setattr("tui_regress.shadow.copies.random", lambda: next(draws))
    async with shadowing(suite, share=0.25) as shadow:
        for text in "abcd":
            await http.post(shadow.url + CHAT, json=chat(text))
        await shadow.settled(4)
    assert sorted(call.prompt for call in new.calls) == ["a", "c"]


async def test_stored_text_is_scrubbed_but_graded_and_sent_as_it_was(
    tmp_path, old, new, http, home
):
    address = "maria.lopez@corp-mail.org"
    rest = '[[checks]]\ntype = "not-regex"\nvalue = "@corp-mail"'
    new.respond = lambda call: Say("Sent.", thinking=address, tools=[("mail", {"to": address})])
    async with shadowing(write_suite(tmp_path, old, new, rest=rest)) as shadow:
        await http.post(shadow.url + CHAT, json=chat(f"Write to {address}"))
        await shadow.settled(1)
        assert [sample.grade.status for sample in shadow.pair()] == ["fail", "pass"]
        assert shadow.run.case(0).input.startswith("Write to person-")
    assert [call.prompt for call in new.calls] == [f"Write to {address}"]
    assert not any(b"lopez" in path.read_bytes() for path in home.rglob("*") if path.is_file())


async def test_a_judge_grades_pairs(tmp_path, old, new, http):
    rest = '[judge]\nmodel = "openai:judge"\n[[checks]]\ntype = "llm-rubric"\nvalue = "Polite"'
    verdict = lambda call: json.dumps({"reason": "r", "pass": "Go away" not in call.prompt})  # noqa: E731
    old.respond = lambda call: verdict(call) if call.model == "judge" else "Gladly"
    new.respond = lambda call: "Go away"
    async with shadowing(write_suite(tmp_path, old, new, rest=rest)) as shadow:
        await http.post(shadow.url + CHAT, json=chat())
        await shadow.settled(1)
        assert [sample.grade.status for sample in shadow.pair()] == ["pass", "fail"]


async def test_a_pair_becomes_a_golden_case_once(tmp_path, old, new, http):
    rest = '[prompt]\nsystem = "Be brief."\nuser = "Q: {{input}}"\n[[checks]]\ntype = "equals"'
    suite = write_suite(tmp_path, old, new, rest=rest)
    body = chat("Q: refund?")
    body["messages"].insert(0, {"role": "system", "content": "Be brief."})
    old.script("30 days")
    async with shadowing(suite) as shadow:
        await http.post(shadow.url + CHAT, json=body, headers={"x-tui-regress-class": "refunds"})
        await shadow.settled(1)
        add_golden_case(shadow.run, 0)
        with pytest.raises(UserError, match="already"):
            add_golden_case(shadow.run, 0)
    assert "x-tui-regress-class" not in old.calls[0].headers
    (case,) = load_suite(suite).cases
    assert (case.class_name, case.expected, case.input) == ("refunds", "30 days", None)
    assert case.messages == body["messages"][1:]


async def test_requests_must_name_this_host_and_carry_its_token(suite, old, http, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, token := "a-token-of-some-length")
    async with shadowing(suite) as shadow:

        async def status(path=CHAT, **headers):
            return (await http.post(shadow.url + path, json=chat(), headers=headers)).status_code

        assert await status() == 401
        assert await status(host="elsewhere.test", **{TOKEN_HEADER: token}) == 421
        assert await status("/v1/%2e%2e/admin", **{TOKEN_HEADER: token}) == 400
        assert not old.calls
        assert await status(**{TOKEN_HEADER: token}) == 200
    assert TOKEN_HEADER not in old.calls[0].headers


def test_what_cannot_work_is_refused_before_a_run_is_made(cli, tmp_path, old, new, home):
    suite = write_suite(tmp_path, old, new, candidate="anthropic")
    port = old.url.rpartition(":")[2]
    for arguments, cause in [
        (["old", "new"], "--allow-cross-provider"),
        (["old", "python:app:answer"], "would execute"),
        (["old", "old", "--port", port], "cannot listen"),
        (["old", "old", "--host", "0.0.0.0"], TOKEN_VARIABLE),
        (["old", "old", "--max-spend", 1], "no known price"),
        (["old", "old", "--share", "10"], "such as 10%"),
        (["old", "old", "--once"], "--from"),
    ]:
        done = cli("shadow", suite, *arguments)
        assert (done.code, cause in done.err) == (2, True), done.err
    assert not (home / "runs").exists()


@contextmanager
def real_proxy(suite):
    command = [sys.executable, "-m", "tui_regress", "shadow", suite, "old", "new", "--json"]
    with subprocess.Popen(
        [*command, "--port", "0"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            line = next(line for line in process.stderr if line.startswith("Listening"))
            url = next(word for word in line.split() if word.endswith("/v1")) + "/chat/completions"
            yield (
                process,
                lambda: httpx.post(url, json=chat(), verify=False, timeout=60).status_code,
            )
        finally:
            process.kill()


def test_a_closing_terminal_lets_the_calls_in_flight_finish(suite, old):
    release = threading.Event()
    old.respond = lambda call: release.wait(60) and "slow"
    with real_proxy(suite) as (process, call), ThreadPoolExecutor(1) as caller:
        status = caller.submit(call)
        asyncio.run(until(lambda: old.calls))
        process.send_signal(signal.SIGHUP)
        time.sleep(0.1)
        process.send_signal(signal.SIGHUP)
        time.sleep(0.5)  # A proxy that did not wait would have hung up by now.
        release.set()
        assert (status.result(), process.wait(60)) == (200, 0)


def test_callers_are_served_when_nothing_can_be_stored(suite, home):
    home.rmdir()
    home.write_text("a file, where the folder should be")
    with real_proxy(suite) as (process, call):
        assert call() == 200
        process.terminate()
        printed = json.loads(process.communicate(timeout=60)[0])
    assert (printed["run"], printed["seen"], printed["halted"]) == (None, 1, 1)
    assert str(home) in printed["stopped"]


async def test_a_long_header_passes_and_the_open_file_limit_is_raised(suite, old, http):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(list(Path("/dev/fd").iterdir())) + 256, hard))
    try:
        async with shadowing(suite) as proxy:
            assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] >= min(hard, 10_240)
            reply = await http.post(
                proxy.url + CHAT, json=chat(), headers={"baggage": "x" * 30_000}
            )
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    assert (reply.status_code, len(old.calls[0].headers["baggage"])) == (200, 30_000)


def test_stop_ends_the_copying_and_only_a_signal_ends_the_proxy(cli, suite, new):
    with real_proxy(suite) as (process, call):
        assert call() == 200
        asyncio.run(until(lambda: new.calls))
        assert cli("stop", "latest").code == 0
        assert any("Callers are still served" in line for line in process.stderr)
        assert call() == 200
        process.send_signal(signal.SIGINT)
        printed = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, printed["paired"], printed["halted"]) == (130, 1, 1)
    with RunFile(find_run("latest")) as run:
        assert run.state == "finished"
    assert cli("report", "latest", "--format", "json").json["overall"]["cases"] == 1


def test_a_check_that_takes_its_process_down_reaches_no_caller(tmp_path, old, new):
    (tmp_path / "mine.py").write_text("import os\ndef crash(output, context): os._exit(1)")
    rest = '[[checks]]\ntype = "python"\nvalue = "mine:crash"\nuses_expected = false'
    with real_proxy(write_suite(tmp_path, old, new, rest=rest)) as (process, call):
        assert call() == 200
        assert any("Callers are still served" in line for line in process.stderr)
        assert call() == 200
        process.terminate()
        assert process.wait(60) == 0


async def test_a_copier_that_reads_nothing_costs_the_proxy_bounded_memory():
    ours, theirs = socket.socketpair()
    with theirs:
        pipe = (await asyncio.open_connection(sock=ours))[1]
        outlet = Outlet(pipe, 1)
        for _ in range(20):
            outlet.offer(Observed("/responses", bytes(2**20), "", [], status=200))
        assert outlet.unsent.dropped >= 14
        pipe.transport.abort()
