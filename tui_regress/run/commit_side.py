"""A baseline with the prompt, parameters and model of an earlier commit: `--baseline-ref`."""

import json
from collections.abc import Iterator
from pathlib import Path

from tui_regress import home
from tui_regress.calls.options import RunOptions
from tui_regress.checks.judged import JudgedCheck, JudgeSection
from tui_regress.errors import UserError
from tui_regress.files.atomic import write_atomic
from tui_regress.files.checkout import checkout_of
from tui_regress.files.commits import Commit
from tui_regress.files.rows import read_rows
from tui_regress.run.prepare import Prepared, prepare, sides_for
from tui_regress.run.stored_side import question_hash
from tui_regress.run.wiring import every_check
from tui_regress.suite.case_fields import read_label
from tui_regress.suite.differences import differences, prompt_changes
from tui_regress.suite.discover import is_packaged
from tui_regress.suite.earlier import EarlierSuite, SuiteIsNew, path_in_checkout, suite_at
from tui_regress.suite.grading_changes import (
    BaseCommit,
    cases_named,
    grading_changes,
    judge_models,
)
from tui_regress.suite.prompt_files import prompt_file_names
from tui_regress.suite.referenced import grading_code
from tui_regress.suite.schema import Model
from tui_regress.suite.sides import Side, resolve_side
from tui_regress.suite.suite import Suite, content_hash
from tui_regress.text.numbers import first_few

_STORED_RUN_INSTEAD = "store a run at that commit and pass it with --against"


def prepare_at_commit(
    suite: Suite, names: list[str], ref: str, options: RunOptions, *, by_default: bool = False
) -> Prepared:
    """`names` is the baseline and the candidates, or one name for both.

    `by_default` is for a pull request whose workflow named no ref. A new suite then runs without
    the commit, with a notice, and so do two different models that cannot be taken from it; and a
    baseline that the pull request changes is a candidate too.
    """
    assert suite.path is not None
    baseline_name, candidate_names = names[0], names[1:] or names
    lenient = by_default and baseline_name not in candidate_names
    checkout = None if is_packaged(suite.path) else checkout_of(suite.path.parent)
    if checkout is None:
        if lenient:
            return _without_the_commit(suite, names, options, "the suite is not in a git checkout")
        raise UserError("--baseline-ref needs a suite that is in a git checkout", suite.path)
    commit = Commit.named(checkout, ref)
    try:
        earlier = suite_at(suite, commit)
    except SuiteIsNew:
        if by_default and not _changes_a_prompt_file(suite, commit):
            both = [baseline_name, *candidate_names]
            return _without_the_commit(suite, both, options, f"{commit.label} has no such suite")
        raise
    baseline = _side_at(earlier, suite, baseline_name)
    notices = []
    if baseline.is_own_app:
        cause = f"{baseline_name} is your own app, whose code cannot be taken from {commit.label}"
        if not lenient:
            raise UserError(f"{cause}; {_STORED_RUN_INSTEAD}")
        notices.append(f"{cause}, so a change to it is not tested; {_STORED_RUN_INSTEAD}.")
    elif baseline.provider == "recorded":
        baseline = _with_recording_at(earlier, suite, baseline, baseline_name)
    candidates = [resolve_side(suite.spec, n, "candidate", suite.folder) for n in candidate_names]
    untested = list(_changed_but_not_run(earlier, suite, candidates))
    if by_default and baseline_name in untested:
        untested.remove(baseline_name)
        candidates.append(resolve_side(suite.spec, baseline_name, "candidate", suite.folder))
    if untested:
        notices.append(
            f"Since {commit.label}, what is sent to {first_few(untested, 5)} has changed too, "
            "and this run does not test that. Name each as a candidate."
        )
    if earlier.path != path_in_checkout(suite.path, checkout):
        notices.append(f"At {commit.label}, the suite was {earlier.path}.")
    prepared = prepare(suite, [baseline, *candidates], options)
    prepared.notices += notices
    gate = earlier.spec.gate.with_measure(options.measure)
    prepared.plan.base = BaseCommit(
        ref=commit.label,
        commit=commit.hash,
        changes=list(_changes_to_both_sides(earlier, suite, [baseline, *candidates])),
        gate=gate if gate != prepared.wiring.suite.spec.gate else None,
    )
    return prepared


def _without_the_commit(suite: Suite, names: list[str], options: RunOptions, why: str) -> Prepared:
    prepared = prepare(suite, sides_for(suite, *names), options)
    if suite.path and not is_packaged(suite.path):
        prepared.notices.append(
            f"Both sides have today's prompt, so a change to it is not tested: {why}."
        )
    return prepared


def _is_unchanged(before: bytes | None, now: Path) -> bool:
    content = now.read_bytes() if now.is_file() else None
    return len({text and text.replace(b"\r\n", b"\n") for text in (before, content)}) == 1


def _changes_a_prompt_file(suite: Suite, commit: Commit) -> bool:
    """A new suite may send a prompt that was there before."""
    files = [((suite.folder or Path()) / name).resolve() for name in prompt_file_names(suite.spec)]
    earlier = [(commit.read(path_in_checkout(file, commit.checkout)), file) for file in files]
    return any(before is not None and not _is_unchanged(before, now) for before, now in earlier)


def _side_at(earlier: EarlierSuite, suite: Suite, name: str) -> Side:
    label = earlier.commit.label
    try:
        side = resolve_side(earlier.spec, name, "baseline", suite.folder)
    except UserError as error:
        raise UserError(f"in the suite at {label}, {error.cause}") from None
    own = {"name": f"{name}@{label}", "commit": earlier.commit.hash}
    settings = _priced(side.settings, suite)
    return side.model_copy(update=own | {"toolset": earlier.spec.toolset, "settings": settings})


def _priced(then: Model, suite: Suite) -> Model:
    """A commit cannot be edited, so what a spend cap lacks there is taken from today's suite."""
    needed = ["price"] if "max_tokens" in then.params else ["price", "max_cost_per_call"]
    for now in suite.spec.models.values():
        if (now.id, now.base_url) == (then.id, then.base_url):
            lacking = [name for name in needed if getattr(then, name) is None]
            then = then.model_copy(update={name: getattr(now, name) for name in lacking})
    return then


def _with_recording_at(earlier: EarlierSuite, suite: Suite, side: Side, name: str) -> Side:
    """The answers as they were at the commit, and today's to cases that are new or reworded."""
    today = (side.folder or Path()) / side.model
    if name in earlier.spec.models:
        content = earlier.file(side.model)
    elif today.parent.resolve().is_relative_to(earlier.commit.checkout):
        content = earlier.commit.read(path_in_checkout(today, earlier.commit.checkout))
    else:
        content = None
    if content is None or _is_unchanged(content, today):
        return side
    folder = home.cache_dir() / "recordings" / earlier.commit.hash
    write_atomic(then := folder / f"{content_hash(str(today))[:12]}-{today.name}", content)
    asked = {case.id: question_hash(case, [side]) for case in earlier.cases or suite.cases}
    same = {case.id for case in suite.cases if asked.get(case.id) == question_hash(case, [side])}
    rows = [
        row.values
        for file in filter(Path.is_file, (then, today))
        for row in read_rows(file, columns=("id", "output"))
        if (read_label(row.values.get("id"), "id") in same) == (file == then)
    ]
    joined = f"{content_hash(rows)[:12]}.jsonl"
    write_atomic(folder / joined, "".join(json.dumps(row, default=str) + "\n" for row in rows))
    settings = side.settings.model_copy(update={"id": f"recorded:{joined}"})
    return side.model_copy(update={"settings": settings, "folder": folder})


def _changed_but_not_run(
    earlier: EarlierSuite, suite: Suite, candidates: list[Side]
) -> Iterator[str]:
    """The suite's models with a change since the commit that none of the candidates shares."""
    for name in (name for name in suite.spec.models if name in earlier.spec.models):
        if name in judge_models(suite.spec):
            continue
        then = _side_at(earlier, suite, name)
        now = resolve_side(suite.spec, name, "candidate", suite.folder)
        changed = {change.name for change in differences(then, now, suite.spec).changes}
        for candidate in candidates:
            alike = now.model_copy(update={"commit": then.commit})
            if not changed & {c.name for c in differences(alike, candidate, suite.spec).changes}:
                break
        else:
            yield name


def _changes_to_both_sides(earlier: EarlierSuite, suite: Suite, sides: list[Side]) -> Iterator[str]:
    """What has changed since the commit that the baseline gets too, and so can hide a drop."""
    before = Suite(earlier.spec, earlier.cases or [])
    yield from grading_changes(before, suite)
    if earlier.spec.samples != suite.spec.samples:
        yield f"samples changed from {earlier.spec.samples} to {suite.spec.samples}"
    for name in grading_code(suite):
        if not _is_unchanged(earlier.file(name), (suite.folder or Path()) / name):
            yield f"the code in {name} changed"
    checks = every_check(suite)
    if earlier.spec.tools != suite.spec.tools:
        yield "the tools changed, and checks compare both sides' calls with today's"
    if prompt_changes(earlier.spec.prompt, suite.spec.prompt) and suite.spec.judge:
        judge = JudgeSection.model_validate(suite.spec.judge)
        judged = [check for check in checks if isinstance(check, JudgedCheck)]
        if any(judge.overlaid(check.judge).instructions for check in judged):
            yield "the judge holds both sides to the new prompt"
    if earlier.cases is None:
        yield "the cases there cannot be read, so changes to them are not listed"
        return
    today = {case.id: question_hash(case, sides) for case in suite.cases}
    if removed := [case.id for case in earlier.cases if case.id not in today]:
        yield cases_named(removed, "{} removed")
    kept = (case for case in earlier.cases if case.id in today)
    if reworded := [case.id for case in kept if question_hash(case, sides) != today[case.id]]:
        yield cases_named(reworded, "{} reworded")
