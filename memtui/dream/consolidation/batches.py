"""Divide a folder into batches that fit a model's context, with notes on one subject together."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from memtui.dream.candidates import likeness
from memtui.errors import UsageError
from memtui.markdown.spans import BlockKind, Outline
from memtui.memory import Memory, text_of
from memtui.text import encode

BYTES_PER_TOKEN = 3
SMALLEST_CONTEXT = 8000  # tokens
FIXED_BYTES = 14_000  # the instructions and the schema
NOTE_SHARE = 0.38  # of the rest
MOST_NOTE_BYTES = 220_000  # with more, the operations would not fit one answer
NOTE_BYTES = 120  # its tags and labels
NEIGHBOURS, ALIKE = 3, 100  # the second is a likeness, in thousandths


class PromptBudget(NamedTuple):
    """The bytes for each part of a prompt. The rest of the context is for the answers."""

    context: int  # in tokens
    notes: int
    instructions: int
    other_notes: int
    results: int

    @classmethod
    def of(cls, context: int) -> "PromptBudget":
        if context < SMALLEST_CONTEXT:
            raise UsageError(f"'dream_context' is {context:,}, and a dream needs {SMALLEST_CONTEXT:,} tokens or more.")
        notes = min(int((context * BYTES_PER_TOKEN - FIXED_BYTES) * NOTE_SHARE), MOST_NOTE_BYTES)
        return cls(context, notes, notes // 4, notes // 8, notes * 2 // 3)


class Part(NamedTuple):
    """A note in a batch, or a piece of a long one."""

    memory: Memory
    is_due: bool
    size: int
    spans: range | None = None  # of a note that is too long to be shown whole
    closest: tuple[str, ...] = ()  # the ids of the memories that are most like it


Batch = list[Part]


def batches(memories: Sequence[Memory], due: Collection[str], budget: PromptBudget) -> Iterator[Batch]:
    """Yield batches that hold each due memory once, and its neighbours where they fit. Indexed and new ones lead."""
    parts = [Part(memory, memory.id in due, size_of(memory)) for memory in memories]
    order = sorted(range(len(parts)), key=lambda at: (memories[at].unindexed, -memories[at].modified))
    waiting = dict.fromkeys(at for at in order if parts[at].is_due and parts[at].size <= budget.notes)
    near = _neighbours(memories) if waiting else {}
    for at in waiting:
        closest = (other for other, score in near[at].most_common(NEIGHBOURS) if score >= ALIKE)
        parts[at] = parts[at]._replace(closest=tuple(memories[other].id for other in closest))
    total = sum(parts[at].size for at in waiting)
    even = total / -(-total // budget.notes) if total else 0
    while waiting:
        chosen: list[int] = []
        room, pull = budget.notes, Counter[int]()
        while waiting and budget.notes - room < even:
            pulled = (at for at, _ in pull.most_common() if at in waiting)
            if (best := next((at for at in (*pulled, *waiting) if parts[at].size <= room), None)) is None:
                break
            del waiting[best]
            chosen.append(best)
            room -= parts[best].size
            pull.update(near[best])
        beside = {other for at in chosen for other, _ in near[at].most_common(NEIGHBOURS)} - set(chosen)
        batch = {at: parts[at] for at in chosen}
        for other in (at for at, _ in pull.most_common() if at in beside):
            if parts[other].size <= room:
                batch[other] = parts[other]._replace(is_due=False)
                room -= parts[other].size
        yield [batch[at] for at in sorted(batch)]
    for at in order:
        if parts[at].is_due and parts[at].size > budget.notes:
            yield from ([part] for part in _pieces(memories[at], budget.notes))


def size_of(memory: Memory) -> int:
    """Return about how many bytes it takes in a prompt, where the spans' numbers add a tenth."""
    return NOTE_BYTES + len(encode(f"{memory.index_line or ''}{text_of(memory)}")) * 11 // 10


def _neighbours(memories: Sequence[Memory]) -> dict[int, Counter[int]]:
    near = {at: Counter[int]() for at in range(len(memories))}
    for (one, other), score in sorted(likeness(list(memories), None).items()):
        near[one][other] = near[other][one] = round(score * 1000)
    return near


def _pieces(memory: Memory, room: int) -> Iterator[Part]:
    """Yield a long note in pieces, which end before a heading where that leaves them half full."""
    outline = Outline(memory.body)
    first = size = 0
    for span in outline.spans:
        length = len(encode(outline.text(span))) + 8
        is_heading = outline.block_of[span].kind is BlockKind.HEADING
        if span > first and size + length > (room // 2 if is_heading else room):
            yield Part(memory, True, size, range(first, span))
            first, size = span, 0
        size += length
    yield Part(memory, True, size, range(first, len(outline.spans)))
