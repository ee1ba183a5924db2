"""Reading goes on from where it stopped, and the counts outlast transcripts, names and the cache."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memtui.config import own_folders
from memtui.engine import Engine, usage
from memtui.engine.serving import idle
from memtui.testing import ok, run
from memtui.transcripts import incremental_read
from memtui.transcripts.lines import zstd
from memtui.transcripts.use_events import Bookmark
from memtui.usage import log
from tests.support import append, claude_folder, write_memory
from tests.usage.support import Chat, Rollout, authors, counts, titled, use_of


def stored():
    return b"".join(path.read_bytes() for path in Path(own_folders().data).glob("use.sqlite*"))


def test_counts_outlast_a_rename_a_moved_project_the_cache_and_the_transcript(home, folder, kiln, glaze):
    chat = Chat(home, "one").read(kiln).edit(glaze)
    Chat(home, "two")
    before = use_of("kiln"), use_of("glaze"), authors("glaze")
    assert before[0]["opened"] == 1 and before[2] == [("claude", "one")]
    chat.path.unlink()
    kiln.rename(folder / "firing.md")
    ok("list")
    moved = claude_folder(home, "work/studio")
    moved.rmdir()
    folder.rename(moved)
    (home / "work/shop").rmdir()
    shutil.rmtree(own_folders().cache)
    assert (use_of("kiln"), use_of("glaze"), authors("glaze")) == before


def test_a_path_means_the_memory_that_had_it_then(home, folder, kiln):
    os.utime(kiln, (time.time() - 600,) * 2)
    ok("activity")
    kiln.rename(folder / "firing.md")
    ok("activity")
    kiln.write_text("---\nname: other\n---\nAnother note under the old name.\n")
    Chat(home, "one", at=time.time() - 300).read(kiln)
    Chat(home, "two").cite("kiln.md")
    assert counts() == {"kiln": (1, 0, 0), "other": (0, 1, 0)}


def test_a_memory_that_moves_to_another_project_starts_its_wait_anew(home, kiln, glaze):
    Chat(home, "one")
    Chat(home, "elsewhere", folder=claude_folder(home, "work/studio") and os.getcwd())
    assert use_of("kiln")["verdict"] == "unused"
    ok("move", titled("kiln"), "--to-project", home / "work/studio")
    assert (use_of("kiln")["verdict"], use_of("glaze")["conversations"]) == ("unknown", 1)


def test_a_line_counts_once_it_is_whole(home, kiln):
    chat = Chat(home, "one").read(kiln)
    whole = chat.path.read_bytes()
    for end in (len(whole) - 300, len(whole) - 20):
        chat.path.write_bytes(whole[:end])
        assert counts() == {}
    chat.path.write_bytes(whole)
    assert counts() == {"kiln": (1, 0, 0)}


def test_only_what_is_new_is_read_unless_the_file_was_rewritten(home, kiln, glaze):
    chat = Chat(home, "one").cite("other.md").say().say()
    assert counts() == {}
    chat.path.write_text(chat.path.read_text().replace("other.md", "glaze.md"))
    chat.read(kiln)
    assert counts() == {"kiln": (1, 0, 0)}
    chat.path.unlink()
    Chat(home, "one").cite("glaze.md").read(kiln)
    assert counts() == {"kiln": (1, 0, 0), "glaze": (0, 1, 0)}


def test_a_rollout_is_followed_into_the_archive_and_compression(home, kiln, glaze):
    thread = Rollout(home, "one").print(kiln)
    assert counts() == {"kiln": (1, 0, 0)}
    (archive := home / ".codex/archived_sessions").mkdir()
    packed = zstd.compress(thread.print(glaze).path.read_bytes())
    thread.path.unlink()
    (archive / f"{thread.path.name}.zst").write_bytes(packed[:40])
    assert counts() == {"kiln": (1, 0, 0)}
    (archive / f"{thread.path.name}.zst").write_bytes(packed)
    assert counts() == {"kiln": (1, 0, 0), "glaze": (1, 0, 0)}
    assert use_of("kiln")["conversations"] == 1


@pytest.mark.parametrize("saved", [lambda data: data, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")])
def test_damaged_and_over_long_lines_cost_only_themselves(home, kiln, glaze, monkeypatch, saved):
    monkeypatch.setattr(incremental_read, "LONGEST_LINE", 2000)
    chat = Chat(home, "one").cite("glaze.md," + "x" * 1900)
    append(chat.path, '\0\0{"tool_use" .md\n[1, "tool_use", ".md"]\n')
    chat.say({"type": "tool_use", "id": 7, "name": "Read", "input": {"file_path": ["a.md"]}}, "a.md")
    chat.read("/no\0where/\ud800.md").cite("../../x.md,/,").read(kiln)
    chat.path.write_bytes(saved(chat.path.read_bytes()))
    assert counts() == {"kiln": (1, 0, 0)}


@settings(max_examples=25)
@given(st.lists(st.integers(0, 200)))
def test_every_record_is_read_wherever_the_writer_pauses(home, ends):
    data, path = "".join(json.dumps({"n": n}) + "\n" for n in range(20)).encode(), home / "growing.jsonl"
    place, seen = "", set()
    for end in (*sorted(ends), len(data)):
        path.write_bytes(data[:end])
        *found, last = incremental_read.Tail(str(path), place).records(lambda line: True)
        assert isinstance(last, Bookmark) and len(seen.intersection(record["n"] for record in found)) <= 2
        place, seen = last.place, seen | {record["n"] for record in found}
    assert seen == set(range(20))


def test_an_interrupted_look_keeps_what_it_has_read(home, kiln):
    for name in "abc":
        Chat(home, name).read(kiln)
    engine, seen = Engine(), []
    assert not usage.catch_up(engine, None, lambda: True)
    while not seen or seen[-1] < 3:
        seen.append(usage.uses(engine, [engine.find(titled("kiln"))])[titled("kiln")].total)
        usage.catch_up(engine, None, iter([False, True, True]).__next__)
    assert seen == [1, 1, 2, 3]


def test_the_process_after_a_hook_reads_them_and_a_search_does_not(home, kiln):
    chat = Chat(home, "one").read(kiln)
    ok("search", "stoneware")
    assert not stored()
    idle.in_background(os.getcwd())
    chat.path.unlink()
    assert counts() == {"kiln": (1, 0, 0)}


def test_the_counts_of_earlier_releases_are_taken_over_and_not_doubled(home, kiln):
    name, former = titled("kiln"), os.path.join(own_folders().data, "recalls-1.sqlite")
    with closing(sqlite3.connect(former)) as db, db:
        db.execute("CREATE TABLE uses (id TEXT PRIMARY KEY, count INTEGER, last REAL)")
        db.execute("INSERT INTO uses VALUES (?, 5, ?)", [name, time.time() - 3600])
    assert counts() == {"kiln": (0, 0, 5)} and not os.path.exists(former)
    text = f"<memtui-memory>\n- kiln (project, saved 2 days ago, id {name})\n</memtui-memory>"
    Chat(home, "counted", at=time.time() - 3600).given(text)
    Chat(home, "later").given(text)
    assert counts() == {"kiln": (0, 0, 6)}


def test_old_conversations_are_folded_into_the_counts(home, kiln, monkeypatch):
    monkeypatch.setattr(log, "MOST_CONVERSATIONS", 3)
    chats = []
    for number in range(7):
        chats.append(Chat(home, f"chat{number}", at=time.time() - 9000 + 1000 * number).read(kiln))
        assert counts() == {"kiln": (number + 1, 0, 0)}
    chats[0].read(kiln)
    assert counts() == {"kiln": (7, 0, 0)}
    with closing(log.UseLog(own_folders().data)) as kept:
        assert len(kept.rows("SELECT * FROM events")) == len(kept.rows("SELECT * FROM conversations")) == 3


def test_no_text_is_kept_and_a_purge_removes_the_rest(home, kiln, glaze):
    chat = Chat(home, "one", prompt="Tell me of the terracotta.").edit(kiln).read(kiln).read(glaze)
    name = titled("kiln")
    assert counts() == {"kiln": (1, 0, 0), "glaze": (1, 0, 0)}
    assert name.encode() in stored() and not any(word in stored() for word in (b"kiln", b"stoneware", b"terracotta"))
    ok("purge", name, "--yes")
    chat.path.write_text(chat.path.read_text().partition("\n")[2])
    assert counts() == {"glaze": (1, 0, 0)} and name.encode() not in stored()


def test_a_damaged_log_is_named_and_the_rest_still_works(home, folder):
    write_memory(folder, "kiln")
    name = titled("kiln")
    Path(own_folders().data, "use.sqlite").write_text("Not a database. " * 100)
    for command, code in ((["show", name], 0), (["history", name], 0), (["use"], 1), (["search", "is:unused"], 1)):
        ran = run(*command)
        assert ran.code == code and "use.sqlite, which holds the counts of use" in ran.err
    assert run("context", "--query", "kiln").code == 0
