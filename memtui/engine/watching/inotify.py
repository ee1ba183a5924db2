"""File events on Linux, which queues each before its write returns. Reading that queue directly leaves no gap."""

import os
import select
import socket
from contextlib import suppress

from inotify_simple import INotify, flags

from memtui.engine.watching.events import Heard, Spot

WRITES = flags.MODIFY | flags.ATTRIB | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO


class InotifyEvents:
    is_exact = True

    def __init__(self) -> None:
        """Raises OSError if the user has no inotify instance left."""
        self._queue = INotify()
        self._bell, self._ringer = socket.socketpair()
        self._watches: dict[Spot, set[int]] = {}
        self._spots: dict[int, set[Spot]] = {}  # by watch

    def watch(self, spot: Spot) -> None:
        below = (folder for folder, _, _ in os.walk(spot.folder)) if spot.recursive else ()
        for folder in {spot.folder, *below}:
            watch = self._queue.add_watch(folder, WRITES | flags.DELETE_SELF | flags.MOVE_SELF)
            self._watches.setdefault(spot, set()).add(watch)
            self._spots.setdefault(watch, set()).add(spot)

    def unwatch(self, spot: Spot) -> None:
        for watch in self._watches.pop(spot, ()):
            self._spots[watch].discard(spot)
            if not self._spots[watch]:
                del self._spots[watch]
                with suppress(OSError):  # it went with its folder
                    self._queue.rm_watch(watch)

    def take(self) -> set[Heard]:
        return {
            Heard(spot, bool(event.mask & flags.ISDIR))
            for event in self._queue.read(timeout=0)
            for spot in ([None] if event.mask & flags.Q_OVERFLOW else self._spots.get(event.wd, ()))
        }

    def wait(self, seconds: float) -> bool:
        poll = select.poll()
        for source in (self._queue, self._bell):
            poll.register(source, select.POLLIN)
        ready = dict(poll.poll(seconds * 1000))
        if self._bell.fileno() in ready:
            self._bell.recv(4096)
        return bool(ready)

    def wake(self) -> None:
        with suppress(OSError):  # it is closed already
            self._ringer.send(b"!")

    def close(self) -> None:
        for source in (self._queue, self._bell, self._ringer):
            source.close()
