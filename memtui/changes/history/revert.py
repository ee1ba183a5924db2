"""Staging the way back, as an ordinary plan: it merges with later changes or refuses, and can be undone."""

import os
from collections.abc import Callable

from memtui.changes import trash
from memtui.changes.editor import CONTENT, Editor
from memtui.changes.history.changes import Change
from memtui.changes.history.old_versions import memories_in, same_text
from memtui.changes.history.versions import VersionKind
from memtui.changes.rebase import rebased_on
from memtui.changes.trash import Trashed
from memtui.errors import Conflict, MemtuiError, Unsupported
from memtui.file_state import FileState, same
from memtui.memory import Fields, Memory, Status
from memtui.plan import FileEdit, Plan
from memtui.storage.records import Records
from memtui.storage.state import State
from memtui.stores.abilities import Writable, require
from memtui.stores.folder import FolderStore

REVERTED = Records[float]("reverted")  # by a change's number, its time, since a new history counts from 1 again


def revert_changes(editor: Editor, plan: Plan, changes: list[Change], trashed: list[Trashed]) -> None:
    """Reverse these changes, newest first, and record that they were."""
    for change in sorted(changes, key=lambda change: -change.version.id):
        _revert_change(editor, plan, change, trashed)
    for change in () if plan.empty else changes:
        plan.put_record(REVERTED, str(change.version.id), change.version.time)


def taken_back(state: State) -> Callable[[Change], bool]:
    """Return a test for whether a change has been reversed."""
    times = state.records(REVERTED)
    return lambda change: times.get(str(change.version.id)) == change.version.time


def _revert_change(editor: Editor, plan: Plan, change: Change, trashed: list[Trashed]) -> None:
    """Reverse this one change, and keep whatever came after it."""
    version, memory = change.version, change.memory
    if version.kind == VersionKind.FOUND:
        raise MemtuiError("That is the first version that memtui has, so there is none to go back to.")
    whole = memory if memory and (version.key or not memory.key) else None
    archive = editor.stores[change.collection.store].archive(change.collection)
    if whole and archive.holds(change.source) and not archive.holds(version.path):
        editor.archive(plan, whole)
    elif (
        whole
        and archive.holds(version.path)
        and (version.kind == VersionKind.CREATED or not archive.holds(change.source))
    ):
        editor.restore(plan, Trashed(whole, whole.modified))
    elif whole and version.kind == VersionKind.CREATED:
        editor.trash(plan, editor.unchanged(plan, whole))
    elif whole and version.kind == VersionKind.DELETED and (item := _in_trash(whole, trashed)):
        editor.restore(plan, item)
    elif whole and version.key:
        require(editor.stores[whole.store], Writable)
        if version.kind == VersionKind.DELETED:
            raise Conflict(f"'{whole.title}' is no longer in the trash.")
        (old,) = memories_in(
            plan.state, editor.stores[whole.store], change.collection, whole.path, whole.key, change.before
        )
        _set_entry(editor, plan, whole, old)
    else:
        _write(editor, plan, change, change.after, change.before)
        if change.source != version.path:
            _rename_back(editor, plan, change)
        for item in trashed:
            if item.change == version.id:
                trash.take(plan, item)


def restore_version(editor: Editor, plan: Plan, memory: Memory, change: Change, newest: Change) -> None:
    """Make a memory what it was after this change. Only what was written since the newest is merged."""
    if change.kind == VersionKind.DELETED or change.memory is None:
        raise MemtuiError("That version is its deletion. Pick another.")
    if memory.key:
        _set_entry(editor, plan, memory, change.memory)
    else:
        _write(editor, plan, newest, newest.after, change.after)


def _in_trash(memory: Memory, trashed: list[Trashed]) -> Trashed | None:
    same = [item for item in trashed if item.memory.root == memory.root and same_text(item.memory, memory)]
    same = [item for item in same if item.restore_data is None or _place(item.memory) == _place(memory)]
    return min(same, key=lambda item: item.memory.title != memory.title, default=None)


def _place(memory: Memory) -> tuple[str, str]:
    return memory.path, memory.key


def _set_entry(editor: Editor, plan: Plan, seen: Memory, old: Memory) -> None:
    if old.status == Status.ACTIVE != seen.status:
        seen = editor.restore(plan, Trashed(editor.current(plan, seen), seen.modified))
    wanted = editor.stores[seen.store].editable(seen) & {*CONTENT, "pinned"}
    editor.edit(plan, seen, Fields(**{field: getattr(old, field) for field in wanted}))
    if old.status != seen.status == Status.ACTIVE:
        editor.archive(plan, seen)


def _write(editor: Editor, plan: Plan, change: Change, base: FileState | None, wanted: FileState | None) -> None:
    store, path = editor.stores[change.collection.store], change.version.path
    if path not in store.sources(change.collection) and os.path.lexists(path):
        raise Conflict(f"{path} is no longer a file of {store.label}.")
    for memory in memories_in(plan.state, store, change.collection, path, "", plan.file(path) or wanted):
        if memory.readonly:
            raise Unsupported(f"'{memory.title}' cannot be changed: {memory.readonly}")
    if base and wanted:
        path, wanted = os.path.realpath(path) if os.path.islink(path) else path, FileState(wanted.data, None, base.mode)
    edit = rebased_on(FileEdit(path, base, wanted), plan.entry(path))
    if not same(edit.before, edit.after):
        plan.put(path, edit.after)


def _rename_back(editor: Editor, plan: Plan, change: Change) -> None:
    from memtui.stores.relink import relink

    store, path = editor.stores[change.collection.store], change.version.path
    if (memory := change.memory) and not memory.key and isinstance(store, FolderStore):
        (old,) = store.staged(plan, change.collection, path)
        relink(plan, store, memory, old._replace(path=change.source))
    plan.move(path, change.source)
