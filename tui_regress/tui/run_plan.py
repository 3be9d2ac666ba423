"""Start a run from the app: the form's values, what to tell the user first, and their consent."""

import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from textual.app import App
from textual.content import Content

from tui_regress.calls.options import checked_options
from tui_regress.errors import UserError
from tui_regress.files.cells import read_number
from tui_regress.present.phrases import size
from tui_regress.present.retiring import retirement_words
from tui_regress.run.detaching import detach
from tui_regress.run.estimate import Estimate
from tui_regress.run.prepare import Prepared, ReadyRun, prepare
from tui_regress.run.stored_side import StoredSide, side_number
from tui_regress.stats import planning
from tui_regress.store.listing import find_run
from tui_regress.store.plan import Plan
from tui_regress.store.runfile import RunFile
from tui_regress.suite.sides import Role, resolve_side
from tui_regress.suite.suite import Suite
from tui_regress.suite.typed_model import name_for
from tui_regress.text.numbers import count, dollars, percent
from tui_regress.tui import paint, routes, wording
from tui_regress.tui.screens.dialogs import Busy, Confirm

STORED_BASELINE = re.compile(r"(?P<side>.+) @ (?P<run>\S+)")
"""How the form's field names one side of a stored run."""


def params_text(params: dict[str, Any]) -> str:
    table = tomlkit.inline_table()
    table.update(params)
    return table.as_string()[1:-1].strip()


def read_params(text: str, whose: str) -> dict[str, Any]:
    try:
        params: dict[str, Any] = tomllib.loads(f"p = {{{text.strip().rstrip(',')}}}")["p"]
    except tomllib.TOMLDecodeError:
        example = 'max_tokens = 200, reasoning_effort = "low"'
        raise UserError(f"write the {whose}'s parameters like this: {example}") from None
    return params


def read_tolerance(text: str) -> float:
    points = read_number(text.removesuffix("pt").rstrip("% "), "the tolerance")
    if points is None or not 0 <= points <= 100:
        raise UserError("the tolerance is a drop in points, from 0 to 100")
    return round(points / 100, 10)


@dataclass(frozen=True)
class RunForm:
    """Each value as it was typed."""

    baseline: str
    baseline_params: str
    candidate: str
    candidate_params: str
    samples: str
    limit: str
    cap: str
    concurrency: str
    tolerance: str
    noise_floor: bool
    stop_early: bool

    @property
    def candidates(self) -> list[str]:
        return [name.strip() for name in self.candidate.split(",") if name.strip()]

    def names(self, suite: Suite) -> list[str]:
        """The baseline's and the candidates'. An ID that has an entry in `[models]` uses it."""
        typed = [self.baseline, *self.candidates]
        return [name_for(suite.spec, name, taken=typed) for name in typed]

    def tolerance_share(self) -> float:
        return read_tolerance(self.tolerance)

    def prepare(self, suite: Suite) -> Prepared:
        if not self.baseline or not self.candidates:
            raise UserError(f"type the {'candidate' if self.baseline else 'baseline'}'s model ID")
        gate = suite.spec.gate.model_copy(update={"tolerance": self.tolerance_share()})
        spec = suite.spec.model_copy(update={"gate": gate})
        baseline, *candidates = self.names(suite)
        stored = STORED_BASELINE.fullmatch(baseline)
        wanted: list[tuple[str, Role, str | None]] = (
            [] if stored else [(baseline, "baseline", self.baseline_params)]
        )
        typed = self.candidate_params if len(candidates) == 1 else None
        wanted += [(name, "candidate", typed) for name in candidates]
        sides = [
            resolve_side(
                spec,
                name,
                role,
                suite.folder,
                params=None if params is None else read_params(params, role),
            )
            for name, role, params in wanted
        ]
        numbers = {
            "samples": read_number(self.samples, "samples"),
            "limit": None if self.limit == "all" else read_number(self.limit, "the cases"),
            "max_spend": read_number(self.cap.removeprefix("$"), "the spend cap"),
            "concurrency": read_number(self.concurrency, "the calls at once"),
        }
        switches = {"noise_floor": self.noise_floor, "stop_early": self.stop_early, "paced": True}
        suite, options = Suite(spec, suite.cases, suite.path), checked_options(numbers | switches)
        if not stored:
            return prepare(suite, sides, options)
        with RunFile(find_run(stored["run"])) as run:
            answers = StoredSide.read(run, side_number(run, stored["side"]))
        return prepare(suite, [answers.side, *sides], options, stored_baseline=answers)


def unknown_cost(unbounded: Sequence[str]) -> str:
    """It stays short, so that the warnings after it fit on a small screen."""
    causes = [why.partition(". ")[0] for why in unbounded]
    if len(causes) > 2:
        causes[1:] = [f"nor can {len(causes) - 1} other models be priced"]
    return f"The cost is unknown: {'; '.join(causes)}."


def size_and_cost(plan: Plan, estimate: Estimate, to_bound: str = "") -> list[Content]:
    """`to_bound` says how to make an unknown cost known, on a screen where that can be done."""
    live, recorded = estimate.calls - estimate.replayed, count(estimate.replayed, "recorded answer")
    calls = paint.text(count(live, "call") if live else recorded, paint.BOLD)
    if live and estimate.replayed:
        calls += f", beside {recorded}"
    if estimate.most_calls > estimate.calls:
        calls += f", up to {estimate.most_calls - estimate.replayed:,} with tools"
    if estimate.judge_calls:
        calls += f", and up to {estimate.judge_calls:,} to the judge"
    cap = plan.options.get("max_spend")
    capped = "" if cap is None else f" It stops before it spends more than {dollars(cap)}."
    if estimate.replay:
        cost = paint.text("A replay needs no key and costs nothing.")
    elif estimate.worst_case_usd is None:
        cost = paint.text(f"{unknown_cost(estimate.unbounded)} {to_bound}".strip(), paint.CAUTION)
    else:
        worst = paint.text(f"At worst {dollars(estimate.worst_case_usd)}", paint.BOLD)
        cost = worst + f", with every reply at its limit and no retries.{capped}"
    notices = [*estimate.notices, *filter(None, map(retirement_words, plan.sides))]
    return [
        calls + ". " + cost,
        *(paint.text(wording.in_the_app(text), paint.CAUTION) for text in notices),
    ]


def consent_text(plan: Plan, estimate: Estimate, remark: str) -> Content:
    endpoints = [
        paint.joined(
            paint.line(first.side, paint.BOLD),
            " at ",
            paint.line(wording.in_the_app(first.endpoint), paint.MUTED),
        )
        for first in estimate.first_requests
    ]
    exploratory = plan.exploratory and f"It is exploratory: {plan.exploratory}."
    parts: list[paint.Part] = [*size_and_cost(plan, estimate), exploratory or "", remark]
    return paint.joined(*parts, paint.joined(*endpoints, separator="\n"), separator="\n\n")


def reach(cases: int, tolerance: float, alpha: float) -> tuple[Content, float | None]:
    """What this many cases can show, and a tolerance to offer if the present one is too tight."""
    churn = planning.TYPICAL_CHURN
    best, usual = (planning.smallest_drop_ruled_out(cases, alpha, flips) for flips in (0, churn))
    said = paint.joined(
        f"{count(cases, 'case')} can rule out a drop of ",
        paint.text(f"{best * 100:.1f} pt", paint.BOLD),
        f" at best, or {usual * 100:.1f} pt if {percent(churn)} of them flip by chance. ",
    )
    if usual < tolerance:
        return said, None
    offered = planning.tolerance_within_reach(cases, alpha, churn)
    odds = "cannot" if best >= tolerance else "probably will not"
    warning = (
        f"At a tolerance of {size(tolerance)}, a better candidate can get a go, but one that is "
        f"just as good {odds}. More cases fix that; "
    )
    return said + paint.text(
        f"{warning}ctrl+t loosens it to {size(offered)}.", paint.CAUTION
    ), offered


async def start_run(
    app: App[Any],
    prepare: Callable[[], ReadyRun],
    *,
    instead: bool = False,
    first: Callable[[], Any] | None = None,
    remark: str = "",
) -> None:
    """Check the run, ask before it can spend or run code, start its worker and watch it.

    `first` is called once the user has agreed, and `remark` tells them what it does.
    """

    def check() -> tuple[ReadyRun, Estimate]:
        prepared = prepare()
        return prepared, prepared.estimate()

    async def ask(checked: tuple[ReadyRun, Estimate]) -> None:
        prepared, estimate = checked

        def begin() -> Path:
            if first:
                first()
            return detach(prepared.create())

        async def start() -> None:
            await app.push_screen(
                Busy("Starting", begin, lambda path: routes.open_run(app, path, instead=instead))
            )

        if estimate.replay and not remark and not prepared.wiring.user_functions:
            await start()
        else:
            question = consent_text(prepared.plan, estimate, remark)
            await app.push_screen(Confirm("Start this run?", question, start))

    await app.push_screen(Busy("Checking the run", check, ask))
