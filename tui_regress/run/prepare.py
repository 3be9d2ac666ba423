"""Check everything about a run before anything is stored or sent."""

import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Protocol

from tui_regress.calls.options import RunOptions
from tui_regress.errors import UserError
from tui_regress.files.limits import MAX_CALLS
from tui_regress.providers.own_app import CARRY_FILES
from tui_regress.records import Case
from tui_regress.run import selection
from tui_regress.run.conversation import request_for
from tui_regress.run.estimate import Estimate, check_cap_can_hold, estimate, first_requests
from tui_regress.run.stored_side import StoredSide
from tui_regress.run.wiring import Wiring
from tui_regress.store.codec import hidden_variables
from tui_regress.store.plan import BASELINE, Plan, now
from tui_regress.store.runfile import RunFile
from tui_regress.suite.attachments import unsent_attachments
from tui_regress.suite.discover import is_packaged
from tui_regress.suite.lock import changes_since_freeze
from tui_regress.suite.prompt_files import path_notices
from tui_regress.suite.sides import Side, render_prompt, resolve_side
from tui_regress.suite.suite import Suite, gate_hash
from tui_regress.suite.turns import later_turns, unsent_turns
from tui_regress.text.numbers import count

SHARD_ONLY = "it is one shard of a run; `merge` gives the verdict on the whole"


class ReadyRun(Protocol):
    """A run of any kind that has been checked, and is not stored yet."""

    plan: Plan
    notices: list[str]
    wiring: Wiring

    def estimate(self) -> Estimate: ...

    def create(self) -> Path: ...


@dataclass
class Prepared:
    plan: Plan
    notices: list[str]
    """What the user should know before the run starts. They are stored with it."""
    wiring: Wiring
    stored_baseline: StoredSide | None = None

    def estimate(self) -> Estimate:
        """It prices every request, so an app calls it from a thread."""
        notices = list(self.notices)
        if functions := self.wiring.user_functions:
            named = ", ".join(functions)
            notices.insert(0, f"Starting runs Python code with your rights: {named}.")
        return estimate(self.wiring, self.plan.samples, notices, self.stored_baseline)

    def create(self) -> Path:
        """Store the run, ready for `execute` or `detach`. Nothing before this runs suite code."""
        self.wiring.load_user_code()
        suite = self.wiring.suite

        def fill(run: RunFile) -> None:
            run.set("first_requests", [asdict(first) for first in first_requests(self.wiring)])
            for notice in self.notices:
                run.add_notice(notice)
            if self.stored_baseline:
                self.stored_baseline.copy_into(run, suite.cases)

        # Not asked earlier, since git runs programs that a checkout's own settings name.
        plan = self.plan.model_copy(update={"created_at": now(), "commit": _commit(suite.path)})
        with RunFile.create(plan, suite.spec, suite.cases, fill) as run:
            return run.path


def sides_for(suite: Suite, baseline: str, *candidates: str) -> list[Side]:
    """Each is a model ID or a name from `[models]`."""
    sides = [resolve_side(suite.spec, baseline, "baseline", suite.folder)]
    return sides + [
        resolve_side(suite.spec, name, "candidate", suite.folder) for name in candidates
    ]


def prepare(
    suite: Suite,
    sides: Sequence[Side],
    options: RunOptions,
    *,
    only: tuple[list[Case], str] | None = None,
    stored_baseline: StoredSide | None = None,
) -> Prepared:
    """`sides` is the baseline, then the candidates. `only` gives some of the cases, and why.

    Raises `UserError` for whatever would stop the run and can be known without a call,
    and without running any of the suite's code.
    """
    changes = changes_since_freeze(suite)
    suite = suite.with_measure(options.measure)
    sides = _all_sides(sides, options)
    cases, exploratory = _select(suite, options, only)
    samples = options.samples or suite.spec.samples
    if (calls := len(cases) * samples * len(sides)) > MAX_CALLS:
        raise UserError(f"this run needs {calls:,} calls, and the limit is {MAX_CALLS:,}")
    notices = [_sentence(changes.summary())] if changes else []
    unanswered = cases
    if stored := stored_baseline:
        unanswered = [case for case in cases if not stored.covers(case, samples)]
        if unanswered and (why := stored.why_not_called(suite.spec, sides[1:])):
            raise stored.refusal(unanswered, samples, why)
        origin = {"baseline_from": stored.run_id, "baseline_has_gaps": bool(unanswered)}
        options = options.model_copy(update=origin)
        notices.append(stored.notice(has_gaps=bool(unanswered)))
    if options.cache_baseline and not _may_reuse(sides[BASELINE], suite):
        options = options.model_copy(update={"cache_baseline": False})
    wiring = Wiring(Suite(suite.spec, cases, suite.path), sides, options)
    for number, caller in wiring.callers.items():
        asked = unanswered if number == BASELINE else cases
        _check_prompt(caller.side, asked)
        caller.provider.check_covers(asked, samples)
        notices += [*path_notices(caller.side), *caller.provider.notices()]
        with_files = next((case for case in asked if case.attachments), None)
        if with_files and not caller.provider.takes_files(
            request_for(suite.spec, caller.side, with_files)
        ):
            notices.append(
                f"{caller.side.name} is not given the cases' attachments: it takes none of "
                f"{', '.join(CARRY_FILES)}."
            )
    notices += map(_sentence, unsent_attachments(suite))
    notices += map(_sentence, unsent_turns(cases, [side.settings.prompt for side in sides]))
    notices += _check_hidden_text(wiring)
    notices += wiring.judging.notices() if wiring.judging else []
    if options.batch:
        notices.append(_check_batch(wiring))
    check_cap_can_hold(wiring)
    plan = Plan(
        suite_name=suite.spec.name,
        suite_path=suite.path,
        suite_hash=suite.fingerprint(),
        gate_hash=gate_hash(suite.spec.gate),
        sides=sides,
        samples=samples,
        exploratory=exploratory,
        replay=wiring.replay,
        options=options.model_dump(mode="json"),
    )
    return Prepared(plan, list(dict.fromkeys(notices)), wiring, stored_baseline)


def _may_reuse(baseline: Side, suite: Suite) -> bool:
    """A latency budget needs both sides timed afresh, and an app's code is in no cache key."""
    return suite.spec.gate.max_p95_increase is None and not baseline.is_own_app


def _check_batch(wiring: Wiring) -> str:
    """Returns the notice that a batched run carries."""
    from tui_regress.providers.batch import batch_api  # It imports the HTTP clients.

    if wiring.replay:
        raise UserError("--batch has nothing to send: every answer is recorded")
    for side in wiring.live_sides:
        batch_api(wiring.callers[side].provider)
    return (
        "Sent through the Batch APIs, so latency is not measured. Costs are at the batch price, "
        "though each side's preflight call is billed in full."
    )


def _check_hidden_text(wiring: Wiring) -> list[str]:
    """A run works from its file, where the value of any variable named like a key is hidden."""
    sides = [caller.side for caller in wiring.dispatcher.callers]
    for side in sides:
        is_url = side.provider in ("http", "https")  # Its variables are filled in again.
        if found := hidden_variables([None if is_url else side.model, side.settings.model]):
            raise UserError(
                f"a model's name holds the value of {min(found)}, a variable that is named like a"
                " key and so is never stored; rename or unset that variable"
            )
    spec = wiring.suite.spec
    sent = [side.settings.model_dump(include={"params", "prompt", "request"}) for side in sides]
    sent += [side.toolset.model_dump() for side in sides if side.toolset]
    sent.append(spec.model_dump(include={"tools", "response_schema", "checks"}))
    found = set().union(*map(hidden_variables, [sent, *map(Case.as_row, wiring.suite.cases)]))
    return [
        f"The suite holds the value of {name}, a variable that is named like a key, so the models "
        f"and checks get ${{{name}}} in its place. If it is no secret, rename or unset it."
        for name in sorted(found)
    ]


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."


def _all_sides(given: Sequence[Side], options: RunOptions) -> list[Side]:
    names = [side.name for side in given[1:]]
    if not names:
        raise UserError("give a baseline and at least one candidate")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UserError(f"the candidate {repeated[0]!r} is given twice")
    if not options.noise_floor:
        return list(given)
    baseline = given[BASELINE]
    if baseline.provider == "recorded":
        raise UserError("--noise-floor asks the baseline again, and recorded answers never vary")
    return [*given, baseline.model_copy(update={"role": "noise"})]


def _select(
    suite: Suite, options: RunOptions, only: tuple[list[Case], str] | None
) -> tuple[list[Case], str | None]:
    """The cases to run, and why they cannot give a plain `go`."""
    cases, why = only or (suite.cases, None)
    if options.limit and options.limit < len(cases):
        cases = selection.draw(cases, options.limit, options.seed)
        why = f"only {len(cases):,} of {len(suite.cases):,} cases"
    if options.shard:
        if options.shard[1] > len(cases):
            raise UserError(f"{count(len(cases), 'case')} cannot fill {options.shard[1]} shards")
        cases, why = selection.shard_of(cases, *options.shard), why or SHARD_ONLY
    if not cases:
        raise UserError("there are no cases to run", suite.path)
    return cases, why


def _check_prompt(side: Side, cases: list[Case]) -> None:
    """Loading the suite checks its own prompts, but a side may bring another."""
    for case in cases:
        try:
            render_prompt(side.settings.prompt, case)
            later_turns(side.settings.prompt, case)
        except UserError as error:
            raise UserError(
                f"case {case.id!r}: in the prompt of {side.name}, {error.cause}"
            ) from None


def _commit(path: Path | None) -> str | None:
    """The commit that the suite's folder is at, with `-dirty` when it has changes."""
    if path is None or is_packaged(path) or not shutil.which("git"):
        return None
    status = subprocess.run(
        [
            "git",
            "--no-optional-locks",
            "-C",
            path.parent,
            "status",
            "--porcelain=v2",
            "--branch",
            "-uno",
            ".",
        ],
        capture_output=True,
        stdin=subprocess.DEVNULL,
    )
    lines = status.stdout.decode(errors="replace").splitlines()
    if not lines or "(initial)" in lines[0]:
        return None
    dirty = any(not line.startswith("#") for line in lines)
    return lines[0].removeprefix("# branch.oid ") + ("-dirty" if dirty else "")
