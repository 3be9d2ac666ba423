"""What the run's own samples say about each route."""

import numpy as np
import pytest

from benchmarks import settling
from benchmarks.support.simulated import without_what_decides_nothing
from tests.compare.test_mean import MEAN, shares
from tests.compare.test_verdict_table import run, verdict_on
from tui_regress.compare.figures import measure
from tui_regress.compare.outlook import Outlook
from tui_regress.run.settle.offers import Offer, Offers
from tui_regress.suite.schema import Gate


def outlook(samples):
    return Outlook(samples, measure(samples, MEAN), MEAN)


def test_more_samples_help_with_noise_and_not_with_real_differences():
    noisy = outlook(shares((4, 2, 30), (2, 4, 28), (3, 3, 62), (5, 5, 180)))
    different = outlook(shares((5, 0, 9), (0, 5, 9), (5, 5, 282)))
    assert (noisy.noise_share(), different.noise_share()) == (1, 0)
    assert noisy.with_samples(20).likeliest > 0.75
    assert different.with_samples(20).likeliest == 0
    assert outlook(run(282, 9, 9)).noise_share() is None


def test_like_runs_give_ranges_that_overlap():
    ranges = [verdict_on(run(280, lost, 20 - lost)).more_cases_range for lost in (9, 10, 12)]
    assert max(one.even_chance for one in ranges) < min(one.four_in_five for one in ranges)


def test_without_a_tolerance_it_takes_far_more_cases():
    usual, strict = (verdict_on(run(280, 10, 10), Gate(tolerance=t)) for t in (0.02, 0))
    assert strict.more_cases_needed > 2 * usual.more_cases_needed


def test_the_route_that_takes_least_of_a_persons_time_is_selected():
    samples = Offer("samples", calls=(9000, 9000), reviews=(0, 0), chance=(0.1, 0.3))
    cases = Offer("cases", calls=(900, 2000), reviews=(450, 1000), chance=(0.5, 0.8), sensible=True)
    trial = Offer("trial", calls=(1000, 3000), reviews=(50, 150), chance=(0.5, 0.8), sensible=True)
    assert Offers([samples, cases, trial], 0.1, 2, False).selected == trial
    assert Offers([samples, Offer("trial", "no")], 0.1, 2, False).selected == samples


@pytest.mark.slow
def test_the_chances_come_true_in_simulation():
    with without_what_decides_nothing():
        found = settling.forecasts(40)
    for pairs in found.values():
        given, happened = np.mean(pairs, axis=0)
        assert given == pytest.approx(happened, abs=0.2)
