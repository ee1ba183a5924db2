"""Whether code can show that a fold keeps every fact in live memory."""

import re
from collections.abc import Sequence

from memtui.language.compare import NEGATION, SMALL_WORDS, differences
from memtui.language.literals import code, numbers
from memtui.language.tokens import sentences, stem, unwrapped, words
from memtui.memory import Memory, text_of
from memtui.plan import Plan
from memtui.review.merge_metadata import lost_in_merge

SIGN = r"([<>=≤≥≠+→←%$€£]+|!=|(?<!\w)-(?=\d))"


def lost_in_fold(plan: Plan, before: Sequence[Memory], after: Sequence[Memory]) -> bool:
    """Return whether a sentence or a header key may leave, or the notes may be about different things."""
    kept = [sentence for memory in after for sentence in sentences(unwrapped(text_of(memory)))]
    said = (sentence for memory in before for sentence in sentences(unwrapped(text_of(memory))))
    if any(not any(restates(other, sentence) for other in kept) for sentence in set(said) - set(kept)):
        return True
    staying = {memory.id for memory in after}
    keepers, leaving = ([memory for memory in before if (memory.id in staying) is stays] for stays in (True, False))
    has_own_keys = any(lost_in_merge(plan, keeper, other, rewritten=True) for keeper in keepers for other in leaving)
    # Part of a note may owe its meaning to the rest, so only a whole one is sure to keep it.
    return not (keepers and leaving) or has_own_keys or bool(differences(list(map(text_of, before))))


def restates(kept: str, dropped: str) -> bool:
    """Return whether each clause's telling words and signs are kept, in order: 'from A to B' is not 'from B to A'."""

    def holds(clause: str) -> bool:
        remaining = iter(_sense(kept))
        return all(token in remaining for token in _sense(clause))

    return (
        all(map(holds, dropped.split(", ")))
        and bool(NEGATION.search(kept)) == bool(NEGATION.search(dropped))
        and numbers(dropped) <= numbers(kept)
        and code(dropped) <= code(kept)
    )


def _sense(sentence: str) -> list[str]:
    parts = re.split(SIGN, sentence)
    tokens = (word for part in parts for word in ([part] if re.fullmatch(SIGN, part) else words(part)))
    return [found for token in tokens if (found := token if token in SMALL_WORDS | {"from", "to"} else stem(token))]
