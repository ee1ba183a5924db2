"""The header of a rule file, which says when the rule applies."""

import re
from contextlib import suppress
from typing import Any

from memtui.errors import MemtuiError

EVERY_FILE = ("**", "**/*")


def header_of(text: str) -> dict[str, Any]:
    """Return a header's fields, read leniently, since globs are often not valid YAML."""
    if text.startswith("---"):
        from memtui.markdown.header import parse

        with suppress(MemtuiError):
            return parse(text)[0]
    return {}


def globs_in(value: object) -> list[str]:
    """Return the globs in a field that is a list, or a string with commas between them."""
    listed = value if isinstance(value, list) else re.findall(r"(?:\{[^{}]*\}|[^,])+", str(value or ""))
    return [glob for item in listed if (glob := str(item).strip(" \"'")) not in ("", "[]", "null", "~")]


def when_matching(globs: list[str]) -> str:
    """Return the reason of a rule that waits for a file."""
    return f"When it works on a file that matches {', '.join(globs[:3])}{' or more' if globs[3:] else ''}."
