"""Purge: remove memories or a secret from the stores and from all our data, for good."""

import json
import os
import sqlite3
from contextlib import closing, suppress
from glob import escape, glob
from typing import Any, NamedTuple

from memtui.changes.archive import COPIES
from memtui.changes.history.versions import Versions
from memtui.changes.purge import copies, scrub, store_edits
from memtui.changes.purge.eraser import LONG_LINE, Eraser, SecretEraser
from memtui.changes.purge.memories import MemoryEraser, Traces
from memtui.changes.trash import Trashed
from memtui.engine import history, sync_purges
from memtui.engine.core import Engine
from memtui.engine.purge_marks import purging
from memtui.engine.sync_state import sync_lock, sync_status
from memtui.errors import EXPECTED, UsageError
from memtui.memory import INDEX_FAULTS, Collection, Memory, Status
from memtui.plan import OWN_DATABASE, Plan
from memtui.registry import LOG_STORES
from memtui.search.selection import Selection
from memtui.storage.database import WAIT_SECONDS
from memtui.stores.abilities import Writable
from memtui.stores.contract import Storage, Store
from memtui.sync import purged
from memtui.sync.repository import COPY, remove_copy
from memtui.text import counted
from memtui.usage.log import UseLog

SOUGHT_LINES = 8  # of a memory's longest; transcripts are searched once for each
TELLING_LINES = 100  # the same, for backups and commits


class Purge(NamedTuple):
    plan: Plan  # its notes say what could not be reached
    sought: list[str]  # what to look for in transcripts
    holders: list[str]  # other memories that say some of the same or name its file, and so stay
    copies: int = 0  # removed from our data
    complete: bool = True

    @property
    def files(self) -> list[str]:
        """The stores' files that change."""
        databases = (row.database for row in self.plan.rows if row.database != OWN_DATABASE)
        return sorted({*(edit.path for edit in self.plan.files if edit.undoable), *databases})

    def to_json(self) -> dict[str, Any]:
        facts = {"files": self.files, "copies": self.copies, "complete": self.complete}
        return facts | {"also_in": self.holders, "notes": self.plan.notes}

    def __str__(self) -> str:
        if not self.files and not self.copies:
            return "It was in no store and in none of memtui's data." if self.complete else "Nothing was purged."
        stores, ours = counted(len(self.files), "file"), counted(self.copies, "copy", "copies")
        return f"Purged from {stores} in the stores, and {ours} in memtui's data."


def purge(engine: Engine, target: list[Memory] | str, *, dry_run: bool = False) -> Purge:
    """Purge memories, present or trashed, or a secret text."""
    with sync_lock(engine), engine.writer.lock(), purging(engine.state, dry_run=dry_run):
        history.catch_up(engine)
        plan, trashed = Plan(engine.state, "Purge"), engine.trash()
        if isinstance(target, str):
            eraser, report = _stage_secret(engine, plan, target, trashed)
            telling, own_files = eraser, []
        else:
            target = _with_archived_copies(engine, target, trashed)
            eraser, telling, report = _stage_memories(engine, plan, target, trashed)
            own_files = [os.path.realpath(memory.path) for memory in target if not memory.key]
        places, own_places = _places(engine, target)
        left = [*copies.in_hard_links(plan), *copies.in_commits(own_places, telling, own_files)]
        if not dry_run:
            sync_purges.remember(engine, plan, eraser)
        left += _in_remote(engine, telling, dry_run)
        if dry_run:
            return _with_left(report, left, target)
        operation = engine.writer.apply(plan, engine.actor)
        history.catch_up(engine)
        with closing(Versions(engine.folders.data)) as versions:
            removed = scrub.history(versions, eraser)
        if not isinstance(target, str):  # the log holds no text
            with suppress(*EXPECTED), closing(UseLog(engine.folders.data)) as log:  # `_compact` reports damage
                log.forget(memory.id for memory in target)
        removed += scrub.loose_files(_own_files(engine), eraser)
        removed += scrub.journal_and_records(engine.state, eraser, operation and operation.id)
        engine.refresh()
        left += _compact(engine, target)
    left += copies.in_files(places, telling, set(map(os.path.realpath, report.holders)))
    return _with_left(report._replace(copies=removed), left, target)


def _in_remote(engine: Engine, eraser: Eraser, dry_run: bool) -> list[str]:
    """Return a note if the history of sync's remote holds it, and then remove our copy of that history."""
    remote, copy = sync_status(engine)["remote"] or "sync's former remote", os.path.join(engine.folders.cache, COPY)
    if not os.path.isdir(copy):
        unsearched = f"The history of {remote} was not searched. Run `memtui sync`, and then purge again."
        return [unsearched] if engine.settings.sync_remote else []
    names = copies.in_history(copy, eraser)
    if names != [] and not dry_run:
        remove_copy(copy)
    if names is None:
        return [f"The history of {remote} could not be searched, and may still hold it."]
    note = (
        f"The history of the remote {remote} still holds it ({copies.named(names)}), and so may your other machines. "
        "Sync, purge it there too, and then replace the remote by an empty repository."
    )
    return [note] if names else []


def _with_archived_copies(engine: Engine, memories: list[Memory], trashed: list[Trashed]) -> list[Memory]:
    """Return the memories with the copies that dreams made of them, but for any that was restored since."""
    ids = {memory.id for memory in memories}
    wanted = {copy for copy, original in engine.state.records(COPIES).items() if original in ids} - ids
    found = [memory for copy in sorted(wanted) for memory in engine.catalog.with_prefix(copy).values()]
    found += [item.shown for item in trashed if item.memory.id in wanted]
    return [*memories, *(memory for memory in found if memory.status != Status.ACTIVE)]


def _with_left(report: Purge, left: list[str], target: list[Memory] | str) -> Purge:
    """Return the report with these notes on what is left. A file's name may hold the secret, which is never printed."""
    notes = dict.fromkeys([*report.plan.notes, *left])
    report.plan.notes[:] = map(Eraser(report.sought).text, notes) if isinstance(target, str) else notes
    return report._replace(complete=report.complete and not left)


def transcripts_holding(engine: Engine, report: Purge) -> list[str]:
    """Return the transcripts that hold what was purged. We never write to one, so they are left to the user."""
    from memtui.transcripts.grep import holding

    return holding(engine.settings, report.sought, report.plan.note)


def secrets_in(memory: Memory) -> list[str]:
    """Return each text in a memory that may be a secret."""
    from memtui.secrets import find_secrets

    text = "\n".join(filter(None, (memory.title, memory.description, memory.index_line, memory.body)))
    return list(dict.fromkeys(text[start:end] for start, end, _ in find_secrets(text)))


def _held(engine: Engine, plan: Plan, trashed: list[Trashed]) -> tuple[list[store_edits.StoredText], bool]:
    """Return all that the stores hold, and whether all of it could be read."""
    failures: list[str] = []
    # A log is never written, so it is searched afterwards, as any other file that we cannot clean.
    collections = history.collections_of(engine, (name for name in engine.stores if name not in LOG_STORES))
    held = list(store_edits.everything(plan, engine.stores, collections, trashed, failures.append))
    for failure in failures:
        plan.note(failure)
    return held, not failures


def _stage_secret(engine: Engine, plan: Plan, secret: str, trashed: list[Trashed]) -> tuple[Eraser, Purge]:
    held, searched_all = _held(engine, plan, trashed)
    with history.reading(engine) as changes:
        paths = {path for (path,) in changes.versions.db.execute("SELECT path FROM versions")}
    paths.update((each.path for each in held), (item.memory.path for item in trashed))
    eraser = SecretEraser(secret, paths)
    for folder in {*map(os.path.dirname, paths), *engine.projects.folders}:
        if eraser.holds(folder):
            raise UsageError(f"That text is part of a folder's name, which a purge cannot change: {folder}")
    store_edits.remove_secret(engine.editor, plan, eraser, held)
    return eraser, Purge(plan, eraser.texts, [], complete=searched_all)


def _stage_memories(
    engine: Engine, plan: Plan, memories: list[Memory], trashed: list[Trashed]
) -> tuple[Eraser, Eraser, Purge]:
    """Return what to erase, the part of that by which a copy is known, and the report."""
    ids = {memory.id for memory in memories}
    # An index's dead line for a purged memory is no reason to keep its words.
    other_trash = [i.memory for i in trashed if i.memory.id not in ids and i.memory.status not in INDEX_FAULTS]
    present = engine.catalog.memories(Selection(statuses=(), instructions=True), bodies=False)
    taken = {memory.path for memory in (*present, *other_trash) if memory.id not in ids}
    traces = Traces(engine.state, engine.stores, {m: history.versions_of(engine, m) for m in memories}, taken)
    with history.reading(engine) as changes:
        earlier = traces.others_past(changes.versions)
    store_edits.remove_memories(engine.editor, plan, memories, trashed, traces)

    secrets = {secret for form in set(traces.forms) for secret in secrets_in(form)}
    texts = traces.lines() | secrets
    titles = {form.title for form in traces.forms}
    everything, searched_all = _held(engine, plan, trashed)
    others = [
        (f"{held.entry.id} {held.entry.title}" if held.entry else held.path, held.text + held.path)
        for held in everything
        if not (held.entry and held.entry.key in traces.keys)
    ]
    others += [(f"{memory.id} {memory.title} (in the trash)", json.dumps(memory)) for memory in other_trash]
    places = "\n".join([*engine.projects.folders, *engine.projects.assigned, *(memory.root for memory in memories)])
    anywhere, shared, holders = Eraser(texts), {line for line in texts if line in places}, []
    whole = secrets | (texts & {memory.body for memory in memories})
    for name, text in others:
        shared |= (found := anywhere.found(text))
        if found & whole or any(len(line) >= LONG_LINE for line in found - titles):
            holders.append(name)
    for text in earlier:
        shared |= anywhere.found(text) - secrets
    holders += copies.mentions(everything, [memory for memory in memories if memory.path not in taken])
    longest = sorted((line for line in texts - secrets if len(line) >= LONG_LINE), key=len)[-SOUGHT_LINES:]
    report = Purge(plan, [*secrets, *longest], list(dict.fromkeys(holders)), complete=searched_all)
    lines = {line for line in texts if len(line) >= LONG_LINE and line not in places}
    telling = whole.union(sorted(lines - shared - titles or lines, key=len)[-TELLING_LINES:])
    return MemoryEraser(traces, texts - shared, purged.quoting(traces.own_paths())), Eraser(telling), report


def _own_files(engine: Engine) -> list[str]:
    """Subfolders hold only the search model. On some platforms the settings lie beside the data."""
    entries = (entry for folder in {engine.folders.data, engine.folders.cache} for entry in os.scandir(folder))
    return [entry.path for entry in entries if entry.is_file() and entry.path != engine.folders.config_file]


def _compact(engine: Engine, target: list[Memory] | str) -> list[str]:
    """What is slow to make again is cleaned in place, where other processes may have it open. Other caches go."""
    catalog, failures = engine.catalog.cache.path, []
    caches = set(glob(os.path.join(escape(engine.folders.cache), "*.sqlite*")))
    vectors = {path for path in caches if os.path.basename(path).startswith("vectors-") and path.endswith(".sqlite")}
    unwanted = {path for path in caches if not path.startswith((catalog, *vectors))}
    stores = engine.stores if isinstance(target, str) else {memory.store for memory in target}
    databases = (name for name in stores if engine.stores[name].storage is Storage.DATABASE)
    theirs = history.collections_of(engine, (name for name in databases if isinstance(engine.stores[name], Writable)))
    theirs = [collection for collection in theirs if _may_write(engine.stores[collection.store], collection)]
    data = glob(os.path.join(escape(engine.folders.data), "*.sqlite"))
    for path in (*unwanted, *vectors, catalog, *data, *(collection.root for collection in theirs)):
        try:
            if path in vectors:
                _drop_vectors(path, catalog)
            if path in unwanted:
                scrub.discard(path)
            else:
                scrub.compact(path)
        except FileNotFoundError:  # a log, whose last reader has just left
            continue
        except (sqlite3.Error, OSError) as error:
            failures.append(f"Deleted text may remain in {path}: {error}. Purge again when nothing else has it open.")
    return failures


def _may_write(store: Store, collection: Collection) -> bool:
    with suppress(*EXPECTED):
        return not store.busy(collection) and not any(
            entry.readonly for entry in store.read(collection, collection.root)
        )
    return False


def _drop_vectors(path: str, catalog: str) -> None:
    """Those of texts that no memory has any longer."""
    with closing(sqlite3.connect(path, timeout=WAIT_SECONDS)) as db, db:
        db.execute("ATTACH ? AS catalog", [catalog])
        for (table,) in db.execute("SELECT name FROM main.sqlite_master WHERE type = 'table'").fetchall():
            db.execute(f"DELETE FROM main.{table} WHERE digest NOT IN (SELECT digest FROM catalog.memories)")


def _places(engine: Engine, target: list[Memory] | str) -> tuple[set[str], set[str]]:
    """Return where a copy may lie, and those of the places whose commits may hold one. Symlinks must still stand."""
    roots = None if isinstance(target, str) else {memory.root for memory in target}
    places, own = set[str](), set[str]()
    for collection in history.collections_of(engine, engine.stores):
        with suppress(*EXPECTED):  # staging has said that it could not be searched
            found = copies.places_of(engine.stores[collection.store], collection)
            places |= found
            if roots is None or collection.root in roots:
                own |= found
    return places, own
