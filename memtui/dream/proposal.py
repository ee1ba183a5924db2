"""What a dream proposes, what a person decides, and what a run reports."""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from memtui.changes.transfer import Destination
from memtui.language.compare import differences
from memtui.markdown.links import references
from memtui.memory import Fields, Memory, iso, short_id, text_of

if TYPE_CHECKING:
    from memtui.llm import Model

Progress = Callable[[str, int, int], None]
PROVENANCE, REPEAT = "provenance", "repeat"  # kinds of record, by memory id
INDEX_LINES = ("dead-link", "doubled-line")
REMOVE_ALL = (*INDEX_LINES, "prune", "trash")
KEEP_FIRST = ("copy", "similar", "merge", "supersede")


class Check(NamedTuple):
    passed: bool
    text: str


class Proposal(NamedTuple):
    id: str
    kind: str  # in REMOVE_ALL or KEEP_FIRST, or "unindexed"; any other kind writes its draft
    memories: tuple[Memory, ...]  # the one that stays comes first
    reason: str
    diff: str = ""
    safe: bool = False  # it loses nothing, so a headless run applies it
    by_model: bool = False
    checks: tuple[Check, ...] = ()
    draft: Fields | None = None
    parts: tuple[Fields, ...] = ()  # further memories that a split creates
    destination: Destination | None = None  # with one, the draft becomes a new memory there
    extra: dict[str, Any] | None = None  # recorded under the written memory's id, as its provenance
    source: str = "dream"  # who proposed it; a dream replaces or applies only its own

    @property
    def pair(self) -> bool:
        """Nominated, and decided by no one yet."""
        return self.kind == "similar"

    @property
    def checked(self) -> bool:
        """Written by a model, and every guard passed unflagged."""
        return self.by_model and self.draft is not None and all(check.passed for check in self.checks)

    def public(self) -> dict[str, Any]:
        """The `proposal` object of the command contract."""
        from memtui.secrets import redact

        memories = [memory.id for memory in self.memories]
        texts = {"reason": redact(self.reason), "diff": redact(self.diff)}  # unattended runs are logged
        return {"id": self.id, "kind": self.kind, "memories": memories, **texts}


class Decision(NamedTuple):
    proposal: Proposal
    action: str  # "accept", "keep" (one memory, without the others) or "reject" (for good)
    keep: str | None = None
    fields: Fields | None = None  # an edited draft


class Report(NamedTuple):
    applied: Sequence[Proposal] = ()
    pending: Sequence[Proposal] = ()
    rejected: Sequence[Proposal] = ()
    operations: Sequence[str] = ()
    model: str | None = None
    calls: int = 0
    errors: Sequence[str] = ()
    usage: dict[str, Any] | None = None
    skipped: Sequence[str] = ()  # what was left undone, and why
    notes: Sequence[str] = ()  # what the stores have to say about the change

    def public(self) -> dict[str, Any]:
        """The `report` object of the command contract."""
        lists = {name: [item.public() for item in getattr(self, name)] for name in ("applied", "pending", "rejected")}
        return self._asdict() | lists

    def summary(self) -> dict[str, Any]:
        """What is kept of a run that has just ended."""
        counts = {name: len(getattr(self, name)) for name in ("applied", "pending", "rejected")}
        return {"time": iso(time.time()), "model": self.model, "calls": self.calls, "errors": self.errors} | counts

    def using(self, model: "Model") -> "Report":
        return self._replace(model=model.spec, calls=model.usage.calls, usage=model.usage._asdict())


def propose(kind: str, memories: Sequence[Memory], reason: str, **more: Any) -> Proposal:
    return Proposal(identify(kind, memories), kind, tuple(memories), reason, **more)


def proposed_by(source: str, kind: str, memories: Sequence[Memory], reason: str, **more: Any) -> Proposal:
    """A proposal from outside the dream. The same change always gets the same id."""
    proposal = propose(kind, memories, reason, source=source, **more)
    return proposal._replace(id=short_id(proposal.id, repr((proposal.draft, proposal.destination))))


def identify(kind: str, memories: Sequence[Memory]) -> str:
    """An id that holds for as long as the proposal does: it changes when one of the memories does."""
    return short_id(kind, *sorted(_fingerprint(kind, memory) for memory in memories))


def _fingerprint(kind: str, memory: Memory) -> str:
    if kind == "unindexed":
        return f"{memory.id} {memory.unindexed}"
    if kind in INDEX_LINES:
        return memory.id
    body = memory.body
    if kind != "copy":  # a link that is repaired after some other merge changes nothing that matters here
        for link in reversed(references(body)):
            body = body[: link.target_span[0]] + body[link.target_span[1] :]
    line = memory.index_line if kind in ("dates", "shorten") else None
    held = (memory.name, memory.description, memory.tags, memory.status, memory.pinned, memory.sensitive, line)
    return short_id(memory.id, repr(held), body)


def contrasts(memories: Sequence[Memory]) -> list[Check]:
    """Return one failed check for each way in which any two of them differ, or one passed check."""
    flags = [Check(False, text) for text in differences(list(map(text_of, memories)))]
    return flags or [Check(True, "They differ in no negation, number, environment or name.")]
