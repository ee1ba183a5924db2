"""Score extracted facts against lists of the facts that conversations hold."""

from collections.abc import Sequence
from typing import Any

from memtui.extract.existing_memories import statement_of
from memtui.extract.fact import Fact, FactKind

Facts = dict[str, list[list[str]]]  # by conversation: for each fact, the words that a memory of it must hold


def score(extracted: Sequence[Fact], facts: Facts) -> dict[str, Any]:
    """Return how many facts were found, and how much junk.

    Junk is a memory that states none of the facts of its conversation.
    """
    kept = [fact for fact in extracted if fact.kind in (FactKind.NEW, FactKind.UPDATE)]
    saved = [fact for fact in kept if fact.unflagged]
    waiting = [fact for fact in kept if not fact.unflagged]
    wanted = [(conversation, words) for conversation, listed in facts.items() for words in listed]

    def found(some: list[Fact]) -> dict[str, int]:
        return {"count": sum(any(_states(fact, *label) for fact in some) for label in wanted), "of": len(wanted)}

    def junk(some: list[Fact]) -> dict[str, int]:
        return {"count": sum(not any(_states(fact, *label) for label in wanted) for fact in some), "of": len(some)}

    return {
        "facts_found": found(kept),
        "facts_saved": found(saved),
        "junk_saved": junk(saved),
        "junk_waiting": junk(waiting),
        "refused_by_checks": sum(fact.kind == FactKind.REFUSED for fact in extracted),
    }


def _states(fact: Fact, conversation: str, words: list[str]) -> bool:
    """Return whether a fact holds these words.

    The quote is not counted: it would state the fact even if the model's own text did not.
    """
    text = f"{fact.draft.description} {statement_of(fact.draft)}".casefold()
    is_from_there = fact.source is not None and fact.source.conversation == conversation
    return is_from_there and all(word.casefold() in text for word in words)
