"""What OpenAI's structured output asks of a JSON Schema."""

from typing import Any


def is_strict(schema: Any) -> bool:
    """Whether every object is closed and requires all its properties.

    OpenAI enforces only such schemas, and rejects `strict` for the rest. The suite's schema is
    never rewritten to qualify, since that would change what the model is asked for.
    """
    if isinstance(schema, list):
        return all(map(is_strict, schema))
    if not isinstance(schema, dict):
        return True
    properties = schema.get("properties", {})
    if (schema.get("type") == "object" or properties) and (
        schema.get("additionalProperties") is not False
        or set(schema.get("required", ())) != set(properties)
    ):
        return False
    named = (schema.get(key, {}).values() for key in ("properties", "$defs", "definitions"))
    inner = [schema.get("items"), schema.get("anyOf"), *map(list, named)]
    return "oneOf" not in schema and "allOf" not in schema and is_strict(inner)
