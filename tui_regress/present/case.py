"""The view of one case: what it asks, both sides' samples, how they were graded, and their diff."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from tui_regress import keys
from tui_regress.present import scores
from tui_regress.present.explanations import credit
from tui_regress.present.marks import mark
from tui_regress.present.prose import TwoAnswers
from tui_regress.present.table import Cell
from tui_regress.present.turns import answer_at, transcript, turn_marks, wrong_turns
from tui_regress.providers.translation.media import described, media_of
from tui_regress.providers.translation.readable import earlier_turns, last_turn_text, question_text
from tui_regress.records import Answer, Attachment, Case, CheckResult, Explanation, PairGrade, Step
from tui_regress.review.objections import Objection, objection_to, text_at
from tui_regress.review.review import Review
from tui_regress.review.trial import answer_standing, current_record
from tui_regress.store.codec import Sample
from tui_regress.store.plan import BASELINE
from tui_regress.store.runfile import RunFile
from tui_regress.text.diff import MAX_CHARACTERS, Diff
from tui_regress.text.diff_json import diff_answers
from tui_regress.text.diff_steps import diff_steps, first_parting
from tui_regress.text.diff_turns import diff_turns
from tui_regress.text.numbers import count, dollars, milliseconds
from tui_regress.text.prose import Dispute
from tui_regress.text.safe import sanitise
from tui_regress.text.template import as_text
from tui_regress.text.transcript import turns_in

if TYPE_CHECKING:
    from tui_regress.trial.record import TrialRecord

_STOPS = {"length": "cut off", "refusal": "refused", "step_limit": "out of steps"}
_ROLES = ("baseline", "candidate")
_SHOWN_ELSEWHERE = ("retrieved", "tool_results", "traffic_share")


class CaseSection(NamedTuple):
    title: str
    text: str


class Asked(NamedTuple):
    label: str
    text: str
    expected: str | None


class ShownGrade(NamedTuple):
    """What stands above one side's answer."""

    status: Cell
    reason: str = ""
    meter: str = ""
    scores: Sequence[Cell] = ()
    score_reason: str = ""
    """For an answer that passed: why it got the score that fell most."""


def cause_of(outcome: str, cause: str) -> Cell:
    """A gained case's cause is the baseline's failure, which the candidate no longer has."""
    return Cell(f"was: {cause}", "muted") if outcome == "gained" and cause else Cell(cause)


@dataclass
class ShownCase:
    case: Case
    names: tuple[str, str]
    samples: tuple[list[Sample], list[Sample]]
    pair_grades: list[tuple[int, PairGrade]]
    explanation: Explanation | None = None
    offered: Explanation | None = None
    """What was said of this case in another run, where it was lost in another way."""
    number: int = 0
    """The sample on show."""
    record: "TrialRecord | None" = None

    @classmethod
    def read(cls, run: RunFile, side: int, position: int) -> Self:
        shown = cls(
            run.case(position),
            (run.plan.sides[BASELINE].name, run.plan.sides[side].name),
            (run.samples(BASELINE, position), run.samples(side, position)),
            run.pair_grades(side, position),
        )
        shown.record = current_record(run)
        shown.number = shown._telling_sample()
        return shown

    @classmethod
    def of(cls, review: Review, position: int) -> Self:
        """With what people have said of it."""
        shown = cls.read(review.run, review.side, position)
        shown.explanation = review.explanations.standing.get(position)
        shown.offered = review.explanations.offered.get(position)
        return shown

    @property
    def credit(self) -> str:
        return credit(self.explanation) if self.explanation else ""

    def _telling_sample(self) -> int:
        """Where the sides' grades differ, or else where either fails or is judged worse."""
        old, new = (
            {n for n, sample in enumerate(side) if sample.grade and sample.grade.status != "pass"}
            for side in self.samples
        )
        judged = {n for n, grade in self.pair_grades if grade.winner == "baseline"}
        gains = {number: self._gain(number) for number in range(self.sample_count)}
        fell_most = min(gains, key=gains.__getitem__, default=0)
        return min(new - old or old - new or new or judged, default=fell_most)

    def _scores(self, side: int, number: int) -> list[scores.AnswerScore]:
        before, after = (own[number].grade if number < len(own) else None for own in self.samples)
        return scores.of_answer(after, before) if side else scores.of_answer(before)

    def _gain(self, number: int) -> float:
        return min([0.0, *(one.gain for one in self._scores(1, number))])

    def _fallen_score(self) -> CheckResult | None:
        """The candidate's result for the score that fell most."""
        fallen = [one for one in self._scores(1, self.number) if one.gain < 0]
        return min(fallen, key=lambda one: one.gain).result if fallen else None

    def _score_reason(self, side: int) -> str:
        fallen, own = self._fallen_score(), (one.result for one in self._scores(side, self.number))
        return next((one.reason for one in own if fallen and one.title == fallen.title), "")

    @property
    def sample_count(self) -> int:
        return max(map(len, self.samples))

    def sample(self, side: int) -> Sample | None:
        samples = self.samples[side]
        return samples[self.number] if self.number < len(samples) else None

    @property
    def answers(self) -> list[Answer]:
        return [sample.answer if (sample := self.sample(side)) else Answer() for side in (0, 1)]

    @property
    def is_conversation(self) -> bool:
        return any(turns_in(answer.steps) for answer in self.answers)

    @property
    def wrong_turn(self) -> int | None:
        """The first that went wrong on either side."""
        return min([*wrong_turns(self.sample(0)), *wrong_turns(self.sample(1))], default=None)

    @cached_property
    def attachments(self) -> tuple[Attachment, ...]:
        return media_of(self.case)

    def asked(self) -> Asked:
        """In a conversation, the turn that went wrong."""
        case, label, number = self.case, "input", self.wrong_turn
        if number and number <= len(case.turns):
            case, label = case.at_turn(number), f"turn {number}/{len(case.turns)}"
        elif case.turns:
            label = count(len(case.turns), "turn")
        expected = None if case.expected is None else as_text(case.expected)
        return Asked(label, last_turn_text(case), expected)

    def in_short(self) -> tuple[str, str, str]:
        """The question and each side's answer, at the turn that went wrong if one did."""
        number = self.wrong_turn
        left, right = (answer_at(answer, number) for answer in self.answers)
        said = max(([turn[0].text for turn in turns_in(a.steps)] for a in self.answers), key=len)
        if number and number <= len(said):
            return f"turn {number}: {said[number - 1]}", left, right
        return question_text(self.case) or "".join(said[:1]), left, right

    def _conversation_diff(self, *, thinking: bool, brief: bool) -> Diff:
        left, right = (
            [step for step in answer.steps if thinking or step.kind != "thinking"]
            or [Step("text", answer.output)]
            for answer in self.answers
        )
        marks = turn_marks(self.sample(0)), turn_marks(self.sample(1))
        diff = diff_turns(left, right, marks, brief=brief)
        if diff.opens_at is None and self.case.turns and self._fails_on_last_answer():
            diff.opens_at = max(diff.turns, default=None)
        return diff

    def _fails_on_last_answer(self) -> bool:
        """With no turn wrong and the same calls made, a check in code read the last answer."""
        grades = (sample.grade for side in (0, 1) if (sample := self.sample(side)) and sample.grade)
        return any(r.status == "fail" and not r.detail for grade in grades for r in grade.results)

    def diff(
        self, limit: int = MAX_CHARACTERS, *, thinking: bool = True, brief: bool = True
    ) -> Diff:
        """It has no lines when neither side has text. `limit` is for answers without steps."""
        if self.is_conversation:
            return self._conversation_diff(thinking=thinking, brief=brief)
        left, right = self.answers
        plain = ("request", "text") if thinking else ("request", "text", "thinking")
        if any(step.kind not in plain for step in left.steps + right.steps):
            return diff_steps(left.steps, right.steps)
        if not (left.output or right.output):
            return Diff([], ["Neither side has any answer text to show."])
        return diff_answers(left.output, right.output, limit)

    def objection(self) -> Objection | None:
        """Where no judge failed or preferred an answer, its reason for a lower score."""
        pairs = (pair for number, pair in self.pair_grades if number == self.number)
        found = objection_to([self.sample(0), self.sample(1)], pairs)
        fallen = None if found else self._fallen_score()
        if fallen and "judge" in (fallen.detail or {}):
            return Objection(1, fallen.check, fallen.reason, fallen.turn)
        return found

    def judge_on_top(self, *, rendered: bool) -> CaseSection | None:
        """Beside a word diff, a side's own heading gives the reason for its grade."""
        objection = self.objection()
        if objection is None or not (objection.pairwise or rendered):
            return None
        title = f"{objection.check}, on the {_ROLES[objection.side]}:"
        if objection.pairwise:
            letter = f" ({objection.preferred_letter})" if objection.preferred_letter else ""
            title = f"prefers the {_ROLES[1 - objection.side]}{letter}:"
        return CaseSection(title, objection.reason)

    def two_answers(self, limit: int = MAX_CHARACTERS) -> TwoAnswers:
        """In a conversation, at the turn that went wrong, or else the last."""
        objection, turn = self.objection(), self.wrong_turn
        left, right = (text_at(answer, turn) for answer in self.answers)
        if objection is None or objection.turn not in (None, turn):
            return TwoAnswers(left, right, limit=limit)
        dispute = Dispute(objection.side, objection.reason, objection.of_both)
        return TwoAnswers(left, right, dispute, limit=limit)

    def opens_rendered(self, answers: TwoAnswers) -> bool:
        """Not where that would hide other turns, or tool calls that differ."""
        left, right = (
            [step for step in answer.steps if step.kind in ("tool_call", "tool_result")]
            for answer in self.answers
        )
        return not self.is_conversation and answers.reworded and not first_parting(left, right)

    def is_worth_listing(self, answers: TwoAnswers) -> bool:
        """Whether a word diff has the list of what differs above it too."""
        is_telling = not self.is_conversation or self.wrong_turn is not None
        return is_telling and answers.reworded and bool(answers.prose.discrepancies)

    @property
    def has_sources(self) -> bool:
        kinds = {step.kind for answer in self.answers for step in answer.steps}
        passages = (self.case.fields.get("retrieved"), *(one.retrieved for one in self.answers))
        return any(passages) or bool(kinds & {"tool_result", "passages"})

    def grade(self, side: int, *, tokens: bool = False) -> ShownGrade:
        sample = self.sample(side)
        if sample is None or sample.grade is None:
            return ShownGrade(Cell("no answer" if sample is None else "not graded yet", "caution"))
        answer = sample.answer
        figures = [
            _STOPS.get(answer.stop or "", ""),
            "cached" if answer.cached else answer.latency_ms and milliseconds(answer.latency_ms),
            tokens and answer.output_tokens and count(answer.output_tokens, "token"),
            answer.cost_usd and dollars(answer.cost_usd),
        ]
        meter = " · ".join(str(figure) for figure in figures if figure)
        reason = sample.grade.reason or answer.error or ""
        status: str = sample.grade.status
        if self.record:
            status, reason = answer_standing(self.record, side, sample)
        given = [one.cell for one in self._scores(side, self.number)]
        why = "" if reason else self._score_reason(side)
        objection = self.objection()
        if status == "pass" and objection and objection.pairwise and objection.side == side:
            return ShownGrade(Cell("judged worse", "bad"), reason, meter, given, why)
        return ShownGrade(mark(status), reason, meter, given, why)

    def passages(self) -> Iterator[CaseSection]:
        given = self.case.fields.get("retrieved")
        left, right = (given if a.retrieved is None else a.retrieved for a in self.answers)
        whose = ["Passages"] if left == right else [f"Passages of {n}" for n in self.names]
        for title, passages in zip(whose, (left, right), strict=False):
            if passages:
                yield CaseSection(title, passages_text(passages))

    def rulings(self) -> Iterator[CaseSection]:
        """What the pairwise judge said of the sample on show."""
        for number, pair in self.pair_grades:
            if number == self.number:
                result = f"{pair.winner} wins" if pair.winner in ("baseline", "candidate") else ""
                yield CaseSection(
                    f"Pairwise judge, {pair.check}: {result or pair.winner}", pair.reason
                )

    def fields(self) -> list[CaseSection]:
        shown = (*_SHOWN_ELSEWHERE, "attachments") if self.case.attachments else _SHOWN_ELSEWHERE
        return [CaseSection(k, as_text(v)) for k, v in self.case.fields.items() if k not in shown]

    def sections(self, *, whole_input: bool) -> Iterator[CaseSection]:
        """All that bears on the case besides the answers."""
        case = self.case
        yield from (CaseSection(f"Message: {role}", text) for role, text in earlier_turns(case))
        if whole_input:
            for title, value in (("Input", case.input), ("Expected", case.expected)):
                if value is not None:
                    yield CaseSection(title, as_text(value))
            if self.attachments:
                yield CaseSection("Attached", "\n".join(map(described, self.attachments)))
        for number, turn in enumerate(case.turns, 1):
            if turn.expected is not None:
                yield CaseSection(f"Expected at turn {number}", as_text(turn.expected))
        yield from self.passages()
        for side, name in enumerate(self.names):
            grade = (sample := self.sample(side)) and sample.grade
            if grade and (len(grade.results) > 1 or any(r.detail for r in grade.results)):
                lines = (f"{mark(r.status).signed}  {r.title}: {r.reason}" for r in grade.results)
                yield CaseSection(f"Checks on {name}", "\n".join(lines))
        yield from self.rulings()
        if fields := self.fields():
            yield CaseSection("Fields", "\n".join(f"{name}: {text}" for name, text in fields))

    def as_plain_text(self) -> str:
        """Unclipped, for the pager and the clipboard."""
        parts = [("Case", f"{self.case.id} ({self.case.class_name})")]
        parts += self.sections(whole_input=True)
        for side, (name, answer) in enumerate(zip(self.names, self.answers, strict=True)):
            grade = (sample := self.sample(side)) and sample.grade
            shown = self.grade(side)
            standing = ", ".join(cell.text for cell in (shown.status, *shown.scores))
            verdict = f": {standing}. {shown.reason}" if grade else ""
            if turns_in(answer.steps):
                parts += [(f"{name}{verdict}", ""), *transcript(answer)]
                continue
            parts += [
                (f"{name}, {step.kind} {step.name or ''}", step.text or as_text(step.arguments))
                for step in answer.steps
                if step.kind not in ("request", "text")
            ]
            parts.append((f"{name}{verdict}", answer.output))
        return sanitise(keys.redact("\n\n".join(f"## {title}\n{body}" for title, body in parts)))


def passages_text(passages: Any) -> str:
    return "\n".join(map(_passage, passages if isinstance(passages, list) else [passages]))


def _passage(passage: Any) -> str:
    if isinstance(passage, dict) and "text" in passage:
        return f"[{passage.get('id', '')}] {passage['text']}"
    return as_text(passage)
