"""Checks on how an answer behaves, whose rules are in `behaviour`, and on its cost and time."""

from typing import Annotated

from pydantic import Field

from tui_regress.checks import behaviour
from tui_regress.checks.base import AnswerCheck, CannotGrade, Check, Finding, Subject, quote
from tui_regress.checks.causes import describe
from tui_regress.records import Cause
from tui_regress.text.numbers import dollars, milliseconds


class NoMarkdown(AnswerCheck):
    @property
    def only_forbids(self) -> bool:
        return not self.negated

    def examine(self, subject: Subject) -> Finding:
        kind = behaviour.find_markdown(self.text_of(subject))
        if kind:
            return Finding(False, f"the answer uses Markdown ({kind})", Cause("markdown", got=kind))
        return Finding(True, "the answer has no Markdown", Cause("no-markdown"))


class IsRefusal(Check):
    def examine(self, subject: Subject) -> Finding:
        sign = behaviour.refusal_sign(subject.answer)
        if sign:
            return Finding(True, f"the answer is a refusal: {sign}", Cause("refused"))
        reason = f"the answer is not a refusal: {quote(subject.answer.output)}"
        return Finding(False, reason, Cause("not-refused"))


def _ending(holds: bool, cause: Cause, subject: Subject) -> Finding:
    sentence = quote(behaviour.last_sentence(subject.answer.output))
    return Finding(holds, f"the answer {describe(cause)}: {sentence}", cause)


class EndsInQuestion(Check):
    def examine(self, subject: Subject) -> Finding:
        holds = behaviour.ends_in_question(subject.answer)
        return _ending(holds, Cause("question" if holds else "no-question"), subject)


class EndsInStatusNote(Check):
    def examine(self, subject: Subject) -> Finding:
        holds = behaviour.ends_in_status_note(subject.answer)
        return _ending(holds, Cause("status-note" if holds else "no-status-note"), subject)


class MeterCheck(Check):
    threshold: Annotated[float, Field(ge=0)]
    """The most that passes: USD for `cost`, and milliseconds for `latency`."""

    @property
    def only_forbids(self) -> bool:
        return True

    def _within(self, measured: float | None, name: str, shown: str, limit: str) -> Finding:
        if measured is None:
            raise CannotGrade(f"the {name} of this answer is unknown")
        holds = measured <= self.threshold
        reason = f"the {name} is {shown}, {'within' if holds else 'over'} the limit of {limit}"
        return Finding(holds, reason, Cause("within-limit" if holds else "over-limit", name))


class CostLimit(MeterCheck):
    def examine(self, subject: Subject) -> Finding:
        cost = subject.answer.cost_usd
        return self._within(cost, "cost", dollars(cost), dollars(self.threshold))


class LatencyLimit(MeterCheck):
    def examine(self, subject: Subject) -> Finding:
        taken = subject.answer.latency_ms
        return self._within(taken, "latency", milliseconds(taken), milliseconds(self.threshold))
