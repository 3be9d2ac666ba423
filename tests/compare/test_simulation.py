"""A quick version of the simulation whose full table is in docs/methods.md."""

import pytest

from benchmarks import verdict_simulation as simulation
from benchmarks.support.simulated import without_what_decides_nothing

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def verdicts_alone():
    with without_what_decides_nothing():
        yield


@pytest.mark.parametrize("shape", [(1, 300, 1), (4, 60, 5)])
def test_an_unchanged_noisy_system_is_rarely_blocked_or_stopped(shape):
    false_no_go, false_stop, _ = simulation.unchanged_system(*shape, runs=200)
    assert false_no_go <= 0.05
    assert false_stop <= 0.05


@pytest.mark.parametrize("cases", [20, 50, 200, 1000])
def test_a_drop_equal_to_the_tolerance_rarely_goes_ahead(cases):
    assert simulation.false_go(cases, gained_share=0.01, runs=3000) <= 0.035


def test_a_clearly_worse_candidate_stops_early():
    median, stopped = simulation.early_stop(runs=200)
    assert median < 300
    assert stopped > 0.9


def test_baseline_errors_do_not_hide_a_drop():
    verdicts, naive = simulation.with_errors(0.07, 0.02, side=0, error_rate=0.03, runs=60)
    assert verdicts["no-go"] >= 58 > naive["no-go"]


def test_candidate_errors_do_not_fake_a_drop():
    verdicts, naive = simulation.with_errors(0.005, 0.005, side=1, error_rate=0.01, runs=60)
    assert verdicts["no-go"] <= 3 < naive["no-go"]
