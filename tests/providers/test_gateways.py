"""Servers that imitate an API and differ from it in small ways."""

import pytest

from tests.providers.support import APIS, ask, delta, failure, side, stream
from tests.support.model_server import Fail, Raw, Say
from tests.support.model_wire import frame
from tui_regress.records import Usage

COUNTS = {"prompt_tokens": 10, "completion_tokens": 5}


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("counts", [(0, 0), (0, 5), (10, 0), (2**64 - 1, 5)])
async def test_placeholder_usage_is_unknown_and_not_free(api, model_server, counts):
    model_server.script(Say("Hi", input_tokens=counts[0], output_tokens=counts[1]))
    assert (await ask(f"{api}:m")).usage is None


async def test_a_gateway_may_leave_out_what_completeness_does_not_rest_on(model_server):
    model_server.script(
        Raw({"choices": [{"message": {"content": "Hi"}}]}),
        Raw({"output": [{"type": "message", "content": [{"text": "Hi"}]}]}),
        Raw({"content": [{"type": "text", "text": "Hi"}]}),
        stream(
            {
                "type": "message_start",
                "message": {"usage": {"input_tokens": 9, "output_tokens": 1}},
            },
            {
                "type": "content_block_delta",
                "index": 0,
                "delta": {"type": "text_delta", "text": "Hi"},
            },
            {"type": "message_stop"},
        ),
    )
    for api in [*APIS, "anthropic"]:
        reply = await ask(f"{api}:m")
        assert (reply.text, reply.stop, reply.usage) == ("Hi", "end", None)


@pytest.mark.parametrize(
    ("api", "name"), [("openai", "stream_options"), ("openai-responses", "store")]
)
async def test_what_is_added_unasked_can_be_named_and_omitted(model_server, api, name):
    model_server.respond = lambda call: Fail(400, f"Unknown: {name}") if name in call.body else "Hi"
    assert (await failure(f"{api}:m")).parameter == name
    assert (await ask(side(f"{api}:m", omit=[name]))).text == "Hi"


@pytest.mark.parametrize("usage", ["n/a", [7], {"prompt_tokens": "n/a", "input_tokens": "n/a"}])
async def test_usage_that_cannot_be_read_does_not_cost_the_answer(model_server, usage):
    model_server.script(
        Raw({"choices": [{"message": {"content": "Hi"}}], "usage": usage}),
        Raw({"output": [{"type": "message", "content": [{"text": "Hi"}]}], "usage": usage}),
        Raw({"content": [{"type": "text", "text": "Hi"}], "usage": usage}),
    )
    for api in APIS:
        reply = await ask(f"{api}:m")
        assert (reply.text, reply.usage) == ("Hi", None)


@pytest.mark.parametrize("cost", [float("inf"), float("nan"), -1, True, "0.1"])
async def test_a_reported_cost_that_is_no_amount_is_ignored(model_server, cost):
    model_server.script(stream(delta("stop", content="Hi"), {"usage": COUNTS | {"cost": cost}}))
    reply = await ask("openai:m")
    assert (reply.usage, reply.cost_usd) == (Usage(10, 5), None)


async def test_an_answer_and_its_usage_are_found_wherever_a_stream_puts_them(model_server):
    choice = {"message": {"content": "Hi"}, "finish_reason": "stop", "usage": COUNTS}
    usage = {"input_tokens": 10, "output_tokens": 5}
    model_server.script(
        stream({"choices": [choice]}),
        stream(
            {"type": "response.output_text.delta", "delta": "Hi"},
            {"type": "response.completed", "response": {"output": [], "usage": usage}},
        ),
    )
    for api in ("openai", "openai-responses"):
        reply = await ask(f"{api}:m")
        assert (reply.text, reply.usage) == ("Hi", Usage(10, 5))


async def test_a_finished_answer_is_kept_when_its_stream_never_closes(model_server, monkeypatch):
    monkeypatch.setattr("tui_regress.providers.sdk.USAGE_SECONDS", 0.01)
    model_server.script(Raw(frame(delta("stop", content="Hi")), headers={"content-length": 9999}))
    assert (await ask("openai:m")).text == "Hi"
