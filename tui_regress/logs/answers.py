"""A logged reply as a line of a `recorded:` file, read by the readers that live calls use."""

import re
from typing import Any

from tui_regress.files.loose import objects, structure
from tui_regress.logs.spellings import is_message, logged_messages, tool_results
from tui_regress.providers.base import ProviderError, Reply
from tui_regress.providers.translation.readable import part_text
from tui_regress.providers.translation.writing import to_chat
from tui_regress.providers.wire.chat import ChatReader
from tui_regress.providers.wire.messages import MessagesReader
from tui_regress.providers.wire.reader import ReplyReader
from tui_regress.providers.wire.responses import ResponsesReader
from tui_regress.records import Message, TextPart, ToolCallPart, ToolResultPart, Usage

FAILED = {"error": "the logged call failed"}
STATUS_NAMES = ("status_code", "statusCode", "status", "http_status")

_OF_A_RESPONSE = frozenset(("status_code", "statusCode", "body", "headers", "error"))
"""With none of these, an object with a `status` may be what the model answered."""
_HTTP_ERROR = re.compile(r"[45]\d\d(\.0| [A-Z].*)?")
_SDK_ERROR = re.compile(r"(\w*Error: )?Error code: [45]\d\d\b")
_STREAM_READERS: dict[str, type[ReplyReader]] = {
    '"message_start"': MessagesReader,
    '"response.': ResponsesReader,
    '"choices"': ChatReader,
}


def has_error_status(record: dict[str, Any]) -> bool:
    statuses = (str(record[name]).strip() for name in STATUS_NAMES if name in record)
    return any(map(_HTTP_ERROR.fullmatch, statuses))


def _recorded(reply: Reply) -> dict[str, Any]:
    steps = [
        {"kind": "tool_call", "name": step.name}
        | {"arguments": step.text if step.arguments is None else step.arguments}
        for step in reply.steps
        if step.kind == "tool_call"
    ]
    known = {
        "steps": steps,
        "stop": reply.stop if reply.stop in ("length", "refusal") else None,
        "model": reply.model,
        "usage": reply.usage and {name: getattr(reply.usage, name) for name in Usage.__slots__},
        "cost_usd": reply.cost_usd,
    }
    return {"output": reply.text} | {name: value for name, value in known.items() if value}


def _as_completion(message: Message) -> dict[str, Any]:
    """A reply's text blocks are pieces of one text. What its server's tools did is not in it."""
    text = "".join(part.text for part in message.parts if isinstance(part, TextPart))
    calls = (part for part in message.parts if isinstance(part, ToolCallPart) and part.name)
    return {"message": to_chat([Message("assistant", (TextPart(text), *calls))])[0]}


def answer_of(messages: list[Message]) -> dict[str, Any]:
    """What followed the last user turn. Of a tool loop, the output is its last reply's."""
    steps: list[dict[str, Any]] = []
    answer: dict[str, Any] = {}
    for message in messages:
        results = [part for part in message.parts if isinstance(part, ToolResultPart)]
        if message.role == "assistant":
            answer = _recorded(ChatReader.whole({"choices": [_as_completion(message)]}))
            steps += answer.get("steps", ())
        elif not results:
            steps, answer = [], {}
        steps += ({"kind": "tool_result", "text": part_text(result)} for result in results)
    known = {"steps": steps, "tool_results": tool_results(messages)}
    return answer and answer | {name: value for name, value in known.items() if value}


def _from_stream(text: str) -> dict[str, Any]:
    for mark, kind in _STREAM_READERS.items():
        if mark in text:
            reader = kind()
            reader.feed(text.encode("utf-8", "replace") + b"\n", 0)
            return _recorded(reader.finish())
    return {}


def _read(body: Any) -> dict[str, Any]:
    match body:
        case str() if body.startswith(("data:", "event:")):
            return _from_stream(body)
        case str():
            return FAILED if _SDK_ERROR.match(body) else {}
        case {"error": {"message": _}} | {"type": "error" | "errored", "error": dict()}:
            return FAILED
        case dict() if has_error_status(body) and not _OF_A_RESPONSE.isdisjoint(body):
            return FAILED
        case {"choices": [{"message": {"function_call": dict()} as message} as choice, *_]}:
            [turn] = logged_messages([message | {"role": "assistant"}])
            return _recorded(ChatReader.whole(body | {"choices": [choice | _as_completion(turn)]}))
        case {"choices": [{"message": dict()} | {"finish_reason": "content_filter"}, *_]}:
            return _recorded(ChatReader.whole(body))
        case {"choices": [{"text": str(text), "finish_reason": _}, *_]}:
            return {"output": text}
        case {"content": list(), "stop_reason": _}:
            return _recorded(MessagesReader.whole(body))
        case {"output": list(), "object": "response"} | {"output": [{"type": _}, *_], "status": _}:
            return _recorded(ResponsesReader.whole(body))
        case {"candidates": [{"content": dict(message)}, *_]}:
            return answer_of(logged_messages([{"role": "model"} | message]))
        case {"generations": [[dict(first), *_], *_] | [dict(first), *_]}:
            return _read(first.get("message") or {"role": "ai", "content": first.get("text")})
        case dict() if is_message(body):
            return answer_of(logged_messages([body]))
        case list() if objects(body) and any(map(is_message, body)):
            return answer_of(logged_messages(body))
        case {"body": inner} | {"message": inner} | {"messages": inner} | {"output": inner}:
            return _read(structure(inner))
    return {}


def read_answer(value: Any) -> dict[str, Any]:
    """From a response body or messages. `FAILED` for an error, and empty for any other value."""
    try:
        return {} if value is None else _read(structure(value))
    except ProviderError:
        return FAILED


def reply_in(row: dict[str, Any]) -> dict[str, Any]:
    """The answer under one of the names that a response body is logged by."""
    for name in ("response", "response_body", "result", "completion", "output"):
        if name in row and (answer := read_answer(row[name])):
            return answer
    return {}
