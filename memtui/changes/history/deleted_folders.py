"""A collection that lost all its files at once: telling that from a drive that is away, and bringing it back whole."""

import os
from contextlib import closing, suppress
from typing import NamedTuple

from memtui.changes import trash
from memtui.changes.editor import Editor
from memtui.changes.history.versions import Version, Versions
from memtui.changes.trash import Trashed
from memtui.errors import MemtuiError
from memtui.file_state import FileState
from memtui.identity import ids
from memtui.identity.matching import is_gone
from memtui.memory import Collection, Memory
from memtui.plan import Plan
from memtui.storage.records import Records
from memtui.storage.state import State
from memtui.stores.contract import Store
from memtui.stores.files import is_index, is_inside
from memtui.text import counted, decode, lines_of, replace_lines


class DeletedFolder(NamedTuple):
    """The record that someone removed or emptied a collection's whole folder."""

    collection: Collection
    time: float
    deletions: list[int]  # their numbers in the history

    def among(self, trashed: list[Trashed]) -> list[Trashed]:
        """Return those that went with it."""
        numbers = set(self.deletions)
        return [item for item in trashed if item.change in numbers]

    def message(self, trashed: list[Trashed]) -> str:
        held = counted(len(self.among(trashed)), "memory", "memories")
        return f"A whole folder was deleted, with {held}."


# By root.
DELETED_FOLDERS = Records[DeletedFolder]("vanished", lambda stored: DeletedFolder(Collection(*stored[0]), *stored[1:]))
RESTORED_FOLDERS = Records[DeletedFolder]("restored-folders", DELETED_FOLDERS.load)  # by the time of the deletion


def unrestored(state: State, trashed: list[Trashed]) -> list[DeletedFolder]:
    """Return the deleted folders of which something is still in the trash."""
    return [folder for folder in state.records(DELETED_FOLDERS).values() if folder.among(trashed)]


def mount_of(path: str) -> str:
    while not os.path.ismount(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path


def was_deleted(store: Store, collection: Collection, mount: str | None) -> bool:
    """Return whether a collection that is not there was removed, and is not just away with its drive or its project."""
    if not is_gone(collection.root) or (mount and not os.path.ismount(mount)):
        return False
    if collection.home and is_inside(collection.root, collection.home):
        return os.path.isdir(collection.home)
    if collection.root.startswith(os.path.join(os.path.realpath(os.path.expanduser("~")), ".")):
        return True
    if any(is_inside(collection.root, place) and os.path.isdir(place) for place in store.search_paths()):
        return True
    with suppress(OSError):
        return bool(os.listdir(os.path.dirname(collection.root)))  # a mount point with nothing mounted is empty
    return False


def restore_collection(editor: Editor, plan: Plan, root: str) -> list[Memory]:
    """Stage the return of every file that a deleted or unreachable collection had, and return its memories."""
    folder = plan.record(DELETED_FOLDERS, root)
    with closing(Versions(plan.state.folder)) as versions:
        if folder:
            last = [versions.numbered(gone.previous) for gone in map(versions.numbered, folder.deletions) if gone]
        else:
            away = "shelf IN (SELECT id FROM shelves WHERE root = ? AND missing) AND replaced IS NULL"
            last = list[Version | None](versions.where(away, root))
        files = {old.path: file for old in last if old and not old.key and (file := versions.content(old))}
    items = folder.among(trash.ours(plan.state)) if folder else []
    if not files and not items:
        raise MemtuiError(f"memtui has nothing to restore at {root}. `memtui status` lists the folders that are gone.")
    back = {path for path, file in files.items() if _put_back(plan, path, file)}
    restored = [item.memory for item in items if item.memory.path in back and trash.take(plan, item)]
    for memory in restored:
        ids.attach(plan, memory)
    plan.put_record(DELETED_FOLDERS, root, None)
    if folder:
        plan.put_record(RESTORED_FOLDERS, str(folder.time), folder)
    return restored + editor.restore_all(plan, [item for item in items if item.memory.path not in back])


def restore_all(editor: Editor, plan: Plan, items: list[Trashed]) -> list[Memory]:
    """Stage the return of trashed memories. A deleted folder comes back whole if all of it is asked for."""
    asked, trashed = {item.memory.id for item in items}, trash.ours(plan.state)
    done: dict[str, Memory] = {}
    for folder in unrestored(plan.state, trashed):
        if asked.issuperset(item.memory.id for item in folder.among(trashed)):
            done |= {memory.id: memory for memory in restore_collection(editor, plan, folder.collection.root)}
    others = editor.restore_all(plan, [item for item in items if item.memory.id not in done])
    done |= {memory.id: memory for memory in others}
    return [done[item.memory.id]._replace(project=item.memory.project) for item in items]


def _put_back(plan: Plan, path: str, file: FileState) -> bool:
    """Stage one file, unless another has its name. An index that was begun anew keeps its lines, at the end."""
    if plan.exists(path) and not is_index(path):
        return False
    text, known = decode(file.data), {line.rstrip() for line in lines_of(decode(file.data))}
    newer = [line.rstrip("\r\n") for line in lines_of(plan.text(path)) if line.strip() and line.rstrip() not in known]
    plan.put(plan.followed(path), file)
    if newer:
        plan.write(path, replace_lines(text, len(lines_of(text)), len(lines_of(text)), newer))
    return True
