"""Which of a suite's cases a run takes."""

import random

from tui_regress.records import Case


def draw(cases: list[Case], size: int, seed: int) -> list[Case]:
    """A seeded sample in suite order: one case of each class first, then in proportion."""
    rng = random.Random(seed)
    by_class: dict[str, list[int]] = {}
    for position, case in enumerate(cases):
        by_class.setdefault(case.class_name, []).append(position)
    ranked = []
    for positions in by_class.values():
        rng.shuffle(positions)
        ranked += [(n / len(positions), rng.random(), at) for n, at in enumerate(positions)]
    return [cases[position] for position in sorted(at for *_, at in sorted(ranked)[:size])]


def shard_of(cases: list[Case], number: int, shards: int) -> list[Case]:
    """Dealt like cards, so that every shard gets its share of each class."""
    return cases[number - 1 :: shards]


def position_before_sharding(position: int, number: int, shards: int) -> int:
    return position * shards + number - 1
