"""What is known offline about a model's retirement: the suite's date, and the last lookup's."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Literal

from tui_regress import home
from tui_regress.errors import UserError
from tui_regress.files.atomic import write_atomic
from tui_regress.keys import redact
from tui_regress.providers.endpoint import PLATFORMS, configured_url
from tui_regress.suite.sides import Side
from tui_regress.suite.suite import content_hash

ModelStatus = Literal["active", "deprecated", "retired", "unknown"]

_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True, slots=True)
class Listing:
    """One model, as its provider describes it."""

    model: str
    status: ModelStatus
    retires_on: date | None = None
    alias_of: str | None = None


def _folder() -> Path:
    # The format's version is in the name, so that no version reads or replaces another's files.
    return home.cache_dir() / "models-1"


def _file(side: Side) -> Path:
    return _folder() / f"{content_hash(configured_url(side))[:32]}.json"


def _read(path: Path) -> tuple[str | None, dict[str, Listing]]:
    try:
        saved = json.loads(path.read_bytes())
        return saved["provider"], {
            model: Listing(model, status, day and date.fromisoformat(day), alias_of)
            for model, (status, day, alias_of) in saved["models"].items()
        }
    except _UNREADABLE:
        return None, {}


def remembered(side: Side) -> Listing | None:
    return _read(_file(side))[1].get(side.model) if side.provider in PLATFORMS else None


def remember(side: Side, listings: list[Listing]) -> None:
    """A model that has left the list is kept only for its date, which shows why it left."""
    kept = {m: old for m, old in _read(_file(side))[1].items() if old.retires_on or old.alias_of}
    kept |= {listing.model: listing for listing in listings}
    saved: dict[str, Any] = {
        # An ID at a suite's own endpoint means nothing when typed without that suite's settings.
        "provider": None if side.settings.base_url else side.provider,
        "models": {m: (one.status, one.retires_on, one.alias_of) for m, one in kept.items()},
    }
    with suppress(UserError):  # A cache that cannot be written must not fail the lookup.
        write_atomic(_file(side), redact(json.dumps(saved, default=str)))


def known_retirement(side: Side) -> date | None:
    """The earlier of the suite's date and the provider's, as last looked up. Reads one file."""
    listing = remembered(side)
    days = (side.settings.retires_on, listing and listing.retires_on)
    return min((day for day in days if isinstance(day, date)), default=None)


def known_model_ids() -> list[str]:
    """Every `provider:model` from earlier lookups that can still be called."""
    today = date.today()
    return sorted(
        {
            f"{provider}:{one.model}"
            for provider, listings in map(_read, _folder().glob("*.json"))
            for one in listings.values()
            if provider and one.status != "retired" and (one.retires_on or today) >= today
        }
    )
