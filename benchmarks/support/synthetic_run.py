"""Seeded, finished run files of any size, stored in the current home. No model is called."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tui_regress.records import Answer, Case, Cause, CheckResult, Grade
from tui_regress.store.plan import Plan
from tui_regress.store.runfile import RunFile
from tui_regress.suite.schema import SuiteSpec
from tui_regress.suite.sides import resolve_side

LABELS = ("refund", "cancel", "invoice", "shipping", "login", "upgrade", "privacy", "other")
LANGUAGES = ("en", "en", "de", "ja")
_WORDS = "the order was sent on time and we have asked our team to look at your account".split()  # noqa: SIM905


@dataclass(frozen=True)
class Shape:
    cases: int
    lost: float = 0.06
    gained: float = 0.03
    both_fail: float = 0.08
    samples: int = 1
    words: int = 40
    """The length of an answer."""
    seed: int = 0


def _case(number: int) -> Case:
    label = LABELS[number % len(LABELS)]
    question = f"Ticket {number:06d}: a customer writes about {label}. Which team should answer?"
    fields = {"language": LANGUAGES[number // len(LABELS) % len(LANGUAGES)]}
    return Case(f"case-{number:06d}", label, question, expected=label, fields=fields)


def _answers(shape: Shape) -> Iterator[tuple[int, int, int, Answer, Grade]]:
    rng = random.Random(shape.seed)
    both_pass = 1 - shape.lost - shape.gained - shape.both_fail
    outcomes = [(True, False), (False, True), (False, False), (True, True)]
    weights = [shape.lost, shape.gained, shape.both_fail, both_pass]
    for position, passes in enumerate(rng.choices(outcomes, weights, k=shape.cases)):
        wanted = LABELS[position % len(LABELS)]
        words = rng.choices(_WORDS, k=shape.words)
        for side, passed in enumerate(passes):
            for sample in range(shape.samples):
                given = wanted if passed else LABELS[(position + rng.randint(1, 2)) % len(LABELS)]
                words[rng.randrange(len(words))] = rng.choice(_WORDS)
                answer = Answer(
                    f"{' '.join(words)}.\nAnswer: {given}",
                    stop="end",
                    input_tokens=30,
                    output_tokens=shape.words,
                    cost_usd=rng.uniform(0.0008, 0.0012) * (1 - 0.3 * side),
                    latency_ms=rng.lognormvariate(6.5 - 0.2 * side, 0.4),
                )
                reason = f'expected "{wanted}", got "{given}"'
                if passed:
                    grade = Grade("pass", results=[CheckResult("equals", "pass", reason)])
                else:
                    cause = Cause("mismatch", expected=wanted, got=given)
                    result = CheckResult("equals", "fail", reason, cause)
                    grade = Grade("fail", reason, cause, [result])
                yield side, position, sample, answer, grade


def make_run(shape: Shape) -> Path:
    """The run has not been reviewed yet, so the first review of it works out its figures."""
    checks = [{"type": "equals", "extract": r"Answer: (\w+)"}]
    spec = SuiteSpec(name=f"synthetic-{shape.cases}", samples=shape.samples, checks=checks)
    sides = [
        resolve_side(spec, "recorded:old", "baseline", None),
        resolve_side(spec, "recorded:new", "candidate", None),
    ]
    plan = Plan(suite_name=spec.name, sides=sides, samples=shape.samples)
    with RunFile.create(plan, spec, map(_case, range(shape.cases))) as run:
        with run.writing():
            for stored in _answers(shape):
                run.add_answer(*stored)
        run.end()
        return run.path


def write_results(shape: Shape, folder: Path, *, whole: bool = False) -> tuple[Path, Path]:
    """The same answers as two results files. `whole` adds the questions and the grades' reasons."""
    paths = folder / f"old-{shape.cases}.jsonl", folder / f"new-{shape.cases}.jsonl"
    with paths[0].open("w", encoding="utf-8") as old, paths[1].open("w", encoding="utf-8") as new:
        samples = []
        for side, position, sample, answer, grade in _answers(shape):
            figures = {"latency_ms": answer.latency_ms, "cost_usd": answer.cost_usd}
            if whole:
                figures |= {"reason": grade.reason, "cause": grade.reason}
            samples.append({"passed": grade.status == "pass", "output": answer.output, **figures})
            if sample == shape.samples - 1:
                case = _case(position)
                row = {"id": case.id, "failure_class": case.class_name, "samples": samples}
                row |= {"input": case.input, "expected": case.expected} if whole else {}
                print(json.dumps(row), file=(old, new)[side])
                samples = []
    return paths
