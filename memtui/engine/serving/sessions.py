"""What each conversation was given. What is served is also counted, in the log of use.

Hooks write here on every prompt, so these are small files apart from the journal, whose changes wake the app.
"""

import json
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Any, NamedTuple

from memtui.config import Folders
from memtui.errors import EXPECTED
from memtui.memory import Act
from memtui.storage.cache import Cache, from_json
from memtui.storage.database import transaction
from memtui.usage.log import UseLog

KEPT_SECONDS = 30 * 86400
NOTES = ("CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT, time REAL)", "CREATE INDEX by_time ON notes (time)")
BRIEF_WAIT_MS = 100  # what a hook fails to count is counted from the transcript


class Session(NamedTuple):
    """What one conversation has been given."""

    context: str | None = None  # the text at its start; None until it has one
    given: tuple[str, ...] = ()  # the memories that it has seen whole since then
    listening: bool = True


class ServedCount(NamedTuple):
    """How often a memory was used, and when it last was."""

    times: int = 0
    last: float = 0


class Sessions:
    """The notes that hooks keep between calls, and their way to the log of use."""

    def __init__(self, folders: Folders) -> None:
        self._notes = Cache(folders.cache, "served-1.sqlite", NOTES)
        self._data = folders.data

    def conversation(self, key: str) -> Session:
        return Session(*self.note(f"conversation {key}") or ())

    def keep_conversation(self, key: str, conversation: Session) -> None:
        self.keep({f"conversation {key}": conversation})

    def note(self, key: str) -> Any:
        """Return the value that is kept under a key, or None."""
        found = self._notes.rows("SELECT value FROM notes WHERE key = ?", key)
        return from_json(found[0][0]) if found else None

    def keep(self, notes: dict[str, Any]) -> None:
        """Store these values by key, and drop old ones."""
        now = time.time()
        with transaction(self._notes.db) as db:
            db.executemany("REPLACE INTO notes VALUES (?, ?, ?)", [(k, json.dumps(v), now) for k, v in notes.items()])
            db.execute("DELETE FROM notes WHERE time < ?", [now - KEPT_SECONDS])

    def uses(self) -> dict[str, ServedCount]:
        """Return by id how often each memory was used in any way, and when it last was."""
        # Counts only refine a ranking, so serving goes on without them.
        with suppress(*EXPECTED), closing(UseLog(self._data)) as log:
            rows = log.rows("SELECT memory, sum(count), max(last) FROM tallies GROUP BY memory")
            return {name: ServedCount(count, last) for name, count, last in rows}
        return {}

    def count_use(self, agent: str, session: str, act: Act, ids: Iterable[str]) -> None:
        with suppress(*EXPECTED), closing(UseLog(self._data)) as log:
            log.db.execute(f"PRAGMA busy_timeout = {BRIEF_WAIT_MS}")
            log.note(agent, session, act, ids)
