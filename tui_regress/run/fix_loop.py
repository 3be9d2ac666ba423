"""Tie a new run to the fix loop that it belongs to, as an attempt or as the confirming run."""

import random
from collections.abc import Iterable
from dataclasses import dataclass

from tui_regress.errors import UserError
from tui_regress.review.loop import attempts_of, cases_seen, origin_of
from tui_regress.review.review import Review
from tui_regress.store.plan import FixPlan
from tui_regress.store.runfile import RunFile
from tui_regress.suite.prompt_parts import differing_parts
from tui_regress.suite.sides import Side
from tui_regress.text.numbers import count


@dataclass(frozen=True)
class AttemptCases:
    """By id."""

    targets: list[str]
    guards: list[str]
    source: str

    @property
    def ids(self) -> set[str]:
        return {*self.targets, *self.guards}

    def __str__(self) -> str:
        if not self.targets:
            return f"a rerun of {count(len(self.guards), 'case')} from {self.source}"
        targets, guards = count(len(self.targets), "case"), count(len(self.guards), "guard")
        return f"a rerun of {targets} from {self.source}, with {guards}"


def cases_to_attempt(
    run: RunFile, side: int, positions: Iterable[int], guards: int, seed: int
) -> AttemptCases:
    """After an attempt they are its own cases again, so that attempts can be compared."""
    review, chosen = Review(run, side), set(positions)
    if (fix := run.plan.fix) and fix.attempt:
        ids = [case_id for case_id, _ in run.case_names()]
        targets = set(fix.targets)
        others = [at for at, case_id in enumerate(ids) if case_id not in targets]
        guarding = [ids[at] for n, at in enumerate(others) if n < guards or at in chosen]
        return AttemptCases([one for one in ids if one in targets], guarding, run.id)
    if not chosen:
        raise UserError(f"the run {run.id} has no such cases to run again")
    passing = [at for at in review.cases("both-pass").positions if at not in chosen]
    drawn = random.Random(seed).sample(passing, min(guards, len(passing)))
    passed = chosen & {*review.cases("gained").positions, *review.cases("both-pass").positions}
    return AttemptCases(
        [run.case_id(at) for at in sorted(chosen - passed)],
        [run.case_id(at) for at in sorted([*passed, *drawn])],
        run.id,
    )


def _next_in_loop(run: RunFile, side: int, *, writing: bool) -> FixPlan:
    fix = run.plan.fix
    earlier = {attempt.number: attempt for attempt in (fix.earlier if fix else [])}
    earlier |= {found.figures.number: found.figures for found in attempts_of(run)}
    return FixPlan(
        origin=origin_of(run),
        first_prompt=fix.first_prompt if fix else run.plan.sides[side].settings.prompt,
        seen=sorted(cases_seen(run, writing=writing)),
        earlier=[earlier[number] for number in sorted(earlier)],
    )


def attempt_plan(run: RunFile, side: int, cases: AttemptCases) -> FixPlan:
    plan = _next_in_loop(run, side, writing=True)
    plan.attempt = max((attempt.number for attempt in plan.earlier), default=0) + 1
    plan.targets, plan.seen = cases.targets, sorted({*plan.seen, *cases.ids})
    return plan


def confirming_plan(run: RunFile, side: int, candidate: Side) -> FixPlan | None:
    """None for a plain repeat, where no prompt was written with this run's cases in view."""
    edited = bool(differing_parts(run.plan.sides[side].settings.prompt, candidate.settings.prompt))
    return _next_in_loop(run, side, writing=edited) if edited or run.plan.fix else None
