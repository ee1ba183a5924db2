"""The register of every id that was ever given out, with the place and the text at which it was last seen.

A store gives each memory an id that follows from its place. That is the memory's id for good, unless it has been
given out before. Our own changes move ids through their plan, and `matching` follows everyone else's.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from memtui.memory import Memory, MemoryKind, gist, short_id
from memtui.plan import OWN_DATABASE, Plan, RowEdit
from memtui.storage.state import State

TABLE = "ids"
NO_TEXT = ""  # the digest of a memory that cannot be recognised by its text


class Identity(NamedTuple):
    """One row of the register: an id, and where and with what text it was last seen."""

    id: str
    store: str
    root: str
    path: str
    key: str
    digest: str
    gone: float | None = None  # when it left its place


def digest_of(memory: Memory) -> str:
    """Return a name for the text by which the memory is recognised in another place."""
    return NO_TEXT if memory.kind == MemoryKind.UNREADABLE else short_id(gist(memory))


def identity_of(memory: Memory) -> Identity:
    """Return the register's row for a memory as it is now."""
    return Identity(memory.id, memory.store, memory.root, memory.path, memory.key, digest_of(memory))


def where(state: State, condition: str, *values: str) -> list[Identity]:
    """Return the register's rows that meet an SQL condition."""
    return [Identity(*row) for row in state.rows(f"SELECT * FROM ids WHERE {condition}", *values)]


def owners(state: State, root: str | None = None) -> dict[str, str]:
    """Return by path the id of each file that is one memory, in one collection or in all."""
    query = "SELECT path, id FROM ids WHERE key = '' AND gone IS NULL"
    return dict(state.rows(f"{query} AND root = ?", root) if root else state.rows(query))


def unused(wanted: Identity, is_used: Callable[[str], bool]) -> str:
    """Return the wanted id or, if that has been given out, another. Asking twice gives the same answer."""
    found = wanted.id
    while is_used(found):
        found = short_id(found, wanted.digest)
    return found


def registered(plan: Plan, memory_id: str) -> Identity | None:
    """Return an id's entry as the plan leaves it."""
    row = plan.row(OWN_DATABASE, TABLE, {"id": memory_id})
    return Identity(**row) if row else None


def with_new_id(plan: Plan, memory: Memory) -> Memory:
    """Return the memory with an id that has never been given out."""
    return memory._replace(id=unused(identity_of(memory), lambda name: bool(registered(plan, name))))


def attach(plan: Plan, memory: Memory) -> Memory:
    """Stage that the memory's id belongs at the memory's place, and return the memory."""
    _stage(plan, identity_of(memory))
    return memory


def detach(plan: Plan, memory: Memory) -> None:
    """Stage that the memory is in our trash. Only a restore brings its id back, and no file that says the same."""
    _stage(plan, identity_of(memory)._replace(digest=NO_TEXT, gone=time.time()))


def move_file(plan: Plan, source: str, target: str) -> None:
    """Stage that the ids in one file belong in another."""
    for identity in where(plan.state, "path = ? AND gone IS NULL", source):
        _stage(plan, identity._replace(path=target))


def _stage(plan: Plan, identity: Identity) -> None:
    key = {"id": identity.id}
    if registered(plan, identity.id) is None:  # an undo must leave the id taken
        taken = identity._replace(digest=NO_TEXT, gone=time.time())._asdict()
        plan.stage(RowEdit(OWN_DATABASE, TABLE, key, taken, taken))
    plan.put_row(OWN_DATABASE, TABLE, key, identity._asdict())


class Lookup:
    """Finds the ids of memories that were read straight from a store, or from an old version of a file."""

    def __init__(self, state: State) -> None:
        self._where = partial(where, state)
        self._files: dict[tuple[str, str], dict[tuple[str | None, str | None], Identity]] = {}

    def present(self, memory: Memory) -> Memory:
        """Return the memory with the id that is registered for its place."""
        return self._named(memory, (memory.key, None))

    def past(self, memory: Memory) -> Memory:
        """Return the memory with the id that went with its text or, failing that, with its place."""
        digest = digest_of(memory)
        return self._named(memory, (memory.key, digest), (None, digest), (memory.key, None))

    def _named(self, memory: Memory, *lookups: tuple[str | None, str | None]) -> Memory:
        file = memory.root, memory.path
        if file not in self._files:
            # Later entries win: those that are there now, and then those that left last.
            rows = self._where("root = ? AND path = ? ORDER BY gone IS NULL, gone", *file)
            known: dict[tuple[str | None, str | None], Identity] = {}
            for row in rows:
                known |= dict.fromkeys(((row.key, row.digest), (None, row.digest), (row.key, None)), row)
            self._files[file] = known
        found = next(filter(None, map(self._files[file].get, lookups)), None)
        return memory._replace(id=found.id) if found else memory
