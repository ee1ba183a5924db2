"""One pass over some memories, without a model."""

from collections.abc import Callable
from typing import NamedTuple

from memtui.dream.nominate import Vectors, nominate
from memtui.dream.proposal import Progress, Proposal
from memtui.dream.rehearsal import Rehearsal
from memtui.dream.tidy import tidy
from memtui.errors import MemtuiError
from memtui.memory import Memory, grouped, text_of

USER = ""


class Survey(NamedTuple):
    proposals: list[Proposal]
    remaining: list[Memory]  # active, and no spare copy
    skipped: list[str]


def survey(
    rehearsal: Rehearsal,
    memories: list[Memory],
    vectors: Vectors,
    wanted: Callable[[Proposal], bool],
    progress: Progress,
) -> Survey:
    paths = {memory.path for memory in memories}
    # A symlink and its target are one memory.
    memories = [memory for memory in memories if rehearsal.targets.get(memory.path) not in paths]
    memories.sort(key=lambda memory: (memory.path, memory.key))
    proposals: list[Proposal] = []
    skipped: list[str] = []
    shelves = grouped(memories, lambda memory: f"{memory.store} {memory.root} {project_of(memory)}")
    for done, shelf in enumerate(shelves.values()):
        progress("Checking indexes and copies", done, len(shelves))
        found, reasons = tidy(rehearsal, shelf, wanted)
        proposals += found
        skipped += reasons

    spare = {memory.id for proposal in proposals for memory in proposal.memories[1:]}
    remaining = [memory for memory in memories if memory.status == "active" and memory.id not in spare]
    projects = grouped((m for m in remaining if m.kind in ("memory", "index-line") and text_of(m)), project_of)
    stores = rehearsal.editor.stores
    for done, (project, own) in enumerate(projects.items()):
        progress("Comparing memories", done, len(projects))
        together = own if project == USER else own + projects.get(USER, [])
        if len(together) < 2:
            continue
        for proposal in filter(wanted, nominate(together, vectors, lambda m: stores[m.store].editable(m))):
            sources = {rehearsal.targets.get(memory.path, memory.id) for memory in proposal.memories}
            if len(sources) > 1 and any(project_of(memory) == project for memory in proposal.memories):
                try:
                    proposals.append(proposal if proposal.pair else rehearsal.tried(proposal))
                except MemtuiError as error:
                    skipped.append(str(error))
    return Survey(proposals, remaining, skipped)


def project_of(memory: Memory) -> str:
    """Memories are compared only within this, and with the user scope."""
    return USER if memory.scope == "user" else memory.project or memory.root
