"""The sign-flip test and the seeded bootstraps. The case is always the unit."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from tui_regress.stats.proportions import NORMAL, Interval, fair_coin, z_for

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Stratum = Mapping[float, float]
"""The number of a class's cases that have each difference."""

SEED = 0
RESAMPLES = 10_000
RATIO_RESAMPLES = 2_000
MOST_BLOCKS = 500
_DRAWS_AT_ONCE = 250_000


def _heads(tosses: int) -> tuple[int, Floats]:
    """The fewest heads whose chance does not underflow, and the chances from there on."""
    fewest = max(0, int(tosses / 2 - 19 * tosses**0.5))
    return fewest, np.array([fair_coin(n, tosses) for n in range(fewest, tosses - fewest + 1)])


def sign_flip_p(differences: Ints) -> float:
    """The exact two-sided chance of so uneven a sum, were each difference's sign a coin toss."""
    gains, losses = differences[differences > 0].sum(), -differences[differences < 0].sum()
    if gains == losses:
        return 1.0
    # chances[i] is the chance that the differences which come up positive add up to lowest + i.
    lowest, chances = 0, np.ones(1)
    sizes, counts = np.unique(np.abs(differences[differences != 0]), return_counts=True)
    for size, tosses in zip(sizes.tolist(), counts.tolist(), strict=True):
        fewest, weights = _heads(tosses)
        wider = np.zeros(len(chances) + size * (len(weights) - 1))
        for heads, weight in enumerate(weights):
            wider[heads * size : heads * size + len(chances)] += weight * chances
        possible = np.flatnonzero(wider)
        lowest += fewest * size + possible[0]
        chances = wider[possible[0] : possible[-1] + 1]
    return min(1.0, 2 * float(chances[: max(0, min(gains, losses) - lowest + 1)].sum()))


def _percentile_interval(values: Floats, alpha: float) -> Interval:
    low, high = np.quantile(values, [alpha / 2, 1 - alpha / 2])
    return float(low), float(high)


def _acceleration(strata: Sequence[Stratum]) -> float:
    """From each case's influence on the mean, which is its distance from its class's mean."""
    second = third = 0.0
    for stratum in strata:
        mean = sum(value * times for value, times in stratum.items()) / sum(stratum.values())
        for value, times in stratum.items():
            second += times * (value - mean) ** 2
            third += times * (value - mean) ** 3
    return float(third / (6 * second**1.5))


def bootstrap_difference(
    strata: Sequence[Stratum], alpha: float
) -> tuple[Interval, Interval | None]:
    """The percentile and BCa intervals of the change in pass rate, resampled within classes."""
    random = np.random.default_rng(SEED)
    net, total, observed = np.zeros(RESAMPLES), 0, 0.0
    for stratum in strata:
        values = sorted({-1.0, 1.0, 0.0, *stratum}, key=lambda value: (value == 0, value))
        counts = np.array([stratum.get(value, 0) for value in values], np.int64)
        cases, own = int(counts.sum()), float((counts * values).sum())
        if counts.max() < cases:
            net += (random.multinomial(cases, counts / cases, RESAMPLES) * values).sum(axis=1) - own
        total, observed = total + cases, observed + own
    net = net.round(6)  # So that a resample which equals the run is a tie.
    deltas = (observed + net) / total
    percentile = _percentile_interval(deltas, alpha)
    below = ((net < 0).mean() + (net <= 0).mean()) / 2
    if net.min() == net.max() or below in (0, 1):
        return percentile, None
    bias = NORMAL.inv_cdf(below)
    shifted = bias + z_for(alpha) * np.array([-1, 1])
    ends = bias + shifted / (1 - _acceleration(strata) * shifted)
    low, high = np.quantile(deltas, [NORMAL.cdf(end) for end in ends])
    return percentile, (float(low), float(high))


class CaseBootstrap:
    """Resamples of some cases, the same for both sides.

    Past `MOST_BLOCKS` cases, they are dealt at random into that many blocks, which are resampled
    in their place. That has the same spread, at a cost which no longer grows with the run.
    """

    def __init__(self, positions: Ints, total_cases: int):
        random = np.random.default_rng(SEED)
        self.blocks = min(len(positions), MOST_BLOCKS)
        self._block_of = np.zeros(total_cases, np.int64)
        self._block_of[positions] = random.permutation(len(positions)) % self.blocks
        self._weights = np.empty((RATIO_RESAMPLES, self.blocks), np.int16)
        for some in np.array_split(self._weights, 20):  # All the draws at once would take 4 MiB.
            drawn = random.integers(self.blocks, size=some.shape, dtype=np.int32)
            some[:] = [np.bincount(resample, minlength=self.blocks) for resample in drawn]

    def sums(self, cases: Ints, values: Floats | None = None) -> Floats:
        """Each resample's total of the values, each of which belongs to the case beside it."""
        by_block = np.bincount(self._block_of[cases], values, self.blocks).astype(float)
        # Not `@`: waking BLAS threads costs more than this small product.
        totals: Floats = np.einsum("rb,b->r", self._weights, by_block)
        return totals

    def quantiles(self, cases: Ints, values: Floats, share: float) -> Floats:
        """Each resample's quantile, interpolated. Only values that could be it are visited."""
        order = np.argsort(values)
        cases, values = cases[order], values[order]
        most_in_a_case = int(np.bincount(cases).max())
        spread = (len(values) * share * (1 - share) * most_in_a_case) ** 0.5
        reach = int(8 * spread) + 20 * most_in_a_case
        centre = int(len(values) * share)
        start = max(0, centre - reach)
        near = values[start : centre + reach]
        blocks = self._block_of[cases[start : centre + reach]]
        rank = (self.sums(cases) - 1) * share - self.sums(cases[:start])

        def chunks() -> Iterator[Floats]:
            step = max(1, _DRAWS_AT_ONCE // len(near))
            for first in range(0, RATIO_RESAMPLES, step):
                wanted = rank[first : first + step]
                seen = self._weights[first : first + step, blocks].cumsum(axis=1, dtype=np.int32)
                below, above = (
                    near[np.minimum((seen <= whole[:, None]).sum(axis=1), len(near) - 1)]
                    for whole in (np.floor(wanted), np.ceil(wanted))
                )
                yield below + (above - below) * (wanted % 1)

        return np.concatenate(list(chunks()))


def ratio_interval(candidate: Floats, baseline: Floats, alpha: float) -> Interval | None:
    """Over paired resamples. None when too many of them have no finite ratio."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.where(candidate == baseline, 1.0, candidate / baseline)
        low, high = _percentile_interval(np.where(np.isnan(ratios), np.inf, ratios), alpha)
    return (low, high) if np.isfinite([low, high]).all() else None
