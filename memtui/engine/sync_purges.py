"""Record what a sync needs to know a purged thing by: a file's path, or a text's place in the remote's history."""

import os
from itertools import chain

from memtui.changes.purge import copies
from memtui.changes.purge.eraser import LONG_LINE, Eraser
from memtui.changes.purge.memories import MemoryEraser
from memtui.engine.core import Engine
from memtui.git import blob_id
from memtui.plan import Plan
from memtui.sync import purged
from memtui.sync.repository import COPY
from memtui.text import decode


def remember(engine: Engine, plan: Plan, eraser: Eraser) -> None:
    """Call it before the purge's plan is applied."""
    state, texts, entries = engine.state, eraser.texts, []
    if isinstance(eraser, MemoryEraser):
        entries = eraser.traces.entries()
        purged.remember_files(state, eraser.traces.own_paths())
        purged.remember_entries(state, entries)
        texts = [text for text in texts if len(text) >= LONG_LINE and any(text in entry.body for entry in entries)]
    lines = {line for entry in entries for line in purged.lines_of_entry(entry)}
    for kind, sought in ((purged.TEXTS, texts), (purged.ENTRY_LINES, lines)) if engine.settings.sync_remote else ():
        # An earlier purge may have removed our copy of the remote, which probably has the files as they are here.
        present = ((blob_id(edit.before.data), decode(edit.before.data)) for edit in plan.files if edit.before)
        synced = copies.versions_in(os.path.join(engine.folders.cache, COPY))
        purged.remember_texts(state, kind, sought, chain(synced, present))
