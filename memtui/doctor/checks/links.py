"""[[Links]] that once led somewhere, or nearly do. Any other may dangle on purpose, for a memory still to come."""

import re
from collections.abc import Iterator

from memtui.doctor.context import CheckContext, quoted, titled
from memtui.markdown.links import Resolver, loose, references, stem
from memtui.memory import Memory, MemoryKind, grouped
from memtui.review.finding import Code, Finding, option
from memtui.review.steps import Replace

NEARLY = 90
SHORTEST = 8


def links(context: CheckContext) -> Iterator[Finding]:
    linkable = grouped((m for m in context.memories if m.kind != MemoryKind.INDEX_LINE), lambda memory: memory.project)
    for project, memories in context.facts.items():
        present = linkable.get(project, []) + linkable.get(None, [])
        exact = {name for memory in present for name in (memory.name, stem(memory.path))}
        doubtful = [(memory, name) for memory in memories for name in _linked(memory) if name not in exact]
        if not doubtful:
            continue
        resolver = Resolver(present)
        trashed = Resolver(item.memory for item in context.trash if item.memory.project == project)
        names = {loose(name): name for name in (m.name or stem(m.path) for m in present if not m.key)}
        for memory, name in doubtful:
            if resolver.named(name, memory.path):
                continue
            if trashed.named(name, memory.path):
                yield _broken(context, memory, name, "is in the trash", None)
            elif (meant := _misspelt(name, names)) and meant != memory.name:
                yield _broken(context, memory, name, f"does not exist, though {quoted(meant)} does", meant)


def _linked(memory: Memory) -> list[str]:
    found = references(memory.body) if "[[" in memory.body else []
    return list(dict.fromkeys(link.target for link in found if link.kind == "wiki"))


def _misspelt(name: str, names: dict[str, str]) -> str | None:
    from rapidfuzz import fuzz, process

    best = process.extractOne(loose(name), list(names), scorer=fuzz.ratio, score_cutoff=NEARLY)
    if best and len(name) >= SHORTEST and re.findall(r"\d+", best[0]) == re.findall(r"\d+", name):
        return names[best[0]]
    return None


def _broken(context: CheckContext, memory: Memory, name: str, why: str, meant: str | None) -> Finding:
    summary = f"Point the link to {quoted(meant)}" if meant else f"Turn the link to {quoted(name)} into plain text"
    links = {
        memory.body[slice(*link.span)] for link in references(memory.body) if (link.kind, link.target) == ("wiki", name)
    }
    steps = [
        Replace(memory.id, old, old.replace(name, meant, 1) if meant else old[2:-2].rpartition("|")[2])
        for old in sorted(links)
    ]
    message = f"{titled(memory)} links to {quoted(name)}, which {why}."
    return context.finding(Code.BROKEN_LINK, memory, message, option(summary, *steps), key=name)
