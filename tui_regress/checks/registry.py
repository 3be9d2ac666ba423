"""The table of check types."""

from collections.abc import Mapping
from typing import Any

from tui_regress.checks import conduct, json_checks, judged, rubrics, tools, wording
from tui_regress.checks.base import NEGATION, Check
from tui_regress.checks.citations import Citations
from tui_regress.checks.conduct import CostLimit, LatencyLimit
from tui_regress.checks.number import Number
from tui_regress.checks.python_check import Python
from tui_regress.checks.similar import Similar
from tui_regress.errors import UserError, did_you_mean

TYPES: dict[str, type[Check]] = {
    "equals": wording.Equals,
    "contains": wording.Contains,
    "icontains": wording.IContains,
    "contains-all": wording.ContainsAll,
    "contains-any": wording.ContainsAny,
    "icontains-all": wording.IContainsAll,
    "icontains-any": wording.IContainsAny,
    "one-of": wording.OneOf,
    "starts-with": wording.StartsWith,
    "regex": wording.Regex,
    "required-facts": wording.RequiredFacts,
    "forbidden-claims": wording.ForbiddenClaims,
    "length": wording.Length,
    "no-markdown": conduct.NoMarkdown,
    "number": Number,
    "is-json": json_checks.IsJson,
    "contains-json": json_checks.ContainsJson,
    "json-field": json_checks.JsonField,
    "json-equals": json_checks.JsonEquals,
    "tool-call": tools.ToolCall,
    "valid-tool-calls": tools.ValidToolCalls,
    "tool-order": tools.ToolOrder,
    "no-tool-call": tools.NoToolCall,
    "citations": Citations,
    "is-refusal": conduct.IsRefusal,
    "ends-in-question": conduct.EndsInQuestion,
    "ends-in-status-note": conduct.EndsInStatusNote,
    "cost": CostLimit,
    "latency": LatencyLimit,
    "python": Python,
    "similar": Similar,
    "llm-rubric": judged.LlmRubric,
    "factuality": rubrics.Factuality,
    "context-faithfulness": rubrics.Faithfulness,
    "answer-relevance": rubrics.AnswerRelevance,
    "context-recall": rubrics.PassageRecall,
    "context-relevance": rubrics.PassageRelevance,
    "pairwise": judged.Pairwise,
}


def model_for(type_name: str) -> type[Check]:
    model = TYPES.get(type_name.removeprefix(NEGATION))
    if model is None:
        names = [NEGATION + name for name in TYPES] if type_name.startswith("not") else []
        hint = did_you_mean(type_name, [*TYPES, *names]) or f"; the types are {', '.join(TYPES)}"
        raise UserError(f"there is no check of type {type_name!r}{hint}")
    return model


def parse_check(raw: Mapping[str, Any]) -> Check:
    """Raises `UserError` for the type, and `pydantic.ValidationError` for any other key."""
    type_name = raw.get("type") if isinstance(raw, Mapping) else None
    if not isinstance(type_name, str):
        raise UserError('a check needs a type, such as type = "equals"')
    return model_for(type_name).model_validate(raw)
