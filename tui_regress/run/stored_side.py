"""One side of an earlier run, as the baseline of a new one. Its answers are not paid for again."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from tui_regress.errors import UserError, did_you_mean
from tui_regress.records import Case
from tui_regress.store import pending
from tui_regress.store.listing import find_run
from tui_regress.store.plan import BASELINE, Plan, now
from tui_regress.store.runfile import RunFile
from tui_regress.suite.schema import Model, SuiteSpec
from tui_regress.suite.sides import OWN_APPS, Side
from tui_regress.suite.suite import content_hash
from tui_regress.text.numbers import count, duration, first_few
from tui_regress.text.template import variable_names

_SEEN_BY_A_SIDE = ("input", "messages", "retrieved", "tool_results")


def side_number(run: RunFile, name: str) -> int:
    """By its name or ID, or by its role. Where both sides match, the candidate is meant."""
    by_name: dict[str, int] = {"baseline": BASELINE, "candidate": run.plan.candidates[0]}
    for number in [BASELINE, *reversed(run.plan.candidates)]:
        side = run.plan.sides[number]
        by_name |= {side.settings.id: number, side.name: number}
    if name not in by_name:
        hint = did_you_mean(name, by_name) or f"; it has {', '.join(by_name)}"
        raise UserError(f"the run {run.id} has no side {name!r}{hint}")
    return by_name[name]


def question_hash(case: Case, sides: list[Side]) -> str:
    """A hash of what these sides were asked in the case, without how the answer is graded."""
    prompts = [side.settings.prompt for side in sides]
    names = [name for p in prompts for name in variable_names(f"{p.system or ''} {p.user or ''}")]
    row = case.as_row()
    names += [name.casefold().replace(" ", "_") for name in names]
    asked = {name: row.get(name) for name in [*_SEEN_BY_A_SIDE, *names]}
    if case.attachments:  # By content, since a file may be replaced under its name.
        asked["attachments"] = [one.sha256 for one in case.attachments]
    return content_hash([asked, *(turn.input for turn in case.turns)] if case.turns else asked)


def _destination(model: Model) -> list[object]:
    app = model.id if model.id.partition(":")[0] in OWN_APPS else None
    return [app, model.base_url, model.api_key_env, model.headers]


def _first_asked_in(run: RunFile) -> Plan:
    """An attempt at a prompt only copies the baseline's answers, so they are older than it."""
    if run.plan.is_attempt:
        with suppress(UserError), RunFile(find_run(run.plan.options["baseline_from"])) as source:
            return source.plan
    return run.plan


@dataclass
class StoredSide:
    path: Path
    run_id: str
    number: int
    side: Side
    """With the baseline's role."""
    samples: int
    created_at: datetime
    _answered: dict[str, tuple[int, str, int]]
    """For each case's id: its position, its question's hash, and how many answers it has."""

    @classmethod
    def read(cls, run: RunFile, number: int) -> Self:
        if run.plan.kind != "run":
            raise UserError(f"the answers of a {run.plan.kind} run cannot be a baseline", run.path)
        side = run.plan.sides[number]
        side = side.model_copy(update={"role": "baseline", "toolset": side.toolset_in(run.spec(1))})
        counts = Counter(at.position for at in pending.answered(run) if at.side == number)
        answered = {
            case.id: (position, question_hash(case, [side]), counts[position])
            for position, case in run.cases()
        }
        asked = _first_asked_in(run) if number == BASELINE else run.plan
        return cls(run.path, asked.id, number, side, run.most_samples, asked.created_at, answered)

    def answers_to(self, case: Case) -> int:
        """How many it has. Those to an earlier wording do not count."""
        _, question, answers = self._answered.get(case.id, (0, "", 0))
        return answers if question == question_hash(case, [self.side]) else 0

    def covers(self, case: Case, samples: int) -> bool:
        return self.answers_to(case) >= samples

    def why_not_called(self, spec: SuiteSpec, candidates: Sequence[Side]) -> str | None:
        """Why a call today would not stand for this side, or would not be safe to make."""
        settings = self.side.settings
        same_app = any(other.settings.id == settings.id for other in candidates)
        if self.side.provider == "python" or (self.side.is_own_app and same_app):
            return "calling it would run today's code"
        if self.side.provider == "recorded":
            return "its answers were recorded"
        # A run file may be anyone's, and must not choose where a key is sent.
        known = [Model(id=""), *spec.models.values(), *(side.settings for side in candidates)]
        if _destination(settings) not in map(_destination, known):
            return "the suite no longer names its endpoint"
        return None

    def refusal(self, lacking: list[Case], samples: int, why: str) -> UserError:
        if samples > self.samples:
            return UserError(
                f"the run {self.run_id} has {count(self.samples, 'sample')} per case, and this "
                f"one needs {samples}; {self.side.name} cannot be called, since {why}; "
                f"add --samples {self.samples}"
            )
        return UserError(
            f"the run {self.run_id} has no answer from {self.side.name} to "
            f"{count(len(lacking), 'case')} (new, reworded or never run): "
            f"{first_few([case.id for case in lacking], 10)}; it cannot be called, since {why}; "
            "--intersect runs only the others"
        )

    def notice(self, *, has_gaps: bool) -> str:
        age = duration(max(0, (now() - self.created_at).total_seconds()))
        called = ", apart from those that it lacks" if has_gaps else ""
        return (
            f"The baseline's answers come from the run {self.run_id}, made {age} earlier{called}: "
            "the model or its speed may have changed since."
        )

    def copy_into(self, run: RunFile, cases: list[Case]) -> None:
        """Without their grades, so that both sides meet today's checks."""
        with RunFile(self.path) as source:
            for position, case in enumerate(cases):
                if not self.answers_to(case):
                    continue
                samples = source.samples(self.number, self._answered[case.id][0])
                for sample, stored in enumerate(samples[: run.plan.samples]):
                    run.add_answer(BASELINE, position, sample, stored.answer)
