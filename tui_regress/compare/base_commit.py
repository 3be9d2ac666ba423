"""Hold a change to the suite that it started from, so that it cannot pass by editing its test.

Both sides run today's cases and checks. So a case that was removed, or that is graded
differently, may hide a loss, and nothing that was stored can say whether it does.
"""

from dataclasses import replace

import numpy as np

from tui_regress.compare.samples import FAIL, PASS, Partition, RunSamples, SideSamples


def as_if_lost(run: RunSamples, positions: list[int], absent: dict[str, int]) -> RunSamples:
    """The worst that the edits can hide: these cases are lost, and so many more by class."""
    added = [name for name, cases in absent.items() for _ in range(cases)]
    new_positions = len(run.ids) + np.arange(len(added))

    def with_status(side: SideSamples, status: int) -> SideSamples:
        own = side.samples
        grown = own.take(np.concatenate([np.arange(len(own)), np.zeros(len(added), np.int64)]))
        case = np.concatenate([own.case, new_positions])
        lost = np.isin(case, positions) | (case >= len(run.ids))
        statuses = np.where(lost, status, grown.status)
        return replace(side, samples=replace(grown, case=case, status=statuses))

    return RunSamples(
        ids=[*run.ids, *[""] * len(added)],
        classes=Partition.of([run.classes.names[at] for at in run.classes.of_case] + added),
        baseline=with_status(run.baseline, PASS),
        candidate=with_status(run.candidate, FAIL),
        planned_samples=np.concatenate([run.planned_samples, np.ones(len(added), np.int64)]),
        candidates=run.candidates,
    )
