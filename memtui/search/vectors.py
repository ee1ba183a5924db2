"""Each memory's vectors, kept by its text in a file of their own: one for its opening, one for each passage."""

import math
import re
import sqlite3
from collections.abc import Callable, Collection
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from memtui.memory import Memory
from memtui.search import catalog
from memtui.search.encoder import Array, Encoder, Reader, Tokens, is_topical, unit, words_of
from memtui.search.language_detection import sample_of
from memtui.storage.cache import Cache
from memtui.storage.database import transaction

T = TypeVar("T")
OPENING_TOKENS = 72
KEPT_TOKENS = 40  # of those that tell something; two memories then fill a page
FEWEST_TOKENS = 3  # a text that tells the model less is a little like everything
PASSAGE_LENGTH = 200  # characters
SCHEMA = (
    "CREATE TABLE vectors (digest BLOB PRIMARY KEY, data BLOB)",
    "CREATE TABLE signs (digest BLOB PRIMARY KEY, data BLOB)",  # a bit for each number, to shortlist by
    "CREATE TABLE tokens (digest BLOB PRIMARY KEY, data BLOB)",  # four bits for each number
)
TABLES = ("vectors", "signs", "tokens")
_PASSAGE = re.compile(
    rf"\S(?:.{{60,{PASSAGE_LENGTH}}}?\n\n|.{{0,{PASSAGE_LENGTH}}}\Z|.{{60,{PASSAGE_LENGTH}}}(?:[.!?](?=\s)|[。\n])|.{{60,{PASSAGE_LENGTH}}}\s"
    rf"|.{{{PASSAGE_LENGTH}}})",
    re.S,
)


def heading(memory: Memory, read: Reader = words_of) -> list[str]:
    """Numbers in a title are dates and counters, which only words can find."""
    title = [word for word in read(memory.title) if word.isalpha()] if memory.title != memory.description else []
    return [*title, *([":"] if title else []), *read((memory.description or "")[:1000])]


def opening(encoder: Encoder, memory: Memory, read: Reader) -> tuple[Tokens, list[bool]]:
    """Its first tokens, and whether each belongs to a word that tells the model something."""
    words = heading(memory, read) + read(memory.body[:600])
    telling = [is_topical(word) for word in words for _ in encoder.tokens(word)]
    return encoder.tokens_of(words)[:OPENING_TOKENS], telling[:OPENING_TOKENS]


def passages(memory: Memory) -> list[str]:
    """The body in pieces that end with a paragraph or sentence where they can; none if the opening holds it all."""
    description = memory.description or ""
    if len(memory.title) + len(description) + len(memory.body) <= PASSAGE_LENGTH:
        return []
    return _PASSAGE.findall(memory.body) + _PASSAGE.findall(description)[1:]


class Embedding(NamedTuple):
    vectors: Array  # as bytes from -127 to 127; only the direction of a vector matters
    tokens: Array  # of its opening, two numbers to a byte


def embed(encoder: Encoder, memory: Memory) -> Embedding:
    read = encoder.reader(sample_of(memory))
    first, telling = opening(encoder, memory, read)
    tokens = encoder.in_context(first)
    vectors = tokens.mean(0, keepdims=True)
    if read is not words_of and sum(telling) < FEWEST_TOKENS:
        vectors = unlike_any(memory, vectors.shape[1])
    if pieces := passages(memory):
        topics = [encoder.tokens_of(filter(is_topical, read(piece))) or (0,) for piece in pieces]
        vectors = np.concatenate([vectors, encoder.out_of_context(topics)])
    kept = unit(tokens[[True, *telling, False]][:KEPT_TOKENS])
    halves = (np.rint(kept * _steps(kept.shape[1])).clip(-7, 7) + 8).astype(np.uint8).reshape(len(kept), 2, -1)
    return Embedding(_as_bytes(vectors), halves[:, 0] << 4 | halves[:, 1])


def without_tokens(vectors: Array) -> Embedding:
    return Embedding(_as_bytes(vectors), np.zeros(0, np.uint8))


def unlike_any(memory: Memory, dimensions: int) -> Array:
    """Return one vector in a random direction, which is near to no other."""
    return np.random.default_rng(list(catalog.digest(memory))).standard_normal((1, dimensions))


def _as_bytes(vectors: Array) -> Array:
    scaled: Array = np.rint(vectors * (127 / np.maximum(np.abs(vectors).max(1, keepdims=True), 1e-9)))
    return scaled.astype(np.int8)


def _steps(dimensions: int) -> float:
    """How finely four bits divide a unit vector's numbers, so that only about one in a hundred is clipped."""
    return 2.65 * math.sqrt(dimensions)


def signs(vectors: Array) -> Array:
    """Rows of 64-bit numbers."""
    bits = np.packbits(vectors > 0, axis=-1)
    return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64)


class Stack(NamedTuple):
    """The vectors of several memories in one array, since NumPy is slow on many small ones."""

    rows: Array
    places: dict[bytes, slice]

    def each(self) -> dict[bytes, Array]:
        return {digest: self.rows[place] for digest, place in self.places.items()}


class SignMatrix(NamedTuple):
    """The signs of some memories, laid out for one quick pass."""

    asked: Collection[bytes]
    missing: list[bytes]
    held: list[bytes]
    signs: Array  # a column for each vector
    starts: Array  # each memory's first column


class VectorStore:
    def __init__(self, folder: str, model: str) -> None:
        self._cache = Cache(folder, f"vectors-3-{model}.sqlite", SCHEMA)
        self._signs: dict[bytes, bytes] = {}
        self._last: SignMatrix | None = None

    def digests(self) -> set[bytes]:
        return {digest for (digest,) in self._cache.rows("SELECT digest FROM signs")}

    def layout(self, digests: Collection[bytes], dimensions: int) -> SignMatrix:
        """Made again only for another collection of digests, or when more of their vectors exist."""
        known, last = self._signs, self._last
        if last and last.asked is digests and not self._read("signs", last.missing):
            return last
        known.update(self._read("signs", [digest for digest in digests if digest not in known]))
        held = [digest for digest in digests if digest in known]
        blobs, words = [known[digest] for digest in held], -(-dimensions // 64)
        stored = np.frombuffer(b"".join(blobs), np.uint64).reshape(-1, words).T.copy()
        starts = np.cumsum([0, *map(len, blobs[:-1])]) // (8 * words)
        self._last = made = SignMatrix(
            digests, [digest for digest in digests if digest not in known], held, stored, starts
        )
        return made

    def put(self, made: dict[bytes, Embedding]) -> None:
        def write(db: sqlite3.Connection) -> None:
            with transaction(db):
                for digest, (vectors, tokens) in made.items():
                    for table, data in zip(TABLES, (vectors, signs(vectors), tokens), strict=True):
                        db.execute(f"REPLACE INTO {table} VALUES (?, ?)", [digest, data.tobytes()])

        self._with_rebuild(write)

    def remove(self, digests: Collection[bytes]) -> None:
        def write(db: sqlite3.Connection) -> None:
            with transaction(db):
                for table in TABLES:
                    db.executemany(f"DELETE FROM {table} WHERE digest = ?", [(digest,) for digest in digests])

        if digests:
            self._with_rebuild(write)

    def get(self, digests: list[bytes], dimensions: int) -> Stack:
        """The first of each memory's vectors is its opening. They are not of unit length."""
        stack = self._stack("vectors", digests, dimensions)
        if any(digest in self._signs for digest in digests if digest not in stack.places):
            self._signs, self._last = {}, None  # the file was deleted
        return stack._replace(rows=stack.rows.view(np.int8).astype(np.float32))

    def tokens(self, digests: list[bytes], dimensions: int) -> Stack:
        """Unit vectors for the tokens of each opening."""
        packed, places = self._stack("tokens", digests, dimensions // 2)
        return Stack((np.hstack([packed >> 4, packed & 15]) - np.float32(8)) / _steps(dimensions), places)

    def nearest(self, vector: Array, digests: Collection[bytes], count: int) -> list[bytes]:
        """Roughly the nearest memories: those with a vector whose signs differ least from this one's."""
        layout = self.layout(digests, len(vector))
        if len(layout.held) <= count:
            return layout.held
        distances = np.zeros(layout.signs.shape[1], np.uint16)
        for stored, wanted in zip(layout.signs, signs(vector[None])[0], strict=True):
            distances += np.bitwise_count(stored ^ wanted)
        return [layout.held[at] for at in np.argpartition(np.minimum.reduceat(distances, layout.starts), count)[:count]]

    def _stack(self, table: str, digests: list[bytes], width: int) -> Stack:
        found = self._read(table, digests)
        ends = pairwise(accumulate((len(data) // width for data in found.values()), initial=0))
        rows = np.frombuffer(b"".join(found.values()), np.uint8).reshape(-1, width)
        return Stack(rows, {digest: slice(*span) for digest, span in zip(found, ends, strict=True)})

    def _read(self, table: str, digests: list[bytes]) -> dict[bytes, bytes]:
        def read(db: sqlite3.Connection) -> dict[bytes, bytes]:
            if table == "signs" and len(digests) > 500:  # a scan beats that many look-ups
                return dict(db.execute("SELECT digest, data FROM signs"))
            one = f"SELECT digest, data FROM {table} WHERE digest = ?"
            return dict(found for digest in digests for found in db.execute(one, [digest]))

        return self._with_rebuild(read)

    def _with_rebuild(self, use: Callable[[sqlite3.Connection], T]) -> T:
        return self._cache.retrying(lambda: use(self._cache.db))
