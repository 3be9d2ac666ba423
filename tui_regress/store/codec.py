"""Records to columns and back. All text passes `clean` on its way into a run file."""

import json
import re
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any

from tui_regress import keys
from tui_regress.checks.causes import describe, read_cause
from tui_regress.records import Answer, Cause, CheckResult, Grade, Scale, Step, Usage

_SURROGATE = re.compile("[\ud800-\udfff]")
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_NOT_FIGURES = ("output", "steps", "retrieved", "masked")
ANSWER_FIGURES = [f.name for f in fields(Answer) if f.name not in _NOT_FIGURES]
_figures_of = attrgetter(*ANSWER_FIGURES)
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str)


@dataclass(slots=True)
class Sample:
    """A stored answer with its grade, which is None until grading has finished."""

    id: int
    side: int
    position: int
    sample: int
    at: float
    answer: Answer
    grade: Grade | None


def clean(text: str) -> str:
    """Without keys, and without lone surrogates, which SQLite cannot encode."""
    text = keys.redact(text)
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def to_json(value: Any) -> str:
    if value == []:
        return "[]"
    text = _ENCODER.encode(value)
    if clean(text) == text:
        return text
    # Only inside strings: a key made of digits can also be part of a number.
    return _JSON_STRING.sub(lambda string: _ENCODER.encode(clean(json.loads(string[0]))), text)


def secrets_in(value: Any) -> dict[str, str]:
    """Those that `to_json` masks, which it does in strings alone."""
    text = _ENCODER.encode(value)
    return keys.secrets_in(text) and keys.secrets_in(" ".join(_JSON_STRING.findall(text)))


def hidden_variables(value: Any) -> set[str]:
    """The variables whose values are in `value`, and would be stored as `${NAME}`."""
    return set(secrets_in(value))


def masked_in(answer: Answer) -> dict[str, str]:
    # The output can be long and is usually a step too, so it is searched once, as it stands.
    steps = [(step.text != answer.output and step.text, step.arguments) for step in answer.steps]
    return answer.masked | keys.secrets_in(answer.output) | secrets_in([steps, answer.retrieved])


def optional_json(value: Any) -> str | None:
    return None if value is None else to_json(value)


def answer_figures(answer: Answer) -> list[Any]:
    return [clean(value) if isinstance(value, str) else value for value in _figures_of(answer)]


def _set_fields(record: Step | Usage | CheckResult | Cause) -> dict[str, Any]:
    return {
        name: value for name in record.__slots__ if (value := getattr(record, name)) is not None
    }


def steps_json(answer: Answer) -> str:
    """A text step that is the whole output is stored without its text, to halve the file."""
    rows = []
    for step in answer.steps:
        row = _set_fields(step)
        if step.usage:
            row["usage"] = _set_fields(step.usage)
        if step.kind == "text" and step.text == answer.output:
            del row["text"]
        rows.append(row)
    return to_json(rows)


def read_steps(steps: str, output: str) -> list[Step]:
    rows = json.loads(steps)
    for row in rows:
        row.setdefault("text", output)
        if "usage" in row:
            row["usage"] = Usage(**row["usage"])
    return [Step(**row) for row in rows]


def _cause_fields(cause: Cause | None) -> dict[str, Any] | None:
    return _set_fields(cause) if cause else None


def _result_fields(result: CheckResult) -> dict[str, Any]:
    row = _set_fields(result) | {"cause": _cause_fields(result.cause)}
    if result.decides:
        del row["decides"]
    return row


def grade_columns(grade: Grade) -> tuple[str, str, str, str]:
    """The status, cause, reason and results."""
    results = list(map(_result_fields, grade.results))
    cause = optional_json(_cause_fields(grade.cause)) or ""
    return grade.status, cause, clean(grade.reason), to_json(results)


def stored_cause(stored: str | dict[str, Any] | None) -> Cause | None:
    """From the `cause` column or a result. Grades from format 1 hold a cause's words."""
    if isinstance(stored, str) and not stored.startswith('{"kind":"'):
        return read_cause(stored)
    found = json.loads(stored) if isinstance(stored, str) else stored
    return Cause(**found) if found else None


def cause_words(stored: str) -> str:
    return describe(stored_cause(stored))


def _read_result(row: dict[str, Any]) -> CheckResult:
    row["cause"] = stored_cause(row.get("cause"))
    row["scale"] = Scale(*row["scale"]) if "scale" in row else None
    return CheckResult(**row)


def read_results(stored: str) -> list[CheckResult]:
    return list(map(_read_result, json.loads(stored)))


SAMPLE_QUERY = f"""
    SELECT a.id, a.side, a.position, a.sample, a.at, t.output, t.steps, t.retrieved, m.secrets,
           g.status, g.reason, g.cause, g.results, {", ".join(f"a.{n}" for n in ANSWER_FIGURES)}
    FROM current_answers a JOIN texts t ON t.answer = a.id
    LEFT JOIN current_grades g ON g.answer = a.id LEFT JOIN masks m ON m.answer = a.id
"""


def read_sample(row: tuple[Any, ...]) -> Sample:
    answer_id, side, position, sample, at, output, steps, retrieved, secrets = row[:9]
    status, reason, cause, results = row[9:13]
    answer = Answer(
        output,
        read_steps(steps, output),
        retrieved=retrieved and json.loads(retrieved),
        masked=json.loads(secrets) if secrets else {},
        **dict(zip(ANSWER_FIGURES, row[13:], strict=True)),
    )
    answer.cached = bool(answer.cached)
    grade = status and Grade(status, reason, stored_cause(cause), read_results(results))
    return Sample(answer_id, side, position, sample, at, answer, grade)
