"""What a dream finds without a model: exact copies, declared supersessions, and pairs that look alike."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from memtui.dream.candidates import similar_pairs, supersessions
from memtui.dream.exact_copies import copies
from memtui.language.compare import differences
from memtui.language.dates import evidence
from memtui.memory import Fields, Memory, MemoryKind, Scope, is_fixed, text_of
from memtui.review.finding import Check, Code, Finding, Option, Source, keeping, option, propose
from memtui.review.steps import Archive, Edit, Merge, Trash
from memtui.text import counted, one_line

Vectors = Callable[[list[Memory]], Any]
Editable = Callable[[Memory], frozenset[str]]


def exact_copies(collection: list[Memory], linked: Collection[str]) -> Iterator[Finding]:
    """Yield a finding for each group of copies. `linked` holds the paths of symlinks and their targets, which stay."""
    for keeper, *spare in copies((memory for memory in collection if memory.kind == MemoryKind.MEMORY), linked):
        count = counted(len(spare), "exact copy", "exact copies")
        fix = option(f"Trash {count} of '{keeper.title}'", *(Trash(memory.id, keeper.id) for memory in spare))
        yield propose(Source.DREAM, Code.COPY, [keeper, *spare], f"'{keeper.title}' has {count}. It stays.", fix)


def nominate(memories: list[Memory], inactive: list[Memory], vectors: Vectors, editable: Editable) -> Iterator[Finding]:
    """Yield the supersessions and similar pairs among one project's memories and the user scope's."""
    leaving = set()
    for old, new, declaration in supersessions(memories + inactive):  # a chain may lead through an archived one
        if is_fixed(old):
            continue
        leaving.add(old.id)
        # Owners keep old notes out of the index, or under a line that says what they are. Those mislead no one.
        if old.unindexed or old.parked or "SUPERSEDED" in (old.index_line or ""):
            message = f"'{old.title}' is marked as replaced by '{new.title}', and is only kept as history."
            fix = option(f"Archive '{old.title}'", Archive(old.id, new.id))
            yield propose(Source.DREAM, Code.ARCHIVE, [old, new], message, fix, evidence=(declaration,))
        else:
            message = f"'{old.title}' is marked as replaced by '{new.title}', and still passes for current."
            yield supersession(old, new, message, evidence=(declaration,))
    for pair in similar_pairs(memories, vectors):
        if not all(map(is_fixed, pair)) and leaving.isdisjoint(memory.id for memory in pair):
            yield _similar(keeper_first(pair), editable)


def supersession(old: Memory, new: Memory, message: str, **more: Any) -> Finding:
    fix = option(f"Archive '{old.title}'", Archive(old.id, new.id))
    return propose(Source.DREAM, Code.SUPERSEDE, [new, old], message, fix, **more)


def keeper_first(memories: Sequence[Memory]) -> list[Memory]:
    """Return the memories with the best place for their combined text first."""
    return sorted(
        memories,
        key=lambda m: (
            is_fixed(m),
            not m.sensitive,
            m.scope != Scope.USER,
            m.kind != MemoryKind.MEMORY,
            m.unindexed,
            m.id,
        ),
    )


def combining(fields: Fields, memories: Sequence[Memory], editable: Editable) -> Option:
    """Return the option that gives the first memory this text and the tags of all, and retires the others."""
    keeper, *others = memories
    tags = tuple(dict.fromkeys(tag for memory in memories for tag in memory.tags))
    if "description" not in editable(keeper):
        fields = Fields(body=text_of(fields))
    edit = Edit(keeper.id, fields._replace(tags=tags if tags and "tags" in editable(keeper) else None))
    return Option(f"Combine them in '{keeper.title}'", (edit, *(Merge(m.id, keeper.id, combined=True) for m in others)))


def contrasts(memories: Sequence[Memory]) -> list[Check]:
    """Return one failed check for each way in which any two of them differ, or one passed check."""
    flags = [Check(False, text) for text in differences(list(map(text_of, memories)))]
    return flags or [Check(True, "They differ in no negation, number, environment or name.")]


def _similar(pair: list[Memory], editable: Editable) -> Finding:
    first, second = pair
    verb = "have the same text" if text_of(first) == text_of(second) else "may say the same, or disagree"
    message = f"'{first.title}' and '{second.title}' {verb}."
    if first.root != second.root:
        message += " They are in different stores or scopes, which different agents may read."
    if is_fixed(second):
        message += f" '{second.title}' is {'pinned' if second.pinned else 'read-only'}, so it has to stay as it is."
    if days := evidence(first, second):
        newer = first if days[0] > days[1] else second
        message += f" '{newer.title}' is dated later ({max(days)} against {min(days)})."
    options = combining(_combined(first, second), pair, editable), keeping(first, pair), keeping(second, pair)
    return propose(Source.DREAM, Code.SIMILAR, pair, message, options, checks=tuple(contrasts(pair)))


def _combined(first: Memory, second: Memory) -> Fields:
    """Return all the text of both, without the paragraphs that the first has already."""
    description = first.description or second.description
    known = {one_line(part) for part in (description or "", *first.body.split("\n\n"))}
    more = [second.description or "", *([second.body] if "```" in second.body else second.body.split("\n\n"))]
    body = [first.body, *(part for part in more if one_line(part) not in known)]
    return Fields(description=description, body="\n\n".join(filter(None, body)))
