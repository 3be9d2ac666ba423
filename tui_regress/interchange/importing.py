"""Store results that exist already as a run, so that they are reviewed like any other."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from tui_regress.calls.options import checked_options
from tui_regress.errors import Faults, UserError
from tui_regress.interchange.imported import Extras, ReadOptions
from tui_regress.interchange.pairing import choose_sides, pair_cases
from tui_regress.interchange.sources import Source, read_sources
from tui_regress.records import Case, Measure
from tui_regress.store import bulk, notes
from tui_regress.store.plan import BASELINE, Plan
from tui_regress.store.runfile import RunFile
from tui_regress.suite.load import load_settings, threshold_faults
from tui_regress.suite.locate import TomlFile
from tui_regress.suite.schema import Gate, Model, SuiteSpec
from tui_regress.suite.sides import Side
from tui_regress.suite.suite import Suite, gate_hash

_BATCH_ANSWERS = 2000
_BATCH_CHARACTERS = 8_000_000


def _sides(sources: Sequence[Source]) -> list[Side]:
    names = [source.name for source in sources]
    if len(set(names)) < len(names):
        # Such as old/results.jsonl and new/results.jsonl, or one model on two days.
        paths = [str(source.path.absolute()) for source in sources]
        names = [os.path.relpath(path, os.path.commonpath(paths)) for path in paths]
    if len(set(names)) < len(names):
        names = [f"{source.name} #{number}" for number, source in enumerate(sources, 1)]
    return [
        Side(
            name=name,
            role="baseline" if number == BASELINE else "candidate",
            settings=Model(id=source.column.model or name),
        )
        for number, (name, source) in enumerate(zip(names, sources, strict=True))
    ]


def _refuse_stray_thresholds(suite: Suite, classes: set[str]) -> None:
    if suite.path and (faults := list(threshold_faults(suite.spec.gate, classes))):
        file = TomlFile.read(suite.path)
        raise Faults([file.fault(cause, keys) for keys, cause in faults])


def _gate(given: Gate | None, sources: Sequence[Source]) -> tuple[Gate, list[str]]:
    """The suite's gate, or else the one that came with an export; and what reports must say."""
    exported = [(s.remarks.gate, s.path) for s in sources if s.remarks.gate is not None]
    if not exported:
        return given or Gate(), []
    gate = given or exported[0][0]
    other = next((path for own, path in exported if own != gate), None)
    if other and not given:
        cause = f"its run had another gate than {exported[0][1].name}'s; give one with --suite"
        raise UserError(cause, other)
    if other:
        return gate, [f"The gate is the suite's, and not the one that {other.name} was run under."]
    unusual = not given and gate != Gate()
    return gate, [f"The gate came with {exported[0][1].name}."] if unusual else []


def _store_extras(run: RunFile, side: int, position: int, extras: Extras) -> None:
    for sample, grade in extras.pairwise:
        run.add_pair_grade(side, position, sample, grade)
    if extras.explanation:
        notes.explain(run, side, [position], extras.explanation)


def _store(run: RunFile, sources: Sequence[Source], ids: list[str], limit: int | None) -> None:
    cases: list[Case] = []
    answers: list[tuple[tuple[int, int, int], bulk.Encoded]] = []
    characters = 0
    for position, case_id in enumerate(ids):
        merged: dict[str, Any] = {}
        for side, source in enumerate(sources):
            row, samples, extras, size = source.load(case_id)
            merged = row | merged
            answers += (((side, position, n), sample) for n, sample in enumerate(samples[:limit]))
            characters += size
            if extras and side != BASELINE:
                _store_extras(run, side, position, extras)
        cases.append(Case.from_row(merged))
        full = len(answers) >= _BATCH_ANSWERS or characters >= _BATCH_CHARACTERS
        if full or position == len(ids) - 1:
            run.add_cases(cases)
            bulk.add_answers(run, answers)
            cases, answers, characters = [], [], 0


def import_results(
    paths: Sequence[Path],
    *,
    suite: str | Path | None = None,
    intersect: bool = False,
    samples: int | None = None,
    measure: Measure | None = None,
    baseline: str | None = None,
    candidate: str | None = None,
    options: ReadOptions | None = None,
) -> RunFile:
    """`paths` are the baseline's file and the candidates', or one file that holds every side."""
    if samples is not None and samples < 1:
        raise UserError("--samples must be 1 or more")
    chosen = checked_options({"measure": measure})
    settings = load_settings(suite) if suite is not None else Suite(SuiteSpec(), [])
    reading = replace(options or ReadOptions(), gated_scores=frozenset(settings.spec.gate.scores))
    with ExitStack() as spools:  # One per file, so that each is read back mostly in order.
        files = [
            read_sources(path, reading, spools.enter_context(tempfile.TemporaryFile()))
            for path in paths
        ]
        sources = choose_sides(files, baseline, candidate)
        ids, notices = pair_cases(sources, intersect=intersect, samples=samples)
        _refuse_stray_thresholds(settings, {sources[0].entries[i].class_name for i in ids})
        gate, about_gate = _gate(None if suite is None else settings.spec.gate, sources)
        gate = gate.with_measure(chosen.measure)
        most = max(source.entries[i].samples for source in sources for i in ids)
        if most == 0:
            raise UserError("every sample list is empty, so there is nothing to compare", paths[0])
        remarks = [source.remarks for source in sources]
        name = settings.spec.name or remarks[0].name or "compare"
        # Cases are seldom missing at random: a file that was cut off lacks its last classes.
        held = len({case_id for source in sources for case_id in source.entries})
        partial = f"only {len(ids):,} of {held:,} cases are compared" if len(ids) < held else None
        plan = Plan(
            kind="compare",
            suite_name=name,
            suite_path=settings.path,
            gate_hash=gate_hash(gate),
            sides=_sides(sources),
            samples=min(most, samples or most),
            exploratory=next(filter(None, [*(r.exploratory for r in remarks), partial]), None),
            replay=True,
            options=chosen.model_dump(exclude_defaults=True),
        )

        def fill(run: RunFile) -> None:
            _store(run, sources, ids, samples)
            for notice in [
                *notices,
                *about_gate,
                *(n for remark in remarks for n in remark.notices),
            ]:
                run.add_notice(notice)
            run.end()

        # Only the gate: the suite's checks and judge had no part in these grades.
        return RunFile.create(plan, SuiteSpec(name=name, gate=gate), [], fill)
