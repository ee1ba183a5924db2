"""The JSON files of the plugin's first version. Its migration takes over user entries and drops the rest."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from memtui.errors import MemtuiError
from memtui.memory import parse_time, short_id
from memtui.text import one_line, readable, trimmed

TYPES = {"preference": "user", "project-config": "project", "architecture": "project", "learned-pattern": "feedback"}
GAP = re.compile(r"[\s,]*")


class LegacyMemory(NamedTuple):
    """One entry of a legacy file."""

    key: str
    content: str
    type: str
    tags: tuple[str, ...]
    for_user: bool
    created: float | None
    updated: float | None


def left_behind(path: str, text: str) -> list[LegacyMemory]:
    """Return the entries that have not become files. The migration adds `.bak` to a file that it has been through."""
    entries = {entry.key: entry for entry, _, _ in _entries(path, text)}
    return [entry for entry in entries.values() if not (entry.for_user and path.endswith(".bak"))]


def without(path: str, text: str, key: str) -> str:
    """Return the file with one entry cut out and every other byte kept."""
    while span := next(((start, end) for entry, start, end in _entries(path, text) if entry.key == key), None):
        before, after = text[: span[0]], text[span[1] :]
        if after.lstrip().startswith(","):
            text = before + after.lstrip()[1:].lstrip()
        else:
            text = before.rstrip().removesuffix(",") + after
    return text


def _entries(path: str, text: str) -> Iterator[tuple[LegacyMemory, int, int]]:
    """Yield each entry, with where it starts and ends."""
    try:
        whole = json.loads(text.removeprefix("\ufeff"))
        opening = re.search(r'"memories"\s*:\s*\[', text)
        if not (opening and isinstance(whole, dict) and "memories" in whole):
            return
        end, decoder = opening.end(), json.JSONDecoder()
        while (gap := GAP.match(text, end)) and text[gap.end()] != "]":
            value, end = decoder.raw_decode(text, gap.end())
            if isinstance(value, dict) and isinstance(value.get("content"), str):
                yield _entry(path, value), gap.end(), end
    except (ValueError, RecursionError) as error:
        raise MemtuiError(f"{path} is not valid JSON: {error}.") from None


def _entry(path: str, value: dict[str, Any]) -> LegacyMemory:
    tags = value["tags"] if isinstance(value.get("tags"), list) else []
    parts = (one_line(readable(part)).strip("'\" ") for tag in tags for part in str(tag).split(","))
    return LegacyMemory(
        key=short_id(readable(json.dumps(value, sort_keys=True, ensure_ascii=False))),
        content=trimmed(readable(value["content"])),
        type=TYPES.get(str(value.get("type")), "reference"),
        tags=tuple(dict.fromkeys(filter(None, parts))),
        for_user=value.get("scope") == "user" or "user_" in os.path.basename(path),
        created=parse_time(value.get("createdAt")),
        updated=parse_time(value.get("updatedAt")),
    )
