"""Take values out of another program's JSON, whatever it holds."""

from memtui.stores.files import json_object
from memtui.text import readable

LAST_MILLISECOND = 3e13  # in the year 2920


def string(value: object) -> str:
    """Return the value as readable text, or nothing if it is no string."""
    return readable(value) if isinstance(value, str) else ""


def seconds(milliseconds: object) -> float:
    """Return a time in seconds, or zero for anything but a plausible time."""
    return milliseconds / 1000 if isinstance(milliseconds, int | float) and 0 < milliseconds < LAST_MILLISECOND else 0


def blocks(content: object) -> list[dict[str, object]]:
    """Return the items of a list as objects, or nothing if the value is no list."""
    return [json_object(block) for block in content] if isinstance(content, list) else []


def text_in(content: object) -> str:
    """Return a string, or the text blocks of a list."""
    if isinstance(content, str):
        return content
    return "\n\n".join(string(block.get("text")) for block in blocks(content) if block.get("type") in ("text", "Text"))
