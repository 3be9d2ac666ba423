"""The view of a disagreement: what was asked, and two answers with nothing to say whose they are.

The case's class and fields are left out, since a log's own columns may repeat the logged answer.
"""

from dataclasses import dataclass
from typing import Self

from tui_regress import keys
from tui_regress.present.case import CaseSection, passages_text
from tui_regress.present.prose import TwoAnswers
from tui_regress.providers.translation.readable import earlier_turns
from tui_regress.records import SYSTEM_ROLES, Case
from tui_regress.text.diff import Diff
from tui_regress.text.diff_json import diff_answers
from tui_regress.text.safe import sanitise
from tui_regress.text.template import as_text


@dataclass(frozen=True)
class BlindPair:
    instructions: str
    context: list[CaseSection]
    """Earlier turns and passages."""
    request: str
    compared: tuple[str, str]
    whole: tuple[str, str]
    """With any fields that are not compared."""

    @classmethod
    def of(cls, case: Case, compared: tuple[str, str], whole: tuple[str, str]) -> Self:
        turns = earlier_turns(case)
        request = as_text(case.input) if case.input is not None or not turns else turns.pop()[1]
        context = [CaseSection(role, text) for role, text in turns if role not in SYSTEM_ROLES]
        if passages := case.fields.get("retrieved"):
            context.append(CaseSection("passages", passages_text(passages)))
        instructions = "\n\n".join(text for role, text in turns if role in SYSTEM_ROLES)
        return cls(instructions, context, request, compared, whole)

    def two_answers(self) -> TwoAnswers:
        return TwoAnswers(*self.compared, blind=True)

    @property
    def sources(self) -> list[CaseSection]:
        return [one for one in self.context if one.title in ("passages", "tool")]

    def diff(self, *, whole: bool) -> Diff:
        a, b = (keys.redact(text) or "(empty)" for text in (self.whole if whole else self.compared))
        diff = diff_answers(a, b)
        # The usual notes call the left side the baseline.
        if diff.clipped:
            diff.notes = ["Only the part around the first difference is shown."]
        elif diff.paths:
            diff.notes = []
        return diff

    def as_plain_text(self) -> str:
        parts = [
            ("system", self.instructions),
            *self.context,
            ("request", self.request),
            *zip("AB", self.whole, strict=True),
        ]
        return sanitise(keys.redact("\n\n".join(f"## {t}\n{body}" for t, body in parts if body)))
