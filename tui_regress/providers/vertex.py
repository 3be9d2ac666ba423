"""`vertex:`, Claude on Google Cloud's Vertex AI."""

import json
from importlib.util import find_spec
from typing import Any

from tui_regress.errors import UserError
from tui_regress.providers.anthropic_messages import AnthropicMessages
from tui_regress.providers.endpoint import read_setting
from tui_regress.providers.replies import json_bytes
from tui_regress.providers.sdk import client_options
from tui_regress.suite.sides import Side

API_VERSION = "vertex-2023-10-16"
"""The version that every Claude model on Vertex takes; a suite can set `anthropic_version`."""

_HOSTS = {
    "global": "aiplatform.googleapis.com",
    "us": "aiplatform.us.rep.googleapis.com",
    "eu": "aiplatform.eu.rep.googleapis.com",
}


def _required(side: Side, variable: str) -> str:
    if (value := read_setting(variable)) is None:
        raise UserError(f"{side.name} needs the environment variable {variable}")
    return value


class Vertex(AnthropicMessages):
    def __init__(self, side: Side):
        self._region = _required(side, "CLOUD_ML_REGION")
        self._project = _required(side, "ANTHROPIC_VERTEX_PROJECT_ID")
        host = _HOSTS.get(self._region, f"{self._region}-aiplatform.googleapis.com")
        super().__init__(side, f"https://{host}/v1")
        if self.target.key is None and not (find_spec("google") and find_spec("google.auth")):
            raise UserError("vertex: needs an extra: pip install 'tui-regress[vertex]'")

    def make_client(self) -> Any:
        import anthropic

        return anthropic.AsyncAnthropicVertex(
            region=self._region,
            project_id=self._project,
            access_token=self.target.key,
            open_telemetry=False,
            **client_options(self.target),
        )

    def headers_for(self, params: dict[str, Any]) -> dict[str, str]:
        return {}

    def post_options(self, body: dict[str, Any]) -> dict[str, Any]:
        return {"body": {"anthropic_version": API_VERSION} | json.loads(json_bytes(body))}
