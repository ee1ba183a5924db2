"""Which collections may have changed since they were last read."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from memtui.engine.core import Engine
from memtui.engine.watching.events import Events, Spot
from memtui.errors import EXPECTED
from memtui.memory import Collection
from memtui.stores.files import is_inside

SWEEP_SECONDS = 30  # for what sends no events, such as a network drive
NEW_FOLDER_SECONDS = 2  # an agent makes a project's folder first, and its memory a moment later
NEW_FOLDER_POLL_SECONDS = 0.05
Inodes = dict[Spot, int]  # 0 for a folder that is not there


class ChangeMonitor:
    """One thread at a time may be in `changed_roots`, while another is in `wait`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._events = _events()
        self._spots: dict[Collection | None, Inodes] = {}  # by collection; under None, where new collections appear
        self._due: set[Collection | None] = set()  # an event there has not been acted on, or it cannot be watched
        self._watched: Inodes = {}
        self._own_data = threading.local()  # SQLite counts changes for each connection, and each thread has its own
        self._swept = -float("inf")
        self._eager_until = 0.0

    @contextmanager
    def changed_roots(self, collections: list[Collection], *, exact: bool = True) -> Iterator[set[str] | None]:
        """Yield the roots that may have changed since the last time, or None for all. The block must refresh them.

        With `exact`, they cover every write that has returned. Without it, `wait` ends once one is heard of.
        """
        try:
            yield None if exact and not self._events.is_exact else self._changed(collections)
        except BaseException:
            self.sweep()
            raise

    def sweep(self) -> None:
        """Have the next answer be all roots."""
        self._swept = -float("inf")

    def is_following(self, collections: list[Collection]) -> bool:
        """Return whether the last answer knew of all these collections."""
        return all(collection in self._spots for collection in collections)

    def wait(self, seconds: float) -> bool:
        """Return True as soon as a file changes or `wake` is called, and False when it is time to look anyway."""
        return self._events.wait(NEW_FOLDER_POLL_SECONDS if time.monotonic() < self._eager_until else seconds)

    def wake(self) -> None:
        self._events.wake()

    def close(self) -> None:
        self._events.close()

    def _changed(self, collections: list[Collection]) -> set[str] | None:
        heard = self._events.take()
        spots = {event.spot for event in heard}
        if any(event.is_folder and event.spot in self._spots.get(None, ()) for event in heard):
            self._eager_until = time.monotonic() + NEW_FOLDER_SECONDS
        if None in spots:
            self._due.update(self._spots)
        self._spots = {collection: self._spots.get(collection, {}) for collection in (None, *collections)}
        self._due = {
            collection
            for collection, inodes in self._spots.items()
            if collection in self._due or _is_stirred(inodes, spots)
        }
        roots = {collection.root for collection in self._due if collection} | self._unsettled(collections)
        if self._due:
            self._due = {collection for collection in self._due if not self._watch(collection)}
            for spot in self._watched.keys() - {spot for inodes in self._spots.values() for spot in inodes}:
                self._unwatch(spot)
        if self._own_data_changed() or time.monotonic() - self._swept > SWEEP_SECONDS:
            self._swept = time.monotonic()
            return None
        return roots

    def _unsettled(self, collections: list[Collection]) -> set[str]:
        """Return the roots whose last reading was not final."""
        catalog, query = self._engine.catalog, "SELECT root FROM shelves WHERE fingerprint = x''"
        unsure = {root for (root,) in catalog.with_rebuild(lambda: catalog.cache.db.execute(query).fetchall())}
        return unsure & {collection.root for collection in collections}

    def _own_data_changed(self) -> bool:
        """Return whether anyone else wrote to our data, which holds pins, links and projects."""
        before = getattr(self._own_data, "version", None)
        self._own_data.version = self._engine.state.rows("PRAGMA data_version")[0][0]
        return bool(before != self._own_data.version)

    def _watch(self, collection: Collection | None) -> bool:
        """Watch a collection's folders as they are now. False if that fails, as it does when watches run out."""
        try:
            self._spots[collection] = {spot: _inode(spot.folder) for spot in self._spots_of(collection)}
            for spot, inode in self._spots[collection].items():
                if self._watched.get(spot, inode) != inode:
                    self._unwatch(spot)
                if inode:
                    self._watched[spot] = inode
                    self._events.watch(spot)
        except EXPECTED:
            return False
        return True

    def _unwatch(self, spot: Spot) -> None:
        del self._watched[spot]
        self._events.unwatch(spot)
        self._eager_until = time.monotonic() + NEW_FOLDER_SECONDS  # a checkout or a sync tool puts a folder back

    def _spots_of(self, collection: Collection | None) -> set[Spot]:
        """Return the folders that the store names, and any others that its files lie in or link to."""
        stores = self._engine.stores
        if collection is None:
            return {Spot(os.path.realpath(place), False) for store in stores.values() for place in store.search_paths()}
        store = stores[collection.store]
        spots = {Spot(os.path.realpath(folder), recursive) for folder, recursive in store.watched(collection)}
        sources = list(store.sources(collection))
        folders = set(map(os.path.dirname, (*sources, *map(os.path.realpath, filter(os.path.islink, sources)))))
        covered = [spot.folder for spot in spots if spot.recursive]
        others = (folder for folder in map(os.path.realpath, folders) if not any(is_inside(folder, c) for c in covered))
        return spots | {Spot(folder, False) for folder in (*others, *([] if spots else [collection.root]))}


def _events() -> Events:
    if sys.platform == "linux":
        from memtui.engine.watching.inotify import InotifyEvents

        with suppress(OSError):  # then watchdog can watch nothing either, and everything is polled
            return InotifyEvents()
    from memtui.engine.watching.observer import ObserverEvents

    return ObserverEvents()


def _is_stirred(inodes: Inodes, heard: set[Spot | None]) -> bool:
    """Return whether these folders are yet to be watched, had an event, or were swapped by moving a parent."""
    return not inodes or any(spot in heard or _inode(spot.folder) != inode for spot, inode in inodes.items())


def _inode(folder: str) -> int:
    with suppress(OSError):
        return os.stat(folder).st_ino or 1  # some file systems give none
    return 0
