"""Words for a memory, shared by the app and the commands."""

import os
import time
from collections.abc import Sequence

from memtui.memory import Loads, Memory, MemoryKind, Status, has_expired
from memtui.text import counted

DAY = 86400
OLD_DAYS = 90
AGE_UNITS = (
    ("y", "year", 365 * DAY),
    ("mo", "month", 30 * DAY),
    ("d", "day", DAY),
    ("h", "hour", 3600),
    ("m", "minute", 60),
)


def age(moment: float, *, short: bool = True) -> str:
    """Return how long ago this was. A time of 0 is unknown, as that of a store which could not be read."""
    if not moment:
        return "?" if short else "at an unknown time"
    seconds = time.time() - moment
    for letter, word, length in AGE_UNITS:
        if seconds >= length:
            return f"{int(seconds // length)}{letter}" if short else f"{counted(int(seconds // length), word)} ago"
    return "now" if short else "just now"


def tilde(path: str) -> str:
    home = os.path.expanduser("~")
    return "~" + path[len(home) :] if (path + os.sep).startswith(home + os.sep) else path


def place(memory: Memory) -> str:
    """A short name for where it applies."""
    return project_name(memory.project) if memory.project else {"user": "user"}.get(memory.scope, "no project")


def named(memories: Sequence[Memory]) -> str:
    """For a journal entry or a question: one by its title, several by count and first titles."""
    titles = ", ".join(quoted(memory.title) for memory in memories[:3]) + ", …" * (len(memories) > 3)
    return titles if len(memories) == 1 else f"{len(memories):,} memories: {titles}"


def quoted(title: str, longest: int = 60) -> str:
    return f"'{title if len(title) <= longest else title[: longest - 1] + '…'}'"


def project_name(project: str) -> str:
    return os.path.basename(project) or project


def warnings(memory: Memory) -> list[str]:
    found = [memory.problem or (memory.readonly and f"Read-only: {memory.readonly}")]
    if memory.loads == Loads.CUT_OFF and memory.status == Status.ACTIVE and not memory.parked:
        found.append("Cut off: its line lies past what the agent reads of MEMORY.md.")
    if memory.unindexed:
        found.append("Not listed in MEMORY.md, so the agent may never see it.")
    if memory.expires:
        found.append(f"It {'expired after' if has_expired(memory) else 'holds until'} {memory.expires}.")
    if memory.parked:
        found.append("Parked: its line is in a second index, which the agent reads only on demand.")
    if (
        memory.kind == MemoryKind.MEMORY
        and memory.status == Status.ACTIVE
        and time.time() - memory.modified > OLD_DAYS * DAY
    ):
        found.append(f"Last changed {age(memory.modified, short=False)}: it may be out of date.")
    return [warning for warning in found if warning]
