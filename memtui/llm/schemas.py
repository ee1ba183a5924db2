"""JSON Schemas for answers, in the subset that every server takes."""

from typing import Any

from memtui.llm.call import Json


def record(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def array(items: Json, most: int) -> Json:
    return {"type": "array", "items": items, "maxItems": most}


def line(longest: int) -> Json:
    return {"type": "string", "maxLength": longest}


def one_of(*values: str | int) -> Json:
    return {"type": "string" if isinstance(values[0], str) else "integer", "enum": list(values)}


def is_strict(schema: Any) -> bool:
    """Whether OpenAI's strict mode takes it: every object is closed and requires all of its properties."""
    if isinstance(schema, list):
        return all(map(is_strict, schema))
    if not isinstance(schema, dict):
        return True
    if "properties" in schema or schema.get("type") == "object":
        properties = schema.get("properties", {})
        return (
            schema.get("additionalProperties") is False
            and set(schema.get("required", ())) == set(properties)
            and all(map(is_strict, properties.values()))
        )
    return not {"oneOf", "allOf", "uniqueItems"} & set(schema) and all(map(is_strict, schema.values()))
