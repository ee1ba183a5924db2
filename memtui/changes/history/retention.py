"""Keeping the history and the journal bounded. The last copy of anything always stays, and so does the trash."""

import json
import time

from memtui.changes.history.versions import Versions
from memtui.storage.database import transaction
from memtui.storage.state import State

DAY = 86400
PAST_BYTES = 200 * 1024 * 1024  # of replaced versions, compressed
VERSIONS_PER_FILE = 500
OPERATIONS = 2000
JOURNAL_BYTES = 50 * 1024 * 1024
LATEST_OPERATIONS = 20  # they stay whatever their size
DROPPED_AT_ONCE = 3  # a journal from before these limits shrinks only as new operations come
SIZE_CHECK_EVERY = 100  # versions

# A deleted file's last version is the one before its deletion.
OLD = "replaced IS NOT NULL AND kind != 'deleted' AND id NOT IN (SELECT previous FROM versions WHERE {})".format(
    "kind = 'deleted' AND previous IS NOT NULL"
)


def is_due(versions: Versions, days: int) -> bool:
    """Return whether a version has lapsed since the last pruning."""
    query = "SELECT 1 FROM versions WHERE replaced >= (SELECT pruned FROM start) AND replaced < ? LIMIT 1"
    return bool(versions.db.execute(query, [time.time() - days * DAY]).fetchone())


def prune(versions: Versions, days: int, before: int) -> None:
    """Drop old versions by age, number and size. `before` is the newest version's number before the latest scan."""
    db = versions.db
    if is_due(versions, days):
        cutoff = time.time() - days * DAY
        versions.remove(f"replaced < ? AND {OLD}", cutoff)
        db.execute("UPDATE start SET pruned = ?", [cutoff])
    pages, free, size = (db.execute(f"PRAGMA {n}").fetchone()[0] for n in ("page_count", "freelist_count", "page_size"))
    if (pages - free) * size > PAST_BYTES or before // SIZE_CHECK_EVERY != versions.newest() // SIZE_CHECK_EVERY:
        # Ordered by what the file's newer versions take already, so that one busy file pushes out only its own past.
        query = f"""SELECT id FROM (
            SELECT id, later, sum(size) OVER (ORDER BY own, id DESC) AS total FROM (
                SELECT id, length(data) AS size, sum(length(data)) OVER file AS own, count(*) OVER file AS later
                FROM versions JOIN texts USING (digest) WHERE {OLD}
                WINDOW file AS (PARTITION BY shelf, path, key ORDER BY id DESC)))
            WHERE total > ? OR later > ?"""
        if surplus := [number for (number,) in db.execute(query, [PAST_BYTES, VERSIONS_PER_FILE])]:
            versions.remove("id IN (SELECT value FROM json_each(?))", json.dumps(surplus))


def prune_journal(state: State) -> None:
    """Drop the oldest operations past the limits. Call it once the history has read them."""
    query = """SELECT id FROM (
        SELECT id, count(*) OVER newest AS later, sum(size) OVER newest AS total FROM operations WHERE finished
        WINDOW newest AS (ORDER BY id DESC)) WHERE later > ? OR (later > ? AND total > ?) ORDER BY id LIMIT ?"""
    if surplus := state.db.execute(query, [OPERATIONS, LATEST_OPERATIONS, JOURNAL_BYTES, DROPPED_AT_ONCE]).fetchall():
        with transaction(state.db) as db:
            db.executemany("DELETE FROM edits WHERE operation = ?", surplus)
            db.executemany("DELETE FROM operations WHERE id = ?", surplus)
