"""Which changed entry of a file is which. The register and the history both ask here, so that they agree."""

import re
from collections import Counter

from memtui.memory import INDEX_FAULTS, grouped

ALIKE = 70  # per cent
COMPARED = 1000  # characters
MOST_COMPARISONS = 250_000  # past that, what was reworded counts as deleted, and so is in the trash


def reworded(old: dict[str, str], new: dict[str, str]) -> dict[str, str]:
    """Return the old key for each new one that carries an entry on. Both map the keys that changed to their texts."""
    by_text = grouped(reversed(old), old.__getitem__)
    pairs = {key: by_text[text].pop() for key, text in new.items() if text and by_text.get(text)}
    # Where a series lost an entry, a key there may be a neighbour's by now.
    shrunk = Counter(map(_series, old)) - Counter(map(_series, new))
    taken = set(pairs.values())
    pairs |= {
        key: key for key in new if key in old and key not in pairs and key not in taken and _series(key) not in shrunk
    }
    taken = set(pairs.values())
    waiting = grouped((key for key in new if key not in pairs), _series)
    gone = [key for key, text in old.items() if key not in taken and text and waiting.get(_series(key))]
    for key in gone if len(gone) * len(new) <= MOST_COMPARISONS else ():
        if found := most_alike(old[key], {other: new[other] for other in waiting[_series(key)]}):
            pairs[found] = key
            waiting[_series(key)].remove(found)
    return pairs


def _series(key: str) -> str:
    """Return the part of a key that a series of entries shares.

    Entries with one heading share a key up to its number, and an index's facts share theirs up to the colon.
    """
    return key if key.partition(":")[0] in INDEX_FAULTS else re.split("[#:]", key)[0]


def most_alike(text: str, others: dict[str, str]) -> str | None:
    """Return the key of the text that holds this one, or else is most like it, if any is alike enough."""
    from rapidfuzz import fuzz, process

    if grown := [key for key, other in others.items() if text in other]:
        return grown[0]
    starts = {key: other[:COMPARED] for key, other in others.items()}
    best = process.extractOne(text[:COMPARED], starts, scorer=fuzz.ratio, score_cutoff=ALIKE)
    return best[2] if best else None
