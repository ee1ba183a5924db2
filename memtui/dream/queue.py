"""The proposals that wait, and the verdicts that keep others from coming back.

A decided proposal stays in the queue, hidden by its verdict or by the change to its memories. Undo reverses
both, and so it waits again.
"""

import time
from collections.abc import Callable, Iterable
from itertools import combinations
from typing import Any

from memtui.changes.transfer import Destination
from memtui.dream.proposal import KEEP_FIRST, Check, Proposal, identify
from memtui.markdown.links import references
from memtui.memory import Fields, Memory
from memtui.plan import Plan
from memtui.storage.state import State

QUEUE, VERDICTS, ANSWERS = "dream-queue", "dream-verdict", "dream-answer"  # kinds of record
STALE_SECONDS = 30 * 86400


class Queue:
    def __init__(self, state: State, lookup: Callable[[str], Memory | None]) -> None:
        self._entries, self._verdicts = state.records(QUEUE), state.records(VERDICTS)
        self._lookup = lookup

    def is_open(self, proposal: Proposal) -> bool:
        return not any(key in self._verdicts for key in _verdict_keys(proposal))

    def waiting(self) -> list[Proposal]:
        """Those that no one has decided, and whose memories still say what they said."""
        loaded = map(self._load, self._entries.values())
        return [proposal for proposal in loaded if proposal and self.is_open(proposal)]

    def changes(self, add: Iterable[Proposal], drop: Iterable[Proposal]) -> dict[str, Any]:
        """Records for `State.keep`. Entries that lapsed long ago go too."""
        old = time.time() - STALE_SECONDS
        aged = {key: self._load(entry) for key, entry in self._entries.items() if entry["time"] < old}
        lapsed = [key for key, proposal in aged.items() if not (proposal and self.is_open(proposal))]
        gone = dict.fromkeys([*lapsed, *(proposal.id for proposal in drop)])
        return gone | {proposal.id: _entry(proposal) for proposal in add}

    def _load(self, entry: dict[str, Any]) -> Proposal | None:
        memories = tuple(memory for name in entry["memories"] if (memory := self._lookup(name)))
        if identify(entry["kind"], memories) != entry["content"]:
            return None
        repaired = dict(zip(entry["links"], _links(memories), strict=False))
        return Proposal(
            **{name: entry[name] for name in ("id", "kind", "reason", "diff", "safe", "by_model", "extra", "source")},
            destination=entry["destination"] and Destination(*entry["destination"]),
            memories=memories,
            checks=tuple(Check(*check) for check in entry["checks"]),
            draft=entry["draft"] and _fields(entry["draft"], repaired),
            parts=tuple(_fields(part, repaired) for part in entry["parts"]),
        )


def settle(plan: Plan, proposal: Proposal) -> None:
    """Record that it must not be proposed again."""
    for key in _verdict_keys(proposal):
        plan.put_record(VERDICTS, key, proposal.kind)


def without_answered_pairs(proposals: Iterable[Proposal]) -> list[Proposal]:
    """A nominated pair gives way to a proposal that says what to do with it."""
    proposals = list(proposals)
    answered = {key for proposal in proposals if not proposal.pair for key in _verdict_keys(proposal)}
    return [proposal for proposal in proposals if not (proposal.pair and _verdict_keys(proposal)[0] in answered)]


def _verdict_keys(proposal: Proposal) -> list[str]:
    """Two memories stay distinct whatever becomes of their text."""
    ids = sorted(memory.id for memory in proposal.memories) if proposal.kind in KEEP_FIRST else []
    return [" ".join(pair) for pair in combinations(ids, 2)] or [proposal.id]


def _entry(proposal: Proposal) -> dict[str, Any]:
    ids = [memory.id for memory in proposal.memories]
    content = identify(proposal.kind, proposal.memories)
    return proposal._asdict() | {
        "memories": ids,
        "content": content,
        "links": _links(proposal.memories),
        "time": time.time(),
    }


def _links(memories: Iterable[Memory]) -> list[str]:
    return [memory.body[slice(*link.target_span)] for memory in memories for link in references(memory.body)]


def _fields(values: list[Any], repaired: dict[str, str]) -> Fields:
    """A stored draft, with its links turned wherever its sources' links have been since."""
    fields = Fields(*values)
    body = fields.body
    for link in reversed(references(body or "")):
        start, end = link.target_span
        body = body and body[:start] + repaired.get(body[start:end], body[start:end]) + body[end:]
    return fields._replace(body=body, tags=None if fields.tags is None else tuple(fields.tags))
