"""`openai:` and the presets that speak Chat Completions."""

import re
from typing import Any

from tui_regress.providers.base import Request
from tui_regress.providers.schemas import is_strict
from tui_regress.providers.sdk import SdkProvider, openai_client
from tui_regress.providers.wire.chat import ChatReader

_OPENAI_MODEL = re.compile(r"(ft:)?(gpt-(?!oss)|chatgpt-|o\d)")


class OpenAIChat(SdkProvider):
    path = "/chat/completions"
    reader = ChatReader
    limit_names = ("max_tokens", "max_completion_tokens")

    def make_client(self) -> Any:
        return openai_client(self.target)

    def _limit_name(self) -> str:
        # OpenAI's newer models reject the old name; Ollama and others ignore the new one.
        hosted_by_openai = self.side.provider == "azure" or (
            self.side.provider == "openai"
            and (_OPENAI_MODEL.match(self.side.model) or "//api.openai.com" in self.endpoint)
        )
        return "max_completion_tokens" if hosted_by_openai else "max_tokens"

    def body(self, request: Request) -> dict[str, Any]:
        messages = [{"role": "system", "content": request.system}] if request.system else []
        messages += request.messages
        for turn in request.turns:
            messages.append(turn.reply.native)
            messages += [
                {"role": "tool", "tool_call_id": result.call_id or "", "content": result.text}
                for result in turn.results
            ]
        body: dict[str, Any] = {"model": self.side.model, "messages": messages, "stream": True}
        if request.params.get("stream", True) and "stream_options" not in self.side.settings.omit:
            body["stream_options"] = {"include_usage": True}
        if schema := request.response_schema:
            shape = {"name": "answer", "schema": schema, "strict": is_strict(schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        body |= request.params
        if "max_tokens" in body and self._limit_name() not in body:
            body[self._limit_name()] = body.pop("max_tokens")
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": tool.model_dump(include={"name", "description", "parameters"}),
                }
                for tool in request.tools
            ] + request.params.get("tools", [])
        return body
