"""Sync in the app, and in the background."""

import json
import threading

from memtui.engine.serving import daemon, idle
from memtui.testing import run
from tests.sync.machines import everything_in, settle
from tests.tui.driver import opened


async def test_the_app_sets_sync_up_and_shows_its_state(laptop, desktop, remote):
    laptop.write("tides")
    laptop.sync()
    desktop.write("fares")
    desktop.enter()
    async with opened((100, 30)) as ui:
        await ui.press("U")
        await ui.sees("private git repository")
        await ui.type(f"{remote}\n")
        await ui.sees("It sends 2 files")
        assert "fares" not in everything_in(remote)
        await ui.press("y")
        await ui.sees("Sent: 1 changed, 1 added.", "synced just now", "2 memories")
        remote.rename(remote.with_name("away"))
        await ui.press("U")
        await ui.until(lambda: ui.app.last_sync["error"])
        await ui.sees("Cannot read")
        await ui.press("escape")
        await ui.sees("sync failed: U")


async def test_a_conflict_is_settled_in_the_inbox(pair):
    laptop, desktop = pair
    laptop.replace("tides.md", "Second about tides", "High at noon")
    desktop.replace("tides.md", "Second about tides", "High at one")
    settle(laptop, desktop)
    async with opened((80, 24)) as ui:
        await ui.press("i")
        await ui.sees("Sync conflicts", "this machine: High at one.", "another machine: High at noon.")
        await ui.click("[ ]")
        await ui.sees("1 of 2 decided")
        await ui.press("ctrl+s")
        await ui.until(lambda: "High at noon" in desktop.text("tides.md"))


def test_hooks_sync_only_with_the_setting_and_after_a_first_sync_by_hand(laptop, desktop, remote, monkeypatch):
    monkeypatch.setattr(idle, "record_soon", lambda engine: idle.in_background(engine.here))

    def hook(name):
        event = {"hook_event_name": name, "session_id": "one", "cwd": str(laptop.project)}
        laptop.enter()
        monkeypatch.setattr("memtui.agents.hooks.PATIENCE_SECONDS", 60)
        assert run("hook", "claude", stdin=json.dumps(event)).code == 0

    laptop.write("tides")
    laptop.configure(sync_remote=str(remote), sync_in_background=True)
    hook("Stop")
    assert everything_in(remote) == ""
    laptop.sync()
    laptop.write("fares")
    laptop.configure(sync_in_background=False)
    hook("Stop")
    assert "fares" not in everything_in(remote)
    laptop.configure(sync_in_background=True)
    hook("Stop")
    desktop.write("dock")
    desktop.sync()
    hook("SessionStart")
    assert laptop.files() == desktop.files() and len(laptop.files()) == 4
    assert laptop.ok("log")[0]["actor"] == "sync"


def test_watch_syncs(pair):
    laptop, desktop = pair
    desktop.write("dock")
    desktop.sync()
    laptop.configure(sync_in_background=True)
    stop, earlier = threading.Event(), set(threading.enumerate())
    threading.Thread(target=daemon.watch, args=[{}, lambda _: None, stop]).start()
    try:
        assert any(stop.wait(0.02) or (laptop.folder / "dock.md").exists() for _ in range(3000))
    finally:
        stop.set()
        while running := set(threading.enumerate()) - earlier:
            running.pop().join(30)
