"""What has become of each case of a trial, from its answers, checks, judge and reviews."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Literal, NamedTuple

from tui_regress.checks.grade import checks_for
from tui_regress.checks.judged import Pairwise
from tui_regress.compare.outcome import BASELINE, NET_WINS
from tui_regress.compare.trial import (
    CaseResult,
    Standing,
    TrialCase,
    TrialCount,
    classes_follow_answers,
    counted_cases,
    majority,
    reviews_to_go,
    standing_of_count,
)
from tui_regress.errors import UserError
from tui_regress.records import DEFAULT_CLASS, Answer, Case, Winner
from tui_regress.store import trial
from tui_regress.store.runfile import RunFile
from tui_regress.store.trial import GradedGist
from tui_regress.suite.suite import Suite
from tui_regress.text.plain import composed
from tui_regress.trial.agreement import (
    LONGEST_LABEL,
    agree,
    blank_digest,
    compared_text,
    disagreement_key,
    is_shown_first,
)
from tui_regress.trial.left_out import untested
from tui_regress.trial.opinions import Opinion, Opinions

CANDIDATE = 1
NO_LABEL = "(no label)"
_UNFINISHED = TrialCase("unfinished")
_CHANGED: dict[int, CaseResult] = {-1: "lost", 0: "both-right", 1: "gained"}
_LABELS_REPEAT = 0.5

Pair = tuple[GradedGist, GradedGist]


class Settled(NamedTuple):
    result: CaseResult
    by: Literal["", "checks", "judge", "people", "dispute", "scrubbing", "no-answer"] = ""
    label: str = ""
    """The right answer, where neither side gave it and a reviewer did."""


def candidates_letter(pair: Pair) -> str:
    return "a" if is_shown_first(pair[CANDIDATE].gist, pair[BASELINE].gist) else "b"


def by_people(pair: Pair, opinions: list[Opinion]) -> Settled | None:
    if not (given := [one for one in opinions if one.right != "skip"]):
        return Settled("skipped", "people") if opinions else None
    changes = {"a": -1, "b": -1, "both": 0, "neither": 0} | {candidates_letter(pair): 1}
    change = majority(Counter(changes[one.right] for one in given))
    if change is None:
        return Settled("skipped", "dispute")
    neither = [one for one in given if one.right == "neither"]
    if change == 0 and len(neither) > sum(one.right == "both" for one in given):
        return Settled("both-wrong", "people", next((o.label for o in neither if o.label), ""))
    return Settled(_CHANGED[change], "people")


def by_checks(pair: Pair, untrusted: Collection[str] = ()) -> Settled | None:
    """An answer that fails a check loses to one that passes. None if that leaves it open."""
    old, new = (
        "pass" if one.judge_failed_it and not one.judges.isdisjoint(untrusted) else one.status
        for one in pair
    )
    if {old, new} & {"error", "ungraded"}:
        return Settled("failed")
    if old == new == "pass":
        return None
    # The product has lived with it, as a classifier with a limit of one token does. A candidate
    # that gained unread on such cases could be wrong in every one.
    if pair[BASELINE].stop == "length" and (new == "pass" or pair[CANDIDATE].stop == "length"):
        return None
    result: CaseResult = "both-wrong" if old == new else "lost" if old == "pass" else "gained"
    return Settled(result, "judge" if any(one.judge_failed_it for one in pair) else "checks")


def labels_repeat(labels: Collection[str]) -> bool:
    """Whether the answers are drawn from a set of labels, unlike prose, numbers or names."""
    times = Counter(filter(None, labels))
    return sum(n for n in times.values() if n > 1) > _LABELS_REPEAT * len(labels)


class TrialRecord:
    """`refresh` reads only what was added. `untrusted` judges' grades are left to people."""

    def __init__(self, run: RunFile, untrusted: Collection[str] = ()):
        self.run, self._untrusted = run, untrusted
        if trial.setup_of(run) is None:
            raise UserError(
                f"{run.id} has no disagreements to review, since it is not a trial; "
                "`tui-regress trial LOG CANDIDATE` starts one"
            )
        self.opinions = Opinions(run)
        self._baseline_is_logged = bool(run.plan.options.get("baseline_from"))
        self._revision = 0
        self.refresh()

    def _start_over(self) -> None:
        spec = self.run.spec()
        self._revision, self.gate = self.run.revision, spec.gate
        self.setup = trial.setup_of(self.run) or trial.TrialSetup()
        self._last_grade = self._last_ruling = 0
        self._blank = blank_digest(self.setup.fields)
        self._graded: dict[tuple[int, int], GradedGist] = {}
        self._rulings: defaultdict[int, list[tuple[Winner, str | None]]] = defaultdict(list)
        self._pairwise = [c for c in Suite(spec, []).checks if isinstance(c, Pairwise)]
        self._classes = self.setup.classes
        self._requests: set[str] = set()
        self._classed_at = 0
        self.cases: list[TrialCase] = []
        self.pairs: dict[int, Pair] = {}
        self.settled: dict[int, Settled] = {}
        self.keys: dict[int, str] = {}
        """By position, for each case whose answers differ."""
        self.positions: defaultdict[str, list[int]] = defaultdict(list)
        self._waiting: set[int] = set()

    def refresh(self) -> bool:
        """True if any case changed."""
        run, changed = self.run, set()
        with run.reading():
            if run.revision != self._revision:
                self._start_over()
            self.draw = trial.draw_of(run)
            self.cases += [_UNFINISHED] * (run.case_count - len(self.cases))
            for graded in trial.graded_gists(run, self._last_grade):
                self._last_grade = graded.grade_id
                self._graded[graded.side, graded.position] = graded
                changed.add(graded.position)
            for ruling_id, position, winner, judge in trial.pair_rulings(run, self._last_ruling):
                self._last_ruling = ruling_id
                self._rulings[position].append((winner, judge))
                changed.add(position)
        for position in sorted(changed - self.pairs.keys()):
            self._pair_up(position)
        for key in self.opinions.refresh():
            changed.update(self.positions.get(key, ()))
        if self.setup.classes == "auto" and len(self.pairs) > self._classed_at * 1.1:
            changed |= self._choose_classes()
        self.settle(changed)
        return bool(changed)

    def _pair_up(self, position: int) -> None:
        old, new = (self._graded.get((side, position)) for side in (BASELINE, CANDIDATE))
        if old and new:
            self.pairs[position] = old, new
            self._requests.add(old.gist.request)
            if not agree(old.gist, new.gist) and "error" not in (old.status, new.status):
                self.keys[position] = key = disagreement_key(old.gist, new.gist)
                self.positions[key].append(position)

    def _choose_classes(self) -> set[int]:
        """For traffic that could not be looked at beforehand. Returns the cases that it changes."""
        self._classed_at, before = len(self.pairs), self._classes
        seen = [(old.class_name, old.gist.label) for old, _ in self.pairs.values()]
        if all(class_name == DEFAULT_CLASS for class_name, _ in seen):
            self._classes = "answer" if labels_repeat([label for _, label in seen]) else "off"
        else:
            self._classes = "answer" if classes_follow_answers(seen) else "field"
        return set() if self._classes == before else set(self.pairs)

    @property
    def classed_by_answer(self) -> bool:
        return self._classes == "answer"

    def _by_judge(self, position: int, pair: Pair) -> Settled | None:
        rulings = self._rulings.get(position, [])
        if len(rulings) < len(checks_for(Case("", pair[BASELINE].class_name), self._pairwise)):
            return Settled("unfinished")
        if winners := [won for won, judge in rulings if judge and judge not in self._untrusted]:
            if "ungraded" in winners:
                return Settled("failed")
            wins = sum(NET_WINS[winner] for winner in winners)
            return Settled(_CHANGED[(wins > 0) - (wins < 0)], "judge")
        graded = all(one.judges and one.judges.isdisjoint(self._untrusted) for one in pair)
        if graded and self.setup.rubric_reviews and not self.classed_by_answer:
            return Settled("both-right", "judge")
        return None

    def _unanswered(self, pair: Pair) -> bool:
        """Two sides that both gave no answer are no sign that either works."""
        if self.run.plan.is_attempt:  # It is held against answers that are known to be right.
            return False
        # One word is all that a classifier with a limit of one token has ever served.
        served = self._baseline_is_logged or self.run.plan.kind == "shadow"
        return all(
            one.gist.said == self._blank
            or one.stop == "refusal"
            or (one.stop == "length" and not (served and one.gist.label.isalnum()))
            for one in pair
        )

    def _agreed(self, pair: Pair) -> Settled:
        return Settled("both-wrong", "no-answer") if self._unanswered(pair) else Settled("same")

    def _settled(self, position: int, pair: Pair) -> Settled:
        checked, key = by_checks(pair, self._untrusted), self.keys.get(position)
        if key is None or (checked and checked.by != "judge"):
            return checked or self._agreed(pair)
        if pair[BASELINE].gist.said == pair[CANDIDATE].gist.said:
            return Settled("skipped", "scrubbing")
        reviewed = by_people(pair, self.opinions.on(key))
        return reviewed or checked or self._by_judge(position, pair) or Settled("waiting")

    def _as_case(self, pair: Pair, settled: Settled) -> TrialCase:
        if not self.classed_by_answer:
            named = pair[BASELINE].class_name if self._classes == "field" else DEFAULT_CLASS
            return TrialCase(settled.result, named)
        old, new = (one.gist.label or NO_LABEL for one in pair)
        if settled.result == "skipped":
            return TrialCase("skipped", old, new)
        right = new if settled.result == "gained" else old
        return TrialCase(settled.result, composed(settled.label[:LONGEST_LABEL]) or right)

    def settle(self, positions: Collection[int]) -> None:
        """Work these cases out again, as after a review of them."""
        for position in positions:
            if pair := self.pairs.get(position):
                self.settled[position] = settled = self._settled(position, pair)
                self.cases[position] = self._as_case(pair, settled)
                if settled.result == "both-wrong" and self._unanswered(pair):
                    self.cases[position] = self.cases[position]._replace(unanswered=True)
                self._waiting.discard(position)
                if settled.result == "waiting":
                    self._waiting.add(position)

    def waiting(self) -> list[str]:
        """The keys of the disagreements that want a review, in the order of the draw."""
        return list(dict.fromkeys(self.keys[position] for position in sorted(self._waiting)))

    def skipped(self) -> list[str]:
        """Those that a reviewer passed over, or on which the reviewers are split."""
        return list(
            dict.fromkeys(
                key
                for position, key in sorted(self.keys.items())
                if self.settled[position].result == "skipped"
                and self.settled[position].by != "scrubbing"
            )
        )

    @property
    def used_up(self) -> bool:
        if self.run.plan.is_attempt:
            return True
        return self.draw.used_up if self.draw else self.run.state != "running"

    def count(self, unknown: Collection[str] = ()) -> tuple[TrialCount, bool]:
        """The cases that count, and whether they are the whole of the source.

        The disagreements whose keys are `unknown` count as if they had been skipped.
        """
        counted = counted_cases(self.cases)
        cases = self.cases[:counted]
        for position in (at for key in unknown for at in self.positions[key] if at < counted):
            cases[position] = self._as_case(self.pairs[position], Settled("skipped"))
        return TrialCount(cases), counted == len(self.cases) and self.used_up

    def standing(self) -> Standing:
        count, whole = self.count()
        found = standing_of_count(count, self.gate, whole=whole)
        differing = [(key, self.settled[position]) for position, key in self.keys.items()]
        ways = Counter(settled.by for _, settled in differing)
        results = Counter(settled.result for settled in self.settled.values())
        reviewed = {k for k, one in differing if one.by == "people" and one.result != "skipped"}
        picks = Counter(one.right for key in reviewed for one in self.opinions.on(key)[-1:])
        said = {one.gist.said for pair in self.pairs.values() for one in pair}
        waiting, to_go = len(self.waiting()), None
        if found.verdict is None and not whole:
            to_go = reviews_to_go(
                count, self.gate, (len(reviewed) + waiting) / max(1, len(self.pairs))
            )
        draw, logged = self.draw, self._baseline_is_logged
        left_out = draw.left_out.counts if draw else {}
        return replace(
            found,
            answered=len(self.pairs),
            differing=sum(settled.result != "failed" for _, settled in differing),
            distinct=len(self._requests),
            reviewed=len(reviewed),
            waiting=waiting,
            judged=sum(settled.by == "judge" for settled in self.settled.values()),
            skipped=results["skipped"],
            disputed=ways["dispute"],
            hidden=ways["scrubbing"],
            failed=results["failed"],
            picks=(picks["a"], picks["b"]),
            one_answer=len(said) == 1 and len(self.pairs) > 1,
            used_up=self.used_up,
            reviews_to_go=to_go if waiting or reviewed else None,
            read=draw.examined - sum(left_out.values()) if draw else len(self.pairs),
            untested=untested(draw.left_out, draw.examined) if draw else 0,
            fields=self.setup.fields,
            suggested_fields=self.setup.suggested_fields,
            classed_by_answer=self.classed_by_answer,
            baseline_is_logged=logged,
            unchecked_log=logged and not (self.setup.faithful or self.run.plan.replay),
        )

    def answer(self, side: int, position: int) -> Answer:
        return self.run.samples(side, position)[0].answer

    def said(self, side: int, position: int) -> str:
        """A side's answer, as it is compared."""
        return compared_text(self.answer(side, position), self.setup.fields)

    def right_answer(self, position: int) -> str | None:
        """As it is compared. None unless a review or a check has shown which it is."""
        settled = self.settled.get(position, Settled("unfinished"))
        if settled.result in ("lost", "gained", "both-right"):
            return self.said(CANDIDATE if settled.result == "gained" else BASELINE, position)
        return settled.label or None

    def keep_reviews(self) -> None:
        """Copy them into the run, which may travel without the journal."""
        firsts = {key: min(positions) for key, positions in self.positions.items()}
        self.opinions.copy_into_run(CANDIDATE, firsts)
