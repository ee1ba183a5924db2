"""[[Links]] that once led somewhere, or nearly do. Any other may dangle on purpose, for a memory still to come."""

import re
from collections.abc import Iterator
from functools import partial

from memtui.doctor.finding import Finding
from memtui.doctor.patient import Patient, quoted, titled
from memtui.markdown.links import Resolver, loose, references, stem
from memtui.memory import Memory, grouped

NEARLY = 90
SHORTEST = 8


def links(patient: Patient) -> Iterator[Finding]:
    linkable = grouped((m for m in patient.memories if m.kind != "index-line"), lambda memory: memory.project)
    for project, memories in patient.facts.items():
        present = linkable.get(project, []) + linkable.get(None, [])
        exact = {name for memory in present for name in (memory.name, stem(memory.path))}
        doubtful = [(memory, name) for memory in memories for name in _linked(memory) if name not in exact]
        if not doubtful:
            continue
        resolver = Resolver(present)
        trashed = Resolver(item.memory for item in patient.trash if item.memory.project == project)
        names = {loose(name): name for name in (m.name or stem(m.path) for m in present if not m.key)}
        for memory, name in doubtful:
            if resolver.named(name, memory.path):
                continue
            if trashed.named(name, memory.path):
                yield _broken(patient, memory, name, "is in the trash", None)
            elif (meant := _misspelt(name, names)) and meant != memory.name:
                yield _broken(patient, memory, name, f"does not exist, though {quoted(meant)} does", meant)


def _linked(memory: Memory) -> list[str]:
    found = references(memory.body) if "[[" in memory.body else []
    return list(dict.fromkeys(link.target for link in found if link.kind == "wiki"))


def _misspelt(name: str, names: dict[str, str]) -> str | None:
    from rapidfuzz import fuzz, process

    best = process.extractOne(loose(name), list(names), scorer=fuzz.ratio, score_cutoff=NEARLY)
    if best and len(name) >= SHORTEST and re.findall(r"\d+", best[0]) == re.findall(r"\d+", name):
        return names[best[0]]
    return None


def _broken(patient: Patient, memory: Memory, name: str, why: str, meant: str | None) -> Finding:
    summary = f"Point the link to {quoted(meant)}" if meant else f"Turn the link to {quoted(name)} into plain text"
    fix = patient.rewording(memory, summary, partial(_relinked, name, meant))
    message = f"{titled(memory)} links to {quoted(name)}, which {why}."
    return patient.finding("broken-link", memory, message, key=name, fix=fix)


def _relinked(name: str, meant: str | None, text: str) -> str:
    for link in reversed(references(text)):
        if (link.kind, link.target) == ("wiki", name):
            start, end = link.target_span if meant else link.span
            text = text[:start] + (meant or text[start + 2 : end - 2].rpartition("|")[2]) + text[end:]
    return text
