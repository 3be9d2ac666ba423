"""`bedrock:`, Claude on Amazon Bedrock."""

import json
from importlib.util import find_spec
from typing import Any

from tui_regress.errors import UserError
from tui_regress.keys import read_key
from tui_regress.providers.anthropic_messages import AnthropicMessages
from tui_regress.providers.endpoint import read_setting
from tui_regress.providers.replies import json_bytes
from tui_regress.providers.sdk import client_options
from tui_regress.suite.sides import Side

API_VERSION = "bedrock-2023-05-31"
"""The version that every Claude model on Bedrock takes; a suite can set `anthropic_version`."""


async def _unchanged(request: Any, send: Any) -> Any:
    return await send(request)


class Bedrock(AnthropicMessages):
    def __init__(self, side: Side):
        if find_spec("botocore") is None:
            raise UserError("bedrock: needs an extra: pip install 'tui-regress[bedrock]'")
        self._region = read_setting("AWS_REGION") or read_setting("AWS_DEFAULT_REGION")
        if self._region is None:
            raise UserError(f"{side.name} needs a region: set the environment variable AWS_REGION")
        super().__init__(side, f"https://bedrock-runtime.{self._region}.amazonaws.com")

    def make_client(self) -> Any:
        import anthropic

        return anthropic.AsyncAnthropicBedrock(
            aws_region=self._region,
            api_key=self.target.key or read_key("AWS_BEARER_TOKEN_BEDROCK"),
            # With any middleware, the SDK hands on AWS's binary frames as server-sent events.
            middleware=[_unchanged],
            open_telemetry=False,
            **client_options(self.target),
        )

    def headers_for(self, params: dict[str, Any]) -> dict[str, str]:
        return {}

    def post_options(self, body: dict[str, Any]) -> dict[str, Any]:
        return {"body": {"anthropic_version": API_VERSION} | json.loads(json_bytes(body))}
