"""Which of a suite's cases a run takes, and in what order."""

import random
from collections.abc import Iterable

from tui_regress.records import Case


def _positions_by_class(cases: list[Case]) -> Iterable[list[int]]:
    by_class: dict[str, list[int]] = {}
    for position, case in enumerate(cases):
        by_class.setdefault(case.class_name, []).append(position)
    return by_class.values()


def across_classes(cases: list[Case]) -> list[int]:
    """Every position, mixed so that a run's figures so far never describe one class alone."""
    ranked = [
        (n / len(positions), at)
        for positions in _positions_by_class(cases)
        for n, at in enumerate(positions)
    ]
    return [at for _, at in sorted(ranked)]


def draw(cases: list[Case], size: int, seed: int) -> list[Case]:
    """A seeded sample in suite order: one case of each class first, then in proportion."""
    rng = random.Random(seed)
    ranked = []
    for positions in _positions_by_class(cases):
        rng.shuffle(positions)
        ranked += [(n / len(positions), rng.random(), at) for n, at in enumerate(positions)]
    return [cases[position] for position in sorted(at for *_, at in sorted(ranked)[:size])]


def shard_of(cases: list[Case], number: int, shards: int) -> list[Case]:
    """Dealt like cards, so that every shard gets its share of each class."""
    return cases[number - 1 :: shards]


def position_before_sharding(position: int, number: int, shards: int) -> int:
    return position * shards + number - 1
