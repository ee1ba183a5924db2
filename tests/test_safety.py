"""Whole or not at all, undone to the byte, and never over someone else's write."""

import errno
import itertools
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memtui.changes import disk
from memtui.changes.merge import merge
from memtui.config import own_folders
from memtui.engine import Engine
from memtui.errors import Conflict
from memtui.markdown import header
from memtui.memory import Fields
from memtui.plan import Plan
from memtui.testing import add, ok, run, snapshot
from memtui.text import readable, trimmed
from tests.support import MEMTUI, append, by_file, claude_folder, write_memory

TEXT = st.text(st.sampled_from("ab :#'\"[]-\\\né語🥐*`"), min_size=1, max_size=12)
STEPS = st.lists(
    st.tuples(
        st.sampled_from(["add", "name", "description", "body", "rm", "restore", "pin", "move", "undo", "dream"]),
        st.integers(0, 100),
        TEXT,
    ),
    max_size=8,
)


@settings(max_examples=15)
@given(STEPS)
def test_any_sequence_of_operations_undone_restores_the_folder(home, monkeypatch, steps):
    home = Path(tempfile.mkdtemp(dir=home))
    monkeypatch.setenv("HOME", str(home))
    claude_folder(home, fixture="quirks")
    before, listed = snapshot(home / ".claude"), ok("list", "--status", "all")
    for step, number, text in steps:
        memories = ok("trash") if step == "restore" else ok("list", "--status", "all")
        one = memories[number % len(memories)]["id"] if memories else "none"
        words = {
            "add": ["add", f"--name={text}", f"--description={text}", "--type", "user"],
            "name": ["edit", one, f"--name={text}"],
            "description": ["edit", one, f"--description={text}"],
            "body": ["edit", one, "--body-file", "-"],
            "move": ["move", one, "--to-project", home / "work/other"],
            "undo": ["undo"],
            "dream": ["dream"],
        }.get(step, [step, one])
        assert run(*words, stdin=text).code in (0, 1, 2)
    while ok("undo"):
        pass
    assert snapshot(home / ".claude") == before
    assert ok("trash") == []
    assert sorted(map(str, ok("list", "--status", "all"))) == sorted(map(str, listed))


@given(
    st.lists(st.sampled_from(["---\n", "name: a\n", "metadata:\n", "  type: b\n", "\n", "x y\n", "- z\r\n", "#"])),
    TEXT,
    TEXT,
)
def test_a_header_edit_reads_back_and_leaves_the_rest(lines, value, body):
    text = "".join(lines)
    old_fields, old_body = header.parse(readable(text))
    if value := value.strip():
        fields, kept = header.parse(readable(header.with_field(text, "description", header.scalar(value))))
        assert (fields.pop("description"), kept) == (value, old_body)
    assert header.parse(readable(header.with_body(text, body))) == (old_fields, trimmed(body))


@given(*[st.lists(st.sampled_from("abcdef"), max_size=6)] * 3)
def test_a_merge_keeps_every_line_that_either_side_added(base, ours, theirs):
    merged = merge(*("".join(f"{line}\n" for line in side) for side in (base, ours, theirs)))
    if merged is not None:
        assert {*ours, *theirs} - set(base) <= set(merged.split()) <= {*ours, *theirs}


@given(
    st.lists(st.lists(st.booleans(), min_size=3, max_size=3), max_size=5),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_changes_to_different_lines_always_merge_exactly(changes, ending, terminated):
    def text(*sides):
        lines = []
        for number, (side, removes, adds) in enumerate(changes):
            changed = side in sides
            lines += [
                f"kept {number}",
                *[f"old {number}"] * (not (changed and removes)),
                *[f"new {number}"] * (changed and adds),
            ]
        return ending.join(["first", "second", *lines]) + ending * terminated

    assert merge(text(), text(True), text(False)) == text(True, False)


def test_on_windows_a_reader_that_has_the_file_open_is_waited_for(home, monkeypatch):
    path, replace, calls = write_memory(claude_folder(home), "note", "Old."), os.replace, itertools.count()

    def refused_twice(*names):
        if next(calls) < 2:
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        replace(*names)

    monkeypatch.setattr(disk, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(os, "replace", refused_twice)
    ok("edit", by_file("note.md")["id"], "--body-file", "-", stdin="New.")
    assert path.read_text().endswith("New.\n")


def editor_running(monkeypatch, home, code):
    (home / "my editor.py").write_text(f"import sys, pathlib\ndraft = pathlib.Path(sys.argv[-1])\n{code}\n")
    monkeypatch.setenv("EDITOR", f'"{sys.executable}" "{home}/my editor.py" --wait')


def test_an_outside_line_survives_the_editor_the_apply_and_the_undo(home, monkeypatch):
    path = write_memory(claude_folder(home), "note", "First.\nLast.")
    memory = by_file("note.md")
    editor_running(
        monkeypatch,
        home,
        f"open({str(path)!r}, 'a').write('While editing.\\n')\n"
        "draft.write_text(draft.read_text().replace('Last', 'Mine'))",
    )
    ok("edit", memory["id"])
    engine = Engine()
    engine.refresh()
    seen, plan = engine.find(memory["id"]), Plan(engine.state, "Edit")
    engine.editor.edit(plan, seen, Fields(body=seen.body + "\nPlanned."))
    append(path, "Before apply.\n")
    engine.writer.apply(plan, "command")
    assert path.read_text().endswith("First.\nMine.\nWhile editing.\nPlanned.\nBefore apply.\n")
    append(path, "Before undo.\n")
    ok("undo"), ok("undo")
    assert path.read_text().endswith("First.\nLast.\nWhile editing.\nBefore apply.\nBefore undo.\n")


def test_a_line_appended_during_the_swap_itself_survives(home, monkeypatch):
    path = write_memory(claude_folder(home), "note", "Old.")
    replace = os.replace
    monkeypatch.setattr(os, "replace", lambda *names: (append(path, "Just then.\n"), replace(*names)))
    ok("edit", by_file("note.md")["id"], "--body-file", "-", stdin="New.")
    assert path.read_text().endswith("New.\nJust then.\n")


@pytest.mark.skipif(sys.platform != "linux", reason="needs file leases")
@pytest.mark.parametrize("mode", ["a", "r+"])
def test_a_writer_that_opened_the_file_before_the_swap_is_waited_for(home, monkeypatch, mode):
    path = write_memory(claude_folder(home), "note", "Old.")
    memory, text, sleep = by_file("note.md"), path.read_text(), time.sleep
    with open(path, mode) as theirs:

        def finish_now(seconds):
            if not theirs.closed:
                theirs.write("Late.\n" if mode == "a" else text.replace("About it", "Late. Again"))
                theirs.close()
            sleep(seconds)

        monkeypatch.setattr(time, "sleep", finish_now)
        ok("edit", memory["id"], "--body-file", "-", stdin="New.")
    assert "New." in path.read_text() and "Late." in path.read_text()


def test_what_cannot_be_merged_is_a_conflict_that_writes_nothing(home):
    folder = claude_folder(home)
    made = add("note")
    engine = Engine()
    engine.refresh()
    plan = Plan(engine.state)
    engine.editor.trash(plan, engine.find(made["id"]))
    append(made["path"], "Theirs.\n")
    before = snapshot(folder)
    with pytest.raises(Conflict):
        engine.writer.apply(plan, "command")
    ran = run("undo")
    assert ran.code == 3 and "note.md" in ran.err
    assert snapshot(folder) == before and ok("trash") == []


@pytest.mark.parametrize(
    ("code", "status", "kept"),
    [
        ("pass", 0, False),
        ("sys.exit(1)", 1, False),
        ("draft.write_text('Typed.'); sys.exit(1)", 1, True),
        ("draft.write_text(draft.read_text().replace('type: project', 'type: typo') + 'Typed.')", 2, True),
        ("draft.write_bytes(b'Typed. \\xe9')", 2, True),
        ("draft.write_bytes(b'\\xef\\xbb\\xbf' + draft.read_bytes().replace(b'\\n', b'\\r\\n'))", 0, False),
    ],
)
def test_an_editor_that_fails_or_changes_nothing_writes_nothing(home, monkeypatch, code, status, kept):
    folder = claude_folder(home)
    write_memory(folder, "note")
    before = snapshot(folder)
    editor_running(monkeypatch, home, code)
    ran = run("edit", by_file("note.md")["id"])
    drafts = list(home.rglob("draft-*.md"))
    assert (ran.code, len(drafts)) == (status, kept) and snapshot(folder) == before
    assert all(str(draft) in ran.err and b"Typed." in draft.read_bytes() for draft in drafts)


def test_writers_in_parallel_each_get_their_turn(home):
    folder = claude_folder(home)
    words = [*MEMTUI, "add", "--description", "d", "--type", "user", "--name"]
    running = [subprocess.Popen([*words, f"note-{n}"], stdin=subprocess.DEVNULL) for n in range(6)]
    assert [process.wait() for process in running] == [0] * 6
    assert len(ok("list")) == len(ok("log")) == len((folder / "MEMORY.md").read_text("utf-8").splitlines()) == 6


def test_undo_walks_back_past_agents_and_can_name_an_operation(home):
    claude_folder(home)
    add("first"), add("second")
    agent = Engine("claude")
    agent.change("Add", lambda plan: agent.editor.create(plan, "claude", "project", agent.here, Fields("third", "d")))
    assert "second" in run("undo").out
    assert sorted(m["name"] for m in ok("list")) == ["first", "third"]
    redo = ok("log")[0]["id"]
    ok("undo", ok("log")[-1]["id"])
    ok("undo", redo)
    assert sorted(m["name"] for m in ok("list")) == ["second", "third"]
    assert "second" in run("undo").out and run("undo").out == "Nothing to undo.\n"


def test_our_data_is_private_and_outlives_the_cache(home):
    claude_folder(home)
    made = add("note")
    ok("rm", made["id"])
    for folder in (Path(own_folders().cache), Path(own_folders().data)):
        assert {path.stat().st_mode & 0o077 for path in (folder, *folder.rglob("*"))} == {0}
    shutil.rmtree(own_folders().cache)
    assert ok("restore", made["id"])[0]["id"] == made["id"]


@pytest.mark.parametrize("fault", ["newer", "corrupt"])
@pytest.mark.parametrize(("name", "command"), [("memtui", "list"), ("history", "trash")])
def test_data_that_we_cannot_read_is_left_alone(home, fault, name, command):
    claude_folder(home)
    add("note")
    ok(command)
    data = Path(own_folders().data, f"{name}.sqlite")
    if fault == "newer":
        sqlite3.connect(data, isolation_level=None).execute("PRAGMA user_version = 99")
    else:
        data.write_bytes(b"garbage" * 1000)
    before, ran = data.read_bytes(), run(command)
    assert ran.code == 1 and str(data) in ran.err and data.read_bytes() == before
