import math
import random
from dataclasses import replace
from itertools import combinations
from statistics import fmean

import pytest
from scipy import stats

from benchmarks.canary_simulation import Scenario, users_until_rollback
from tui_regress.rollout.canary.evidence import block_log_ratio
from tui_regress.rollout.canary.watch import ROUND_REQUESTS, Limits, ServedRequest, Watch

pytestmark = pytest.mark.slow


def test_a_block_is_a_fair_bet_over_every_assignment():
    scores = [0, 1, 1, 0.25, 0, -0.7, 2, 0]
    factors = [
        math.exp(
            block_log_ratio(
                [score for user, score in enumerate(scores) if user not in chosen],
                [scores[user] for user in chosen],
                1.6,
            )
        )
        for chosen in combinations(range(8), 3)
    ]
    assert fmean(factors) == pytest.approx(1)


def test_yes_or_no_scores_give_fishers_likelihood_ratio():
    tilted = stats.nchypergeom_fisher(20, 5, 6, math.exp(0.8)).pmf(3)
    expected = math.log(tilted / stats.hypergeom(20, 5, 6).pmf(3))
    assert block_log_ratio([1] * 2 + [0] * 12, [1] * 3 + [0] * 3, 0.8) == pytest.approx(expected)


@pytest.mark.slow
def test_a_ten_point_drop_is_caught_and_a_healthy_candidate_is_not():
    healthy = Scenario("healthy", 40, 2000)

    def rollbacks(scenario):
        return sum(users_until_rollback(scenario, seed) is not None for seed in range(40))

    assert rollbacks(replace(healthy, pass_rate=0.8)) >= 36
    assert rollbacks(healthy) <= 2


def watched(requests, **limits):
    watch = Watch(Limits(**limits))
    for request in requests:
        watch.add(request)
    return watch


def breached(watch):
    return [r.metric for r in watch.breach.readings() if r.breached] if watch.breach else []


def test_one_busy_user_counts_once():
    def requests():
        for user in range(600):
            yield ServedRequest(str(user), int(user % 4 == 0), error=False)
            yield from [ServedRequest("busy", 1, error=True)] * 5

    watch = watched(requests())
    assert not watch.breach
    assert watch.whole.readings()[0].candidate < 0.01


def test_a_failure_later_in_a_visit_counts():
    visits = ((str(user), int(user % 4 == 0), turn) for user in range(400) for turn in range(3))
    requests = (ServedRequest(user, arm, False, bool(arm and turn)) for user, arm, turn in visits)
    assert breached(watched(requests)) == ["checks"]


def test_a_fault_that_begins_after_every_user_was_counted_is_caught():
    def requests():
        for number in range(3 * ROUND_REQUESTS):
            arm = int(number % 4 == 0)
            yield ServedRequest(str(number % 400), arm, error=bool(arm) and number > 7000)

    watch = watched(requests())
    assert watch.breach is watch.recent
    assert breached(watch) == ["errors"]


@pytest.mark.parametrize(
    ("cost", "latency", "limits", "expected"),
    [
        (3, 3, {}, []),
        (1.4, 1.4, {"max_cost_increase": 0.5, "max_p95_increase": 0.5}, []),
        (2, 1, {"max_cost_increase": 0.5, "max_p95_increase": 0.5}, ["cost"]),
        (1, 2.5, {"max_cost_increase": 0.5, "max_p95_increase": 0.5}, ["latency"]),
    ],
)
def test_cost_and_latency_breach_only_past_a_budget(cost, latency, limits, expected):
    rng = random.Random(1)
    arms = [int(rng.random() < 0.25) for _ in range(1500)]
    requests = (
        ServedRequest(
            str(n), arm, False, False, *(rng.uniform(1, 2) * f**arm for f in (cost, latency))
        )
        for n, arm in enumerate(arms)
    )
    assert breached(watched(requests, **limits)) == expected


def test_a_drop_within_max_drop_or_a_better_candidate_is_left_running():
    def requests(worse_arm):
        for user in range(3000):
            arm = int(user % 4 == 0)
            yield ServedRequest(str(user), arm, False, arm == worse_arm and user % 7 == 0)

    assert breached(watched(requests(1))) == ["checks"]
    assert not watched(requests(1), max_drop=0.3).breach
    assert not watched(requests(0)).breach
