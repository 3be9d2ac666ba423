"""Checks on the words of an answer."""

import csv
import json
import math
import re
from string import punctuation, whitespace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from tui_regress.checks.base import AnswerCheck, Finding, Subject, ValueCheck, quote
from tui_regress.checks.causes import describe
from tui_regress.errors import UserError
from tui_regress.records import Case, Cause, CauseKind
from tui_regress.text import patterns
from tui_regress.text.numbers import count, first_few
from tui_regress.text.plain import SOUTHEAST_ASIAN, UNSPACED, as_read, composed, visible
from tui_regress.text.safe import one_line
from tui_regress.text.template import as_text

LONGEST_LABEL = 48


def is_label(text: str) -> bool:
    return len(text) <= LONGEST_LABEL and "\n" not in text


def _listed(items: list[str]) -> str:
    return first_few(items, 5, quote)


class WordingCheck(ValueCheck):
    literal: bool = False
    """Tell apart characters that read the same, such as `’` and `'`."""

    @property
    def reads_as_a_person(self) -> bool:
        return not self.literal

    def folded(self, wanted: str, given: str) -> tuple[str, str]:
        """Both in one form. A value of punctuation alone, such as `—`, is about that very mark."""
        if self.literal or not as_read(wanted).strip(punctuation + whitespace):
            wanted, given = (composed(text).replace("\r\n", "\n") for text in (wanted, given))
        else:
            wanted, given = as_read(wanted), as_read(given)
        return (wanted.casefold(), given.casefold()) if self.ignore_case else (wanted, given)

    def occurs(self, wanted: str, given: str) -> bool:
        wanted, given = self.folded(wanted, given)
        return wanted in given

    def stripped(self, wanted: str, given: str) -> tuple[str, str]:
        wanted, given = self.folded(wanted, given)
        return wanted.strip(), given.strip()


class TextCheck(WordingCheck):
    """A check whose value is one text."""

    def wanted(self, case: Case) -> str:
        return as_text(self.value_for(case))

    def finding(self, holds: bool, wanted: str, does: CauseKind, does_not: CauseKind) -> Finding:
        kind = does if holds else does_not
        # A value that differs by case would give each case a group of its own.
        shared = wanted if not self.variables() or is_label(wanted) else ""
        reason = f"the answer {describe(Cause(kind, expected=one_line(wanted, 60)))}"
        return Finding(holds, reason, Cause(kind, expected=shared))


class Equals(TextCheck):
    def examine(self, subject: Subject) -> Finding:
        wanted, given = self.wanted(subject.case).strip(), self.text_of(subject).strip()
        left, right = self.stripped(wanted, given)
        if left == right:
            return Finding(True, f"the answer is {quote(given)}", Cause("equals", got=right))
        reason = f"expected {quote(wanted)}, got {quote(given)}"
        if not right:
            return Finding(False, reason, Cause("empty", expected=left))
        if is_label(wanted) and is_label(given):
            return Finding(False, reason, Cause("mismatch", expected=left, got=right))
        if left in right:
            return Finding(False, reason, Cause("extra-text", expected=left, got=right))
        if is_label(wanted):
            return Finding(False, reason, Cause("long-answer", expected=left, got=right))
        at = next((i for i, (a, b) in enumerate(zip(left, right, strict=False)) if a != b), None)
        at = len(right) if at is None else at
        if at > 30:
            reason = (
                f"differs at character {at + 1:,}: expected {quote('…' + wanted[at - 15 :])}, "
                f"got {quote('…' + given[at - 15 :])}"
            )
        return Finding(False, reason, Cause("differs"))


class Contains(TextCheck):
    def validate_for(self, case: Case) -> None:
        if isinstance(self.value_for(case), list):
            raise UserError(f"{self.label} takes one text; use contains-all or contains-any")

    def examine(self, subject: Subject) -> Finding:
        wanted = self.wanted(subject.case)
        holds = self.occurs(wanted, self.text_of(subject))
        return self.finding(holds, wanted, "contains", "not-contains")


class IContains(Contains):
    ignore_case: bool = True


class StartsWith(TextCheck):
    def examine(self, subject: Subject) -> Finding:
        wanted = self.wanted(subject.case).lstrip()
        start, text = self.folded(wanted, self.text_of(subject))
        holds = text.lstrip().startswith(start.lstrip())
        return self.finding(holds, wanted, "starts-with", "not-starts-with")


class Regex(TextCheck):
    literal: bool = True
    """Set to false to match against plain spaces, hyphens and quotes, with nothing invisible."""

    def validate_for(self, case: Case) -> None:
        patterns.compiled(self.wanted(case), self.ignore_case)

    def examine(self, subject: Subject) -> Finding:
        pattern = self.wanted(subject.case)
        text = self.text_of(subject) if self.literal else as_read(self.text_of(subject))
        holds = patterns.search(pattern, text, self.ignore_case) is not None
        return self.finding(holds, pattern, "matches", "not-matches")


class ListCheck(WordingCheck):
    """A check whose value is a list. A spreadsheet cell may spell one as JSON or as plain text."""

    def split(self, cell: str) -> list[str]:
        return [
            item for row in csv.reader(cell.splitlines(), skipinitialspace=True) for item in row
        ]

    def items(self, case: Case) -> list[Any]:
        value = self.value_for(case)
        if isinstance(value, str):
            try:
                parsed = json.loads(value)
            except ValueError:
                parsed = None
            plain = not isinstance(parsed, list)
            value = (
                [item.strip() for item in self.split(value) if item.strip()] if plain else parsed
            )
        items = value if isinstance(value, list) else [value]
        flat = [
            one for item in items for one in (item or [""] if isinstance(item, list) else [item])
        ]
        if not flat or any(one is None or not as_text(one).strip() for one in flat):
            raise UserError(f"the value of {self.label} is empty or has an empty item")
        return items

    def texts(self, case: Case) -> list[str]:
        return [as_text(item) for item in self.items(case)]

    def validate_for(self, case: Case) -> None:
        self.items(case)


class ContainsAll(ListCheck):
    def examine(self, subject: Subject) -> Finding:
        text, wanted = self.text_of(subject), self.texts(subject.case)
        missing = [item for item in wanted if not self.occurs(item, text)]
        if missing:
            cause = Cause("lacks-required" if self.variables() else "lacks", expected=missing[0])
            return Finding(False, f"the answer lacks {_listed(missing)}", cause)
        return Finding(True, f"the answer contains {_listed(wanted)}", Cause("contains-all"))


class ContainsAny(ListCheck):
    def examine(self, subject: Subject) -> Finding:
        text, wanted = self.text_of(subject), self.texts(subject.case)
        found = [item for item in wanted if self.occurs(item, text)]
        if found:
            cause = Cause("contains", expected=found[0])
            return Finding(True, f"the answer contains {_listed(found)}", cause)
        reason = f"the answer contains none of {_listed(wanted)}"
        return Finding(False, reason, Cause("contains-none"))


class IContainsAll(ContainsAll):
    ignore_case: bool = True


class IContainsAny(ContainsAny):
    ignore_case: bool = True


class OneOf(ListCheck):
    def examine(self, subject: Subject) -> Finding:
        given, allowed = self.text_of(subject).strip(), self.texts(subject.case)
        pairs = [self.stripped(item, given) for item in allowed]
        folded = pairs[0][1]
        if any(item == answer for item, answer in pairs):
            return Finding(True, f"the answer is {quote(given)}", Cause("answered", got=folded))
        reason = f"got {quote(given)}, which is not one of {_listed(allowed)}"
        return Finding(False, reason, Cause("not-allowed", got=folded))


_EMPHASIS = str.maketrans("", "", "*`")
_OPTIONAL_SPACE = rf"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])"


class PhraseCheck(ListCheck):
    """Whole phrases, whatever their spacing, quotes or emphasis. An item may list alternatives."""

    ignore_case: bool = True

    def split(self, cell: str) -> list[str]:
        # Phrases hold commas of their own.
        return re.split(r"[;\n]", cell)

    def _states(self, phrase: str, text: str) -> bool:
        phrase, text = (
            re.sub(_OPTIONAL_SPACE, "", " ".join(part.translate(_EMPHASIS).split()))
            for part in self.folded(phrase, text)
        )
        return _has_phrase(text, phrase)

    def sort_phrases(self, subject: Subject) -> tuple[list[str], list[str]]:
        """Those that the answer has, and those that it lacks."""
        text = self.text_of(subject)
        found, missing = [], []
        for item in self.items(subject.case):
            forms = [as_text(form) for form in (item if isinstance(item, list) else [item])]
            present = next((form for form in forms if self._states(form, text)), None)
            if present is None:
                missing.append(forms[0])
            else:
                found.append(present)
        return found, missing


# Korean has spaces, but joins its particles to the word before them.
_LETTER = rf"[^\W{UNSPACED}가-힣]"


def _has_phrase(text: str, phrase: str) -> bool:
    """`30 days` is in neither `130 days` nor `1.30 days`."""
    if not phrase or phrase not in text:
        return False
    before = rf"(?<!{_LETTER})" if re.match(_LETTER, phrase[0]) else ""
    after = rf"(?!{_LETTER})" if re.match(_LETTER, phrase[-1]) else ""
    before += r"(?<!\d[.,])" if phrase[0].isdigit() else ""
    after += r"(?![.,]0*[1-9]|,000)" if phrase[-1].isdigit() else ""
    return re.search(before + re.escape(phrase) + after, text) is not None


class RequiredFacts(PhraseCheck):
    def examine(self, subject: Subject) -> Finding:
        _, missing = self.sort_phrases(subject)
        if missing:
            reason = f"the answer does not state {_listed(missing)}"
            return Finding(False, reason, Cause("fact-missing", expected=missing[0]))
        return Finding(True, "the answer states every listed fact", Cause("all-facts"))


class ForbiddenClaims(PhraseCheck):
    @property
    def only_forbids(self) -> bool:
        return not self.negated

    def examine(self, subject: Subject) -> Finding:
        found, _ = self.sort_phrases(subject)
        if found:
            return Finding(
                False, f"the answer claims {_listed(found)}", Cause("forbidden-claim", got=found[0])
            )
        return Finding(True, "the answer makes none of the listed claims", Cause("no-claim"))


_WITHOUT_SPACES = f"[{UNSPACED}]"
_SOUTHEAST_ASIAN = re.compile(f"[{SOUTHEAST_ASIAN}]+")
_SOUTHEAST_ASIAN_WORD = 4
"""About this many characters make a word in Thai, which only a dictionary could split."""


def _count_words(text: str) -> int:
    """Each Chinese or Japanese character is a word, as word processors count."""
    words = 0
    for chunk in text.split():
        pieces = re.split(_WITHOUT_SPACES, chunk)
        if len(pieces) == 1:
            words += 1
            continue
        runs = list(map(len, _SOUTHEAST_ASIAN.findall(chunk)))
        words += len(pieces) - 1 - sum(runs)
        words += sum(math.ceil(run / _SOUTHEAST_ASIAN_WORD) for run in runs)
        words += sum(any(map(str.isalnum, piece)) for piece in pieces)
    return words


class Length(AnswerCheck):
    min: Annotated[int, Field(ge=0)] | None = None
    """The shortest answer that passes."""
    max: Annotated[int, Field(ge=0)] | None = None
    """The longest answer that passes."""
    unit: Literal["characters", "words", "lines"] = "characters"
    """What is counted: "characters", "words" or "lines"."""

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if not self.min and self.max is None:
            raise ValueError("length needs a min or a max")
        if self.max is not None and (self.min or 0) > self.max:
            raise ValueError("min is above max, so no answer could pass")
        return self

    @property
    def only_forbids(self) -> bool:
        return not self.min and not self.negated

    def examine(self, subject: Subject) -> Finding:
        text = composed(visible(self.text_of(subject))).replace("\r\n", "\n").strip()
        if self.unit == "words":
            size = _count_words(text)
        else:
            size = len(text.splitlines() if self.unit == "lines" else text)
        has = f"the answer has {count(size, self.unit.removesuffix('s'))}"
        if self.max is not None and size > self.max:
            return Finding(False, f"{has}; the most allowed is {self.max:,}", Cause("too-long"))
        if self.min and size < self.min:
            return Finding(False, f"{has}; the least allowed is {self.min:,}", Cause("too-short"))
        return Finding(True, has, Cause("within-length"))
