"""Turn a model's text into JSON that fits a schema."""

import json
import re
from typing import NoReturn

from memtui.errors import ModelError
from memtui.llm.call import Json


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
