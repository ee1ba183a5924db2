import json
import os
import random
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtui.engine import Engine
from memtui.integrations.memsearch import journal
from memtui.integrations.memsearch.reindex_command import collection_for
from memtui.memory import Fields
from memtui.testing import add, ok, run, snapshot
from tests.conftest import REAL_ENV
from tests.stores.homes.memsearch import prepare
from tests.support import append

REAL_PYTHON = REAL_ENV.get("MEMTUI_TEST_MEMSEARCH_PYTHON")
CAPTURED = "### 23:59\n<!-- session:late turn:9 db:/a b/c.db -->\n- Captured meanwhile.\n\n"


@pytest.fixture
def folder(home):
    os.chdir(prepare(home).project)
    return home / "work/shop/.memsearch/memory"


@pytest.fixture
def today(folder, monkeypatch):
    """The journal that takes new entries, at a minute that stands still."""
    strftime = time.strftime
    monkeypatch.setattr(time, "strftime", lambda form, *_: strftime(form, (2026, 12, 8, 18, 0, 0, 1, 342, 0)))
    return folder / "2026-12-08.md"


def listed(*more):
    return ok("list", "--store", "memsearch", *more)


def entry(words, *more):
    (found,) = [memory for memory in listed(*more) if words in memory["title"]]
    return ok("show", found["id"])


def new(body="- A fact.", name="Fresh"):
    return add(name, body, "--store", "memsearch")


def try_add():
    return run("add", "--store", "memsearch", "--name", "N", "--description", "D", "--type", "project", stdin="B")


def rewrite(memory, text):
    return run("edit", memory["id"], "--body-file", "-", stdin=text)


def test_the_fixture_has_ten_entries_and_two_digests(folder, home):
    assert (len(listed()), len(listed("--project", home / "work/atlas"))) == (8, 4)
    found = entry("2026-12-08 10:05 User said deploys moved")
    assert found["modified"] == "2026-12-08T10:05:00.000Z" and found["body"].startswith("- User said")
    assert found["details"]["turn"] == "6f2441e8-d94f-40c6-a4a8-fbab07389928"
    assert entry("reset the local database")["body"].endswith("make db-reset && make seed\n```")
    assert "PostGIS" in entry("Memory Compact")["body"]
    assert "duplicate orders" in ok("show", found["id"], "--around")["body"]
    kinds = [Engine().find(memory["id"]).kind for memory in listed()]
    assert (kinds.count("journal"), kinds.count("digest")) == (10, 2)


@pytest.mark.parametrize(
    ("name", "collection"),
    [("shop", "ms_shop_7d474397"), ("atlas", "ms_atlas_9c4017fc"), ("My App.v2", "ms_my_app_v2_5c786d2e")],
)
def test_collection_names(name, collection):
    assert collection_for(f"/home/dev/work/{name}") == collection


def test_deleting_keeps_the_anchor_and_the_other_ids(today):
    before, ids, target = today.read_text(), {memory["id"] for memory in listed()}, entry("duplicate orders")
    ok("rm", target["id"])
    assert today.read_text() == before.replace(target["body"] + "\n", "")
    assert {memory["id"] for memory in listed()} == ids - {target["id"]}
    ok("restore", target["id"])
    assert today.read_text() == before


def test_entries_of_one_minute_keep_their_ids(today):
    first, second, third = (new(name=name) for name in ("One", "Two", "Three"))
    ok("rm", first["id"])
    assert [entry(name)["id"] for name in ("Two", "Three")] == [second["id"], third["id"]]
    fourth = new(name="Four")
    ok("restore", first["id"])
    assert [entry(name)["id"] for name in ("One", "Four")] == [first["id"], fourth["id"]]


def test_a_restored_entry_leaves_a_newer_one_of_its_minute_alone(today):
    before, old = today.read_text(), new(name="Old")
    ok("rm", old["id"])
    assert today.read_text() == before
    newer = new(name="Newer")
    ok("restore", old["id"])
    assert (entry("Old")["id"], entry("Newer")["id"]) == (old["id"], newer["id"])


def test_a_new_entry_is_bullets_under_the_time(today):
    before = today.read_text()
    new("Plain prose,\nwrapped.\n\n# Heading\n- bullet\n```sh\n# comment\n- x\n```")
    assert today.read_text() == before + (
        "### 18:00\n- Fresh: About it\n- Plain prose,\n  wrapped.\n\n- # Heading\n- bullet\n"
        "  ```sh\n  # comment\n  - x\n  ```\n\n"
    )


def test_an_edit_cannot_start_another_entry(folder):
    count, target = len(listed()), entry("deploy steps")
    assert rewrite(target, "- Kept.\n### 10:00\n## Session 11:00").code == 0
    assert len(listed()) == count and "\n ### 10:00" in ok("show", target["id"])["body"]
    assert "trash" in rewrite(target, "").err
    assert rewrite(new(), "<!-- session:invented -->\n- Text.").code == 2


def test_raw_turns_and_handwritten_files_show_whole(folder):
    raw = "## Summary\n```\n### 09:00\n```\nCut off:\n```py\nx = 1"
    (folder / "2026-13-45.md").write_text(f"### 08:00\n{raw}\n\n{CAPTURED}```\ncode\n```\n")
    (folder / "topics").mkdir()
    (folder / "topics/Notes.markdown").write_text("Loose words.\n\n## Caching\nUse Redis.\n")
    (folder / ".hidden.md").write_text("Not indexed.\n")
    assert len(listed()) == 12
    assert entry("08:00")["body"] == raw and entry("23:59")["details"]["db"] == "/a b/c.db"
    assert (entry("Loose words")["body"], entry("Caching")["body"]) == ("Loose words.", "Use Redis.")


LINES = ["### 10:00", "<!-- session:s turn:1 db:x -->", "## Session 10:00", "# x", "```", "~~~", "- a", "", "\r", "é"]


@given(st.sampled_from(["", "\ufeff"]), st.lists(st.sampled_from(LINES)))
def test_sections_join_up_to_the_file_and_have_distinct_keys(mark, lines):
    sections = journal.split(text := mark + "\n".join(lines))
    assert "".join(section.head + section.body for section in sections) == text
    assert len({section.key for section in sections}) == len(sections)


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: b"\xef\xbb\xbf" + data[data.index(b"### ") :],
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"Codex added", b"C\xf6dex \xff added"),
        lambda data: data.rstrip(),
    ],
)
def test_files_as_people_save_them_keep_their_bytes(today, saved):
    ids = {memory["id"] for memory in listed()}
    today.write_bytes(before := saved(today.read_bytes()))
    assert {memory["id"] for memory in listed()} == ids
    for words in ("duplicate orders", "speed up"):
        target = entry(words)
        assert rewrite(target, target["body"].replace(words, "other words")).code == 0
        assert today.read_bytes() == before.replace(words.encode(), b"other words")
        ok("undo"), ok("rm", target["id"]), ok("restore", target["id"])
        assert today.read_bytes() == before
    new()
    after = today.read_bytes()
    assert after.startswith(before) and after.count(b"\r\n") in (0, after.count(b"\n"))
    assert entry("Fresh")["body"] == "- Fresh: About it\n- A fact."


def test_a_utf16_journal_is_flagged_and_left_alone(today):
    today.write_bytes(before := today.read_text().encode("utf-16"))
    assert "UTF-16" in entry_problem() and "UTF-16" in try_add().err and today.read_bytes() == before


def entry_problem():
    (problem,) = [memory["problem"] for memory in listed() if memory["problem"]]
    return problem


@pytest.mark.parametrize("action", ["add", "start", "edit", "trash"])
def test_an_entry_that_a_plugin_appends_meanwhile_is_never_lost(today, action):
    engine, last = Engine(), entry("speed up")["id"]
    if action == "start":
        today.unlink()
    before = today.read_text() if today.exists() else ""

    def stage(plan):
        if action == "edit":
            engine.editor.edit(plan, engine.find(last), Fields(body="- Ours."))
        elif action == "trash":
            engine.editor.trash(plan, engine.find(last))
        else:
            engine.editor.create(plan, "memsearch", "project", engine.here, Fields("Ours."))
        append(today, CAPTURED)

    engine.change("Change", stage)
    assert entry("Captured")["body"] == "- Captured meanwhile."
    assert ("- Ours." in today.read_text()) == (action != "trash")
    append(today, again := CAPTURED.replace("turn:9", "turn:10"))
    ok("undo")
    assert today.read_text() == before + CAPTURED + again


def test_trashing_many_entries_splits_their_file_once(folder, monkeypatch):
    path = folder / "2026-12-20.md"
    path.write_text(before := "".join(CAPTURED.replace("turn:9", f"turn:{n}") for n in range(60)))
    ids = [memory["id"] for memory in listed() if memory["path"] == str(path)]
    random.Random(1).shuffle(ids)
    engine, splits, split = Engine(), [], journal.split
    monkeypatch.setattr(journal, "split", lambda text: splits.append(text) or split(text))
    engine.is_watched = True  # or the history would read the file too
    engine.change("Trash", lambda plan: [engine.editor.trash(plan, engine.find(one)) for one in ids])
    assert len(splits) == 1 and "Captured" not in path.read_text()
    ok("restore", *ids)
    assert path.read_text() == before


def test_every_change_to_a_journal_offers_the_index_command(folder):
    command = f"memsearch index {folder} --collection {collection_for(str(folder.parent.parent))}"
    target = entry("deploy steps")["id"]
    for words in (["rm", target, "--dry-run"], ["rm", target], ["restore", target], ["undo"]):
        said = run(*words).err
        assert "stale" in said and said.count(command) == 1
    said = rewrite(entry("Project digest"), "New.").err
    assert "stale" not in said and "writes PROJECT.md anew" in said


@pytest.mark.parametrize("named", ["--help", "a; rm -rf b", "a\n", "", 7, None, ["x"]])
def test_a_collection_name_from_the_repository_is_only_a_name(folder, named):
    state = folder.parent / ".index-state.json"
    state.write_text(json.dumps({"collection": named}))
    assert "--collection ms_shop_" in try_add().err
    Path(".memsearch.toml").write_text('[milvus]\ncollection = "from_toml"\n')
    assert "--collection from_toml" in try_add().err
    state.write_text(json.dumps({"collection": "last_used"}))
    assert "--collection last_used" in try_add().err


def test_a_digest_is_not_restored_over_a_newer_one(folder):
    target = entry("User digest")["id"]
    ok("rm", target)
    (folder.parent / "USER.md").write_text("Newer.\n")
    assert "exists again" in run("restore", target).err and entry("User digest")["body"] == "Newer."


def test_memsearch_dir_is_shared_by_every_project(home, monkeypatch):
    monkeypatch.setenv("MEMSEARCH_DIR", str(home / "shared"))
    assert listed() == []
    assert "every project shares.\n" in try_add().err
    (made,) = listed("--project", home / "elsewhere")
    assert (made["scope"], Path(made["path"]).parent) == ("user", home / "shared/memory")
    assert collection_for(str(home / "shared")) in run("rm", made["id"]).err


def test_a_folder_with_only_settings_is_no_collection(home):
    (home / ".memsearch").mkdir()
    (home / ".memsearch/config.toml").touch()
    assert Engine().stores["memsearch"].collections([str(home), str(home / "gone")]) == []


@pytest.mark.parametrize("link", [".memsearch", ".memsearch/memory"])
def test_a_repositorys_symlink_does_not_lead_outside_it(home, monkeypatch, link):
    outside, project = home / "private", home / "cloned"
    for path in (outside / "memory", (project / link).parent):
        path.mkdir(parents=True)
    (outside / "memory/diary.md").write_text("Private.\n")
    (project / link).symlink_to(outside)
    os.chdir(project)
    before = snapshot(outside)
    assert len(listed()) == 1 and "trusted_memory_dirs" in entry_problem()
    assert try_add().code == 1 and snapshot(outside) == before
    monkeypatch.setenv("MEMTUI_TRUSTED_MEMORY_DIRS", str(outside))
    assert entry("Private")["project"] == str(project) and try_add().code == 0


def test_symlinks_among_the_journals_are_not_followed(today, home):
    (secret := home / "secret.md").write_text("Private.\n")
    for path in (today, today.parent.parent / "USER.md"):
        path.unlink()
        path.symlink_to(secret)
    (today.parent / "up").symlink_to(home)
    assert len(listed()) == 4 and "symlink" in try_add().err and secret.read_text() == "Private.\n"


def test_opencode_sessions_lead_to_projects(home, monkeypatch):
    prepare(home)
    (path := home / ".local/share/opencode/opencode.db").parent.mkdir(parents=True)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        for table in ("session", "session_v2"):
            db.execute(f"CREATE TABLE {table} (id, parent_id, directory, time_updated)")
            db.execute(f"INSERT INTO {table} VALUES ('copied', NULL, ?, 5000)", [str(home / "work/shop")])
        db.execute("INSERT INTO session VALUES ('ses_memtui1', NULL, ?, 5000)", [str(home / "work/atlas")])
        assert len(listed()) == 8
        rows = [("child", "copied", str(home / "work/atlas"), 5000), ("old", None, None, 1000), ("new", None, "", 6000)]
        db.executemany("INSERT INTO session_v2 VALUES (?, ?, ?, ?)", rows)
        assert len(listed()) == 12
    listed()
    monkeypatch.setattr("memtui.stores.databases.connect", lambda *_, **__: pytest.fail("opened again"))
    assert len(listed()) == 12


@pytest.mark.skipif(not REAL_PYTHON, reason="MEMTUI_TEST_MEMSEARCH_PYTHON names no Python that has memsearch")
def test_the_real_chunker_reads_a_journal_that_we_changed(today):
    script = (
        "import json, sys; from memsearch.chunker import chunk_markdown; from memsearch.scanner import scan_paths;"
        "print(json.dumps([[c.heading, c.content] for f in scan_paths([sys.argv[1]])"
        " for c in chunk_markdown(f.path.read_text('utf-8'))]))"
    )

    def chunks():
        return json.loads(subprocess.check_output([REAL_PYTHON, "-c", script, today.parent]))

    before, edited = chunks(), entry("deploys moved")
    new("Prose about 営業時間.\n# not a heading\n```sh\n# nor this\n```")
    rewrite(edited, edited["body"].replace("Tuesdays", "Mondays"))
    ok("rm", entry("duplicate orders")["id"])
    *after, (heading, added) = chunks()
    assert after == [[h, text.replace("Tuesdays", "Mondays")] for h, text in before if "duplicate orders" not in text]
    assert (len(before), heading, added) == (6, "18:00", "### 18:00\n" + entry("Fresh")["body"])
