"""One subagent's memory in several folders, of which it reads only one."""

import os
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from memtui.file_state import text_in
from memtui.integrations.claude.layout import Layout
from memtui.markdown import header
from memtui.memory import Collection, Memory, MemoryKind, Scope, Status, grouped
from memtui.projects import checkout_of, project_root
from memtui.stores.files import scan
from memtui.stores.misplaced import Cause, Collections, Misplaced
from memtui.text import counted, one_line

FOLDERS = {"project": "agent-memory", "local": "agent-memory-local"}  # by a definition's `memory`
MOVE_BY_HAND = "Other projects may read that folder. Keep each fact in one place, and trash its copy."


class Definition(NamedTuple):
    """The file that defines a subagent, and the kind of memory that it gives it."""

    path: str
    memory: str  # user, project, local, or empty


def split(layout: Layout, collections: Collections) -> Iterator[Misplaced]:
    """Yield each subagent's folder that is not the one that it reads in its project."""
    subagents = (collection for collection in collections if collection.scope == Scope.AGENT and collection.label)
    facts = {collection: found for collection in subagents if (found := _facts(collections[collection]))}
    definitions = cache(_definitions)

    def is_the_projects(home: str, name: str) -> bool:
        # A worktree has its own checkout of the same files, and a folder that defines the subagent anew has its own.
        project = project_root(home)
        return (checkout_of(home) or home) == project and (home == project or name not in definitions(_own(home)))

    own = [collection for collection in facts if collection.home and is_the_projects(collection.home, collection.label)]
    groups = grouped(own, lambda collection: (project_root(collection.home or ""), collection.label))
    for (project, name), group in groups.items():
        users = definitions(layout.configs[0]).get(name)
        definition = definitions(_own(project)).get(name) or users or Definition("", "")
        target = _read_by(layout, project, name, definition) or min(group, key=lambda collection: len(collection.root))
        for collection in group:
            if collection.root != target.root:
                yield _split_off(collection, target, definition, len(facts[collection]))
        of_user = (collection for collection in facts if not collection.home and collection.label == name)
        for collection in of_user:
            if collection.root == target.root:
                continue
            if shared := facts[collection] & set().union(*(facts[other] for other in group)):
                is_only_user = sum(label == name for _, label in groups) == 1 and not users
                misplaced = _split_off(collection, target, definition, len(facts[collection]))
                evidence = (
                    *misplaced.evidence,
                    f"Both have {counted(len(shared), 'memory', 'memories')} word for word.",
                )
                misplaced = misplaced._replace(evidence=evidence)
                yield misplaced if is_only_user else misplaced._replace(target=None, advice=MOVE_BY_HAND)


def _split_off(collection: Collection, target: Collection, definition: Definition, count: int) -> Misplaced:
    message = f"The subagent '{collection.label}' has {counted(count, 'memory', 'memories')} apart from the rest."
    evidence = f"They are in {collection.root}.", f"The rest is in {target.root}."
    if definition.memory:
        message = f"The subagent '{collection.label}' does not read {counted(count, 'memory', 'memories')} of its own."
        evidence = evidence[0], f"{definition.path} says 'memory: {definition.memory}', which means {target.root}."
    return Misplaced(Cause.SPLIT, collection, collection.root, message, evidence, target=target)


def _read_by(layout: Layout, project: str, name: str, definition: Definition) -> Collection | None:
    """Return the folder that the definition gives the subagent, when it is launched at the top of the project."""
    if definition.memory == "user":
        return Collection(
            "claude", os.path.realpath(os.path.join(layout.configs[0], "agent-memory", name)), Scope.AGENT, None, name
        )
    if definition.memory in FOLDERS:
        root = os.path.realpath(os.path.join(_own(project), FOLDERS[definition.memory], name))
        if root.startswith(os.path.join(project, "")):  # a repository's symlink does not choose where we write
            return Collection("claude", root, Scope.AGENT, project, name)
    return None


def _definitions(folder: str) -> dict[str, Definition]:
    """Return the subagents that a `.claude` folder defines, by name."""
    found = {}
    for path in sorted(scan(os.path.join(folder, "agents"))):
        fields, _ = header.parse(text_in(path))
        memory = str(fields.get("memory"))
        found[str(fields.get("name"))] = Definition(path, memory if memory in ("user", *FOLDERS) else "")
    return found


def _facts(memories: list[Memory]) -> set[str]:
    return {
        one_line(memory.body)
        for memory in memories
        if memory.status == Status.ACTIVE and memory.kind != MemoryKind.INDEX
    }


def _own(folder: str) -> str:
    return os.path.join(folder, ".claude")
