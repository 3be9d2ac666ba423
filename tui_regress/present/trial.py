"""A trial in plain words: how it stands, why, and what to do next."""

from collections.abc import Iterator

from tui_regress.compare.reasons import Reason
from tui_regress.compare.result import ClassTest, Comparison
from tui_regress.compare.trial import FEWEST_CASES, Standing
from tui_regress.errors import did_you_mean
from tui_regress.present.phrases import changes, classes_named, drop_open, size, span
from tui_regress.present.remedies import Remedies
from tui_regress.present.reviewing import FEWEST_TO_FORECAST
from tui_regress.text.numbers import count, percent, point_range, points, roughly

_NEARLY_ALL = 0.8
_FEWEST_TO_REMARK = 10


def agreement(standing: Standing) -> str:
    if standing.agreement is None:
        return ""
    compared = count(standing.answered - standing.failed, "case")
    parts = {
        "reviewed": standing.reviewed,
        "judged": standing.judged,
        "skipped": standing.skipped,
        "waiting": standing.waiting,
    }
    rest = ", ".join(f"{number:,} {word}" for word, number in parts.items() if number)
    differ = f"; {standing.differing:,} differ" if standing.differing else ""
    agree = f"The answers agree in {percent(standing.agreement, 1)} of {compared}{differ}"
    return f"{agree}: {rest}" if rest else agree


def summary(comparison: Comparison) -> list[str]:
    """The lines that stand where another run has its pass rates."""
    standing, reading = comparison.trial, comparison.by_reviews
    if standing is None or reading is None:
        return []
    found, overall = [agreement(standing)], reading.overall
    if comparison.passes_known and overall.cases:
        found.append(
            f"By reviews: {points(overall.delta)} ({point_range(*overall.interval)}); "
            f"{changes(overall)} of {overall.cases:,}"
        )
    return list(filter(None, found))


def _unanswered(standing: Standing) -> str:
    drawn = count(standing.unanswered + standing.cases, "case")
    return (
        f"the verdict leaves out {standing.unanswered:,} of {drawn}, in which both answers were "
        "empty, cut off or refused"
    )


def _unknown(standing: Standing, comparison: Comparison, remedies: Remedies) -> str:
    kinds = {
        "failed call": standing.failed,
        "skipped case": standing.skipped - standing.disputed - standing.hidden,
        "split vote": standing.disputed,
        "difference": standing.hidden,
    }
    named = [count(number, noun) for noun, number in kinds.items() if number]
    named[-1] += " that scrubbing may hide" if standing.hidden else ""
    ways = []
    if standing.failed and not comparison.imported:
        ways.append(f"{remedies.retry_errors} retries the calls")
    if standing.skipped > standing.hidden:
        ways.append(f"{remedies.review_skipped} takes up the skipped ones again")
    if standing.hidden and standing.fields:
        ways.append("a trial that starts with these fields compares them before scrubbing")
    if standing.hidden:
        ways.append("a trial with --no-scrub shows the differences")
    effect = "alone keeps it from a go" if standing.held_back else "widens the interval"
    counted = f"{' and '.join(named)} could have gone either way, which {effect}"
    return "; ".join([counted, *ways]).format(run=comparison.run)


def _way_on(reason: Reason, comparison: Comparison, standing: Standing, remedies: Remedies) -> str:
    run, to_go, estimate = comparison.run, standing.reviews_to_go, ""
    if to_go and standing.reviewed >= FEWEST_TO_FORECAST:
        more = span(roughly(to_go.few), to_go.many and roughly(to_go.many))
        estimate = f"; a verdict will probably take {more} reviews from here"
    if reason.kind == "reviews-waiting":
        waiting = count(standing.waiting, "disagreement waits", "disagreements wait")
        return (
            f"{waiting} for you, and {remedies.review.format(run=run)} starts the review{estimate}"
        )
    if reason.kind == "call-further":
        further = remedies.call_further.format(run=run)
        return f"nothing waits for review, and {further} calls further{estimate}"
    if comparison.imported:
        return "it needs more traffic than this run saw"
    return (
        f"the log has run out; once it has grown, {remedies.call_further.format(run=run)} goes "
        "on, and a trial on a longer log keeps the reviews"
    )


def _about_a_class(reason: Reason, comparison: Comparison, classes: list[ClassTest]) -> str:
    named = classes_named([reason.subject])
    part = next((part for part in classes if part.name == reason.subject), None)
    if part is None:
        hint = did_you_mean(reason.subject, [part.name for part in classes])
        return f"{named} has a tolerance of its own, and no case of it counts yet{hint}"
    figures = f"{changes(part)} of {count(part.cases, 'case')}"
    if reason.kind == "class-regressed":
        return f"{named} regressed: {figures}"
    if reason.kind == "class-drop-open":
        own = drop_open(-part.interval[0], part.tolerance or 0.0, "its own")
        return f"in {named}, on {count(part.cases, 'case')}, {own}"
    ended = reason in comparison.conditions
    then = "the cases ran out before that was settled" if ended else "more cases must settle that"
    return f"{named if len(classes) > 1 else 'the candidate'} looks worse ({figures}), and {then}"


def clause(reason: Reason, comparison: Comparison, remedies: Remedies) -> str:
    """For a reason whose basis is the reviews."""
    standing, reading, gate = comparison.trial, comparison.by_reviews, comparison.gate
    assert standing and reading
    overall, scope = reading.overall, "by reviews, " if comparison.passes_known else ""
    answered = count(standing.answered, "case has", "cases have")
    if reason.subject:
        return scope + _about_a_class(reason, comparison, reading.classes)
    match reason.kind:
        case "still-running":
            return f"the trial is still calling: {answered} both answers"
        case "calls-missing":
            why = comparison.stop_reason.detail.rstrip(".") if comparison.stop_reason else ""
            return f"{why}; {answered} both answers, and they give no verdict yet"
        case "overall-fell":
            fall = f"{changes(overall)} of {count(overall.cases, 'case')}"
            return f"{scope}the candidate is right less often: {fall}"
        case "drop-open" if overall.cases < standing.answered and not overall.cases:
            return "no case counts until the first disagreement is reviewed"
        case "drop-open":
            drop = drop_open(-overall.interval[0], gate.tolerance)
            return f"{scope}on the {count(overall.cases, 'case')} counted so far, {drop}"
        case "too-few-cases":
            return (
                f"a go needs {FEWEST_CASES} cases, so that a broken class can show, and "
                f"{overall.cases:,} count so far"
            )
        case "unknown-cases":
            return _unknown(standing, comparison, remedies)
        case "requests-left-out":
            return (
                f"{count(standing.untested, 'logged request')} could not be used, so the "
                "verdict says nothing about requests of that kind"
            )
        case "unanswered":
            return f"{_unanswered(standing)}; the output limit or the prompt may be at fault"
        case "one-answer":
            return (
                f"{', '.join(standing.fields)} is the same in every answer, and nothing else is "
                "compared, so almost any model would pass; compare other fields"
            )
        case "one-letter":
            a, b = standing.picks
            return (
                f"reviewers chose A {count(a, 'time')} and B {count(b, 'time')}, although the "
                "order is random; reviews that were not read can hide a drop"
            )
        case "score-missing":
            return f"a trial does not test the gate's scores ({', '.join(gate.scores)}); a run does"
        case "drop-ruled-out":
            cases = count(overall.cases, "case")
            return (
                f"on {cases}, a drop of {size(gate.tolerance)} is ruled out, and no class regressed"
            )
    return _way_on(reason, comparison, standing, remedies)


def trial_notices(comparison: Comparison, remedies: Remedies) -> Iterator[str]:
    if (standing := comparison.trial) is None:
        return
    if standing.unanswered and Reason("unanswered", "reviews") not in comparison.reasons:
        yield f"{_unanswered(standing).capitalize()}."
    many = standing.answered >= _FEWEST_TO_REMARK
    if many and standing.suggested_fields and standing.differing >= _NEARLY_ALL * standing.answered:
        options = " ".join(f"--field {path}" for path in standing.suggested_fields)
        remedy = remedies.choose_fields.format(run=comparison.run, options=options)
        yield f"Free text makes nearly all answers differ; {remedy} compares only the rest."
    if many and 2 * standing.distinct < standing.answered:
        different = count(standing.distinct, "different request")
        yield (
            f"The {standing.answered:,} cases hold only {different}. Each counts as often as it "
            "was drawn, so the verdict is about this traffic alone."
        )
    if many and standing.one_answer and not (standing.fields or standing.unanswered):
        yield "Every request got one and the same answer. Read it, since it may be an error."
    if standing.unchecked_log and comparison.verdict == "no-go":
        yield (
            "Any candidate would lose if the log left out part of each request. To rule that out, "
            "start the trial with --check-log, or call both models with --baseline."
        )


def trial_findings(comparison: Comparison) -> Iterator[str]:
    if (standing := comparison.trial) is None:
        return
    if standing.fields:
        yield f"only {', '.join(standing.fields)} of each answer is compared"
    if standing.classed_by_answer and len(comparison.classes) > 1:
        yield "a case's class is its right answer"
    if standing.verdict == "no-go" and not standing.whole:
        yield "the trial stopped once it looked bad, so its figures may overstate the drop"
    timed = all(side.latency_ms for side in comparison.sides.values())
    if standing.baseline_is_logged and timed:
        yield "the baseline's timings are the log's, taken at another time and place"
