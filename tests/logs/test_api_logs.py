"""One conversation, logged in each format, gives one case."""

import csv
import json
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.json_lines import places
from tui_regress.authoring.draft import draft_suite
from tui_regress.authoring.scaffold import write_suite
from tui_regress.errors import UserError
from tui_regress.files.jsonl import json_line
from tui_regress.files.rows import Row
from tui_regress.logs.mapping import parse_mapping, propose_mapping
from tui_regress.logs.reader import entries_from_row
from tui_regress.suite.load import load_suite

SCHEMA = {"type": "object", "properties": {"order": {"type": "integer"}}}
CALL = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": '{"order": 7}'}}
TURNS = [
    {"role": "user", "content": "Where is order 7?"},
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "shipped"},
]
CHAT = {
    "model": "m",
    "messages": [{"role": "system", "content": "Be brief."}, *TURNS],
    "tools": [{"type": "function", "function": {"name": "find", "parameters": SCHEMA}}],
    "max_completion_tokens": 50,
}
COMPLETION = {"choices": [{"message": {"role": "assistant", "content": "On its way."}}]}
MESSAGES = {
    "model": "m",
    "system": [{"type": "text", "text": "Be brief."}],
    "messages": [
        TURNS[0],
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "c1", "name": "find", "input": {"order": 7}}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "shipped"}],
        },
    ],
    "tools": [{"name": "find", "input_schema": SCHEMA}],
    "max_tokens": 50,
}
MESSAGE = {
    "role": "assistant",
    "content": [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "On its way."}],
}
RESPONSES = {
    "model": "m",
    "instructions": "Be brief.",
    "input": [
        {"role": "user", "content": [{"type": "input_text", "text": "Where is order 7?"}]},
        {"type": "function_call", "call_id": "c1", **CALL["function"]},
        {"type": "function_call_output", "call_id": "c1", "output": "shipped"},
    ],
    "tools": [{"type": "function", "name": "find", "parameters": SCHEMA}],
    "max_output_tokens": 50,
}
RESPONSE = {
    "output": [{"role": "assistant", "content": [{"type": "output_text", "text": "On its way."}]}]
}


def part(role, kind="text", **fields):
    return {"role": role, "parts": [{"type": kind, **fields}]}


SPAN_SETTINGS = {
    "gen_ai.system": "openai",
    "gen_ai.request.max_tokens": 50,
    "gen_ai.tool.definitions": json.dumps(RESPONSES["tools"]),
}
ATTRIBUTES = SPAN_SETTINGS | {
    "gen_ai.system_instructions": json.dumps([{"type": "text", "content": "Be brief."}]),
    "gen_ai.input.messages": json.dumps(
        [
            part("user", content="Where is order 7?"),
            part("assistant", "tool_call", id="c1", name="find", arguments={"order": 7}),
            part("tool", "tool_call_response", id="c1", response="shipped"),
        ]
    ),
    "gen_ai.output.messages": json.dumps([part("assistant", content="On its way.")]),
}
NUMBERED = SPAN_SETTINGS | {
    f"gen_ai.{key}": value
    for key, value in {
        "prompt.0.role": "system",
        "prompt.0.content": "Be brief.",
        "prompt.1.content": "Where is order 7?",
        "prompt.2.role": "assistant",
        "prompt.2.tool_calls.0.id": "c1",
        "prompt.2.tool_calls.0.name": "find",
        "prompt.2.tool_calls.0.arguments": '{"order": 7}',
        "prompt.3.role": "tool",
        "prompt.3.tool_call_id": "c1",
        "prompt.3.content": "shipped",
        "completion.0.content": "On its way.",
    }.items()
}
EVENTS = [
    *({"name": f"gen_ai.{turn['role']}.message", "attributes": turn} for turn in CHAT["messages"]),
    {"name": "gen_ai.choice", "attributes": COMPLETION["choices"][0]},
]


def otlp(attributes):
    wrapped = [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
        for key, value in attributes.items()
    ]
    times = {"startTimeUnixNano": "1000000000", "endTimeUnixNano": "1250000000"}
    spans = [{"name": "SELECT", "attributes": []}, {"attributes": wrapped, **times}]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


LOGS = {
    "chat": [{"request": CHAT, "response": COMPLETION}],
    "chat-as-text": [{"request_body": json.dumps(CHAT), "response_body": json.dumps(COMPLETION)}],
    "responses": [{"request": RESPONSES, "response": RESPONSE}],
    "anthropic": [{"request": MESSAGES, "response": MESSAGE}],
    "openai-batch": [
        {
            "id": "batch_req_1",
            "custom_id": "r1",
            "response": {"status_code": 200, "body": COMPLETION},
        },
        {"custom_id": "r1", "method": "POST", "url": "/v1/chat/completions", "body": CHAT},
    ],
    "anthropic-batch": [
        {"custom_id": "r1", "params": MESSAGES},
        {"custom_id": "r1", "result": {"type": "succeeded", "message": MESSAGE}},
    ],
    "otlp": [otlp(ATTRIBUTES)],
    "span": [{"name": "chat", "attributes": ATTRIBUTES}],
    "span-numbered": [{"name": "chat", "attributes": NUMBERED}],
    "span-events": [{"name": "chat", "attributes": SPAN_SETTINGS, "events": EVENTS}],
}


@pytest.mark.parametrize(
    ("name", "sampled"),
    [*product(LOGS, [None, "s.jsonl"]), ("chat", "s.csv"), ("chat", "s.xlsx")],
)
def test_a_case_keeps_what_the_model_saw(cli, write, lines, name, sampled):
    log = write("log.jsonl", LOGS[name])
    if sampled:
        assert cli("cases", "sample", log, "-o", sampled).code == 0
        log = Path(sampled)
    suite = load_suite(write_suite(draft_suite(log, propose_mapping(log).mapping), Path("evals")))
    [case], [answer] = suite.cases, lines("evals/logged.jsonl")
    assert (suite.spec.prompt.system, case.messages) == ("Be brief.", TURNS)
    assert case.fields["tool_results"] == [
        {"name": "find", "arguments": {"order": 7}, "result": "shipped"}
    ]
    assert case.fields.keys() <= {"tool_results", "traffic_share"}
    assert suite.spec.params == {"max_tokens": 50}
    assert [(tool.name, tool.parameters) for tool in suite.spec.tools] == [("find", SCHEMA)]
    assert (answer["id"], answer["output"]) == (case.id, "On its way.")
    assert answer.get("latency_ms") == (250 if name == "otlp" else None)
    assert (case.id == "r1") == name.endswith("batch")


def entry(log, *pairs):
    mapping = propose_mapping(log, parse_mapping(pairs)).mapping
    [found] = entries_from_row(Row(1, json.loads(log.read_text()), tabular=False), mapping)
    return found


def test_dotted_paths_passages_and_the_prompt_version(write):
    row = {
        "event": {"body": {"question": "Why?"}, "tags": ["billing"]},
        "meta": {"prompt_version": "v7", "passages": ["Because."]},
        "reply": {"text": "So."},
        "headers": {"cookie": "c"},
        "api_key": "k",
        "user": "u1",
        "plan": "pro",
    }
    pairs = ["input=event.body.question", "retrieved=meta.passages", "class=event.tags[0]"]
    found = entry(write("log.jsonl", [row]), *pairs, "prompt_version=meta.prompt_version", "user=")
    assert found.case.as_row() == {
        "id": "",
        "class": "billing",
        "input": "Why?",
        "prompt_version": "v7",
        "retrieved": [{"id": "1", "text": "Because."}],
        "plan": "pro",
    }
    assert found.answer == {"output": "So."}
    mapping = propose_mapping(Path("log.jsonl"), parse_mapping(pairs)).mapping
    assert "like a key: api_key, headers;" in draft_suite(Path("log.jsonl"), mapping).notes[0]


def test_a_conversation_that_ends_in_the_answer_is_not_shown_the_answer(write):
    turns = [TURNS[0], {"role": "assistant", "content": "On its way."}]
    found = entry(write("log.jsonl", [{"messages": turns}]))
    assert (found.case.input, found.case.messages) == ("Where is order 7?", None)
    assert found.answer == {"output": "On its way."}


def test_a_span_attribute_can_be_the_class(write):
    log = write("log.jsonl", [otlp(ATTRIBUTES | {"app.route": "orders"})])
    assert entry(log, "class=app.route").case.class_name == "orders"


def test_calls_inside_the_cells_of_a_table():
    with Path("log.csv").open("w", newline="") as file:
        rows = [["Request", "Response", "Topic"], [json.dumps(CHAT), json.dumps(COMPLETION), "t"]]
        csv.writer(file).writerows(rows)
    draft = draft_suite(Path("log.csv"), propose_mapping(Path("log.csv")).mapping)
    assert (draft.cases[0].messages, draft.cases[0].class_name) == (TURNS, "t")
    assert draft.answers[0]["output"] == "On its way."


def test_a_misspelt_column_gets_a_hint(write):
    with pytest.raises(UserError, match="did you mean 'question'"):
        propose_mapping(write("log.csv", "question,topic\na,b\n"), {"input": "qestion"})


@settings(max_examples=200)
@given(st.data())
def test_a_damaged_call_is_read_or_refused_but_never_crashes(data):
    row = json.loads(
        json.dumps(data.draw(st.sampled_from([r for log in LOGS.values() for r in log])))
    )
    holder, key = data.draw(st.sampled_from(list(places(row))))
    holder[key] = data.draw(st.sampled_from([None, 1, "", "x", [], [1], [{}], {}, {"a": []}]))
    try:
        found = entries_from_row(Row(1, row, tabular=False), {})
    except UserError:
        return
    assert all(json.loads(json_line(one.as_row())) == one.as_row() for one in found)


def test_a_prefill_stays_in_the_request(write):
    turns = [TURNS[0], {"role": "assistant", "content": "{"}]
    found = entry(write("log.jsonl", [{"request": {"messages": turns}}]))
    assert (found.case.messages, found.answer) == (turns, {})
