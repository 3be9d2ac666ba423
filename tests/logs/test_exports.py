"""Other tools' exports are read by their own shapes, and never by a guess from half a name."""

import csv
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.json_lines import places
from tui_regress.errors import UserError
from tui_regress.files.jsonl import json_line
from tui_regress.files.rows import Row
from tui_regress.logs.mapping import parse_mapping, propose_mapping
from tui_regress.logs.reader import LogReader, entries_from_row

USER = {"role": "user", "content": "Any tea?"}
ARGUMENTS = {"item": "tea"}
FUNCTION = {"name": "stock", "arguments": json.dumps(ARGUMENTS)}
STEP = {"kind": "tool_call", "name": "stock", "arguments": ARGUMENTS}


@pytest.fixture
def read(write):
    """The entries and notes of these rows, as JSON lines or as pandas would put them in a CSV."""

    def read(rows, *pairs, table=False):
        path = Path("log.csv") if table else write("log.jsonl", rows)
        if table:
            with path.open("w", newline="") as file:
                writer = csv.DictWriter(file, list({name: 1 for row in rows for name in row}))
                writer.writeheader()
                writer.writerows(rows)
        reader = LogReader([path], propose_mapping(path, parse_mapping(pairs)).mapping)
        entries = [entry for place in reader.rows() for entry in reader.entries(*place)]
        return entries, " ".join(reader.notes())

    return read


def prefixed(prefix, fields):
    return {prefix + name: value for name, value in fields.items()}


def otlp_span(attributes):
    pairs = [{"key": key, "value": {"stringValue": str(v)}} for key, v in attributes.items()]
    return {"attributes": pairs}


ANSWER = {"role": "assistant", "content": "Yes."}
COUNTS = {"llm.token_count.prompt": 12, "llm.token_count.completion": 7, "llm.system": "openai"}
OPEN_INFERENCE = (
    COUNTS
    | prefixed("llm.input_messages.0.message.", USER)
    | prefixed("llm.output_messages.0.message.", ANSWER)
)
DATAFRAME = COUNTS | {
    "llm.input_messages": [prefixed("message.", USER)],
    "llm.output_messages": [prefixed("message.", ANSWER)],
}
NESTED = {"input_messages": [{"message": USER}], "output_messages": [{"message": ANSWER}]}
GEN_AI = otlp_span({"gen_ai.prompt.0.content": "Any tea?", "gen_ai.completion.0.content": "Yes."})
OBSERVATION = {"traceId": "t", "startTime": "2026-01-01T00:00:00Z", "promptVersion": 1}
GENERATION = OBSERVATION | {"type": "GENERATION", "input": [USER], "output": ANSWER}
STEP_SPAN = OBSERVATION | {"type": "SPAN", "input": "SELECT 1", "output": "1"}
TRACE = {"id": "t", "bookmarked": False, "output": {"answer": "Yes."}}
EXPORTS = {
    "phoenix-flat": [prefixed("attributes.", OPEN_INFERENCE)],
    "phoenix-dataframe": [
        {"span_kind": "CHAIN", "attributes.input.value": "Any tea?"},
        prefixed("attributes.", DATAFRAME),
    ],
    "phoenix-nested": [{"attributes": {"llm": NESTED | {"token_count": {"prompt": 12}}}}],
    "phoenix-bodies": [
        {
            "span_kind": "LLM",
            "attributes.input.value": json.dumps({"messages": [USER]}),
            "attributes.output.value": json.dumps({"choices": [{"message": ANSWER}]}),
        }
    ],
    "langfuse-observations": [STEP_SPAN, GENERATION],
    "langfuse-trace": [TRACE | {"input": {"question": "Any tea?"}}],
    "langfuse-decorator": [TRACE | {"input": {"args": ["Any tea?"], "kwargs": {}}}],
    "langfuse-quoted": [TRACE | {"input": '"Any tea?"', "output": '"Yes."'}],
}
DOCUMENTS = {
    "tempo": [{"batches": [{"instrumentationLibrarySpans": [{"spans": [GEN_AI]}]}]}],
    "tempo-v2": [{"trace": {"resourceSpans": [{"scopeSpans": [{"spans": [GEN_AI]}]}]}}],
    "phoenix-otlp": [{"resourceSpans": [{"scopeSpans": [{"spans": [otlp_span(OPEN_INFERENCE)]}]}]}],
    "langfuse-page": [{"data": [STEP_SPAN, GENERATION], "meta": {"page": 1}}],
    "langfuse-download": [{"trace": TRACE, "observations": [STEP_SPAN, GENERATION]}],
    "deepeval-run": [{"testCases": [{"input": "Any tea?", "actualOutput": "Yes."}]}],
}


@pytest.mark.parametrize(
    ("name", "table"), [*((n, False) for n in EXPORTS | DOCUMENTS), *((n, True) for n in EXPORTS)]
)
def test_a_trace_gives_its_request_and_answer_and_nothing_else(read, name, table):
    [entry], _ = read((EXPORTS | DOCUMENTS)[name], table=table)
    assert (entry.case.input, entry.answer["output"]) == ("Any tea?", "Yes.")
    assert (entry.case.expected, entry.case.fields, entry.case.class_name) == (None, {}, "all")


def test_the_end_of_a_name_is_suggested_and_never_taken(cli, write):
    row = {"usage": {"prompt": 12}, "event": {"question": "Why?"}, "output": {"answer": "So."}}
    log = write("log.jsonl", [row | {"meta": {"intent": "faq"}}])
    refused = cli("init", "--from", log)
    assert (refused.code, "Perhaps --map input=event.question" in refused.err) == (2, True)
    done = cli("init", "--from", log, "--map", "input=event.question")
    assert "add --map class=meta.intent\n" in done.err
    assert json.loads(Path("evals/cases.jsonl").read_text()).keys() == {"id", "class", "input"}


PASSAGES = ["We open at nine.", "It's shut at five."]


@pytest.mark.parametrize("table", [False, True])
@pytest.mark.parametrize(
    "row",
    [
        {"user_input": "q", "retrieved_contexts": PASSAGES, "response": "said", "reference": "r"},
        {"question": "q", "contexts": PASSAGES, "answer": "said", "ground_truth": "r"},
        {
            "question": "q",
            "contexts": "['We open at nine.'\n \"It's shut at five.\"]",
            "answer": "said",
            "ground_truth": "r",
        },
        {
            "input": "q",
            "retrieval_context": "|".join(PASSAGES),
            "actual_output": "said",
            "expected_output": "r",
        },
        {
            "input": "q",
            "retrievalContext": [{"page_content": text} for text in PASSAGES],
            "actualOutput": "said",
            "expectedOutput": "r",
        },
    ],
    ids=["ragas", "older-ragas", "numpy", "deepeval", "deepeval-camel-case"],
)
def test_ragas_and_deepeval_rows(read, row, table):
    [entry], _ = read([row], table=table)
    assert (entry.case.input, entry.case.expected, entry.answer) == ("q", "r", {"output": "said"})
    assert [passage["text"] for passage in entry.case.fields["retrieved"]] == PASSAGES


def test_older_ragas_with_no_ground_truth_has_no_expected_value(read):
    [entry], _ = read([{"question": "q", "contexts": PASSAGES, "answer": "said"}])
    assert (entry.case.expected, entry.answer) == (None, {"output": "said"})


CHAIN_CALL = {"content": "", "tool_calls": [{"name": "stock", "args": ARGUMENTS, "id": "c1"}]}
CHAIN_RESULT = {"content": "4", "tool_call_id": "c1"}


def turn(role, **part):
    return {"role": role, "content": [part]}


LOOPS = {
    "langchain": [CHAIN_CALL | {"role": "assistant"}, CHAIN_RESULT | {"role": "tool"}],
    "langchain-stored": [
        {"type": "ai", "data": CHAIN_CALL},
        {"type": "tool", "data": CHAIN_RESULT},
    ],
    "langchain-serialised": [
        {"lc": 1, "id": ["langchain", "AIMessage"], "kwargs": CHAIN_CALL},
        {"lc": 1, "id": ["langchain", "ToolMessage"], "kwargs": CHAIN_RESULT},
    ],
    "ragas": [
        {"type": "ai", "content": "", "tool_calls": [{"name": "stock", "args": ARGUMENTS}]},
        {"type": "tool", "content": "4"},
    ],
    "function-call": [
        {"role": "assistant", "function_call": FUNCTION},
        {"role": "function", "name": "stock", "content": "4"},
    ],
    "azure-ai": [
        turn("assistant", type="tool_call", tool_call_id="c1", name="stock", arguments=ARGUMENTS),
        turn("tool", type="tool_result", tool_result="4") | {"tool_call_id": "c1"},
    ],
    "vercel": [
        turn("assistant", type="tool-call", toolCallId="c1", toolName="stock", input=ARGUMENTS),
        turn("tool", type="tool-result", toolCallId="c1", output={"type": "text", "value": "4"}),
    ],
    "gemini": [
        {"role": "model", "parts": [{"functionCall": {"name": "stock", "args": ARGUMENTS}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "stock", "response": 4}}]},
    ],
    "bedrock": [
        turn("assistant", toolUse={"toolUseId": "c1", "name": "stock", "input": ARGUMENTS}),
        turn("user", toolResult={"toolUseId": "c1", "content": [{"text": "4"}]}),
    ],
    "responses": [
        {"type": "function_call", "call_id": "c1"} | FUNCTION,
        {"type": "function_call_output", "call_id": "c1", "output": "4"},
    ],
}
REPLAYED = [{"name": "stock", "arguments": ARGUMENTS, "result": "4"}]


@pytest.mark.parametrize("name", LOOPS)
def test_tool_calls_survive_as_history_as_the_answer_and_as_a_whole_loop(read, name):
    call, result = LOOPS[name]
    rows = [
        {"input": [USER, call, result], "output": ANSWER},
        {"input": [USER], "output": call},
        {"input": "Any tea?", "output": [call, result, ANSWER]},
    ]
    (history, answered, loop), _ = read(rows)
    _, made, returned = history.case.messages
    assert made["tool_calls"][0]["function"] == FUNCTION
    assert made["tool_calls"][0]["id"] == returned["tool_call_id"] is not None
    assert answered.answer == {"output": "", "steps": [STEP]}
    assert loop.answer == {"output": "Yes.", "steps": [STEP, {"kind": "tool_result", "text": "4"}]}
    assert history.case.fields["tool_results"] == loop.case.fields["tool_results"] == REPLAYED


def test_a_span_keeps_its_tools_and_calls(read):
    tool = {"type": "function", "function": {"name": "stock", "parameters": {"type": "object"}}}
    attributes = OPEN_INFERENCE | {
        "llm.tools.0.tool.json_schema": json.dumps(tool),
        "llm.invocation_parameters": '{"temperature": 0}',
        **prefixed("llm.output_messages.0.message.tool_calls.0.tool_call.function.", FUNCTION),
    }
    [entry], _ = read([prefixed("attributes.", attributes)], table=True)
    assert (entry.answer["steps"], entry.answer["params"]) == ([STEP], {"temperature": 0})
    assert [tool["name"] for tool in entry.answer["tools"]] == ["stock"]


BLOCKS = [
    {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "tea"}},
    {"type": "web_search_tool_result", "tool_use_id": "s", "content": []},
    {"type": "text", "text": "Ye"},
    {"type": "text", "text": "s."},
]
CHUNK = {"choices": [{"delta": {"content": "Yes."}, "finish_reason": "stop"}]}


@pytest.mark.parametrize(
    "response",
    [
        {"role": "assistant", "content": BLOCKS, "stop_reason": "end_turn"},
        {"role": "assistant", "content": BLOCKS},
        {"choices": [{"message": {"content": "<think>Hm.</think>Yes."}}]},
        {
            "candidates": [
                {"content": {"parts": [{"text": "Hm", "thought": True}, {"text": "Yes."}]}}
            ]
        },
        f"data: {json.dumps(CHUNK)}\n\ndata: [DONE]\n\n",
    ],
    ids=["anthropic", "bare-message", "thinking", "gemini", "stream"],
)
def test_a_logged_reply_reads_as_a_live_one_would(read, response):
    [entry], _ = read([{"request": {"messages": [USER]}, "response": response}])
    assert entry.answer == {"output": "Yes."}


def test_a_reply_that_was_cut_off_says_so_and_its_request_is_kept_whole(read):
    body = {"messages": [USER], "system": "Be brief.", "top_k": 3}
    reply = {"content": BLOCKS[2:3], "stop_reason": "max_tokens"}
    [entry], _ = read([{"request": body, "response": reply}])
    assert (entry.answer["stop"], entry.answer["not_kept"]) == ("length", ["top_k"])
    assert entry.sent == ("/messages", body)


@pytest.mark.parametrize(
    "part",
    [{"type": "anthropic_image"}, {"type": "image_url", "image_url": {"url": "__REDACTED__"}}],
)
def test_a_placeholder_is_not_sent_as_content(read, part):
    thought = turn("assistant", type="anthropic_redacted_thinking")
    [entry], notes = read([{"messages": [turn("user", **part)]}, {"messages": [thought, USER]}])
    assert entry.case.input == "Any tea?"
    assert "left out 1 request with only a placeholder" in notes


ERROR = {"error": {"message": "Slow down", "type": "rate_limit_error"}}
CALLED = {"request": {"messages": [USER]}}
PLAIN = {"question": "q", "intent": "faq", "response": "Yes."}


@pytest.mark.parametrize(
    "failed",
    [
        CALLED | {"response": ERROR},
        CALLED | {"response": {"status_code": 502, "body": "Bad Gateway"}},
        CALLED | {"status_code": 500},
        CALLED | {"response": None, "error": "timed out"},
        PLAIN | {"response": json.dumps(ERROR)},
        PLAIN | {"response": "Error code: 429 - {'error': {}}"},
        PLAIN | {"response": "Bad Gateway", "intent": None, "status": "502"},
        GENERATION | {"level": "ERROR"},
        {"attributes": OPEN_INFERENCE, "status": {"code": 2}},
    ],
)
def test_a_failed_call_is_counted_and_is_neither_a_class_nor_an_answer(read, failed):
    good = CALLED | {"intent": "faq", "response": ANSWER} if "question" not in failed else PLAIN
    [entry], notes = read([good | {"status": 200, "error": None}, failed])
    assert (entry.case.class_name, entry.answer) == ("faq", {"output": "Yes."})
    assert "left out 1 request whose call failed" in notes


@pytest.mark.parametrize(
    "row",
    [
        {"question": "What is this?", "status": 404, "error": "Not found", "label": "client"},
        {"question": "As JSON?", "output": '{"status": 404, "message": "Gone"}'},
    ],
)
def test_a_row_that_is_about_an_error_is_kept(read, row):
    assert len(read([row])[0]) == 1


ROWS = [row for rows in (EXPORTS | DOCUMENTS).values() for row in rows] + [
    {"input": [USER, *loop], "output": [*loop, ANSWER]} for loop in LOOPS.values()
]


@settings(max_examples=200)
@given(st.data())
def test_a_damaged_export_is_read_or_refused_but_never_crashes(data):
    row = json.loads(json.dumps(data.draw(st.sampled_from(ROWS))))
    holder, key = data.draw(st.sampled_from(list(places(row))))
    holder[key] = data.draw(st.sampled_from([None, 1, "", "x", [], [1], [{}], {}, {"a": []}]))
    try:
        found = entries_from_row(Row(1, row, tabular=False), {"input": "input", "output": "output"})
    except UserError:
        return
    assert all(json.loads(json_line(one.as_row())) == one.as_row() for one in found)
