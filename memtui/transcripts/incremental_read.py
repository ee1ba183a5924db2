"""Read on in a JSON-lines file from where the last scan stopped."""

import zlib
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from memtui.transcripts.lines import BUFFER, open_bytes, salvaged
from memtui.transcripts.use_events import Bookmark

T = TypeVar("T")
LONGEST_LINE = 1 << 24  # twice the largest memory; a parsed line takes several times its size
STRIDE = 1 << 20  # bytes between bookmarks
LONGEST_WAIT = 1 << 25  # bytes; a call that has no result by then never gets one
MOST_WAITING = 100
LINE_FEED = ord("\n")


class Tail(Generic[T]):
    """Reads a file from a place on.

    A place is a line's offset and checksum, so a file that was cut or rewritten is read from its start.
    """

    def __init__(self, path: str, place: str) -> None:
        self._path, self._place = path, place
        self._offset, self._line = 0, b""
        self._waiting: dict[bytes, tuple[T, int, str]] = {}

    def records(self, wanted: Callable[[bytes], bool]) -> Iterator[dict[str, Any] | Bookmark]:
        """Yield the records that are `wanted` or name a waiting call, and now and then a bookmark."""
        waiting = self._waiting
        with open_bytes(self._path) as file:
            offset = int(self._place.partition(" ")[0] or 0)
            if offset:
                file.seek(offset)
                offset = offset if _place(offset, file.readline(LONGEST_LINE)) == self._place else 0
                file.seek(offset)
            due = offset + STRIDE
            while line := file.readline(LONGEST_LINE):
                size = len(line)
                if size == LONGEST_LINE:
                    while line and not line.endswith(b"\n"):
                        line = file.readline(BUFFER)
                    offset = file.tell()
                    continue
                if line[-1] == LINE_FEED:  # else the agent may still be writing it
                    self._offset, self._line = offset, line
                if wanted(line) or (waiting and any(name in line for name in waiting)):
                    yield from salvaged(line)[0]
                offset += size
                if offset > due:
                    due = offset + STRIDE
                    yield self._bookmark()
        yield self._bookmark()

    def wait(self, name: str, call: T) -> None:
        """Keep a call of the current line until its result comes. No bookmark passes it meanwhile."""
        if name:
            self._waiting[_quoted(name)] = call, self._offset, _place(self._offset, self._line)
        if len(self._waiting) > MOST_WAITING:
            del self._waiting[next(iter(self._waiting))]

    def answered(self, name: str) -> T | None:
        """Return the call that waited under this name, if any."""
        found = self._waiting.pop(_quoted(name), None)
        return found[0] if found else None

    def _bookmark(self) -> Bookmark:
        for name, (_, offset, place) in list(self._waiting.items()):
            if self._offset - offset < LONGEST_WAIT:
                return Bookmark(place)
            del self._waiting[name]
        return Bookmark(_place(self._offset, self._line))


def _place(offset: int, line: bytes) -> str:
    return f"{offset} {zlib.crc32(line)}"


def _quoted(name: str) -> bytes:
    return f'"{name}"'.encode()
