"""Move one folder of memories into another, with every file, index line, id and pin, and leave a link behind."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from memtui.changes import archive, folder_symlinks, trash
from memtui.changes.moved_links import follow_move
from memtui.errors import Busy, Conflict, MemtuiError, Unsupported
from memtui.identity import ids
from memtui.markdown.header import cut
from memtui.markdown.index import hook_in, items
from memtui.memory import Collection, Fields, Memory, MemoryKind
from memtui.plan import Plan
from memtui.projects import checkout_of
from memtui.stores.abilities import RestoreData, index_of, measure_index
from memtui.stores.contract import Store
from memtui.stores.files import is_inside, readable_files
from memtui.stores.folder import FolderStore
from memtui.stores.relink import relink
from memtui.text import lines_of, replace_lines


def merge_folders(plan: Plan, store: Store, source: Collection, target: Collection, leaves_link: bool) -> None:
    """Stage the move of all that `source` holds into `target`."""
    old_index, index = index_of(store, source), index_of(store, target)
    if not (isinstance(store, FolderStore) and old_index and index):
        raise Unsupported(f"{store.label} cannot merge two projects.")
    if os.path.islink(source.root):
        raise Conflict(f"{source.root} has been merged already.")
    if reason := store.busy(source) or store.busy(target):
        raise Busy(reason)
    memories: list[Memory] = []
    lookup = ids.Lookup(plan.state)
    for path in store.live_sources(source):
        with suppress(MemtuiError):  # an unreadable file only moves
            memories += map(lookup.present, store.staged(plan, source, path))
    paths = [path for path in _entries(source.root) if path != old_index and plan.exists(path)]
    for path in filter(_is_machinery, paths):
        plan.delete(path)
    paths = list(filter(plan.exists, paths))
    leaves_link &= sys.platform != "win32"  # there, making one takes a privilege
    moves = _move_archive(plan, store, source, target) if leaves_link else []
    names = _new_names(plan, [os.path.relpath(path, source.root) for path in paths], target.root)
    renamed = [m for m in memories if not m.key and names.get(_name(m), _name(m)) != _name(m)]
    for memory in renamed:  # while every file is still in its place
        path = os.path.join(source.root, names[_name(memory)])
        relink(plan, store, memory, memory._replace(path=path, name=None))
        plan.note(f"Both have a {_name(memory)}, so this one is now {names[_name(memory)]}. A dream can compare them.")
    for name, new in names.items():
        plan.move(os.path.join(source.root, name), os.path.join(target.root, new))
    _join(plan, old_index, index)
    if leaves_link:
        _move_trash(plan, source, target)
        folder_symlinks.leave(plan, source.root, target.root)
        plan.note(f"{source.root} is now a link to {target.root}, so an agent that still uses it finds both.")
    for memory in memories:
        path = os.path.join(target.root, names.get(_name(memory), _name(memory)))
        moves.append((memory, memory._replace(root=target.root, path=path)))
    for memory, moved in moves:
        ids.attach(plan, moved)
        if memory in renamed and memory.kind == MemoryKind.MEMORY:
            _follow_the_file(plan, store, target, moved)
    _note_overflow(plan, store, index)


def copy_notes(plan: Plan, store: Store, paths: Sequence[str], target: Collection) -> None:
    """Stage copies of files from one folder, each listed as that folder's own index lists it, or else as a new one."""
    index = index_of(store, target)
    if not (isinstance(store, FolderStore) and index):
        raise Unsupported(f"{target.root} has no index.")
    their_index = os.path.join(os.path.dirname(paths[0]), os.path.basename(index))
    lines = {link.target: item for item in items(plan.text(their_index)) for link in item.links}
    for path in paths:
        name, file = os.path.basename(path), plan.file(path)
        copy = os.path.join(target.root, name)
        if file is None or plan.exists(copy):
            raise Conflict(f"{path} has been moved or copied in the meantime.")
        plan.put(copy, file)
        (memory,) = store.staged(plan, target, copy)
        if name in lines:
            store.index_file(target).add(plan, memory._replace(description=hook_in(lines[name]) or memory.description))
        elif not lines:
            store.index_file(target).add(plan, memory)
    _note_overflow(plan, store, index)


def _note_overflow(plan: Plan, store: Store, index: str) -> None:
    if not measure_index(store, plan.text(index)).fits:
        plan.note(f"{index} is now longer than {store.label} loads. `memtui doctor` proposes what to park.")


def _name(memory: Memory) -> str:
    return os.path.relpath(memory.path, memory.root)


def _entries(root: str) -> list[str]:
    """Return every file and symlink in a folder, hidden ones too. Raises if they cannot all move."""
    found: list[str] = []
    failures: list[OSError] = []
    for folder, subfolders, names in os.walk(root, onerror=failures.append):
        if ".git" in (*subfolders, *names):
            raise Unsupported(f"{folder} is a Git repository of its own. Move its .git elsewhere first.")
        links = [name for name in subfolders if os.path.islink(os.path.join(folder, name))]
        found += (os.path.join(folder, name) for name in (*names, *links))
    if failures:
        raise MemtuiError(f"Cannot read {failures[0].filename}: {failures[0].strerror}.")
    return found


def _is_machinery(path: str) -> bool:
    """Return whether it only means something in its own folder."""
    return os.path.basename(path) in (".consolidate-lock", ".DS_Store")


def _move_archive(plan: Plan, store: Store, source: Collection, target: Collection) -> list[tuple[Memory, Memory]]:
    """Stage the move of the archived memories, which would be hidden otherwise. Return each before and after."""
    old, new, moves = store.archive(source), store.archive(target), []
    for path in readable_files(old.sources()):
        for memory in map(ids.Lookup(plan.state).present, store.staged(plan, source, path)):
            is_beside = not path.startswith(old.folders[-1]) and not checkout_of(os.path.dirname(new.folders[0]))
            wanted = new.folders[0 if is_beside else -1] + path.removeprefix(old.folder_of(path))
            restore_data = archive.discard(plan, store, memory)
            moved = archive.put_back(plan, store, memory._replace(root=target.root, path=wanted), restore_data)
            if not is_beside or moved.path != wanted:  # else the links between both folders hold as they are
                follow_move(plan, store, source, path, moved.path)
            if record := plan.record(archive.ARCHIVED, memory.id):
                record["keepsake"] = _with_cuts_moved(record["keepsake"], source, target)
                plan.put_record(archive.ARCHIVED, memory.id, record)
            moves.append((memory, moved._replace(id=memory.id)))
    return moves


def _move_trash(plan: Plan, source: Collection, target: Collection) -> None:
    """Stage that what was trashed from the old folder comes back in the new one."""
    for item in trash.ours(plan.state):
        if item.restore_data and item.memory.root == source.root and is_inside(item.memory.path, source.root):
            path = os.path.join(target.root, _name(item.memory))
            memory = item.memory._replace(root=target.root, path=path, home=target.home)
            restore_data = _with_cuts_moved(item.restore_data, source, target)
            plan.put_record(trash.TRASH, memory.id, item._replace(memory=memory, restore_data=restore_data))


def _with_cuts_moved(restore_data: RestoreData, source: Collection, target: Collection) -> RestoreData:
    cuts = [(path.replace(source.root, target.root, 1), *texts) for path, *texts in restore_data.get("cuts", [])]
    return restore_data | {"cuts": cuts}


def _new_names(plan: Plan, names: list[str], root: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for name in sorted(names):
        (stem, suffix), new, number = os.path.splitext(name), name, 1
        while plan.exists(os.path.join(root, new)) or (new != name and (new in names or new in found.values())):
            number += 1
            new = f"{stem}_{number}{suffix}"
        found[name] = new
    return found


def _join(plan: Plan, old_index: str, index: str) -> None:
    if not plan.exists(old_index):
        return
    if not plan.exists(index):
        plan.move(old_index, index)
        return
    text = plan.text(index)
    present = {line.rstrip() for line in lines_of(text)}
    lines = [line.rstrip("\r\n") for line in lines_of(cut(plan.text(old_index)).body.removeprefix("\ufeff"))]
    lines = [line for line in lines if not (line.startswith("# ") and line.rstrip() in present)]  # one title will do
    end = len(lines_of(text))
    plan.write(index, replace_lines(text, end, end, lines))
    plan.delete(old_index)


def _follow_the_file(plan: Plan, store: FolderStore, collection: Collection, memory: Memory) -> None:
    """Stage a renamed file's new name in its header, for a tool that finds a file by the memory's name."""
    (now,) = store.staged(plan, collection, memory.path)
    if now.problem and not memory.problem:
        name = f"{now.name} {memory.path.removesuffix('.md').rpartition('_')[2]}"
        plan.write(memory.path, store.rewrite(plan.text(memory.path), now, Fields(name=name)), keep_mtime=True)
