import shutil
import sqlite3
from contextlib import closing

from memtui.testing import Sample
from tests.support import FIXTURES

DATABASE = ".local/share/opencode-memory/memory.sqlite"


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement, values).fetchall()


def contents(path):
    """Every row, after checking all that the server relies on."""
    searched = "SELECT id, title, summary, content FROM {} ORDER BY id"
    assert sql(path, searched.format("notes_fts")) == sql(path, searched.format("notes"))
    assert sql(path, "PRAGMA foreign_key_check") == []
    assert sql(path, "SELECT id FROM notes WHERE supersedes_id NOT IN (SELECT id FROM notes)") == []
    sql(path, "INSERT INTO notes_fts (notes_fts) VALUES ('integrity-check')")
    tables = ("projects", "notes", "note_edges", "schema_state", "sqlite_master")
    return {table: set(sql(path, f"SELECT * FROM {table}")) for table in tables}


def patch(memory, old, new):
    for table, more in (("notes", ", updated_at = updated_at + 1"), ("notes_fts", "")):
        update = f"UPDATE {table} SET content = replace(content, ?1, ?2){more} WHERE instr(content, ?1)"
        sql(memory["path"], update, old, new)


def prepare(home, fixture="memory.sqlite"):
    for folder in (home / "work/shop", (home / DATABASE).parent):
        folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(FIXTURES / "opencode2" / fixture, home / DATABASE)
    return Sample(home / "work/shop", lambda: contents(home / DATABASE), "fact", patch)
