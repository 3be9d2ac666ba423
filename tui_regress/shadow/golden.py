"""Add a pair of a shadow run to the suite as a case."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tui_regress.errors import UserError
from tui_regress.files.cells import is_blank
from tui_regress.records import SYSTEM_ROLES, Case, tool_calls
from tui_regress.store.plan import BASELINE
from tui_regress.store.runfile import RunFile
from tui_regress.suite.discover import refuse_packaged
from tui_regress.suite.edit import append_case
from tui_regress.suite.load import faults_of_case, load_settings
from tui_regress.suite.schema import Prompt


def _baseline_answer(run: RunFile, position: int) -> Any:
    answer = run.samples(BASELINE, position)[0].answer
    calls = tool_calls(answer.steps)
    if calls:
        return {"name": calls[0].name, "arguments": calls[0].arguments}
    return None if answer.error else answer.output.strip()


def _for_prompt(case: Case, prompt: Prompt) -> Case:
    """A request that was seen as sent must not go through the suite's templates again."""
    if case.messages is None:
        return case
    turns = list(case.messages)
    if prompt.system and turns and turns[0]["role"] in SYSTEM_ROLES:
        del turns[0]
    if case.input is None or prompt.user in (None, "{{input}}"):
        return replace(case, messages=turns or None)
    return replace(case, input=None, messages=[*turns, {"role": "user", "content": case.input}])


def add_golden_case(run: RunFile, position: int, expected: Any = None) -> Path:
    """Append the pair's request to the suite's last case file, and return that file.

    Unless `expected` is given, it is the baseline's answer, or its first tool call.
    """
    if run.plan.suite_path is None:
        raise UserError("this run has no suite to add a case to")
    refuse_packaged(run.plan.suite_path)
    suite = load_settings(run.plan.suite_path)
    if not suite.case_files:
        raise UserError('the suite needs a case file: add `cases = "cases.jsonl"`', suite.path)
    expected = _baseline_answer(run, position) if is_blank(expected) else expected
    case = _for_prompt(run.case(position), suite.spec.prompt)
    case = replace(case, id="", expected=None if is_blank(expected) else expected)
    if faults := faults_of_case(suite, case):
        raise UserError(f"this pair cannot be a case of the suite: {'; '.join(faults)}")
    if suite.spec.gate.thresholds and suite.spec.gate.threshold_for(case.class_name) is None:
        cause = f'its class, {case.class_name!r}, has no threshold; add one, or a "*" entry'
        raise UserError(cause, suite.path)
    if not append_case(suite.case_files[-1], case, suite.spec.encoding):
        raise UserError("the suite has this request already", suite.case_files[-1])
    return suite.case_files[-1]
