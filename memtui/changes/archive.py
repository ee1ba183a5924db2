"""Staging a memory's move to its collection's archive and back, for whatever a store cannot archive itself."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from memtui.changes.moved_links import follow_move, rebased
from memtui.errors import Unsupported
from memtui.file_state import FileState
from memtui.markdown.index import pointer, shown
from memtui.markdown.links import written_path
from memtui.memory import Memory, MemoryKind, Status
from memtui.plan import Plan
from memtui.projects import checkout_of
from memtui.secrets import find_secrets
from memtui.storage.records import Records
from memtui.stores.abilities import RestoreData, Writable
from memtui.stores.archive import CATALOGUE, COPY_SUFFIX, Archive
from memtui.stores.contract import Store
from memtui.stores.folder import FolderStore, for_index, kept_file, take_file
from memtui.stores.index_file import Cut, hook_of
from memtui.text import decode, encode, lines_of, readable

ARCHIVED = Records[dict[str, Any]]("archive")  # by memory id: what the archived file does not say about its old place
COPIES = Records[str]("archived-copy")  # by the id of a copy that a dream made: the id of its original


def put(plan: Plan, store: Writable, memory: Memory, successor: Memory | None = None) -> Memory:
    """Stage the move of a memory to the archive, and return it as it reads there. Links go to any successor."""
    if memory.kind in (MemoryKind.INDEX, MemoryKind.CONFLICT) or memory.status != Status.ACTIVE:
        raise Unsupported(f"'{memory.title}' cannot be archived. {memory.problem or 'It is an index, not a memory.'}")
    archive = store.archive(memory.collection)
    path = _free_path(plan, archive, archive.relative_path(memory.path, memory.id if memory.key else None))
    file = plan.entry(memory.path) or FileState(b"")
    record = {"order": next(plan.memo(_clock)), "link": file.link, "entry": memory._asdict() if memory.key else None}
    if memory.key:
        text = rebased(plan, store.entry_text(plan, memory), memory.path, path)
        file = FileState(encode(text), int(memory.modified * 1e9), file.mode)
    elif file.link:
        file = file._replace(link=plan.followed(memory.path))  # a relative one would lead nowhere
    plan.put(path, file)
    if successor:
        restore_data = store.remove(plan, memory, successor) or {}
    if not memory.key:
        follow_move(plan, store, memory.collection, memory.path, path)
    if not successor:
        restore_data = store.remove(plan, memory) or {}
    restore_data.pop("file", None)
    plan.put_record(ARCHIVED, memory.id, record | {"path": memory.path, "keepsake": restore_data})
    return _catalogued(plan, store, memory, path)


def note_arrival(plan: Plan, store: Store, memory: Memory, path: str, restore_data: RestoreData | None) -> None:
    """Stage the catalogue line for a file that another machine archived, and its way back if it was live here."""
    if restore_data is not None:
        restore_data = {name: value for name, value in restore_data.items() if name != "file"}
        plan.put_record(
            ARCHIVED, memory.id, {"order": next(plan.memo(_clock)), "path": memory.path, "keepsake": restore_data}
        )
    _catalogued(plan, store, memory, path)


def put_copy(plan: Plan, store: Writable, memory: Memory) -> Memory:
    """Stage a copy of a live memory in the archive, and return the copy as its store reads it."""
    archive = store.archive(memory.collection)
    relative = archive.relative_path(memory.path, memory.id if memory.key else None)
    path = _free_path(plan, archive, relative if memory.key else os.path.splitext(relative)[0] + COPY_SUFFIX)
    text = store.entry_text(plan, memory) if memory.key else plan.text(memory.path)
    mode = (plan.file(memory.path) or FileState(b"")).mode
    plan.put(path, FileState(encode(rebased(plan, text, memory.path, path)), int(memory.modified * 1e9), mode))
    return _catalogued(plan, store, memory, path)


def restore(plan: Plan, store: Writable, memory: Memory) -> Memory:
    """Stage the return of an archived memory, as its file now reads, and return it as its store reads it then."""
    record = plan.record(ARCHIVED, memory.id) or {"keepsake": {"listed": True}}  # our data may have been lost
    plan.put_record(ARCHIVED, memory.id, None)
    path, is_entry = store.archive(memory.collection).origin(memory.path)
    file = kept_file(discard(plan, store, memory))
    origin = memory._replace(path=path, status=Status.ACTIVE, readonly=None)
    if is_entry:
        text = rebased(plan, decode(file.data), memory.path, path)
        file = file._replace(data=encode(text))
        parsed = store.parse(memory.collection, path, readable(text), memory.modified, None)
        origin = next((entry for entry in parsed if entry.status == Status.ACTIVE), origin._replace(key=memory.id))
        if record.get("entry") and record["entry"]["body"] == origin.body:
            origin = origin._replace(key=record["entry"]["key"])  # the text alone does not tell twins apart
    elif file.link:
        file = file._replace(link=record.get("link") or file.link)
    with _later_cuts_lifted(plan, store, origin, record["keepsake"].get("cuts", [])):
        back = store.restore(plan, origin, store.refilled(record["keepsake"], origin, file))
    if is_entry:
        return back
    follow_move(plan, store, memory.collection, memory.path, back.path)
    return store.current(plan, back) or back


@contextmanager
def _later_cuts_lifted(plan: Plan, store: Writable, memory: Memory, cuts: list[Cut]) -> Iterator[None]:
    """For the block, put an index line that lists several memories back as archiving this one left it."""
    if not isinstance(store, FolderStore):
        yield
        return
    index_file, lifted = store.index_file(memory.collection), {}
    for source, _, left in reversed(cuts):  # from the top, as `mend` works
        chain = []
        while left and not index_file.has(plan, (source, left, "")) and (later := _cutter_of(plan, source, left)):
            memory_id, record, cut = later
            record["keepsake"]["cuts"].remove(cut)
            plan.put_record(ARCHIVED, memory_id, record)
            lifted[memory_id], left = record, cut[2]
            chain.append(cut)
        index_file.mend(plan, chain)
    yield
    for memory_id, record in sorted(lifted.items(), key=lambda item: item[1]["order"]):
        record["keepsake"]["cuts"] += index_file.unlist(plan, memory._replace(path=record["path"]), None)["cuts"]
        plan.put_record(ARCHIVED, memory_id, record)


def _cutter_of(plan: Plan, index: str, line: str) -> tuple[str, dict[str, Any], Cut] | None:
    """Return the id, record and cut of the archived file whose link was cut from this line, if its name is free."""
    for memory_id in plan.memo(plan.state.records, ARCHIVED):
        record = plan.record(ARCHIVED, memory_id)
        for cut in record["keepsake"].get("cuts", []) if record else []:
            if record and (cut[0], shown(cut[1])) == (index, line) and not plan.exists(record["path"]):
                return memory_id, record, cut
    return None


def discard(plan: Plan, store: Store, memory: Memory) -> RestoreData:
    """Stage the removal of an archived file and its catalogue line, and return what `put_back` needs."""
    catalogue = store.archive(memory.collection).folder_of(memory.path) + CATALOGUE
    link = f"]({written_path(memory.path, catalogue)})"
    if left := "".join(line for line in lines_of(plan.text(catalogue)) if link not in line):
        plan.write(catalogue, left)
    else:
        plan.delete(catalogue)
    return take_file(plan, memory.path)


def put_back(plan: Plan, store: Store, memory: Memory, restore_data: RestoreData) -> Memory:
    """Stage a discarded file's return to the archive."""
    archive, path = store.archive(memory.collection), memory.path
    if plan.exists(path):
        origin, is_entry = archive.origin(path)
        path = _free_path(plan, archive, archive.relative_path(origin, memory.id if is_entry else None))
    plan.put(path, kept_file(restore_data))
    return _catalogued(plan, store, memory, path)


def order(plan: Plan, memory: Memory) -> int:
    """Return a number that is higher for a memory that was archived later."""
    return int((plan.record(ARCHIVED, memory.id) or {}).get("order", 0))


def _clock() -> Iterator[int]:
    return count(time.time_ns())


def _free_path(plan: Plan, archive: Archive, relative: str) -> str:
    """Return a path in today's folder, or in a further one: a file keeps its name, which wiki links go by."""
    dated = plan.memo(private_folder, archive) + time.strftime("%Y-%m-%d")
    paths = (os.path.join(dated if number == 1 else f"{dated}-{number}", relative) for number in count(1))
    return next(path for path in paths if not plan.exists(path))


def private_folder(archive: Archive) -> str:
    """Return the folder beside the collection, unless a commit could publish what lies there."""
    return archive.folders[-1 if checkout_of(os.path.dirname(archive.folders[0])) else 0]


def _catalogued(plan: Plan, store: Store, memory: Memory, path: str) -> Memory:
    """Stage a catalogue line for the file at this path, unless it is sensitive, and return its memory."""
    catalogue = store.archive(memory.collection).folder_of(path) + CATALOGUE
    # The index's hook is in the owner's words, and no other file keeps it.
    text, safe = plan.text(catalogue), for_index(memory._replace(description=hook_of(memory) or memory.description))
    listed = f"]({written_path(path, catalogue)})" in text
    if not (listed or memory.sensitive or find_secrets(os.path.basename(path))):
        line = pointer(safe.title, path, safe.description or "", catalogue)
        plan.put(catalogue, FileState(encode(f"{text}{line}\n"), mode=0o600))
    return store.staged(plan, memory.collection, path)[0]
