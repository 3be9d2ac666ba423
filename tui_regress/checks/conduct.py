"""Checks on how an answer behaves; `behaviour` holds the rules."""

from tui_regress.checks import behaviour
from tui_regress.checks.base import AnswerCheck, Check, Finding, Subject, quote


class NoMarkdown(AnswerCheck):
    @property
    def only_forbids(self) -> bool:
        return not self.negated

    def examine(self, subject: Subject) -> Finding:
        kind = behaviour.find_markdown(self.text_of(subject))
        if kind:
            return Finding(False, f"the answer uses Markdown ({kind})", "uses Markdown")
        return Finding(True, "the answer has no Markdown", "has no Markdown")


class IsRefusal(Check):
    def examine(self, subject: Subject) -> Finding:
        sign = behaviour.refusal_sign(subject.answer)
        if sign:
            return Finding(True, f"the answer is a refusal: {sign}", "refused")
        reason = f"the answer is not a refusal: {quote(subject.answer.output)}"
        return Finding(False, reason, "did not refuse")


def _ending(holds: bool, what: str, subject: Subject) -> Finding:
    claim = f"ends in {what}" if holds else f"does not end in {what}"
    sentence = quote(behaviour.last_sentence(subject.answer.output))
    return Finding(holds, f"the answer {claim}: {sentence}", claim)


class EndsInQuestion(Check):
    def examine(self, subject: Subject) -> Finding:
        return _ending(behaviour.ends_in_question(subject.answer), "a question", subject)


class EndsInStatusNote(Check):
    def examine(self, subject: Subject) -> Finding:
        return _ending(behaviour.ends_in_status_note(subject.answer), "a status note", subject)
