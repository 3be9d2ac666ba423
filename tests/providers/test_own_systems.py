"""`http:`, `python:` and `recorded:`."""

import asyncio
import json

import pytest

from tests.providers.support import ask, request, side
from tests.support.model_server import KEY, Fail, Raw, Say
from tui_regress.errors import UserError
from tui_regress.providers.base import ProviderError
from tui_regress.providers.registry import make_provider
from tui_regress.records import Case, Usage

CASE = Case(
    "a",
    input='say "hi" {{model}}',
    expected="GOLD",
    checks=[{"type": "equals", "value": "GOLD"}],
    fields={"plan": "pro", "expected_tool": "GOLD"},
)
ASKED = request(case=CASE, params={"temperature": 0})
RICH = {
    "output": {"qty": 2},
    "steps": [{"kind": "tool_call", "name": "find", "arguments": {"q": 1}}],
    "retrieved": [{"id": 7, "text": "passage"}],
    "usage": {"prompt_tokens": 12, "completion_tokens": 3},
    "cost_usd": 0.01,
}


def assert_rich(reply):
    assert (reply.text, reply.usage, reply.cost_usd) == ('{"qty": 2}', Usage(12, 3), 0.01)
    assert [step.kind for step in reply.steps] == ["tool_call", "text"]
    assert (reply.steps[0].arguments, reply.retrieved) == (
        {"q": 1},
        [{"id": "7", "text": "passage"}],
    )


async def test_an_app_gets_the_case_without_its_expected_values(model_server):
    model_server.script(Raw(RICH))
    app = side(f"{model_server.url}/ask?v=2", model="new-model", api_key_env="OPENAI_API_KEY")
    assert_rich(await ask(app, ASKED))
    (call,) = model_server.calls
    assert (call.path, call.query, call.headers["authorization"]) == (
        "/ask",
        {"v": ["2"]},
        f"Bearer {KEY}",
    )
    sent = [call.body[name] for name in ("input", "plan", "model", "params")]
    assert sent == [CASE.input, "pro", "new-model", {"temperature": 0}]
    assert "GOLD" not in json.dumps(call.body)


async def test_a_template_and_a_path_fit_an_existing_api(model_server):
    model_server.script(Raw({"data": [{"text": "hi"}], "cost_usd": 2, "steps": 3, "usage": "low"}))
    template = {"q": "{{input}}", "options": "{{params}}"}
    settings = {"request": template, "answer_path": "data.0.text", "model": "m"}
    app = side("http:shop", base_url=model_server.url, **settings)
    reply = await ask(app, ASKED)
    assert (reply.text, reply.cost_usd) == ("hi", 2)
    assert model_server.calls[0].body == {"q": CASE.input, "options": {"temperature": 0}}
    assert make_provider(app).notices() == [
        "new is not sent its model: its request has no {{model}}"
    ]


def test_a_template_cannot_name_the_expected_value():
    provider = make_provider(side("http://localhost:9", request={"q": "{{expected}}"}))
    with pytest.raises(UserError, match="no field 'expected'"):
        provider.check_covers([CASE], 1)


async def test_what_an_app_can_answer_and_how_it_can_fail(model_server):
    failures = [
        (Raw({"answer": "x"}), "rejected", "set answer_path"),
        (Raw({"output": "x", "cost_usd": -1}), "rejected", "cannot be negative"),
        (Raw({"output": "x", "cost_usd": 1e308}), "rejected", "too large"),
        (Raw(b"{broken"), "rejected", "not JSON"),
        (Say(fault="html"), "rejected", "text/html"),
        (Say(fault="hang_up"), "transient", "connection was lost"),
        (Fail(429, "busy"), "rate_limit", "busy"),
        (Raw({"detail": "broke"}, 500), "transient", "broke"),
    ]
    model_server.script(Raw("naïve".encode(), content_type="text/plain"), Raw(b'"x"'))
    model_server.script(*(reply for reply, *_ in failures))
    provider = make_provider(side(model_server.url))
    assert [(await provider.call(ASKED)).text for _ in range(2)] == ["naïve", "x"]
    for _, fault, cause in failures:
        with pytest.raises(ProviderError, match=cause) as raised:
            await provider.call(ASKED)
        assert raised.value.fault == fault
    await provider.close()


async def test_calls_to_an_app_share_a_connection_but_no_session(model_server):
    model_server.respond = lambda call: Raw({"output": "x"}, headers={"set-cookie": "session=1"})
    provider = make_provider(side(model_server.url))
    for _ in range(2):
        await provider.call(ASKED)
    await provider.close()
    assert [call.headers.get("cookie") for call in model_server.calls] == [None, None]
    assert model_server.connections == 1


APP = f"""
import sys, threading
everyone = threading.Barrier(40)
def plain(case, model, params):
    params.clear()
    return f"{{case['plan']}} {{model}} {{'expected' in case}}"
async def rich(input): return {RICH!r}
def other_name(ticket, tone="dry"): return ticket["id"] + tone
def everything(**given): return ",".join(given)
def together(case): return str(everyone.wait(60))
def needs(case, api_key): return ""
def raises(case): return 1 / 0
def leaves(case): sys.exit(3)
def nothing(case): pass
def streams(case): yield "a"
def busy(case): raise type("Busy", (Exception,), {{"status_code": 429}})("slow down")
async def offline(case): raise ConnectionError("no route")
"""


@pytest.fixture
def app(tmp_path):
    (tmp_path / "app.py").write_text(APP)
    return lambda name: side(f"python:app:{name}", tmp_path, model="new-model")


async def test_a_function_takes_what_it_names(app):
    assert (await ask(app("plain"), ASKED)).text == "pro new-model False"
    assert ASKED.params == {"temperature": 0}
    assert_rich(await ask(app("rich"), ASKED))
    assert (await ask(app("other_name"), ASKED)).text == "adry"
    assert {"case", "model", "params"} <= set((await ask(app("everything"), ASKED)).text.split(","))


async def test_blocking_functions_all_run_at_once(app):
    provider = make_provider(app("together"))
    replies = await asyncio.gather(*(provider.call(ASKED) for _ in range(40)))
    assert len({reply.text for reply in replies}) == 40


@pytest.mark.parametrize(
    ("name", "fault", "cause"),
    [
        ("needs", "rejected", "needs 'api_key'"),
        ("raises", "rejected", r"ZeroDivisionError: division by zero \(app.py, line 12\)"),
        ("leaves", "rejected", "SystemExit"),
        ("nothing", "rejected", "returned nothing"),
        ("streams", "rejected", "returned a generator"),
        ("busy", "rate_limit", "slow down"),
        ("offline", "transient", "no route"),
    ],
)
async def test_how_a_function_can_fail(app, name, fault, cause):
    with pytest.raises(ProviderError, match=cause) as raised:
        await ask(app(name), ASKED)
    assert raised.value.fault == fault


@pytest.fixture
def recording(tmp_path):
    def load(*rows, name="answers.jsonl"):
        lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
        (tmp_path / name).write_text("\n".join(lines))
        return make_provider(side(f"recorded:{name}", tmp_path))

    return load


async def test_a_repeated_id_is_a_further_sample(recording):
    provider = recording(
        {"id": "a", "output": "", "latency_ms": 40, "stop": "max_tokens"},
        {"id": 12.0, "output": "other"},
        {"id": "a"} | RICH,
        {"id": "a", "error": "HTTP 500"},
    )
    provider.check_covers([Case("a"), Case("12")], 1)
    first = await provider.call(request(sample=0))
    assert (first.text, first.stop, first.latency_ms, first.cost_usd) == ("", "length", 40, None)
    assert_rich(await provider.call(request(sample=1)))
    with pytest.raises(ProviderError, match="HTTP 500"):
        await provider.call(request(sample=2))


async def test_a_recording_may_be_a_spreadsheet(recording):
    provider = recording("ID;Output;Cost USD", "a;007;0,5", name="answers.csv")
    reply = await provider.call(request())
    assert (reply.text, reply.cost_usd) == ("007", 0.5)


def test_missing_recorded_answers_are_listed_together(recording):
    with pytest.raises(UserError) as raised:
        recording({"id": "a", "output": "x"}).check_covers([Case("a"), Case("b")], 2)
    assert "line 1: case 'a' has 1 recorded answer" in str(raised.value)
    assert "no recorded answer for case 'b'" in str(raised.value)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"output": "x"}, "no id"),
        ({"id": "b", "answer": "x"}, "no 'output'"),
        ({"id": "b", "output": "x", "latency_ms": "fast"}, "latency_ms"),
        ({"id": "b", "output": "x", "usage": 5}, "usage must"),
        ({"id": "b", "output": "x", "steps": [{"kind": "dance"}]}, "kind must"),
    ],
)
def test_a_bad_recorded_row_names_its_line(recording, row, cause):
    with pytest.raises(UserError, match=f"answers.jsonl, line 2: .*{cause}"):
        recording({"id": "a", "output": "x"}, row)
