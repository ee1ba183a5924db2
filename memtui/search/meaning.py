"""The meaning of memories: making their vectors, and finding those that are alike."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import NamedTuple

import numpy as np

from memtui.memory import Memory
from memtui.search import vectors
from memtui.search.catalog import Catalog, digest
from memtui.search.encoder import Array, Encoder, unit
from memtui.search.filters import Condition
from memtui.search.model_files import ModelFiles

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


class Meaning:
    def __init__(self, catalog: Catalog, files: ModelFiles) -> None:
        self.catalog, self.files = catalog, files
        self.store = vectors.VectorStore(catalog.cache.folder, files.identity)
        self.backlog = 0  # memories that the last search could find only by words
        self._last_pool: tuple[object, Pool] | None = None

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.files)

    def load(self) -> Encoder:
        """Raises if the model is broken."""
        return self.encoder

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
        size, digests = self.encoder.dimensions, [digest(memory) for memory in memories]
        whole = np.zeros((len(memories), size), np.float32)
        for start in range(0, len(memories), SHORTLIST):
            batch = range(start, min(start + SHORTLIST, len(memories)))
            held = self.store.get(digests[start : batch.stop], size).each()
            held |= self._make([memories[at] for at in batch if digests[at] not in held], WORKERS)
            whole[start : batch.stop] = [_whole(held[digests[at]]) for at in batch]
        return whole

    def similar(self, memory: Memory, within: Condition) -> dict[int, float]:
        rows, (vector,) = self._pool(within).rows, self.vectors([memory])
        held = self.store.get(self.store.nearest(vector, rows, SHORTLIST // 2), len(vector)).each()
        cosines = {row: float(_whole(held[text]) @ vector) for text in held for row in rows[text]}
        return {row: cosines[row] for row in sorted(cosines, key=lambda row: -cosines[row]) if cosines[row] >= SIMILAR}

    def nearness(self, text: str, within: Condition, rows: list[int]) -> dict[int, float]:
        """For these rows and the nearest others, return by how much their cosine with a text exceeds the usual one."""
        words = self.encoder.question(text)
        if not words:
            return {}
        vector, pool = unit(self.encoder.in_context(self.encoder.tokens_of(words)[:128]).mean(0)), self.ready(within)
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

    def ready(self, within: Condition) -> Pool:
        """What a search may find, with its missing vectors made if they are few."""
        pool = self._pool(within)
        missing = [pool.rows[text][0] for text in self.store.layout(pool.rows, self.encoder.dimensions).missing]
        self.backlog = len(missing) if len(missing) > HANDFUL else 0
        if not self.backlog:
            self._make(list(self.catalog.at(missing).values()), WORKERS)
        return pool

    def _pool(self, within: Condition) -> Pool:
        """Most searches cover the same memories as the one before."""
        asked, last = (within, self.catalog.cache.version()), self._last_pool
        if last and last[0] == asked:
            return last[1]
        query = f"SELECT row, digest FROM memories WHERE {within.sql}"
        pool = Pool({}, dict(self.catalog.cache.db.execute(query, within.values)))
        for row, text in pool.digests.items():
            pool.rows.setdefault(text, []).append(row)
        self._last_pool = asked, pool
        return pool

    def _make(self, memories: list[Memory], workers: int) -> dict[bytes, Array]:
        if not memories:
            return {}
        encoder = self.encoder
        with ThreadPoolExecutor(workers) as pool:
            made = dict(
                zip(map(digest, memories), pool.map(lambda m: vectors.embed(encoder, m), memories), strict=True)
            )
        self.store.put(made)
        return {text: own.vectors.astype(np.float32) for text, own in made.items()}


def _whole(own: Array) -> Array:
    own = unit(own)
    return unit(own[0] + own[1:].sum(0) / (len(own) + 2))
