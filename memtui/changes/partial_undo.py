"""Reverse as much of an operation as still can be, without losing what the rest of it holds."""

import json
import os

from memtui.changes import archive, trash
from memtui.changes.editor import Editor
from memtui.changes.folder_symlinks import is_folder_link
from memtui.changes.rebase import rebased
from memtui.changes.trash import Trashed
from memtui.errors import Conflict, MemtuiError
from memtui.identity import ids
from memtui.memory import Collection, Scope
from memtui.plan import OWN_DATABASE, Plan, RowEdit
from memtui.stores.files import is_index
from memtui.stores.folder import FolderStore
from memtui.text import counted


def without_conflicts(editor: Editor, reversal: Plan) -> Plan:
    """Return the part of a reversal that applies, with a note for each thing that stays as it is."""
    if any(map(is_folder_link, reversal.files)):
        return reversal  # two folders cannot be half merged
    plan = Plan(reversal.state, reversal.summary)
    plan.excerpting = reversal.excerpting
    plan.notes.extend(reversal.notes)
    blocked = _conflicts(reversal, plan)
    if any(map(is_index, blocked)):  # a line may have gone from one index to another
        blocked.update(edit.path for edit in reversal.files if is_index(edit.path))

    trashed = {item.memory.id: item for item in filter(None, map(_leaving_trash, reversal.rows))}
    places = {row.key["id"]: _files_of(row) for row in reversal.rows if row.table == ids.TABLE}
    for item in trashed.values():  # its line must not go back without it
        if item.memory.path in blocked:
            blocked.update(cut[0] for cut in (item.restore_data or {}).get("cuts", ()))
    # A restore finds the place of an entry or a line by itself, where its file's edit cannot be reversed.
    one_by_one = {name for name, item in trashed.items() if _is_cut_from(item, blocked)}
    held = one_by_one | {name for name in trashed if plan.record(trash.TRASH, name) is None}
    held |= {row.key["id"] for row in reversal.rows if row.table == ids.TABLE and not _stands(plan, row)}
    while stuck := {name for name, files in places.items() if name in held or files & blocked}:
        held |= stuck
        for name in stuck:  # a rename is two files, and neither changes without the other
            blocked |= places.pop(name)
        one_by_one |= {name for name, item in trashed.items() if item.memory.key and item.memory.path in blocked}

    # With no memory left to go back, the other edits would only turn links and lines away from it.
    for edit in reversal.files if places or not held else ():
        if edit.path not in blocked:
            plan.stage(rebased(edit))
    for row in reversal.rows:
        is_held = row.database == OWN_DATABASE and not held.isdisjoint(row.key.values())
        if not is_held and row.database not in blocked and _stands(plan, row):
            plan.stage(row)
    for name in filter(held.__contains__, trashed):
        is_back = name in one_by_one and _restored(editor, plan, trashed[name])
        if not is_back and plan.record(trash.TRASH, name) is not None:
            plan.note(f"'{trashed[name].memory.title}' stays in the trash. `memtui restore {name}` brings it back.")
    _list_again(editor, plan, reversal, blocked, held)
    return plan


def _list_again(editor: Editor, plan: Plan, reversal: Plan, blocked: set[str], held: set[str]) -> None:
    """Stage the lines of the memories that leave the archive, in indexes whose own edit cannot be reversed."""
    returning = {row.key["id"]: row.after for row in reversal.rows if row.table == ids.TABLE and row.after}
    rows = (row for row in reversal.rows if _is_removed(row, archive.ARCHIVED.kind))
    records = {row.key["key"]: json.loads(row.before["value"]) for row in rows if row.before}
    listed = 0
    for name, record in sorted(records.items(), key=lambda item: -item[1]["order"]):
        cuts = [cut for cut in record["keepsake"].get("cuts", ()) if cut[0] in blocked]
        place = returning.get(name)
        if cuts and place and name not in held and isinstance(store := editor.stores[place["store"]], FolderStore):
            index_file = store.index_file(Collection(store.name, place["root"], Scope.PROJECT, None))
            index_file.mend(plan, [cut for cut in cuts if not index_file.has(plan, cut)])
            listed += 1
    if listed:
        plan.note(f"The index keeps those changes, and gets back the lines of {counted(listed, 'memory', 'memories')}.")


def _conflicts(reversal: Plan, plan: Plan) -> set[str]:
    """Return the files and the tools' databases that someone has changed in the same place."""
    found = set()
    for edit in reversal.files:
        try:
            rebased(edit)
        except Conflict:
            found.add(edit.path)
            plan.note(f"Not undone: {_short(edit.path)} has changed since.")
    for row in reversal.rows:
        if row.database != OWN_DATABASE and row.database not in found and not _stands(plan, row):
            found.add(row.database)
            plan.note(f"Not undone: an entry in {row.database} was changed in the meantime.")
    return found


def _short(path: str) -> str:
    return os.path.join(os.path.basename(os.path.dirname(path)), os.path.basename(path))


def _stands(plan: Plan, row: RowEdit) -> bool:
    return row.applies_to(plan.row(row.database, row.table, row.key))


def _leaving_trash(row: RowEdit) -> Trashed | None:
    is_leaving = _is_removed(row, trash.TRASH.kind)
    return trash.TRASH.load(json.loads(row.before["value"])) if is_leaving and row.before else None


def _is_removed(row: RowEdit, kind: str) -> bool:
    """Return whether the edit deletes one of our records of this kind."""
    return row.database == OWN_DATABASE and row.key.get("kind") == kind and not row.after


def _files_of(row: RowEdit) -> set[str]:
    """Return where an edit of the register has its memory, before and after."""
    return {side["path"] for side in (row.before, row.after) if side}


def _is_cut_from(item: Trashed, blocked: set[str]) -> bool:
    """Return whether it, or its line, was taken out of one of these files, while its own name is not the trouble."""
    if item.memory.key:
        return item.memory.path in blocked
    return item.memory.path not in blocked and any(
        cut[0] in blocked for cut in (item.restore_data or {}).get("cuts", ())
    )


def _restored(editor: Editor, plan: Plan, item: Trashed) -> bool:
    try:
        with plan.attempt():
            editor.restore(plan, item)
    except MemtuiError:
        return False
    return True
