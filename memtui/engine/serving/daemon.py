"""`memtui watch`: keep the index and the model warm, answer other memtui processes, and run what is due."""

import gc
import json
import os
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from filelock import FileLock, Timeout

from memtui import remote
from memtui.config import private_file
from memtui.engine.core import Engine
from memtui.engine.serving import idle
from memtui.engine.serving.inotify import ChangeMonitor
from memtui.engine.watch import Watcher
from memtui.errors import EXPECTED, Busy
from memtui.search.selection import Selection

Handler = Callable[[Engine, dict[str, Any]], object]
Say = Callable[[str], None]
DUE_SECONDS = 15 * 60
POLL_SECONDS = 0.5
LONGEST_REQUEST = 1 << 20


def watch(handlers: dict[str, Handler], say: Say, stop: threading.Event) -> None:
    """Until `stop` is set. It starts afresh when the settings change."""
    folders = Engine("watch").folders
    lock = FileLock(private_file(folders.data, "watch.lock"), timeout=0, mode=0o600)
    try:
        lock.acquire()
    except Timeout:
        raise Busy("Another `memtui watch` is running.") from None
    try:
        while not stop.is_set():
            _Run(handlers, say, stop).serve()
            gc.collect()  # an engine refers to itself, so nothing else closes the old ones' databases
    finally:
        lock.release()


class _Run:
    def __init__(self, handlers: dict[str, Handler], say: Say, stop: threading.Event) -> None:
        self._handlers, self._say, self._stop = handlers, say, stop
        self._engine = Engine("watch")
        self._setup = remote.setup(self._engine.folders)
        self._monitor = ChangeMonitor(self._engine)

    def serve(self) -> None:
        engine = self._engine
        self._catch_up()
        engine.finder.search("warm up", Selection(), 1)
        if engine.finder.problem:
            self._say(engine.finder.problem)
        watcher = Watcher(engine, lambda error: self._say(str(error)))
        threading.Thread(target=self._run_what_is_due, args=[watcher.stopped], daemon=True).start()
        try:
            with _listening(engine.folders.data) as listener:
                self._say("Watching. Press Ctrl+C to stop.")
                while not self._stop.is_set() and remote.setup(engine.folders)[0] == self._setup[0]:
                    if listener:
                        with suppress(OSError), listener.accept()[0] as connection:
                            self._answer(connection)
                    else:
                        self._stop.wait(POLL_SECONDS)
        finally:
            watcher.stop()
            self._monitor.close()

    def _answer(self, connection: socket.socket) -> None:
        """Null sends the caller back to do it itself, and so to meet any error in its own process."""
        engine, answer = self._engine, None
        connection.settimeout(POLL_SECONDS)
        with connection.makefile("rb") as requests, suppress(*EXPECTED, ValueError, LookupError, TypeError):
            request = json.loads(requests.readline(LONGEST_REQUEST))
            if request["setup"] == self._setup:
                engine.here = engine.projects.first = engine.project_at(request["folder"])
                self._catch_up()
                answer = self._handlers[request["command"]](engine, request["arguments"])
        connection.sendall(json.dumps(answer).encode() + b"\n")

    def _catch_up(self) -> None:
        engine = self._engine
        with self._monitor.changed_roots(engine.catalog.shelves()) as roots:
            known = engine.projects.roots
            engine.refresh(roots)  # which also finds new shelves
            if roots is not None and engine.projects.roots != known:
                engine.refresh()  # a newly found folder can change whose shelf is whose

    def _run_what_is_due(self, stopped: threading.Event) -> None:
        """Extract and dream in a thread of its own, since history must not wait minutes for a model."""
        while not stopped.is_set():
            try:
                idle.work(Engine("watch"), None, stopped.is_set)
            except EXPECTED as error:
                self._say(str(error))
            stopped.wait(DUE_SECONDS)


@contextmanager
def _listening(data: str) -> Iterator[socket.socket | None]:
    """In a folder that only its owner can enter. The data folder's own path may be too long for a socket."""
    if sys.platform == "win32":
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="memtui-") as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path := os.path.join(folder, "socket"))
        os.chmod(path, 0o600)
        listener.listen()
        listener.settimeout(POLL_SECONDS)
        with open(address := private_file(data, remote.ADDRESS), "wb") as file:
            file.write(os.fsencode(path))
        try:
            yield listener
        finally:
            with suppress(FileNotFoundError):
                os.remove(address)
