"""Settle a suite's run by a trial on a log."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tui_regress.calls.options import checked_options
from tui_regress.compare.rounds import share_of_alpha
from tui_regress.errors import UserError
from tui_regress.review.review import Review, store_verdicts
from tui_regress.run.control import options_of
from tui_regress.run.estimate import Estimate
from tui_regress.run.settle import obstacles
from tui_regress.run.trial.prepare import PreparedTrial, TrialOptions, prepare_trial
from tui_regress.store import links, trial
from tui_regress.store.liveness import working_on
from tui_regress.store.plan import BASELINE
from tui_regress.store.runfile import RunFile
from tui_regress.suite.schema import Gate

_KEPT_OPTIONS = {"concurrency", "max_spend", "retries", "timeout", "seed"}
_LOOKED_UP = 5


@dataclass(frozen=True)
class SettlingTrial:
    prepared: PreparedTrial
    path: Path
    """Of the run that it settles."""
    side: int

    def estimate(self) -> Estimate:
        return self.prepared.estimate()

    def create(self) -> Path:
        """Store the trial, ready for `execute` or `detach`, and link the two runs."""
        with RunFile(self.path) as run, working_on(self.path), run.writing():
            path = self.prepared.create(links.meta_for_trial(run, self.side, _alpha_share(run)))
            with RunFile(path) as created:
                links.hand_to_trial(run, self.side, created)
        store_verdicts(self.path)
        return path


def _alpha_share(run: RunFile) -> float:
    routes = [later.route for later in run.rounds()]
    return share_of_alpha([*routes, "trial"]) / len(run.plan.candidates)


def _trial_gate(review: Review) -> Gate:
    """What the run left open. Its thresholds and budgets hold where they were measured."""
    comparison = review.own_comparison()
    gate = comparison.gate
    return Gate(
        **gate.model_dump(
            include={"agreed_by", "tolerance", "max_drop", "max_error_rate", "min_kappa"}
        ),
        alpha=gate.alpha * _alpha_share(review.run),
        class_tolerance={name: gate.tolerance_for(name) or 0.0 for name in comparison.open_classes},
    )


def trial_under_way(review: Review, log: Path | None = None) -> Path | None:
    """The run itself if it is a trial, or else the trial on this log that is settling it."""
    if review.run.plan.kind == "trial":
        return review.run.path
    link = links.link_of(review.run, review.side)
    if link is None or (link.path is None and log):
        return None
    if link.path is None:
        raise UserError(f"the trial {link.run} decides this run, and its file is not here")
    with RunFile(link.path) as linked:
        drawn = trial.draw_of(linked)
    return link.path if log is None or (drawn and drawn.log.resolve() == log.resolve()) else None


def prepare_on_log(
    review: Review, log: Path, changes: Mapping[str, Any], given: TrialOptions
) -> SettlingTrial:
    obstacles.require_inconclusive(review)
    run, candidate = review.run, review.run.plan.sides[review.side]
    # The log is taken to be the baseline's, so the candidate brings only what it changes.
    suite, old = run.suite(), run.plan.sides[BASELINE].settings
    settings = {"gate": _trial_gate(review), "prompt": old.prompt, "params": old.params}
    suite = replace(suite, spec=suite.spec.model_copy(update=settings))
    dropped = [name for name in old.params if name not in candidate.settings.params]
    candidate = candidate.with_settings(omit=sorted({*candidate.settings.omit, *dropped}))
    options = checked_options(
        changes, over=checked_options(options_of(run).model_dump(include=_KEPT_OPTIONS))
    )
    prepared = prepare_trial(log, candidate, options, given, suite)
    changed = [change.name for change in review.own_comparison().differences.toolset]
    if changed and prepared.survey.example.is_call:
        cause = f"a logged call brings its own {changed[0]}, so a trial would not test that change"
        raise obstacles.refusal(review, "trial", cause)
    first = [entry.case for entry in prepared.survey.sample[:_LOOKED_UP]]
    if why := obstacles.unrecorded([candidate], first, 1):
        raise obstacles.refusal(review, "trial", why)
    return SettlingTrial(prepared, run.path, review.side)
