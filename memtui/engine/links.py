"""A memory's links in both directions, whatever form each was written in."""

from typing import NamedTuple

from memtui.engine.core import Engine
from memtui.markdown.links import Resolver, loose, references, stem
from memtui.memory import Memory, MemoryKind

SIMILAR = 3
FAULTY_LINES = ("dead-link", "doubled-line")  # statuses of index lines that stand for no memory


class Connection(NamedTuple):
    relation: str
    name: str
    memory: Memory | None  # None: the link leads nowhere


def related(engine: Engine, memory: Memory) -> list[Connection]:
    """Its links and backlinks, then the memories most like it."""
    if memory.kind == MemoryKind.UNREADABLE:
        return []
    found = connections(engine, memory)
    linked = {link.memory.id for link in found if link.memory}
    similar = engine.catalog.with_rebuild(
        lambda: engine.catalog.at(hit.row for hit in engine.finder.similar(memory, SIMILAR))
    )
    return found + [Connection("similar", other.title, other) for other in similar.values() if other.id not in linked]


def connections(engine: Engine, memory: Memory) -> list[Connection]:
    neighbours = engine.catalog.neighbours(memory.project)
    resolver = Resolver(other for other in neighbours if other.status not in FAULTY_LINES)
    found = _outgoing(memory, resolver)
    words = {*loose(stem(memory.path)).split("-")[-1:], *loose(memory.name or "").split("-")[-1:]} - {""}
    for other in neighbours:
        if other.id != memory.id and (other.links or _may_mention(other.body, words)):
            for link in _outgoing(other, resolver):
                if link.memory and link.memory.id == memory.id:
                    relation = "linked from" if link.relation == "links to" else f"← {link.relation}"
                    found.append(Connection(relation, other.title, other))
    return list({(link.relation, link.memory.id if link.memory else link.name): link for link in found}.values())


def _may_mention(body: str, words: set[str]) -> bool:
    return ("[[" in body or ".md" in body) and any(word in body.casefold() or not word.isascii() for word in words)


def _outgoing(memory: Memory, resolver: Resolver) -> list[Connection]:
    found = [
        Connection(link.predicate.lower().replace("_", " "), link.target, resolver.named(link.target, memory.path))
        for link in memory.links
    ]
    for reference in references(memory.body):
        target = resolver.resolve(reference, memory.path)
        if target or reference.kind == "wiki":
            found.append(Connection("links to", reference.target, target))
    return [link._replace(name=link.memory.title) if link.memory else link for link in found]
