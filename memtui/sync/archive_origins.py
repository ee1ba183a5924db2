"""Where something in an archive came from, since it must stay on this machine if its origin must."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from memtui.changes.archive import COPIES
from memtui.errors import EXPECTED
from memtui.identity import ids
from memtui.memory import Collection, Memory, grouped
from memtui.storage.state import State
from memtui.stores.archive import COPY_SUFFIX
from memtui.stores.contract import Store
from memtui.stores.files import is_inside
from memtui.stores.markdown_folder.store import MarkdownFolderStore

HELD_ORIGIN = "it was archived from something that is held back"
LEFT_OUT = "it was archived from a file that its folder's settings leave out"


def former_path(store: Store, collection: Collection, path: str) -> str:
    """Return the path of the file from which this one was archived or copied. A live file's is its own."""
    archive = store.archive(collection)
    origin = archive.origin(path)[0] if archive.holds(path) else path
    if origin == path or not origin.endswith(COPY_SUFFIX):
        return origin
    suffixes = store.suffixes if isinstance(store, MarkdownFolderStore) else (".md",)
    paths = [origin.removesuffix(COPY_SUFFIX) + suffix for suffix in suffixes]  # a copy's name drops the suffix
    return next(filter(os.path.lexists, paths), paths[0])


class ArchiveOrigins:
    """Follows origins through renames and into the trash. It reads nothing until it is asked."""

    def __init__(
        self,
        state: State,
        stores: Mapping[str, Store],
        trashed: Callable[[], Iterable[Memory]],
        renames: Callable[[], Iterable[tuple[str, str]]],
    ) -> None:
        self._state, self._stores, self._trashed, self._renames = state, stores, trashed, renames
        self._sensitive: dict[str, set[str]] = {}  # the keys of the sensitive memories, by path

    def paths(self, collection: Collection, path: str, key: str = "") -> set[str]:
        """Return the paths that a memory's origin has or had, or none if it has no origin."""
        store, original = self._stores[collection.store], self._originals.get((path, key))
        found = {original.path} if original and not original.key else set()
        if (archive := store.archive(collection)).holds(path):
            found.add(former := former_path(store, collection, path))
            is_part = archive.origin(path)[1] or path.endswith(COPY_SUFFIX)
            waiting = [former] if is_part and not os.path.lexists(former) else []
            while waiting:
                later = {new for _, new in self._later_paths.get(waiting.pop(), ())} - found
                found |= later
                waiting += later
        return found

    def why_held(self, collection: Collection, path: str, key: str = "") -> str | None:
        """Return why a memory must stay here, if its origin is marked sensitive or left out of its store."""
        store, paths = self._stores[collection.store], self.paths(collection, path, key)
        if isinstance(store, MarkdownFolderStore):
            inside = (each for each in paths if is_inside(each, collection.root))
            if not all(store.would_show(collection, each) for each in inside):
                return LEFT_OUT
        if (original := self._originals.get((path, key))) and original.store in self._stores:
            place = collection._replace(store=original.store, root=original.root)
            if original.key in self._sensitive_in(place, original.path) or original.id in self._sensitive_trash:
                return HELD_ORIGIN
            paths.discard(original.path)
        is_marked = any(self._sensitive_in(collection, each) for each in paths)
        return HELD_ORIGIN if is_marked or (paths and paths & set(self._sensitive_trash.values())) else None

    def _sensitive_in(self, collection: Collection, path: str) -> set[str]:
        if path not in self._sensitive:
            try:
                memories = self._stores[collection.store].read(collection, path) if os.path.exists(path) else []
                self._sensitive[path] = {memory.key for memory in memories if memory.sensitive}
            except EXPECTED:  # it may well be marked
                self._sensitive[path] = {""}
        return self._sensitive[path]

    @cached_property
    def _originals(self) -> dict[tuple[str, str], ids.Identity]:
        """What each of a dream's copies was made of, by the copy's path and key."""
        return {
            (copy.path, copy.key): original
            for copy_id, original_id in self._state.records(COPIES).items()
            for copy in ids.where(self._state, "id = ? AND gone IS NULL", copy_id)
            for original in ids.where(self._state, "id = ?", original_id)
        }

    @cached_property
    def _sensitive_trash(self) -> dict[str, str]:
        """The paths that they had, by id."""
        return {memory.id: memory.path for memory in self._trashed() if memory.sensitive}

    @cached_property
    def _later_paths(self) -> dict[str, list[tuple[str, str]]]:
        return grouped(self._renames(), lambda rename: rename[0])
