"""Look over a sound suite for what would make its verdict weak."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from tui_regress.authoring import unsent
from tui_regress.authoring.personal import PersonalData, personal_data_of
from tui_regress.authoring.propose import labels_of
from tui_regress.errors import UserError, did_you_mean
from tui_regress.records import DEFAULT_CLASS, Case
from tui_regress.suite.attachments import unsent_attachments
from tui_regress.suite.cases import CASE_COLUMNS, lookalike_classes
from tui_regress.suite.load import load_suite
from tui_regress.suite.sides import names_an_app, prompts_in_use, render_prompt
from tui_regress.suite.suite import Suite, content_hash
from tui_regress.suite.turns import later_turns, unsent_turns
from tui_regress.text.numbers import count
from tui_regress.text.safe import one_line
from tui_regress.text.template import as_text

LONG_CHARACTERS = 4000

HARD_KINDS = {
    "long": f"an input of {LONG_CHARACTERS:,} characters or more",
    "should_refuse": "a request that the model should refuse",
    "should_ask": "a request that the model should answer with a question",
    "incident": "a request that went wrong in production",
}


@dataclass(slots=True)
class ClassMix:
    name: str
    cases: int
    traffic_share: float | None
    too_small: bool


@dataclass(slots=True)
class Duplicates:
    ids: list[str]
    conflicting: bool
    """They expect different answers."""


@dataclass(slots=True)
class SuiteSurvey:
    cases: int
    classes: list[ClassMix]
    smallest_useful_class: int
    languages: dict[str, int]
    duplicates: list[Duplicates]
    hard_kinds: dict[str, int]
    marked_hard: int
    personal_data: PersonalData
    warnings: list[str]


def smallest_useful_class(alpha: float, classes: int) -> int:
    """With fewer cases, a class that lost every one would still not be significant."""
    return math.floor(math.log2(2 * classes / alpha)) + 1


def _duplicates(suite: Suite) -> list[Duplicates]:
    prompts = prompts_in_use(suite.spec)
    by_request: dict[str, list[Case]] = {}
    for case in suite.cases:
        sent = [(render_prompt(p, case), later_turns(p, case)) for p in prompts]
        seen = [case.fields.get(name) for name in ("retrieved", "tool_results")]
        files = [one.sha256 for one in case.attachments]
        by_request.setdefault(content_hash([sent, seen, files]), []).append(case)
    return [
        Duplicates([c.id for c in same], len({as_text(c.expected).strip() for c in same}) > 1)
        for same in by_request.values()
        if len(same) > 1
    ]


def _is_long(case: Case) -> bool:
    parts = (
        case.input,
        case.messages,
        case.fields.get("retrieved"),
        *(turn.input for turn in case.turns),
    )
    whole = sum(len(as_text(part)) for part in parts if part)
    variables = (len(value) for value in case.fields.values() if isinstance(value, str))
    return max([whole, *variables]) >= LONG_CHARACTERS


def _unsent_fields(suite: Suite) -> Iterator[str]:
    if names_an_app(suite.spec):
        return  # The app is handed the whole case.
    templates = [text or "" for p in prompts_in_use(suite.spec) for text in (p.system, p.user)]
    used = unsent.variables_in(templates)
    if not any(templates[::2]) and any(case.fields.get("system") for case in suite.cases):
        yield 'the field `system` is not sent: add system = "{{system}}" to [prompt]'
    unseen = unsent.unseen_fields([case.at_turn(1) for case in suite.cases], "".join(templates))
    if names := [name for name in unseen if name.casefold() not in used]:
        fields = ", ".join(f"`{name}`" for name in names)
        subject = f"the field {fields} is" if len(names) == 1 else f"the fields {fields} are"
        yield f"{subject} not sent: add {' '.join(f'{{{{{name}}}}}' for name in names)} to [prompt]"


def unknown_label(suite_name: str | Path, expected: str) -> str | None:
    """A warning, if the suite's expected values are a set of labels and this is not among them."""
    try:
        labels = labels_of(load_suite(suite_name).cases)
    except UserError:  # The edit may be what mends the suite.
        return None
    if not labels or expected.strip().casefold() in map(str.casefold, labels):
        return None
    return f"No case expects {one_line(expected, 60)!r}{did_you_mean(expected, labels) or '.'}"


def _warnings(suite: Suite, found: SuiteSurvey) -> Iterator[str]:
    if found.personal_data:
        yield found.personal_data.warning()
    if small := sum(mix.too_small for mix in found.classes):
        yield (
            f"too small to show a regression: {small:,} of "
            f"{count(len(found.classes), 'class', 'classes')}; each needs "
            f"{found.smallest_useful_class} cases, or a floor in [gate.thresholds]"
        )
    yield from lookalike_classes([mix.name for mix in found.classes])
    for mix in found.classes if len(found.classes) > 1 else ():
        if mix.name == DEFAULT_CLASS:
            yield f"no class is given for {count(mix.cases, 'case')}, tested apart as {mix.name!r}"
    for same in found.duplicates:
        ending = ", and expect different answers" if same.conflicting else ""
        yield f"duplicates: {one_line(', '.join(same.ids))} ask the same{ending}"
    for kind, description in HARD_KINDS.items():
        if not found.hard_kinds[kind]:
            yield f"no {kind} case: {description}"
    yield from _unsent_fields(suite)
    yield from unsent_turns(suite.cases, prompts_in_use(suite.spec))
    yield from unsent_attachments(suite)
    yield from unsent.untranslatable_parts(suite.cases)
    for name in sorted({name for case in suite.cases for name in case.fields} - set(CASE_COLUMNS)):
        for meant in get_close_matches(name, CASE_COLUMNS, n=1, cutoff=0.85):
            yield f"the field {name!r} has no meaning here; did you mean {meant!r}?"


def review(suite: Suite) -> SuiteSurvey:
    sizes = Counter(case.class_name for case in suite.cases)
    shares = {
        c.class_name: c.fields["traffic_share"] for c in suite.cases if "traffic_share" in c.fields
    }
    needed = smallest_useful_class(suite.spec.gate.alpha, len(sizes))
    languages = Counter(as_text(case.fields.get("language") or "unknown") for case in suite.cases)
    flagged = Counter(
        name for case in suite.cases for name in (*HARD_KINDS, "hard") if case.fields.get(name)
    )
    found = SuiteSurvey(
        cases=len(suite.cases),
        classes=[
            ClassMix(name, n, shares.get(name), n < needed) for name, n in sizes.most_common()
        ],
        smallest_useful_class=needed,
        languages=dict(languages.most_common()),
        duplicates=_duplicates(suite),
        hard_kinds={kind: flagged[kind] for kind in HARD_KINDS}
        | {"long": sum(map(_is_long, suite.cases))},
        marked_hard=flagged["hard"],
        personal_data=personal_data_of(suite),
        warnings=[],
    )
    found.warnings = list(_warnings(suite, found))
    return found
