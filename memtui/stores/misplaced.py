"""What a store knows to be wrong with where its tool reads, for the doctor to report."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from memtui.memory import Collection, Memory, MemoryKind, Status

Collections = Mapping[Collection, list[Memory]]


class Cause(StrEnum):
    """Why memory does not reach its tool. Each is also the code of a finding."""

    STRANDED = "lost-project"  # a collection that the tool no longer reads
    SPLIT = "split-memory"  # one of several collections that should be one
    MISPLACED = "misplaced"  # notes in a folder that is no collection
    IGNORED_SETTING = "ignored-setting"
    EMPTY_HEADINGS = "empty-headings"  # they push text out of the part of a file that the tool reads


class Misplaced(NamedTuple):
    """One case of memory that its tool does not read, with the evidence and what to do."""

    cause: Cause
    collection: Collection  # that holds it, or that should
    path: str
    message: str
    evidence: tuple[str, ...] = ()
    advice: str = ""
    target: Collection | None = None  # where its memories can go
    files: tuple[str, ...] = ()  # the misplaced notes


def count_of(memories: list[Memory]) -> int:
    """Return how many of a collection's memories an agent would miss."""
    return sum(memory.status == Status.ACTIVE and memory.kind != MemoryKind.INDEX for memory in memories)
