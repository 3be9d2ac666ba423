"""`vertex:`, Claude on Google Cloud's Vertex AI."""

from importlib.util import find_spec
from typing import Any

from tui_regress.errors import UserError
from tui_regress.providers.anthropic_messages import CloudMessages
from tui_regress.providers.endpoint import read_setting
from tui_regress.providers.sdk import client_options
from tui_regress.suite.sides import Side

_HOSTS = {
    "global": "aiplatform.googleapis.com",
    "us": "aiplatform.us.rep.googleapis.com",
    "eu": "aiplatform.eu.rep.googleapis.com",
}


def _required(side: Side, variable: str) -> str:
    if (value := read_setting(variable)) is None:
        raise UserError(f"{side.name} needs the environment variable {variable}")
    return value


class Vertex(CloudMessages):
    api_version = "vertex-2023-10-16"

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
