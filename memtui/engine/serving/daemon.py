"""`memtui watch`: keep the index and the model warm, answer other memtui processes, and run what is due."""

import gc
import json
import os
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from filelock import FileLock, Timeout

from memtui import daemon_client
from memtui.config import private_file
from memtui.engine.core import Engine
from memtui.engine.serving import idle
from memtui.engine.watching.watcher import Watcher
from memtui.errors import EXPECTED, Busy
from memtui.search.selection import Selection

Handler = Callable[[Engine, dict[str, Any]], object]
Say = Callable[[str], None]
MINUTE = 60
DUE_SECONDS = 15 * MINUTE
SYNC_SECONDS = 2 * MINUTE
POLL_SECONDS = 0.5
LONGEST_REQUEST = 1 << 20


def watch(handlers: dict[str, Handler], say: Say, stop: threading.Event, *, started_itself: bool = False) -> None:
    """Run until `stop` is set, and follow the settings as they change.

    One that `started_itself` also ends when it is no longer needed. It neither extracts, dreams nor syncs, since its
    variables are those of whichever project happened to start it."""
    folders = Engine("watch").folders
    lock = FileLock(private_file(folders.data, "watch.lock"), timeout=0, mode=0o600)
    try:
        lock.acquire()
    except Timeout:
        raise Busy("Another `memtui watch` is running.") from None
    try:
        _Run(handlers, say, stop, started_itself).serve()
    finally:
        lock.release()


class _Run:
    def __init__(self, handlers: dict[str, Handler], say: Say, stop: threading.Event, started_itself: bool) -> None:
        self._handlers, self._say, self._stop, self._started_itself = handlers, say, stop, started_itself
        self._last_asked = time.monotonic()
        self._engine = Engine("watch")
        self._setup = daemon_client.setup()

    def serve(self) -> None:
        engine = self._engine
        engine.refresh()
        engine.finder.search("warm up", Selection(), 1)
        if engine.finder.problem:
            self._say(engine.finder.problem)
        watcher = Watcher(engine, lambda error: self._say(str(error)))
        if not self._started_itself:
            threading.Thread(target=self._run_what_is_due, args=[watcher], daemon=True).start()
            threading.Thread(target=_keep_syncing, args=[watcher.stopped], daemon=True).start()
        try:
            with _listening(engine.folders.data) as listener:
                self._say("Watching. Press Ctrl+C to stop.")
                while not (self._stop.is_set() or self._is_unneeded()):
                    if listener:
                        with suppress(OSError), listener.accept()[0] as connection:
                            self._answer(connection, watcher)
                    else:
                        self._stop.wait(POLL_SECONDS)
        finally:
            watcher.stop()

    def _is_unneeded(self) -> bool:
        settings = self._engine.settings
        is_wanted = settings.start_watch or any(own.get("start_watch") for own in settings.projects.values())
        is_idle = time.monotonic() - self._last_asked > settings.watch_idle_minutes * MINUTE
        return self._started_itself and (is_idle or not is_wanted)

    def _answer(self, connection: socket.socket, watcher: Watcher) -> None:
        """Null sends the caller back to do it itself, and so to meet any error in its own process."""
        engine, answer = self._engine, None
        connection.settimeout(POLL_SECONDS)
        with connection.makefile("rb") as requests, suppress(*EXPECTED, ValueError, LookupError, TypeError):
            request = json.loads(requests.readline(LONGEST_REQUEST))
            watcher.follower.catch_up()
            if watcher.follower.valid and request["setup"] == self._setup:
                self._last_asked, engine.folder = time.monotonic(), request["folder"]
                engine.here = engine.projects.first = engine.project_at(engine.folder)
                watcher.catch_up()
                answer = self._handlers[request["command"]](engine, request["arguments"])
        connection.sendall(json.dumps(answer).encode() + b"\n")

    def _run_what_is_due(self, watcher: Watcher) -> None:
        """Extract and dream in a thread of its own, since history must not wait minutes for a model.

        It waits while config.toml is invalid, since the line being typed may keep a project from the model."""
        follower, settings, due = watcher.follower, None, 0.0
        while not watcher.stopped.is_set():
            if follower.valid and (follower.settings is not settings or time.monotonic() > due):
                settings = follower.settings
                try:
                    idle.work(Engine("watch"), None, watcher.stopped.is_set)
                except EXPECTED as error:
                    follower.catch_up()
                    if follower.valid:
                        self._say(str(error))
                    else:
                        settings = None
                gc.collect()  # an engine refers to itself, so nothing else closes its databases
                due = time.monotonic() + DUE_SECONDS
            watcher.stopped.wait(POLL_SECONDS)


def _keep_syncing(stopped: threading.Event) -> None:
    """Sync at intervals. This has its own thread, since it waits for neither a model nor a quiet moment."""
    while not stopped.is_set():
        idle.sync_if_asked()
        gc.collect()
        stopped.wait(SYNC_SECONDS)


@contextmanager
def _listening(data: str) -> Iterator[socket.socket | None]:
    """Listen on a socket in a folder that only its owner can enter.

    The data folder's own path may be too long for a socket.
    """
    if sys.platform == "win32":
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="memtui-") as folder, socket.socket(socket.AF_UNIX) as listener:
        path = os.path.join(folder, "socket")
        listener.bind(path)
        os.chmod(path, 0o600)
        listener.listen()
        listener.settimeout(POLL_SECONDS)
        address = private_file(data, daemon_client.ADDRESS)
        with open(address, "wb") as file:
            file.write(os.fsencode(path))
        try:
            yield listener
        finally:
            with suppress(FileNotFoundError):
                os.remove(address)
