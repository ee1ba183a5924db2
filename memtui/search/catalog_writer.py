"""Writing memories into the cache, in few and long statements, during which other threads can run."""

import json
import sqlite3
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from memtui.identity.annotations import Annotations
from memtui.identity.ids import Identity, identity_of
from memtui.memory import Link, Memory, MemoryKind, Status
from memtui.search import word_index
from memtui.search.catalog import digest, stored
from memtui.search.folding import fold
from memtui.search.list_fields import Clock, agent_of, loading_of, readable_title, size_of, stated_age

_to_json = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode


class CatalogEntry(NamedTuple):
    """A memory's row of each table, short of the row's number. Plain values pass quickly between processes."""

    identity: Identity
    home: str | None
    project: str | None
    tags: tuple[str, ...]
    columns: tuple[object, ...]
    contents: tuple[str, str, str]
    words: tuple[str, ...]

    @property
    def memory(self) -> Memory:
        return stored(self.project, *self.contents[1:])


def entry(memory: Memory, project: str | None, source: str) -> CatalogEntry:
    """Return the rows for a memory. `source` is its file, or its part of a log."""
    predicates = [link.predicate for link in memory.links]
    superseded = memory.status == Status.SUPERSEDED or "SUPERSEDED_BY" in predicates
    title, age = readable_title(memory), stated_age(memory)
    columns = (
        *(memory.id, memory.store, memory.root, memory.scope, memory.home, project, memory.type, memory.status),
        *(memory.pinned, memory.modified, memory.title, int(superseded), int("SUPERSEDES" in predicates)),
        memory.parked,
        digest(memory),
        _undated(memory).modified,
        *(memory.kind, str(loading_of(memory)), size_of(memory), agent_of(memory)),
        f"{memory.heading} {title}".lstrip(),
        " ".join(fold(f"{memory.heading} {title} {'' if title == memory.title else memory.title}")),
        *(-age.time if age.clock is Clock.INDEX else age.time, str(age.clock)),
    )
    contents = source, _to_json(memory[:-1]), memory.body
    return CatalogEntry(
        identity_of(memory), memory.home, project, memory.tags, columns, contents, word_index.columns(memory)
    )


def with_ids(found: list[CatalogEntry], ids: list[str], annotations: Annotations) -> list[CatalogEntry]:
    """Return the entries under their lasting ids, and with what we record for those."""
    pairs = list(zip(found, ids, strict=True))
    lasting = {item.identity.id: name for item, name in pairs if item.identity.id != name}
    if not lasting and annotations.by_id.keys().isdisjoint(ids):
        return found

    def revised(item: CatalogEntry, name: str) -> CatalogEntry:
        memory = item.memory
        links = tuple(Link(predicate, lasting.get(target, target)) for predicate, target in memory.links)
        annotated = annotations.applied(memory._replace(id=name, links=links))
        return item if annotated == memory else entry(annotated, item.project, item.contents[0])

    return [revised(*pair) for pair in pairs]


def replace(db: sqlite3.Connection, old: dict[int, Memory], new: list[CatalogEntry]) -> set[str]:
    """Put new memories in the place of old ones; those that are in both keep their rows. Returns the changed ids."""
    rows, kept, changed = {_undated(memory): row for row, memory in old.items()}, set(), []
    for item in new:
        if not (rows and (row := rows.get(_undated(memory := item.memory)))):
            changed.append(item)
            continue
        kept.add(row)
        if memory.modified != old[row].modified:
            db.execute("UPDATE memories SET modified = ? WHERE row = ?", [memory.modified, row])
            db.execute("UPDATE contents SET fields = ? WHERE row = ?", [item.contents[1], row])
    gone = [row for row in old if row not in kept]
    by_git = (
        "SELECT aged, clock, id, modified FROM memories WHERE row IN (SELECT value FROM json_each(?)) AND clock = ?"
    )
    committed = db.execute(by_git, [json.dumps(gone), Clock.GIT]).fetchall()
    word_index.remove(db, gone)
    for table in ("memories", "contents", "tags"):
        db.executemany(f"DELETE FROM {table} WHERE row = ?", [(row,) for row in gone])

    (last,) = db.execute("SELECT total(seq) FROM sqlite_sequence WHERE name = 'memories'").fetchone()
    added = dict(enumerate(changed, int(last) + 1))
    insert(db, "memories", [(row, *item.columns) for row, item in added.items()])
    # What git said still holds for a file that only got another index line.
    db.executemany("UPDATE memories SET aged = ?, clock = ? WHERE id = ? AND modified = ?", committed)
    insert(db, "contents", [(row, *item.contents) for row, item in added.items()])
    insert(db, "tags", [(row, tag) for row, item in added.items() for tag in item.tags])
    insert(db, word_index.TABLE, [(row, *item.words) for row, item in added.items()])
    word_index.note(db, [text for item in changed for text in item.words[:-1]])
    insert(db, "homes", list({(item.home, item.project) for item in new if item.home}))
    return {old[row].id for row in gone} | {item.identity.id for item in changed}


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
    return memory._replace(modified=0) if memory.kind == MemoryKind.INDEX_LINE else memory
