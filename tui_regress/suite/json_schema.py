"""The JSON Schema of `suite.toml`, generated from the models that validate it."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from tui_regress.checks.base import NEGATION
from tui_regress.checks.judged import JudgeSection
from tui_regress.checks.registry import TYPES
from tui_regress.suite.schema import SuiteSpec

_DEFINITIONS = "#/definitions/{model}"


class _ForToml(GenerateJsonSchema):
    """TOML has no null, so an editor must not offer one."""

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> dict[str, Any]:
        described = super().default_schema(schema)
        if described.get("default") in (None, {}, []) or "$ref" in described:
            described.pop("default", None)
        return described

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def suite_schema() -> dict[str, Any]:
    """Draft 7, the newest that TOML editors understand."""
    models: list[type[BaseModel]] = [SuiteSpec, JudgeSection, *dict.fromkeys(TYPES.values())]
    references, document = models_json_schema(
        [(model, "validation") for model in models],
        ref_template=_DEFINITIONS,
        schema_generator=_ForToml,
    )
    definitions = document["$defs"]
    suite = definitions.pop(SuiteSpec.__name__)
    suite["properties"]["judge"] = references[JudgeSection, "validation"]
    suite["properties"]["checks"]["items"] = {
        "type": "object",
        "required": ["type"],
        "properties": {"type": {"enum": [*TYPES, *(NEGATION + name for name in TYPES)]}},
        "allOf": [
            {
                "if": {"properties": {"type": {"enum": [name, NEGATION + name]}}},
                "then": references[model, "validation"],
            }
            for name, model in TYPES.items()
        ],
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **suite,
        "title": "A tui-regress suite",
        "definitions": definitions,
    }
