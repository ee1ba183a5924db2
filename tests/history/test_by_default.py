"""History needs no set-up, a deleted folder comes back whole, and no limit costs the last copy of anything."""

import json
import os
import random
import shutil
import time

import pytest

from memtui.changes.history import deleted_folders, retention
from memtui.engine import Engine
from memtui.engine.serving import idle
from memtui.search.selection import Selection
from memtui.testing import add, ok, run, snapshot
from tests.history.test_history import swap, trashed
from tests.stores.test_contract import adding
from tests.support import append, by_file, claude_folder, write_memory
from tests.tui.driver import opened

RECORD_SOON = idle.record_soon


@pytest.mark.parametrize("command", ["add", "pin", "dream", "doctor", "status"])
def test_commands_keep_history(home, command):
    folder = claude_folder(home)
    path = write_memory(folder, "tides", "High water is at noon.")
    if command == "add":
        add("other")
    else:
        ok(command, *([by_file("tides.md")["id"]] if command == "pin" else []))
    path.unlink()
    assert [memory["body"] for memory in ok("trash")] == ["High water is at noon."]


@pytest.mark.parametrize("event", ["SessionStart", "Stop", "SessionEnd"])
def test_so_do_the_start_and_stop_hooks(home, event, monkeypatch):
    monkeypatch.setattr(idle, "record_soon", RECORD_SOON)
    path = write_memory(claude_folder(home), "tides", "High water is at noon.")
    run("hook", "claude", stdin=json.dumps({"hook_event_name": event, "session_id": "s", "cwd": os.getcwd()}))
    deadline = time.monotonic() + 60
    kept = home / Engine().folders.data / "history.sqlite"
    while not (kept.exists() and b"tides.md" in kept.read_bytes()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    path.unlink()
    assert list(trashed()) == ["tides"]


def test_a_prompt_keeps_none(home):
    write_memory(claude_folder(home), "tides", "High water is at noon.")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": os.getcwd(), "prompt": "high water"}
    assert "noon" in run("hook", "claude", stdin=json.dumps(event)).out
    assert "history.sqlite" not in os.listdir(Engine().folders.data)


@pytest.fixture
def furnished(folder):
    """With a heading, a sub-folder and a file that is no memory, which no single memory's restore would bring back."""
    write_memory(folder, "old/delta", "In a sub-folder.")
    append(folder / "MEMORY.md", "\n## Facts\r\n- The gate code changes monthly.\n")
    (folder / "readings.json").write_bytes(b'{"depth": 4}\xff')
    assert {change["title"] for change in ok("activity")} == {"delta", "MEMORY.md"}
    return folder


@pytest.mark.parametrize("how", ["--folder", "doctor", "every id"])
@pytest.mark.parametrize("what", ["folder", "contents", "config folder"])
def test_a_deleted_folder_is_reported_and_comes_back_to_the_byte(furnished, home, what, how):
    before, listed = snapshot(furnished), ok("list")
    shutil.rmtree(home / ".claude" if what == "config folder" else furnished)
    if what == "contents":
        furnished.mkdir()
    assert "was deleted, with 5 memories" in run("list").err
    assert len(ok("status")["deleted"]) == 1
    if how == "doctor":
        (finding,) = json.loads(run("doctor", "--json").out)
        assert finding["code"] == "deleted-store"
        run("doctor", "--accept", finding["id"])
    else:
        ok("restore", *(trashed().values() if how == "every id" else [how, furnished]))
    assert snapshot(furnished) == before
    assert (ok("list"), ok("trash"), ok("status")["deleted"]) == (listed, [], [])
    ok("undo")
    assert len(ok("trash")) == 5 and len(ok("status")["deleted"]) == 1


@pytest.mark.parametrize("looked_between", [False, True])
def test_what_was_written_since_stays(furnished, looked_between):
    index = (furnished / "MEMORY.md").read_bytes()
    shutil.rmtree(furnished)
    if looked_between:
        ok("activity")
    write_memory(furnished, "fresh", "Learnt afterwards.")
    ok("restore", "--folder", furnished)
    assert (furnished / "MEMORY.md").read_bytes() == index + "- [fresh](fresh.md) — see there\n".encode()
    assert len(ok("list")) == 6 and ok("trash") == []


def test_one_memory_can_come_back_alone_and_the_rest_later(furnished):
    before = snapshot(furnished)
    shutil.rmtree(furnished)
    ok("restore", trashed()["beta"])
    assert sorted(os.listdir(furnished)) == ["MEMORY.md", "beta.md"]
    ok("restore", "--folder", furnished)
    assert snapshot(furnished) == before


def roots_of(name):
    return [collection.root for collection in Engine().catalog.collections() if collection.store == name]


@adding
def test_every_store_that_is_deleted_is_in_the_trash_until_it_is_back(name, store, home):
    ok("activity")
    roots, listed, before = roots_of(name), ok("list"), ok("trash")
    changeable = [memory for memory in Engine().catalog.memories(Selection()) if not memory.readonly]
    for number, root in enumerate(roots):
        os.rename(root, home / str(number))
    assert {memory["id"] for memory in ok("trash")} >= {m.id for m in changeable if not os.path.exists(m.path)} != set()
    for number, root in enumerate(roots):
        os.rename(home / str(number), root)
    assert (ok("list"), ok("trash"), ok("status")["deleted"]) == (listed, before, [])


@pytest.mark.parametrize("name", ["claude", "localmemory", "memsearch", "harnmem", "codex"])
def test_every_store_of_files_is_restored(name, store):
    ok("activity")
    listed = ok("list")
    roots = list(filter(os.path.isdir, roots_of(name)))
    for root in roots:
        shutil.rmtree(root)
    for root in roots:
        ok("restore", "--folder", root)
    assert ok("list") == listed


@pytest.mark.skipif(os.name == "nt", reason="symlinks need a privilege on Windows")
@pytest.mark.parametrize("away", ["mount point gone", "mount point empty", "not mounted"])
def test_a_drive_that_is_away_is_no_deletion(home, monkeypatch, away):
    folder, drive = claude_folder(home), home.parent / "drive"
    write_memory(drive / "memory", "tides")
    folder.rmdir()
    folder.symlink_to(drive / "memory")
    mounted = {str(drive), "/"}
    monkeypatch.setattr(deleted_folders.os.path, "ismount", lambda path: path in mounted)
    listed = ok("list")
    ok("activity")
    drive.rename(home.parent / "unplugged")
    if away != "mount point gone":
        drive.mkdir()
    if away == "not mounted":
        (drive / "stray").touch()
        mounted.remove(str(drive))
    assert (ok("activity"), ok("trash"), ok("status")["out_of_reach"]) == ([], [], [str(drive / "memory")])
    shutil.rmtree(drive, ignore_errors=True)
    (home.parent / "unplugged").rename(drive)
    assert (ok("activity"), ok("list"), ok("status")["out_of_reach"]) == ([], listed, [])
    shutil.rmtree(drive)  # for good
    ok("restore", "--folder", drive / "memory")
    assert ok("list") == listed


@pytest.mark.parametrize(("screen", "keys"), [("!", "f"), ("t", "rw")])
async def test_the_app_tells_at_once_and_restores(furnished, screen, keys):
    before = snapshot(furnished)
    async with opened((80, 24)) as driver:
        await driver.sees("alpha")
        shutil.rmtree(furnished)
        await driver.sees("folder deleted: t", "bring it back from the trash")
        await driver.press(screen)
        await driver.sees("was deleted, with 5 memories" if screen == "!" else "5 items")
        await driver.press(*keys)
        await driver.until(lambda: furnished.exists() and snapshot(furnished) == before)


def test_churn_in_one_file_costs_only_its_own_past(folder, monkeypatch):
    monkeypatch.setattr(retention, "PAST_BYTES", 35_000)
    swap(folder / "gamma.md", "Second", "Other")
    os.remove(folder / "beta.md")
    for seed in range(8):
        write_memory(folder, "alpha", random.Random(seed).randbytes(9000).hex(), indexed=False)
        ok("activity")
    assert len(ok("history", by_file("alpha.md")["id"])) == 4
    assert len(ok("history", by_file("gamma.md")["id"])) == len(ok("history", trashed()["beta"])) == 2


def test_a_jump_of_the_clock_empties_no_trash(furnished, monkeypatch):
    before, now = snapshot(furnished), time.time
    shutil.rmtree(furnished)
    ok("activity")
    monkeypatch.setattr(time, "time", lambda: now() + 3650 * 86400)
    assert len(ok("trash")) == 5
    ok("restore", "--folder", furnished)
    assert snapshot(furnished) == before


def test_the_journal_and_the_versions_of_a_file_are_bounded_and_the_trash_is_not(folder, monkeypatch):
    for limit, value in (("OPERATIONS", 5), ("VERSIONS_PER_FILE", 3), ("SIZE_CHECK_EVERY", 1)):
        monkeypatch.setattr(retention, limit, value)
    alpha, beta = by_file("alpha.md")["id"], by_file("beta.md")["id"]
    ok("rm", beta)
    for number in range(9):
        ok("edit", alpha, "--description", f"Version {number}")
    assert (len(ok("log")), len(ok("history", alpha))) == (5, 4)
    assert ok("restore", beta)[0]["id"] == beta


@pytest.mark.skipif(os.name == "nt" or os.uname().sysname == "Darwin", reason="file names are always Unicode there")
def test_a_file_name_that_is_not_utf8_breaks_no_history(folder):
    odd = write_memory(folder, "odd", "See [[alpha]].", indexed=False).rename(folder / os.fsdecode(b"caf\xe9.md"))
    ok("rm", beta := by_file("beta.md")["id"])
    ok("edit", by_file("alpha.md")["id"], "--name", "first")
    assert b"[[first]]" in odd.read_bytes()
    odd.rename(folder / "cafe.md")
    assert list(trashed()) == ["beta"] and ok("restore", beta) and ok("history", beta)
