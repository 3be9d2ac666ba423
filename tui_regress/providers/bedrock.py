"""`bedrock:`, Claude on Amazon Bedrock."""

from importlib.util import find_spec
from typing import Any

from tui_regress.errors import UserError
from tui_regress.keys import read_key
from tui_regress.providers.anthropic_messages import CloudMessages
from tui_regress.providers.endpoint import read_setting
from tui_regress.providers.sdk import client_options
from tui_regress.suite.sides import Side


async def _unchanged(request: Any, send: Any) -> Any:
    return await send(request)


class Bedrock(CloudMessages):
    api_version = "bedrock-2023-05-31"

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
