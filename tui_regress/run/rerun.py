"""Runs that start from a stored one: the fix loop, its confirming run, and `--against`."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from tui_regress.calls.options import RunOptions, checked_options
from tui_regress.errors import UserError
from tui_regress.records import Outcome
from tui_regress.run.control import options_of
from tui_regress.run.fix_loop import attempt_plan, cases_to_attempt, confirming_plan
from tui_regress.run.prepare import Prepared, prepare, sides_for
from tui_regress.run.stored_side import StoredSide, side_number
from tui_regress.store import grades
from tui_regress.store.plan import BASELINE
from tui_regress.store.runfile import RunFile
from tui_regress.suite.load import load_suite
from tui_regress.suite.prompt_parts import differing_parts
from tui_regress.suite.schema import Prompt
from tui_regress.suite.sides import Side, logged_system, resolve_side
from tui_regress.suite.suite import Suite

GUARD_CASES = 20
"""Both-pass cases that join a rerun, to catch a fix that breaks something else."""

Only = Literal["lost", "gained", "changed"]


def changed_cases(run: RunFile, side: int, only: Only) -> list[int]:
    outcomes: list[Outcome] = ["lost", "gained"] if only == "changed" else [only]
    return grades.track(run).positions(side, *outcomes)


def options_to_repeat(run: RunFile) -> RunOptions:
    """How the run made its calls, without how it chose its cases."""
    kept = options_of(run).model_dump(
        include={"concurrency", "max_spend", "retries", "timeout", "seed", "measure"}
    )
    return RunOptions(samples=min(run.samples_wanted(), default=1), **kept)


def current_suite(run: RunFile) -> Suite:
    """As its files are now, if they are still there, and otherwise as the run stored it."""
    if run.plan.kind != "run":
        raise UserError(f"a {run.plan.kind} run has no models to call again", run.path)
    path = run.plan.suite_path
    return load_suite(path) if path and path.exists() else run.suite()


def current_side(suite: Suite, run: RunFile, number: int) -> Side:
    """The side as the run had it, with whatever the suite has changed for it since.

    So an edit to the suite file gets tested, and one made in the app is not lost.
    """
    stored = run.plan.sides[number]
    if stored.commit:
        return stored
    then, now = (
        resolve_side(spec, stored.name, stored.role, suite.folder).settings
        for spec in (run.spec(1), suite.spec)
    )
    edited = {name: value for name, value in now if value != getattr(then, name)}
    return stored.with_settings(**edited)


def check_takes_a_prompt(side: Side) -> None:
    if side.provider == "recorded":
        raise UserError(f"{side.name} replays recorded answers, which no prompt can change")


def prompt_to_edit(run: RunFile, side: int) -> Prompt:
    """Where logged conversations bring their own system prompt, an edit starts by keeping it."""
    prompt = run.plan.sides[side].settings.prompt
    if prompt.system:
        return prompt
    own = {logged_system(case) for _, case in run.cases()}
    if any(own) and (run.plan.kind == "trial" or None not in own):
        return prompt.model_copy(update={"system": "{{system}}"})
    return prompt


def with_prompt(side: Side, prompt: Prompt) -> Side:
    own = side.settings.prompt
    edited = own.model_copy(update=prompt.model_dump(exclude_none=True))
    return side.with_settings(prompt=own.model_copy(update=differing_parts(own, edited)))


def prepare_fix(
    run: RunFile,
    side: int,
    positions: Iterable[int],
    prompt: Prompt | None = None,
    *,
    candidates: list[Side] | None = None,
    suite: Suite | None = None,
    options: RunOptions | None = None,
    guards: int = GUARD_CASES,
) -> Prepared:
    """An exploratory rerun of some cases and some guards, against the baseline's stored answers.

    The candidate is `side` with `prompt` laid over its own, unless `candidates` replaces it.
    """
    baseline = StoredSide.read(run, BASELINE)
    options = options or options_to_repeat(run)
    cases = cases_to_attempt(run, side, positions, guards, options.seed)
    ids, suite = cases.ids, suite or run.suite()
    if gone := sorted(ids - {case.id for case in suite.cases}):
        raise UserError(f"the suite no longer has these cases: {', '.join(gone[:10])}", suite.path)
    sides = candidates or [with_prompt(run.plan.sides[side], prompt or Prompt())]
    if prompt:
        check_takes_a_prompt(sides[0])
    only = ([case for case in suite.cases if case.id in ids], str(cases))
    prepared = prepare(suite, [baseline.side, *sides], options, only=only, stored_baseline=baseline)
    prepared.plan.rerun_of = run.plan.rerun_of or run.id
    prepared.plan.base = run.plan.base
    prepared.plan.fix = attempt_plan(run, side, cases)
    return prepared


def prepare_again(
    run: RunFile,
    changes: Mapping[str, Any],
    *,
    suite_path: str | None,
    models: list[str],
    candidate: str | None,
    only: Only | None,
    guards: int,
) -> Prepared:
    """The run once more, with `changes` to its options, and on `only` some of its cases.

    The suite is read as it is now, so that an edit to its prompt is what gets tested. One of
    `models` replaces the candidate, and more replace every side.
    """
    suite = load_suite(suite_path) if suite_path else current_suite(run)
    options = checked_options(changes, over=options_to_repeat(run))
    numbers = [side_number(run, candidate)] if candidate else run.plan.candidates
    if numbers[0] not in run.plan.candidates:
        raise UserError(f"{candidate} is the baseline of {run.id}, not a candidate")
    sides = [current_side(suite, run, number) for number in [BASELINE, *numbers]]
    old_prompt = run.plan.sides[BASELINE].settings.prompt
    if run.plan.fix:  # The edits of a fix loop are for the candidate, wherever they were made.
        sides[BASELINE] = sides[BASELINE].with_settings(prompt=old_prompt)
    if len(models) == 1:
        sides[1:] = [resolve_side(suite.spec, models[0], "candidate", suite.folder)]
    elif models:
        sides = sides_for(suite, *models)
    if only is None:
        prepared = prepare(suite, sides, options)
        prepared.plan.fix = confirming_plan(run, numbers[0], sides[1])
        prepared.plan.base = run.plan.base if sides[BASELINE].commit else None
        if len(models) < 2 and differing_parts(old_prompt, sides[BASELINE].settings.prompt):
            prepared.notices.append(
                f"The prompt has been edited since {run.id}, and that reaches the baseline too. "
                "To change only the candidate's, put it under that model in [models]."
            )
        return prepared
    if len(numbers) > 1:
        raise UserError("this run has several candidates; choose one with --candidate")
    if sides[BASELINE].name != (stored_name := run.plan.sides[BASELINE].name):
        raise UserError(f"--only reuses the stored baseline, which is {stored_name}")
    if not (positions := changed_cases(run, numbers[0], only)):
        raise UserError(f"the run {run.id} has no {only} cases; leave out --only to run them all")
    return prepare_fix(
        run,
        numbers[0],
        positions,
        candidates=sides[1:],
        suite=suite,
        options=options,
        guards=guards,
    )


def prepare_confirming(run: RunFile, options: RunOptions | None = None) -> Prepared:
    """The whole suite, with both sides called afresh and set as they were in this run."""
    path = run.plan.suite_path
    if run.plan.exploratory and not (path and path.exists()):
        raise UserError(
            "the confirming run needs the suite's files, which are no longer here", path
        )
    sides = [side for side in run.plan.sides if side.role != "noise"]
    prepared = prepare(current_suite(run), sides, options or options_to_repeat(run))
    prepared.plan.fix = confirming_plan(run, 1, sides[1])
    prepared.plan.base = run.plan.base
    return prepared


def prepare_against(
    suite: Suite, run: RunFile, names: list[str], options: RunOptions, *, intersect: bool = False
) -> Prepared:
    """With several names, the first picks the stored side. With one, that is the candidate, and
    the baseline is the stored side of the same name or else the stored candidate."""
    if len(names) > 1:
        number, names = side_number(run, names[0]), names[1:]
    else:
        named = any(side.name == names[0] for side in run.plan.sides)
        number = side_number(run, names[0]) if named else run.plan.candidates[0]
    baseline = StoredSide.read(run, number)
    sides = [resolve_side(suite.spec, name, "candidate", suite.folder) for name in names]
    only = None
    if intersect:
        shared = [
            case
            for case in suite.cases
            if baseline.covers(case, options.samples or suite.spec.samples)
        ]
        if len(shared) < len(suite.cases):
            only = (
                shared,
                f"only the {len(shared):,} of {len(suite.cases):,} cases "
                f"that {baseline.run_id} answered",
            )
    return prepare(suite, [baseline.side, *sides], options, only=only, stored_baseline=baseline)
