"""Checks for free-text answers that a new suite is offered, beside those proposed for it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tui_regress.authoring.propose import ProposedCheck
from tui_regress.errors import UserError, did_you_mean
from tui_regress.records import Case
from tui_regress.text.numbers import count

DEFAULT_EMBEDDER = "openai:text-embedding-3-small"


class OfferedCheck(NamedTuple):
    asks: str
    needs_expected: bool = False


OFFERS = {
    "factuality": OfferedCheck("the answer agrees with the expected value", needs_expected=True),
    "context-faithfulness": OfferedCheck("the retrieved passages support every claim"),
    "answer-relevance": OfferedCheck("the answer addresses what was asked"),
    "context-recall": OfferedCheck("the passages hold the expected facts", needs_expected=True),
    "context-relevance": OfferedCheck("the passages bear on what was asked"),
    "similar": OfferedCheck(
        "the answer is close in meaning to the expected value", needs_expected=True
    ),
}


def _settings(kind: str) -> dict[str, Any]:
    """No threshold suits every embedding model, so a similarity starts as a score only."""
    own = {"model": DEFAULT_EMBEDDER, "scale": [0, 1]} if kind == "similar" else {}
    return {"type": kind} | own


def _without_expected(kind: str, cases: Sequence[Case]) -> list[Case]:
    asked = (c for c in cases if not (c.fields.get("should_refuse") or c.fields.get("should_ask")))
    bare = (c for c in asked if c.expected is None and all(t.expected is None for t in c.turns))
    return list(bare) if OFFERS[kind].needs_expected else []


def taken(kind: str, cases: Sequence[Case]) -> ProposedCheck:
    if kind not in OFFERS:
        hint = did_you_mean(kind, OFFERS) or f"; choose from {', '.join(OFFERS)}"
        raise UserError(f"{kind!r} is not a check that can be added here{hint}")
    if lacking := _without_expected(kind, cases):
        some = count(len(lacking), "case has", "cases have")
        raise UserError(f"{kind} needs an expected value, and {some} none")
    return ProposedCheck(_settings(kind), f"you asked whether {OFFERS[kind].asks}")


def not_taken(cases: Sequence[Case], checks: Sequence[ProposedCheck]) -> dict[str, str]:
    """What else would fit these cases: each type, and what it asks."""
    used = {check.settings["type"] for check in checks}
    return {
        kind: offer.asks
        for kind, offer in OFFERS.items()
        if kind not in used and not _without_expected(kind, cases)
    }
