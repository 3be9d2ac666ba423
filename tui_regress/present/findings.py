"""What a reader should know beside the verdict. None of it decides anything."""

import re
from collections.abc import Iterator

from tui_regress.compare.result import Comparison, SideResult
from tui_regress.present import scores
from tui_regress.present.fixes import marked_cases, unseen_notice
from tui_regress.present.phrases import (
    MOST_NAMED,
    against_threshold,
    classes_named,
    is_settled_by_trial,
    linked_name,
    ratio,
)
from tui_regress.present.remedies import Remedies, diverged_remedy
from tui_regress.suite.cases import lookalike_classes
from tui_regress.suite.schema import Gate
from tui_regress.suite.sides import OWN_APPS
from tui_regress.text.numbers import count, dollars, first_few, points

FEWEST_BLIND_CASES = 5
MANY_REPEATS = 0.1
# From these values up, a setting was more likely meant in points or as a percentage.
_SUSPECT_SETTINGS = {
    "tolerance": (0.5, "pt"),
    "max_drop": (0.5, "pt"),
    "max_error_rate": (1, "%"),
    "max_cost_increase": (5, "%"),
    "max_cost_per_success_increase": (5, "%"),
    "max_p95_increase": (5, "%"),
}
# Here the ID names an app, a file or a deployment, so the reply's model is bound to differ.
_INDIRECT_PROVIDERS = {"recorded", "imported", "azure", *OWN_APPS}
_SNAPSHOT = re.compile(r"[-@](20\d\d-?\d\d-?\d\d|\d{3,4})\b")
_VERSION_SUFFIX = re.compile(rf"(?:{_SNAPSHOT.pattern})?(?:[-:]latest|-v\d:\d)?$")


def _class_findings(comparison: Comparison) -> Iterator[str]:
    figures = comparison.deciding
    classes = figures.classes
    if (figures.overall.delta or 0) > 0 and any(c.result == "regression" for c in classes):
        moved = points(figures.overall.delta)
        yield f"the average hides the class that fell: overall the pass rate moved {moved}"
    low = [part for part in classes if part.baseline_below_threshold]
    for part in low[:MOST_NAMED]:
        rate = against_threshold(part, part.baseline_rate or 0.0)
        yield f"the baseline is below the threshold of {classes_named([part.name])}: {rate}"
    if rest := [part.name for part in low[MOST_NAMED:]]:
        yield f"the baseline is also below the threshold of {classes_named(rest)}"
    flaking = [
        part.name
        for part in classes
        if part.result != "regression"
        and part.samples_delta < 0
        and part.sign_flip_p is not None
        and part.sign_flip_p < figures.class_alpha
    ]
    if flaking:
        why = "max_drop allows that" if comparison.gate.max_drop else "the running interval decides"
        yield f"clearly fewer samples pass in {classes_named(flaking)}, but {why}"
    if better := [part.name for part in classes if part.result == "improvement"]:
        yield f"{classes_named(better) if len(classes) > 1 else 'the pass rate'} improved"


def _side_findings(role: str, side: SideResult) -> Iterator[str]:
    if side.truncated:
        yield f"{side.truncated:,} of the {role}'s answers hit the token limit"
    troubles = [
        count(number, *noun)
        for number, *noun in [
            (side.rate_limits, "rate limit (429)", "rate limits (429)"),
            (side.timeouts, "timeout", "timeouts"),
            (side.retries, "retry", "retries"),
        ]
        if number
    ]
    if troubles:
        yield f"the {role} had {', '.join(troubles)}"
    if side.cached:
        yield (
            f"{side.cached:,} of the {role}'s answers came from the cache; "
            f"{count(side.fresh_timings, 'timing is', 'timings are')} fresh"
        )


def findings(comparison: Comparison) -> Iterator[str]:
    yield from marked_cases(comparison.fix) if comparison.fix else ()
    if comparison.stopped_early and comparison.missing_calls:
        yield "the run stopped once it looked bad, so its figures may overstate the drop"
    yield from scores.findings(comparison)
    yield from _class_findings(comparison)
    if noise := comparison.noise:
        yield (
            f"against itself the baseline lost {noise.lost:,} and gained {noise.gained:,}; "
            f"that includes {noise.lost_anyway:,} of the {comparison.overall.lost:,} "
            "that the candidate lost"
        )
    diverged = sum(side.diverged for side in comparison.sides.values())
    told = any(r.kind in ("too-many-ungraded", "only-errors-block") for r in comparison.reasons)
    if diverged and not (told or comparison.imported):
        yield diverged_remedy(diverged)
    if comparison.pairwise and comparison.pairwise.ungraded:
        yield f"the pairwise judge left {count(comparison.pairwise.ungraded, 'case')} ungraded"
    if flaky := comparison.flaky:
        yield f"{count(len(flaky), 'case is', 'cases are')} flaky: only some samples pass"
    for budget in comparison.deciding.budgets:
        if budget.status == "within" and (budget.ratio or 0) > 1 + (budget.allowed_increase or 0):
            yield f"{budget.label} may be over budget, at {ratio(budget)}, but that could be chance"
    for role, side in comparison.sides.items():
        yield from _side_findings(role, side)


def _same_model(asked: str, answered: str) -> bool:
    """An alias may answer as its dated snapshot, and a platform may add or drop a prefix."""
    names = [name.lower().removesuffix(".gguf") for name in (asked, answered)]
    shorter, longer = sorted((_VERSION_SUFFIX.sub("", name) for name in names), key=len)
    snapshots = {found[1].replace("-", "") for found in map(_SNAPSHOT.search, names) if found}
    return len(snapshots) < 2 and longer.endswith(shorter)


def _model_notice(role: str, side: SideResult) -> Iterator[str]:
    provider, _, asked = side.model.partition(":")
    if len(side.answered_by) > 1:
        models = [f"{model} ({calls:,})" for model, calls in side.answered_by.items()]
        listed = first_few(models, MOST_NAMED)
        yield f"The {role}'s answers came from more than one model: {listed}."
    elif side.answered_by and asked and provider not in _INDIRECT_PROVIDERS:
        (answered,) = side.answered_by
        if not _same_model(asked, answered):
            yield f"The {role} was sent to {asked}, but {answered} answered."


def _blind_spots(comparison: Comparison) -> Iterator[str]:
    """A case that the baseline fails cannot be lost, so a broken check looks like no change."""
    overall = comparison.overall
    said = any(reason.kind == "nothing-passes" for reason in comparison.reasons)
    if said or comparison.missing_calls or not (overall.cases and comparison.passes_known):
        return
    blind = [
        part.name
        for part in comparison.classes
        if part.cases >= FEWEST_BLIND_CASES and not (part.baseline_rate or part.candidate_rate)
    ]
    if not (overall.baseline_rate or overall.candidate_rate):
        yield "No case passes on either side, so no loss could show. Read the answers and checks."
    elif blind:
        yield f"In {classes_named(blind)}, no case passes on either side, so no loss could show."


def _what_was_measured(comparison: Comparison, remedies: Remedies) -> Iterator[str]:
    if comparison.identical_sides:
        yield (
            "Both sides have the same model, prompt and parameters, so this run measures how "
            "well one model agrees with itself, not the quality of a change."
        )
    if comparison.circular and comparison.overall.lost:
        yield (
            "Every expected value is the baseline's own answer. If they were copied from its log, "
            "this run measures agreement with the baseline, not quality: a better answer counts "
            f"as lost too. {remedies.trial} has you review the answers that differ instead."
        )
    cases, once = comparison.overall.cases, comparison.without_repeats
    if once and cases - once.cases >= MANY_REPEATS * cases:
        yield (
            f"The {cases:,} cases hold only {count(once.cases, 'different one')}. Repeats are "
            "counted as separate evidence, so the intervals are too narrow."
        )


def _how_it_was_settled(comparison: Comparison) -> Iterator[str]:
    routes = [later.route for later in comparison.rounds]
    if "samples" in routes:
        yield (
            f"It went on with more samples: each case now has {comparison.samples}, and "
            "counts by the share of them that pass."
        )
    if "cases" in routes:
        first = next(later.first_case for later in comparison.rounds if later.route == "cases")
        added = count(comparison.total_cases - first, "case was", "cases were")
        yield f"{added} added after the first verdict, so the running interval decides."
    if is_settled_by_trial(comparison):
        yield f"The {linked_name(comparison)} decides. These figures are the suite's."
    elif comparison.linked:
        yield f"It settles the {linked_name(comparison)}, whose classes and budgets still hold."


def _gate_notices(gate: Gate) -> Iterator[str]:
    for name, (suspect, unit) in _SUSPECT_SETTINGS.items():
        value = getattr(gate, name) or 0
        if value >= suspect:
            meant = "points" if unit == "pt" else "percent"
            yield (
                f"The gate has {name} = {value:g}, which means {value * 100:g} {meant}. "
                f'If you meant {value:g}, write "{value:g}{unit}".'
            )


def changed_since_the_base(comparison: Comparison) -> Iterator[str]:
    """A change can pass by editing its own suite, so a report says these before its reasons."""
    if not (base := comparison.base):
        return
    if (then := comparison.verdict_under_base_gate) not in (None, comparison.verdict):
        yield f"Under the gate at {base.ref}, the verdict would be {then}."
    if base.changes:
        changes = "; ".join(base.changes)
        yield f"Since {base.ref}, these changed for both sides, which can hide a drop: {changes}."


def notices(comparison: Comparison, remedies: Remedies) -> Iterator[str]:
    yield from unseen_notice(comparison)
    yield from changed_since_the_base(comparison)
    yield from _blind_spots(comparison)
    yield from scores.notices(comparison)
    yield from _what_was_measured(comparison, remedies)
    yield from _how_it_was_settled(comparison)
    if comparison.edits:
        yield f"Edited after the run: {'; '.join(comparison.edits)}."
    if comparison.exploratory:
        yield f"Exploratory: {comparison.exploratory}."
    if comparison.price_date:
        yield f"Costs are at the prices of {comparison.price_date}."
    for role, side in comparison.sides.items():
        yield from _model_notice(role, side)
        if side.withdrawn:
            yield (
                f"In {side.withdrawn:,} of the {role}'s answers, the last match of extract would "
                "give the other result; the first was graded. Set extract_match to "
                '"last" or "first" on the check, and regrade.'
            )
        if change := side.price_change:
            yield (
                f"The {role}'s price changes on {change.on}: this run would cost "
                f"{dollars(change.cost_usd)}, not {dollars(side.cost_usd)}. "
                "Budgets use the later price."
            )
    for warning in lookalike_classes(sorted(part.name for part in comparison.classes)):
        yield f"There are {warning} (each is tested on its own, which can hide a drop)."
    yield from comparison.run_notices
    yield from _gate_notices(comparison.gate)
    yield from comparison.judge.warnings if comparison.judge else []
