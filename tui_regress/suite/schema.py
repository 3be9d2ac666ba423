"""What `suite.toml` may hold. The JSON Schema for editors is generated from these models."""

import re
from collections.abc import Callable
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from tui_regress.errors import UserError
from tui_regress.files.cells import read_number
from tui_regress.files.decoding import checked_encoding
from tui_regress.records import Measure
from tui_regress.text.plain import composed

SUITE_FORMAT = 1
MAX_SAMPLES = 1000
PROMPT_PARTS = ("system", "user")
_UNIT = re.compile(r"\s*(%|％|pts?|pp|points?|percent)\s*$", re.IGNORECASE)


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _with_unit(value: Any) -> Any:
    if not (isinstance(value, str) and _UNIT.search(value)):
        return _not_a_flag(value)
    try:
        share = read_number(_UNIT.sub("%", value), "it")
    except UserError:
        raise ValueError('should be a number, such as 0.02, "2%" or "2pt"') from None
    # Rounded, so that "7%" is the same setting as 0.07 in every hash.
    return share and round(share, 12)


def _share(value: Any) -> Any:
    if type(value) in (int, float) and 1 < value <= 100:
        advice = f'for {value:g}%, write "{value:g}%" or {value / 100:g}'
        raise ValueError(f"should be less than or equal to 1; {advice}")
    return _with_unit(value)


def _taking_text(read: Callable[[Any], Any], number: Any) -> BeforeValidator:
    text = Annotated[str, Field(pattern=r"[0-9] ?(%|pt)$")]
    return BeforeValidator(read, json_schema_input_type=number | text)


_Share = Annotated[float, Field(ge=0, le=1)]
_Level = Annotated[float, Field(gt=0, lt=1)]
_Increase = Annotated[float, Field(gt=-1)]
Share = Annotated[_Share, _taking_text(_share, _Share)]
Level = Annotated[_Level, _taking_text(_share, _Level)]
Increase = Annotated[_Increase, _taking_text(_with_unit, _Increase)]
Amount = Annotated[float, Field(ge=0), BeforeValidator(_not_a_flag)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class Prompt(Section):
    system: str | None = None
    """The system prompt's template."""
    user: str | None = None
    """The user message's template; `{{input}}` by default."""
    system_file: str | None = None
    """A file that holds `system`, relative to the suite and inside its git checkout."""
    user_file: str | None = None
    """A file that holds `user`."""

    def templates(self) -> dict[str, str]:
        """The parts that are given. In a loaded suite, those from files are among them."""
        return self.model_dump(include=set(PROMPT_PARTS), exclude_none=True)

    def file_of(self, part: str) -> str | None:
        return self.system_file if part == "system" else self.user_file


class Price(Section):
    """USD per million tokens. A cache price that is left out is the input price."""

    input: Amount
    output: Amount
    cache_read: Amount | None = None
    cache_write: Amount | None = None


class Model(Section):
    id: str
    """`provider:model`."""
    base_url: str | None = None
    """The endpoint. `${NAME}` is filled from the environment."""
    api_key_env: str | None = None
    """The environment variable that holds the key."""
    headers: dict[str, str] = {}
    """Extra request headers. `${NAME}` is filled from the environment."""
    params: dict[str, Any] = {}
    """Laid over the suite's `[params]`."""
    omit: list[str] = []
    """Parameters that this side must not be sent."""
    prompt: Prompt = Prompt()
    """Laid over the suite's `[prompt]`."""
    price: Price | None = None
    """USD per million tokens: `input`, `output`, and optionally `cache_read` and `cache_write`."""
    max_cost_per_call: Amount | None = None
    """The most that one call can cost, in USD, so that a spend cap can reserve it."""
    requests_per_minute: Annotated[float, Field(gt=0)] | None = None
    """Holds this side under a rate limit."""
    retires_on: date | None = None
    """The shutdown date, for platforms that publish none."""
    model: str | None = None
    """For `http:` and `python:`: the model name handed to your app."""
    request: dict[str, Any] | None = None
    """For `http:`: a template for the JSON body."""
    answer_path: str | None = None
    """For `http:`: the dotted path to the answer in the JSON reply."""


class Tool(Section):
    name: str
    """The name that the model calls it by."""
    description: str = ""
    """What the model is told about it."""
    parameters: dict[str, Any] = {"type": "object", "properties": {}}
    """The JSON Schema of the arguments."""
    match: list[str] | None = None
    """The arguments that must equal a recording's for it to be replayed; all by default."""
    default: Any = None
    """The result when no recording matches."""
    sandbox: str | None = None
    """`module:function`, called with the arguments when no recording matches."""


class Toolset(Section):
    """What a suite offers every side alike, apart from the prompt and the parameters."""

    tools: list[Tool]
    response_schema: dict[str, Any] | None
    max_steps: int


class Gate(Section):
    agreed_by: str | None = None
    """Who set the gate, for the decision log."""
    tolerance: Share = 0.02
    """The drop in pass rate that must be ruled out before "go": 0.02, "2pt" or "2%"."""
    max_drop: Share = 0.0
    """The drop that must be shown before "no-go"."""
    alpha: Level = 0.05
    """The accepted chance of a false alarm, shared among the candidates and classes."""
    max_error_rate: Share = 0.05
    """The share of failed calls or ungraded answers that a verdict can bear."""
    max_cost_increase: Increase | None = None
    """The budget for cost per case: 0.1 or "10%" allows 10% more."""
    max_cost_per_success_increase: Increase | None = None
    """The same, for cost per passing case."""
    max_p95_increase: Increase | None = None
    """The same, for p95 latency."""
    over_budget: Literal["condition", "block"] = "condition"
    """Whether a broken budget is a "condition", or should "block"."""
    min_kappa: Annotated[float, Field(ge=-1, le=1)] = 0.6
    """The least agreement with your labels at which the judge counts as trusted."""
    thresholds: dict[str, Share] = {}
    """By class: the lowest pass rate that it may have, held against the observed rate with no
    test. Once one is given, every class needs one; `"*"` covers those not named."""

    measure: Measure = "all"
    """A case's result: whether "all" its samples pass, or the "mean", the share that do."""
    class_tolerance: dict[str, Share] = {}
    """By class: the drop in that class to rule out before "go"; `"*"` covers those not named. It
    cannot be met where nothing passes, or with a judge that is not trusted."""
    scores: dict[str, Amount] = {}
    """By a scored check's name: the drop in its mean to rule out before "go", on its scale."""

    def with_measure(self, measure: Measure | None) -> Self:
        return self.model_copy(update={"measure": measure or self.measure})

    def tolerance_for(self, class_name: str) -> float | None:
        return for_class(self.class_tolerance, class_name)

    def threshold_for(self, class_name: str) -> float | None:
        return for_class(self.thresholds, class_name)


def for_class(shares: dict[str, float], class_name: str) -> float | None:
    # The names stay as they were typed, since locks and decisions hold the gate's hash.
    if class_name.isascii() and class_name in shares:
        return shares[class_name]
    by_class = {composed(name): share for name, share in shares.items()}
    return by_class.get(composed(class_name), by_class.get("*"))


def _known_encoding(name: str) -> str:
    try:
        return checked_encoding(name)
    except UserError as error:
        raise ValueError(error.cause) from None


class SuiteSpec(Section):
    format: int = SUITE_FORMAT
    """The version of this file's format."""
    name: str = ""
    """Shown in runs and decisions; the folder's or file's name by default."""
    description: str = ""
    """Shown in the app."""
    cases: str | list[str] = []
    """The case file, or several, relative to this file."""
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    """The encoding of case files that are not UTF-8, such as "windows-1251"; detected by
    default."""
    samples: Annotated[int, Field(ge=1, le=MAX_SAMPLES)] = 1
    """Answers per case. The gate's `measure` says how they make one result."""
    prompt: Prompt = Prompt()
    """The templates that both sides are sent."""
    params: dict[str, Any] = {}
    """Sent to both sides exactly as written."""
    response_schema: dict[str, Any] | None = None
    """A JSON Schema, sent as each provider's structured output setting."""
    tools: list[Tool] = []
    """The tools that the model is offered."""
    max_steps: Annotated[int, Field(ge=1, le=100)] = 8
    """The most model calls that an agent may make in one turn."""
    models: dict[str, Model] = {}
    """Names for models, each with settings of its own."""
    # `checks.registry` validates each check, and `checks.judged.JudgeSection` the judge.
    checks: list[dict[str, Any]] = []
    """An answer passes if all of these pass."""
    judge: dict[str, Any] | None = None
    """The model that grades the judged checks, and how it is asked."""
    gate: Gate = Gate()
    """The limits that decide the verdict."""

    @property
    def toolset(self) -> Toolset:
        return Toolset(
            tools=self.tools, response_schema=self.response_schema, max_steps=self.max_steps
        )

    def settings_to_hash(self, without: set[str]) -> dict[str, Any]:
        """Defaults are left out, and so is where the prompt is kept: only its text counts."""
        exclude = dict.fromkeys(without, True) | {"prompt": {"system_file", "user_file"}}
        return self.model_dump(mode="json", exclude_defaults=True, exclude=exclude)

    @property
    def case_files(self) -> list[str]:
        return [self.cases] if isinstance(self.cases, str) else self.cases
