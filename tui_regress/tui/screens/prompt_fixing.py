"""Edit a run's prompt and try it, then confirm it on every case."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from tui_regress.compare.score_result import ScoreResult
from tui_regress.errors import UserError
from tui_regress.present.fixes import tally
from tui_regress.providers.translation.readable import last_turn_text
from tui_regress.run.prepare import ReadyRun
from tui_regress.run.rerun import (
    check_takes_a_prompt,
    options_to_repeat,
    prepare_confirming,
    prepare_fix,
    prompt_to_edit,
)
from tui_regress.store.runfile import RunFile
from tui_regress.suite.prompt_parts import differing_parts
from tui_regress.suite.schema import Prompt
from tui_regress.suite.sides import logged_system
from tui_regress.text.numbers import count
from tui_regress.text.safe import one_line, sanitise
from tui_regress.text.template import as_text
from tui_regress.tui import outside
from tui_regress.tui.run_plan import start_run
from tui_regress.tui.screens.fix_actions import FixActions

EXAMPLES_IN_THE_EDITOR = 5
SYSTEM_LINES_IN_THE_EDITOR = 40
FALLS_IN_AN_ATTEMPT = 20
SYSTEM, USER = "===== system =====", "===== user ====="
_PARTS = re.compile(rf"^{SYSTEM}\n(.*?)\n?^{USER}\n(.*?)\n?\Z", re.MULTILINE | re.DOTALL)


def prompt_as_text(prompt: Prompt, remarks: list[str]) -> str:
    opening = [
        "Edit the candidate's prompt, then save and quit. Lines up here are ignored.",
        "{{name}} is filled from each case's field of that name.",
        *remarks,
    ]
    comments = "".join(f"# {line}\n" for line in opening)
    return f"{comments}{SYSTEM}\n{prompt.system or ''}\n{USER}\n{prompt.user or '{{input}}'}\n"


def read_prompt(text: str) -> Prompt:
    found = _PARTS.search(text)
    if found is None:
        raise UserError(
            f"keep the lines {SYSTEM} and {USER}, in that order; p opens your edit again"
        )
    return Prompt(system=found[1], user=found[2])


def _attempt(run: RunFile, side: int, positions: Sequence[int], prompt: Prompt) -> ReadyRun:
    if run.plan.kind != "trial":
        return prepare_fix(run, side, positions, prompt)
    from tui_regress.run.trial.fixing import prepare_trial_attempt  # It imports numpy.

    return prepare_trial_attempt(run, positions, prompt)


def _confirming(run: RunFile) -> ReadyRun:
    if run.plan.kind != "trial":
        return prepare_confirming(run, options_to_repeat(run).model_copy(update={"paced": True}))
    from tui_regress.run.trial.fixing import prepare_confirming_trial

    return prepare_confirming_trial(run)


def _examples(page: FixActions, positions: Sequence[int], *, by_score: bool) -> Iterator[str]:
    run, attempt, record = page.review.run, page.review.attempt(), page.review.record
    for position in positions[:EXAMPLES_IN_THE_EDITOR]:
        case, samples = run.case(position), run.samples(page.review.side, position)
        # In a trial it is a review that finds an answer wrong, and not its grade.
        failing = (
            s.answer.output
            for s in samples
            if record or by_score or (s.grade and s.grade.status != "pass")
        )
        shown = {
            attempt.cases[case.id] if attempt else "worse" if by_score else "lost": case.id,
            "input": last_turn_text(case),
            "expected": record.right_answer(position) if record else case.expected,
            "answer": next(failing, None),
        }
        yield ""
        yield from (f"{k}: {one_line(as_text(v))}" for k, v in shown.items() if v is not None)


async def fix_prompt(page: FixActions, cause: str | ScoreResult | None = None) -> None:
    """Without a cause it goes on from an attempt, whose cases are run again in any event."""
    review, fix = page.review, page.review.attempt()
    run, side = review.run, review.side
    check_takes_a_prompt(run.plan.sides[side])
    remarks = [""]
    if fix and fix.attempt:
        remarks.append(f"Attempt {fix.attempt.number}: {tally(fix.attempt)}")
    positions: Sequence[int]
    if isinstance(cause, ScoreResult):
        positions = [fall.position for fall in cause.largest_falls[:FALLS_IN_AN_ATTEMPT]]
        remarks.append(f"{count(cause.worse, 'case')} scored worse on: {one_line(cause.name)}")
    else:
        positions = review.cases("lost", group=cause).positions
        if cause:
            remarks.append(f"{count(len(positions), 'case')} lost to: {one_line(cause)}")
    remarks += _examples(page, positions, by_score=isinstance(cause, ScoreResult))
    original = prompt_to_edit(run, side)
    if positions and (own := logged_system(run.case(positions[0]))):
        remarks += [
            "",
            "{{system}} is each request's own system prompt. The first of these has:",
        ]
        remarks += sanitise(own).splitlines()[:SYSTEM_LINES_IN_THE_EDITOR]
    opening = page.edited_prompt or prompt_as_text(original, remarks)
    with suppress(UserError):  # An edit that cannot be read is opened as it was left.
        opening = prompt_as_text(read_prompt(opening), remarks)
    edited = outside.edit_text(page.app, opening, "prompt.txt")
    page.edited_prompt, page.worth_a_look = edited or page.edited_prompt, True
    if edited is None or not (changed := differing_parts(original, read_prompt(edited))):
        page.tell("The prompt is unchanged, so nothing was run.")
        return
    prompt = Prompt(**changed)
    await start_run(
        page.app, lambda: _attempt(run, side, positions, prompt), instead=fix is not None
    )


async def confirm_prompt(page: FixActions) -> None:
    await start_run(page.app, lambda: _confirming(page.review.run))
