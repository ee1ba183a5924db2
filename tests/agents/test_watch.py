import os
import shutil
import socket
import stat
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from memtui import daemon_client
from memtui.cli import common, serving
from memtui.config import own_folders
from memtui.engine import Engine
from memtui.engine.serving import daemon, idle
from memtui.engine.watching import change_monitor
from memtui.search.selection import Selection
from memtui.testing import ok, run
from tests.agents.support import eventually
from tests.stores.homes import opencode2
from tests.support import claude_folder, write_memory

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="there, watch answers no searches")


@contextmanager
def watching(say=lambda message: None):
    stop, address = threading.Event(), Path(own_folders().data, daemon_client.ADDRESS)
    thread = threading.Thread(target=daemon.watch, args=(serving.watch_handlers(), say, stop))
    thread.start()
    try:
        yield Path(eventually(lambda: address.exists() and address.read_text()))
    finally:
        stop.set()
        thread.join()


@pytest.fixture
def worked_alone(monkeypatch):
    """Gains an item whenever a command makes an engine of its own."""
    calls, real = [], common.fresh_engine
    monkeypatch.setattr(common, "fresh_engine", lambda *given, **more: calls.append(1) or real(*given, **more))
    return calls


def found(*words):
    return sorted(memory["title"] for memory in ok("search", *words))


@pytest.mark.parametrize("platform", sorted({sys.platform, "darwin"}))
def test_watch_answers_searches_and_is_never_stale(home, worked_alone, monkeypatch, platform):
    monkeypatch.setattr(change_monitor, "sys", SimpleNamespace(platform=platform))
    opencode2.prepare(home)
    folder = claude_folder(home)
    path, outside = write_memory(folder, "first", "Zebra."), write_memory(home, "linked", "Okapi.", indexed=False)
    (folder / "linked.md").symlink_to(outside)
    alone = run("search", "zebra")
    with watching() as address:
        worked_alone.clear()
        assert run("search", "zebra") == alone
        assert stat.S_IMODE(address.parent.stat().st_mode) == 0o700
        for number in range(10):
            write_memory(folder, "deep/er/note", f"needle{number}", indexed=False)
            assert found(f"needle{number}") == ["note"]
        path.rename(home / "away.md")
        assert found("zebra") == []
        outside.write_text(outside.read_text().replace("Okapi", "Tapir"))
        assert found("tapir") == ["linked"]
        opencode2.patch({"path": home / opencode2.DATABASE}, "floats", "doubloons")
        assert found("doubloons")
        folder.parent.rename(home / "old")
        write_memory(claude_folder(home), "reborn", "Zebra.")
        write_memory(claude_folder(home, "work/new"), "newcomer", "Zebra.")
        assert found("zebra") == ["newcomer", "reborn"]
        assert found("zebra", "--project", "../shop") == ["reborn"]
        assert not worked_alone
        ok("pin", ok("search", "doubloons")[0]["id"])
        assert found("doubloons is:pinned")
        eventually(lambda: "first" in [memory["title"] for memory in ok("trash")] or ok("activity"))
    assert not address.exists()


def test_a_search_goes_on_alone_when_watch_cannot_answer_it(home, worked_alone, monkeypatch):
    write_memory(claude_folder(home), "first", "Zebra.")
    with watching() as address:
        with pytest.raises(daemon.Busy):
            daemon.watch({}, print, threading.Event())
        for junk in (b"", b"\xff\n", b"[]\n", b'{"setup": 1}\n'):
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(str(address))
                connection.sendall(junk)
        assert found("zebra") == ["first"] and not worked_alone
        assert run("search", "x" * 10_001).code == 2
        eventually(lambda: idle.idle_status(Engine())["last_run"])  # it shares this process's variables
        shutil.copytree(home / ".claude", home / "second")
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "second"))
        assert [Path(memory["path"]).is_relative_to(home / "second") for memory in ok("search", "zebra")] == [True]
    Path(own_folders().data, daemon_client.ADDRESS).write_bytes(os.fsencode(home))  # as a kill leaves it
    assert found("zebra") == ["first"]


def test_programs_under_two_accounts_keep_to_their_own_memories(home, monkeypatch):
    write_memory(claude_folder(home), "private", "Zebra.")
    write_memory(home / "office/projects/-elsewhere/memory", "official", "Zebra.")
    private = Engine()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "office"))
    official = Engine()
    private.refresh()
    official.refresh()
    assert [memory.name for memory in private.catalog.memories(Selection())] == ["private"]
    assert [memory.name for memory in official.catalog.memories(Selection())] == ["official"]


def test_half_typed_settings_are_reported_once_and_edits_leak_nothing(home, worked_alone):
    write_memory(claude_folder(home), "first", "Zebra.")
    write_memory(home / "second/projects/-elsewhere/memory", "second", "Zebra.")
    settings, said, process = Path(own_folders().config_file), [], psutil.Process()
    settings.parent.mkdir(parents=True, exist_ok=True)
    before = set(threading.enumerate())
    with watching(said.append) as address:
        eventually(lambda: idle.idle_status(Engine())["last_run"])
        for text in ('claude_dirs = ["~/sec', "claude_dir = 1", 'claude_dirs = "~/second"'):
            settings.write_text(text)
            assert run("search", "zebra").code == 2
        assert len([line for line in said if "last valid settings" in line]) == 1
        settings.write_text('claude_dirs = ["~/second"]')
        worked_alone.clear()
        assert found("zebra") == ["first", "second"]
        settings.write_text("")
        assert found("zebra") == ["first"]
        held = process.num_fds() + process.num_threads()
        for number in range(30):
            settings.write_text(f"max_calls = {number + 1}")
            assert found("zebra") == ["first"]
        assert address.exists() and not worked_alone
        eventually(lambda: process.num_fds() + process.num_threads() < held + 10)
    eventually(lambda: set(threading.enumerate()) <= before)
