"""What the review screen says of the trial: its running interval, and what to do next."""

from textual.content import Content

from tui_regress.compare.reasons import Reason
from tui_regress.compare.result import Comparison
from tui_regress.present.interval_bar import interval_bar
from tui_regress.present.reviewing import reviews_left, scale_for
from tui_regress.present.trial import agreement
from tui_regress.run.trial.blind import BlindReview
from tui_regress.text.numbers import count, first_few
from tui_regress.tui import keymap, paint
from tui_regress.tui.views.summary import answer_lines, painted_bar

_TITLES = {
    "decided": "That settles it. You can stop reviewing.",
    "used-up": "Every request has been compared, and they were too few to settle it.",
    "stopped": "Nothing waits for review, and the calls have stopped.",
}
_CAP_REACHED = "The spend cap is reached, and nothing waits for review."


def _outlook(blind: BlindReview) -> Content:
    if blind.stage not in ("reviewing", "calling"):
        return paint.text("the candidate's gain or loss, in points", paint.MUTED)
    record = blind.desk.record
    last = record.used_up and not blind.calling and not blind.shown.skipped
    left = reviews_left(blind.shown, blind.held, len(record.waiting()) if last else None)
    return paint.text("the verdict is reached" if blind.is_past_verdict else left, paint.BOLD)


def _warnings(blind: BlindReview) -> list[str]:
    record, stop, found = blind.desk.record, blind.stop_reason, []
    if blind.stage != "reviewing":
        return []
    if (fields := record.setup.suggested_fields) and record.draw:
        only = first_few(fields, 3)
        found.append(
            f"Free text makes the answers differ: {keymap.FIELDS.key} compares only {only}."
        )
    if stop and record.draw and not blind.calling:
        left = count(len(record.waiting()), "review is", "reviews are")
        found.append(f"{left} left, since the calls stopped: {stop.detail}")
    return found


def progress_lines(
    blind: BlindReview, remarks: list[str], note: str, width: int, *, short: bool
) -> list[Content]:
    shown, record = blind.shown, blind.desk.record
    above = [
        *(paint.line(remark, paint.MUTED) for remark in remarks),
        *(paint.line(warning, paint.CAUTION) for warning in _warnings(blind)),
        *([paint.text("Note: ", paint.BOLD) + paint.line(note)] if note else []),
    ]
    counted = paint.text(f"{count(shown.cases, 'case')} counted", paint.MUTED)
    rule = paint.rule(_outlook(blind), counted, width)
    if short:
        return [rule]
    if blind.stage == "calling" and not shown.cases:
        return []
    scale = scale_for(shown.interval)
    bar = interval_bar(shown.interval, shown.delta, record.gate.tolerance, width, scale)
    decided = blind.stage == "decided" or blind.is_past_verdict
    ink = paint.tone(shown.verdict) if decided and shown.verdict else paint.ACCENT
    return [*above, rule, *painted_bar(bar, ink)]


def _steps(steps: list[tuple[str, str]], width: int) -> list[Content]:
    return [
        line
        for key, meaning in steps
        for line in paint.wrap(meaning, width, paint.text(f"{key:<7}", f"bold {paint.ACCENT}"))
    ]


def calling_lines(blind: BlindReview, width: int) -> list[Content]:
    record = blind.desk.record
    answered, differing = len(record.pairs), len(record.keys)
    title = "Calling the candidate…" if record.draw else "Waiting for more traffic…"
    so_far = f"{count(answered, 'request')} answered so far, and {differing:,} with a difference. "
    text = (so_far if answered else "") + (
        "Answers that agree need no review, and the next that differ will appear here."
    )
    steps = [("esc", "leaves it running; open it from the home screen when you have time")]
    if record.draw:
        steps.append((keymap.STOP.key, "stops the calls"))
    head = [paint.text(title, paint.BOLD), paint.BLANK, *paint.wrap(text, width), paint.BLANK]
    return head + _steps(steps, width)


def can_resume(blind: BlindReview) -> bool:
    is_trial = blind.desk.record.draw is not None
    return is_trial and blind.stage != "decided"


def _resuming(blind: BlindReview, comparison: Comparison) -> str:
    if stop := comparison.stop_reason:
        return "raises the cap and calls further" if stop.kind == "spend-cap" else "tries again"
    if comparison.trial and comparison.trial.failed:
        return "retries the calls that failed"
    return "goes on, once the log has grown" if blind.stage == "used-up" else "calls further"


def ending_lines(blind: BlindReview, comparison: Comparison, width: int) -> list[Content]:
    stop, standing = comparison.stop_reason, comparison.trial
    capped = blind.stage == "stopped" and stop and stop.kind == "spend-cap"
    title = _CAP_REACHED if capped else _TITLES[blind.stage]
    steps = [(keymap.RESUME.key, _resuming(blind, comparison))] if can_resume(blind) else []
    if blind.can_go_on():
        waiting = blind.desk.item is not None
        which = "goes on reviewing all the same" if waiting else "shows the skipped ones again"
        steps.append((keymap.REVIEW.key, which))
    results = "shows the results: what was lost and gained, and why"
    if Reason("unexplained") in comparison.reasons:
        results = f"shows the results, where {keymap.EXPLAIN.key} explains a lost case"
    onward = [
        ("enter", results),
        (keymap.DECIDE.key, "records your decision"),
        (keymap.SAVE_SUITE.key, "saves the reviewed cases as a suite for next time"),
    ]
    steps = onward + steps if blind.stage == "decided" else steps + onward
    agreed = (
        paint.wrap(paint.text(f"{agreement(standing)}.", paint.MUTED), width) if standing else []
    )
    advice = paint.wrap(paint.text(stop.advice), width) if stop and stop.advice else []
    return [
        *paint.wrap(paint.text(title, paint.BOLD), width),
        paint.BLANK,
        *answer_lines(comparison, width, 8, "the results"),
        *advice,
        *(agreed if standing and standing.answered else []),
        paint.BLANK,
        *_steps(steps, width),
    ]
