"""Nothing is lost or left behind, however the app or a screen is left."""

import os
import signal
import subprocess
import sys
import threading

import pytest

from memtui.engine import doctor
from memtui.errors import MemtuiError
from tests.support import MEMTUI, claude_folder, write_memory
from tests.tui.driver import opened


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_sample_home(tmp_path, ending):
    (scratch := tmp_path / "scratch").mkdir()
    ours, theirs = os.openpty()
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    environment = os.environ | {"TMPDIR": str(scratch), "TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24"}
    with subprocess.Popen([*MEMTUI, "--demo"], env=environment, **pipes) as process, open(ours, "rb", 0) as terminal:
        os.close(theirs)
        try:
            painted = b""
            while b"to decide" not in painted:
                painted += terminal.read(1 << 16)
            assert list(scratch.iterdir())
            if ending == "SIGHUP":
                terminal.close()
            process.send_signal(number := getattr(signal, ending))
            while ending == "SIGTERM" and b"\x1b[?1049l" not in painted:  # the shell's screen comes back
                painted += terminal.read(1 << 16)
            assert process.wait(30) == 128 + number
        finally:
            process.kill()
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("key", ["ctrl+c", "ctrl+q"])
async def test_quitting_asks_about_a_draft(home, monkeypatch, key):
    write_memory(claude_folder(home), "note", "Text.")
    async with opened() as ui:
        exits = []
        monkeypatch.setattr(ui.app, "exit", lambda: exits.append(key))
        await ui.press(*"eMy ", key)
        await ui.sees("Discard your changes?")
        await ui.press("enter")
        await ui.no_longer_sees("Discard")
        assert "My Text." in ui.screen and not exits
        await ui.press(key, "d")
        await ui.until(lambda: exits)


@pytest.mark.parametrize(("key", "work", "says"), [("!", "examined", "Looking…"), ("B", "budgets", "Measuring")])
async def test_a_slow_screen_paints_at_once_and_escape_leaves_it(home, monkeypatch, key, work, says):
    release = threading.Event()

    def slow(*given, **more):
        release.wait(30)
        raise MemtuiError("The disk [/] has gone.")

    monkeypatch.setattr(doctor, work, slow)
    async with opened((80, 24)) as ui:
        await ui.press(key, wait=False)
        await ui.sees(says, "esc back")
        await ui.press("escape")
        await ui.until(lambda: ui.app.screen is ui.browser)
        release.set()
        await ui.press(key)
        await ui.sees("The disk [/] has gone.")
