"""Answers by the content of their questions. The file may be deleted or damaged at any time."""

import hashlib
import json
import os
import sqlite3
from contextlib import closing, suppress
from typing import Any

KEPT = 20_000


class AnswerCache:
    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, "answers.sqlite")

    def get(self, question: Any) -> str | None:
        rows = self._run(("SELECT answer FROM answers WHERE question = ?", (_digest(question),)))
        return str(rows[0][0]) if rows else None

    def put(self, question: Any, answer: str) -> None:
        self._run(
            ("REPLACE INTO answers VALUES (?, ?)", (_digest(question), answer)),
            ("DELETE FROM answers WHERE rowid <= last_insert_rowid() - ?", (KEPT,)),
        )

    def _run(self, *statements: tuple[str, tuple[Any, ...]]) -> list[Any]:
        try:
            os.makedirs(os.path.dirname(self._path), mode=0o700, exist_ok=True)
            # Exclusive, because closing a second descriptor would drop another thread's SQLite lock.
            with suppress(FileExistsError):
                os.close(os.open(self._path, os.O_CREAT | os.O_EXCL, 0o600))
            with closing(sqlite3.connect(self._path)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS answers (question TEXT PRIMARY KEY, answer TEXT)")
                return [row for statement in statements for row in database.execute(*statement)]
        except (OSError, sqlite3.OperationalError):  # busy, full or read-only: go on without it
            return []
        except sqlite3.DatabaseError:
            with suppress(OSError):
                os.remove(self._path)
            return []


def _digest(question: Any) -> str:
    return hashlib.sha256(json.dumps(question, sort_keys=True).encode()).hexdigest()
