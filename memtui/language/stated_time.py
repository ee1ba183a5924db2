"""When a memory was written or last changed, by its own account. A copy or a checkout resets a file's time."""

import os
import re
import time
from collections.abc import Iterable

from memtui.memory import Memory, parse_time

IN_NAME = re.compile(r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?!\d)")
HEADER_KEYS = ("updated", "date", "created")  # also as the start of a key, as in `updated_at`


def real_time(memory: Memory) -> float:
    """Return the time in its header, else the day in its name, and only else that of its file."""
    if memory.dated:
        return memory.modified
    in_header = _latest(value for key, value in memory.details if key.removeprefix("last_").startswith(HEADER_KEYS))
    return in_header or time_in_name(memory) or memory.modified


def time_in_name(memory: Memory) -> float | None:
    """Return the latest past day in a memory's name or file name, or None."""
    file_name = "" if memory.key else os.path.basename(memory.path)
    return _latest("-".join(parts) for parts in IN_NAME.findall(f"{file_name} {memory.name or ''}"))


def _latest(texts: Iterable[str]) -> float | None:
    """Return the latest of these times that has passed. A time that is still to come is that of an event."""
    return max((moment for moment in map(parse_time, texts) if moment and moment <= time.time()), default=None)
