"""claude-mem: searched, never changed, and outside everything that is about memories."""

import json
import os
import sqlite3
from contextlib import closing
from importlib import import_module

import pytest

from memtui.integrations.claude_mem import tables
from memtui.testing import ok, run
from memtui.testing.commands import body
from tests.support import claude_folder, write_memory
from tests.tui.driver import opened

sample = import_module("tests.stores.homes.claude-mem")
ADD = """INSERT INTO observations (id, memory_session_id, project, type, title, narrative, created_at, created_at_epoch)
    VALUES (?, 's', 'orchard', 'change', ?, ?, '', 1799061700000)"""


@pytest.fixture
def database(home):
    write_memory(claude_folder(home, "work/orchard"), "kiln")
    return sample.database(home)


def rows():
    return {memory["title"]: memory for memory in ok("list", "--store", "claude-mem")}


def found(query):
    return [memory["title"] for memory in ok("search", query)]


def test_rows_are_searched_and_listed_only_when_named(home, database):
    assert [memory["title"] for memory in ok("list")] == ["kiln"]
    assert {memory["project"] for memory in rows().values()} == {str(home / "work/orchard")}  # a worktree's too
    fixed = rows()["Rounding error in basket totals fixed"]
    assert (fixed["type"], fixed["tags"], fixed["path"]) == ("bugfix", ["problem-solution"], str(database))
    assert body(fixed).endswith("integer cents.\n\n- Totals were off by one cent\n- prices.py now sums integers")
    assert found("export") == ["Fix the rounding in the price list"]
    assert found("step10") == found("hang") == []  # tool calls and prompts are no memory


def test_nothing_changes_it_and_a_copy_keeps_a_fact(database):
    before, row = database.read_bytes(), rows()["Prices are integer cents"]
    for words in (["rm"], ["archive"], ["edit", "--name", "Other"], ["move", "--to-store", "claude"]):
        refused = run(*words, row["id"])
        assert refused.code == 1 and "only reads" in refused.err, words
    assert (
        "only reads"
        in run("add", "--store", "claude-mem", "--name", "N", "--description", "D", "--type", "user", stdin="T").err
    )
    copy = ok("copy", row["id"])
    assert (copy["store"], copy["project"], body(copy)) == ("claude", row["project"], body(row))
    assert "sensitive" in run("copy", rows()["A supplier discount is confidential"]["id"]).err
    assert database.read_bytes() == before


def test_it_is_outside_dreams_the_doctor_the_history_and_recall(database):
    for number in (10, 11):
        sample.execute(database, ADD, number, "Same", "The staging password is Xk29fj3Lq8vz, for the walrus.")
    report = ok("dream", "--all")
    assert report["applied"] == report["pending"] == ok("doctor") == []
    assert "leaves alone" in run("dream", "--store", "claude-mem").err
    sample.execute(database, "DELETE FROM observations WHERE id = 10")
    assert ok("activity") == ok("trash") == [] and found("walrus") == ["Same"]
    assert "cents" not in run("context").out + run("context", "--query", "Are prices integer cents?").out


def test_a_purge_says_that_the_database_still_holds_a_secret(database):
    sample.execute(database, ADD, 10, "Login", "The code is Xk29fj3Lq8vz.")
    ran = run("purge", "--secret", "--yes", stdin="Xk29fj3Lq8vz")
    assert ran.code == 1 and f"{database} still holds it" in ran.err


def test_among_50_000_rows_a_change_costs_one_part(database, monkeypatch):
    with closing(sqlite3.connect(database)) as db, db:
        db.executemany(ADD, ((number, f"Step {number}", f"Row r{number}x.") for number in range(10, 50_004)))
    assert found("r31337x")[0] == "Step 31337"
    assert ok("status", "--store", "claude-mem")["stores"][0]["memories"] == 50_000
    read, rows_in = [], tables.rows_in
    monkeypatch.setattr(tables, "rows_in", lambda path, part: read.append(part) or rows_in(path, part))
    sample.execute(database, "UPDATE observations SET narrative = 'Row walruses' WHERE id = 20000")
    sample.execute(database, ADD, 60_000, "Last", "Of walruses.")
    sample.execute(database, "UPDATE tool_uses SET tool_response = 'again'")
    assert set(found("walruses")) == {"Step 20000", "Last"} and len(read) == 2


def test_odd_rows_and_an_older_schema_are_read(database):
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("DROP TABLE session_summaries")
        db.execute("ALTER TABLE observations DROP COLUMN subtitle")
        db.execute("UPDATE observations SET title = NULL, facts = 'not [json', created_at_epoch = 'soon' WHERE id = 1")
        db.execute("UPDATE observations SET narrative = CAST(x'6361ff' AS TEXT), concepts = '[1, null]' WHERE id = 2")
        db.execute("UPDATE observations SET merged_into_project = 'grove' WHERE id = 5")
    listed = rows()
    assert len(listed) == 5 and listed["Use uv"]["project"] == "grove"
    assert body(listed["Basket totals summed floats. They now sum integer cents."]).endswith("- not [json")
    assert body(listed["Prices are integer cents"]).startswith("ca\ufffd")


def test_a_damaged_database_is_one_flagged_row(database):
    assert len(rows()) == 6
    database.write_bytes(b"not a database" * 500)
    assert list(rows()) == ["claude-mem.db cannot be read"] and found("kiln") == ["kiln"]


def test_its_settings_move_the_database_and_its_tool_calls_name_the_project(home, database):
    (project := home / "elsewhere/orchard").mkdir(parents=True)
    sample.execute(database, "UPDATE tool_uses SET cwd = ?", str(project))
    (home / "moved").mkdir()
    database.rename(home / "moved" / database.name)
    (database.parent / "settings.json").write_text(json.dumps({"CLAUDE_MEM_DATA_DIR": "~/moved"}))
    os.chdir(home)
    os.rename(home / ".claude", home / "away")
    assert {memory["project"] for memory in rows().values()} == {str(project)}


async def test_the_app_finds_a_row_and_follows_the_worker(database):
    async with opened((200, 30)) as app:
        await app.sees("claude-mem")
        assert "Prices are integer" not in app.screen
        await app.press("/", *"walrus")
        sample.execute(database, ADD, 10, "Tusks were measured", "Of a walrus.")
        await app.sees("Tusks were measured")
