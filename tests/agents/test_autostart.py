"""With `start_watch`, `watch` starts when it is needed and ends when it is not."""

import sys
import threading
from contextlib import suppress

import psutil
import pytest

from memtui import daemon_client
from memtui.cli import common, serving
from memtui.engine.serving import autostart, daemon
from memtui.testing import ok
from tests.agents.support import ask, configure, eventually, hook
from tests.support import claude_folder, write_memory

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="there, watch answers no searches")


@pytest.fixture
def daemons():
    """Lists the running daemons that this test started, and ends them with it."""
    earlier = psutil.Process().children()

    def running():
        found = []
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                found += [child] if child not in earlier and child.cmdline()[-1:] == ["watch"] else []
        return found

    yield running
    for process in running():
        process.kill()
        process.wait()


def test_a_prompt_starts_one_that_answers_until_the_setting_goes(home, daemons, monkeypatch):
    write_memory(claude_folder(home), "first", "Zebra.")
    configure("start_watch = true")
    assert "Zebra" in ask("first zebra")
    eventually(daemon_client.is_listening)
    hook("SessionStart.startup")
    assert len(daemons()) == 1 and ok("status")["watching"]
    with monkeypatch.context() as patch:
        patch.delattr(common, "fresh_engine")  # so that only the daemon can answer
        patch.setattr(daemon_client, "PATIENCE_SECONDS", 30)
        assert [memory["title"] for memory in ok("search", "zebra")] == ["first"]
    configure("")
    eventually(lambda: not daemons())
    status = ok("status")
    assert not status["watching"] and status["on_idle"]["last_run"] is None


@pytest.mark.parametrize("text", ["", "start_watch = true"])
def test_searches_and_hooks_start_it_only_when_asked_to(home, monkeypatch, text):
    started = []
    monkeypatch.setattr(autostart, "detach", lambda *words, **variables: started.append(words))
    claude_folder(home)
    configure(text)
    ok("search", "zebra")
    hook("SessionStart.startup")
    assert started == [("memtui", "watch")] * (2 if text else 0)


def test_it_ends_when_nobody_asks(home, monkeypatch):
    configure("start_watch = true\nwatch_idle_minutes = 1")
    monkeypatch.setattr(daemon, "MINUTE", 0.1)
    stop, said = threading.Event(), []
    arguments = {"args": (serving.watch_handlers(), said.append, stop), "kwargs": {"started_itself": True}}
    (thread := threading.Thread(target=daemon.watch, **arguments)).start()
    try:
        eventually(lambda: not thread.is_alive())
    finally:
        stop.set()
        thread.join()
    assert "Watching" in said[0] and not daemon_client.is_listening()
