"""Ask a provider's Models API what it offers, and when each model retires."""

import asyncio
from datetime import UTC, date, datetime
from typing import Any

from tui_regress.providers.anthropic_messages import AnthropicMessages
from tui_regress.providers.base import ProviderError
from tui_regress.providers.retirement import Listing, ModelStatus
from tui_regress.providers.sdk import SdkProvider

WITH_A_CATALOGUE = ("anthropic", "openai", "openai-responses", "gemini", "ollama", "openrouter")
"""Azure's list names base models, not the deployments that are called."""

DEADLINE_SECONDS = 30
ATTEMPTS = 3
_LIFECYCLES = ["active", "deprecated", "retired"]


def _day(value: Any) -> date | None:
    if not value:
        return None
    if isinstance(value, int | float):
        return datetime.fromtimestamp(value, UTC).date()
    return value.date() if isinstance(value, datetime) else date.fromisoformat(value[:10])


def _listing(model: Any) -> Listing:
    names = ("retires_at", "shutdown_date", "expiration_date")  # Anthropic, OpenAI, OpenRouter
    day = next(filter(None, (_day(getattr(model, name, None)) for name in names)), None)
    lifecycle = getattr(model, "lifecycle", None)
    status: ModelStatus = "deprecated" if day or lifecycle == "deprecated" else "active"
    # Where there is a lifecycle, a date in the past means overdue and not yet gone.
    if lifecycle == "retired" or (lifecycle is None and day and day <= date.today()):
        status = "retired"
    return Listing(model.id.removeprefix("models/"), status, day)


async def _pages(provider: SdkProvider) -> list[Any]:
    models = provider.client.models
    if isinstance(provider, AnthropicMessages):
        return [model async for model in models.list(limit=1000, lifecycle=_LIFECYCLES)]
    # OpenAI's list is one page, so its SDK follows none; gateways that imitate it do page.
    page = await models.list()
    found = list(page.data or ())
    while page.data and getattr(page, "has_more", False):
        page = await models.list(extra_query={"after": found[-1].id})
        found += page.data or ()
    return found


async def _fetch(provider: SdkProvider, wanted: list[str]) -> list[Listing]:
    with provider.sdk_errors():
        found = {one.model: one for one in map(_listing, await _pages(provider))}
    for name in wanted:
        if name in found:
            continue
        if tagged := found.get(f"{name}:latest"):  # Ollama
            found[name] = Listing(name, tagged.status, tagged.retires_on)
            continue
        try:  # An alias is left out of the list, but can be asked for by name.
            with provider.sdk_errors():
                one = _listing(await provider.client.models.retrieve(name))
        except ProviderError as error:
            if error.fault not in ("not_found", "rejected"):
                raise
        else:
            alias_of = None if one.model == name else one.model
            found[name] = Listing(name, one.status, one.retires_on, alias_of)
    return list(found.values())


async def list_models(provider: SdkProvider, wanted: list[str]) -> list[Listing]:
    """All that the provider lists, and any of `wanted` that it knows only when asked by name."""
    await provider.open()
    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            for attempt in range(1, ATTEMPTS):
                try:
                    return await _fetch(provider, wanted)
                except ProviderError as error:
                    if error.fault not in ("rate_limit", "transient") or error.status is None:
                        raise
                    await asyncio.sleep(attempt if error.retry_after is None else error.retry_after)
            return await _fetch(provider, wanted)
    except TimeoutError:
        raise ProviderError("timeout", f"no list of models in {DEADLINE_SECONDS} s") from None
    finally:
        await provider.close()
