"""The ways to settle an inconclusive run, as a table and in words."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from tui_regress.present.phrases import sentence
from tui_regress.present.table import Cell, Column, Row, Table
from tui_regress.run.settle.offers import Offer, Offers
from tui_regress.text.numbers import UNKNOWN, count, dollars, percent, roughly

Number = TypeVar("Number", int, float)
COLUMNS = [
    Column("route"),
    Column("calls", right=True),
    Column("cost", right=True),
    Column("reviews", right=True),
    Column("chance", right=True),
]
NAMES = {"samples": "more samples", "cases": "more cases", "trial": "trial on a log"}
_LITTLE_NOISE, _MOSTLY_NOISE = 0.25, 0.6


def _range(
    ends: tuple[Number, Number] | None, show: Callable[[Number], str], join: str = "–"
) -> str:
    return UNKNOWN if ends is None else join.join(dict.fromkeys(map(show, ends)))


def _roughly(number: int) -> str:
    return f"{roughly(number):,}"


def _money(usd: float) -> str:
    return f"${usd:,.0f}" if usd >= 10 else f"${usd:.2f}" if usd >= 0.01 else dollars(usd)


def _chance(share: float) -> str:
    """In steps of 5%, and never a certainty."""
    return percent(min(round(share * 20) / 20, 0.95))


def cells(offer: Offer) -> Row:
    if offer.why_not:
        return [Cell(NAMES[offer.route], "muted"), "", "", "", Cell("not possible", "muted")]
    return [
        NAMES[offer.route],
        _range(offer.calls, "{:,}".format if offer.ready and offer.route != "trial" else _roughly),
        _range(offer.cost_usd, _money),
        _range(offer.reviews, _roughly),
        _range(offer.chance, _chance).replace("%–", "–"),
    ]


def table(offers: Offers) -> Table:
    """The selected route is marked."""
    rows = ([">" if one == offers.selected else "", *cells(one)] for one in offers.routes)
    return Table([Column(""), *COLUMNS], rows)


def _whether_samples_help(offers: Offers) -> str:
    if offers.noise_share is None:
        return (
            "With one sample per case, this run cannot tell whether that helps: it does where a "
            "model's answers vary, and not where the models differ case by case."
        )
    if not offers.noise_share:
        return "That is unlikely to help, since no case's result has varied between samples."
    said = f"Noise within cases makes up {percent(offers.noise_share)} of the variance, so"
    if offers.noise_share < _LITTLE_NOISE:
        return f"{said} they help little: the models differ case by case."
    if offers.noise_share < _MOSTLY_NOISE:
        return f"{said} they help in part. The rest takes more cases."
    return f"{said} more samples can help."


def _about(offer: Offer, offers: Offers) -> Iterator[str]:
    size = _range(offer.size, "{:,}".format, " to ") if offer.size else "an unknown number of"
    if offer.route == "samples":
        yield f"Every case goes from {offers.samples_now} to {size} samples, once only."
        yield _whether_samples_help(offers)
        if offers.changes_measure:
            yield "A case then counts by its share of passing samples, not by all-must-pass."
    elif offer.route == "cases" and offer.ready and offer.size:
        yield f"Asks the {count(offer.size[0], 'new case')}, and no other."
        yield "The running interval then decides, so cases can be added again."
    elif offer.route == "cases":
        yield f"It takes {size} more cases, drawn as the others were."
        yield "They can come in batches, since the running interval then decides."
    elif offer.ready:
        yield "It calls further on its log, until enough disagreements wait for review."
    else:
        yield f"The candidate answers {size} logged requests; you review those that differ."
        yield "The figures assume that the log is like the suite."


def about(offer: Offer, offers: Offers) -> str:
    return sentence(offer.why_not) if offer.why_not else " ".join(_about(offer, offers))


def legend(offers: Offers) -> str:
    if not any(offer.chance for offer in offers.routes):
        return ""
    return (
        "The chance is that of a verdict, either way. Where a route has a range of sizes, each end "
        "has its chance. Reviews are cases to write, or answers to compare."
    )


def command(offer: Offer, run: str) -> str:
    given = {
        "samples": f" --samples {offer.size[0] if offer.size else 'K'}",
        "cases": "" if offer.ready else " --from CASES",
        "trial": "" if offer.ready else " --from LOG",
    }
    return f"tui-regress settle {run}{given[offer.route]}"
