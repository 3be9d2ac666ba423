"""A test of "the candidate is worse" that stays valid however often it is looked at.

Users arrive in small blocks. If the arm makes no difference, every way of choosing a block's
candidate users was equally likely, so `exp(tilt × their total score)`, divided by its mean over
those choices, has expectation 1. The product over blocks is a martingale, and by Ville's
inequality it ever reaches 1/alpha with probability at most alpha. Comparing only within a block
also cancels whatever hits both arms at once, and needs no knowledge of the share.
"""

import math
from collections.abc import Sequence

# Tilts are log odds ratios for a yes-or-no score. The weights favour about a doubling of the odds.
_WEIGHT_BY_TILT = {0.1: 0.05, 0.2: 0.1, 0.4: 0.2, 0.8: 0.3, 1.6: 0.2, 3.2: 0.1, 6.4: 0.05}


def block_log_ratio(baseline: Sequence[float], candidate: Sequence[float], tilt: float) -> float:
    """One block's factor, as a logarithm. A higher score is a worse outcome."""
    chosen = len(candidate)
    # sums[k] adds up, over every k users seen so far, the product of their weights.
    sums = [1.0] + [0.0] * chosen
    for score in (*baseline, *candidate):
        weight = math.exp(tilt * score)
        for size in range(chosen, 0, -1):
            sums[size] += sums[size - 1] * weight
    choices = math.comb(len(baseline) + chosen, chosen)
    return tilt * sum(candidate) - math.log(sums[chosen] / choices)


class Evidence:
    def __init__(self) -> None:
        self._log_ratios = dict.fromkeys(_WEIGHT_BY_TILT, 0.0)

    def add_block(self, baseline: Sequence[float], candidate: Sequence[float]) -> None:
        if baseline and candidate and len({*baseline, *candidate}) > 1:
            for tilt in self._log_ratios:
                self._log_ratios[tilt] += block_log_ratio(baseline, candidate, tilt)

    @property
    def log_value(self) -> float:
        top = max(self._log_ratios.values())
        terms = (_WEIGHT_BY_TILT[t] * math.exp(log - top) for t, log in self._log_ratios.items())
        return top + math.log(sum(terms))
