"""Each route's calls, cost, reviews and chance of a verdict, before any money is spent."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import zip_longest
from statistics import fmean, pstdev

from tui_regress.compare.outlook import EVEN_CHANCE, FOUR_IN_FIVE
from tui_regress.compare.reasons import Reason
from tui_regress.compare.result import Comparison
from tui_regress.compare.score_verdict import SCORE_IS_OPEN
from tui_regress.compare.trial import FEWEST_CASES, Standing
from tui_regress.errors import UserError
from tui_regress.records import Route
from tui_regress.review.review import Review
from tui_regress.run.settle import obstacles
from tui_regress.run.settle.new_cases import NewCases, added_to_suite
from tui_regress.store import charges
from tui_regress.store.plan import BASELINE
from tui_regress.suite.schema import MAX_SAMPLES
from tui_regress.trial.agreement import compared_text

Span = tuple[int, int]
_USUAL_SAMPLES = (2, 3, 5, 10, 20)
_NEARLY_AS_GOOD = 0.9
_CASES_COMPARED = 300
_CHANCES = (0.1, 0.25, EVEN_CHANCE, 0.65, FOUR_IN_FIVE)


@dataclass(frozen=True)
class Offer:
    """Each pair is a range. An unknown figure is None."""

    route: Route
    why_not: str | None = None
    size: Span | None = None
    """Samples per case, further cases, or requests of the log."""
    calls: Span | None = None
    cost_usd: tuple[float, float] | None = None
    reviews: Span | None = None
    """Cases to label, or disagreements to review."""
    chance: tuple[float, float] | None = None
    sensible: bool = False
    """It is more likely than not to give a verdict, under the gate as it was agreed."""
    ready: bool = False
    """It needs nothing that the user has yet to supply."""


@dataclass(frozen=True)
class Offers:
    routes: list[Offer]
    noise_share: float | None
    """Of the run's uncertainty, what more samples could remove. None if it cannot tell."""
    samples_now: int
    changes_measure: bool

    @property
    def selected(self) -> Offer | None:
        """Calls are cheap and a person's time is not, so the fewest reviews come first."""
        possible = [offer for offer in self.routes if offer.chance and not offer.why_not]
        if sensible := [offer for offer in possible if offer.sensible]:
            return min(sensible, key=lambda offer: (offer.reviews or (0, 0), offer.calls or (0, 0)))
        return max(possible, key=lambda offer: offer.chance or (0, 0), default=None)


class _Planner:
    def __init__(self, review: Review, comparison: Comparison):
        self._review, self._run, self._comparison = review, review.run, comparison
        self.outlook = review.outlook()

    def _cost(self, sides: list[int], answers_each: Span) -> tuple[float, float] | None:
        """At the run's own cost per answer, give or take two standard errors."""
        run, comparison = self._run, self._comparison
        per_case = [0.0] * run.case_count
        for side in (side for side in sides if run.plan.sides[side].provider != "recorded"):
            like = comparison.candidate if side in run.plan.candidates else comparison.baseline
            if like.cost_usd is None:
                return None
            costs = charges.cost_by_case(run, side)
            per_case = [sum(both) for both in zip_longest(per_case, costs, fillvalue=0.0)]
        if comparison.judge and comparison.judge_cost_usd is None:
            return None
        judging = (comparison.judge_cost_usd or 0) * len(sides) / len(run.plan.sides)
        mean = fmean(per_case) + judging / run.case_count
        doubt = 2 * pstdev(per_case) * math.sqrt(2 / run.case_count)
        fewest, most = (answers / run.most_samples for answers in answers_each)
        return max(mean - doubt, 0) * fewest, (mean + doubt) * most

    def _priced(self, offer: Offer, answers_each: Span) -> Offer:
        sides = (
            [self._review.side] if offer.route == "trial" else [*range(len(self._run.plan.sides))]
        )
        calls = answers_each[0] * len(sides), answers_each[1] * len(sides)
        return replace(offer, calls=calls, cost_usd=self._cost(sides, answers_each))

    @property
    def changes_measure(self) -> bool:
        return self._comparison.measure == "all" and self._run.most_samples > 1

    def samples(self, wanted: int | None) -> Offer:
        run, now = self._run, self._run.most_samples
        sizes = [wanted] if wanted else sorted({*_USUAL_SAMPLES, 2 * now, 4 * now, now + 1})
        sizes = [size for size in sizes if now < size <= MAX_SAMPLES]
        if any(side.provider == "recorded" for side in run.plan.sides):
            cases = run.suite().cases
            sizes = [
                size for size in sizes if not obstacles.unrecorded(run.plan.sides, cases, size)
            ]
        if not sizes:
            why = obstacles.needs_a_live_side(run, self._review.side, "samples")
            return Offer("samples", why or "each case has the most samples that are allowed")
        guesses = {size: self.outlook.with_samples(size) for size in sizes}
        known = self.outlook.noise_share() is not None
        hopes = {size: guess.likeliest if known else guess.high for size, guess in guesses.items()}
        enough = min(FOUR_IN_FIVE, _NEARLY_AS_GOOD * max(hopes.values()))
        size = next(size for size in sizes if hopes[size] >= enough)
        guess, further = guesses[size], (size - now) * run.case_count
        likely = (guess.likeliest if known else guess.low) >= EVEN_CHANCE
        offer = Offer(
            "samples",
            size=(size, size),
            reviews=(0, 0),
            chance=(guess.low, guess.high),
            sensible=likely and not self.changes_measure,
            ready=True,
        )
        return self._priced(offer, (further, further))

    def _reachable(self, route: Route, needed: Callable[[float], int | None]) -> Offer:
        """From an even chance to four in five, or as far towards that as any number goes."""
        steps = [(chance, size) for chance in _CHANCES if (size := needed(chance))]
        if not steps:
            return Offer(route, "no likely number of cases would settle it at this tolerance")
        (low, fewest), (high, most) = steps[2 if len(steps) > 2 else 0], steps[-1]
        return Offer(route, size=(fewest, most), chance=(low, high), sensible=low >= EVEN_CHANCE)

    def cases(self, new: NewCases) -> Offer:
        run, samples = self._run, self._run.most_samples
        if ready := len(new.cases):
            if why := obstacles.unrecorded(run.plan.sides, new.cases, samples):
                return Offer("cases", why)
            # As a range, since the forecast is only good to about a quarter of the number.
            chance = self.outlook.chance_with_cases(ready)
            low, high = (self.outlook.chance_with_cases(round(ready * f)) for f in (0.8, 1.25))
            offer = Offer("cases", None, (ready, ready), reviews=(0, 0), chance=(low, high))
            offer = replace(offer, sensible=chance >= EVEN_CHANCE, ready=True)
        elif why := obstacles.needs_a_live_side(run, self._review.side, "cases"):
            return Offer("cases", why)
        else:
            offer = self._reachable("cases", self.outlook.cases_for)
            offer = replace(offer, reviews=offer.size)
        if offer.size is None:
            return offer
        return self._priced(offer, (offer.size[0] * samples, offer.size[1] * samples))

    def _differing_share(self) -> float:
        run, differing, compared = self._run, 0, 0
        for position in range(0, run.case_count, math.ceil(run.case_count / _CASES_COMPARED)):
            answers = [
                run.samples(side, position)[0].answer for side in (BASELINE, self._review.side)
            ]
            if not any(answer.error for answer in answers):
                compared += 1
                differing += compared_text(answers[0]) != compared_text(answers[1])
        return (differing + 0.5) / (compared + 1)

    def trial(self) -> Offer:
        if any(reason.kind in SCORE_IS_OPEN for reason in self._comparison.reasons):
            return Offer("trial", "a trial has no scores, so it cannot rule out a drop in one")
        if why := obstacles.needs_a_live_side(self._run, self._review.side, "trial"):
            return Offer("trial", why)
        offer = self._reachable("trial", self.outlook.requests_for)
        if offer.size is None:
            return offer
        size = max(offer.size[0], FEWEST_CASES), max(offer.size[1], FEWEST_CASES)
        share = self._differing_share()
        reviews = math.ceil(size[0] * share), math.ceil(size[1] * share)
        return self._priced(replace(offer, size=size, reviews=reviews), size)


def _from_the_suite(review: Review) -> NewCases:
    try:
        return added_to_suite(review.run)
    except UserError:  # Taking the route says what is wrong with the suite's files.
        return NewCases()


def _calling_further(review: Review, standing: Standing) -> Offer:
    to_go = standing.reviews_to_go
    if standing.verdict or standing.whole:
        return Offer("trial", "it has its verdict" if standing.verdict else "its log is used up")
    if to_go is None or to_go.many is None:
        return Offer("trial", ready=True)
    per_review = standing.answered / max(standing.reviewed + standing.waiting, 1)
    few, many = (
        round(max(ahead - standing.waiting, 0) * per_review) for ahead in (to_go.few, to_go.many)
    )
    comparison = review.comparison()
    called = [comparison.candidate, *([] if standing.baseline_is_logged else [comparison.baseline])]
    costs = [side.cost_usd for side in called if side.cost_usd is not None]
    each = sum(costs) / max(standing.answered, 1)
    return Offer(
        "trial",
        size=(few, many),
        calls=(few * len(called), many * len(called)),
        cost_usd=(few * each, many * each) if len(costs) == len(called) else None,
        reviews=(to_go.few, to_go.many),
        ready=True,
    )


def _without_forecast(offer: Offer) -> Offer:
    """The forecasts are for the pass rate, and say nothing of a score or a judge in doubt."""
    if offer.ready or offer.why_not:
        return replace(offer, chance=None, sensible=False)
    return Offer(offer.route)


def offers_for(
    review: Review, *, samples: int | None = None, new: NewCases | None = None
) -> Offers:
    """`samples` and `new` fix the size of their routes."""
    if standing := review.run.plan.kind == "trial" and review.comparison().trial:
        return Offers([_calling_further(review, standing)], None, 1, False)
    obstacles.require_inconclusive(review)
    comparison = review.own_comparison()
    planner = _Planner(review, comparison)
    work: dict[Route, Callable[[], Offer]] = {
        "samples": lambda: planner.samples(samples),
        "cases": lambda: planner.cases(new or _from_the_suite(review)),
        "trial": planner.trial,
    }
    lacks_evidence = Reason("cases-to-settle") in comparison.reasons
    routes = []
    for route, plan in work.items():
        why = obstacles.ruled_out(review.run, route)
        offer = Offer(route, why) if why else plan()
        routes.append(offer if lacks_evidence else _without_forecast(offer))
    noise = planner.outlook.noise_share()
    return Offers(routes, noise, review.run.most_samples, planner.changes_measure)
