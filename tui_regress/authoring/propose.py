"""Propose checks from what the expected values look like."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from tui_regress.checks.base import NEGATION
from tui_regress.checks.judged import JudgedCheck
from tui_regress.checks.registry import TYPES
from tui_regress.files.cells import is_blank
from tui_regress.files.loose import loose_json
from tui_regress.records import Case
from tui_regress.text.template import as_text

MAX_LABELS = 200

_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?")  # 00420 is a code, not a number.
_LETTER = re.compile(r"\(?[^\W\d_][.)]?")
_LONGEST_FRAGMENT = 3
"""A word this short, such as `no` or `US`, is inside too many others to look for as a substring."""
_SHORT_WORDS = 5
_SHORT_CHARACTERS = 80
_RUBRIC = "The answer gives the facts of this one and contradicts none of them: {{expected}}"

_CHECKS: dict[str, tuple[dict[str, Any], str]] = {
    "json": ({"type": "json-equals"}, "the expected values are JSON"),
    "number": ({"type": "number"}, "the expected values are numbers"),
    "label": (
        {"type": "equals", "ignore_case": True},
        "the expected values come from a short list",
    ),
    "letter": ({"type": "equals", "ignore_case": True}, "the expected values are single letters"),
    "choice": (
        {"type": "one-of", "ignore_case": True},
        "the expected values are lists of accepted answers",
    ),
    "word": ({"type": "required-facts"}, "the expected values include very short words"),
    "phrase": ({"type": "icontains"}, "the expected values are short phrases"),
    "prose": ({"type": "llm-rubric", "value": _RUBRIC}, "the expected values are whole answers"),
    "none": ({"type": "pairwise"}, "there is no expected value, so a judge compares the answers"),
}


def needs_a_judge(check: dict[str, Any]) -> bool:
    model = TYPES.get(str(check.get("type")).removeprefix(NEGATION))
    return model is not None and issubclass(model, JudgedCheck)


@dataclass(slots=True)
class ProposedCheck:
    settings: dict[str, Any]
    reason: str
    case_ids: list[str] | None = None
    """Where a class mixes kinds of value, the cases that carry this check themselves."""

    @property
    def judged(self) -> bool:
        return needs_a_judge(self.settings)


def _list_kind(items: list[Any]) -> str:
    kinds = set(map(_kind, items))
    has_text = any(isinstance(item, str) for item in items)
    if not has_text or kinds & {"json", "choice"} or any(map(is_blank, items)):
        return "json"
    return "prose" if "prose" in kinds else "choice"


def _kind(expected: Any) -> str:
    if expected is None:
        return "none"
    if isinstance(value := loose_json(expected), dict | list):
        return _list_kind(value) if isinstance(value, list) else "json"
    text = as_text(expected).strip()
    if _NUMBER.fullmatch(text):
        return "number"
    if _LETTER.fullmatch(text) and text.lower() != text.upper():
        return "letter"
    if len(text) <= _LONGEST_FRAGMENT and text.isalpha():
        return "word"
    short = len(text.split()) <= _SHORT_WORDS and len(text) <= _SHORT_CHARACTERS
    return "phrase" if short else "prose"


def _has_conversations(cases: Sequence[Case]) -> bool:
    """Then the model is an assistant, which answers in sentences."""
    return any(case.turns for case in cases)


def _as_one_question(case: Case) -> Case:
    """A conversation, with the last value that it expects and the checks of all its turns."""
    if not case.turns:
        return case
    values = (case.expected, *(turn.expected for turn in reversed(case.turns)))
    expected = next((value for value in values if value is not None), None)
    return replace(case, expected=expected, checks=case.own_checks)


def labels_of(cases: Sequence[Case]) -> list[str]:
    """The expected values, if all are short and they recur as a classifier's labels do."""
    values = [case.expected for case in cases if case.expected is not None]
    kinds = set(map(_kind, values))
    if (
        _has_conversations(cases)
        or kinds <= {"number"}
        or not kinds <= {"phrase", "word", "letter", "number"}
    ):
        return []
    labels = {as_text(value).strip().casefold(): as_text(value).strip() for value in values}
    recur = len(labels) <= len(values) / 2 or all(
        case.expected in (None, case.class_name) for case in cases
    )
    yes_or_no = labels.keys() <= {"yes", "no", "true", "false"}
    return sorted(labels.values()) if (recur or yes_or_no) and len(labels) <= MAX_LABELS else []


def _is_flagged(case: Case) -> bool:
    """The flag brings its own check, and sets aside those that need an expected value."""
    asks_for_no_answer = case.fields.get("should_refuse") or case.fields.get("should_ask")
    return bool(asks_for_no_answer) and case.expected is None


def _kinds(cases: Sequence[Case], lists_are_json: bool) -> dict[str, str]:
    """By id, for one class. A value is read as its neighbours are, where it could be either."""
    kinds = {case.id: _kind(case.expected) for case in cases}
    present = set(kinds.values())
    for case in cases:
        if isinstance(loose_json(case.expected), list) and (lists_are_json or "json" in present):
            kinds[case.id] = "json"
        elif kinds[case.id] == "phrase" and "word" in present:
            kinds[case.id] = "word"
    return kinds


def propose_checks(cases: Sequence[Case], *, lists_are_json: bool = False) -> list[ProposedCheck]:
    """One check for the suite if one fits all, else one a class, else one a case."""
    by_class: dict[str, list[Case]] = {}
    for case in map(_as_one_question, cases):
        if not _is_flagged(case):
            by_class.setdefault(case.class_name, []).append(case)
    all_labels, chat = bool(labels_of(cases)), _has_conversations(cases)
    classes_by_kind: dict[str, list[str]] = {}
    cases_by_kind: dict[str, list[str]] = {}
    for name, members in by_class.items():
        labelled = all_labels or (not chat and bool(labels_of(members)))
        own = _kinds(members, lists_are_json)
        kinds = {
            case.id: "label" if labelled and case.expected is not None else own[case.id]
            for case in members
            if not case.checks
        }
        if len(kinds) == len(members) and len(set(kinds.values())) == 1:
            classes_by_kind.setdefault(kinds[members[0].id], []).append(name)
        else:
            for case_id, kind in kinds.items():
                cases_by_kind.setdefault(kind, []).append(case_id)
    proposed = []
    for kind, (settings, reason) in _CHECKS.items():
        if names := classes_by_kind.get(kind):
            only = {} if len(names) == len(by_class) else {"classes": sorted(names)}
            proposed.append(ProposedCheck(settings | only, reason))
        if ids := cases_by_kind.get(kind):
            proposed.append(ProposedCheck(dict(settings), reason, ids))
    return proposed
