"""The word index."""

import sqlite3

from memtui.memory import Memory

SCHEMA = (
    "CREATE VIRTUAL TABLE words USING fts5(title, description, tags, body, content='', tokenize='porter unicode61')",
)


def add(db: sqlite3.Connection, memories: list[tuple[int, Memory]]) -> None:
    db.executemany(
        "INSERT INTO words (rowid, title, description, tags, body) VALUES (?, ?, ?, ?, ?)", _texts(memories)
    )


def remove(db: sqlite3.Connection, memories: list[tuple[int, Memory]]) -> None:
    db.executemany(
        "INSERT INTO words (words, rowid, title, description, tags, body) VALUES ('delete', ?, ?, ?, ?, ?)",
        _texts(memories),
    )


def _texts(memories: list[tuple[int, Memory]]) -> list[tuple[int, str, str, str, str]]:
    return [(row, m.title, m.description or "", " ".join(m.tags), m.body) for row, m in memories]
