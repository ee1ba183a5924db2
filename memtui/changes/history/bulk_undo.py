"""Undo several operations in one plan, each on top of what the steps before it have staged."""

import json

from memtui.changes import disk
from memtui.changes.folder_symlinks import is_folder_link
from memtui.changes.history.deleted_folders import DELETED_FOLDERS
from memtui.changes.history.revert import REVERTED
from memtui.changes.journal import UNDONE, Edits, Journal, Operation
from memtui.changes.rebase import rebased_on
from memtui.changes.trash import TRASH
from memtui.errors import Conflict
from memtui.plan import OWN_DATABASE, Plan, RowEdit
from memtui.storage.state import State


def is_reversal(operation: Operation, edits: Edits) -> bool:
    """Return whether an operation took something back: an undo, a revert, or a restore of what others deleted."""
    return bool(operation.undoes) or any(_records_reversal(row) for row in edits.rows if row.database == OWN_DATABASE)


def _records_reversal(row: RowEdit) -> bool:
    kind = row.key.get("kind")
    if kind == TRASH.kind and row.before and not row.after:
        return TRASH.load(json.loads(row.before["value"])).change is not None
    return kind in (UNDONE.kind, REVERTED.kind, DELETED_FOLDERS.kind)


def can_share_a_plan(edits: Edits) -> bool:
    """Return whether its undo can be a step among others. An edit to an agent's settings or a folder merge cannot."""
    return not any(edit.splices or is_folder_link(edit) for edit in edits.files)


def stage_undo(plan: Plan, operation: Operation) -> None:
    """Stage the reversal of an operation, and the record that it is undone. Raises Conflict."""
    if operation.id in plan.memo(_undone, plan.state):
        raise Conflict("It was undone in the meantime.")
    inverse = Journal(plan.state).edits(operation.id).inverse()
    for edit in inverse.files:
        plan.put(edit.path, rebased_on(edit, plan.entry(edit.path)).after)
    for row in inverse.rows:
        now = plan.row(row.database, row.table, row.key)
        if now != row.after and not row.applies_to(now):
            raise Conflict("A memory that it changed has been changed, moved or restored since.")
        plan.put_row(row.database, row.table, row.key, row.after)
    plan.put_record(UNDONE, operation.id, operation.time)


def _undone(state: State) -> set[str]:
    return {operation.id for operation in Journal(state).operations() if operation.undone}


def remove_new_folders(journal: Journal, undone: list[Operation]) -> None:
    """Remove the folders that these operations made, where undoing them has left those empty."""
    for operation in undone:
        disk.remove_if_empty(journal.edits(operation.id).new_folders)
