"""One subagent's memory in several folders, of which it reads only one."""

import os
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from memtui.file_state import text_in
from memtui.integrations.claude.layout import Layout
from memtui.markdown import header
from memtui.memory import Memory, Shelf, grouped
from memtui.projects import checkout_of, project_root
from memtui.stores.files import scan
from memtui.stores.strays import Cause, Shelves, Stray
from memtui.text import counted, one_line

FOLDERS = {"project": "agent-memory", "local": "agent-memory-local"}  # by a definition's `memory`
MOVE_BY_HAND = "Other projects may read that folder. Keep each fact in one place, and trash its copy."


class Definition(NamedTuple):
    path: str
    memory: str  # user, project, local, or empty


def split(layout: Layout, shelves: Shelves) -> Iterator[Stray]:
    """Yield each subagent's folder that is not the one that it reads in its project."""
    facts = {s: found for s, held in shelves.items() if s.scope == "agent" and s.label and (found := _facts(held))}
    definitions = cache(_definitions)
    # A worktree has its own checkout of the same files, and a folder that defines the subagent anew has its own.
    own = [
        shelf
        for shelf in facts
        if shelf.home
        and (checkout_of(shelf.home) or shelf.home) == project_root(shelf.home)
        and (shelf.home == project_root(shelf.home) or shelf.label not in definitions(_own(shelf.home)))
    ]
    groups = grouped(own, lambda shelf: (project_root(shelf.home or ""), shelf.label))
    for (project, name), group in groups.items():
        users = definitions(layout.configs[0]).get(name)
        definition = definitions(_own(project)).get(name) or users or Definition("", "")
        target = _read_by(layout, project, name, definition) or min(group, key=lambda shelf: len(shelf.root))
        for shelf in group:
            if shelf.root != target.root:
                yield _stray(shelf, target, definition, len(facts[shelf]))
        for shelf in (shelf for shelf in facts if not shelf.home and shelf.label == name and shelf.root != target.root):
            if shared := facts[shelf] & set().union(*(facts[other] for other in group)):
                is_only_user = sum(label == name for _, label in groups) == 1 and not users
                stray = _stray(shelf, target, definition, len(facts[shelf]))
                evidence = (*stray.evidence, f"Both have {counted(len(shared), 'memory', 'memories')} word for word.")
                stray = stray._replace(evidence=evidence)
                yield stray if is_only_user else stray._replace(target=None, advice=MOVE_BY_HAND)


def _stray(shelf: Shelf, target: Shelf, definition: Definition, count: int) -> Stray:
    message = f"The subagent '{shelf.label}' has {counted(count, 'memory', 'memories')} apart from the rest."
    evidence = f"They are in {shelf.root}.", f"The rest is in {target.root}."
    if definition.memory:
        message = f"The subagent '{shelf.label}' does not read {counted(count, 'memory', 'memories')} of its own."
        evidence = evidence[0], f"{definition.path} says 'memory: {definition.memory}', which means {target.root}."
    return Stray(Cause.SPLIT, shelf, shelf.root, message, evidence, target=target)


def _read_by(layout: Layout, project: str, name: str, definition: Definition) -> Shelf | None:
    """Return the folder that the definition gives the subagent, when it is launched at the top of the project."""
    if definition.memory == "user":
        return Shelf(
            "claude", os.path.realpath(os.path.join(layout.configs[0], "agent-memory", name)), "agent", None, name
        )
    if definition.memory in FOLDERS:
        root = os.path.realpath(os.path.join(_own(project), FOLDERS[definition.memory], name))
        if root.startswith(os.path.join(project, "")):  # a repository's symlink does not choose where we write
            return Shelf("claude", root, "agent", project, name)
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
    return {one_line(memory.body) for memory in memories if memory.status == "active" and memory.kind != "index"}


def _own(folder: str) -> str:
    return os.path.join(folder, ".claude")
