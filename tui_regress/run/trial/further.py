"""Go on with a trial: call further, follow a log that has moved, or compare other fields."""

from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from tui_regress.errors import UserError
from tui_regress.review.review import store_verdicts
from tui_regress.run import control
from tui_regress.run.trial.drawing import open_log
from tui_regress.run.trial.survey import SAMPLE, require_fields
from tui_regress.scrub.scrubber import STAND_IN
from tui_regress.store import trial
from tui_regress.store.liveness import working_on
from tui_regress.store.plan import BASELINE
from tui_regress.store.runfile import RunFile
from tui_regress.trial.agreement import agree, compared_text, gist_of
from tui_regress.trial.record import CANDIDATE, TrialRecord


def follow_log(path: Path, log: Path) -> None:
    """The trial's log is now at `log`, perhaps with rows added."""
    with RunFile(path) as run, working_on(path):
        if (state := trial.draw_of(run)) is None:
            raise UserError(f"{run.id} is not a trial, so it has no log")
        state.log = log.absolute()
        open_log(run, state)
        trial.keep_draw(run, state)


def call_further(
    path: Path,
    *,
    detached: bool = False,
    log: Path | None = None,
    changes: Mapping[str, Any] | None = None,
    tell: control.Tell = control.silent,
) -> None:
    """Until enough disagreements wait, or there is a verdict. `changes` are as for a resume."""
    if log:
        follow_log(path, log)
    control.resume(path, detached=detached, changes=changes, tell=tell)


def compare_fields(path: Path, fields: Sequence[str]) -> None:
    """Compare only these parts of the stored answers from now on. No model is called."""
    with RunFile(path) as run, working_on(path):
        record, fields = TrialRecord(run), list(dict.fromkeys(fields))
        if fields == record.setup.fields:
            return
        require_fields(fields, [one.answer for one in islice(run.all_samples(), 2 * SAMPLE)])
        setup = record.setup.model_copy(update={"fields": fields, "suggested_fields": []})
        if setup.classes == "off" and record.draw and record.draw.mapping.get("class") != "":
            setup.classes = "auto"
        seen = any(settled.by in ("people", "judge") for settled in record.settled.values())
        narrower = not record.setup.fields or set() < set(fields) <= set(record.setup.fields)
        with run.writing():
            run.add_revision("fields", run.spec(), ["the fields that are compared"] if seen else [])
            trial.keep_setup(run, setup)
            for position, case in list(run.cases()):
                before = trial.gists_at(run, position) if narrower else []
                agreed = len(before) == 2 and agree(*before)
                for one in (*run.samples(BASELINE, position), *run.samples(CANDIDATE, position)):
                    gist = gist_of(case, one.answer, setup)
                    if agreed:
                        gist = gist._replace(unscrubbed=before[0].unscrubbed)
                    elif setup.scrub and STAND_IN.search(compared_text(one.answer, fields)):
                        # What was really said is gone, so this agrees with no other answer.
                        gist = gist._replace(unscrubbed=f"unknown-{one.id}")
                    trial.keep_gist(run, one.id, gist)
    store_verdicts(path)
