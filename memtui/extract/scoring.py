"""Score findings against lists of the facts that conversations hold."""

from collections.abc import Sequence
from typing import Any

from memtui.extract.finding import Finding
from memtui.extract.known import statement_of

Facts = dict[str, list[list[str]]]  # by conversation: for each fact, the words that a memory of it must hold


def score(findings: Sequence[Finding], facts: Facts) -> dict[str, Any]:
    """Junk is a memory that states none of the facts of its conversation."""
    kept = [finding for finding in findings if finding.kind in ("new", "update")]
    saved = [finding for finding in kept if finding.unflagged]
    waiting = [finding for finding in kept if not finding.unflagged]
    wanted = [(conversation, words) for conversation, listed in facts.items() for words in listed]

    def found(some: list[Finding]) -> dict[str, int]:
        return {"count": sum(any(_states(finding, *fact) for finding in some) for fact in wanted), "of": len(wanted)}

    def junk(some: list[Finding]) -> dict[str, int]:
        return {"count": sum(not any(_states(finding, *fact) for fact in wanted) for finding in some), "of": len(some)}

    return {
        "facts_found": found(kept),
        "facts_saved": found(saved),
        "junk_saved": junk(saved),
        "junk_waiting": junk(waiting),
        "refused_by_checks": sum(finding.kind == "refused" for finding in findings),
    }


def _states(finding: Finding, conversation: str, words: list[str]) -> bool:
    """The quote is not counted: it would state the fact even if the model's own text did not."""
    text = f"{finding.draft.description} {statement_of(finding.draft)}".casefold()
    is_from_there = finding.source is not None and finding.source.conversation == conversation
    return is_from_there and all(word.casefold() in text for word in words)
