"""The part of a purge that lies in the stores. It is an ordinary plan, applied whole or not at all."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from memtui.changes import trash
from memtui.changes.editor import Editor
from memtui.changes.history.old_versions import entry_content, restore_data_of
from memtui.changes.purge.eraser import Eraser
from memtui.changes.purge.memories import Traces
from memtui.changes.trash import Trashed
from memtui.errors import EXPECTED
from memtui.file_state import read_file
from memtui.identity import ids
from memtui.memory import Collection, Memory, Status
from memtui.plan import OWN_DATABASE, Plan
from memtui.registry import INSTRUCTION_STORES
from memtui.stores.abilities import Writable, require
from memtui.stores.archive import CATALOGUE
from memtui.stores.contract import Storage, Store
from memtui.stores.files import INDEX, is_index, scan
from memtui.stores.folder import take_file
from memtui.text import decode


class StoredText(NamedTuple):
    """A file of a store, or one entry of its database."""

    path: str
    text: str
    entry: Memory | None = None


def everything(
    plan: Plan,
    stores: dict[str, Store],
    collections: list[Collection],
    trashed: list[Trashed],
    warn: Callable[[str], None],
) -> Iterator[StoredText]:
    """All that the stores hold, as the plan leaves it. `warn` hears of what cannot be read."""
    staged = {edit.path: edit.after for edit in plan.files}
    paths = {item.memory.path for item in trashed if item.restore_data is None}
    for collection in collections:
        store = stores[collection.store]
        try:
            sources = store.sources(collection)
            if store.storage is Storage.DATABASE:
                for entry in (entry for path in sources for entry in store.read(collection, path)):
                    yield StoredText(entry.path, decode(entry_content(entry).data), entry)
            else:
                index = os.path.join(collection.root, INDEX)  # a store may keep one that it does not read
                is_foreign = os.path.islink(index) or collection.store in INSTRUCTION_STORES
                paths.update(sources, [] if is_foreign else [index], _catalogues(store, collection))
        except EXPECTED as error:
            warn(f"{collection.root} could not be searched: {error}")
    for path in sorted(paths | staged.keys()):
        try:
            if file := staged[path] if path in staged else read_file(path, limit=None):
                yield StoredText(path, decode(file.data))
        except EXPECTED as error:
            warn(f"{path} could not be searched: {error}")


def _catalogues(store: Store, collection: Collection) -> list[str]:
    return [folder + CATALOGUE for folder in store.archive(collection).folders]


def remove_secret(editor: Editor, plan: Plan, eraser: Eraser, held: list[StoredText]) -> None:
    for path, text, entry in held:
        if entry and eraser.holds(text):
            _rewrite_entry(editor, plan, eraser, entry)
        elif not entry and eraser.holds(text):
            plan.write(path, eraser.text(plan.text(path)))
    for path, _, entry in held:
        if not entry and eraser.path(path) != path:
            plan.move(path, eraser.path(path))
            ids.move_file(plan, path, eraser.path(path))


def _rewrite_entry(editor: Editor, plan: Plan, eraser: Eraser, entry: Memory) -> None:
    """Removing it shows which rows hold it. They change as the journal's copies do, so undo still knows them."""
    removal = Plan(plan.state)
    require(editor.stores[entry.store], Writable).remove(removal, editor.current(removal, entry))
    for row in removal.rows:
        if row.database != OWN_DATABASE and eraser.value(row.before) != row.before:
            plan.put_row(row.database, row.table, row.key, None)
            plan.put_row(row.database, row.table, eraser.value(row.key), eraser.value(row.before))


def remove_memories(editor: Editor, plan: Plan, memories: list[Memory], trashed: list[Trashed], traces: Traces) -> None:
    """They pass through our trash, so that a purge that is cut short can be run again."""
    native = {item.memory.path for item in trashed if item.restore_data is None}
    forgotten = set()
    for memory in memories:
        if memory.status == Status.TRASHED:
            if memory.path in native:
                trash.put(plan, memory, take_file(plan, memory.path))
            continue
        if link := (file := plan.entry(memory.path)) and not memory.key and file.link:
            plan.note(f"{memory.path} was a symlink. The file behind it stays: {link}")
        editor.trash(plan, memory)
        if plan.record(trash.TRASH, memory.id) is None:  # it went to the store's own trash
            forgotten.add(os.path.basename(memory.path))
            trash.put(plan, memory, restore_data_of(editor.stores[memory.store], Plan(plan.state), memory) or {})
    for edit in plan.files:
        if edit.before is None and os.path.basename(edit.path).partition("-")[2] in forgotten:
            plan.delete(edit.path)
    for collection in {memory.collection for memory in memories}:
        is_folder = (
            os.path.isdir(collection.root) and collection.store not in INSTRUCTION_STORES
        )  # not a database or a project
        files = scan(collection.root) if is_folder else {}
        indexes = [*filter(is_index, files), *_catalogues(editor.stores[collection.store], collection)]
        for path in indexes:  # whoever deleted it may have left its line
            if plan.exists(path):
                plan.write(path, traces.unlisted(path, plan.text(path)))
