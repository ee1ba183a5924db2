"""Move one folder of memories into another, with every file, index line, id and pin."""

import os
from contextlib import suppress

from memtui.errors import Busy, MemtuiError, Unsupported
from memtui.identity import ids
from memtui.markdown.header import cut
from memtui.memory import Fields, Memory, Shelf
from memtui.plan import Plan
from memtui.stores.contract import Store
from memtui.stores.files import scan
from memtui.stores.folder import FolderStore
from memtui.stores.relink import relink
from memtui.text import lines_of, replace_lines


def merge_folders(plan: Plan, store: Store, source: Shelf, target: Shelf) -> None:
    old_index, index = store.index_of(source), store.index_of(target)
    if not (isinstance(store, FolderStore) and old_index and index):
        raise Unsupported(f"{store.label} cannot merge two projects.")
    if reason := store.busy(source) or store.busy(target):
        raise Busy(reason)
    memories: list[Memory] = []
    lookup = ids.Lookup(plan.state)
    for path in store.live_sources(source):
        with suppress(MemtuiError):  # an unreadable file only moves
            memories += map(lookup.present, store.staged(plan, source, path))
    paths = [
        path for path in scan(source.root, ("",)) if path != old_index and plan.exists(path) and not _is_machinery(path)
    ]
    names = _new_names(plan, [os.path.relpath(path, source.root) for path in paths], target.root)
    renamed = [m for m in memories if not m.key and names.get(_name(m), _name(m)) != _name(m)]
    for memory in renamed:  # while every file is still in its place
        path = os.path.join(source.root, names[_name(memory)])
        relink(plan, store, memory, memory._replace(path=path, name=None))
        plan.note(f"Both have a {_name(memory)}, so this one is now {names[_name(memory)]}. A dream can compare them.")
    for name, new in names.items():
        plan.move(os.path.join(source.root, name), os.path.join(target.root, new))
    _join(plan, old_index, index)
    for memory in memories:
        moved = memory._replace(
            root=target.root, path=os.path.join(target.root, names.get(_name(memory), _name(memory)))
        )
        ids.attach(plan, moved)
        if memory in renamed and memory.kind == "memory":
            _follow_the_file(plan, store, target, moved)
    if not store.load(plan.text(index)).fits:
        plan.note(f"{index} is now longer than {store.label} loads. `memtui doctor` proposes what to park.")


def _name(memory: Memory) -> str:
    return os.path.relpath(memory.path, memory.root)


def _is_machinery(path: str) -> bool:
    """Such as a lock, which belongs to its folder."""
    return os.path.basename(path).startswith(".") and not path.endswith(".md")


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


def _follow_the_file(plan: Plan, store: FolderStore, shelf: Shelf, memory: Memory) -> None:
    """A tool that finds a file by the memory's name needs the name to change with it."""
    (now,) = store.staged(plan, shelf, memory.path)
    if now.problem and not memory.problem:
        name = f"{now.name} {memory.path.removesuffix('.md').rpartition('_')[2]}"
        plan.write(memory.path, store.rewrite(plan.text(memory.path), now, Fields(name=name)), keep_mtime=True)
