"""The meaning of memories: making their vectors, and finding those that are alike."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from memtui.memory import Memory
from memtui.search import vectors
from memtui.search.catalog import Catalog, digest
from memtui.search.encoder import Array, Encoder, unit
from memtui.search.filters import Condition
from memtui.search.model_files import ModelFiles
from memtui.search.selection import NO_LOGS

SHORTLIST = 150
HANDFUL = 8  # missing vectors that a search makes itself
BATCH = 16
NEAREST, SAMPLE = 20, 30  # memories: those that a prompt is compared with, and those that show the usual cosine
SIMILAR = 0.35  # a cosine
WORKERS = min(os.cpu_count() or 1, 4)


class Pool(NamedTuple):
    """The memories that a search may find."""

    rows: dict[bytes, list[int]]  # by the digest of their text
    digests: dict[int, bytes]


class SemanticIndex(ABC):
    def __init__(self, catalog: Catalog, model: str) -> None:
        """`model` changes when the model does, so that the vectors of two never meet."""
        self.catalog = catalog
        self.store = vectors.VectorStore(catalog.cache.folder, model)
        self.backlog = 0  # memories that the last search could find only by words
        self._last_pool: tuple[object, Pool] | None = None

    @property
    @abstractmethod
    def dimensions(self) -> int: ...

    @abstractmethod
    def question(self, text: str) -> Array | None:
        """Return the unit vector of a query or a prompt, or None if the model can make nothing of it."""

    @abstractmethod
    def _embeddings(self, memories: list[Memory], workers: int) -> dict[bytes, vectors.Embedding]:
        """Return them by digest, for those of the memories that the model may read."""

    def takes(self, query: str, project: str | None) -> bool:
        """Return whether the model may be given a query, as it was typed, about this project."""
        return True

    def embed(
        self, progress: Callable[[int, int], None] | None, cancelled: Callable[[], bool], background: bool
    ) -> None:
        while True:  # until none is missing, since memories may change meanwhile, or the file be deleted
            stored, rows = self.store.digests(), self._pool(Condition("1", [])).rows
            if not (missing := [rows[text][0] for text in rows if text not in stored]):
                return self.store.remove(stored.difference(rows))
            made = 0
            for start in range(0, len(missing), BATCH):
                if cancelled():
                    return None
                memories = list(self.catalog.at(missing[start : start + BATCH]).values())
                made += len(self._make(memories, 1 if background else WORKERS).keys() & rows.keys())
                if progress:
                    progress(min(start + BATCH, len(missing)), len(missing))
            if not made:
                return None

    def vectors(self, memories: list[Memory]) -> Array:
        """One for each memory: its opening, and in a long one the rest as well."""
        size, digests = self.dimensions, [digest(memory) for memory in memories]
        whole = np.zeros((len(memories), size), np.float32)
        for start in range(0, len(memories), SHORTLIST):
            batch = range(start, min(start + SHORTLIST, len(memories)))
            held = self.store.get(digests[start : batch.stop], size).each()
            held |= self._make([memories[at] for at in batch if digests[at] not in held], WORKERS)
            for at in batch:
                whole[at] = _whole(held[digests[at]] if digests[at] in held else vectors.unlike_any(memories[at], size))
        return whole

    def similar(self, memory: Memory, within: Condition) -> dict[int, float] | None:
        """Return cosines by row, or None for a memory that the model may not read."""
        rows, (vector,) = self._pool(within).rows, self.vectors([memory])
        held = self.store.get(self.store.nearest(vector, rows, SHORTLIST // 2), len(vector)).each()
        cosines = {row: float(_whole(held[text]) @ vector) for text in held for row in rows[text]}
        return {row: cosines[row] for row in sorted(cosines, key=lambda row: -cosines[row]) if cosines[row] >= SIMILAR}

    def nearness(self, text: str, within: Condition, rows: list[int]) -> dict[int, float]:
        """For these rows and the nearest others, return by how much their cosine with a text exceeds the usual one."""
        vector = self.question_within(text, within)
        if vector is None:
            return {}
        pool = self.ready(within)
        wanted = {
            *self.store.nearest(vector, pool.rows, NEAREST),
            *(pool.digests[r] for r in rows if r in pool.digests),
        }
        sample = sorted(pool.rows)[:SAMPLE]  # digests are as good as random
        held = self.store.get(list(wanted.union(sample)), len(vector)).each()
        cosines = {digest: float(_whole(own) @ vector) for digest, own in held.items()}
        usual = [cosines[digest] for digest in sample if digest in cosines]
        mean = sum(usual) / (len(usual) + 5)  # a few memories prove little
        return {row: cosines[digest] - mean for digest in wanted & cosines.keys() for row in pool.rows[digest]}

    def question_within(self, text: str, within: Condition) -> Array | None:
        """Return a text's vector, or None. The model is not given a text for which it could find nothing."""
        return self.question(text) if self._pool(within).rows else None

    def ready(self, within: Condition) -> Pool:
        """What a search may find, with its missing vectors made if they are few."""
        pool = self._pool(within)
        missing = [pool.rows[text][0] for text in self.store.layout(pool.rows, self.dimensions).missing]
        self.backlog = len(missing) if len(missing) > HANDFUL else 0
        if not self.backlog:
            self._make(list(self.catalog.at(missing).values()), WORKERS)
        return pool

    def _pool(self, within: Condition) -> Pool:
        """Most searches cover the same memories as the one before."""
        asked, last = (within, self.catalog.cache.version()), self._last_pool
        if last and last[0] == asked:
            return last[1]
        pool = Pool({}, self._digests(within))
        for row, text in pool.digests.items():
            pool.rows.setdefault(text, []).append(row)
        self._last_pool = asked, pool
        return pool

    def _digests(self, within: Condition) -> dict[int, bytes]:
        """Return them by row, for the memories that can have vectors."""
        query = f"SELECT row, digest FROM memories WHERE {NO_LOGS} AND {within.sql}"
        return dict(self.catalog.cache.db.execute(query, within.values))

    def _make(self, memories: list[Memory], workers: int) -> dict[bytes, Array]:
        if not memories:
            return {}
        made = self._embeddings(memories, workers)
        self.store.put(made)
        return {text: own.vectors.astype(np.float32) for text, own in made.items()}


class LocalSemanticIndex(SemanticIndex):
    """Meaning from a model that runs in this process."""

    def __init__(self, catalog: Catalog, files: ModelFiles) -> None:
        super().__init__(catalog, files.identity)
        self.files = files

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.files)

    def load(self) -> Encoder:
        """Raises if the model is broken."""
        return self.encoder

    @property
    def dimensions(self) -> int:
        return int(self.encoder.dimensions)

    def question(self, text: str) -> Array | None:
        words = self.encoder.question(text)
        return unit(self.encoder.in_context(self.encoder.tokens_of(words)[:128]).mean(0)) if words else None

    def _embeddings(self, memories: list[Memory], workers: int) -> dict[bytes, vectors.Embedding]:
        with ThreadPoolExecutor(workers) as pool:
            made = pool.map(partial(vectors.embed, self.encoder), memories)
            return dict(zip(map(digest, memories), made, strict=True))


def _whole(own: Array) -> Array:
    own = unit(own)
    return unit(own[0] + own[1:].sum(0) / (len(own) + 2))
