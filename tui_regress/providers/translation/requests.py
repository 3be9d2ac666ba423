"""Send another program's request to a side: as it stands within one API, translated across."""

import re
from dataclasses import replace
from typing import Any

from tui_regress.errors import UserError
from tui_regress.files.loose import objects
from tui_regress.providers.base import Request
from tui_regress.providers.translation.readable import part_text
from tui_regress.providers.translation.reading import every_part, portable, read_conversation
from tui_regress.providers.translation.writing import to_chat
from tui_regress.records import (
    LIMIT_NAMES,
    SYSTEM_ROLES,
    Case,
    MediaPart,
    Message,
    OpaquePart,
    Part,
    TextPart,
    ToolResultPart,
)
from tui_regress.suite.schema import Tool
from tui_regress.suite.sides import Side

CHAT, RESPONSES, MESSAGES = "/chat/completions", "/responses", "/messages"

# A dearer tier that only the caller asks for would not be priced, and could pass the cap.
_ABOUT_THE_CALL = {
    "model",
    "stream",
    "stream_options",
    "store",
    "metadata",
    "service_tier",
    "speed",
}
_CONVERSATION = {"messages", "input", "system", "instructions", "tools"}
_ONLY_FOR_THE_PROVIDER = {
    "user", "safety_identifier", "include", "cache_control", "prompt_cache_key",
    "prompt_cache_retention",
}  # fmt: skip
_DEFAULTS = {"n": 1, "parallel_tool_calls": True, "frequency_penalty": 0, "presence_penalty": 0}
_SERVER_STATE = (
    "previous_response_id", "conversation", "prompt", "background", "container", "thread",
    "mcp_servers", "web_search_options", "plugins",
)  # fmt: skip
_RUN_BY_THE_CALLER = re.compile(r"function|custom|(bash|text_editor|computer|memory)_\d+")
_SCHEMA_HOLDERS = {RESPONSES: "text", MESSAGES: "output_config"}
_STOP_NAMES = {CHAT: "stop", MESSAGES: "stop_sequences"}


class CannotResend(UserError):
    """Not faithfully, or not safely. Reasons are counted, so they quote no content."""


def _turns(body: dict[str, Any]) -> Any:
    turns = body.get("messages", body.get("input"))
    return [{"role": "user", "content": turns}] if isinstance(turns, str) else turns


def _described(part: Part) -> Part:
    if isinstance(part, ToolResultPart):
        return replace(part, parts=tuple(map(_described, part.parts)))
    return TextPart(part_text(part)) if isinstance(part, MediaPart | OpaquePart) else part


def case_of(messages: list[Message], class_name: str) -> Case:
    """What a run stores of a request. The last user turn is the input.

    Images and files cannot be scrubbed, so only their description is kept.
    """
    turns = to_chat(replace(m, parts=tuple(map(_described, m.parts))) for m in portable(messages))
    last = turns.pop()["content"] if turns[-1]["role"] == "user" else None
    return Case("", class_name, last, turns)


def tools_of(body: dict[str, Any]) -> list[Tool]:
    functions = (tool.get("function") or tool for tool in objects(body.get("tools")))
    return [
        Tool(
            name=function["name"],
            description=function.get("description") or "",
            parameters=function.get("parameters")
            or function.get("input_schema")
            or {"type": "object", "properties": {}},
        )
        for function in functions
        if function.get("name")
    ]


def _refuse_side_effects(body: dict[str, Any]) -> None:
    for name in _SERVER_STATE:
        if body.get(name) not in (None, False, []):
            raise CannotResend(f"it uses {name}, which acts on the provider's side")
    for tool in objects(body.get("tools")):
        if not _RUN_BY_THE_CALLER.fullmatch(kind := tool.get("type") or "custom"):
            raise CannotResend(f"it has the tool {kind}, which the provider would run")


def _tool_choice(choice: Any, api: str) -> Any:
    kind = choice if isinstance(choice, str) else choice.get("type")
    name = None if isinstance(choice, str) else (choice.get("function") or choice).get("name")
    if name is None and kind not in ("auto", "none", "any", "required"):
        raise CannotResend("its tool_choice has no translation")
    if not isinstance(choice, str) and choice.get("disable_parallel_tool_use"):
        raise CannotResend("its tool_choice has no translation")
    if api == MESSAGES:
        return {"type": "tool", "name": name} if name else {"type": kind.replace("required", "any")}
    if name is None:
        return kind.replace("any", "required")
    return {"type": "function"} | ({"function": {"name": name}} if api == CHAT else {"name": name})


def _take_schema(params: dict[str, Any], api: str) -> dict[str, Any] | None:
    if api == CHAT:
        shape = params.pop("response_format", None)
    else:
        holder = dict(params.pop(_SCHEMA_HOLDERS[api], {}))
        shape = holder.pop("format", None)
        params |= {_SCHEMA_HOLDERS[api]: holder} if holder else {}
    if shape is None or shape["type"] == "text":
        return None
    if shape["type"] != "json_schema":
        raise CannotResend(f"its output format, {shape['type']}, has no translation")
    schema: dict[str, Any] = shape.get("json_schema", shape)["schema"]
    return schema


def response_schema_of(body: dict[str, Any], api: str) -> dict[str, Any] | None:
    """The JSON Schema that a request holds its answer to, if any."""
    try:
        return _take_schema(dict(body), api)
    except (CannotResend, LookupError, TypeError, ValueError):
        return None


def _translated(params: dict[str, Any], api: str, target: str) -> dict[str, Any]:
    """No parameter that shapes the answer is dropped in silence."""
    carried: dict[str, Any] = {}
    for name, value in params.items():
        if name in _CONVERSATION | _ONLY_FOR_THE_PROVIDER or _DEFAULTS.get(name) == value:
            continue
        if name in ("max_tokens", "temperature", "top_p"):
            carried[name] = value
        elif name == "tool_choice":
            carried[name] = _tool_choice(value, target)
        elif name == _STOP_NAMES.get(api) and target in _STOP_NAMES:
            carried[_STOP_NAMES[target]] = [value] if isinstance(value, str) else value
        else:
            raise CannotResend(
                f'its {name} has no translation; omit = ["{name}"] copies it without'
            )
    return carried


def _with_system(params: dict[str, Any], api: str, system: str) -> dict[str, Any]:
    key = "input" if api == RESPONSES else "messages"
    turns = list(_turns(params))
    while turns[0].get("role") in SYSTEM_ROLES:
        del turns[0]
    name = "instructions" if api == RESPONSES else "system"
    if not system:
        return {n: value for n, value in params.items() if n != name} | {key: turns}
    if api == CHAT:
        return params | {key: [{"role": "system", "content": system}, *turns]}
    return params | {key: turns, name: system}


def conversation_of(body: dict[str, Any]) -> list[Message]:
    if not (messages := portable(read_conversation(body))):
        raise CannotResend("it has no messages")
    return messages


def _refuse_untranslatable(messages: list[Message], target: str) -> None:
    for part in every_part(messages):
        if isinstance(part, OpaquePart):
            raise CannotResend(f"it holds a part of the type {part.kind}, which has no translation")
        if isinstance(part, MediaPart) and part.file_id:
            raise CannotResend("it names an uploaded file, which only its own provider can read")
        if isinstance(part, MediaPart) and part.url and (part.kind, target) == ("file", CHAT):
            raise CannotResend("it links to a file, which Chat Completions cannot fetch")


def candidate_request(
    body: dict[str, Any], api: str, case: Case, side: Side, target: str, system: str | None
) -> Request:
    """`api` is the caller's and `target` the candidate's. `system` replaces the caller's own."""
    own = side.settings.params
    params = {
        "max_tokens" if name in LIMIT_NAMES else name: value
        for name, value in body.items()
        if value is not None and name not in _ABOUT_THE_CALL and name not in side.settings.omit
    }
    if any(name in own or name in side.settings.omit for name in LIMIT_NAMES):
        params.pop("max_tokens", None)
    _refuse_side_effects(body)
    _refuse_side_effects(own)
    if api == target:
        params = params if system is None else _with_system(params, api, system)
        return Request(case, 0, None, [], params | own)
    messages = conversation_of(body)
    _refuse_untranslatable(messages, target)
    if not all(
        "function" in t or {"parameters", "input_schema"} & {*t} for t in body.get("tools") or ()
    ):
        raise CannotResend("it has a tool with no schema, which has no translation")
    while system is not None and messages[0].is_system:
        del messages[0]
    schema = _take_schema(params, api)
    params = _translated({n: v for n, v in params.items() if n not in own}, api, target)
    return Request(case, 0, system, messages, params | own, tools_of(body), schema)
