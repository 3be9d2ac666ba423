"""What each provider sends, and where."""

import json
import subprocess
import sys

import pytest

from tests.providers.support import APIS, ask, request, side
from tests.support.model_server import KEY, Fail, Raw, Say
from tests.support.model_wire import aws_frame, messages
from tui_regress.errors import UserError
from tui_regress.providers.base import ProviderError, Turn
from tui_regress.providers.families import is_movable_alias, model_family
from tui_regress.providers.registry import make_provider
from tui_regress.providers.schemas import is_strict
from tui_regress.records import Case, Step
from tui_regress.suite.schema import Tool

OPEN = {"type": "object", "properties": {"qty": {"type": "integer"}}, "required": ["qty"]}
CLOSED = OPEN | {"additionalProperties": False}


@pytest.fixture
def sent(model_server):
    async def send(model, asked=None):
        await ask(model, asked)
        return model_server.calls[-1]

    return send


@pytest.mark.parametrize("api", APIS)
async def test_zeros_are_sent_and_unset_parameters_are_absent(sent, api):
    asked = request("Fix: {{ expected }} \ud83d", params={"temperature": 0, "seed": 0})
    call = await sent(f"{api}:Exact/ID:1", asked)
    assert call.body == make_provider(side(f"{api}:Exact/ID:1")).body(asked)
    assert (call.model, call.prompt) == ("Exact/ID:1", "Fix: {{ expected }} \ud83d")
    assert (call.body["temperature"], call.body["seed"]) == (0, 0)
    assert not {"temperature", "seed"} & set((await sent(f"{api}:m")).body)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("openai:gpt-6.1-sol", "max_completion_tokens"),
        ("openai:o3", "max_completion_tokens"),
        ("openai:gpt-oss-20b", "max_tokens"),
        ("openai:llama3", "max_tokens"),
        ("gpt-6.1-sol", "max_output_tokens"),
        ("claude-sonnet-5-5", "max_tokens"),
    ],
)
def test_the_output_limit_goes_under_the_name_each_api_needs(model_server, model, name):
    provider, asked = make_provider(side(model)), request(params={"max_tokens": 64})
    assert {k: v for k, v in provider.body(asked).items() if "tokens" in k} == {name: 64}
    assert provider.output_limit(asked) == 64


def test_several_choices_multiply_the_limit_and_no_limit_is_unknown(model_server):
    provider = make_provider(side("openai:m"))
    assert provider.output_limit(request(params={"max_completion_tokens": 5, "n": 3})) == 15
    assert provider.output_limit(request()) is None


async def test_anthropics_default_limit_and_older_version_are_announced(sent):
    plain = await sent("anthropic:m")
    assert (plain.body["max_tokens"], plain.headers["anthropic-version"] > "2026") == (16_000, True)
    assert "max_tokens = 16000" in make_provider(side("anthropic:m")).notices()[0]
    params = {"temperature": 0, "max_tokens": 5}
    sampled = await sent("anthropic:m", request(params=params))
    assert sampled.headers["anthropic-version"] == "2023-06-01"
    (notice,) = make_provider(side("anthropic:m", params=params)).notices()
    assert "temperature" in notice


async def test_a_schema_joins_the_effort_settings_that_share_its_table(sent):
    def asked(**params):
        return request(params=params, response_schema=CLOSED)

    shape = {"type": "json_schema", "schema": CLOSED}
    call = await sent("anthropic:m", asked(output_config={"effort": "low"}))
    assert call.body["output_config"] == {"effort": "low", "format": shape}
    call = await sent("openai-responses:m", asked(text={"verbosity": "low"}))
    named = {"name": "answer", "strict": True}
    assert call.body["text"] == {"verbosity": "low", "format": shape | named}
    assert call.body["store"] is False
    call = await sent("openai:m", asked(reasoning_effort="low"))
    assert call.body["response_format"]["json_schema"] == named | {"schema": CLOSED}


def test_a_schema_is_strict_only_if_every_object_in_it_is_closed():
    def holding(inner):
        return CLOSED | {"properties": {"qty": {"type": "array", "items": inner}}}

    found = map(
        is_strict, [CLOSED, holding(CLOSED), OPEN, holding(OPEN), CLOSED | {"required": []}]
    )
    assert list(found) == [True, True, False, False, False]


@pytest.mark.parametrize(
    ("api", "proof", "result"),
    [
        (
            "openai",
            "reasoning_content",
            {"role": "tool", "tool_call_id": "call_0", "content": "wet"},
        ),
        (
            "openai-responses",
            "sealed",
            {"type": "function_call_output", "call_id": "call_0", "output": "wet"},
        ),
        (
            "anthropic",
            "signed",
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "call_0", "content": "wet"}],
            },
        ),
    ],
)
async def test_a_tool_turn_goes_back_with_its_thinking(sent, model_server, api, proof, result):
    model_server.script(Say(thinking="hmm", tools=[("weather", {"city": "Oslo"})]))
    tools = [Tool(name="weather", parameters=OPEN, default="secret default")]
    reply = await ask(f"{api}:m", request(tools=tools))
    turn = Turn(reply, [Step("tool_result", "wet", "weather", reply.steps[-1].call_id)])
    body = (await sent(f"{api}:m", request(tools=tools, turns=[turn]))).body
    assert (body.get("messages") or body["input"])[-1] == result
    text = json.dumps(body)
    assert (proof in text, "Oslo" in text, "secret" in text) == (True, True, False)


def test_an_image_and_parallel_results_are_translated(model_server):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,QQ=="}}
    results = [{"role": "tool", "tool_call_id": name, "content": "ok"} for name in "ab"]
    asked = request(messages=[{"role": "user", "content": [image]}, *results], system="S")
    body = make_provider(side("anthropic:m")).body(asked)
    source = {"type": "base64", "media_type": "image/png", "data": "QQ=="}
    assert body["messages"][0]["content"] == [{"type": "image", "source": source}]
    assert (body["system"], [len(turn["content"]) for turn in body["messages"]]) == ("S", [1, 2])
    body = make_provider(side("openai-responses:m")).body(asked)
    assert (body["instructions"], body["input"][0]["content"][0]["type"]) == ("S", "input_image")


@pytest.mark.parametrize("api", APIS)
async def test_a_suites_own_server_gets_none_of_the_platforms_credentials(
    sent, model_server, monkeypatch, api
):
    monkeypatch.setenv("OPENAI_ORG_ID", "private-org")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway: private-pass")
    usual = str((await sent(f"{api}:m")).headers)
    assert KEY in usual and "private-pass" in usual
    elsewhere = side(f"{api}:m", base_url=model_server.url.replace("127.0.0.1", "localhost"))
    headers = str((await sent(elsewhere)).headers)
    assert KEY not in headers and "private" not in headers


@pytest.mark.parametrize(
    ("preset", "url_variable", "key_variable", "path"),
    [
        ("gemini", "GEMINI_BASE_URL", "GOOGLE_API_KEY", ""),
        ("openrouter", "OPENROUTER_BASE_URL", "OPENROUTER_API_KEY", ""),
        ("azure", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "/openai/v1"),
        ("ollama", "OLLAMA_BASE_URL", None, "/v1"),
    ],
)
async def test_presets(sent, model_server, monkeypatch, preset, url_variable, key_variable, path):
    monkeypatch.setenv(url_variable, model_server.url)
    if key_variable:
        monkeypatch.setenv(key_variable, "preset-key-1")
    call = await sent(f"{preset}:m", request(params={"max_tokens": 3}))
    assert call.path == f"{path}/chat/completions"
    assert call.headers["authorization"] == f"Bearer {'preset-key-1' if key_variable else 'none'}"
    assert ("max_tokens" in call.body, "store" in call.body) == (preset != "azure", False)


async def test_bedrock_reads_binary_frames(model_server, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", KEY)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("ANTHROPIC_BEDROCK_BASE_URL", model_server.url)
    frames = [aws_frame(event) for event in messages(Say("Hi there"), "m", {})[1]]
    kind = "application/vnd.amazon.eventstream"
    model_server.script(*(Raw(b"".join(part), 200, kind) for part in (frames, frames[:-1])))
    model_server.script(Raw({"message": "Too many requests"}, 429))
    reply = await ask("bedrock:eu.anthropic.claude-v1:0")
    assert (reply.text, reply.usage.output) == ("Hi there", 5)
    assert (
        model_server.calls[0].path == "/model/eu.anthropic.claude-v1:0/invoke-with-response-stream"
    )
    for cause in ("before the reply was complete", "HTTP 429: Too many requests"):
        with pytest.raises(ProviderError, match=cause):
            await ask("bedrock:m")


async def test_vertex(sent, model_server, monkeypatch):
    monkeypatch.setenv("CLOUD_ML_REGION", "global")
    monkeypatch.setenv("ANTHROPIC_VERTEX_PROJECT_ID", "shop")
    monkeypatch.setenv("GOOGLE_TOKEN", KEY)
    call = await sent(side("vertex:m@1", base_url=model_server.url, api_key_env="GOOGLE_TOKEN"))
    assert (
        call.path
        == "/projects/shop/locations/global/publishers/anthropic/models/m@1:streamRawPredict"
    )
    assert call.headers["authorization"] == f"Bearer {KEY}"


async def test_a_proxy_in_the_environment_is_used(sent, model_server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", model_server.url)
    monkeypatch.setenv("NO_PROXY", "")
    call = await sent(side("openai:m", base_url="http://localhost:9/v1"))
    assert call.headers["host"] == "localhost:9"


@pytest.mark.parametrize(
    ("model", "settings", "cause"),
    [
        ("opnai:m", {}, "did you mean 'openai'"),
        ("openai:m", {}, "OPENAI_API_KEY"),
        ("claude-x", {}, "ANTHROPIC_API_KEY"),
        ("azure:m", {}, "AZURE_OPENAI_ENDPOINT"),
        ("bedrock:m", {}, "AWS_REGION"),
        ("vertex:m", {}, "CLOUD_ML_REGION"),
        ("ollama:m", {"base_url": "localhost:8000"}, "is not a URL"),
        ("ollama:m", {"base_url": "http://localhost:80a"}, "is not a URL"),
        ("ollama:m", {"base_url": "http://${NOT_SET}/v1"}, "NOT_SET is not set"),
        ("ollama:m", {"base_url": "http://me:pw@localhost"}, "holds a user name"),
        ("ollama:m", {"api_key_env": "sk-pasted-here"}, "must name a variable"),
        ("ollama:m", {"headers": {"x": "a\r\nb: c"}}, "line break"),
        ("ollama:m", {"params": {"model": "other"}}, "no parameter"),
        ("ollama:m", {"params": {"tools": "auto"}}, "must be a list"),
        ("ollama:m", {"params": {"output_config": "low"}}, "must be a table"),
        ("python:answer", {}, "module:function"),
        ("http:my-app", {}, "is not a URL"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_any_call(model, settings, cause):
    with pytest.raises(UserError, match=cause) as raised:
        make_provider(side(model, **settings))
    assert "pasted" not in str(raised.value) and "pw" not in str(raised.value)


def test_building_a_provider_imports_no_sdk(model_server):
    code = """import sys
from tests.providers.support import APIS, make_provider, request, side
for model in [*(f"{api}:m" for api in APIS), "http://localhost/", "python:a:b"]:
    make_provider(side(model)).body(request())
print(sorted({"openai", "anthropic"} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("model", "family", "movable"),
    [
        ("claude-haiku-4-5", "claude", True),
        ("claude-haiku-4-5-20251001", "claude", False),
        ("claude-sonnet-5-5", "claude", False),
        ("claude-3-5-sonnet-latest", "claude", True),
        ("bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude", False),
        ("vertex:claude-opus-4-5@20251101", "claude", False),
        ("gpt-4o", "gpt", True),
        ("gpt-4-0613", "gpt", False),
        ("gpt-5.5-2026-04-23", "gpt", False),
        ("gpt-6.1-sol", "gpt", False),
        ("openai:o3-mini", "gpt", True),
        ("openrouter:meta-llama/llama-4", "llama", False),
        ("gemini:gemini-flash-latest", "gemini", True),
        ("ollama:qwen3", "qwen", True),
        ("ollama:dolphin:8b", None, False),
        ("recorded:gpt-4o-latest.jsonl", None, False),
    ],
)
def test_what_a_name_tells(model, family, movable):
    assert (model_family(side(model)), is_movable_alias(side(model))) == (family, movable)


@pytest.mark.parametrize("api", APIS)
async def test_a_later_call_is_what_a_new_client_would_send(sent, model_server, api):
    provider, later = make_provider(side(f"{api}:m")), request("longer", params={"top_p": 1})
    for asked in (request("a"), later, request("ccc"), later):
        await provider.call(asked)
    await provider.close()
    reused, fresh = model_server.calls[-1], await sent(f"{api}:m", later)
    assert (reused.path, reused.headers, reused.body) == (fresh.path, fresh.headers, fresh.body)
    assert [call.prompt for call in model_server.calls[:3]] == ["a", "longer", "ccc"]


def test_messages_that_cannot_be_translated_are_found_before_the_run(model_server):
    case = Case("odd", messages=[{"role": "assistant", "tool_calls": [{"name": "f"}]}])
    with pytest.raises(UserError, match="case 'odd'"):
        make_provider(side("anthropic:m")).check_covers([case], 1)


def test_a_run_shows_how_to_omit_what_a_server_rejects_and_that_works(cli, model_server, tmp_path):
    rejection = Fail(400, "Unknown field: stream_options")
    model_server.respond = lambda call: rejection if "stream_options" in call.body else "x"
    (tmp_path / "cases.csv").write_text("id,input,expected\na,x,x\n")
    suite = tmp_path / "suite.toml"
    suite.write_text(
        'cases = "cases.csv"\nchecks = [{ type = "equals" }]\nparams = { stop_options = 1 }\n'
        '[models.local]\nid = "openai:m"\n'
    )
    assert (
        'omit = ["stream_options"]' in (done := cli("run", suite, "local", "local")).err + done.out
    )
    suite.write_text(suite.read_text() + 'omit = ["stream_options"]\n')
    assert cli("run", suite, "local", "local").code == 0


@pytest.mark.parametrize(
    ("api", "params", "words"),
    [
        ("anthropic", {"max_tokens": 9, "system": "Other."}, "parameter system, not"),
        ("openai-responses", {"instructions": "Other."}, "parameter instructions, not"),
        ("openai-responses", {"max_tokens": 9, "max_output_tokens": 5}, "not max_tokens"),
    ],
)
def test_a_parameter_that_displaces_another_setting_is_announced(model_server, api, params, words):
    (notice,) = make_provider(side(f"{api}:m", params=params, prompt={"system": "Hi."})).notices()
    assert words in notice
