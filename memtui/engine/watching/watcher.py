"""Keep the cache, the history and the vectors up to date while the app or `memtui watch` runs."""

import threading
import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from memtui.engine.config_reload import SettingsFollower
from memtui.engine.core import Engine
from memtui.engine.watching.change_monitor import ChangeMonitor
from memtui.errors import EXPECTED, MemtuiError
from memtui.search.refresh import Progress

if TYPE_CHECKING:
    from memtui.engine.usage import Follower

SETTLE_SECONDS = 0.01  # lets the steps of one save arrive together
RETRY_SECONDS = 0.25  # a failure can leave the events unread
POLL_SECONDS = 1.5  # for new collections, and for folders that could not be watched


class Watcher:
    """Two threads: one refreshes the collections that change, and the other follows it with the slower `maintain`."""

    def __init__(self, engine: Engine, on_error: Callable[[Exception], object]) -> None:
        self._engine, self._on_error = engine, on_error
        engine.is_watched = True
        self.follower = SettingsFollower(engine, on_error)
        self._monitor = ChangeMonitor(engine)
        self._settings = self.follower.settings  # as the cache was last refreshed with
        self._catching_up = threading.Lock()
        self._maintenance_due = threading.Event()
        self.watching, self.stopped = threading.Event(), threading.Event()
        self._threads = [threading.Thread(target=loop, daemon=True) for loop in (self._watch, self._keep_maintaining)]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self.stopped.set()
        self._maintenance_due.set()
        self._monitor.wake()

    def finish(self) -> None:
        """Stop and wait, before the folders that it works in are removed."""
        self.stop()
        for thread in self._threads:
            thread.join()

    def catch_up(self) -> None:
        """Make the cache hold every write that has returned. Any thread may call this."""
        self._refresh(exact=True)

    def request_maintenance(self) -> None:
        self._maintenance_due.set()

    def on_reading(self, done: int, total: int) -> None:
        """Hear how many files the first refresh has read."""

    def on_change(self, ids: set[str]) -> None:
        """Hear that the cache first matches the disk, and then of each change."""

    def maintain(self, interrupted: Callable[[], bool]) -> None:
        """Record history, get ages, make missing vectors and count use. A newer change interrupts the last three."""
        from memtui.engine.git_ages import ask_git

        self.record_history()
        ask_git(self._engine, interrupted)
        self._engine.finder.embed(None, interrupted)
        self.use.catch_up(None, interrupted)

    @cached_property
    def use(self) -> "Follower":
        """Reads transcripts. It is made on first use, so that a launch does not load it."""
        from memtui.engine.usage import Follower

        return Follower(self._engine)

    def record_history(self) -> None:
        """Record what changed, and tell at once of a collection that was deleted."""
        from memtui.engine import history

        started = time.time()
        if history.record(self._engine):
            for sentence in history.deleted_folders(self._engine, started):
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
        seen: object = None
        failure, thorough = "", False
        while not self.stopped.is_set():
            is_following = True
            try:
                changed, swept = self._refresh(progress=self.on_reading if seen is None else None, thorough=thorough)
                # Another memtui may have read a change into the cache before us.
                version = self._engine.catalog.cache.db.execute("PRAGMA data_version").fetchone()[0]
                if changed or version != seen or swept:
                    self.on_change(changed)
                    self.request_maintenance()
                thorough, seen, failure = seen is None, version, ""
                is_following = self._monitor.is_following(self._engine.catalog.collections()) and not thorough
            except EXPECTED as error:
                if str(error) != failure and not self.stopped.is_set():
                    self._on_error(error)
                failure = str(error)
            if is_following:
                self.watching.set()
                if self._monitor.wait(POLL_SECONDS):
                    time.sleep(RETRY_SECONDS if failure else SETTLE_SECONDS)
        with self._catching_up:
            self._monitor.close()

    def _refresh(
        self, *, exact: bool = False, progress: Progress | None = None, thorough: bool = False
    ) -> tuple[set[str], bool]:
        """Read what may have changed. Returns the ids that did, and whether every collection was looked at."""
        engine = self._engine
        with self._catching_up:
            self.follower.catch_up()
            if self._settings is not self.follower.settings:
                self._settings, thorough = self.follower.settings, True
                self._monitor.sweep()
            with self._monitor.changed_roots(engine.catalog.collections(), exact=exact) as roots:
                known = engine.projects.roots
                changed = engine.refresh(roots, progress, thorough=thorough)  # which also finds new collections
                if roots is not None and engine.projects.roots != known:
                    changed |= engine.refresh()  # a newly found folder can change whose collection is whose
        return changed, roots is None
