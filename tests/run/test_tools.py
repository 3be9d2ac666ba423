import pytest

from tests.run.support import MODELS, NAMED, priced, stored_answers
from tests.support.model_server import Fail, Say

SEARCH = '[[tools]]\nname = "search"\n'
RECORDING = {"name": "search", "arguments": {"query": "refunds", "page": 1}, "result": "30 days"}
CASE = {"id": "a", "input": "How long?", "expected": "30 days", "tool_results": [RECORDING]}


def results(call):
    return [message["content"] for message in call.body["messages"] if message["role"] == "tool"]


def agent(*searches):
    """Makes these searches in turn, then answers with their results."""

    def respond(call):
        done = results(call)
        return (
            Say(tools=[("search", searches[len(done)])])
            if len(done) < len(searches)
            else " ".join(done)
        )

    return respond


def test_recorded_results_are_replayed_and_every_call_is_metered(cli, suite, model_server):
    model_server.respond = agent(RECORDING["arguments"])
    result = cli("run", suite([CASE], priced() + SEARCH), *NAMED, "--json").json
    answer = stored_answers()[1, 0, 0]
    assert result["candidate"]["passed"] == 1
    assert [step.kind for step in answer.steps] == [
        "request",
        "tool_call",
        "tool_result",
        "request",
        "text",
    ]
    assert (answer.input_tokens, answer.cost_usd) == (20, pytest.approx(2 * 60e-6))


@pytest.mark.parametrize(
    ("tool", "stop", "output"),
    [
        ("", "diverged", ""),
        ('match = ["page"]', "end", "30 days"),
        ('default = "nothing found"', "end", "nothing found"),
        ('sandbox = "box:search"', "end", "RETURNS"),
        ('sandbox = "box:later"', "end", "returns"),
        ('sandbox = "box:broken"', "end", "Error: KeyError: 'returns'"),
    ],
)
def test_a_reworded_call(cli, suite, model_server, tmp_path, tool, stop, output):
    (tmp_path / "box.py").write_text(
        "def search(query, page): return query.upper()\n"
        "async def later(query, page): return query\n"
        "def broken(query, page): raise KeyError(query)\n"
    )
    model_server.respond = agent({"query": "returns", "page": 1})
    result = cli("run", suite([CASE], SEARCH + tool), *MODELS, "--json").json
    answer = stored_answers()[1, 0, 0]
    assert (answer.stop, answer.output) == (stop, output)
    assert result["candidate"]["ungraded"] == (stop == "diverged")


def test_a_repeated_call_gets_its_recordings_in_order(cli, suite, model_server):
    polls = [RECORDING | {"result": state} for state in ("queued", "done")]
    model_server.respond = agent(*[RECORDING["arguments"]] * 3)
    cli("run", suite([CASE | {"tool_results": polls}], SEARCH), *MODELS)
    assert stored_answers()[0, 0, 0].output == "queued done done"


def test_the_step_limit_ends_a_loop(cli, suite, model_server):
    model_server.respond = agent(*[RECORDING["arguments"]] * 9)
    path = suite([CASE], "max_steps = 3\n" + SEARCH)
    cli("run", path, *MODELS)
    assert (len(model_server.calls), stored_answers()[0, 0, 0].stop) == (6, "step_limit")
    assert cli("run", path, *MODELS, "--dry-run", "--json").json["most_calls"] == 6


def test_without_recordings_the_call_itself_is_the_answer(cli, suite, model_server):
    model_server.respond = agent({"query": "refunds"})
    path = suite([{"id": "a", "input": "?"}], SEARCH, '[[checks]]\ntype = "valid-tool-calls"')
    assert cli("run", path, *MODELS, "--json").json["candidate"]["passed"] == 1
    assert len(model_server.calls) == 2


def test_a_resume_goes_on_from_the_turns_that_were_paid_for(cli, suite, model_server):
    respond = agent(RECORDING["arguments"])
    model_server.respond = lambda call: Fail(402, "no credit") if results(call) else respond(call)
    assert cli("run", suite([CASE], priced() + SEARCH), *NAMED).code == 2
    model_server.respond = respond
    result = cli("resume", "latest", "--json").json
    assert sum(not results(call) for call in model_server.calls) == 2
    assert (result["candidate"]["passed"], result["candidate"]["cost_usd"]) == (
        1,
        pytest.approx(120e-6),
    )
