"""Recognise an entry that was purged from a file, when the other side's version brings it back in other words."""

from collections.abc import Iterable

from memtui.changes.history.old_versions import differences, memories_in, past
from memtui.changes.purge.eraser import LONG_LINE
from memtui.file_state import FileState
from memtui.memory import Memory, gist
from memtui.stores.abilities import Writable, require
from memtui.sync import purged
from memtui.sync.archive_origins import former_path
from memtui.sync.folders import ARCHIVE
from memtui.sync.sides import Sides, Track
from memtui.text import PURGED, encode

ALIKE = 70  # of 100, for two lines


def returning(sides: Sides, track: Track) -> list[Memory]:
    """Return the entries that would be new here, and that may be ones that were purged."""
    old, ours, theirs = sides.blobs(track)
    state, folder = sides.context.state, sides.folder
    if theirs in (None, old, ours) or not purged.has_lost_entry(state, folder.collection.root):
        return []
    path, is_archived = folder.path_of(track.theirs), track.theirs.startswith(ARCHIVE)
    if is_archived and (ours or not folder.store.archive(folder.collection).origin(path)[1]):
        return []

    def entries(blob: str | None) -> list[Memory]:
        found = memories_in(state, folder.store, folder.collection, path, "", _local(sides, blob) if blob else None)
        return [memory for memory in found if memory.key or is_archived]

    unchanged = set(map(gist, entries(old)))  # so their removal here wins
    changes = differences(entries(ours), entries(theirs))
    new = [after for before, after in changes if after and not before and gist(after) not in unchanged]
    # With no past in common, nothing tells a purged entry from a new one.
    is_unrelated = not (sides.base if is_archived else old)
    if is_unrelated and purged.has_lost_entry(state, former_path(folder.store, folder.collection, path)):
        return new
    return [entry for entry in new if _resembles(entry, sides.context.purged_lines())]


def without(sides: Sides, track: Track, entries: list[Memory]) -> bytes:
    """Return the other side's text of a file without these entries of it. Raises MemtuiError if they cannot go."""
    folder, path = sides.folder, entries[0].path
    plan = past(sides.context.state, {path: _local(sides, sides.theirs[track.theirs])})
    for entry in reversed(entries):
        require(folder.store, Writable).remove(plan, entry)
    return folder.store.portable_text(folder.collection, encode(plan.text(path)))


def _local(sides: Sides, blob: str) -> FileState:
    return FileState(sides.folder.store.local_text(sides.folder.collection, sides.content(blob)))


def _resembles(entry: Memory, known: Iterable[str]) -> bool:
    """Whether a long line of it, or half of a short entry, is much like a purged line."""
    from rapidfuzz.fuzz import ratio

    lines = purged.lines_of_entry(entry)
    alike = [line for line in lines if any(ratio(line, other) >= ALIKE for other in known)]
    is_erased = PURGED in f"{entry.title} {entry.body}"  # its unchanged lines are replaced before it gets here
    return is_erased or (bool(alike) and sum(map(len, alike)) >= min(LONG_LINE, sum(map(len, lines)) / 2))
