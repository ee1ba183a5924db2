"""The app on a pseudo-terminal: what the terminal sends, and every way in which the app can end unasked."""

import inspect
import os
import select
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual.app import App

from memtui.config import own_folders
from tests.agents.support import eventually
from tests.support import claude_folder, write_memory

termios = pytest.importorskip("termios")
terminal_driver = pytest.importorskip("memtui.tui.terminal_driver")

# Runs the app with a bug that Ctrl+S sets off.
BUGGY = """
import sys
from memtui.cli import program
from memtui.tui import terminal_driver
def broken(*given):
    raise KeyError("Feed the " + "ferrets")
feed = terminal_driver.InputParser.feed
if sys.argv.pop() == "thread":
    terminal_driver.InputParser.feed = lambda self, data: broken() if b"\\x13" in data else feed(self, data)
else:
    from memtui.changes.editor import Editor
    Editor.edit = broken
sys.exit(program())
"""


class Session:
    def __init__(self, *arguments):
        self.ours, self.theirs = os.openpty()
        self.output = b""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), self.theirs)
        environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24"}
        self.process = subprocess.Popen([sys.executable, *arguments], env=environment, start_new_session=True, **pipes)

    def read(self):
        while self.ours and select.select([self.ours], [], [], 0)[0]:
            self.output += os.read(self.ours, 1 << 16)
        return self.output

    def send(self, data, until):
        start = len(self.read())
        os.write(self.ours, data)
        eventually(lambda: until in self.read()[start:])

    def hang_up(self):
        os.close(self.ours)
        self.ours = None

    def status(self):
        eventually(lambda: self.read() and self.process.poll() is not None)
        self.read()
        return self.process.returncode


@contextmanager
def editing(home, *arguments):
    """The form, open on a memory."""
    path = write_memory(claude_folder(home), "hutch", "Feed the ferrets.")
    session = Session(*arguments or ("-m", "memtui"))
    try:
        eventually(lambda: b"hutch" in session.read())
        session.send(b"e", until=b"Description")
        yield session, path
    finally:
        session.process.kill()
        session.process.wait()
        for descriptor in filter(None, (session.ours, session.theirs)):
            with suppress(OSError):
                os.close(descriptor)


def drafts():
    return list(Path(own_folders().data).glob("draft-*.md"))


def test_what_the_terminal_sends_is_saved_as_it_was_typed(home):
    typed = "每天早上先喂雪貂\u3000👩\u200d🌾 🫎 e\u0301 ê\u00a0می\u200cروم "
    with editing(home) as (app, path):
        assert b"\x1b[>" not in app.output  # the kitty protocol, under which a long phrase is garbled
        paste = b"\x1b[200~\x1b[31mred\x1b[0m and\rdone \x1b[201~"
        app.send(b"\x1b[M#\x90\x30caf\xe9 " + typed.encode() + paste + b"\x13", until=b"undoes")
    assert path.read_text("utf-8").endswith(f"\ncaf\ufffd {typed}red and\ndone Feed the ferrets.\n")
    assert not drafts()


@pytest.mark.parametrize(("ending", "status"), [("SIGTERM", 143), ("SIGKILL", -9), ("dead terminal", 129)])
def test_the_draft_outlives_the_process(home, ending, status):
    with editing(home) as (app, path):
        app.send(b"Twice% ", until=b"%")
        if ending == "dead terminal":
            app.hang_up()
        else:
            eventually(lambda: ending == "SIGTERM" or (drafts() and "%" in drafts()[0].read_text()))
            app.process.send_signal(getattr(signal, ending))
        assert app.status() == status
    (draft,) = drafts()
    assert "Twice%" in draft.read_text() and "Twice" not in path.read_text()
    assert {file.stat().st_mode & 0o777 for file in draft.parent.glob("draft-*")} == {0o600}


@pytest.mark.parametrize("where", ["thread", "worker"])
def test_a_crash_restores_the_terminal_and_names_the_log_and_the_draft(home, where):
    with editing(home, "-c", BUGGY, where) as (app, _):
        app.send(b"Twice%", until=b"%")
        os.write(app.ours, b"\x13")
        assert app.status() == 1
        assert termios.tcgetattr(app.theirs)[3] & termios.ECHO
    log, (draft,) = Path(own_folders().data, "crash.log"), drafts()
    first, second = app.output.rpartition(b"\x1b[?1049l")[2].decode().splitlines()
    assert str(log) in first and str(draft) in second and "Twice%" in draft.read_text()
    assert "builtins.KeyError" in log.read_text() and "in broken" in log.read_text()
    assert not any(word in first + second + log.read_text() for word in ("ferrets", "Twice"))


@given(st.text(st.characters(categories=("L", "N", "P", "S"), include_characters="\n\t ")), st.integers(1, 9))
def test_a_paste_arrives_whole_however_it_is_cut(text, size):
    parser, data = terminal_driver.InputParser("utf-8"), text.encode() + terminal_driver.PASTE_END
    pieces = [terminal_driver.PASTE_START, *(data[start : start + size] for start in range(0, len(data), size))]
    assert [event.text for piece in pieces for event in parser.feed(piece)] == [text]


@given(st.lists(st.binary(max_size=12) | st.sampled_from([b"\x1b", b"\x1b[", b"\x1b[<", b"\x1b[M", b";", b"1", b"u"])))
def test_no_bytes_stop_the_parser(pieces):
    parser = terminal_driver.InputParser("utf-8")
    for piece in pieces:
        list(parser.feed(piece))


def test_a_terminal_is_read_in_its_own_encoding():
    assert [key.character for key in terminal_driver.InputParser("latin-1").feed(b"t\xe9")] == ["t", "é"]


def test_textual_still_has_what_is_overridden():
    starting = inspect.getsource(terminal_driver.LinuxDriver.start_application_mode)
    assert "target=self._run_input_thread" in starting and "WriterThread(self._file)" in starting
    assert "DISABLE_KITTY_KEY" in starting and "_fatal_error" in inspect.getsource(App._handle_exception)
