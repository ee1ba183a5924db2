"""A plan: staged edits to files, database rows and our own records. Building one writes nothing.

Reads see what is already staged, so any number of steps compose into one change.
"""

import json
import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple, Protocol, TypeVar, cast

from memtui.errors import MemtuiError
from memtui.file_state import MAX_FILE_BYTES, FileState, check_writable, is_hard_linked, read_entry
from memtui.storage.database import Row, connect, read_row
from memtui.storage.records import Records
from memtui.storage.state import State
from memtui.text import decode, encode

T = TypeVar("T")
OWN_DATABASE = ""
MISSING = object()


class Splice(NamedTuple):
    """Text that replaces other text, placed in the file as the splices before it leave it."""

    position: int
    line: int
    around: str  # a digest of the text on both sides
    old: str
    new: str
    redacted: bool


class FileEdit(NamedTuple):
    """One file before and after a change. None stands for no file."""

    path: str
    before: FileState | None
    after: FileState | None
    undoable: bool = True
    splices: tuple[Splice, ...] = ()  # an excerpt: with these, each side's data is only its digest

    def inverse(self) -> "FileEdit":
        """Return the edit that undoes this one."""
        splices = tuple(splice._replace(old=splice.new, new=splice.old) for splice in reversed(self.splices))
        return self._replace(before=self.after, after=self.before, splices=splices)


class RowEdit(NamedTuple):
    """One database row before and after a change. None stands for no row."""

    database: str
    table: str
    key: Row
    before: Row | None
    after: Row | None
    undoable: bool = True

    def applies_to(self, row: Row | None) -> bool:
        """Return whether the row is as the edit expects.

        Any refresh may update an id's, so there only a move counts.
        """
        if not self.undoable or row == self.before:
            return True
        if (self.database, self.table) != (OWN_DATABASE, "ids") or not self.before:
            return False
        return not row or bool(row["gone"]) or (row["path"] == self.before["path"] and not self.before["gone"])


class FollowUp(NamedTuple):
    """A command of the owning tool that the user may want to run after the change."""

    reason: str
    command: tuple[str, ...]
    folder: str


class FileBuffer(Protocol):
    """A file in a form that takes many small edits quickly."""

    def save(self) -> None:
        """Write its text to the plan."""


D = TypeVar("D", bound=FileBuffer)


class Plan:
    """The edits of one change, staged in memory until the writer applies them."""

    def __init__(self, state: State, summary: str = "") -> None:
        self.state = state
        self.summary = summary
        self.notes: list[str] = []
        self.follow_ups: list[FollowUp] = []
        self.written: list[str] = []  # each path that a step has set or removed, in order
        self.required: dict[str, FileState | None] = {}
        # Set for files that may hold keys. The journal then keeps only the text that changes, redacted by this.
        self.excerpting: Callable[[str], str] | None = None
        self._files: dict[str, FileEdit] = {}
        self._rows: dict[tuple[str, str, str], RowEdit] = {}
        self._drafts: dict[str, FileBuffer] = {}
        self._undoable = True
        self._steps_back: list[tuple[dict[Any, Any], Any, Any]] | None = None  # inside an attempt: what was there
        self._memos: dict[tuple[Callable[..., object], tuple[Hashable, ...]], Any] = {}

    def sibling(self) -> "Plan":
        """Return an empty plan that shares this one's memos, for trying many changes one at a time."""
        plan = Plan(self.state)
        plan._memos = self._memos
        return plan

    def memo(self, make: Callable[..., T], *arguments: Hashable) -> T:
        """Return `make(*arguments)`, worked out once for all of this plan's steps, of which there may be hundreds."""
        if (make, arguments) not in self._memos:
            self._memos[make, arguments] = make(*arguments)
        made: T = self._memos[make, arguments]
        return made

    @property
    def files(self) -> list[FileEdit]:
        for path in list(self._drafts):
            self.entry(path)
        return [edit for edit in self._files.values() if edit.before != edit.after]

    @property
    def rows(self) -> list[RowEdit]:
        return [edit for edit in self._rows.values() if edit.before != edit.after]

    @property
    def empty(self) -> bool:
        return not any(edit.undoable for edit in self.files) and not any(edit.undoable for edit in self.rows)

    def note(self, message: str) -> None:
        """Tell the user something about this change."""
        if message not in self.notes:
            self.notes.append(message)

    @contextmanager
    def bookkeeping(self, *, undoable: bool = False) -> Iterator[None]:
        """Mark the edits staged inside as bookkeeping, such as counters, logs and caches.

        They are applied with the rest, but undo leaves them.
        """
        outer, self._undoable = self._undoable, undoable
        try:
            yield
        finally:
            self._undoable = outer

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Drop what the block staged if it raises."""
        outer, notes = self._steps_back, len(self.notes)
        steps = self._steps_back = []
        try:
            yield
        except BaseException:
            self._steps_back = None
            while steps:
                self._set(*steps.pop())
            del self.notes[notes:]
            raise
        finally:
            self._steps_back = outer
            if outer is not None:
                outer += steps

    def _set(self, values: dict[Any, Any], key: Any, value: Any) -> None:
        """Set or (with MISSING) delete a value, so that an attempt can take it back."""
        if self._steps_back is not None:
            self._steps_back.append((values, key, values.get(key, MISSING)))
        if value is MISSING:
            del values[key]
        else:
            values[key] = value

    def stage(self, edit: FileEdit | RowEdit) -> None:
        """Add an edit as it is, in place of any for the same file or row."""
        if isinstance(edit, FileEdit):
            self._set(self._files, edit.path, edit)
        else:
            self._set(self._rows, (edit.database, edit.table, json.dumps(edit.key)), edit)

    def draft(self, path: str, make: Callable[[], D]) -> D:
        """Return the file's draft. It is saved and dropped when anything else asks for the file."""
        if path not in self._drafts:
            made = make()
            for name in {path, self.followed(path)}:
                self._set(self._drafts, name, made)
        return cast(D, self._drafts[path])

    def change_draft(self, path: str, values: dict[Any, T], key: Hashable, value: T) -> None:
        """Set one of the values in which a file's draft keeps its edits."""
        check_writable(path)
        self._set(values, key, value)

    def assume(self, path: str, content: FileState | None) -> None:
        """Take this for the file's present content."""
        self.stage(FileEdit(path, content, content))

    def entry(self, path: str) -> FileState | None:
        """Return the file or symlink of this name, as staged so far."""
        if draft := self._drafts.get(path):
            for name in [name for name, other in self._drafts.items() if other is draft]:
                self._set(self._drafts, name, MISSING)
            with self.bookkeeping(undoable=True):  # its edits are no part of the bookkeeping that asks for the file
                draft.save()
        if path not in self._files:
            self.assume(path, read_entry(path))
        return self._files[path].after

    def put(self, path: str, content: FileState | None) -> None:
        """Set or remove the entry itself, with the mtime and mode given."""
        self.entry(path)
        check_writable(path)
        self.written.append(path)
        self.stage(self._files[path]._replace(after=content, undoable=self._undoable))

    def file(self, path: str) -> FileState | None:
        """Return a file's content as staged so far, following symlinks, or None if there is none."""
        return self.entry(self.followed(path))

    def changes(self, path: str) -> bool:
        """Return whether an edit to this file is staged."""
        return self.entry(path) != self._files[path].before

    def exists(self, path: str) -> bool:
        return self._files[path].after is not None if path in self._files else os.path.lexists(path)

    def text(self, path: str) -> str:
        """Return the decoded file, or nothing when it does not exist."""
        found = self.file(path)
        return decode(found.data) if found else ""

    def write(self, path: str, text: str, *, keep_mtime: bool = False) -> None:
        """Write through symlinks and keep the mode. A cosmetic change keeps the mtime too."""
        old, data = self.file(path), encode(text)
        if len(data) > MAX_FILE_BYTES and not (old and len(old.data) > MAX_FILE_BYTES):
            raise MemtuiError(f"{path} would be over the limit of 8 MB for a memory file.")
        if old is None:
            self.put(self.followed(path), FileState(data))
        elif old.data != data:
            self.put(self.followed(path), FileState(data, old.mtime_ns if keep_mtime else None, old.mode))

    def delete(self, path: str) -> None:
        if is_hard_linked(path):
            self.note(f"{path} is a hard link. Its other names keep the text, and are no longer joined to it.")
        self.put(path, None)

    def move(self, source: str, target: str) -> None:
        if self.exists(target):
            raise MemtuiError(f"{target} exists already.")
        self.put(target, self.entry(source))
        self.delete(source)

    def require(self, path: str) -> None:
        """Apply only if nobody has changed this file since it was read, though the plan may not edit it."""
        self.file(path)
        self._set(self.required, self.followed(path), self._files[self.followed(path)].before)

    def followed(self, path: str) -> str:
        """Return the file that a symlink, as staged so far, leads to."""
        found = self.entry(path)
        if not (found and found.link):
            return path
        target = os.path.realpath(os.path.join(os.path.dirname(path), found.link))
        if os.path.islink(target):
            raise MemtuiError(f"{path} is a symlink that leads in a circle.")
        return target

    def row(self, database: str, table: str, key: Row) -> Row | None:
        """Return the row that `key` selects as staged so far, or None."""
        staged = self._rows.get((database, table, json.dumps(key)))
        if staged is None:
            if database == OWN_DATABASE:
                found = read_row(self.state.db, table, key)
            else:
                with closing(connect(database)) as db:
                    found = read_row(db, table, key)
            staged = RowEdit(database, table, key, found, found)
            self.stage(staged)
        return staged.after

    def put_row(self, database: str, table: str, key: Row, row: Row | None) -> None:
        """Insert, replace or (with None) delete the one row that `key` selects. `row` has every column."""
        self.row(database, table, key)
        self.stage(self._rows[database, table, json.dumps(key)]._replace(after=row, undoable=self._undoable))

    def record(self, records: Records[T], key: str) -> T | None:
        """Return one of our own records as staged so far, or None."""
        found = self.row(OWN_DATABASE, "records", {"kind": records.kind, "key": key})
        return records.load(json.loads(found["value"])) if found else None

    def has_kept(self, records: Records[T], key: str) -> bool:
        """Return whether this record has been set as bookkeeping."""
        row = self._rows.get((OWN_DATABASE, "records", json.dumps({"kind": records.kind, "key": key})))
        return bool(row and not row.undoable)

    def put_record(self, records: Records[T], key: str, value: T | None) -> None:
        """Set or (with None) delete one of our own records."""
        where = {"kind": records.kind, "key": key}
        row = None if value is None else where | {"value": json.dumps(records.dump(value))}
        self.put_row(OWN_DATABASE, "records", where, row)
