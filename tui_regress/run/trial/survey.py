"""What a log holds, judging by rows from all over it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tui_regress.compare.trial import classes_follow_answers
from tui_regress.errors import UserError, did_you_mean
from tui_regress.files.header import column_name
from tui_regress.logs.mapping import Mapping, Proposal, propose_mapping, require_input
from tui_regress.logs.reader import Logged, locate_log
from tui_regress.logs.shuffled import IndexedLog, indexed, shuffled
from tui_regress.providers.reported import read_reported
from tui_regress.records import DEFAULT_CLASS, Answer
from tui_regress.store.trial import Classes, LeftOut, TrialSetup
from tui_regress.text.numbers import first_few, percent
from tui_regress.text.safe import one_line
from tui_regress.trial import left_out
from tui_regress.trial.agreement import has_part, label_of, parts_of
from tui_regress.trial.record import labels_repeat

SAMPLE = 300
_READ_WHOLE = 5_000
"""A log of up to this many rows is read through, so that what it lacks is counted exactly."""
_MOST_READ = 20_000
_WORDS_OF_FREE_TEXT = 4
_WORTH_NAMING = 0.02
_DATE = re.compile(r"-\d{4}-?\d\d-?\d\d$")


@dataclass
class Survey:
    log: Path
    proposal: Proposal
    by_request: bool
    rows: int
    read: int = 0
    """The start of the trial's own draw. The counts below are of these rows."""
    usable: int = 0
    left_out: LeftOut = field(default_factory=LeftOut)
    sample: list[Logged] = field(default_factory=list)
    parts: dict[str, str] = field(default_factory=dict)
    """Each path in the JSON answers, with an example."""
    free_text: list[str] = field(default_factory=list)
    """The parts that hardly any two answers would share."""
    constant: list[str] = field(default_factory=list)
    """The parts that are the same in every answer."""
    classes: Classes = "off"
    class_path: str | None = None

    @property
    def mapping(self) -> Mapping:
        return self.proposal.mapping

    @property
    def example(self) -> Logged:
        return self.sample[0]

    @property
    def model(self) -> str | None:
        """The one that was asked most often, if the log says."""
        named = Counter(filter(None, map(_model_of, self.sample)))
        return named.most_common(1)[0][0] if named else None

    def other_models(self) -> Iterator[str]:
        """A notice, if the answers are not all one model's. A dated ID is the model it dates."""
        usual = self.model or ""
        named = filter(None, map(_model_of, self.sample))
        others = Counter(name for name in named if _DATE.sub("", name) != _DATE.sub("", usual))
        if (share := others.total() / len(self.sample)) >= _WORTH_NAMING:
            yield (
                f"About {percent(share, 0)} of the log's answers are from "
                f"{first_few(list(others), 3)}, not {usual}, and count as the baseline's all the "
                "same. To compare with one model, filter the log or use --baseline."
            )

    @property
    def suggested_fields(self) -> list[str]:
        """Empty unless some free text would make the answers differ, and the rest says anything."""
        rest = [path for path in self.parts if path not in self.free_text]
        return rest if self.free_text and set(rest) - set(self.constant) else []

    def answers(self) -> list[Answer]:
        replies = [read_reported(one.answer) for one in self.sample if "output" in one.answer]
        return [Answer(reply.text, reply.steps) for reply in replies]

    def notes(self) -> list[str]:
        return left_out.notes(self.left_out, self.read, self.rows)


def _model_of(entry: Logged) -> str | None:
    asked = entry.sent.body.get("model") if entry.sent else None
    named = asked or entry.case.fields.get("model") or entry.answer.get("model")
    return one_line(named, 100) if isinstance(named, str) else None


def _proposal(log: Path, given: Mapping) -> Proposal:
    proposal = propose_mapping(log, given)
    require_input(proposal, log)
    mapping = proposal.mapping
    # In a suite that column would be the right answer. In a log it is what the model said.
    is_the_answer = column_name(mapping.get("expected", "")) == "answer" and "expected" not in given
    if is_the_answer and "output" not in mapping and not proposal.holds_calls:
        mapping["output"] = mapping.pop("expected")
    return proposal


def _read(survey: Survey, log: IndexedLog, seed: int, needs_answer: bool) -> bool:
    """False if rows turn out to hold several requests each."""
    for row in shuffled([len(log)], seed)[:_MOST_READ].tolist():
        if survey.usable >= SAMPLE and len(log) > _READ_WHOLE:
            break
        survey.read += 1
        if drawn := log.read(row):
            if isinstance(drawn[1], list) and len(drawn[1]) > 1:
                return False
            if entry := left_out.usable(*drawn, survey.left_out, needs_answer=needs_answer):
                survey.usable += 1
                survey.sample += [entry] if len(survey.sample) < SAMPLE else []
    return True


def _is_free_text(values: Sequence[str]) -> bool:
    """Sentences, or a figure such as a confidence, which is no more likely to come out the same."""
    if labels_repeat(values) and not all(map(_is_a_share, values)):
        return False
    words = sum(len(value.split()) for value in values) / len(values)
    return words >= _WORDS_OF_FREE_TEXT or (len(set(values)) > 3 and all(map(_is_a_share, values)))


def _is_a_share(value: str) -> bool:
    return value in ("0", "1") or (value.startswith("0.") and value[2:].isdecimal())


def require_fields(fields: Sequence[str], answers: Sequence[Answer]) -> None:
    parts = list(dict.fromkeys(path for answer in answers for path in parts_of(answer)))
    for path in fields if answers else ():
        if not any(has_part(answer, path) for answer in answers):
            known = f"; they have {first_few(parts, 12)}" if parts else ", and they are not JSON"
            hint = did_you_mean(path, parts) or known
            raise UserError(f"--field: the answers have no {path!r}{hint}")


def _choose_classes(survey: Survey, answers: list[Answer], fields: Sequence[str]) -> None:
    named = [one.case.class_name for one in survey.sample if "output" in one.answer]
    setup = TrialSetup(fields=list(fields))
    labels = [label_of(answer, setup) for answer in answers]
    if not answers:
        survey.classes = "auto"
    elif set(named) == {DEFAULT_CLASS}:
        survey.classes = "answer" if labels_repeat(labels) else "off"
    elif classes_follow_answers(zip(named, labels, strict=True)):
        survey.classes = "answer"
    else:
        survey.classes, parts = "field", [parts_of(answer) for answer in answers]
        for path in survey.parts:
            if classes_follow_answers(zip(named, (p.get(path, "") for p in parts), strict=True)):
                survey.classes, survey.class_path = "answer", path
                break


def survey_log(
    log: Path,
    given: Mapping | None = None,
    fields: Sequence[str] = (),
    seed: int = 0,
    *,
    needs_answer: bool = True,
) -> Survey:
    """`given` is what `--map` says. Raises `UserError` if no trial could be made of the log."""
    log, given = locate_log(log), given or {}
    proposal = _proposal(log, given)
    for by_request in (False, True):
        rows = indexed(log, proposal.mapping, by_request=by_request)
        survey = Survey(log.absolute(), proposal, by_request, len(rows))
        if _read(survey, rows, seed, needs_answer):
            break
    if not survey.sample:
        cause = " ".join(["no row holds a request with its answer.", *survey.notes()])
        if "no-answer" in survey.left_out.counts:
            cause += " Name the answer with --map output=COLUMN, or call a model with --baseline."
        raise UserError(cause, log)
    answers, values = survey.answers(), defaultdict(list)
    for answer in answers:
        for path, value in parts_of(answer).items():
            values[path].append(value)
    common = {path: found for path, found in values.items() if len(found) * 20 >= len(answers)}
    survey.parts = {path: one_line(found[0], 60) for path, found in common.items()}
    survey.free_text = [path for path, found in common.items() if _is_free_text(found)]
    survey.constant = [path for path, found in common.items() if len(set(found)) == 1]
    require_fields(fields, answers)
    if given.get("class") != "":
        _choose_classes(survey, answers, fields)
    return survey
