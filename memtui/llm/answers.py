"""Turn a model's text into JSON that fits a schema."""

import json
import re
from collections.abc import Callable
from typing import Any, NoReturn

from memtui.errors import ModelError
from memtui.llm.call import Json

# Some chat templates open the block themselves, so that the answer holds only its end.
THINKING_START = re.compile(r"<(?:think|thinking|thought|reasoning)>|\[THINK\]")
THINKING_END = re.compile(r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]|<\|channel\|>final")
OBJECT_START = re.compile(r'\{\s*["}]')
MOST_OBJECTS = 100


class OverLong(ModelError):
    """A text in the answer is longer than the schema allows."""


def parse(text: str, schema: Json) -> Json:
    """Return the answer's JSON object: after any thinking, the last one that has the schema's required keys."""
    text = text.strip()
    if not text.startswith(("{", "```")) and (end := THINKING_END.search(text)):
        text = text[end.end() :].strip()
    if THINKING_START.match(text):
        raise ModelError("the answer ends while the model is still thinking")
    if not text:
        raise ModelError("the answer was empty")
    found = _objects(text)
    if not found:
        raise ModelError(f"the answer is not JSON: {text}")
    fitting = [answer for answer in found if answer.keys() >= set(schema.get("required", ()))]
    return (fitting or found)[-1]


def _objects(text: str) -> list[Json]:
    """Return the outermost objects. Raises if the last one is broken, since an earlier one may be only an example."""
    decoder = json.JSONDecoder(parse_constant=_refuse, strict=False)
    found, position, is_broken = [], 0, False
    for _ in range(MOST_OBJECTS):
        start = OBJECT_START.search(text, position)
        if not start:
            break
        try:
            value, position = decoder.raw_decode(text, start.start())
            json.dumps(value, ensure_ascii=False).encode()  # half a surrogate pair could never be saved
        except json.JSONDecodeError as error:
            position, is_broken = max(error.pos, start.end()), True
        except (ValueError, RecursionError):
            is_broken = True
            break
        else:
            found.append(value)
            is_broken = False
    if is_broken:
        raise ModelError("the answer is cut-off or broken JSON")
    return found


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


def checked(answer: Json, schema: Json, restore: Callable[[Any], Any]) -> tuple[Json, list[str]]:
    """Return the answer with its secrets restored, and why each faulty item of its lists was dropped.

    Few servers enforce all of a schema. A list may have any length, an unknown key is ignored, and so is the case of
    a choice. A list in which no item has the right shape fails the whole answer.
    """
    dropped: list[str] = []

    def sifted(value: Any, shape: Json) -> Any:
        if isinstance(value, dict) and "properties" in shape:
            return {key: sifted(value[key], inner) for key, inner in shape["properties"].items() if key in value}
        if isinstance(value, str) and "enum" in shape:
            return next((choice for choice in shape["enum"] if str(choice).lower() == value.lower()), value)
        if not (isinstance(value, list) and "items" in shape):
            return value
        kept, faults = [], []
        for item in value:
            try:
                tidy = sifted(item, shape["items"])
                _validate(restore(tidy), shape["items"])
                kept.append(tidy)
            except ModelError as fault:
                faults.append(fault)
        if faults and not kept and not any(isinstance(fault, OverLong) for fault in faults):
            raise faults[0]
        dropped.extend(map(str, faults))
        return kept

    whole: Json = restore(sifted(answer, schema))
    _validate(whole, schema)
    return whole, dropped


def _validate(value: Any, schema: Json) -> None:
    from jsonschema import Draft202012Validator

    for error in Draft202012Validator(schema).iter_errors(value):
        if error.validator not in ("minItems", "maxItems"):
            # The library's message quotes the value, which may hold a restored secret.
            rule = f"{error.validator} {json.dumps(error.validator_value)}"
            kind = OverLong if error.validator == "maxLength" else ModelError
            raise kind(f"the answer does not fit the schema: {error.json_path} breaks the rule {rule}")
