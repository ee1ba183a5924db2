"""Textual's driver for Linux and macOS, made to survive whatever a terminal sends or stops sending.

It relies on Textual's internals, and `tests/tui/test_terminal.py` fails when they change.
Textual's own driver ends at a byte that it cannot decode, spins and then blocks once the terminal has gone, and takes
the text after an escape sequence in a paste for keys.
"""

import codecs
import os
import re
import select
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TextIO, cast

from textual import events
from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

from memtui.text import printable

assert sys.platform != "win32"

PASTE_START, PASTE_END = b"\x1b[200~", b"\x1b[201~"
OLD_MOUSE_REPORT = re.compile(rb"\x1b\[M...")  # its three bytes are numbers, not text
STYLING = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
TICK_SECONDS = 0.05


class InputParser:
    """Turns a terminal's bytes into Textual's events."""

    def __init__(self, encoding: str) -> None:
        self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        self._keys = XTermParser()
        self._paste: bytearray | None = None

    def feed(self, data: bytes) -> Iterator[Message]:
        """Yield the events that these bytes complete. With no bytes, a lone Escape times out."""
        while data:
            if self._paste is None:
                typed, start, data = data.partition(PASTE_START)
                if text := self._decoder.decode(OLD_MOUSE_REPORT.sub(b"", typed)):
                    yield from self._keys.feed(text)
                self._paste = bytearray() if start else None
                continue
            searched = max(0, len(self._paste) - len(PASTE_END))
            self._paste += data
            end = self._paste.find(PASTE_END, searched)
            if end < 0:
                break
            text = self._decoder.decode(self._paste[:end], final=True)
            data, self._paste = bytes(self._paste[end + len(PASTE_END) :]), None
            yield events.Paste(printable(re.sub("\r\n?", "\n", STYLING.sub("", text))))
        yield from self._keys.tick()


class SturdyDriver(LinuxDriver):
    """Textual's driver, with our own input loop and an output that cannot fail."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        assert self._file
        self._encoding = self._file.encoding
        self._file = cast(Any, _Output(self._file))

    def run_input_thread(self) -> None:
        parser = InputParser(self._encoding)
        while not self.exit_event.is_set():
            data = b""
            if select.select([self.fileno], [], [], TICK_SECONDS)[0]:
                with suppress(OSError):
                    data = os.read(self.fileno, 1 << 16)
                if not data:  # the terminal has gone, and not every way of going sends the signal
                    os.kill(os.getpid(), signal.SIGHUP)
                    return
            for event in parser.feed(data):
                self.process_message(event)

    def _run_input_thread(self) -> None:
        """Let an exception reach `threading.excepthook`, where Textual would print it and exit with 0."""
        self.run_input_thread()


class _Output:
    """Drops what a dead terminal refuses. An error would end Textual's writer, and the app would wait for it."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()
