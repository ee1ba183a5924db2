"""Turn a model's text into JSON that fits a schema."""

import json
import re
from typing import Any, NoReturn

from memtui.llm.call import Json, ModelError


def parse(text: str) -> Json:
    """The one JSON object that is the whole text, or the whole of its one code block."""
    text = text.strip()
    if not text:
        raise ModelError("the answer was empty")
    fences = list(re.finditer(r"(?m)^```(?:json)?\s*?$", text))
    if len(fences) == 2:
        text = text[fences[0].end() : fences[1].start()].strip()
    try:
        answer = json.loads(text, parse_constant=_refuse)
        json.dumps(answer, ensure_ascii=False).encode()  # half a surrogate pair could never be saved
    except (ValueError, RecursionError):
        problem = "is cut-off or broken JSON" if text.startswith("{") else f"is not JSON: {text}"
        raise ModelError(f"the answer {problem}") from None
    if not isinstance(answer, dict):
        raise ModelError("the answer is not a JSON object")
    return answer


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


def validate(answer: Json, schema: Json) -> None:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    if error := best_match(Draft202012Validator(schema).iter_errors(answer)):
        # The library's message quotes the value, which may hold a restored secret.
        rule = f"{error.validator} {json.dumps(error.validator_value)}"
        raise ModelError(f"the answer does not fit the schema: {error.json_path} breaks the rule {rule}")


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
