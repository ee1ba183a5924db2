"""Search by meaning: vectors propose memories, and the best are compared with the query token by token."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import NamedTuple

import numpy as np

from memtui.memory import Memory
from memtui.search import vectors
from memtui.search.catalog import Catalog, digest
from memtui.search.encoder import Array, Encoder, is_topical, unit, words_of
from memtui.search.filters import Condition
from memtui.search.folding import fold
from memtui.search.matching import Matcher
from memtui.search.model_files import ModelFiles
from memtui.search.passage import OPENING
from memtui.search.scoring import Match

SHORTLIST = 150
MOST_SCORED = 20  # token by token
MOST_READ = 2  # passages, by the model, for one query
HANDFUL = 8  # missing vectors that a search makes itself
BATCH = 16
FIRST_WORDS = 0.25  # what words count for beside vectors, in choosing what is scored token by token
TOKENS, WHOLE, WORDS = 0.55, 0.4, 0.05  # shares of the final score
FILLER = 0.1  # the rarity of a stop word or a mark
# Cosines. Meaning adds the memories NEAR_BEST if the best is RELATED, and drops partial matches that are UNRELATED.
RELATED, NEAR_BEST, UNRELATED, SIMILAR = 0.25, 0.6, 0.15, 0.35
WORKERS = min(os.cpu_count() or 1, 4)


class Nearness(NamedTuple):
    cosine: float
    contrast: float  # the cosine without what all candidates share, such as their project's name
    passage: int  # the nearest, or -1 for the opening


class Pool(NamedTuple):
    """The memories that a search may find."""

    rows: dict[bytes, list[int]]  # by the digest of their text
    digests: dict[int, bytes]


class Question(NamedTuple):
    tokens: Array  # unit vectors
    weights: Array  # by the rarity of each token's word; they add up to 1
    whole: Array
    weighted: Array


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
        stored, rows = self.store.digests(), self._pool(Condition("1", [])).rows
        missing = [rows[text][0] for text in rows if text not in stored]
        for start in range(0, len(missing), BATCH):
            if cancelled():
                return
            self._make(list(self.catalog.at(missing[start : start + BATCH]).values()), 1 if background else WORKERS)
            if progress:
                progress(min(start + BATCH, len(missing)), len(missing))
        self.store.remove(stored.difference(rows))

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

    def fuse(self, matcher: Matcher, by_words: dict[int, Match]) -> tuple[dict[int, Match], list[str]]:
        """The matches by words and meaning together, and the openings of the passages that matched."""
        question = self._question(matcher)
        if question is None:
            return by_words, []
        if any(len(self.encoder.tokens(word)) == 1 for word in matcher.repairs):  # a real word, and so no typo
            by_words = {row: match._replace(tier=match.tier // 2 * 2) for row, match in by_words.items()}
            matcher.repairs = {}
        pool = self._pool(matcher.allowed())
        near = self._near(question, pool, by_words)
        most = max((match.score for match in by_words.values()), default=0) or 1
        worded = {row: by_words.get(row, Match(0, 0)) for row in (*by_words, *near)}
        unseen = Nearness(0, max((nearness.contrast for nearness in near.values()), default=0) / 2, -1)
        first = {row: near.get(row, unseen).contrast + FIRST_WORDS * m.score / most for row, m in worded.items()}
        order = sorted(first, key=lambda row: (-worded[row].tier, -first[row]))

        scores, cosines = {}, {row: nearness.cosine for row, nearness in near.items()}
        passages = self._passages(order[:MOST_SCORED], near)
        for row, tokens in self._tokens(order[:MOST_SCORED], near, passages, pool).items():
            if len(tokens) < 3:  # next to no text is a little like everything
                cosines[row] = 0
            elif row not in near or row in passages:
                cosines[row] = max(cosines.get(row, 0), float(unit(tokens.mean(0)) @ question.whole))
            by_token = float(question.weights @ (question.tokens @ unit(tokens).T).max(1))
            contrast = near.get(row, unseen).contrast
            scores[row] = max(TOKENS * by_token + WHOLE * contrast + WORDS * worded[row].score / most, 0.01)
        floor = min(scores.values(), default=1)
        scores |= {row: floor * 0.9**place for place, row in enumerate((r for r in order if r not in scores), 1)}

        best = max(cosines.values(), default=0)
        related = NEAR_BEST * best if best >= RELATED else RELATED
        return {
            row: match._replace(score=scores[row])
            for row, match in worded.items()
            if match.tier or cosines.get(row, 1) >= (UNRELATED if row in by_words else related)
        }, [OPENING + text[:60] for text in passages.values()]

    def _question(self, matcher: Matcher) -> Question | None:
        words = words_of(matcher.query.text)[:100]
        if not any(is_topical(word) and not word.isdigit() and self.encoder.knows(word) for word in words):
            return None
        weights = [FILLER]
        for word in words:
            weight = matcher.weight(" ".join(fold(word))) if is_topical(word) else FILLER
            weights += [weight] * len(self.encoder.tokens(word))
        tokens = self.encoder.in_context(self.encoder.tokens_of(words)[:128])
        shares = np.array([*weights[: len(tokens) - 1], FILLER], np.float32)
        shares /= shares.sum()
        return Question(unit(tokens), shares, unit(tokens.mean(0)), unit(shares @ tokens))

    def _near(self, question: Question, pool: Pool, by_words: dict[int, Match]) -> dict[int, Nearness]:
        size = self.encoder.dimensions
        missing = [pool.rows[text][0] for text in self.store.layout(pool.rows, size).missing]
        self.backlog = len(missing) if len(missing) > HANDFUL else 0
        if not self.backlog:
            self._make(list(self.catalog.at(missing).values()), WORKERS)
        shortlist = set(self.store.nearest(question.weighted, pool.rows, SHORTLIST))
        shortlist.update(pool.digests[row] for row in by_words if row in pool.digests)
        held, places = self.store.get(sorted(shortlist), size)
        openings = unit(held[[place.start for place in places.values()]])
        shared = openings.sum(0) / (len(places) + 20)  # a few memories prove little
        distinct = unit(question.weighted - shared)
        # This is unit(unit(held) - shared) @ distinct, without two more copies of a large array.
        lengths = np.sqrt(np.vecdot(held, held))
        cosines, along, common = (np.vecdot(held, other) / lengths for other in (question.whole, distinct, shared))
        contrasts = (along - shared @ distinct) / np.sqrt(1 - 2 * common + shared @ shared)
        near: dict[int, Nearness] = {}
        for text, place in places.items():
            best = int(contrasts[place].argmax())
            nearness = Nearness(float(cosines[place][best]), float(contrasts[place][best]), best - 1)
            near |= dict.fromkeys(pool.rows[text], nearness)
        return near

    def _tokens(
        self, rows: list[int], near: dict[int, Nearness], passages: dict[int, str], pool: Pool
    ) -> dict[int, Array]:
        """Of each memory's nearest part. An opening's are stored; the model reads others, for as long as it may."""
        unread = [row for row in rows if row not in near or row in passages]
        rows = rows[: rows.index(unread[MOST_READ])] if unread[MOST_READ:] else rows
        stored = self.store.tokens([pool.digests[row] for row in rows if row not in unread], self.encoder.dimensions)
        found = {row: stored.rows[place] for row in rows if (place := stored.places.get(pool.digests.get(row, b"")))}
        texts = {
            row: self.encoder.tokens_of(words_of(passages[row]))[: vectors.OPENING_TOKENS]
            if row in passages
            else vectors.opening(self.encoder, memory)[0]
            for row, memory in self.catalog.at(unread[:MOST_READ]).items()
        }
        with ThreadPoolExecutor(WORKERS) as readers:
            return found | dict(zip(texts, readers.map(self.encoder.remembered, texts.values()), strict=True))

    def _passages(self, rows: list[int], near: dict[int, Nearness]) -> dict[int, str]:
        """For those whose nearest part is not their opening."""
        memories = self.catalog.at(row for row in rows if row in near and near[row].passage >= 0)
        return {
            row: text for row, memory in memories.items() for text in vectors.passages(memory)[near[row].passage :][:1]
        }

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
