"""Keep the cache, the history and the vectors up to date while the app or `memtui watch` runs."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from memtui.engine.core import Engine
from memtui.engine.settings import SettingsFollower
from memtui.errors import EXPECTED, MemtuiError

SETTLE_SECONDS = 0.01  # lets the steps of one save arrive together
POLL_SECONDS = 1.5  # for new shelves, and for folders that could not be watched
SWEEP_SECONDS = 30  # for what sends no events, such as a network drive
NEW_FOLDER_SECONDS = 2  # an agent makes a project's folder first, and its memory a moment later
CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
Spot = tuple[str, bool]  # a folder, recursively; watchdog has one watch for each


class Watcher:
    """Two threads: one refreshes the shelves that change, and the other follows it with the slower `maintain`."""

    def __init__(self, engine: Engine, on_error: Callable[[Exception], object]) -> None:
        self._engine, self._on_error = engine, on_error
        engine.is_watched = True
        self.follower = SettingsFollower(engine, on_error)
        self._observer = Observer()
        self._watches: dict[Spot, tuple[ObservedWatch | None, int]] = {}
        self._roots: dict[Spot, set[str | None]] = {}  # the shelves there; None where new ones appear
        self._dirty: set[Spot] = set()
        self._wake = threading.Event()
        self._maintenance_due = threading.Event()
        self._lost: set[Spot] = set()
        self._data_version = 0
        self._eager_until = 0.0
        self.watching, self.stopped = threading.Event(), threading.Event()
        self._threads = [threading.Thread(target=loop, daemon=True) for loop in (self._watch, self._keep_maintaining)]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        for event in (self.stopped, self._wake, self._maintenance_due):
            event.set()

    def finish(self) -> None:
        """Stop and wait, before the folders that it works in are removed."""
        self.stop()
        for thread in self._threads:
            thread.join()

    def request_maintenance(self) -> None:
        self._maintenance_due.set()

    def on_reading(self, done: int, total: int) -> None:
        """Hear how many files the first refresh has read."""

    def on_change(self, ids: set[str]) -> None:
        """Hear that the cache first matches the disk, and then of each change."""

    def maintain(self, interrupted: Callable[[], bool]) -> None:
        """Record history and make missing vectors. A newer change interrupts those, so that history does not wait."""
        self.record_history()
        self._engine.finder.embed(None, interrupted)

    def record_history(self) -> None:
        """Record what changed, and tell at once of a shelf that was deleted."""
        from memtui.engine import history

        started = time.time()
        if history.record(self._engine):
            for sentence in history.vanishings(self._engine, started):
                self._on_error(MemtuiError(sentence))

    def _keep_maintaining(self) -> None:
        while self._maintenance_due.wait():
            self._maintenance_due.clear()
            if self.stopped.is_set():
                return
            try:
                self.maintain(self._maintenance_due.is_set)
            except EXPECTED as error:
                if not self.stopped.is_set():
                    self._on_error(error)

    def _watch(self) -> None:
        self._observer.start()
        seen: object = None
        swept, failure, thorough = -float("inf"), "", False
        settings = self.follower.settings
        while not self.stopped.is_set():
            self._wake.clear()
            dirty = {self._dirty.pop() for _ in range(len(self._dirty))}
            dirty |= {spot for spot, (watch, _) in self._watches.items() if watch is None}
            try:
                self.follower.catch_up()
                if settings is not self.follower.settings:
                    settings, swept, thorough = self.follower.settings, -float("inf"), True
                # Another memtui may have changed our own data, or have read a change into the cache before us.
                sweep = time.monotonic() - swept > SWEEP_SECONDS or self._own_data_changed()
                roots = None if sweep else {root for spot in dirty for root in self._roots.get(spot, ()) if root}
                changed = self._engine.refresh(roots, self.on_reading if seen is None else None, thorough=thorough)
                swept = time.monotonic() if sweep else swept
                version = self._engine.catalog.cache.db.execute("PRAGMA data_version").fetchone()[0]
                if changed or version != seen or sweep:
                    self.on_change(changed)
                    self.request_maintenance()
                thorough, seen, failure = seen is None, version, ""
                self._follow_shelves()
            except EXPECTED as error:
                if str(error) != failure and not self.stopped.is_set():
                    self._on_error(error)
                failure, swept = str(error), -float("inf")  # what was dirty has not been read
            self.watching.set()
            if self._wake.wait(0.05 if time.monotonic() < self._eager_until else POLL_SECONDS):
                time.sleep(SETTLE_SECONDS)
        self._observer.stop()

    def _own_data_changed(self) -> bool:
        before, self._data_version = (
            self._data_version,
            self._engine.state.db.execute("PRAGMA data_version").fetchone()[0],
        )
        return bool(before != self._data_version)

    def _follow_shelves(self) -> None:
        stores, roots = self._engine.stores, dict[Spot, set[str | None]]()
        wanted: list[tuple[str | None, Spot]] = [
            (None, (p, False)) for store in stores.values() for p in store.places()
        ]
        for shelf in self._engine.catalog.shelves():
            wanted += [(shelf.root, spot) for spot in stores[shelf.store].watched(shelf)]
        for root, (folder, deep) in wanted:
            # inotify would watch a symlink itself.
            roots.setdefault((os.path.realpath(folder) if os.path.islink(folder) else folder, deep), set()).add(root)
        # A folder that was removed and made again needs a new watch.
        inodes = {spot: inode for spot in roots if (inode := _inode(spot[0]))}
        stale = {spot for spot, (_, inode) in self._watches.items() if inodes.get(spot) != inode or spot in self._lost}
        self._lost -= stale
        for spot in stale:
            if watch := self._watches.pop(spot)[0]:
                self._observer.unschedule(watch)
        for spot in (new := inodes.keys() - self._watches.keys()):
            handler, watch = _Handler(spot, self._heard), None
            with suppress(OSError, RuntimeError):  # out of watches or threads: this folder is polled instead
                watch = self._observer.schedule(handler, spot[0], recursive=spot[1], event_filter=CHANGES)
            self._watches[spot] = watch, inodes[spot]
        unheard = stale | new | {spot for spot in inodes if roots[spot] != self._roots.get(spot)}
        self._roots = roots
        if unheard:
            self._dirty |= unheard
            self._wake.set()

    def _heard(self, spot: Spot, event: events.FileSystemEvent) -> None:
        if event.is_directory and None in self._roots.get(spot, ()):
            self._eager_until = time.monotonic() + NEW_FOLDER_SECONDS
        if event.event_type in ("deleted", "moved") and event.src_path == spot[0]:
            self._lost.add(spot)
        self._dirty.add(spot)
        self._wake.set()


class _Handler(events.FileSystemEventHandler):
    def __init__(self, spot: Spot, heard: Callable[[Spot, events.FileSystemEvent], None]) -> None:
        self._spot, self._heard = spot, heard

    def dispatch(self, event: events.FileSystemEvent) -> None:
        self._heard(self._spot, event)


def _inode(folder: str) -> int | None:
    with suppress(OSError):
        if os.path.isdir(folder):
            return os.stat(folder).st_ino or 1
    return None
