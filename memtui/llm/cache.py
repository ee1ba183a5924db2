"""Answers by the content of their questions. The file may be deleted or damaged at any time."""

import hashlib
import json
import threading
from contextlib import suppress
from typing import Any

from memtui.errors import EXPECTED
from memtui.storage.cache import Cache

KEPT = 20_000
SCHEMA = ("CREATE TABLE IF NOT EXISTS answers (question TEXT PRIMARY KEY, answer TEXT)",)


class AnswerCache:
    """The cache of a model's answers. A run goes on without it when it is busy, full or read-only."""

    def __init__(self, folder: str) -> None:
        self._cache = Cache(folder, "answers.sqlite", SCHEMA)
        self._lock = threading.Lock()  # creating the file closes a descriptor, which drops other threads' SQLite locks

    def get(self, question: Any) -> str | None:
        with self._lock, suppress(*EXPECTED):
            for (answer,) in self._cache.rows("SELECT answer FROM answers WHERE question = ?", _digest(question)):
                return str(answer)
        return None

    def put(self, question: Any, answer: str) -> None:
        with self._lock, suppress(*EXPECTED):
            self._cache.rows("REPLACE INTO answers VALUES (?, ?)", _digest(question), answer)
            self._cache.rows("DELETE FROM answers WHERE rowid <= last_insert_rowid() - ?", KEPT)


def _digest(question: Any) -> str:
    return hashlib.sha256(json.dumps(question, sort_keys=True).encode()).hexdigest()
