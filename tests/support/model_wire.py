"""What the stand-in model server is told to say, and how each of the three APIs spells it."""

import base64
import json
import re
import struct
import zlib
from dataclasses import dataclass, field


@dataclass
class Say:
    """A reply with status 200.

    `stop` is `end`, `length` or `refusal`; anything else is sent as it is.
    `tools` holds `(name, arguments)` pairs; arguments given as text are sent unparsed.
    `fault` breaks the stream halfway: `cut` (a clean end), `drop`, `stall`, `trickle`, `error`,
    `garbage` (broken JSON) or, in place of the whole stream, `html` or `hang_up`.
    """

    text: str = ""
    thinking: str = ""
    tools: list = field(default_factory=list)
    stop: str = "end"
    input_tokens: int | None = 10
    """Cached tokens included. None sends no usage at all."""
    output_tokens: int = 5
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    thinking_tokens: int = 0
    model: str | None = None
    delay: float = 0
    """Seconds before the first byte."""
    gap: float = 0
    """Seconds between events."""
    fault: str | None = None
    late: bool = False
    """Break the stream only after its last event."""


@dataclass
class Fail:
    """An HTTP error, in the API's own shape."""

    status: int = 500
    message: str = "something went wrong"
    type: str = "api_error"
    code: str | None = None
    param: str | None = None
    headers: dict = field(default_factory=dict)
    delay: float = 0


@dataclass
class Raw:
    """Exactly these bytes; a dict or list is sent as JSON."""

    body: object
    status: int = 200
    content_type: str = "application/json"
    headers: dict = field(default_factory=dict)
    delay: float = 0


def error_body(api, fail):
    error = {"type": fail.type, "message": fail.message}
    if api == "messages":
        details = {"details": {"error_code": fail.code}} if fail.code else {}
        return {"type": "error", "error": error | details}
    return {"error": error | {"code": fail.code, "param": fail.param}}


def error_event(api):
    if api == "responses":
        return {"type": "error", "code": "server_error", "message": "Overloaded", "param": None}
    return error_body(api, Fail(message="Overloaded", type="overloaded_error"))


def frame(event):
    if event == "[DONE]":
        return b"data: [DONE]\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def aws_frame(event):
    names = {":message-type": "event", ":event-type": "chunk", ":content-type": "application/json"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in names.items()
    )
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    prelude = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))


def _pieces(text):
    return re.findall(r"\s*\S+|\s+", text) if len(text) < 2000 else [text[:1000], text[1000:]]


def _calls(say):
    for number, (name, arguments) in enumerate(say.tools):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        yield f"call_{number}", name, text


def _openai_usage(say, sent, written):
    if say.input_tokens is None:
        return None
    cache = {"cached_tokens": say.cached_tokens, "cache_write_tokens": say.cache_write_tokens}
    return {
        f"{sent}_tokens": say.input_tokens,
        f"{written}_tokens": say.output_tokens,
        "total_tokens": say.input_tokens + say.output_tokens,
        f"{sent}_tokens_details": cache,
        f"{written}_tokens_details": {"reasoning_tokens": say.thinking_tokens},
    }


def chat(say, model, request):
    """Returns the whole reply and its events, as do `responses` and `messages`."""
    ended = "tool_calls" if say.tools else "stop"
    reason = {"end": ended, "refusal": "stop"}.get(say.stop, say.stop)
    said = "refusal" if say.stop == "refusal" else "content"
    message = {"role": "assistant", "content": None, said: say.text or None}
    deltas = [{"role": "assistant", "content": ""}]
    if say.thinking:
        message["reasoning_content"] = say.thinking
        deltas += [{"reasoning_content": piece} for piece in _pieces(say.thinking)]
    deltas += [{said: piece} for piece in _pieces(say.text)]
    for index, (call_id, name, text) in enumerate(_calls(say)):
        call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": text}}
        message.setdefault("tool_calls", []).append(call)
        parts = [call | {"function": {"name": name, "arguments": ""}}]
        parts += [{"function": {"arguments": piece}} for piece in _pieces(text)]
        deltas += [{"tool_calls": [{"index": index} | part]} for part in parts]
    usage = _openai_usage(say, "prompt", "completion")
    common = {"id": "chatcmpl-1", "created": 0, "model": model, "object": "chat.completion.chunk"}
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": reason})
    events = [common | {"choices": [choice]} for choice in choices]
    if usage and (request.get("stream_options") or {}).get("include_usage"):
        events.append(common | {"choices": [], "usage": usage})
    choice = {"index": 0, "message": message, "finish_reason": reason}
    whole = common | {"object": "chat.completion", "choices": [choice], "usage": usage}
    return whole, [*events, "[DONE]"]


def responses(say, model, request):
    items = []
    if say.thinking:
        summary = [{"type": "summary_text", "text": say.thinking}]
        item = {"type": "reasoning", "summary": summary, "encrypted_content": "sealed"}
        items.append((item, "reasoning_summary_text", say.thinking))
    if say.text:
        kind, key = ("refusal", "refusal") if say.stop == "refusal" else ("output_text", "text")
        item = {"type": "message", "role": "assistant", "content": [{"type": kind, key: say.text}]}
        items.append((item, kind, say.text))
    for call_id, name, text in _calls(say):
        item = {"type": "function_call", "call_id": call_id, "name": name, "arguments": text}
        items.append((item, "function_call_arguments", text))
    whole = {"id": "resp_1", "object": "response", "model": model, "error": None, "output": []}
    events = [{"type": "response.created", "response": whole | {"status": "in_progress"}}]
    for index, (item, kind, text) in enumerate(items):
        at = {"output_index": index}
        events.append({"type": "response.output_item.added", "item": {"type": item["type"]}} | at)
        events += [{"type": f"response.{kind}.delta", "delta": p} | at for p in _pieces(text)]
        events.append({"type": "response.output_item.done", "item": item} | at)
    whole |= {"output": [item for item, _, _ in items], "status": "completed"}
    whole["usage"] = _openai_usage(say, "input", "output")
    if say.stop not in ("end", "refusal"):
        reason = "max_output_tokens" if say.stop == "length" else say.stop
        whole |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    return whole, [*events, {"type": f"response.{whole['status']}", "response": whole}]


def messages(say, model, request):
    blocks = []
    if say.thinking:
        deltas = [{"type": "thinking_delta", "thinking": p} for p in _pieces(say.thinking)]
        deltas.append({"type": "signature_delta", "signature": "signed"})
        filled = {"thinking": say.thinking, "signature": "signed"}
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas, filled))
    if say.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(say.text)]
        blocks.append(({"type": "text", "text": ""}, deltas, {"text": say.text}))
    for (call_id, name, text), (_, arguments) in zip(_calls(say), say.tools, strict=True):
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _pieces(text)]
        start = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
        blocks.append((start, deltas, {"input": arguments}))
    ended = "tool_use" if say.tools else "end_turn"
    reason = {"end": ended, "length": "max_tokens"}.get(say.stop, say.stop)
    sent = written = {}
    if say.input_tokens is not None:
        sent = {
            "input_tokens": say.input_tokens - say.cached_tokens - say.cache_write_tokens,
            "cache_read_input_tokens": say.cached_tokens,
            "cache_creation_input_tokens": say.cache_write_tokens,
            "output_tokens": 1,
        }
        details = {"thinking_tokens": say.thinking_tokens}
        written = {"output_tokens": say.output_tokens, "output_tokens_details": details}
    start = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": []}
    events = [{"type": "message_start", "message": start | {"usage": sent}}, {"type": "ping"}]
    for index, (block, deltas, _) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": written})
    content = [block | filled for block, _, filled in blocks]
    whole = start | {"content": content, "stop_reason": reason, "usage": sent | written}
    return whole, [*events, {"type": "message_stop"}]


SPELLINGS = {"chat": chat, "responses": responses, "messages": messages}
