"""`http:`, the user's own app behind a URL."""

import json
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

import httpx

from tui_regress.errors import UserError
from tui_regress.files.cells import value_at
from tui_regress.providers.app_client import app_client
from tui_regress.providers.base import Provider, Reply, Request
from tui_regress.providers.endpoint import endpoint_at
from tui_regress.providers.faults import connection_lost, passed_on, refusal
from tui_regress.providers.own_app import (
    CARRY_EARLIER_TURNS,
    CARRY_FILES,
    app_inputs,
    app_reply,
    case_as_asked,
    conversation_inputs,
    unusable,
)
from tui_regress.providers.replies import json_bytes
from tui_regress.providers.reported import read_reported
from tui_regress.providers.stopwatch import Stopwatch
from tui_regress.providers.wire.reader import check_size
from tui_regress.records import ATTACHED, Case
from tui_regress.suite.sides import Side
from tui_regress.text.template import render_value, variable_names

_BESIDE_THE_ANSWER = ("steps", "retrieved", "usage", "cost_usd", "model", "state")


def _written_url(side: Side) -> str:
    if side.model.startswith("//"):
        return side.settings.id
    return side.settings.base_url or side.model


def _beside_the_answer(document: Any) -> dict[str, Any]:
    """An API that was not written for us may use these names for other things."""
    found = {}
    for name in _BESIDE_THE_ANSWER if isinstance(document, dict) else ():
        with suppress(UserError):
            read_reported({"output": "", name: document.get(name)})
            found[name] = document.get(name)
    return found


class HttpApp(Provider):
    runs_own_tools = True

    def __init__(self, side: Side):
        self._side = side
        self._target = endpoint_at(side, _written_url(side), side.settings.api_key_env)
        self.endpoint = self._target.shown
        query = urlencode(self._target.query)
        self._url = httpx.URL("?".join(filter(None, (self._target.url, query))))
        self._client: httpx.AsyncClient | None = None

    def _named(self) -> set[str]:
        template = json.dumps(self._side.settings.request, default=str)
        return {name.split(".")[0] for name in variable_names(template)}

    def takes_files(self, request: Request) -> bool:
        return self._side.settings.request is None or not self._named().isdisjoint(CARRY_FILES)

    def check_covers(self, cases: list[Case], samples: int) -> None:
        template, named = self._side.settings.request, self._named()
        if template and named.isdisjoint(CARRY_EARLIER_TURNS) and any(c.turns[1:] for c in cases):
            raise UserError(
                f"{self._side.name} would see each turn without those before it; put "
                "{{messages}}, {{state}} or {{conversation_id}} in its request"
            )
        for case in cases if template else ():
            try:
                self.body(Request(case, 0, None, [], {}))
            except UserError as error:
                cause = f"the request of {self._side.name}, for case {case.id!r}: {error.cause}"
                raise UserError(cause) from None

    def body(self, request: Request) -> dict[str, Any]:
        inputs, template = app_inputs(self._side, request), self._side.settings.request
        if template is None:
            return inputs
        whole = conversation_inputs(request) | {"case": case_as_asked(request), ATTACHED: []}
        body: dict[str, Any] = render_value(template, whole | inputs)
        return body

    def notices(self) -> list[str]:
        settings = self._side.settings
        template = json.dumps(settings.request, default=str).replace(" ", "")
        return [
            f"{self._side.name} is not sent its {name}: its request has no {{{{{name}}}}}"
            for name, value in (("model", settings.model), ("params", settings.params))
            if value and settings.request is not None and f"{{{{{name}}}}}" not in template
        ]

    async def open(self) -> None:
        self._opened()

    def _opened(self) -> httpx.AsyncClient:
        self._client = self._client or app_client(self._target)
        return self._client

    async def close(self) -> None:
        if self._client is not None:
            client, self._client = self._client, None
            await client.aclose()

    async def call(self, request: Request) -> Reply:
        proxy = self._target.proxy
        try:
            response, text, latency_ms = await self._post(json_bytes(self.body(request)))
        except httpx.DecodingError as error:
            raise connection_lost(error, proxy) from None
        if not response.is_success:
            fault = refusal(response.status_code, text, response.headers, request.params)
            fault.billed = response.is_server_error  # The app may have called its model first.
            if proxy and response.url.scheme == "http":  # It may be the proxy's own reply.
                fault.add_context(f"through {proxy}")
            raise fault
        returned = self._answer(text, response.headers.get("content-type", ""))
        return app_reply(returned, latency_ms, "set answer_path in [models]")

    async def _post(self, content: bytes) -> tuple[httpx.Response, str, float]:
        stopwatch, received = Stopwatch(), bytearray()
        async with self._opened().stream("POST", self._url, content=content) as response:
            async for chunk in response.aiter_bytes():
                received += chunk
                check_size(len(received))
            latency_ms = stopwatch.elapsed_ms()
        return response, received.decode(response.encoding or "utf-8", "replace"), latency_ms

    def _answer(self, text: str, content_type: str) -> Any:
        path = self._side.settings.answer_path
        if path is None and "json" not in content_type:
            if content_type.startswith("text/event-stream") or text.lstrip()[:5].lower() in (
                "<html",
                "<!doc",
            ):
                raise unusable(f"the app sent {content_type}, not an answer: {text[:200]}")
            return text
        try:
            document = json.loads(text)
        except (ValueError, RecursionError):
            raise unusable(f"the app's reply is not JSON: {text[:4000] or 'it is empty'}") from None
        if path is None:
            return document
        if path == ".":
            return {"output": document}
        if (answer := value_at(document, path)) is None:
            fault = unusable(f"the app's reply has nothing at {path!r}: {text[:4000]}")
            failed = isinstance(document, dict) and document.get("error")
            raise passed_on(document, fault) if failed else fault
        return _beside_the_answer(document) | {"output": answer}
