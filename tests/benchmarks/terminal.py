"""A program on a real pseudo-terminal, with a screen that can be waited on."""

import os
import pty
import select
import signal
import subprocess
import termios
import time

import pyte

from tests.benchmarks.harness import environment


class Terminal:
    def __init__(self, command, home, size=(120, 40)):
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, size[::-1])
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self.started = self.last_output = time.perf_counter()
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self.process = subprocess.Popen(command, env=environment(home), cwd=home, start_new_session=True, **pipes)
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.killpg(self.process.pid, signal.SIGKILL)  # with the process that counts its findings
        self.process.wait()
        os.close(self._ours)

    def send(self, keys):
        os.write(self._ours, keys.encode())

    def listen(self, quiet):
        """Output until there is none for `quiet` seconds, each piece with the time that it came."""
        pieces = []
        while select.select([self._ours], [], [], quiet)[0]:
            pieces.append((os.read(self._ours, 1 << 16), time.perf_counter()))
            self.last_output = pieces[-1][1]
        return pieces

    def settle(self, quiet=0.2):
        for piece, _ in self.listen(quiet):
            self._stream.feed(piece)

    def shows(self, text, patience=30):
        """The time at which the output that put this text on the screen came."""
        deadline = time.perf_counter() + patience
        while time.perf_counter() < deadline:
            found = None
            for piece, moment in self.listen(0.1):
                self._stream.feed(piece)
                found = found or (moment if any(text in line for line in self.screen.display) else None)
            if found:
                return found
        raise TimeoutError(f"{text!r} never showed:\n" + "\n".join(self.screen.display))

    def painted(self, quiet=0.06):
        """The time at which the last output of the next burst came."""
        select.select([self._ours], [], [], 10)
        pieces = self.listen(quiet)
        for piece, _ in pieces:
            self._stream.feed(piece)
        return pieces[-1][1]
