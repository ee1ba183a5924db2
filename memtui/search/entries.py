"""Writing memories into the cache, in few and long statements, during which other threads can run."""

import json
import sqlite3
from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from memtui.memory import Memory
from memtui.search import words
from memtui.search.catalog import digest

_plain_columns = attrgetter(
    "id", "store", "root", "scope", "home", "project", "type", "status", "pinned", "modified", "title"
)
_to_json = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode


class Entry(NamedTuple):
    """A memory with its row of each table, short of the row's number."""

    memory: Memory
    columns: tuple[object, ...]
    contents: tuple[str, str, str]
    words: tuple[str, ...]


def entry(memory: Memory) -> Entry:
    predicates = [link.predicate for link in memory.links]
    superseded = memory.status == "superseded" or "SUPERSEDED_BY" in predicates
    return Entry(
        memory,
        (
            *_plain_columns(memory),
            int(superseded),
            int("SUPERSEDES" in predicates),
            digest(memory),
            _undated(memory).modified,
        ),
        (memory.path, _to_json(memory[:-1]), memory.body),
        words.columns(memory),
    )


def replace(db: sqlite3.Connection, old: dict[int, Memory], new: list[Entry]) -> set[str]:
    """Put new memories in the place of old ones; those that are in both keep their rows. Returns the changed ids."""
    rows = {_undated(memory): row for row, memory in old.items()}
    kept = {row: item for item in new if rows and (row := rows.get(_undated(item.memory)))}
    for row, item in kept.items():
        if item.memory.modified != old[row].modified:
            db.execute("UPDATE memories SET modified = ? WHERE row = ?", [item.memory.modified, row])
            db.execute("UPDATE contents SET fields = ? WHERE row = ?", [item.contents[1], row])
    gone = [row for row in old if row not in kept]
    words.remove(db, gone)
    for table in ("memories", "contents", "tags"):
        db.executemany(f"DELETE FROM {table} WHERE row = ?", [(row,) for row in gone])

    (last,) = db.execute("SELECT total(seq) FROM sqlite_sequence WHERE name = 'memories'").fetchone()
    added = dict(enumerate([item for item in new if not kept or _undated(item.memory) not in rows], int(last) + 1))
    insert(db, "memories", [(row, *item.columns) for row, item in added.items()])
    insert(db, "contents", [(row, *item.contents) for row, item in added.items()])
    insert(db, "tags", [(row, tag) for row, item in added.items() for tag in item.memory.tags])
    insert(db, words.TABLE, [(row, *item.words) for row, item in added.items()])
    words.note(db, [text for item in added.values() for text in item.words[:-1]])
    insert(db, "homes", list({(item.memory.home, item.memory.project) for item in new if item.memory.home}))
    return {old[row].id for row in gone} | {item.memory.id for item in added.values()}


def insert(db: sqlite3.Connection, table: str, rows: Sequence[Sequence[object]]) -> None:
    if not rows:
        return
    marks = f"({', '.join('?' * len(rows[0]))})"
    step = db.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER) // len(rows[0])
    for start in range(0, len(rows), step):
        some = rows[start : start + step]
        db.execute(f"REPLACE INTO {table} VALUES {', '.join([marks] * len(some))}", list(chain.from_iterable(some)))


def _undated(memory: Memory) -> Memory:
    """A fact inside an index has the index's time, which moves with every memory that is added."""
    return memory._replace(modified=0) if memory.kind == "index-line" else memory
