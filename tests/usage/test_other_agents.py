"""What counts as use in Codex's rollouts and OpenCode's database."""

import json
import os
import time

import pytest

from memtui.testing import ok
from tests.agents.support import ask
from tests.support import append
from tests.transcripts.formats import converse
from tests.transcripts.homes import sql
from tests.usage.support import BLOCKS, Rollout, authors, clearly_after, counts, use_of


@pytest.fixture
def blocks(home, folder):
    path = home / ".codex/memories/MEMORY.md"
    path.parent.mkdir(parents=True)
    path.write_text(BLOCKS.format(os.getcwd()))
    os.utime(path, (time.time() - 600,) * 2)
    return path


def test_codex_opens_only_the_entries_that_it_was_shown(home, blocks, kiln, glaze):
    lines = blocks.read_text().splitlines(keepends=True)
    thread = Rollout(home, "one").print(blocks, "".join(lines[:5])).print(kiln).print(glaze, exit_code=1)
    thread.call("read", json.dumps({"content": "".join(lines[14:])}), path="MEMORY.md")
    Rollout(home, "two").call("read", "There is no such file.", path="MEMORY.md")
    assert counts() == {"Tide tables": (1, 0, 0), "Moorings": (1, 0, 0), "kiln": (1, 0, 0)}
    assert use_of("Ferry times")["summary"] == "not opened in 2 conversations"


def test_cited_lines_are_those_of_the_file_as_it_was(home, blocks):
    ok("activity")
    Rollout(home, "one").cite(11, 11)
    clearly_after(time.time())
    blocks.write_text("# Task Group: Buoys\n\n- From thread-77.\n\n\n\n" + blocks.read_text())
    assert counts() == {"Ferry times": (0, 1, 0)}
    Rollout(home, "two").cite(900, 901, "thread-77")
    assert counts() == {"Ferry times": (0, 1, 0), "Buoys": (0, 1, 0)}


def test_codex_subagents_count_for_the_root_and_its_own_jobs_not_at_all(home, kiln, glaze):
    recalled = [{"type": "input_text", "text": ask("How is the kiln fired?", "codex", session_id="one")}]
    for name in ("one", "two"):
        Rollout(home, name).add("response_item", type="message", role="developer", content=recalled)
    spawned = {"source": {"subagent": {"thread_spawn": {}}}, "thread_source": "subagent", "session_id": "one"}
    for name in ("child", "sibling"):
        Rollout(home, name, **spawned).print(kiln)
    Rollout(home, "job", thread_source="memory_consolidation").print(glaze)
    assert counts() == {"kiln": (1, 0, 2)}
    assert use_of("glaze")["conversations"] == 2


def test_codex_writes_a_note_and_an_entry(home, blocks):
    ok("activity")
    thread, note = Rollout(home, "one"), blocks.parent / "extensions/ad_hoc/notes/rope.md"
    note.parent.mkdir(parents=True)
    note.write_text("Bring rope.\n")
    thread.call("add_ad_hoc_note", "{}", filename="rope.md").print(blocks, blocks.read_text())
    append(blocks, "- Berth nine is shallow.\n")
    thread.item("FileChange", status="completed", changes={str(blocks): {"type": "update"}})
    assert authors("Bring rope.") == [("codex", "one")]
    assert authors("Moorings") == [("codex", "one"), (None, None)]
    assert counts() == {}


def answer(home, layout, session, *parts, at=None):
    """Add an answer to an OpenCode session, or replace the one that was made `at` that time."""
    at = at or time.time() * 1000 + 1
    name = f"msg_{session}_{at}"
    if layout == "v1":
        if not sql(home, "SELECT 1 FROM message WHERE id = ?", name):
            add = "INSERT INTO message (id, session_id, time_created, data) VALUES (?, ?, ?, ?)"
            sql(home, add, name, session, at, '{"role":"assistant"}')
        for part in parts:
            sql(home, "INSERT INTO part (id, message_id, data) VALUES (?, ?, ?)", str(id(part)), name, json.dumps(part))
    else:
        sql(home, "DELETE FROM session_message WHERE id = ?", name)
        add = "INSERT INTO session_message (id, session_id, type, seq, time_created, data) VALUES (?, ?, ?, ?, ?, ?)"
        sql(home, add, name, session, "assistant", at, at, json.dumps({"content": parts}))
    return at


def tool(layout, name, path, status="completed"):
    given = {"filePath" if layout == "v1" else "path": str(path)}
    return {"type": "tool", "tool" if layout == "v1" else "name": name, "state": {"status": status, "input": given}}


@pytest.mark.parametrize("layout", ["v1", "v2"])
def test_opencode_opens_and_writes(home, kiln, glaze, layout):
    sessions = {"v1": "session", "v2": "session_v2"}[layout]
    for name in ("one", "child", "fork", "job"):
        converse(layout, home, name, "Hello.", job=name == "job")
    sql(home, f"UPDATE {sessions} SET parent_id = 'one' WHERE id = 'child'")
    answer(home, layout, "job", tool(layout, "read", kiln))
    answer(home, layout, "fork", tool(layout, "read", kiln), at=1000)
    running = answer(home, layout, "child", tool(layout, "read", kiln, "running"))
    assert counts() == {}
    answer(home, layout, "child", tool(layout, "read", kiln), at=running)
    answer(home, layout, "child")
    answer(home, layout, "one", tool(layout, "read", glaze))
    append(glaze, "More.\n")
    answer(home, layout, "one", tool(layout, "edit", glaze))
    assert counts() == {"kiln": (1, 0, 0)}
    assert authors("glaze")[0] == ("opencode", "one")
    assert use_of("kiln")["conversations"] == 2
