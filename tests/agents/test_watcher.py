"""What the watcher hears. Its polls and sweeps are put off, so only an event can explain a change."""

import os
import shutil
import sys
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from memtui.engine import Engine, history
from memtui.engine.watching import change_monitor
from memtui.engine.watching import watcher as watch
from memtui.search.finder import Finder
from memtui.search.selection import Selection
from memtui.testing import ok
from tests.agents.support import eventually
from tests.stores.homes import memsearch
from tests.support import append, claude_folder, write_memory


@pytest.fixture(autouse=True, params=sorted({sys.platform, "darwin"}))
def each_source_of_events(request, monkeypatch):
    monkeypatch.setattr(change_monitor, "sys", SimpleNamespace(platform=request.param))


@contextmanager
def watching(monkeypatch, may_say=None):
    monkeypatch.setattr(watch, "POLL_SECONDS", 3600)
    monkeypatch.setattr(change_monitor, "SWEEP_SECONDS", 3600)
    engine, errors = Engine(), []
    watcher = watch.Watcher(engine, errors.append)
    try:
        watcher.watching.wait()
        yield lambda: engine.catalog.memories(Selection())
    finally:
        watcher.finish()
    assert [error for error in errors if not (may_say and may_say in str(error))] == []


def test_a_burst_of_5000_events_a_touch_and_a_folder_that_returns(home, monkeypatch):
    folder = claude_folder(home)
    (path := folder / "first.md").write_text("First.\n")
    # The watcher may or may not look while the folder is away.
    with watching(monkeypatch, may_say="A whole folder was deleted") as memories:
        for number in range(5000):
            append(folder / f"fact-{number % 100}.md", f"Line {number}.\n")
        eventually(lambda: sum(memory.body.count("Line") for memory in memories()) == 5000)
        os.utime(path, (1e9, 1e9))
        eventually(lambda: min(memory.modified for memory in memories()) == 1e9)
        shutil.rmtree(folder)
        write_memory(folder, "again")
        eventually(lambda: [memory.name for memory in memories()] == ["again"])


@pytest.mark.skipif(sys.platform == "win32", reason="makes a symlink")
def test_a_symlinked_folder_is_watched_where_it_leads(home, monkeypatch):
    os.chdir(project := memsearch.prepare(home).project)
    journals = (project / ".memsearch/memory").rename(project / "journals")
    (project / ".memsearch/memory").symlink_to(journals)
    with watching(monkeypatch) as memories:
        for word in ("quokka", "wombat", "numbat"):
            append(journals / "2026-12-08.md", f"\n### 23:59\n- A {word}.\n")
            eventually(lambda word=word: any(word in memory.body for memory in memories()))


def test_outside_edits_are_recorded_without_waiting_for_vectors(home, monkeypatch):
    path = write_memory(claude_folder(home), "first", "Zebra.")
    embedding = threading.Event()

    def embed_until_cancelled(finder, progress, cancelled):
        embedding.set()
        eventually(cancelled)

    monkeypatch.setattr(Finder, "embed", embed_until_cancelled)
    with watching(monkeypatch) as memories:
        assert embedding.wait(30)
        append(path, "Okapi.\n")
        eventually(lambda: history.activity(Engine()))  # a command would record the edit itself
        assert len(ok("history", memories()[0].id)) == 2
