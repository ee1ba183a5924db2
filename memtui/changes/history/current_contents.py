"""What a collection holds now."""

import os
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from memtui.changes.history.versions import Place
from memtui.errors import Unsupported
from memtui.file_state import FileState, read_file
from memtui.memory import Collection, Memory
from memtui.plan import OWN_DATABASE, Plan
from memtui.storage.database import Row, connect, read_row
from memtui.storage.state import State
from memtui.stores.abilities import Writable, index_of, require
from memtui.stores.contract import Store
from memtui.stores.files import Stamp, scan

ATTACHMENT_BYTES, MOST_ATTACHMENTS = 1024 * 1024, 100
Contents = dict[Place, FileState | None]


def is_attachment(store: Store, collection: Collection, path: str) -> bool:
    """Return whether it is a file that an agent keeps among its notes, such as a script, and no memory."""
    return not path.endswith(".md") and index_of(store, collection) is not None


def attachments(store: Store, collection: Collection) -> dict[str, Stamp]:
    """Return those to keep, so that a deleted folder comes back with them. Locks and editors' backups are left out."""
    found = scan(collection.root, ("",), symlinks=False) if index_of(store, collection) else {}
    names = ((path, os.path.basename(path)) for path, stamp in found.items() if 0 < stamp[2] <= ATTACHMENT_BYTES)
    paths = sorted(path for path, name in names if ".md" not in name and not name.startswith("."))
    return {path: found[path] for path in paths[:MOST_ATTACHMENTS] if os.path.isfile(path)}


def text_now(store: Store, collection: Collection, path: str, known: bool) -> Contents:
    """Return a source's content, or nothing if it holds no memories, as with a store's counters."""
    wanted = known or path.endswith(".md") or is_attachment(store, collection, path) or store.read(collection, path)
    return {(path, ""): file} if wanted and (file := read_file(path)) else {}


def entry_restore_data(state: State, store: Store, path: str, entries: list[Memory]) -> Iterator[tuple[Memory, Any]]:
    """Yield each entry with what would restore it.

    An entry cannot be asked about once it is gone, so its removal is tried while it is there.
    """
    with closing(connect(path)) as db:

        class TrialPlan(Plan):
            def row(self, database: str, table: str, key: Row) -> Row | None:
                return super().row(database, table, key) if database == OWN_DATABASE else read_row(db, table, key)

            def put_row(self, database: str, table: str, key: Row, row: Row | None) -> None:
                """Each removal must find the database as it is."""

        plan = TrialPlan(state)
        for memory in entries:
            try:
                yield memory, require(store, Writable).remove(plan, memory)
            except Unsupported:  # `restore` will give the same reason
                yield memory, {}
