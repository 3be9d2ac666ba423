"""Prepare a run of a suite, with its baseline from the suite, a stored run or a git commit."""

from pathlib import Path

from tui_regress.calls.options import RunOptions
from tui_regress.errors import UserError
from tui_regress.run.commit_side import prepare_at_commit
from tui_regress.run.prepare import Prepared, prepare, sides_for
from tui_regress.run.rerun import prepare_against
from tui_regress.store.listing import find_run
from tui_regress.store.runfile import RunFile
from tui_regress.suite.suite import Suite


def prepare_suite(
    suite: Suite,
    models: list[str],
    options: RunOptions,
    *,
    against: str | Path | None = None,
    intersect: bool = False,
    baseline_ref: str | None = None,
    ref_is_default: bool = False,
) -> Prepared:
    """`models` is the baseline and the candidates. Beside a run or a commit, one is enough."""
    if against is not None and baseline_ref is not None:
        raise UserError("--against and --baseline-ref each name the baseline; give one of them")
    from_suite = against is None and baseline_ref is None
    if len(models) < (2 if from_suite else 1):
        named = f"; this suite names {', '.join(suite.spec.models)}" if suite.spec.models else ""
        wanted = "a baseline and a candidate" if from_suite else "a candidate"
        edits = ". To test an edit to one model or its prompt, add --baseline-ref main"
        raise UserError(f"give {wanted} after the suite{named}{edits if models else ''}")
    if baseline_ref is not None:
        return prepare_at_commit(suite, models, baseline_ref, options, by_default=ref_is_default)
    if against is None:
        return prepare(suite, sides_for(suite, *models), options)
    with RunFile(find_run(against)) as stored:
        return prepare_against(suite, stored, models, options, intersect=intersect)
