"""Since when each memory has been in its project, which says how many conversations could have used it."""

import os
import time
from collections import Counter

from memtui.changes.history.versions import Versions
from memtui.usage.log import UseLog

Present = dict[str, tuple[str | None, float]]  # by id, a memory's project and when it was last changed


def follow(log: UseLog, present: Present, versions: Versions) -> None:
    """Note the memories that are new, and those that are in another project now."""
    known = dict(log.rows("SELECT id, project FROM memories"))
    new = present.keys() - known.keys()
    moved = {name: project for name, (project, _) in present.items() if known.get(name, project) != project}
    if not (new or moved):
        return
    first_seen = {name: _first_seen(name, present[name][1], versions) for name in new}
    sizes = Counter(project for name, project in known.items() if name in present)
    moves = Counter((known[name], project) for name, project in moved.items())
    # Most memories of a folder that is gone went to one place: the project was renamed, and keeps its conversations.
    renamed = {(old, to) for (old, to), count in moves.items() if old and to and 2 * count > sizes[old]}
    renamed = {(old, to) for old, to in renamed if not os.path.exists(old)}
    with log.writing() as db:
        first_use = "SELECT min(coalesce(min(time), ?3), ?3) FROM events WHERE memory = ?1"
        rows = [(name, present[name][0], since) for name, since in first_seen.items()]
        db.executemany(f"INSERT OR IGNORE INTO memories VALUES (?1, ?2, ({first_use}))", rows)
        db.executemany("UPDATE conversations SET project = ?2 WHERE project = ?1", renamed)
        for name, project in moved.items():
            arrived = 0 if (known[name], project) in renamed else time.time()
            db.execute("UPDATE memories SET project = ?, born = max(born, ?) WHERE id = ?", [project, arrived, name])


def _first_seen(name: str, modified: float, versions: Versions) -> float:
    """Return when the history saw it made or, for one that is older, the earliest time known of it."""
    query = "SELECT kind, time FROM versions WHERE owner = ? ORDER BY id LIMIT 1"
    kind, first = versions.db.execute(query, [name]).fetchone() or ("found", modified)
    return float(first if kind == "created" else min(first, modified))
