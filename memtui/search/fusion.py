"""Ranking by words and meaning together: both propose memories, and the best meet the query token by token."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from memtui.search import vectors
from memtui.search.encoder import Array, Encoder, is_topical, unit, words_of
from memtui.search.folding import fold
from memtui.search.matching import Matcher
from memtui.search.query_expansion import is_plain_typo
from memtui.search.scoring import Match
from memtui.search.semantic import SHORTLIST, WORKERS, LocalSemanticIndex, Pool, SemanticIndex
from memtui.search.snippets import OPENING

MOST_SCORED = 20  # token by token
MOST_READ = 2  # passages, by the model, for one query
FIRST_WORDS = 0.25  # what words count for beside vectors, in choosing what is scored token by token
TOKENS, WHOLE, WORDS = 0.55, 0.41, 0.04  # shares of the final score
HELD = 0.5  # how near a token is, at least, to a memory that holds its word somewhere
CHANCE = 0.04  # the more passages, the nearer one of them is by chance: this much for each factor of e
FILLER = 0.1  # the rarity of a stop word or a mark
RELATED, PLAUSIBLE = 0.24, 0.2  # cosines: of the nearest memory, and of one that holds some of the words
NEAR_BEST, NEAR_FULL_MATCH = 0.35, 0.5  # the share of the best score to reach; more if a memory holds all the words


class SemanticQuery(NamedTuple):
    tokens: Array  # unit vectors
    words: list[str]  # that of each token, folded
    weights: Array  # by the rarity of those words; they add up to 1
    whole: Array
    weighted: Array


class Nearness(NamedTuple):
    cosine: float
    contrast: float  # the cosine without what all candidates share, such as their project's name
    passage: int  # the nearest, or -1 for the opening


def fuse(meaning: SemanticIndex, matcher: Matcher, by_words: dict[int, Match]) -> tuple[dict[int, Match], list[str]]:
    """Return the matches, and the openings of the passages that matched."""
    if isinstance(meaning, LocalSemanticIndex):
        return _by_tokens(meaning, matcher, by_words)
    return _by_whole_texts(meaning, matcher, by_words), []


def _by_whole_texts(meaning: SemanticIndex, matcher: Matcher, by_words: dict[int, Match]) -> dict[int, Match]:
    """Rank by nearness and words alone, for a model that gives no vectors of tokens."""
    vector = meaning.question_within(matcher.query.text, matcher.allowed())
    if vector is None:
        return by_words
    near = _near(meaning, vector, vector, meaning.ready(matcher.allowed()), by_words)
    matches = {row: by_words.get(row, Match(0, 0)) for row in (*by_words, *near)}
    scores = {row: max(score, 0.01) for row, score in _first_scores(matches, near)[0].items()}
    wanted = _wanted(by_words, scores, {row: nearness.cosine for row, nearness in near.items()})
    wanted |= set() if matcher.is_sentence() else set(by_words)
    return {row: match._replace(score=scores[row]) for row, match in matches.items() if match.tier or row in wanted}


def _first_scores(matches: dict[int, Match], near: dict[int, Nearness]) -> tuple[dict[int, float], dict[int, float]]:
    """Return by row the score from nearness and words, and the contrast that went into it."""
    most = max((match.score for match in matches.values()), default=0) or 1
    unseen = max((nearness.contrast for nearness in near.values()), default=0) / 2  # for a memory without vectors
    contrasts = {row: near[row].contrast if row in near else unseen for row in matches}
    return {row: contrasts[row] + FIRST_WORDS * match.score / most for row, match in matches.items()}, contrasts


def _by_tokens(
    meaning: LocalSemanticIndex, matcher: Matcher, by_words: dict[int, Match]
) -> tuple[dict[int, Match], list[str]]:
    question = _question(meaning.encoder, matcher)
    if question is None:
        return by_words, []
    real = {word: repair for word, repair in matcher.repairs.items() if len(meaning.encoder.tokens(word)) == 1}
    if real:  # words that the model knows whole are hardly typos
        by_words = {row: match._replace(tier=match.tier // 2 * 2) for row, match in by_words.items()}
        matcher.repairs = {}
    pool = meaning.ready(matcher.allowed())
    near = _near(meaning, question.whole, question.weighted, pool, by_words)
    matches = {row: by_words.get(row, Match(0, 0)) for row in (*by_words, *near)}
    most = max((match.score for match in by_words.values()), default=0) or 1
    first, contrasts = _first_scores(matches, near)
    order = sorted(first, key=lambda row: (-matches[row].tier, -first[row]))

    scores = {}
    passages = _passages(meaning, order[:MOST_SCORED], near)
    tokens = _stored_tokens(meaning, order[:MOST_SCORED], pool)
    read = _read(meaning.encoder, dict(list(passages.items())[:MOST_READ]))
    tokens |= {row: np.concatenate([tokens[row], unit(read[row])]) for row in read if row in tokens}
    for row in order[:MOST_SCORED]:
        held = {word for typed in matches[row].held for word in typed.split()}
        nearest = np.array([HELD * (word in held) for word in question.words])
        if row in tokens:
            nearest = np.maximum(nearest, (question.tokens @ tokens[row].T).max(1))
        score = TOKENS * float(question.weights @ nearest) + WHOLE * contrasts[row] + WORDS * matches[row].score / most
        scores[row] = max(score, 0.01)
    floor = min(scores.values(), default=1)
    scores |= {row: floor * 0.9**place for place, row in enumerate(order[MOST_SCORED:], 1)}

    cosines = {row: nearness.cosine for row, nearness in near.items()}
    cosines |= {row: max(cosines[row], float(unit(read[row].mean(0)) @ question.whole)) for row in read}
    cosines |= {row: 0 for row in tokens if len(tokens[row]) < vectors.FEWEST_TOKENS}
    wanted = _wanted(by_words, scores, cosines)
    if not matcher.is_sentence():  # each of a few words was chosen, so what they find stays
        mistaken = {word for word, repair in real.items() if not is_plain_typo(word, repair)}
        wanted |= {row for row, match in by_words.items() if not mistaken or set(match.held) - mistaken}
    return (
        {row: match._replace(score=scores[row]) for row, match in matches.items() if match.tier or row in wanted},
        [OPENING + text[:60] for text in passages.values()],
    )


def _wanted(by_words: dict[int, Match], scores: dict[int, float], cosines: dict[int, float]) -> set[int]:
    """Something is always nearest, even to a query about nothing stored. A memory without vectors is left to words."""
    if max(cosines.values(), default=0) < RELATED:
        return {row for row in by_words if cosines.get(row, 1) >= PLAUSIBLE}
    needed = (NEAR_FULL_MATCH if any(match.tier for match in by_words.values()) else NEAR_BEST) * max(scores.values())
    return {row for row, score in scores.items() if row not in cosines or (cosines[row] > 0 and score >= needed)}


def _question(encoder: Encoder, matcher: Matcher) -> SemanticQuery | None:
    words = encoder.question(matcher.query.text)
    if not words:
        return None
    tokens = encoder.in_context(encoder.tokens_of(words)[:128])
    owners = [" ".join(fold(word)) if is_topical(word) else "" for word in words for _ in encoder.tokens(word)]
    owners = ["", *owners[: len(tokens) - 2], ""]
    weights = np.array([matcher.weight(word) if word else FILLER for word in owners], np.float32)
    weights /= weights.sum()
    return SemanticQuery(unit(tokens), owners, weights, unit(tokens.mean(0)), unit(weights @ tokens))


def _near(
    meaning: SemanticIndex, whole: Array, weighted: Array, pool: Pool, by_words: dict[int, Match]
) -> dict[int, Nearness]:
    shortlist = set(meaning.store.nearest(weighted, pool.rows, SHORTLIST))
    shortlist.update(pool.digests[row] for row in by_words if row in pool.digests)
    held, places = meaning.store.get(sorted(shortlist), meaning.dimensions)
    openings = unit(held[[place.start for place in places.values()]])
    shared = openings.sum(0) / (len(places) + 20)  # a few memories prove little
    distinct = unit(weighted - shared)
    # This is unit(unit(held) - shared) @ distinct, without two more copies of a large array.
    lengths = np.sqrt(np.vecdot(held, held))
    cosines, along, common = (np.vecdot(held, other) / lengths for other in (whole, distinct, shared))
    contrasts = (along - shared @ distinct) / np.sqrt(1 - 2 * common + shared @ shared)
    near: dict[int, Nearness] = {}
    for text, place in places.items():
        parts = contrasts[place]
        parts[1:] -= CHANCE * (math.log(len(parts)) - 1)
        best = int(parts.argmax())
        near |= dict.fromkeys(pool.rows[text], Nearness(float(cosines[place][best]), float(parts[best]), best - 1))
    return near


def _passages(meaning: SemanticIndex, rows: list[int], near: dict[int, Nearness]) -> dict[int, str]:
    """For those whose nearest part is not their opening."""
    memories = meaning.catalog.at(row for row in rows if row in near and near[row].passage >= 0)
    return {row: text for row, memory in memories.items() for text in vectors.passages(memory)[near[row].passage :][:1]}


def _stored_tokens(meaning: SemanticIndex, rows: list[int], pool: Pool) -> dict[int, Array]:
    """Those of each memory's opening."""
    digests = {row: pool.digests[row] for row in rows if row in pool.digests}
    stored = meaning.store.tokens(list(digests.values()), meaning.dimensions).each()
    return {row: unit(stored[text]) for row, text in digests.items() if text in stored}


def _read(encoder: Encoder, passages: dict[int, str]) -> dict[int, Array]:
    texts = [encoder.tokens_of(words_of(passage))[: vectors.OPENING_TOKENS] for passage in passages.values()]
    with ThreadPoolExecutor(WORKERS) as readers:
        return dict(zip(passages, readers.map(encoder.remembered, texts), strict=True))
