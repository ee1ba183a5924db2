"""The parts of a long memory that bear on a prompt."""

import re
from itertools import pairwise

from memtui.engine.serving.context import size
from memtui.engine.serving.relevance import Keyword
from memtui.search.folding import index_form
from memtui.text import printable

SHORTEST = 60  # characters
LONGEST = 300  # bytes, as the budget is, so that a passage in any script can fit
OPENING = 0.5  # what the first passage is worth for its place, since a note usually begins with its point
BESIDE = 0.4  # the share of a passage's worth that passes to its neighbours
GAP = "  …"
_BREAK = re.compile(r"\n(?=\s*(?:\n|[-*+#|>]|\d+[.)] ))|(?<=[.!?])\s|(?<=[.!?]\*\*)\s|(?<=[。；])")


def best_passages(body: str, keywords: list[Keyword], budget: int) -> list[str]:
    """Return indented lines within `budget` bytes: the whole body, or its best passages in their order."""
    text = printable(body)
    whole = _indented(text)
    if size(whole) <= budget:
        return whole
    spans = _spans(text)
    worth = _worth([text[start:end] for start, end in spans], keywords)
    chosen: set[int] = set()
    room = budget - size([GAP])
    for at in sorted(range(len(spans)), key=lambda at: -worth[at]):
        gap = [] if at == 0 or chosen & {at - 1, at + 1} else [GAP]
        cost = size([*gap, *_indented(text[slice(*spans[at])])])
        if cost <= room:
            chosen.add(at)
            room -= cost
        if room < SHORTEST:
            break
    lines, start = [], 0
    for at, (_, end) in enumerate(spans):
        if at not in chosen:
            lines += [GAP] if at == 0 or at - 1 in chosen else []
            start = end
        elif at + 1 not in chosen:
            lines += _indented(text[start:end].lstrip(" "))
    return lines


def _spans(text: str) -> list[tuple[int, int]]:
    """Divide a text at sentences, list items and paragraphs, and at a space where those are far apart."""
    cuts = [0]
    for end in (*(match.end() for match in _BREAK.finditer(text)), len(text)):
        while end > (limit := _furthest_end(text, cuts[-1])):
            cuts.append(text.rfind(" ", cuts[-1] + SHORTEST, limit) + 1 or min(limit, cuts[-1] + LONGEST // 3))
        if end - cuts[-1] >= SHORTEST or cuts[-1] < end == len(text):
            cuts.append(end)
    return list(pairwise(cuts))


def _furthest_end(text: str, start: int) -> int:
    """Return where a passage that begins at `start` reaches its longest size."""
    return start + len(text[start : start + LONGEST].encode()[:LONGEST].decode(errors="ignore"))


def _worth(passages: list[str], keywords: list[Keyword]) -> list[float]:
    """Return each passage's score. A keyword counts for less the more passages hold it."""
    folded = [f" {' '.join(index_form(passage).split())} " for passage in passages]
    worth = [OPENING] + [0.0] * (len(passages) - 1)
    for keyword in keywords:
        holders = [at for at, text in enumerate(folded) if keyword.times_in(text)]
        for at in holders:
            worth[at] += keyword.weight / len(holders) ** 0.5
    padded = [0.0, *worth, 0.0]
    return [own + BESIDE * (padded[at] + padded[at + 2]) for at, own in enumerate(worth)]


def _indented(text: str) -> list[str]:
    return [f"  {line.rstrip()}" for line in text.split("\n") if line.strip()]
