"""The history's own database. A version is a whole text file, or one entry of a database."""

import hashlib
import json
import os
import sqlite3
import sys
import time
from typing import Any, NamedTuple

from memtui.config import private_file
from memtui.file_state import FileState
from memtui.identity.moved_collections import FolderMove
from memtui.memory import Collection, Word
from memtui.storage.database import naming_damage, open_data

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

NAME = "history.sqlite"
HOLDS = "the history"
OUTSIDE = "outside"  # the actor of whatever did not go through memtui
DELETED = b"deleted"  # the fingerprint of a collection that was removed whole
UNSEEN, SEEN = 1, 2
# The table `shelves` holds collections, and `keepsakes` holds restore data.
SCHEMA = """
CREATE TABLE start (time REAL);
CREATE TABLE shelves (
    id INTEGER PRIMARY KEY, store TEXT, root TEXT, shelf TEXT, fingerprint BLOB, operation INTEGER DEFAULT 0,
    missing REAL, stamps TEXT, UNIQUE (store, root));
CREATE TABLE texts (digest BLOB PRIMARY KEY, data BLOB);
CREATE TABLE versions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, shelf INTEGER, path TEXT, key TEXT, kind TEXT, time REAL, actor TEXT,
    noted REAL, news INTEGER, previous INTEGER, digest BLOB, mtime_ns INTEGER, mode INTEGER, replaced REAL);
CREATE TABLE keepsakes (shelf INTEGER, path TEXT, key TEXT, kept TEXT, PRIMARY KEY (shelf, path, key));
CREATE INDEX by_shelf ON versions (shelf);
CREATE INDEX changes ON versions (noted) WHERE kind != 'found';
CREATE INDEX past ON versions (replaced) WHERE replaced IS NOT NULL;
CREATE INDEX activity ON versions (news) WHERE news > 0
"""
Place = tuple[str, str]  # a path, and the key of a database's entry


class VersionKind(Word):
    """What a version did to its file or entry."""

    FOUND = "found"  # it was there when the history began, or what came before has been pruned
    CREATED = "created"
    EDITED = "edited"
    RENAMED = "renamed"
    DELETED = "deleted"


class Version(NamedTuple):
    """One row of the history: a state of a file, or of a database's entry."""

    id: int
    collection: int
    path: str
    key: str
    kind: str  # a `VersionKind`
    time: float
    actor: str
    noted: float  # when we learnt of it
    news: int  # UNSEEN or SEEN if it is activity, else 0
    previous: int | None
    digest: bytes | None  # None: deleted
    mtime_ns: int | None
    mode: int | None
    replaced: float | None = None
    owner: str | None = None  # the id of the memory, if the file is just one


class Versions:
    """One connection to the history. Whoever writes holds the write lock."""

    def __init__(self, folder: str) -> None:
        self.path = private_file(folder, NAME)
        self._packer = zstd.ZstdCompressor(1)  # three times as fast as zlib on short texts
        self.is_new = not os.path.getsize(self.path)
        self.db = open_data(self.path, HOLDS, [_create, _add_owners_and_moves])
        with naming_damage(self.path, HOLDS):
            self.start: float = self.db.execute("SELECT time FROM start").fetchone()[0]

    def close(self) -> None:
        self.db.close()

    def where(self, condition: str, *values: Any) -> list[Version]:
        return [Version(*row) for row in self.db.execute(f"SELECT * FROM versions WHERE {condition}", values)]

    def numbered(self, number: int | None) -> Version | None:
        return next(iter(self.where("id = ?", number)), None)

    def newest(self) -> int:
        return int(self.db.execute("SELECT coalesce(max(id), 0) FROM versions").fetchone()[0])

    def last_of(self, owner: str | None, condition: str = "1") -> Version | None:
        return next(iter(self.where(f"owner = ? AND {condition} ORDER BY id DESC LIMIT 1", owner)), None)

    @property
    def has_owners(self) -> bool:
        """Return whether versions name their memories, which those of an older history do not."""
        return bool(self.db.execute("SELECT has_owners FROM start").fetchone()[0])

    def name_owners(self, owners: dict[str, str], collection: int | None = None) -> None:
        """Give the present versions that have no owner the one that their path has now, in one collection or in all."""
        unowned = (
            "SELECT id, path FROM versions WHERE replaced IS NULL AND owner IS NULL AND digest NOT NULL AND key = ''"
        )
        found = self.db.execute(f"{unowned} AND shelf = ?", [collection]) if collection else self.db.execute(unowned)
        named = [(owners[path], number) for number, path in found if path in owners]
        self.db.executemany("UPDATE versions SET owner = ? WHERE id = ?", named)
        if not collection:
            self.db.execute("UPDATE start SET has_owners = 1")

    def unfollowed(self, moves: list[FolderMove]) -> list[FolderMove]:
        """Return the folder moves that the history has yet to follow."""
        return moves[self.db.execute("SELECT moves FROM start").fetchone()[0] :]

    def follow(self, moves: list[FolderMove]) -> None:
        """Name the new places of folders that have moved."""
        for move in self.unfollowed(moves):
            for number, root, collection in self.db.execute("SELECT id, root, shelf FROM shelves").fetchall():
                if move.path(root) != root:
                    update = "UPDATE OR IGNORE shelves SET root = ?, shelf = ?, fingerprint = NULL WHERE id = ?"
                    self.db.execute(update, [move.path(root), move.json(collection), number])
            self.db.create_function("moved", 1, move.path)
            self.db.create_function("moved_json", 1, move.json)
            self.db.execute("UPDATE versions SET path = moved(path) WHERE instr(path, ?) = 1", [move.old])
            update = (
                "UPDATE OR IGNORE keepsakes SET path = moved(path), kept = moved_json(kept) WHERE instr(path, ?) = 1"
            )
            self.db.execute(update, [move.old])
        self.db.execute("UPDATE start SET moves = ?1 WHERE moves != ?1", [len(moves)])

    def collection(self, version: Version) -> Collection:
        (collection,) = self.db.execute("SELECT shelf FROM shelves WHERE id = ?", [version.collection]).fetchone()
        return Collection(*json.loads(collection))

    def content(self, version: Version | None) -> FileState | None:
        if version is None or version.digest is None:
            return None
        return FileState(self.text(version.digest), version.mtime_ns, version.mode)

    def text(self, digest: bytes) -> bytes:
        (data,) = self.db.execute("SELECT data FROM texts WHERE digest = ?", [digest]).fetchone()
        return zstd.decompress(data)

    def keep_text(self, data: bytes) -> bytes:
        """Store a text once, and return its digest."""
        digest = digest_of(data)
        packed = self._packer.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)
        self.db.execute("INSERT OR IGNORE INTO texts VALUES (?, ?)", [digest, packed])
        return digest

    def add(self, version: Version) -> Version:
        insert = "INSERT INTO versions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        return Version(self.db.execute(insert, version[1:]).lastrowid or 0, *version[1:])

    def replace(self, version: Version, moment: float) -> None:
        """Record that a version stopped being the newest at this moment."""
        self.db.execute("UPDATE versions SET replaced = ? WHERE id = ?", [moment, version.id])

    def remove(self, condition: str, *values: Any) -> None:
        """Delete the versions that meet an SQL condition.

        A version that loses the one before it is where its history now starts.
        """
        self.db.execute(f"DELETE FROM versions WHERE {condition}", values)
        orphaned = "previous IS NOT NULL AND previous NOT IN (SELECT id FROM versions)"
        self.db.execute(f"DELETE FROM versions WHERE kind = 'deleted' AND {orphaned}")
        self.db.execute(f"UPDATE versions SET kind = 'found', news = 0 WHERE kind != 'created' AND {orphaned}")
        self.db.execute(f"UPDATE versions SET previous = NULL WHERE {orphaned}")
        self.db.execute("DELETE FROM texts WHERE digest NOT IN (SELECT digest FROM versions WHERE digest NOT NULL)")


def _create(db: sqlite3.Connection) -> None:
    for statement in SCHEMA.split(";"):
        db.execute(statement)
    db.execute("INSERT INTO start VALUES (?)", [time.time()])


def _add_owners_and_moves(db: sqlite3.Connection) -> None:
    db.execute("ALTER TABLE shelves ADD mount TEXT")
    db.execute("ALTER TABLE start ADD moves INTEGER DEFAULT 0")  # how many it has followed
    db.execute("ALTER TABLE start ADD pruned REAL DEFAULT 0")  # what was replaced before then has been looked at
    db.execute("CREATE INDEX heads ON versions (shelf, path, key) WHERE replaced IS NULL")
    db.execute("ALTER TABLE versions ADD owner TEXT")
    db.execute("ALTER TABLE start ADD has_owners INTEGER DEFAULT 0")
    db.execute("CREATE INDEX by_owner ON versions (owner) WHERE owner IS NOT NULL")


def digest_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]
