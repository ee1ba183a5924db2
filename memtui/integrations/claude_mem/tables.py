"""Queries on claude-mem's database. Its schema changes often, so each asks only for the columns that are there."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from zlib import crc32

from memtui.errors import MemtuiError
from memtui.storage.database import connect

OBSERVATIONS, SUMMARIES = "observations", "session_summaries"
SHARED_COLUMNS = ("id", "memory_session_id", "project", "merged_into_project", "created_at_epoch")
COLUMNS = {  # the tables of prompts and tool output are no memory, and likely to hold secrets
    OBSERVATIONS: (*SHARED_COLUMNS, "type", "title", "subtitle", "narrative", "text", "facts", "concepts"),
    SUMMARIES: (*SHARED_COLUMNS, "request", "investigated", "learned", "completed", "next_steps", "notes"),
}
PART_ROWS = 250  # ids in a part


def part_of(key: str) -> str:
    """Return the name of the part that holds the row with this key, which is `TABLE ID`."""
    table, number = key.split()
    return f"{table} {int(number) // PART_ROWS}"


def checksums(path: str) -> dict[str, object]:
    """Return a checksum of each part's rows."""
    found: dict[str, object] = {}
    with _opened(path) as db:
        for table in COLUMNS:
            columns = _columns(db, path, table)
            if not columns:
                continue
            joined = f"printf('{'%s|' * len(columns)}', {', '.join(columns)})"
            query = f"SELECT CAST(group_concat({joined}) AS BLOB) FROM {table} WHERE id BETWEEN ? AND ?"
            for (number,) in db.execute(f"SELECT DISTINCT id / {PART_ROWS} FROM {table}").fetchall():
                (text,) = db.execute(query, _id_range(number)).fetchone()
                found[f"{table} {number}"] = crc32(text or b"")
    return found


def rows_in(path: str, part: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the table's name with each row of a part."""
    table, number = part.split()
    with _opened(path) as db:
        if columns := _columns(db, path, table):
            query = f"SELECT {', '.join(columns)} FROM {table} WHERE id BETWEEN ? AND ?"
            yield from ((table, dict(row)) for row in db.execute(query, _id_range(int(number))))


def working_folders(path: str) -> list[str]:
    """Return the folder of each project's latest tool call. The rows themselves have only the project's name."""
    with _opened(path) as db:
        if not {"cwd", "project"} <= _present(db, "tool_uses"):
            return []
        latest = db.execute("SELECT cwd FROM tool_uses WHERE id IN (SELECT max(id) FROM tool_uses GROUP BY project)")
        return [folder for (folder,) in latest if isinstance(folder, str) and "\0" not in folder]


def _id_range(number: int) -> tuple[int, int]:
    return number * PART_ROWS, (number + 1) * PART_ROWS - 1


def _opened(path: str) -> closing[sqlite3.Connection]:
    db = connect(path)
    db.text_factory = lambda data: data.decode(errors="replace")
    return closing(db)


def _present(db: sqlite3.Connection, table: str) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", [table])}


def _columns(db: sqlite3.Connection, path: str, table: str) -> list[str]:
    """Return the wanted columns that a table has. It has none if it does not exist."""
    present = _present(db, table)
    if present and not {"id", "project"} <= present:
        raise MemtuiError(f"{path} has a layout that memtui does not know: '{table}' has no id or no project.")
    return [column for column in COLUMNS[table] if column in present]
