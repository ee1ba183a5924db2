"""Export memory to one archive file, and import it. Both go the way of a sync."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from memtui.engine.core import Engine
from memtui.engine.describe import project_name
from memtui.engine.exclusion import why_excluded
from memtui.engine.sync_rounds import ROUNDS, Exchanger, SyncReport, archive_origins
from memtui.engine.sync_state import sync_lock
from memtui.errors import Busy, Conflict
from memtui.file_state import FileState
from memtui.memory import INDEX_FAULTS, Memory, MemoryKind
from memtui.plan import Plan
from memtui.review.finding import Source
from memtui.search.selection import Selection
from memtui.secrets import find_secrets
from memtui.sync import ancestry
from memtui.sync.archive_origins import HELD_ORIGIN
from memtui.sync.bundle import Bundle, require_replaceable, write_bundle
from memtui.sync.folders import Held
from memtui.sync.repository import Address, Remote
from memtui.sync.round import Transfer
from memtui.sync.screening import SECRET, SENSITIVE
from memtui.text import counted, encode

EXPORTED = "exported/"  # copies for reading, of the memories that no import can put in place


def export(engine: Engine, path: str, *, dry_run: bool = False) -> SyncReport:
    """Write all memory that may travel to one archive file, and return what it holds."""
    path = os.path.realpath(os.path.expanduser(path))
    require_replaceable(path)
    with _copy_of_remote(engine) as remote:
        found = Exchanger(engine, Source.IMPORT, remote).compare(empty := Bundle(), {})
        found.stage(Plan(engine.state))
        outgoing, last_sync = found.outgoing(), ancestry.last_sync(engine.state, remote.first_commit)
    report = SyncReport(sent=outgoing.sent, held=found.held())
    # Of two clones of a project, the first has the place in the tree, and the second's memories are copied.
    is_first = {folder.name: root for root, folder in reversed(found.folder_map.folders.items()) if folder.files}
    carried = {path for root in is_first.values() for path in found.folder_map.folders[root].files.values()}
    files = {name: file for name, file in empty.marked(outgoing.changes).items() if file}
    files |= {ancestry.SYNCED: ancestry.export_file(last_sync)} if last_sync else {}
    files |= _copies(engine, carried, report)
    if not dry_run:
        write_bundle(path, files)
    return report


@contextmanager
def _copy_of_remote(engine: Engine) -> Iterator[Remote]:
    """Yield our copy of sync's remote as the last sync left it. Nothing is fetched, and there may be none."""
    with sync_lock(engine), closing(Remote(engine.folders.cache, Address("", ""))) as remote:
        yield remote


def _copies(engine: Engine, carried: set[str], report: SyncReport) -> Iterator[tuple[str, FileState]]:
    """Yield a Markdown file for each memory that is not in one of these files, and add it to the report."""
    memories = [
        memory
        for memory in engine.catalog.memories(Selection(statuses=(), logs=True))
        if memory.path not in carried
        and memory.kind not in (MemoryKind.UNREADABLE, MemoryKind.INDEX)
        and memory.status not in INDEX_FAULTS
    ]
    origins, reasons = archive_origins(engine), {memory.id: _why_held(engine, memory) for memory in memories}
    held = {each.path for each in report.held} | {memory.path for memory in memories if reasons[memory.id]}
    for memory in memories:
        source = memory.collection, memory.path, memory.key
        if why := reasons[memory.id] or (HELD_ORIGIN if held & origins.paths(*source) else origins.why_held(*source)):
            report.held.append(Held(f"{memory.path} ({memory.id})", why))
            continue
        place = project_name(memory.project) if memory.project else "user"
        folder, title = (re.sub(r"\W+", "-", words).strip("-")[:50] for words in (place, memory.title))
        report.sent.append(Transfer(memory.path, "copied", memory.project))
        yield (
            f"{EXPORTED}{memory.store}/{folder}/{title}-{memory.id}.md",
            FileState(encode(_as_markdown(memory)), int(memory.modified * 1e9)),
        )


def _why_held(engine: Engine, memory: Memory) -> str | None:
    if why_excluded(engine.settings, memory.project) or why_excluded(engine.settings, memory.home):
        return "its project is excluded"
    return SENSITIVE if memory.sensitive else SECRET if find_secrets(_as_markdown(memory)) else None


def _as_markdown(memory: Memory) -> str:
    facts = {"type": memory.type, "status": memory.status, "tags": ", ".join(memory.tags), "project": memory.project}
    listed = "".join(f"- {name}: {value}\n" for name, value in facts.items() if value)
    return "\n\n".join(filter(None, (f"# {memory.title}", memory.description, listed.rstrip(), memory.body))) + "\n"


def import_from(engine: Engine, path: str, *, dry_run: bool = False) -> SyncReport:
    """Merge an exported archive into this machine's memory, and return what arrived."""
    bundle = Bundle(os.path.abspath(os.path.expanduser(path)))
    with _copy_of_remote(engine) as remote:
        return _import(engine, bundle, remote, dry_run)


def _import(engine: Engine, bundle: Bundle, remote: Remote, dry_run: bool) -> SyncReport:
    exchanger, report = Exchanger(engine, Source.IMPORT, remote), SyncReport()
    bases = ancestry.common_bases(ancestry.last_sync(engine.state, remote.first_commit), bundle, remote.precedes)
    for _ in range(ROUNDS):
        found = exchanger.compare(bundle, bases)
        with suppress(Conflict):
            exchanger.receive(found, report, dry_run=dry_run)
            report.held = found.held(incoming_only=True)
            if copies := sum(name.startswith(EXPORTED) for name in bundle.files):
                report.notes.append(
                    f"{counted(copies, 'copy', 'copies')} under {EXPORTED} in it can be read, but not imported."
                )
            return report
        engine.refresh()
    raise Busy("The memory here kept changing during the import. Nothing was changed: run it again.")
