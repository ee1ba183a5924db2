"""The record of every operation, with each edit's exact before and after."""

import json
import os
import time
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from memtui.errors import MemtuiError, UsageError
from memtui.file_state import FileState
from memtui.memory import iso
from memtui.plan import FileEdit, RowEdit, Splice
from memtui.storage.database import transaction
from memtui.storage.records import Records
from memtui.storage.state import State

PEOPLE = ("app", "command")  # the actors whose operations a bare `undo` walks back
# An operation's `undoes` names only one other. These are the ones that were undone in bulk: by id, each one's time.
UNDONE = Records[float]("undone")


class Operation(NamedTuple):
    """One applied plan, which is what an undo reverses."""

    id: str
    time: float
    actor: str
    summary: str
    undoes: str | None = None
    undone: bool = False

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"time": iso(self.time)}


class Edits(NamedTuple):
    """All that one operation writes."""

    files: list[FileEdit]
    rows: list[RowEdit]
    new_folders: list[str]
    other_folders: tuple[str, ...] = ()  # as journalled: where only bookkeeping was written, which may leave a draft

    def inverse(self) -> "Edits":
        return Edits(
            [edit.inverse() for edit in reversed(self.files) if edit.undoable],
            [edit._replace(before=edit.after, after=edit.before) for edit in reversed(self.rows) if edit.undoable],
            self.new_folders,
        )


class Journal:
    """The write-ahead log of operations, for undo and for recovery after a kill."""

    def __init__(self, state: State) -> None:
        self._state = state

    def operations(self) -> list[Operation]:
        """Return the finished operations, newest first."""
        found, undone, in_bulk = [], set(), self._state.records(UNDONE)
        query = "SELECT id, time, actor, summary, undoes FROM operations WHERE finished ORDER BY id DESC"
        for number, moment, actor, summary, undoes in self._state.db.execute(query):
            if in_bulk.get(str(number)) == moment:
                undone.add(number)
            found.append(Operation(str(number), moment, actor, summary, undoes and str(undoes), number in undone))
            if number not in undone:
                undone.add(undoes)
        return found

    def named(self, operation_id: str) -> Operation:
        for operation in self.operations():
            if operation.id == operation_id:
                return operation
        raise MemtuiError(f"There is no operation '{operation_id}'. `memtui log` lists them.")

    def to_undo(self, operation_id: str | None, among: list[Operation]) -> Operation | None:
        """Return the named operation, else the newest that a person made; None if there is nothing to reverse."""
        if operation_id is None:
            return next((op for op in among if op.actor in PEOPLE and not (op.undone or op.undoes)), None)
        named = self.named(operation_id)
        if named not in among:
            raise UsageError(f"Operation {operation_id} changed nothing in the store or project that you named.")
        return None if named.undone else named

    def touches(self, operation_id: str, roots: Iterable[str]) -> bool:
        """Return whether it edited a file or a database at one of these places, or our record of a memory there."""
        edits = self._state.db.execute("SELECT edit FROM edits WHERE operation = ?", [operation_id])
        text = "".join(edit for (edit,) in edits).replace("\\", "")
        spellings = (json.dumps(root)[1:-1].replace("\\", "") for root in roots)
        return any(spelling in text for spelling in spellings)

    def edits(self, operation_id: str) -> Edits:
        found, other_folders = Edits([], [], []), list[str]()
        query = "SELECT edit, before, after FROM edits WHERE operation = ? ORDER BY rowid"
        for text, *contents in self._state.db.execute(query, [operation_id]):
            edit = json.loads(text)
            if "folder" in edit:
                (other_folders if edit.get("existed") else found.new_folders).append(edit["folder"])
            elif "path" in edit:
                for side, content in zip(("before", "after"), contents, strict=True):
                    edit[side] = edit[side] and FileState(zlib.decompress(content), *edit[side])
                edit["splices"] = tuple(Splice(*splice) for splice in edit.get("splices", ()))
                found.files.append(FileEdit(**edit))
            else:
                found.rows.append(RowEdit(**edit))
        return found._replace(other_folders=tuple(other_folders))

    def begin(self, actor: str, summary: str, undoes: str | None, edits: Edits) -> Operation:
        """Durably record what is about to be written, so that a kill can be rolled back."""
        entries: list[tuple[Any, bytes | None, bytes | None]] = [
            (row._asdict(), None, None) for row in edits.rows if row.undoable
        ]
        entries += [({"folder": folder}, None, None) for folder in edits.new_folders]
        for edit in edits.files:
            if edit.undoable:
                sides = {"before": edit.before and edit.before[1:], "after": edit.after and edit.after[1:]}
                excerpt = {"splices": edit.splices} if edit.splices else {}
                entries.append(({"path": edit.path} | sides | excerpt, _packed(edit.before), _packed(edit.after)))
            else:  # bookkeeping is never taken back
                entries.append(({"folder": os.path.dirname(edit.path), "existed": True}, None, None))
        now, rows = time.time(), [(json.dumps(edit), before, after) for edit, before, after in entries]
        size = sum(len(part) for row in rows for part in row if part)
        with transaction(self._state.db) as db:
            insert = "INSERT INTO operations (time, actor, summary, undoes, size, finished) VALUES (?, ?, ?, ?, ?, 0)"
            number = db.execute(insert, [now, actor, summary, undoes, size]).lastrowid
            db.executemany("INSERT INTO edits VALUES (?, ?, ?, ?)", [(number, *row) for row in rows])
        return Operation(str(number), now, actor, summary, undoes)

    def finish(self, operation_id: str) -> None:
        self._state.db.execute("UPDATE operations SET finished = 1 WHERE id = ?", [operation_id])

    def forget(self, operation_id: str) -> None:
        """Delete the record of an operation that was rolled back."""
        with transaction(self._state.db) as db:
            db.execute("DELETE FROM edits WHERE operation = ?", [operation_id])
            db.execute("DELETE FROM operations WHERE id = ?", [operation_id])


def _packed(file: FileState | None) -> bytes | None:
    return zlib.compress(file.data) if file else None
