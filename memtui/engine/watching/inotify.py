"""Which shelves have changed, known at the moment of asking.

The watcher's events pass through threads, so a write that has just finished may not have been heard yet. Linux
queues its event before the write returns, and reading that queue directly leaves no such gap. Elsewhere every file
gets a stat.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from memtui.engine.core import Engine
from memtui.errors import EXPECTED
from memtui.memory import Shelf

OWN_DATA = ""


class ChangeMonitor:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._roots: dict[int, set[str]] = {}  # by watch
        self._watched: dict[str, int] = {}  # each root's inode, since a folder can be swapped by moving its parent
        self._queue = None
        if sys.platform == "linux":
            from inotify_simple import INotify

            with suppress(OSError):  # out of instances
                self._queue = INotify()

    @contextmanager
    def changed_roots(self, shelves: list[Shelf]) -> Iterator[set[str] | None]:
        """Yield the roots that may have changed since the last time; None for all. The block must refresh them."""
        try:
            yield self._changed(shelves)
        except BaseException:
            self._watched.clear()
            raise

    def close(self) -> None:
        if self._queue:
            self._queue.close()

    def _changed(self, shelves: list[Shelf]) -> set[str] | None:
        if self._queue is None:
            return None
        for event in self._queue.read(timeout=0):
            for root in self._roots.get(event.wd) or list(self._watched):  # an overflow belongs to no watch
                self._watched.pop(root, None)
        engine, changed = self._engine, set()
        for shelf in (None, *shelves):
            root = shelf.root if shelf else OWN_DATA
            inode = _inode(root or engine.state.path)
            if self._watched.get(root, -1) not in (0, inode):
                self._watched[root] = inode if self._watch(root, shelf) else 0
                changed.add(root)
            elif not self._watched[root]:  # it could not be watched
                changed.add(root)
        query = "SELECT root FROM shelves WHERE fingerprint = x''"  # their last reading was not final
        unsure = {root for (root,) in engine.catalog.healed(lambda: engine.catalog.cache.db.execute(query).fetchall())}
        return None if OWN_DATA in changed else changed | (unsure & self._watched.keys())

    def _watch(self, root: str, shelf: Shelf | None) -> bool:
        from inotify_simple import flags

        assert self._queue
        writes = flags.MODIFY | flags.ATTRIB | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        try:
            for path in self._folders(shelf) if shelf else [self._engine.state.path]:
                watch = self._queue.add_watch(path, writes | flags.DELETE_SELF | flags.MOVE_SELF)
                self._roots.setdefault(watch, set()).add(root)
        except EXPECTED:
            return False
        return True

    def _folders(self, shelf: Shelf) -> set[str]:
        store = self._engine.stores[shelf.store]
        sources = list(store.sources(shelf))
        folders = set(map(os.path.dirname, (*sources, *map(os.path.realpath, filter(os.path.islink, sources)))))
        for folder, deep in store.watched(shelf):
            folders |= {folder, *(below for below, _, _ in (os.walk(folder) if deep else ()))}
        return folders | ({shelf.root} if os.path.isdir(shelf.root) else set())


def _inode(path: str) -> int:
    with suppress(OSError):
        return os.stat(path).st_ino
    return 0
