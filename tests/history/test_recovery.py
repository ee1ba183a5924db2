"""A kill at every step, a full disk, and stores that are out of reach when the change must be taken back."""

import errno
import itertools
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from memtui.testing import add, ok, run, snapshot
from tests.doctor.support import only
from tests.doctor.test_projects import in_a_container
from tests.stores.homes import opencode2
from tests.stores.test_contract import adding
from tests.support import append, claude_folder, write_memory

pytestmark = pytest.mark.skipif(os.name == "nt", reason="forks")


def at_every_step(killed, words, contents, home):
    """Each kill leaves all old or all new, and the journal says which. Ends with the command done."""
    old, log = contents(), ok("log")
    for step in itertools.count(1):
        killed(step, *words)
        if len(ok("log")) > len(log):
            assert contents() != old and step > 2
            return
        assert contents() == old and not list(home.rglob(".memtui-*")), step


@adding
def test_a_kill_at_every_step_of_a_change_and_of_its_undo(home, killed, name, store):
    made = add("note", "A quokka.", "--store", name, kind=store.type)
    before = store.contents(), []

    def contents():
        return store.contents(), [memory["id"] for memory in ok("trash") if memory["id"] == made["id"]]

    at_every_step(killed, ["rm", made["id"]], contents, home)
    assert ok("search", "quokka") == [] and contents()[1] == [made["id"]]
    at_every_step(killed, ["undo"], contents, home)
    assert contents() == before


def test_a_kill_at_every_step_of_an_install(home, killed):
    (home / ".claude.json").write_text('{"numStartups": 1}')
    at_every_step(
        killed, ["install", "claude"], lambda: ((home / ".claude.json").read_text(), *home.glob(".claude")), home
    )


def cut_short(killed, words, is_far_enough):
    """Leaves the command killed, and not yet recovered."""
    for step in itertools.count(1):
        assert killed(step, *words)
        if is_far_enough():
            return
        ok("log")


def test_a_kill_at_every_step_of_recovery(home, killed):
    folder = claude_folder(home)
    made = add("old-name")
    write_memory(folder, "other", "[[old-name]]")
    old, data = snapshot(folder), home / ".local/share/memtui"
    cut_short(killed, ["edit", made["id"], "--name", "new-name"], lambda: not os.path.exists(made["path"]))
    saved = {part: shutil.copytree(part, home / "cut" / part.name) for part in (folder, data)}
    for step in itertools.count(1):
        for part, copy in saved.items():
            shutil.rmtree(part)
            shutil.copytree(copy, part)
        was_killed = killed(step, "log")
        assert ok("show", made["id"])["name"] == "old-name" and snapshot(folder) == old and len(ok("log")) == 1
        if not was_killed:
            break
    assert step > 8


def test_recovery_keeps_what_was_appended_after_the_kill(home, killed):
    index = claude_folder(home) / "MEMORY.md"
    made = add("note")
    for step in itertools.count(1):
        listed = index.read_text("utf-8")
        killed(step, "rm", made["id"])
        append(index, line := f"Theirs {step}.\n")
        if len(ok("log")) == 2:  # what follows the change only records it
            assert step > 3
            break
        assert ok("trash") == [] and Path(made["path"]).exists()
        assert index.read_text("utf-8") == listed + line


def test_a_kill_at_every_step_of_indexing(home, killed):
    folder = claude_folder(home)
    write_memory(folder, "first", "A quokka.")
    for step in itertools.count(1):
        for own in (".cache", ".local"):
            shutil.rmtree(home / own, ignore_errors=True)
        was_killed = killed(step, "index", cache_too=True)
        (found,) = ok("search", "quokka")
        assert len(ok("history", found["id"])) == 1
        if not was_killed:
            break
    assert step > 10


def test_a_purge_that_is_killed_at_any_step_can_be_run_again(home, killed):
    claude_folder(home)
    for step in itertools.count(1):
        made = add(f"note-{step}", f"The code is {(secret := f'zebra{step}crossing')}.")
        was_killed = killed(step, "purge", "--secret", "--yes", stdin=secret)
        ok("purge", "--secret", "--yes", stdin=secret)
        assert "PURGED" in ok("show", made["id"])["body"]
        assert secret not in repr(snapshot(home)) + run("log", ok("log")[0]["id"]).out
        if not was_killed:
            break


@pytest.mark.parametrize("fault", ["locked", "corrupt"])
def test_the_trash_keeps_an_entry_until_its_database_can_take_it_back(home, killed, fault):
    prepared = opencode2.prepare(home)
    os.chdir(prepared.project)
    made, path = add("note", "A quokka.", "--store", "opencode2", kind="fact"), home / opencode2.DATABASE
    before = prepared.contents()
    query = "SELECT 1 FROM notes WHERE content LIKE '%quokka%'"
    cut_short(killed, ["rm", made["id"]], lambda: not opencode2.sql(path, query))
    opencode2.sql(path, "PRAGMA journal_mode = DELETE")
    data = path.read_bytes()
    with closing(sqlite3.connect(path, isolation_level=None)) as theirs:
        theirs.execute("BEGIN EXCLUSIVE") if fault == "locked" else path.write_bytes(b"garbage" * 1000)
        assert len(ok("log")) == 1
    path.write_bytes(data)
    assert ok("trash") == [] and prepared.contents() == before


def test_a_change_that_cannot_be_taken_back_yet_holds_up_only_its_own_files(home, killed):
    folder = claude_folder(home)
    made, other = add("note"), add("other")
    before = snapshot(folder)
    cut_short(killed, ["rm", made["id"]], lambda: not os.path.exists(made["path"]))
    os.mkfifo(made["path"])
    assert [memory["name"] for memory in ok("list")] == ["other"] and add("rule", "Fine.", "--scope", "user")
    ran = run("rm", other["id"])
    assert ran.code == 1 and "cut short" in ran.err and made["path"] in ran.err
    os.remove(made["path"])
    assert ok("trash") == [] and snapshot(folder) == before


@pytest.mark.parametrize("stays_full", [False, True])
def test_a_disk_that_fills_at_any_step_loses_nothing(home, monkeypatch, stays_full):
    folder = claude_folder(home)
    made = add("old-name")
    write_memory(folder, "other", "[[old-name]]")
    before, replace = snapshot(folder), os.replace
    for step in itertools.count():

        def filling(*paths, calls=itertools.count(), step=step):  # noqa: B008
            if (number := next(calls)) == step or (stays_full and number > step):
                raise OSError(errno.ENOSPC, "No space left on device", paths[1])
            replace(*paths)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", filling)
            if not (ran := run("edit", made["id"], "--name", "new-name")).code:
                break
            assert "No space left" in ran.err and ("Nothing was changed" in ran.err) == (snapshot(folder) == before)
            assert len(ok("list")) >= 2
        assert len(ok("log")) == 1 and snapshot(folder) == before
    assert step == 3


def test_a_kill_at_every_step_leaves_a_hard_link_whole_and_joined(home, killed):
    folder = claude_folder(home)
    (other := home / "other.md").hardlink_to(path := write_memory(folder, "kiln"))

    def contents():
        assert other.samefile(path)
        return snapshot(folder)

    at_every_step(killed, ["edit", ok("list")[0]["id"], "--description", "Hot"], contents, home)
    at_every_step(killed, ["undo"], contents, home)


def test_a_kill_at_every_step_of_a_merge_that_leaves_a_link(home, killed):
    in_a_container(home)

    def contents():
        return snapshot(home / ".claude")

    at_every_step(killed, ["doctor", "--accept", only("lost-project")["id"]], contents, home)
    at_every_step(killed, ["undo"], contents, home)
