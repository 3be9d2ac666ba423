"""Choose a suite's judge, and word or add one of the checks that it grades."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from tui_regress.checks.judged import JudgedCheck
from tui_regress.checks.registry import TYPES, model_for
from tui_regress.errors import UserError
from tui_regress.suite.load import faults_of_case, settings_of
from tui_regress.suite.locate import TomlFile
from tui_regress.suite.settings_edit import Settings, editing_settings
from tui_regress.suite.sides import resolve_side
from tui_regress.suite.suite import Suite

JUDGED_TYPES = [name for name, model in TYPES.items() if issubclass(model, JudgedCheck)]
WITH_A_RUBRIC = ("llm-rubric", "pairwise")
"""The others bring their own."""
USUAL_SCALE, USUAL_SCORE_TOLERANCE = (1, 5), 0.2


@dataclass(frozen=True)
class JudgeChoice:
    model: str
    place: int | None = None
    """Of the check to reword, among the suite's `[[checks]]`."""
    new_type: str | None = None
    """Of a check to add."""
    rubric: str | None = None
    scored: bool = False
    """The new check gives a score that the gate holds, in place of a pass or fail."""


def judged_checks(suite: Suite) -> dict[int, JudgedCheck]:
    """By their places among the suite's `[[checks]]`."""
    return {n: check for n, check in enumerate(suite.checks) if isinstance(check, JudgedCheck)}


def takes_a_rubric(type_name: str) -> bool:
    return model_for(type_name) in [TYPES[name] for name in WITH_A_RUBRIC]


def _usual_rubric(type_name: str) -> object:
    return model_for(type_name).model_fields["value"].default


def _make_scored(settings: Settings, check: dict[str, Any], taken: set[str]) -> None:
    """A score that the gate does not name would decide nothing."""
    names = ("quality", *(f"quality-{number}" for number in range(2, len(taken) + 2)))
    name = next(name for name in names if name not in taken)
    check.update(name=name, scale=list(USUAL_SCALE))
    settings.setdefault("gate", {}).setdefault("scores", {})[name] = USUAL_SCORE_TOLERANCE


def _set_check(settings: Settings, suite: Suite, choice: JudgeChoice) -> None:
    check: Any
    if choice.new_type:
        if choice.new_type not in JUDGED_TYPES:
            raise UserError(f"a judge grades only these types: {', '.join(JUDGED_TYPES)}")
        settings.setdefault("checks", []).append({"type": choice.new_type})
        check = settings["checks"][-1]
        if choice.scored:
            _make_scored(settings, check, {one.label for one in suite.checks})
    elif choice.place is not None:
        if settings.get("checks") != suite.spec.checks:
            raise UserError("the suite's checks were changed meanwhile; open it again", suite.path)
        check = settings["checks"][choice.place]
        if "model" in check.get("judge", ()):
            check["judge"]["model"] = choice.model
    else:
        return
    if choice.rubric and choice.rubric != check.get("value", _usual_rubric(check["type"])):
        if not takes_a_rubric(check["type"]):
            raise UserError(f"a {check['type']} check brings its own rubric")
        check["value"] = choice.rubric
    elif not choice.rubric and choice.new_type == "llm-rubric":
        raise UserError("write the rubric: what must be true of a good answer")


def model_of(suite: Suite, place: int | None) -> str:
    """The judge of that check, or the suite's own; empty when there is none."""
    check = judged_checks(suite).get(-1 if place is None else place)
    own = check.judge.model if check and check.judge else None
    return own or str((suite.spec.judge or {}).get("model") or "")


def set_judge(suite: Suite, choice: JudgeChoice) -> None:
    """Nothing is saved unless every case can still be graded."""
    assert suite.path is not None
    if not choice.model:
        raise UserError("give the judge's model")
    resolve_side(suite.spec, choice.model, "judge", suite.folder)
    chosen = judged_checks(suite).get(-1 if choice.place is None else choice.place)
    with editing_settings(suite.path) as settings:
        if not (chosen and chosen.judge and chosen.judge.model):
            settings.setdefault("judge", {})["model"] = choice.model
        _set_check(settings, suite, choice)
        edited = settings_of(replace(TomlFile.read(suite.path), values=deepcopy(settings)))
        for case in suite.cases:
            if faults := faults_of_case(edited, case):
                raise UserError(f"the edit was not saved: case {case.id!r}: {'; '.join(faults)}")
