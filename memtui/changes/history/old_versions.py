"""Asking a store about what it once held. It is given a plan in which the old content is staged."""

import json
import os
from collections import Counter
from contextlib import suppress
from typing import Any

from memtui.errors import EXPECTED, MemtuiError
from memtui.file_state import FileState
from memtui.identity.entry_matching import reworded
from memtui.memory import INDEX_FAULTS, Collection, Memory, gist
from memtui.plan import Plan
from memtui.storage.state import State
from memtui.stores.abilities import RestoreData, Writable, require
from memtui.stores.contract import Store
from memtui.stores.folder import take_file

SAID = ("title", "name", "description", "type", "tags", "pinned", "status", "body")


def is_file(memory: Memory) -> bool:
    """Return whether a memory is a whole file.

    One in a store's own trash may have a key that only says where it came from.
    """
    return not memory.key or memory.path.endswith(os.sep + memory.key)


def past(state: State, files: dict[str, FileState | None]) -> Plan:
    """Return a plan, never to be applied, that sees these files in place of today's."""
    plan = Plan(state)
    for path, content in files.items():
        plan.assume(path, content)
    return plan


def entry_content(memory: Memory) -> FileState:
    """Return a database's entry in the form in which the history keeps it."""
    said = json.dumps({field: getattr(memory, field) for field in SAID}, ensure_ascii=False)
    return FileState(said.encode(), int(memory.modified * 1e9))


def memories_in(
    state: State, store: Store, collection: Collection, path: str, key: str, old: FileState | None
) -> list[Memory]:
    """Return the memories that this old content of a file or an entry held."""
    if old is None:
        return []
    if key:
        said: dict[str, Any] = json.loads(old.data)
        said["tags"] = tuple(said["tags"])
        return [store.memory(collection, path, (old.mtime_ns or 0) / 1e9, key=key, **said)]
    with suppress(*EXPECTED):
        return [m for m in store.staged(past(state, {path: old}), collection, path) if m.status not in INDEX_FAULTS]
    return []


def differences(old: list[Memory], new: list[Memory]) -> list[tuple[Memory | None, Memory | None]]:
    """Return the entries of one file that changed, as (before, after). Keys can shift, so the text decides first."""
    gone, come = ({memory.key: memory for memory in _without(*sides)} for sides in ((old, new), (new, old)))
    origins = reworded(*({key: gist(memory) for key, memory in side.items()} for side in (gone, come)))
    successors = {before: come.pop(after) for after, before in origins.items()}
    return [*((memory, successors.get(key)) for key, memory in gone.items()), *((None, m) for m in come.values())]


def same_text(a: Memory, b: Memory) -> bool:
    return gist(a) == gist(b)


def restore_data_of(store: Store, plan: Plan, memory: Memory) -> RestoreData | None:
    """Return what would bring a memory back after a deletion that bypassed any trash. None: nothing could."""
    if not ((memory.key and memory.readonly) or store.in_archive(memory)):
        with suppress(*EXPECTED), plan.attempt():
            if (restore_data := require(store, Writable).remove(plan, memory)) is not None:
                return restore_data
            raise MemtuiError("It would go to the store's own trash.")
    return None if memory.key else take_file(plan, memory.path)


def _without(these: list[Memory], those: list[Memory]) -> list[Memory]:
    def said(memory: Memory) -> tuple[Any, ...]:
        return tuple(getattr(memory, field) for field in SAID)

    spare, left = Counter(map(said, those)), []
    for memory in these:
        spare[said(memory)] -= 1
        if spare[said(memory)] < 0:
            left.append(memory)
    return left
