"""The database of use. It holds ids, times and projects' folders, and none of a memory's or a conversation's text."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from memtui.config import private_file
from memtui.memory import STRENGTHS, Act, Author, short_id
from memtui.storage.database import connect, naming_damage, open_data, transaction
from memtui.text import readable

NAME = "use.sqlite"
HOLDS = "the counts of use"
FORMER = "recalls-1.sqlite"  # where releases up to 0.5 counted recalls
MOST_CONVERSATIONS, MOST_EVENTS = 20_000, 200_000
FOLD_MARGIN = 0.05  # the further share of conversations that a fold drops, so that the next is not due at once
LAG_SECONDS = 60  # a transcript notes a recall a moment after the former count did
SCHEMA = """
CREATE TABLE horizon (time REAL);
CREATE TABLE conversations (
    number INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT, id TEXT, project TEXT, started REAL, modified REAL,
    UNIQUE (agent, id));
CREATE TABLE transcripts (
    agent TEXT, key TEXT, stamp TEXT, place TEXT, folder TEXT, modified REAL,
    PRIMARY KEY (agent, key)) WITHOUT ROWID;
CREATE TABLE events (
    memory TEXT, act TEXT, record TEXT, conversation INTEGER, time REAL, file TEXT,
    PRIMARY KEY (memory, act, record)) WITHOUT ROWID;
CREATE TABLE authors (version INTEGER PRIMARY KEY, noted REAL, memory TEXT, record TEXT);
CREATE TABLE tallies (
    memory TEXT, act TEXT, count INTEGER, last REAL, earlier INTEGER DEFAULT 0, earlier_last REAL DEFAULT 0,
    PRIMARY KEY (memory, act)) WITHOUT ROWID;
CREATE TABLE memories (id TEXT PRIMARY KEY, project TEXT, born REAL) WITHOUT ROWID
"""
# Of two conversations with one record, the one that began first is the original, and the other its fork.
ADD_EVENT = """INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET conversation = excluded.conversation
    WHERE (SELECT started, modified FROM conversations WHERE number = excluded.conversation)
        < (SELECT started, modified FROM conversations WHERE number = events.conversation)"""
# For each conversation that counts, its first and last use. A read that only precedes a write of the file is none.
USES = f"""WITH own AS (SELECT conversation, file, time FROM events WHERE memory = ?1 AND act = ?2),
    writes AS (SELECT conversation, memory AS file, max(time) AS written FROM events
        WHERE ?2 = '{Act.OPENED}' AND memory IN (SELECT file FROM own) AND act = '{Act.WRITTEN}' GROUP BY 1, 2)
    SELECT conversation, min(time), max(time) FROM own LEFT JOIN writes USING (conversation, file)
    WHERE written IS NULL OR written < time GROUP BY conversation"""


class LoggedUse(NamedTuple):
    """One row of `events`: what a conversation did with a memory."""

    memory: str  # an id; for a write to a file of many memories, the same as `file`
    act: Act
    record: str
    conversation: int
    time: float
    file: str  # the id of a file's only memory, else a digest of its path


class Tally(NamedTuple):
    """How many conversations used a memory in one way, and when the last did."""

    conversations: int = 0
    last: float = 0


class UseLog:
    """One connection to the database of use.

    A conversation whose `project` is null was reported by a hook, and has not been read.

    Adding an event twice changes nothing, so several processes may read the same transcript.
    """

    def __init__(self, folder: str) -> None:
        self.path, former = private_file(folder, NAME), os.path.join(folder, FORMER)
        is_new = not os.path.getsize(self.path)
        self.db = open_data(self.path, HOLDS, [lambda db: _create(db, former)])
        self.db.execute("PRAGMA synchronous = NORMAL")
        with suppress(sqlite3.OperationalError):  # another process is just doing the same
            self.db.execute("PRAGMA journal_mode = WAL")
        for suffix in ("", "-wal", "-shm") if is_new else ():
            with suppress(OSError):
                os.remove(former + suffix)

    def close(self) -> None:
        self.db.close()

    def rows(self, query: str, *values: object) -> list[Any]:
        with naming_damage(self.path, HOLDS):
            return self.db.execute(query, values).fetchall()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with naming_damage(self.path, HOLDS), transaction(self.db) as db:
            yield db

    @property
    def horizon(self) -> float:
        """The conversations that began by this time are in the tallies for good, and are never read again."""
        return float(self.rows("SELECT time FROM horizon")[0][0])

    def mark(self) -> object:
        """Return a value that differs once a conversation was read, a memory was used, or one proved older."""
        parts = ("count(project) FROM conversations", "total(count) FROM tallies", "total(born) FROM memories")
        return [self.rows(f"SELECT {part}") for part in parts]

    def tallies(self, memory: str | None = None) -> dict[tuple[str, str], Tally]:
        """Return by id and act the tallies of one memory, or of all."""
        query = "SELECT memory, act, count, last FROM tallies WHERE count"
        rows = self.rows(f"{query} AND memory = ?", memory) if memory else self.rows(query)
        return {(name, act): Tally(count, last) for name, act, count, last in rows}

    def author(self, version: int, noted: float) -> Author | None:
        """Return who wrote a version. A history that starts afresh uses its numbers again, so its time must fit."""
        query = """SELECT agent, id FROM authors JOIN events USING (memory, record)
            JOIN conversations ON number = conversation WHERE version = ? AND noted = ? AND act = ?"""
        return next((Author(*row) for row in self.rows(query, version, noted, Act.WRITTEN)), None)

    def note(self, agent: str, conversation: str, act: Act, ids: Iterable[str]) -> None:
        """Count what we have just served ourselves."""
        conversation = readable(conversation)
        now, record = time.time(), short_id(agent, conversation)
        with self.writing():
            number = self.conversation(agent, conversation, None, now, now)
            self.add([LoggedUse(name, act, record, number, now, name) for name in ids])

    def conversation(self, agent: str, name: str, project: str | None, started: float, modified: float) -> int:
        """Return the number of a conversation, which is added if it is new."""
        values = [agent, name, project, started, modified]
        self.db.execute(
            """INSERT INTO conversations VALUES (NULL, ?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET
            started = iif(project IS NULL AND ?3 NOT NULL, ?4, min(started, ?4)), project = coalesce(project, ?3)""",
            values,
        )
        return int(self.rows("SELECT number FROM conversations WHERE agent = ? AND id = ?", agent, name)[0][0])

    def add(self, events: list[LoggedUse], concerned: Iterable[str] = ()) -> None:
        """Add events, within `writing`, and count anew for their memories and for the `concerned` ids."""
        self.db.executemany(ADD_EVENT, events)
        moments = [(event.memory, event.time) for event in events]
        self.db.executemany("UPDATE memories SET born = ?2 WHERE id = ?1 AND born > ?2", moments)
        touched = {(event.memory, event.act if event.act in STRENGTHS else Act.OPENED) for event in events}
        for memory, act in touched | {(name, Act.OPENED) for name in concerned}:
            if (tally := self._counted(memory, act, self.rows(USES, memory, act))).conversations:
                keep = "INSERT INTO tallies VALUES (?, ?, ?, ?, 0, 0) ON CONFLICT DO UPDATE SET count = ?3, last = ?4"
                self.db.execute(keep, [memory, act, *tally])
            else:
                self.db.execute("DELETE FROM tallies WHERE memory = ? AND act = ?", [memory, act])

    def _counted(self, memory: str, act: str, uses: list[tuple[int, float, float]]) -> Tally:
        """Return the tally of these uses and the earlier count, which has those of its time in it already."""
        found = self.rows("SELECT earlier, earlier_last FROM tallies WHERE memory = ? AND act = ?", memory, act)
        earlier, until = found[0] if found else (0, 0)
        known = sum(first <= until + LAG_SECONDS for _, first, _ in uses)
        return Tally(max(earlier, known) + len(uses) - known, max([until, *(last for *_, last in uses)]))

    def fold(self) -> None:
        """Keep the size bounded: of the oldest conversations, only their part of the tallies stays."""
        ((conversations, events),) = self.rows("SELECT count(*), (SELECT count(*) FROM events) FROM conversations")
        excess = max(1 - MOST_CONVERSATIONS / max(conversations, 1), 1 - MOST_EVENTS / max(events, 1))
        if excess <= 0:
            return
        with self.writing() as db:
            oldest = "SELECT max(started) FROM (SELECT started FROM conversations ORDER BY 1 LIMIT ?)"
            ((horizon,),) = self.rows(oldest, int(conversations * (excess + FOLD_MARGIN)) or 1)
            old = "SELECT number FROM conversations WHERE started <= ?"
            numbers = {number for (number,) in self.rows(old, horizon)}
            for memory, act in self.rows("SELECT memory, act FROM tallies"):
                uses = [use for use in self.rows(USES, memory, act) if use[0] in numbers]
                keep = "UPDATE tallies SET earlier = ?, earlier_last = ? WHERE memory = ? AND act = ?"
                db.execute(keep, [*self._counted(memory, act, uses), memory, act])
            db.execute(f"DELETE FROM events WHERE conversation IN ({old})", [horizon])
            db.execute("DELETE FROM authors WHERE (memory, record) NOT IN (SELECT memory, record FROM events)")
            db.execute("DELETE FROM conversations WHERE started <= ?", [horizon])
            db.execute("DELETE FROM transcripts WHERE modified <= ?", [horizon])
            db.execute("UPDATE horizon SET time = max(time, ?)", [horizon])

    def forget(self, ids: Iterable[str]) -> None:
        """Remove all that is known of these memories."""
        names = [(name,) for name in ids]
        with self.writing() as db:
            for table in ("events", "authors", "tallies"):
                db.executemany(f"DELETE FROM {table} WHERE memory = ?", names)
            db.executemany("DELETE FROM memories WHERE id = ?", names)


def _create(db: sqlite3.Connection, former: str) -> None:
    for statement in SCHEMA.split(";"):
        db.execute(statement)
    db.execute("INSERT INTO horizon VALUES (0)")
    with suppress(sqlite3.DatabaseError), closing(connect(former)) as old:  # there is none, or it is damaged
        counts = [(Act.RECALLED, *row) for row in old.execute("SELECT id, count, last FROM uses")]
        db.executemany("INSERT INTO tallies VALUES (?2, ?1, ?3, ?4, ?3, ?4)", counts)
