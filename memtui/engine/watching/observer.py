"""File events on any system, from watchdog. They pass through its threads, so the newest may not have arrived."""

import errno
import threading
from collections.abc import Callable
from functools import partial

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from memtui.engine.watching.events import Heard, Spot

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


class ObserverEvents:
    is_exact = False

    def __init__(self) -> None:
        self._observer = Observer()
        self._observer.start()
        self._watches: dict[Spot, ObservedWatch] = {}
        self._heard: set[Heard] = set()
        self._lost: set[Spot] = set()  # their folder went, though another may have its name and inode by now
        self._ready = threading.Event()

    def watch(self, spot: Spot) -> None:
        if spot in self._lost:
            self.unwatch(spot)
        if spot not in self._watches:
            handler = _Handler(partial(self._hear, spot))
            try:
                watch = self._observer.schedule(handler, spot.folder, recursive=spot.recursive, event_filter=CHANGES)
            except RuntimeError as error:  # out of threads
                raise OSError(errno.EAGAIN, str(error)) from None
            self._watches[spot] = watch

    def unwatch(self, spot: Spot) -> None:
        self._lost.discard(spot)
        if watch := self._watches.pop(spot, None):
            self._observer.unschedule(watch)

    def take(self) -> set[Heard]:
        return {self._heard.pop() for _ in range(len(self._heard))}

    def wait(self, seconds: float) -> bool:
        is_ready = self._ready.wait(seconds)
        self._ready.clear()
        return is_ready

    def wake(self) -> None:
        self._ready.set()

    def close(self) -> None:
        self._observer.stop()

    def _hear(self, spot: Spot, event: events.FileSystemEvent) -> None:
        if event.event_type in ("deleted", "moved") and event.src_path == spot.folder:
            self._lost.add(spot)
        self._heard.add(Heard(spot, event.is_directory))
        self._ready.set()


class _Handler(events.FileSystemEventHandler):
    def __init__(self, hear: Callable[[events.FileSystemEvent], None]) -> None:
        self._hear = hear

    def dispatch(self, event: events.FileSystemEvent) -> None:
        self._hear(event)
