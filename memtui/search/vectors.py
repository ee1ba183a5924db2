"""Each memory's vectors, kept by its text in a file of their own: one for its opening, one for each passage."""

import re
import sqlite3
from collections.abc import Callable, Collection
from typing import TypeVar

import numpy as np

from memtui.database import transaction
from memtui.memory import Memory
from memtui.search.cache import Cache
from memtui.search.encoder import Array, Encoder, Tokens, is_topical, unit, words_of

T = TypeVar("T")
OPENING_TOKENS = 72
PASSAGE_LENGTH = 200  # characters
SCHEMA = (
    "CREATE TABLE vectors (digest BLOB PRIMARY KEY, data BLOB)",
    "CREATE TABLE signs (digest BLOB PRIMARY KEY, data BLOB)",  # a bit for each number, to shortlist by
)
_PASSAGE = re.compile(
    rf"\S(?:.{{60,{PASSAGE_LENGTH}}}?\n\n|.{{0,{PASSAGE_LENGTH}}}\Z|.{{60,{PASSAGE_LENGTH}}}(?:[.!?](?=\s)|[。\n])|.{{60,{PASSAGE_LENGTH}}}\s"
    rf"|.{{{PASSAGE_LENGTH}}})",
    re.S,
)


def heading(memory: Memory) -> list[str]:
    """Numbers in a title are dates and counters, which only words can find."""
    title = [word for word in words_of(memory.title) if word.isalpha()] if memory.title != memory.description else []
    return [*title, *([":"] if title else []), *words_of((memory.description or "")[:1000])]


def opening(encoder: Encoder, memory: Memory) -> Tokens:
    return encoder.tokens_of(heading(memory) + words_of(memory.body[:600]))[:OPENING_TOKENS]


def passages(memory: Memory) -> list[str]:
    """The body in pieces that end with a paragraph or sentence where they can; none if the opening holds it all."""
    description = memory.description or ""
    if len(memory.title) + len(description) + len(memory.body) <= PASSAGE_LENGTH:
        return []
    return _PASSAGE.findall(memory.body) + _PASSAGE.findall(description)[1:]


def embed(encoder: Encoder, memory: Memory) -> Array:
    """As bytes from -127 to 127. Only the direction of a vector matters."""
    vectors = encoder.in_context(opening(encoder, memory)).mean(0, keepdims=True)
    if pieces := passages(memory):
        topics = [encoder.tokens_of(filter(is_topical, words_of(piece))) or (0,) for piece in pieces]
        vectors = np.concatenate([vectors, encoder.out_of_context(topics)])
    scaled: Array = np.rint(vectors * (127 / np.abs(vectors).max(1, keepdims=True))).astype(np.int8)
    return scaled


def signs(vectors: Array) -> Array:
    """Rows of 64-bit numbers."""
    bits = np.packbits(vectors > 0, axis=-1)
    return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64)


class VectorStore:
    def __init__(self, folder: str, model: str) -> None:
        self._cache = Cache(folder, f"vectors-1-{model}.sqlite", SCHEMA)
        self._signs: dict[bytes, bytes] = {}

    def digests(self) -> set[bytes]:
        return self._healed(lambda db: {digest for (digest,) in db.execute("SELECT digest FROM signs")})

    def missing(self, digests: Collection[bytes]) -> list[bytes]:
        """Those without vectors. The signs of the others are in memory afterwards."""
        self._signs.update(self._read("signs", [digest for digest in digests if digest not in self._signs]))
        return [digest for digest in digests if digest not in self._signs]

    def put(self, vectors: dict[bytes, Array]) -> None:
        def write(db: sqlite3.Connection) -> None:
            with transaction(db):
                for digest, rows in vectors.items():
                    db.execute("REPLACE INTO vectors VALUES (?, ?)", [digest, rows.tobytes()])
                    db.execute("REPLACE INTO signs VALUES (?, ?)", [digest, signs(rows).tobytes()])

        self._healed(write)

    def remove(self, digests: Collection[bytes]) -> None:
        def write(db: sqlite3.Connection) -> None:
            with transaction(db):
                for table in ("vectors", "signs"):
                    db.executemany(f"DELETE FROM {table} WHERE digest = ?", [(digest,) for digest in digests])

        if digests:
            self._healed(write)

    def get(self, digests: list[bytes], dimensions: int) -> dict[bytes, Array]:
        """Unit vectors; the first of each memory is its opening."""
        found = self._read("vectors", digests)
        if any(digest in self._signs for digest in digests if digest not in found):
            self._signs = {}  # the file was deleted
        return {
            digest: unit(np.frombuffer(data, np.int8).reshape(-1, dimensions).astype(np.float32))
            for digest, data in found.items()
        }

    def nearest(self, vector: Array, digests: Collection[bytes], count: int) -> list[bytes]:
        """Roughly the nearest memories: those with a vector whose signs differ least from this one's."""
        if len(digests) <= count:
            return list(digests)
        self.missing(digests)
        known = self._signs
        held = [digest for digest in digests if digest in known]
        if len(held) <= count:
            return held
        wanted, blobs = signs(vector[None]), [known[digest] for digest in held]
        stored = np.frombuffer(b"".join(blobs), np.uint64).reshape(-1, wanted.size)
        distances = np.bitwise_count(stored ^ wanted) @ np.ones(wanted.size, np.uint16)
        starts = np.cumsum([0, *map(len, blobs[:-1])]) // wanted.nbytes
        return [held[at] for at in np.argpartition(np.minimum.reduceat(distances, starts), count)[:count]]

    def _read(self, table: str, digests: list[bytes]) -> dict[bytes, bytes]:
        def read(db: sqlite3.Connection) -> dict[bytes, bytes]:
            if table == "signs" and len(digests) > 500:  # a scan beats that many look-ups
                return dict(db.execute("SELECT digest, data FROM signs"))
            one = f"SELECT digest, data FROM {table} WHERE digest = ?"
            return dict(found for digest in digests for found in db.execute(one, [digest]))

        return self._healed(read)

    def _healed(self, use: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return use(self._cache.db)
        except sqlite3.DatabaseError as error:
            if not self._cache.discard(error):
                raise
            return use(self._cache.db)
