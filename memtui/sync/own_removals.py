"""Tell what was removed through memtui from what a script or an accident removed."""

import zlib
from functools import cached_property

from memtui.changes import trash
from memtui.storage.state import State
from memtui.sync import purged
from memtui.sync.merging import Key, index_entries, plain_text

PATH = "json_extract(edit, '$.path')"


class OwnRemovals:
    def __init__(self, state: State) -> None:
        self._state = state

    def has_file(self, path: str) -> bool:
        """Return whether memtui removed this file, by any command, an undo or a purge."""
        return path in self._files or purged.is_purged(self._state, path)

    def entries(self, index: str) -> set[Key]:
        """Return the entries that memtui has taken out of an index, and has not seen there since."""
        removed: set[Key] = set()
        for sides in self._state.rows(f"SELECT before, after FROM edits WHERE {PATH} = ? ORDER BY rowid", index):
            before, after = (index_entries(plain_text(zlib.decompress(side) if side else b"")) for side in sides)
            removed = (removed | before.keys()) - after.keys()
        return removed

    @cached_property
    def _files(self) -> set[str]:
        is_deleted = dict(self._state.rows(f"SELECT {PATH}, after IS NULL FROM edits ORDER BY rowid"))  # the last edit
        trashed = {item.memory.path for item in trash.ours(self._state) if item.change is None}
        return trashed.union(filter(is_deleted.get, is_deleted))
