"""Read a suite and find every fault in it before anything is sent."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pydantic import ValidationError

from tui_regress import keys
from tui_regress.checks.grade import checks_for
from tui_regress.checks.judged import JudgeSection
from tui_regress.checks.registry import model_for, parse_check
from tui_regress.errors import Faults, UserError, did_you_mean
from tui_regress.suite.cases import PlacedCase, read_cases
from tui_regress.suite.discover import default_name, find_suite
from tui_regress.suite.locate import KeyPath, TomlFile, describe_invalid
from tui_regress.suite.schema import SUITE_FORMAT, Gate, Model, SuiteSpec
from tui_regress.suite.sides import render_prompt, resolve_side
from tui_regress.suite.suite import Suite
from tui_regress.text.numbers import count


def load_settings(given: str | Path) -> Suite:
    """The suite without its cases, for jobs that bring their own."""
    return _read_settings(TomlFile.read(find_suite(given)))


def load_suite(given: str | Path) -> Suite:
    """`given` is a TOML file, a folder holding `suite.toml`, or a sample's name."""
    file = TomlFile.read(find_suite(given))
    suite = _read_settings(file)
    if not suite.case_files:
        raise file.fault('name the case file, as in `cases = "cases.jsonl"`', ["cases"])
    paths = [file.path.parent / path for path in suite.spec.case_files]
    _raise_any(
        file.fault(f"the case file {path} does not exist", ["cases"])
        for path in paths
        if not path.exists()
    )
    faults: list[UserError] = []
    placed = read_cases(paths, faults)
    suite.cases = [entry.case for entry in placed]
    faults += _case_faults(suite, placed)
    if placed:
        classes = {case.class_name for case in suite.cases}
        faults += [file.fault(cause, at) for at, cause in _class_faults(suite.spec, classes)]
    _raise_any(faults)
    return suite


def threshold_faults(gate: Gate, classes: set[str]) -> Iterator[tuple[KeyPath, str]]:
    """A misspelt or forgotten class would otherwise go unguarded without a word."""
    for name in sorted(gate.thresholds.keys() - classes - {"*"}):
        cause = f"no case has the class {name!r}{did_you_mean(name, classes)}"
        yield ["gate", "thresholds", name], cause
    unguarded = sorted(name for name in classes if gate.threshold_for(name) is None)
    if gate.thresholds and unguarded:
        names = ", ".join(map(repr, unguarded[:10]))
        yield ["gate", "thresholds"], f'no threshold for {names}; add one each, or a "*" entry'


def _raise_any(faults: Iterable[UserError]) -> None:
    if found := list(faults):
        raise Faults(found)


def _read_settings(file: TomlFile) -> Suite:
    version = file.values.get("format", SUITE_FORMAT)
    if isinstance(version, int) and version > SUITE_FORMAT:
        cause = f"this suite has format {version}; upgrade tui-regress to read it"
        raise file.fault(cause, ["format"])
    try:
        spec = SuiteSpec.model_validate(file.values)
    except ValidationError as error:
        raise Faults(file.faults(error, SuiteSpec)) from None
    spec.name = spec.name or default_name(file.path)
    _raise_any(_settings_faults(spec, file))
    return Suite(spec, [], file.path.absolute())


def _settings_faults(spec: SuiteSpec, file: TomlFile) -> Iterator[UserError]:
    for index, raw in enumerate(spec.checks):
        for place, cause in _check_faults(raw):
            yield file.fault(cause, ["checks", index, *place])
    if spec.judge is not None:
        try:
            JudgeSection.model_validate(spec.judge)
        except ValidationError as error:
            yield from file.faults(error, JudgeSection, ["judge"])
    for name, model in spec.models.items():
        try:
            resolve_side(spec, name, "candidate", None)
            _refuse_literal_keys(model)
        except UserError as error:
            yield file.fault(error.cause, ["models", name])
        sent = spec.params | model.params
        for omitted in model.omit:
            if omitted not in sent and (hint := did_you_mean(omitted, sent)):
                cause = f"omit names {omitted!r}, which is not a parameter here{hint}"
                yield file.fault(cause, ["models", name, "omit"])


def _check_faults(raw: Mapping[str, Any]) -> list[tuple[tuple[str | int, ...], str]]:
    try:
        parse_check(raw)
    except ValidationError as error:
        return describe_invalid(error, model_for(raw["type"]))
    except UserError as error:
        return [((), error.cause)]
    return []


def _refuse_literal_keys(model: Model) -> None:
    """Settings are stored in the run file, where a key may only appear as its variable's name."""
    keys.remember_environment()
    if model.api_key_env:
        if not model.api_key_env.isidentifier():
            raise UserError("api_key_env takes the name of an environment variable, not the key")
        keys.read_key(model.api_key_env)
    credentials = list(model.headers.items())
    for address in filter(None, [model.base_url, model.id]):
        try:
            url = urlsplit(address)
        except ValueError as error:
            raise UserError(f"its address is not a URL: {error}") from None
        credentials += [*parse_qsl(url.query), ("password", url.password or "")]
    for name, value in credentials:
        if value and keys.SECRET_NAME.search(name) and "${" not in keys.redact(value):
            raise UserError(
                f"{name!r} looks like a credential, and would be stored with the run; "
                "put it in an environment variable and write ${ITS_NAME} here"
            )


def _class_faults(spec: SuiteSpec, classes: set[str]) -> Iterator[tuple[KeyPath, str]]:
    yield from threshold_faults(spec.gate, classes)
    for index, raw in enumerate(spec.checks):
        for name in sorted(set(raw.get("classes") or ()) - classes):
            cause = f"no case has the class {name!r}{did_you_mean(name, classes)}"
            yield ["checks", index, "classes"], cause


def _case_faults(suite: Suite, placed: list[PlacedCase]) -> list[UserError]:
    """One fault for each distinct cause, at its first case: one typo can touch every case."""
    spec = suite.spec
    sides = [resolve_side(spec, name, "candidate", None) for name in spec.models]
    prompts = {(p.system, p.user): p for p in [side.settings.prompt for side in sides]}
    by_cause: dict[str, list[PlacedCase]] = {}
    for entry in placed:
        case = entry.case
        causes = [cause for raw in case.checks for _, cause in _check_faults(raw)]
        try:
            for prompt in prompts.values() or [spec.prompt]:
                render_prompt(prompt, case)
        except UserError as error:
            causes.append(f"in the prompt, {error.cause}")
        for cause in dict.fromkeys(causes or _grading_faults(suite, entry)):
            by_cause.setdefault(cause, []).append(entry)
    faults = []
    for cause, (first, *others) in by_cause.items():
        also = f" (and {count(len(others), 'other case')})" if others else ""
        faults.append(UserError(f"case {first.case.id!r}{also}: {cause}", first.path, first.line))
    return faults


def _grading_faults(suite: Suite, entry: PlacedCase) -> Iterator[str]:
    checks = checks_for(entry.case, suite.checks)
    if not checks:
        yield "no check applies, so any answer would pass; add [[checks]] to the suite"
    for check in checks:
        if check.judged and suite.spec.judge is None:
            yield f'the {check.type} check needs a judge; add [judge] with model = "…"'
        try:
            check.validate_for(entry.case)
        except UserError as error:
            yield error.cause
