"""One case with both sides' samples, and the words that go around their diff."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from textual.content import Content

from tui_regress import keys
from tui_regress.records import Answer, Case, Explanation, PairGrade
from tui_regress.store import notes
from tui_regress.store.codec import Sample
from tui_regress.store.plan import BASELINE
from tui_regress.store.runfile import RunFile
from tui_regress.text.diff import Diff
from tui_regress.text.diff_json import diff_answers
from tui_regress.text.diff_steps import diff_steps
from tui_regress.text.numbers import count, dollars, milliseconds
from tui_regress.text.safe import sanitise
from tui_regress.text.template import as_text
from tui_regress.tui import paint

LABEL_WIDTH = 10
MAX_DETAIL_CHARACTERS = 20_000
_STOPS = {"length": "cut off", "refusal": "refused", "step_limit": "out of steps"}
_SHOWN_ELSEWHERE = ("retrieved", "tool_results", "traffic_share")


def question_of(case: Case) -> str:
    """The input, or the last turn of a conversation."""
    if case.input is not None:
        return as_text(case.input)
    return as_text(case.messages[-1].get("content") or "") if case.messages else ""


def cause_of(outcome: str, cause: str) -> Content:
    """A gained case's cause is the baseline's failure, which the candidate no longer has."""
    return paint.line(f"was: {cause}", paint.MUTED) if outcome == "gained" else paint.line(cause)


def labelled(label: str, value: paint.Part, width: int, most: int | None = None) -> list[Content]:
    """At most `most` lines, the last ending in an ellipsis if there was more."""
    lead = paint.fit(paint.text(label, paint.MUTED), LABEL_WIDTH)
    return first_lines(value, width, most, lead)


def first_lines(
    value: paint.Part, width: int, most: int | None, lead: paint.Part = ""
) -> list[Content]:
    lines = paint.wrap(value, width, lead)
    if most is None or len(lines) <= most:
        return lines
    return [*lines[: most - 1], lines[most - 1].truncate(width - 2) + " …"]


@dataclass
class ShownCase:
    case: Case
    names: tuple[str, str]
    samples: tuple[list[Sample], list[Sample]]
    pair_grades: list[tuple[int, PairGrade]]
    explanation: Explanation | None
    number: int = 0
    """The sample on show."""

    @classmethod
    def read(cls, run: RunFile, side: int, position: int) -> Self:
        shown = cls(
            run.case(position),
            (run.plan.sides[BASELINE].name, run.plan.sides[side].name),
            (run.samples(BASELINE, position), run.samples(side, position)),
            run.pair_grades(side, position),
            notes.explanation_of(run, side, position),
        )
        baseline, candidate = (
            [n for n, s in enumerate(samples) if s.grade and s.grade.status != "pass"]
            for samples in shown.samples
        )
        judged = [n for n, grade in shown.pair_grades if grade.winner == "baseline"]
        shown.number = (candidate or baseline or judged or [0])[0]
        return shown

    @property
    def sample_count(self) -> int:
        return max(map(len, self.samples))

    def sample(self, side: int) -> Sample | None:
        samples = self.samples[side]
        return samples[self.number] if self.number < len(samples) else None

    @property
    def answers(self) -> list[Answer]:
        return [sample.answer if (sample := self.sample(side)) else Answer() for side in (0, 1)]

    def diff(self) -> Diff:
        left, right = self.answers
        if any(step.kind not in ("request", "text") for step in left.steps + right.steps):
            return diff_steps(left.steps, right.steps)
        if not (left.output or right.output):
            return Diff([], ["Neither side has any answer text to show."])
        return diff_answers(left.output, right.output)

    def side_heading(self, side: int, width: int, reason_lines: int) -> list[Content]:
        """The model, how its sample was graded, and why."""
        sample, name = self.sample(side), paint.line(self.names[side], paint.BOLD)
        if sample is None or sample.grade is None:
            state = "no answer" if sample is None else "not graded yet"
            return [paint.joined(name, paint.text(state, paint.CAUTION), separator=": ")]
        answer, grade = sample.answer, sample.grade
        status = paint.joined(" ", paint.mark(grade.status), " ", self._sample_marks(side))
        figures = [
            _STOPS.get(answer.stop or "", ""),
            "cached" if answer.cached else answer.latency_ms and milliseconds(answer.latency_ms),
            answer.cost_usd and dollars(answer.cost_usd),
        ]
        meter = paint.text(" · ".join(str(part) for part in figures if part) + " ", paint.MUTED)
        title = name.truncate(max(width - status.cell_length, 4), ellipsis=True) + status
        reason = paint.line(grade.reason or answer.error or "", paint.tone(grade.status), 2000)
        failed = grade.status != "pass" and reason
        why = first_lines(reason, width, reason_lines) if failed else []
        return [paint.spread(title, meter, width), *why]

    def _sample_marks(self, side: int) -> Content:
        samples = self.samples[side]
        passes = [bool(s.grade and s.grade.status == "pass") for s in samples]
        if len(samples) < 2:
            return paint.BLANK
        if len(samples) > 10:
            return paint.text(f"{sum(passes)}/{len(samples)} pass", paint.MUTED)
        marks = (("✓", paint.GOOD) if passed else ("✗", paint.BAD) for passed in passes)
        return paint.joined(
            *(
                paint.text(f"[{sign}]" if number == self.number else sign, style)
                for number, (sign, style) in enumerate(marks)
            )
        )

    def sections(self, *, whole_input: bool) -> Iterator[tuple[str, str]]:
        """All else that bears on the case, as titles and texts."""
        case = self.case
        for message in case.messages or []:
            content = message.get("content") or message.get("tool_calls") or ""
            yield f"Message: {message.get('role', '')}", as_text(content)
        if whole_input:
            for title, value in (("Input", case.input), ("Expected", case.expected)):
                if value is not None:
                    yield title, as_text(value)
        yield from self._passages()
        for side, name in enumerate(self.names):
            grade = (sample := self.sample(side)) and sample.grade
            if grade and (len(grade.results) > 1 or any(r.detail for r in grade.results)):
                lines = (
                    f"{paint.mark(r.status).plain}  {r.check}: {r.reason}" for r in grade.results
                )
                yield f"Checks on {name}", "\n".join(lines)
        for number, pair in self.pair_grades:
            if number == self.number:
                yield f"Pairwise judge, {pair.check}: {pair.winner}", pair.reason
        fields = {k: v for k, v in case.fields.items() if k not in _SHOWN_ELSEWHERE}
        if fields:
            yield "Fields", "\n".join(f"{name}: {as_text(value)}" for name, value in fields.items())

    def _passages(self) -> Iterator[tuple[str, str]]:
        given = self.case.fields.get("retrieved")
        left, right = (given if a.retrieved is None else a.retrieved for a in self.answers)
        whose = ["Passages"] if left == right else [f"Passages of {n}" for n in self.names]
        for title, passages in zip(whose, (left, right), strict=False):
            if isinstance(passages, list) and passages:
                yield title, "\n".join(map(_passage, passages))

    def detail_lines(self, width: int, *, whole_input: bool) -> list[Content]:
        lines, room = [], MAX_DETAIL_CHARACTERS
        for title, body in self.sections(whole_input=whole_input):
            lines += [paint.BLANK, paint.heading(title), *paint.wrap(body[:room], width)]
            if len(body) >= room:
                rest = count(len(body) - room, "more character")
                clipped = f"Clipped here, with {rest}; V opens all of the case in your pager."
                return lines + paint.wrap(paint.text(clipped, paint.CAUTION), width)
            room -= len(body)
        return lines

    def as_plain_text(self) -> str:
        """Unclipped, for the pager and the clipboard."""
        parts = [("Case", f"{self.case.id} ({self.case.class_name})")]
        parts += self.sections(whole_input=True)
        for side, (name, answer) in enumerate(zip(self.names, self.answers, strict=True)):
            grade = (sample := self.sample(side)) and sample.grade
            parts += [
                (f"{name}, {step.kind} {step.name or ''}", step.text or as_text(step.arguments))
                for step in answer.steps
                if step.kind not in ("request", "text")
            ]
            verdict = f": {grade.status}. {grade.reason}" if grade else ""
            parts.append((f"{name}{verdict}", answer.output))
        return sanitise(keys.redact("\n\n".join(f"## {title}\n{body}" for title, body in parts)))


def _passage(passage: Any) -> str:
    if isinstance(passage, dict) and "text" in passage:
        return f"[{passage.get('id', '')}] {passage['text']}"
    return as_text(passage)
