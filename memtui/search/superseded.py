"""Which memory replaces which. Either of the two may be the one that says so."""

import sqlite3

from memtui.memory import Memory, Status
from memtui.search.catalog import load


def succession_pairs(memories: dict[int, Memory]) -> list[tuple[int, int]]:
    """(older, newer) among these rows."""
    from memtui.markdown.links import Resolver

    resolver, rows = Resolver(memories.values()), {memory.id: row for row, memory in memories.items()}
    pairs = []
    for row, memory in memories.items():
        for predicate, target in memory.links:
            other = resolver.named(target, memory.path) if predicate.startswith("SUPERSEDE") else None
            if other and (other.id == target or other.project == memory.project):
                pairs.append((rows[other.id], row) if predicate == "SUPERSEDES" else (row, rows[other.id]))
    return pairs


def replaced(db: sqlite3.Connection) -> list[int]:
    """The rows that an active memory of the same project says that it supersedes."""
    query = "SELECT DISTINCT project FROM memories WHERE supersedes AND status = 'active'"
    projects = [load(db, "project IS ?", [project], bodies=False) for (project,) in db.execute(query).fetchall()]
    return [
        old for memories in projects for old, new in succession_pairs(memories) if memories[new].status == Status.ACTIVE
    ]
