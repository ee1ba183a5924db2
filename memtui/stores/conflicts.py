"""What a merge or a sync tool leaves behind: conflict markers in a file, and conflict copies beside it."""

import re

from memtui.memory import Memory

MARKERS = re.compile(r"^<{7}(?: .*)?\n(?s:.*?)^={7}\n(?s:.*?)^>{7}(?: .*)?$", re.M)


def conflict_in(path: str, text: str) -> str | None:
    """Return why this file is an unresolved conflict, or None. `text` is `readable`."""
    if "<<<<<<<" in text and MARKERS.search(text):
        return "It holds the markers of an unresolved merge conflict."
    return None


def flagged(memories: list[Memory], path: str, text: str) -> list[Memory]:
    """Return a file's memories, with the kind "conflict" if the file is one."""
    if problem := conflict_in(path, text):
        return [memory._replace(kind="conflict", status="active", problem=problem) for memory in memories]
    return memories
