import sqlite3
from contextlib import closing

from memtui.testing import Sample
from tests.support import FIXTURES


def database(home):
    """Make claude-mem's database with the fixture's rows, in WAL mode as its worker does."""
    path = home / ".claude-mem/claude-mem.db"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.executescript((FIXTURES / "claude-mem.sql").read_text("utf-8"))
    return path


def execute(path, statement, *values):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement, values)


def prepare(home):
    project, path = home / "work/orchard", database(home)
    project.mkdir(parents=True)

    def outside_edit(memory, old, new):
        execute(
            path,
            "UPDATE observations SET narrative = replace(narrative, ?1, ?2), facts = replace(facts, ?1, ?2)",
            old,
            new,
        )
        execute(path, "UPDATE session_summaries SET learned = replace(learned, ?, ?)", old, new)

    return Sample(project, path.read_bytes, outside_edit=outside_edit)
