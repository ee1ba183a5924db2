"""Keeping the history bounded. The newest version of whatever still exists always stays."""

import os
import time

from memtui.changes import trash
from memtui.changes.history.versions import Versions
from memtui.storage.state import State

DAY = 86400
PAST_BYTES = 200 * 1024 * 1024  # of replaced versions, compressed


def is_due(versions: Versions, days: int) -> bool:
    oldest = "SELECT min(replaced) FROM versions WHERE replaced IS NOT NULL"
    query = f"SELECT ({oldest}) < ?1 OR (SELECT min(missing) FROM shelves) < ?1"
    return bool(versions.db.execute(query, [time.time() - days * DAY]).fetchone()[0])


def absent(roots: list[str]) -> list[str]:
    """A shelf may be unlisted only because this run has other settings."""
    return [root for root in roots if not os.path.exists(root)]


def mark_missing(versions: Versions, roots: list[str]) -> None:
    """A shelf that stays away is forgotten after as long as any old version."""
    versions.db.executemany("UPDATE shelves SET missing = ? WHERE root = ?", [(time.time(), root) for root in roots])


def prune(versions: Versions, state: State, days: int) -> None:
    db, cutoff = versions.db, time.time() - days * DAY
    if is_due(versions, days):
        gone = "shelf IN (SELECT id FROM shelves WHERE missing < ?1)"
        versions.remove(f"replaced < ?1 OR {gone}", cutoff)
        db.execute(f"DELETE FROM keepsakes WHERE {gone}", [cutoff])
        db.execute("DELETE FROM shelves WHERE missing < ?", [cutoff])
        _follow(versions, state)
    pages, size = (db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "page_size"))
    if pages * size > PAST_BYTES:
        query = """SELECT replaced FROM (
            SELECT replaced, sum(length(data)) OVER (ORDER BY replaced DESC) AS bytes
            FROM versions JOIN texts USING (digest) WHERE replaced IS NOT NULL) WHERE bytes > ? LIMIT 1"""
        for (moment,) in db.execute(query, [PAST_BYTES]).fetchall():
            versions.remove("replaced <= ?", moment)
            _follow(versions, state)


def _follow(versions: Versions, state: State) -> None:
    """What someone else deleted stays in the trash for as long as that change is in the history."""
    lapsed = [
        item.memory.id
        for item in trash.ours(state)
        if item.change and not versions.where("id = ? AND previous IS NOT NULL", item.change)
    ]
    if lapsed:
        state.keep(trash.TRASH, dict.fromkeys(lapsed))
