"""What every check has in common. A new type is one subclass and one line in `registry.TYPES`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol, Self

from pydantic import BaseModel, ConfigDict, field_validator, model_validator

from tui_regress.errors import UserError
from tui_regress.records import Answer, Case, Cause
from tui_regress.text import patterns
from tui_regress.text.plain import as_read, composed, evenly_spaced
from tui_regress.text.safe import one_line
from tui_regress.text.template import as_text, render_value, variable_names

if TYPE_CHECKING:
    import regex

NEGATION = "not-"
EXPECTED = "{{expected}}"


class ToolSpec(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def parameters(self) -> dict[str, Any]: ...
    @property
    def match(self) -> list[str] | None: ...
    @property
    def default(self) -> Any: ...
    @property
    def sandbox(self) -> str | None: ...


@dataclass(slots=True)
class Subject:
    """One answer, and all that a check may read beside it."""

    case: Case
    answer: Answer
    folder: Path | None = None
    tools: Sequence[ToolSpec] = ()


class Finding(NamedTuple):
    """Whether a check's claim holds. The words must read well both ways, because of `not-`."""

    holds: bool | None
    """None for a score that has no threshold to meet."""
    reason: str
    cause: Cause
    score: float | None = None


class Unreadable(Exception):
    """The answer lacks the part to be checked. That is a fail, with or without `not-`."""

    def __init__(self, reason: str, cause: Cause):
        super().__init__(reason)
        self.cause = cause


class CannotGrade(Exception):
    """The check itself could not reach a verdict, so the sample is ungraded."""


def quote(value: Any) -> str:
    text = one_line(as_text(value), 60)
    return f'"{text}"' if isinstance(value, str) else text


def _strings(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield template
    elif isinstance(template, list | dict):
        for item in template.values() if isinstance(template, dict) else template:
            yield from _strings(item)


class Check(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    judged: ClassVar[bool] = False
    """Whether it calls a model, which happens only for answers that pass the code checks."""

    type: str
    """The kind of check. `not-` before it reverses the check."""
    name: str | None = None
    """Shown in place of the type."""
    classes: list[str] | None = None
    """The classes that this check applies to; all by default."""
    turn: int | Literal["each", "last"] | None = None
    """In a conversation, the turn to check: a number from 1, "each" or "last"."""

    @field_validator("turn", mode="before")
    @classmethod
    def _names_a_turn(cls, turn: Any) -> Any:
        if turn not in (None, "each", "last") and not (type(turn) is int and turn >= 1):
            raise ValueError('should be a number from 1, "each" or "last"')
        return turn

    @field_validator("classes")
    @classmethod
    def _as_cases_spell_them(cls, names: list[str] | None) -> list[str] | None:
        return names and list(map(composed, names))

    @property
    def label(self) -> str:
        return self.name or self.type

    @property
    def negated(self) -> bool:
        return self.type.startswith(NEGATION)

    @property
    def only_forbids(self) -> bool:
        """Whether an answer passes by leaving something out, as a proper refusal does."""
        return self.negated

    @property
    def forbids_wording(self) -> bool:
        """Whether every answer in a conversation must pass it, and not just the last."""
        return False

    @property
    def compares_with_expected(self) -> bool:
        return any(name.partition(".")[0] == "expected" for name in self.variables())

    @property
    def turn_number(self) -> int | None:
        """Of a check that `checks_for` gave, which has settled `each` and `last`."""
        return self.turn if isinstance(self.turn, int) else None

    def templates(self) -> Any:
        """The settings that are filled from the case."""
        return None

    def variables(self) -> set[str]:
        return {name for text in _strings(self.templates()) for name in variable_names(text)}

    def validate_for(self, case: Case) -> None:
        """Raise `UserError`, without a path, if this check cannot grade an answer to the case."""
        render_value(self.templates(), case.as_row())

    def prepare(self, folder: Path | None) -> None:
        """Load what grading needs, before anything is spent. May import the user's code."""

    def examine(self, subject: Subject) -> Finding:
        """Test the claim as if there were no `not-`."""
        raise CannotGrade(f"{self.type} is graded by the judge")


class AnswerCheck(Check):
    """A check on the answer's text, or on the part of it that `extract` finds."""

    extract: str | None = None
    """A regular expression. Group 1 of its first match is graded; no match fails."""
    extract_match: Literal["first", "last"] = "first"
    """Which match of `extract` is graded. `last` follows an answer that corrects itself."""

    @field_validator("extract")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        if pattern is not None:
            try:
                patterns.compiled(pattern)
            except UserError as error:
                raise ValueError(error.cause) from None
        return pattern

    @model_validator(mode="after")
    def _has_a_pattern_to_match(self) -> Self:
        if self.extract is None and "extract_match" in self.model_fields_set:
            raise ValueError("extract_match needs a pattern in extract")
        return self

    @property
    def forbids_wording(self) -> bool:
        fixed = not (self.extract or self.judged or self.compares_with_expected)
        return self.only_forbids and fixed

    @property
    def reads_as_a_person(self) -> bool:
        """Whether look-alike characters are the same to this check, as they are to a reader."""
        return False

    def extracted(self, subject: Subject) -> tuple["regex.Match[str]", int]:
        """The match of `extract`, and the number of the group that is graded."""
        assert self.extract is not None
        output = subject.answer.output
        search = patterns.search_last if self.extract_match == "last" else patterns.search
        forms = [evenly_spaced(output), output, as_read(output)] if self.reads_as_a_person else []
        for text in dict.fromkeys(forms or [output]):
            if match := search(self.extract, text):
                # With alternatives such as `(a)|(b)`, only one of the groups takes part.
                taking_part = (n for n, group in enumerate(match.groups(), 1) if group is not None)
                return match, next(taking_part, 0)
        raise Unreadable(
            f"nothing in the answer matches the extract pattern {quote(self.extract)}",
            Cause("nothing-to-extract"),
        )

    def text_of(self, subject: Subject) -> str:
        if self.extract is None:
            return subject.answer.output
        match, group = self.extracted(subject)
        return match[group]


class ValueCheck(AnswerCheck):
    """A check that compares the answer with `value`."""

    value: Any = EXPECTED
    """What to compare with, a template; the case's expected value by default."""
    ignore_case: bool = False
    """Compare without regard to letter case."""

    def templates(self) -> Any:
        return self.value

    def value_for(self, case: Case) -> Any:
        if self.value == EXPECTED:
            if case.expected is None:
                raise UserError(f"{self.label} needs a value, and the case has no expected value")
            value = case.expected
        else:
            value = render_value(self.value, case.as_row())
        if value is None or (isinstance(value, str) and not value.strip()):
            raise UserError(f"the value of {self.label} is empty, so nothing would be checked")
        return value

    def validate_for(self, case: Case) -> None:
        self.value_for(case)
