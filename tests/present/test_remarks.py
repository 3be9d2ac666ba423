"""Each kind of reason, from figures that lead to it, and the words that it gets."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from tests.compare.test_verdict_table import metered, run, run_with, verdict_on
from tui_regress.compare.figures import measure
from tui_regress.compare.judge_evidence import CorrectedDifference, JudgeEvidence, JudgeStanding
from tui_regress.compare.linked import settled_by, without_its_link
from tui_regress.compare.reasons import ReasonKind
from tui_regress.compare.result import Circumstances, Reviewed
from tui_regress.compare.samples import (
    ERROR,
    FAIL,
    PASS,
    UNGRADED,
    PlacedScores,
    Preferences,
    ScoreSamples,
)
from tui_regress.compare.trial import TrialCase, TrialCount, standing_of_count
from tui_regress.compare.trial_figures import measure_trial
from tui_regress.compare.verdict import decide
from tui_regress.present.remarks import words
from tui_regress.records import UNIT_SCALE, StopReason
from tui_regress.store.plan import now
from tui_regress.suite.schema import Gate
from tui_regress.tui import keymap

BAD = JudgeStanding("tone (judge)", "measured", -0.1, 100, check="tone")
UNLABELLED = JudgeStanding("tone (judge)", "unmeasured", next_step="label", check="tone")


def half_done(**given):
    whole = run(60, 40)
    half = replace(whole.candidate, samples=whole.candidate.samples.take(np.arange(50, 100)))
    return verdict_on(replace(whole, candidate=half), **given)


def preferring(losses, wins, ungraded=0):
    counts = [losses, wins, ungraded, 400 - losses - wins - ungraded]
    unusable = np.repeat([False, False, True, False], counts)
    preferences = Preferences(np.repeat([-1, 1, 0, 0], counts), ~unusable, unusable)
    return verdict_on(run(400, classes=2, preferences=preferences))


def untrusted(*corrected):
    evidence = JudgeEvidence([BAD], CorrectedDifference(*corrected, 50) if corrected else None)
    return {"judge": evidence, "trusted_figures": measure(run(300), Gate())}


def scoring(cases, after, gated="tone", **given):
    plain = run(cases, classes=2, cannot_fail=list(range(cases)))
    sides = (PlacedScores(plain.baseline.samples.place, np.full(cases, n)) for n in (0.9, after))
    scored = replace(plain, scores={"tone": ScoreSamples(*sides, UNIT_SCALE)})
    return verdict_on(scored, Gate(scores={gated: 0.1}), **given)


def tried(same, lost=0, skipped=0, gate=None, **standing):
    """A trial whose losses are all in one small class."""
    cases = [TrialCase("same", "a")] * same + [TrialCase("lost", "b")] * lost
    cases += [TrialCase("skipped", "a")] * skipped
    gate, samples = gate or Gate(tolerance=0.1), run(len(cases))
    found = standing_of_count(TrialCount(cases), gate, whole=False)
    found = replace(found, answered=len(cases), skipped=skipped, **standing)
    given = Circumstances(run="simulated", revision=1, suite="s", created_at=now(), gate=gate)
    return decide(measure_trial(samples, cases, found, gate), given)


def rate_limited():
    errors = run_with((PASS, PASS, 70), (PASS, ERROR, 30))
    return verdict_on(replace(errors, candidate=replace(errors.candidate, limit_errors=30)))


@pytest.fixture(scope="module")
def comparisons():
    budget = Gate(max_cost_increase=0.1)
    return [
        half_done(running=True),
        half_done(stop_reason=StopReason("spend-cap", "the spend cap of $1.00 was reached")),
        half_done(stop_reason=StopReason("quota", "new has no quota left")),
        half_done(stop_reason=StopReason("rejected", "new rejected the 3 cases it was tried on")),
        half_done(stopped_early=True),
        half_done(stopped_early=True, **untrusted()),
        verdict_on(run(9), pairs_pending=True),
        verdict_on(replace(run(9), planned_samples=2, open_ended=True)),
        verdict_on(run_with((ERROR, UNGRADED, 9))),
        verdict_on(run_with((PASS, PASS, 990), (PASS, ERROR, 10))),
        verdict_on(run_with((PASS, PASS, 940), (PASS, FAIL, 30), (ERROR, PASS, 30))),
        verdict_on(
            run_with(([PASS, PASS, FAIL], [FAIL] * 3, 24), ([PASS] * 3, [PASS] * 3, 60), classes=2)
        ),
        verdict_on(run(50, 150, classes=12), Gate(thresholds={"*": 0.9})),
        verdict_on(run(0, both_fail=300)),
        verdict_on(run(20), judge=JudgeEvidence([UNLABELLED])),
        verdict_on(run(996, 2, 2), reviewed=Reviewed(2, 2, 1, 1), exploratory="only some cases"),
        verdict_on(run(996, 2, 2), reviewed=Reviewed(2, 2, 2)),
        verdict_on(run(300, repeats=list(range(5, 300)))),
        verdict_on(run(300), budget),
        verdict_on(metered("cost_usd", 1.0, 2.0), budget),
        verdict_on(metered("cost_usd", 1.0, 1.0), budget),
        verdict_on(run(100, 200), **untrusted()),
        verdict_on(run(100, 200), **untrusted(0.0, (-0.07, 0.07))),
        verdict_on(run(300), **untrusted(-0.2, (-0.3, -0.1))),
        verdict_on(run(400, classes=4), Gate(class_tolerance={"class-0": 0.01, "unseen": 0.1})),
        without_its_link(verdict_on(run(300)), "an-earlier-run"),
        rate_limited(),
        settled_by(verdict_on(run(20)), tried(300)),
        tried(200, 5),
        tried(20, skipped=1, used_up=True),
        tried(20, gate=Gate(class_tolerance={"c": 0.1}), waiting=3),
        tried(300, untested=100),
        tried(300, unanswered=100, one_answer=True, fields=["status"], picks=(20, 0)),
        scoring(60, 0.5),
        scoring(60, 0.9),
        scoring(10, 0.9),
        scoring(60, 0.9, "another"),
        scoring(60, 0.9, judge=JudgeEvidence([replace(BAD, only_scores=True)])),
        preferring(40, 4),
        preferring(40, 40),
        preferring(0, 0, ungraded=40),
    ]


def test_the_examples_reach_every_kind_of_reason(comparisons):
    reached = {reason.kind for found in comparisons for reason in found.reasons}
    assert reached == set(get_args(ReasonKind))


def test_the_app_names_a_key_where_the_command_line_names_a_command(comparisons):
    pairs = [
        pair
        for found in comparisons
        for pair in zip(words(found).reasons, words(found, keymap.REMEDIES).reasons, strict=True)
    ]
    assert any("`tui-regress resume simulated --max-spend USD`" in typed for typed, _ in pairs)
    for typed, in_app in pairs:
        assert "tui-regress" not in in_app
        assert ("tui-regress" in typed) == ("pressing" in in_app)


def test_a_trial_cannot_settle_a_gated_score():
    joined = settled_by(scoring(10, 0.9), verdict_on(run(300)))
    assert joined.verdict == "inconclusive"
    assert "in the score 'tone' is not ruled out" in words(joined).reasons[0]


def test_many_broken_classes_fold_into_one_line():
    reasons = words(verdict_on(run(0, 240, classes=12))).reasons
    assert len(reasons) == 10
    assert reasons[8].startswith("4 more")
