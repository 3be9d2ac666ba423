"""JUnit XML: a suite for the verdict and its classes, and a suite with a test for each case."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from tui_regress.compare.result import Comparison
from tui_regress.compare.score_verdict import SCORE_IS_OPEN
from tui_regress.present import differences, scores, tables
from tui_regress.present.remarks import words
from tui_regress.review.review import Review
from tui_regress.store.grades import first_faults
from tui_regress.text.numbers import p_value
from tui_regress.text.safe import one_line, sanitise

_VERDICT_ELEMENTS = {"no-go": "failure", "incomplete": "error", "inconclusive": "skipped"}


class Test(NamedTuple):
    group: str
    name: str
    element: str | None = None
    """`failure`, `error` or `skipped`; None for a pass."""
    message: str = ""
    detail: str = ""


def _attribute(text: str) -> str:
    return quoteattr(one_line(text, 600))


def _test_case(test: Test) -> str:
    inside = ""
    if test.element:
        inside = f"<{test.element} message={_attribute(test.message)}>"
        inside += f"{escape(sanitise(test.detail))}</{test.element}>"
    elif test.detail:
        inside = f"<system-out>{escape(sanitise(test.detail))}</system-out>"
    names = f"classname={_attribute(test.group)} name={_attribute(test.name)}"
    return f"    <testcase {names}>{inside}</testcase>\n"


def _suite(name: str, tests: Callable[[], Iterable[Test]]) -> Iterator[str]:
    """`tests` is called twice, since the counts come before the tests."""
    counts = Counter(test.element for test in tests())
    yield (
        f'  <testsuite name={_attribute(name)} tests="{counts.total()}" '
        f'failures="{counts["failure"]}" errors="{counts["error"]}" '
        f'skipped="{counts["skipped"]}">\n'
    )
    yield from map(_test_case, tests())
    yield "  </testsuite>\n"


def _verdict_tests(comparison: Comparison) -> Iterator[Test]:
    said, deciding = words(comparison), comparison.deciding
    lines = [f"verdict: {comparison.verdict}", *said.reasons, *said.notices]
    if found := comparison.differences:
        lines += [differences.summary(found), *differences.diff_lines(found)]
    element = _VERDICT_ELEMENTS.get(comparison.verdict)
    yield Test("verdict", "verdict", element, said.headline, "\n".join(lines))
    blocking = {
        r.subject for r in comparison.reasons if r.kind in ("score-fell", "score-class-fell")
    }
    still_open = {r.subject for r in comparison.reasons if r.kind in SCORE_IS_OPEN}
    for score in comparison.scores:
        element = (
            "failure" if score.name in blocking else "skipped" if score.name in still_open else None
        )
        result = scores.result(comparison, score, score).text
        yield Test("verdict.score", score.name, element, result, f"{scores.line(score)}: {result}")
    judged = deciding.pairwise.classes if deciding.pairwise else []
    for group, parts in (("verdict.class", deciding.classes), ("verdict.pairwise", judged)):
        for part in (part for part in parts if part.cases):
            result = tables.class_result(part).text
            blocks = part.result == "regression" or part.below_threshold
            message = f"{result}: {part.lost:,} lost, {part.gained:,} gained"
            tested = f", p {p_value(part.p)}" if comparison.passes_known else ""
            detail = f"{message} of {part.cases:,}{tested}"
            yield Test(group, part.name, "failure" if blocks else None, message, detail)


def _case_tests(review: Review) -> Iterator[Test]:
    run = review.run
    record = None if review.comparison().passes_known else review.record
    faults = first_faults(run, review.side)
    outcomes = {row.position: (row.outcome, row.cause) for row in review.cases()}
    for position, (case_id, class_name) in enumerate(run.case_names()):
        outcome, cause = outcomes.get(position, (None, ""))
        status, reason = faults.get(position, ("fail", cause))
        result = record.cases[position].result if record else None
        if record:
            class_name = record.cases[position].class_name
        if result in ("waiting", "skipped") or (record and result != "unfinished" and not outcome):
            why = "skipped in review" if result == "skipped" else "it waits for a review"
            yield Test(class_name, case_id, "skipped", why)
        elif outcome is None:
            yield Test(class_name, case_id, "skipped", "the run has not finished this case")
        elif outcome in ("gained", "both-pass"):
            yield Test(class_name, case_id, detail="gained" if outcome == "gained" else "")
        elif status != "fail":
            yield Test(class_name, case_id, "error", f"{outcome}, {status}: {reason}", reason)
        elif outcome == "lost":
            yield Test(class_name, case_id, "failure", f"lost: {reason}", reason)
        else:
            yield Test(class_name, case_id, "skipped", f"fails on the baseline too: {reason}")


def _suites(review: Review) -> Iterator[str]:
    comparison = review.comparison()
    name = f"{comparison.suite}: {comparison.baseline.name} to {comparison.candidate.name}"
    yield from _suite(f"{name}: verdict", lambda: _verdict_tests(comparison))
    yield from _suite(f"{name}: cases", lambda: _case_tests(review))


def render(reviews: Sequence[Review]) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield f"<testsuites name={_attribute(reviews[0].run.id)}>\n"
    for review in reviews:
        yield from _suites(review)
    yield "</testsuites>\n"
