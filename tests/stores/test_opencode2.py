import os
import random
import sqlite3
from contextlib import closing

import pytest

from memtui.engine import Engine
from memtui.errors import Conflict
from memtui.integrations.opencode2.store import OpenCode2Store
from memtui.integrations.opencode2.tables import _is_indexed
from memtui.memory import Fields
from memtui.testing import add, ok, run
from tests.stores.homes.opencode2 import DATABASE, contents, prepare, sql

POSTGRES, REDIS, RELEASE = "Queue runs on PostgreSQL", "Queue runs on Redis", "Release steps"


@pytest.fixture
def db(home):
    os.chdir(prepare(home).project)
    return home / DATABASE


def listed():
    return {memory["title"]: memory for memory in ok("list", "--store", "opencode2", "--status", "all")}


def id_of(title):
    return listed()[title]["id"]


def note(db, title, columns):
    return sql(db, f"SELECT {columns} FROM notes WHERE title = ?", title)[0]


def edges(db):
    title = "(SELECT title FROM notes WHERE id = {})".format
    return set(sql(db, f"SELECT {title('source_id')}, predicate, {title('target_id')} FROM note_edges"))


def new(name="Fresh", body="Some body.", **more):
    return add(name, body, "--store", "opencode2", **{"kind": "fact"} | more)


def try_add(name="N", *more):
    return run("add", "--store", "opencode2", "--name", name, "--description", "D", "--type", "fact", *more, stdin="B")


def change(stage):
    engine = Engine()
    engine.refresh()
    return engine.change("Change", lambda plan: stage(engine, plan))


def test_the_fixture_reads_as_its_server_wrote_it(db, home):
    memories = listed().values()
    assert sorted(memory["status"] for memory in memories) == ["active"] * 8 + ["archived", "superseded"]
    assert sorted(m["project"] for m in memories) == sorted([str(home / "work/shop")] * 7 + ["Atlas Maps"] * 3)
    assert sum(memory["pinned"] for memory in memories) == 2
    shown = ok("show", id_of(POSTGRES))
    assert (shown["type"], shown["modified"]) == ("decision", "2026-10-12T10:00:00.000Z")
    assert {link["relation"] for link in shown["links"]} == {"supersedes", "← supports", "← about"}


def test_browsing_keeps_the_bytes_and_reads_once(db, monkeypatch):
    os.utime(db, (1, 1))
    before = db.read_bytes()
    monkeypatch.setattr("memtui.search.changed_sources.is_unsettled", lambda *_: False)
    listed()
    monkeypatch.setattr(OpenCode2Store, "read", lambda *_: pytest.fail("read again"))
    ok("project")
    assert len(listed()) == 10
    assert (db.read_bytes(), db.stat().st_mtime) == (before, 1)


def test_a_commit_that_is_still_in_the_log_shows(db):
    with closing(sqlite3.connect(db, isolation_level=None)) as server:
        for title in ("First", "Second"):
            server.execute("UPDATE notes SET title = ? WHERE kind = 'procedure'", [title])
            assert title in listed()


def test_no_database_is_ever_created(home):
    assert "Only its own server" in try_add().err
    assert run("project", "create", "Shop").code == 1
    assert listed() == {} and not (home / DATABASE).parent.exists()


def test_the_path_variable(db, home, monkeypatch):
    monkeypatch.setenv("OPENCODE_MEMORY_DATABASE_PATH", "  ")
    assert len(listed()) == 10
    monkeypatch.setenv("OPENCODE_MEMORY_DATABASE_PATH", str(db.rename(home / "odd ?#%.db")))
    assert new()["path"] == str(home / "odd ?#%.db")
    engine = Engine()
    (collection,) = engine.stores["opencode2"].collections([])
    assert engine.stores["opencode2"].watched(collection) == [(str(home), False)]


def test_schema_11_is_read_only_and_says_why(home):
    prepare(home, "sample-v11.sqlite")
    before = (home / DATABASE).read_bytes()
    assert len(listed()) == 10
    for ran in (run("rm", id_of(RELEASE)), try_add(), run("project", "rename", "Shop", "Store")):
        assert ran.code == 1 and "schema 11" in ran.err
    ok("pin", id_of(RELEASE))
    assert listed()[RELEASE]["pinned"] and (home / DATABASE).read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda db: sql(db, "UPDATE schema_state SET version = 7"), "own server upgrades"),
        (lambda db: sql(db, "DROP TABLE schema_state"), "own server upgrades"),
        (lambda db: sql(db, "INSERT INTO schema_state VALUES (12)"), "Upgrade memtui"),
        (lambda db: db.write_bytes(b"not a database" * 100), "Cannot read"),
    ],
)
def test_a_database_that_we_cannot_read_is_one_flagged_row(db, damage, words):
    damage(db)
    (row,) = listed().values()
    assert words in row["problem"] and words in try_add().err
    assert ok("project") == []


def test_a_lock_is_a_flagged_row_until_it_is_released(db):
    with closing(sqlite3.connect(db, isolation_level=None)) as server:
        server.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        (row,) = listed().values()
        assert "locked" in row["problem"] and try_add().code == 3
    assert len(listed()) == 10


def test_nothing_is_written_during_maintenance_or_after_an_upgrade(db):
    ok("rm", id_of("No database mocks"))
    before = contents(db)
    os.mkdir(f"{db}.maintenance")
    assert (try_add().code, run("undo").code) == (3, 3)
    assert contents(db) == before
    os.rmdir(f"{db}.maintenance")
    sql(db, "UPDATE schema_state SET version = 9")
    assert "schema 9" in run("undo").err and len(listed()) == 9


def test_lengths_are_utf16_units(db):
    new("🥐" * 120, "🥐" * 600)
    made = new("Long", "🥐" * 600 + "x")
    assert note(db, "🥐" * 120, "size_class") + note(db, "Long", "size_class") == ("inline", "indexed")
    assert "240" in try_add("🥐" * 120 + "x").err
    ok("edit", made["id"], "--body-file", "-", stdin="")
    assert note(db, "Long", "content, size_class") == ("About it", "inline")
    assert run("edit", made["id"], "--description", " ").code == 2
    assert try_add("N", "--type", "project").code == 2


def test_pins_and_links_are_the_servers_own(db):
    (written,) = note(db, RELEASE, "updated_at")
    ok("pin", id_of(RELEASE))
    pinned, updated = note(db, RELEASE, "pinned, updated_at")
    assert pinned == 1 and updated > written
    before = edges(db)
    for _ in range(2):
        ok("link", id_of(RELEASE), "precedes", id_of(POSTGRES))
    assert edges(db) == before | {(RELEASE, "PRECEDES", POSTGRES)}
    ok("unlink", id_of(RELEASE), "precedes", id_of(POSTGRES))
    assert edges(db) == before


def test_an_inactive_note_is_restored_before_it_changes(db):
    old = id_of(REDIS)
    for words in (["pin", old], ["edit", old, "--name", "X"], ["link", id_of(RELEASE), "about", old]):
        assert "Restore it" in run(*words).err
    ok("restore", old)
    assert note(db, REDIS, "status") + note(db, POSTGRES, "supersedes_id") == ("active", None)
    assert (POSTGRES, "SUPERSEDES", REDIS) not in edges(db)


def test_a_merge_supersedes_natively(db):
    before, old, newer = contents(db), "Prices are integer cents", "Money stored in cents"
    ids = id_of(old), id_of(newer)
    change(lambda engine, plan: engine.editor.retire(plan, *map(engine.find, ids)))
    assert note(db, old, "status, id") == ("superseded", *note(db, newer, "supersedes_id"))
    assert (newer, "SUPERSEDES", old) in edges(db) and contents(db) != before
    ok("undo")
    assert contents(db) == before


def test_links_turn_to_the_successor_of_a_trashed_note(db):
    ids = id_of(POSTGRES), id_of(RELEASE)
    change(lambda engine, plan: engine.editor.trash(plan, *map(engine.find, ids)))
    assert {edge for edge in edges(db) if RELEASE in edge} == {
        (RELEASE, "SUPERSEDES", REDIS),
        ("Queue throughput benchmark", "SUPPORTS", RELEASE),
    }


@pytest.mark.parametrize("seed", range(4))
def test_ties_return_in_whatever_order_notes_do(db, seed):
    before, ids, shuffle = contents(db), [memory["id"] for memory in listed().values()], random.Random(seed).shuffle
    for command in ("rm", "restore"):
        shuffle(ids)
        for some in (ids[:3], ids[3:4], ids[4:]):
            ok(command, *some)
            contents(db)
    assert contents(db) == before


@pytest.mark.parametrize("seed", range(3))
def test_full_text_rows_stay_in_step_through_changes_and_their_undoing(db, seed):
    chance, states = random.Random(seed), []
    titles = ["Queue", "queue", 'a "b" OR c*', "🥐", "営業時間", "NEAR(x) ^y:", "_", "two\nlines", "Ⅷ ½ ǅ", "ᦰ"]
    for title in titles:
        target = chance.choice(ok("list"))["id"]
        for words in (["edit", target, "--name", title], [chance.choice(["rm", "archive", "pin"]), target]):
            state = contents(db)
            ok(*words)
            states += [state] * (contents(db) != state)
        states.append(contents(db))
        new(title)
    for state in reversed(states):
        ok("undo")
        assert contents(db) == state


def test_every_character_that_we_match_on_is_one_that_sqlite_indexes():
    characters = [(character,) for character in map(chr, range(0x30000)) if _is_indexed(character)]
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript("CREATE VIRTUAL TABLE t USING fts5(a); CREATE VIRTUAL TABLE v USING fts5vocab(t, instance)")
        db.executemany("INSERT INTO t VALUES (?)", characters)
        assert db.execute("SELECT count(DISTINCT doc) FROM v").fetchone()[0] == len(characters) > 90_000


def test_what_the_server_writes_before_we_apply_is_a_conflict(db):
    target = id_of(RELEASE)

    def stage(engine, plan):
        engine.editor.edit(plan, engine.find(target), Fields(body="Ours."))
        sql(db, "UPDATE notes SET pinned = 1, updated_at = updated_at + 1 WHERE title = ?", RELEASE)

    with pytest.raises(Conflict):
        change(stage)
    assert "Ours." not in str(contents(db))


def test_projects_are_created_renamed_and_deleted(db):
    ok("project", "create", " Ａtlas  Café ")
    assert ("Ａtlas Café", "atlas café") in sql(db, "SELECT name, normalized_name FROM projects")
    for words in (["create", "ATLAS CAFÉ"], ["create", " "], ["create", "x" * 121], ["rename", "Shop", "atlas maps"]):
        assert run("project", *words).code
    ok("project", "rename", "Shop", "Store")
    before = contents(db)
    assert run("project", "delete", "Store", "--confirm", "store").code == 2
    ok("project", "delete", "Store", "--confirm", "Store")
    assert [len(contents(db)[table]) for table in ("projects", "notes", "note_edges")] == [2, 3, 1]
    ok("undo")
    assert contents(db) == before


def test_a_note_comes_back_from_the_trash_with_its_deleted_project(db):
    target = id_of("No database mocks")
    ok("rm", target)
    ok("project", "delete", "Atlas Maps", "--confirm", "Atlas Maps")
    assert ok("restore", target)[0]["project"] == "Atlas Maps" and len(contents(db)["notes"]) == 8


def test_adding_finds_or_creates_the_folders_project(db, home):
    def add_in(folder):
        ran = try_add("N", "--project", home / folder)
        return ran.err, {name for (name,) in sql(db, "SELECT name FROM projects")} - {"Shop", "Atlas Maps"}

    assert add_in("work/shop")[1] == add_in("work/atlas-maps")[1] == set()
    assert add_in("work/kiosk")[1] == add_in("work/kiosk")[1] == {"kiosk"}
    assert len(add_in("other/kiosk")[1]) == 2
    assert len(ok("list", "--project", home / "other/kiosk")) == 1
    assert "project assign" in add_in("other/shop")[0]
    ok("project", "assign", "Shop", home / "other/shop")
    assert len(add_in("other/shop")[1]) == 2


def test_text_that_is_not_utf8_still_shows(db):
    sql(db, "UPDATE notes SET content = CAST(x'636166e9' AS TEXT) WHERE title = ?", RELEASE)
    assert ok("show", id_of(RELEASE))["body"] == "caf\ufffd"
