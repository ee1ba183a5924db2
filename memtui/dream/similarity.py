"""Which memories are each other's nearest neighbours, by words and by meaning.

No threshold on similarity separates duplicates from the rest, so a pair counts by how far it stands out
from everything else that its two memories resemble.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from memtui.language.tokens import stem, words
from memtui.markdown.links import loose, references
from memtui.memory import Memory

Array = np.ndarray[Any, Any]
COLUMNS = 4096  # rarer words share columns, which bounds the work on a large project
BLOCK = 1024
READ_CHARS = 20_000
NEIGHBOURS = 3
RUNNER_UP = 0.6  # of the nearest neighbour's score
OTHER_TYPE = 0.6
STANDS_OUT = 3.5  # times the usual likeness
ABOVE_CHANCE = 2.5
WEAKEST = 0.05
PRIOR, PRIOR_WEIGHT = 0.08, 2  # the usual likeness, until a project has enough memories to measure it


class Likeness(NamedTuple):
    score: float
    first: int
    second: int


def nearest(memories: Sequence[Memory], vectors: Array | None) -> list[Likeness]:
    """Best first. `vectors` has one unit row for each memory."""
    by_words = _word_vectors(memories)
    by_meaning = None if vectors is None else _centred(vectors)
    types = np.unique([memory.type or "" for memory in memories], return_inverse=True)[1]
    typed = np.array([bool(memory.type) for memory in memories])
    count, width = len(memories), min(NEIGHBOURS, len(memories) - 1)
    top, scores, usual = np.zeros((count, width), int), np.zeros((count, width)), np.zeros(count)
    for start in range(0, count, BLOCK):
        rows = slice(start, start + BLOCK)
        alike = by_words[rows] @ by_words.T
        if by_meaning is not None:
            alike += np.maximum(by_meaning[rows] @ by_meaning.T, 0) ** 3
        np.fill_diagonal(alike[:, rows], 0)
        total = alike.sum(axis=1)
        alike[(types[rows, None] != types) & typed[rows, None] & typed] *= OTHER_TYPE
        top[rows] = np.argpartition(-alike, width - 1, axis=1)[:, :width]
        scores[rows] = np.take_along_axis(alike, top[rows], axis=1)
        usual[rows] = (total - scores[rows].sum(axis=1) + PRIOR * PRIOR_WEIGHT) / (count - 1 - width + PRIOR_WEIGHT)
    best = scores.max(axis=1)
    found: dict[tuple[int, int], float] = {}
    # The more memories, the closer a neighbour comes by chance. Few have three true ones, so the third measures that.
    # This is its median; np.median would import all of numpy.ma.
    chance = np.sort(scores.min(axis=1))[[(count - 1) // 2, count // 2]].mean() * min(ABOVE_CHANCE, count / 80)
    floor = np.maximum(max(WEAKEST, chance), STANDS_OUT * (usual[:, None] + usual[top]) / 2)
    for row, place in np.argwhere((scores >= np.minimum(floor, 0.7)) & (scores >= RUNNER_UP * best[:, None])):
        other, score = top[row, place], scores[row, place]
        # A pair counts for less when one of the two has a far closer neighbour.
        found[min(row, other), max(row, other)] = float(score**2 / max(best[row], best[other]))
    return sorted((Likeness(s, int(a), int(b)) for (a, b), s in found.items() if s >= WEAKEST), reverse=True)


def _centred(vectors: Array) -> Array:
    """Without the direction that all of a project's memories share, once there are enough to tell it."""
    centred: Array = vectors - vectors.sum(axis=0) / (len(vectors) + PRIOR_WEIGHT)
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)  # type: ignore[no-any-return]


def _text(memory: Memory) -> str:
    """The name and description count twice. A link only borrows its target's name, so it does not count."""
    body = memory.body[:READ_CHARS]
    for link in reversed(references(body)):
        if link.kind != "code":
            body = body[: link.span[0]] + body[link.span[1] :]
    return f"{loose(memory.name or '')} {memory.description or ''} " * 2 + body


def _word_vectors(memories: Sequence[Memory]) -> Array:
    """TF-IDF over stems."""
    counts = [Counter(words(_text(memory))) for memory in memories]
    spellings = list(chain.from_iterable(counts))
    stems = {"": 0}
    numbered = {word: stems.setdefault(stem(word), len(stems)) for word in dict.fromkeys(spellings)}
    terms = np.fromiter(map(numbered.__getitem__, spellings), np.int64, len(spellings))
    rows = np.repeat(np.arange(len(memories)), [len(count) for count in counts])
    times = np.fromiter(chain.from_iterable(count.values() for count in counts), np.float64, len(spellings))
    telling = terms > 0
    cells, places = np.unique((rows * len(stems) + terms)[telling], return_inverse=True)
    rows, terms = np.divmod(cells, len(stems))
    spread = np.bincount(terms, minlength=len(stems))[terms]
    weights = (1 + np.log(np.bincount(places, times[telling]))) * np.log((len(memories) + 5) / np.maximum(spread, 2))
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    shared = spread > 1
    columns = np.unique(terms[shared], return_inverse=True)[1]
    matrix = np.zeros((len(memories), min(COLUMNS, columns.max(initial=0) + 1)), np.float32)
    signs = 1 - 2 * (columns // COLUMNS % 2)  # so that words in one column cancel out rather than add up
    np.add.at(matrix, (rows[shared], columns % COLUMNS), (weights[shared] * signs).astype(np.float32))
    return matrix
