"""JSON Schemas for answers, in the subset that every server takes."""

from typing import Any

from memtui.llm.call import Json


def record(**properties: Json) -> Json:
    """Return the schema of an object that has exactly these properties."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def array(items: Json, most: int) -> Json:
    """Return the schema of a list with at most this many items."""
    return {"type": "array", "items": items, "maxItems": most}


def line(longest: int) -> Json:
    """Return the schema of a text with at most this many characters."""
    return {"type": "string", "maxLength": longest}


def one_of(*values: str | int) -> Json:
    """Return the schema of a choice among these values."""
    return {"type": "string" if isinstance(values[0], str) else "integer", "enum": list(values)}


def without_bounds(schema: Json) -> Json:
    """Return the schema as Anthropic takes it, which is with no limit on a length."""
    plain = {key: value for key, value in schema.items() if key not in ("maxLength", "minItems", "maxItems")}
    if "items" in plain:
        plain["items"] = without_bounds(plain["items"])
    if "properties" in plain:
        plain["properties"] = {name: without_bounds(inner) for name, inner in plain["properties"].items()}
    return plain


def is_strict(schema: Any) -> bool:
    """Return whether OpenAI's strict mode takes it: every object is closed and requires all of its properties."""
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
