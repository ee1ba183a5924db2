"""One note's file. Gemini CLI writes plain Markdown, and reads the header that we give a new note as text."""

import re
from typing import Any

from memtui.markdown import header
from memtui.memory import Fields
from memtui.text import is_marked

UNDERSTOOD = ("name", "description", "type", "tags", "sensitive")


def read(text: str) -> dict[str, Any]:
    """Return the file's part of a `Memory`."""
    parsed, body = header.parse(text)
    fields = {key.removeprefix("metadata."): value for key, value in parsed.items()}  # as in a file from Claude Code
    words = {key: value for key, value in fields.items() if isinstance(value, str)}
    heading = re.search(r"^#+ +(\S.*)", body[:2000], re.M)
    return {
        "title": words.get("name") or (heading and heading[1]),
        **{key: words.get(key) for key in ("name", "description", "type")},
        "tags": header.items(fields.get("tags")),
        "sensitive": is_marked(words.get("sensitive")),
        "details": tuple((key, value) for key, value in words.items() if key not in UNDERSTOOD),
        "body": body,
    }


def new(fields: Fields) -> str:
    """Return the text of a new note."""
    return rewrite("---\n---\n", fields)


def rewrite(text: str, fields: Fields) -> str:
    """Return the stored text with these fields changed. A new body alone adds no header."""
    for key, value in fields.given().items():
        if key in UNDERSTOOD:
            written = header.sequence(value) if key == "tags" else header.scalar(value)
            place = f"metadata.{key}" if header.has_field(text, f"metadata.{key}") else key
            text = header.with_field(text, place, written if value else None)
    return text if fields.body is None else header.with_body(text, fields.body)
