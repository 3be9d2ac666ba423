"""Join the shards of one run into a run of its own."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from tui_regress.errors import UserError
from tui_regress.records import Case, StopReason
from tui_regress.run.control import options_of
from tui_regress.run.prepare import SHARD_ONLY
from tui_regress.run.selection import position_before_sharding
from tui_regress.store import batches, pending
from tui_regress.store.plan import now
from tui_regress.store.runfile import RunFile


def _shard(run: RunFile) -> tuple[int, int]:
    shard = options_of(run).shard if run.plan.kind == "run" else None
    if shard is None:
        raise UserError("this run is not a shard; shards come from `run --shard I/N`", run.path)
    if run.state == "running":
        raise UserError("this shard is still running", run.path)
    if any(later.route == "cases" for later in run.rounds()):
        raise UserError("this shard has gained cases, so it no longer fits the others", run.path)
    return shard


def _likeness(run: RunFile) -> dict[str, object]:
    """What shards of one run share. Paths do not count: each job has its own checkout."""
    plan, options, spec = run.plan, options_of(run), run.spec()
    return {
        "suite": (plan.suite_name, plan.suite_hash),
        "number of shards": _shard(run)[1],
        "set of models or their settings": [
            (side.role, side.settings, side.toolset) for side in plan.sides
        ],
        "baseline commit": plan.base,
        "number of samples": [plan.samples, *(later.samples for later in run.rounds())],
        "gate": (plan.gate_hash, spec.gate),
        "set of checks": (spec.checks, spec.judge),
        "choice of cases": (options.limit, options.seed, plan.exploratory),
        "--batch setting": options.batch,
        "stored baseline": options.baseline_from,
    }


def _check(runs: list[RunFile]) -> None:
    first = _likeness(runs[0])
    for run in runs[1:]:
        for name, value in _likeness(run).items():
            if value != first[name]:
                raise UserError(f"this shard has another {name} than {runs[0].path}", run.path)
    shards = _shard(runs[0])[1]
    given = Counter(_shard(run)[0] for run in runs)
    if repeated := [f"{n}/{shards}" for n, times in sorted(given.items()) if times > 1]:
        raise UserError(f"shard {', '.join(repeated)} is given more than once")
    if missing := [f"{n}/{shards}" for n in range(1, shards + 1) if n not in given]:
        raise UserError(f"shard {', '.join(missing)} is missing")


def _copy(shard: RunFile, merged: RunFile) -> None:
    number, shards = _shard(shard)
    moved = partial(position_before_sharding, number=number, shards=shards)
    for one in shard.all_samples():
        merged.add_answer(one.side, moved(one.position), one.sample, one.answer, one.grade)
    for side, position in sorted({place[:2] for place, _ in pending.judged_pairs(shard)}):
        for sample, verdict in shard.pair_grades(side, position):
            merged.add_pair_grade(side, moved(position), sample, verdict)
    for side in range(len(shard.plan.sides)):
        pending.add_missed_faults(merged, side, pending.missed_faults(shard, side))
    pending.copy_turns(shard, merged, moved)
    batches.copy(shard, merged, moved)
    for notice in shard.notices:
        merged.add_notice(notice)


def _joined_stop(runs: Sequence[RunFile]) -> StopReason | None:
    stops = {_shard(run)[0]: stop for run in runs if (stop := run.stop_reason)}
    if not stops:
        return None
    # These need more than a plain resume, so they set the remedy.
    pressing = (stop for stop in stops.values() if stop.kind in ("rejected", "spend-cap", "outage"))
    chosen = next(pressing, stops[min(stops)])
    detail = "; ".join(f"shard {number}: {stop.detail}" for number, stop in stops.items())
    return StopReason(chosen.kind, detail, chosen.advice)


def merge(paths: Sequence[Path]) -> Path:
    """The shards stay as they are. If one stopped short, the merged run can be resumed."""
    with ExitStack() as stack:
        runs = [stack.enter_context(RunFile(path)) for path in paths]
        _check(runs)
        first = runs[0]
        cases: dict[int, Case] = {}
        for run in runs:
            shard = _shard(run)
            cases |= {position_before_sharding(at, *shard): case for at, case in run.cases()}
        caps = [options_of(run).max_spend for run in runs]
        cap = None if None in caps else sum(filter(None, caps))
        has_gaps = any(options_of(run).baseline_has_gaps for run in runs)
        plan = first.plan.model_copy(
            update={
                "created_at": now(),
                "exploratory": None
                if first.plan.exploratory == SHARD_ONLY
                else first.plan.exploratory,
                "options": first.plan.options
                | {"shard": None, "max_spend": cap, "baseline_has_gaps": has_gaps},
            }
        )

        def fill(merged: RunFile) -> None:
            for later in first.rounds():
                merged.add_round(samples=later.samples)
            for run in runs:
                _copy(run, merged)
            if edits := [edit for run in runs for edit in run.edits()]:
                merged.add_revision("merge", first.spec(), edits)
            merged.set("first_requests", first.get("first_requests"))
            merged.end(_joined_stop(runs))

        with RunFile.create(
            plan, first.spec(), [cases[at] for at in sorted(cases)], fill
        ) as merged:
            return merged.path
