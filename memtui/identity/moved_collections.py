"""Notice that a whole collection lies somewhere else now, and make our data name its new place."""

import json
import os
import time
from collections import Counter, abc
from typing import Any, NamedTuple

from memtui.identity.ids import Identity, where
from memtui.memory import Collection
from memtui.projects import FOLDER
from memtui.registry import INSTRUCTION_STORES
from memtui.storage.records import Records
from memtui.storage.state import State


class FolderMove(NamedTuple):
    """A folder's old and new path."""

    old: str
    new: str

    def path(self, path: str) -> str:
        """Return where this path is after the move."""
        moved = path == self.old or path.startswith(self.old + os.sep)
        return self.new + path[len(self.old) :] if moved else path

    def json(self, text: str) -> str:
        """Return stored JSON with its paths moved."""
        return json.dumps(self._value(json.loads(text)))

    def _value(self, value: Any) -> Any:
        if isinstance(value, dict):
            if value.keys() == {"kind", "key", "value"}:  # one of our records, in the journal
                return value | {"key": self.path(value["key"]), "value": self.json(value["value"])}
            return {self.path(key): self._value(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._value, value))
        return self.path(value) if isinstance(value, str) and "\n" not in value else value


MOVES = Records[FolderMove]("move", lambda stored: FolderMove(*stored))  # oldest first


def follow(state: State, collection: Collection, found: list[Identity], dropped: abc.Collection[str]) -> bool:
    """Move our data along if a collection that is new to the register is an old one that has moved.

    Return whether it is.
    """
    linked = (root for root in dropped if root != collection.root == os.path.realpath(root))
    old = next(linked, None) or _former_root(state, collection, found, dropped)
    if old is None:
        return False
    move = _widest(FolderMove(old, collection.root))
    db, name = state.db, json.dumps(os.path.basename(move.old))[1:-1].partition("\\")[0]
    for row in where(state, "instr(root, ?1) = 1 OR instr(path, ?1) = 1", move.old):
        db.execute("UPDATE ids SET root = ?, path = ? WHERE id = ?", [move.path(row.root), move.path(row.path), row.id])
    for number, edit in state.rows("SELECT rowid, edit FROM edits WHERE instr(edit, ?)", name):
        db.execute("UPDATE edits SET edit = ? WHERE rowid = ?", [move.json(edit), number])
    # A project's old folder stays known, since a tool may still keep memory under its name.
    records = "SELECT rowid, key, value FROM records WHERE kind NOT IN (?, ?) AND instr(key || value, ?)"
    for number, key, value in state.rows(records, FOLDER.kind, MOVES.kind, name):
        update = "UPDATE OR REPLACE records SET key = ?, value = ? WHERE rowid = ?"
        db.execute(update, [move.path(key), move.json(value), number])
    db.execute("INSERT INTO records VALUES (?, ?, ?)", [MOVES.kind, str(time.time_ns()), json.dumps(move)])
    return True


def former_roots(moves: list[FolderMove], root: str) -> list[str]:
    """Return where a collection was before, the latest place first."""
    roots = [root]
    for move in reversed(moves):
        roots.append(FolderMove(move.new, move.old).path(roots[-1]))
    return [old for old in dict.fromkeys(roots) if old != root]


def _former_root(
    state: State, collection: Collection, found: list[Identity], dropped: abc.Collection[str]
) -> str | None:
    """Return the missing root whose file names this collection mostly has, if there is other evidence too."""
    same_text = "digest IN (SELECT value FROM json_each(?)) AND +store = ? AND root != ?"
    rows = where(
        state, same_text, json.dumps([row.digest for row in found if row.digest]), collection.store, collection.root
    )
    places = {(row.path.removeprefix(collection.root), row.digest) for row in found}
    shared = Counter(row.root for row in rows if (row.path.removeprefix(row.root), row.digest) in places)
    names = _names(found, collection.root)
    for root in (*dict(shared.most_common()), *dropped):
        if _has_left(FolderMove(root, collection.root)):
            known = where(state, "root = ? AND +store = ? AND digest != ''", root, collection.store)
            known = [row for row in known if row.path == root or row.path.startswith(root + os.sep)]  # no archive
            old = _names([row for row in known if not row.gone] or known, root)
            is_alike = 2 * len(old & names) >= min(len(old), len(names))
            if collection.store in INSTRUCTION_STORES:  # unrelated projects share file names, and some boilerplate
                is_alike = shared[root] > max(1, len(found) / 2, sum(not row.gone for row in known) / 2)
            if is_alike and (shared[root] or len(old & names) > 1):
                return root
    return None


def _names(rows: list[Identity], root: str) -> set[str]:
    """Return the rows' paths within their root, but for the index, which every folder has."""
    return {row.path.removeprefix(root) for row in rows} - {os.sep + "MEMORY.md"}


def _has_left(move: FolderMove) -> bool:
    return not os.path.lexists(move.old) or os.path.realpath(move.old) == move.new


def _widest(move: FolderMove) -> FolderMove:
    """Return the move of the outermost folder that went along, such as a renamed project's."""
    while os.path.basename(move.old) == os.path.basename(move.new):
        outer = FolderMove(*map(os.path.dirname, move))
        if outer.old == outer.new or not _has_left(outer):
            break
        move = outer
    return move
