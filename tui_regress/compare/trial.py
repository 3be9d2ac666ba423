"""The rule for a trial, in which only the cases whose answers differ are looked at.

It may be applied after every case. Nothing here imports numpy.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, NamedTuple

from tui_regress.compare.reasons import Reason
from tui_regress.records import DEFAULT_CLASS
from tui_regress.stats.proportions import Interval, mcnemar
from tui_regress.stats.sequential import (
    log_evidence_above,
    log_evidence_below,
    log_evidence_needed,
    running_interval,
)
from tui_regress.suite.schema import Gate
from tui_regress.text.plain import composed

CaseResult = Literal[
    "same", "lost", "gained", "both-right", "both-wrong", "skipped", "failed", "waiting",
    "unfinished",
]  # fmt: skip
UNKNOWN: tuple[CaseResult, ...] = ("skipped", "failed")
"""These count, as lost in the test for a go and as gained in the test for a no-go."""
PENDING: tuple[CaseResult, ...] = ("waiting", "unfinished")
"""The first of these ends the cases that count."""

UNNAMED_BASELINE = "logged"
"""The side's name where the log does not say which model wrote it."""
FEWEST_CASES = 300
"""With fewer, a rising average would end the trial before a broken class shows."""
LOOKS_WORSE = 0.05
"""The level of a one-sided exact McNemar test, with no correction for the number of classes."""
NEARLY_NONE = 0.05
"""A pass rate within both this and the tolerance is too low for a drop to show."""
_WIDEST = 1 - 1e-9
_FURTHER_CASES = [round(10 * 1.1**step) for step in range(122)]
_LUCK = 0.67
"""In standard errors: half of all trials are luckier or unluckier than this."""


class TrialCase(NamedTuple):
    result: CaseResult
    class_name: str = DEFAULT_CLASS
    other_class: str | None = None
    """Where the class is the right answer, and that is unknown: the candidate's answer."""
    unanswered: bool = False
    """Neither side gave an answer. Counting it would water down a drop in the others."""


@dataclass(slots=True)
class Flips:
    """Of some cases. Each field may be a fraction, in a forecast."""

    cases: float = 0
    lost: float = 0
    gained: float = 0
    maybe_lost: float = 0
    maybe_gained: float = 0

    def _with(self, lost: float, gained: float) -> dict[float, float]:
        return {-1.0: lost, 0.0: max(0, self.cases - lost - gained), 1.0: gained}

    @property
    def at_worst(self) -> dict[float, float]:
        return self._with(self.lost + self.maybe_lost, self.gained)

    @property
    def at_best(self) -> dict[float, float]:
        return self._with(self.lost, self.gained + self.maybe_gained)

    def interval(self, alpha: float) -> Interval:
        low, high = running_interval(self.at_worst, alpha)
        if self.maybe_lost or self.maybe_gained:
            high = running_interval(self.at_best, alpha)[1]
        return low, high

    def rules_out(self, drop: float, alpha: float) -> bool:
        """The same as the interval lying above −`drop`, for less work."""
        return log_evidence_above(self.at_worst, -min(drop, _WIDEST)) > log_evidence_needed(alpha)

    def shows(self, drop: float, alpha: float) -> bool:
        if self.lost <= self.gained + self.maybe_gained:
            return False
        return log_evidence_below(self.at_best, -drop) > log_evidence_needed(alpha)

    def one_sided(self, classes: int, alpha: float, *, gains: bool = False) -> bool:
        """Whether more of the changed cases are losses (or gains) than chance allows any class."""
        many, few = self.lost, self.gained + self.maybe_gained
        if gains:
            many, few = self.gained, self.lost + self.maybe_lost
        return many > few and _evidence_of_more(many, few) >= log_evidence_needed(alpha / classes)

    def looks_worse(self, max_drop: float) -> bool:
        lost = self.lost + self.maybe_lost
        return lost - self.gained > max_drop * self.cases and _p(lost, self.gained) < LOOKS_WORSE


@lru_cache(maxsize=2**16)
def _evidence_of_more(many: float, few: float) -> float:
    return log_evidence_above({1.0: many, -1.0: few}, 0)


@lru_cache(maxsize=2**16)
def _p(lost: float, gained: float) -> float:
    return mcnemar(round(lost), round(gained)) / 2


class TrialCount:
    """The cases that count, overall and by class."""

    def __init__(self, cases: Iterable[TrialCase] = ()):
        self.overall, self.both_wrong, self.unanswered = Flips(), 0, 0
        self.classes: defaultdict[str, Flips] = defaultdict(Flips)
        for case, times in Counter(cases).items():
            self.add(case, times)

    def add(self, case: TrialCase, times: int = 1) -> None:
        if case.unanswered:
            self.unanswered += times
            return
        self.both_wrong += times * (case.result == "both-wrong")
        for changes in (self.overall, self.classes[case.class_name]):
            changes.cases += times
            if case.result == "lost":
                changes.lost += times
            elif case.result == "gained":
                changes.gained += times
            elif case.result in UNKNOWN:
                changes.maybe_lost += times
                changes.maybe_gained += times
        if case.result in UNKNOWN and case.other_class not in (None, case.class_name):
            self.classes[case.other_class or ""].maybe_gained += times

    @property
    def is_futile(self) -> bool:
        """So many had no answer that further calls would buy only more of the same."""
        return self.unanswered > max(self.overall.cases, FEWEST_CASES)

    def regressed(self, name: str, gate: Gate) -> bool:
        own = self.classes[name]
        return own.one_sided(len(self.classes), gate.alpha) and (
            not gate.max_drop or own.shows(gate.max_drop, gate.alpha)
        )

    def blocks(self, gate: Gate) -> list[Reason]:
        """Why it is a no-go, the worst class first. One class is the whole."""
        names = [n for n in self.classes if self.regressed(n, gate) and len(self.classes) > 1]
        names.sort(key=lambda name: self.classes[name].gained - self.classes[name].lost)
        found = [Reason("class-regressed", "reviews", name) for name in names]
        if self.overall.shows(gate.max_drop, gate.alpha):
            found.append(Reason("overall-fell", "reviews"))
        return found

    def worse_classes(self, gate: Gate) -> list[Reason]:
        worse = (name for name, own in self.classes.items() if own.looks_worse(gate.max_drop))
        return [Reason("class-looks-worse", "reviews", name) for name in sorted(worse)]

    def open_questions(self, gate: Gate, *, whole: bool) -> list[Reason]:
        """Why it is not yet a go. `whole` says that no case of the source is left out."""
        if self.unanswered > self.overall.cases:
            return [Reason("unanswered", "reviews")]
        found = []
        if not self.overall.rules_out(gate.tolerance, gate.alpha):
            found.append(Reason("drop-open", "reviews"))
        elif not whole:
            found += [Reason("too-few-cases")] if self.overall.cases < FEWEST_CASES else []
            found += self.worse_classes(gate)
        if gate.class_tolerance:
            named = set(map(composed, gate.class_tolerance)) - {"*"}
            for name in sorted(named | self.classes.keys()):
                own, tolerance = self.classes.get(name), gate.tolerance_for(name)
                if own is None:
                    found.append(Reason("class-absent", "reviews", name))
                elif tolerance is not None and not own.rules_out(tolerance, gate.alpha):
                    found.append(Reason("class-drop-open", "reviews", name))
        return found

    def verdict(self, gate: Gate, *, whole: bool = False) -> Literal["go", "no-go"] | None:
        if self.blocks(gate):
            return "no-go"
        return None if self.open_questions(gate, whole=whole) else "go"


def counted_cases(cases: Sequence[TrialCase]) -> int:
    """The length of the unbroken start. Later reviews would be a sample of the easy ones."""
    return next((at for at, case in enumerate(cases) if case.result in PENDING), len(cases))


def _further(own: Flips, tolerance: float, gate: Gate, luck: float) -> float:
    """The cases until a question is answered, if the rest change as these did, give or take."""
    seen = own.cases + 2
    lost, gained = (own.lost + 0.5) / seen, (own.gained + 0.5) / seen
    shift = luck * math.sqrt((lost + gained) / seen) / 2
    shift = min(max(shift, -gained), lost)
    unknown = own.maybe_lost / seen

    def answered(more: int) -> bool:
        then = Flips(
            own.cases + more,
            own.lost + (lost - shift) * more,
            own.gained + (gained + shift) * more,
            own.maybe_lost + unknown * more,
            own.maybe_gained + unknown * more,
        )
        return then.rules_out(tolerance, gate.alpha) or then.shows(gate.max_drop, gate.alpha)

    step = bisect_left(_FURTHER_CASES, True, key=answered)
    return _FURTHER_CASES[step] if step < len(_FURTHER_CASES) else math.inf


def cases_to_go(count: TrialCount, gate: Gate) -> list[float]:
    """Few, likely and many; each is infinite where no number would do."""
    overall = count.overall
    questions = [(overall, gate.tolerance)] + [
        (own, tolerance)
        for name, own in count.classes.items()
        if own.cases and (tolerance := gate.tolerance_for(name)) is not None
    ]
    return sorted(
        max(
            _further(own, tolerance, gate, luck) * (overall.cases + 1) / (own.cases + 1)
            for own, tolerance in questions
        )
        for luck in (-_LUCK, 0, _LUCK)
    )


class ReviewsToGo(NamedTuple):
    few: int
    likely: int | None
    many: int | None
    """None where no likely number would do."""


@dataclass(frozen=True, kw_only=True)
class Standing:
    """Where a trial has got to."""

    cases: int
    """Those that count: the unbroken start of the order, less the unanswered."""
    lost: int
    gained: int
    unknown: int
    """Of the cases that count, the skipped and failed ones."""
    interval: Interval
    blocks: list[Reason]
    open_questions: list[Reason]
    worse_classes: list[Reason]
    """Where the source ran out while a class looked worse."""
    held_back: bool
    """The unknown cases keep it from a go that the others would give, however many more come."""
    whole: bool
    """Every case of the source counts."""
    unanswered: int = 0
    answered: int = 0
    """The cases with both answers, whether or not they count yet. What follows is about these."""
    differing: int = 0
    distinct: int = 0
    """Different requests."""
    reviewed: int = 0
    waiting: int = 0
    """Reviews given and reviews wanted. A repeated disagreement needs only one."""
    judged: int = 0
    """The disagreements that a judge reviewed."""
    skipped: int = 0
    disputed: int = 0
    """Of the skipped cases, those on which the reviewers are split."""
    hidden: int = 0
    """Of the skipped cases, those whose answers look the same once scrubbed."""
    failed: int = 0
    picks: tuple[int, int] = (0, 0)
    """How often reviewers chose A, and B."""
    one_answer: bool = False
    """Every answer of both sides, as it is compared, is one and the same."""
    used_up: bool = False
    """The source has no more cases."""
    reviews_to_go: ReviewsToGo | None = None
    read: int = 0
    untested: int = 0
    """Of the log's rows that were looked at, the usable requests and those left out."""
    fields: list[str] = field(default_factory=list)
    suggested_fields: list[str] = field(default_factory=list)
    classed_by_answer: bool = False
    baseline_is_logged: bool = False
    unchecked_log: bool = False
    """A model was sent the log's requests, and nothing has shown that they are whole."""

    @property
    def verdict(self) -> Literal["go", "no-go"] | None:
        return "no-go" if self.blocks else None if self.open_questions else "go"

    @property
    def delta(self) -> float | None:
        return (self.gained - self.lost) / self.cases if self.cases else None

    @property
    def agreement(self) -> float | None:
        compared = self.answered - self.failed
        return 1 - self.differing / compared if compared else None


def held_back(count: TrialCount, gate: Gate) -> bool:
    own = count.overall
    out_of_reach = own.gained - own.lost - own.maybe_lost <= -gate.tolerance * own.cases
    known = replace(own, cases=own.cases - own.maybe_lost, maybe_lost=0, maybe_gained=0)
    return out_of_reach and known.rules_out(gate.tolerance, gate.alpha)


def standing_of_count(count: TrialCount, gate: Gate, *, whole: bool) -> Standing:
    own, open_questions = count.overall, count.open_questions(gate, whole=whole)
    # More cases would not help, so this is no question that the calls go on for.
    may_pass = own.cases - count.both_wrong
    if not open_questions and may_pass <= min(gate.tolerance, NEARLY_NONE) * own.cases:
        open_questions = [Reason("nothing-passes")]
    return Standing(
        cases=int(own.cases),
        lost=int(own.lost),
        gained=int(own.gained),
        unknown=int(own.maybe_lost),
        interval=own.interval(gate.alpha),
        blocks=count.blocks(gate),
        open_questions=open_questions,
        worse_classes=count.worse_classes(gate) if whole else [],
        held_back=held_back(count, gate),
        whole=whole,
        unanswered=count.unanswered,
    )


def reviews_to_go(count: TrialCount, gate: Gate, reviews_per_case: float) -> ReviewsToGo:
    few, likely, many = (
        math.ceil(cases * reviews_per_case) if cases < math.inf else None
        for cases in cases_to_go(count, gate)
    )
    return ReviewsToGo(few or 1, likely, many)


def classes_follow_answers(pairs: Iterable[tuple[str, str]]) -> bool:
    """Given each case's class and the baseline's answer: whether the answer sets the class.

    Such a class holds only the cases that the baseline put in it, and so can show only losses.
    """
    by_answer: defaultdict[str, Counter[str]] = defaultdict(Counter)
    every: Counter[str] = Counter()
    same = 0
    for class_name, answer in pairs:
        by_answer[answer][class_name] += 1
        every[class_name] += 1
        same += class_name.casefold() == answer.casefold()
    if same * 2 > every.total():
        return True
    repeated = [classes for answer, classes in by_answer.items() if answer and classes.total() > 1]
    if (seen := sum(classes.total() - 1 for classes in repeated)) * 4 < every.total() or not seen:
        return False
    # Guessing the class from the answer, against guessing the largest class every time.
    missed = sum(classes.total() - max(classes.values()) for classes in repeated) / seen
    return missed < (1 - max(every.values()) / every.total()) / 20


def majority(votes: Mapping[int, int]) -> int | None:
    """The change that most reviewers saw, from the number who saw each. None on a split vote."""
    ranked = sorted(votes, key=votes.__getitem__, reverse=True)
    split = len(ranked) > 1 and votes[ranked[0]] == votes[ranked[1]]
    return None if split or not ranked else ranked[0]
