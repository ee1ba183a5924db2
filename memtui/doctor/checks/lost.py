"""Memories that no agent reads any more, because their folder was renamed, moved or only a worktree."""

import os
from collections.abc import Iterator
from functools import partial

from memtui.doctor.checks.heirs import Heirs
from memtui.doctor.finding import Finding, Fix
from memtui.doctor.merging import merge
from memtui.doctor.patient import Patient
from memtui.memory import Shelf
from memtui.text import counted

SEPARATE = "Rename one of the folders, or set autoMemoryDirectory in its .claude/settings.local.json."


def lost(patient: Patient) -> Iterator[Finding]:
    heirs = Heirs(patient)
    for shelf, memories in patient.shelves.items():
        count = sum(memory.status == "active" and memory.kind != "index" for memory in memories)
        store = patient.stores[shelf.store]
        if shelf.scope != "project" or not shelf.home or not count:
            continue
        if sharers := patient.collisions.get(shelf.root):
            message = f"{len(sharers)} unrelated folders share one memory, since {store.label} gives them one name."
            found = patient.finding("shared-store", shelf, message, evidence=sharers, advice=SEPARATE)
            yield found._replace(projects=tuple(sharers))
            continue
        if not store.index_of(shelf):
            continue  # other stores keep their own list of projects, or lie inside the repository
        folder, evidence = _heir(patient, heirs, shelf, shelf.home)
        target = store.shelf_read_in(folder, shelf) if folder else None
        if not target or not target.home or target.root == shelf.root or target.root in patient.collisions:
            continue
        held = counted(count, "memory", "memories")
        message = f"{_name(shelf.home)} left {held} that {store.label} does not read in {_name(target.home)}."
        fix = Fix(f"Merge {held} into {_name(target.home)}", partial(merge, patient, shelf, target))
        found = patient.finding("lost-project", shelf, message, key=target.root, evidence=evidence, fix=fix)
        yield found._replace(projects=(*found.projects, patient.projects.project_of(target.home)))


def _heir(patient: Patient, heirs: Heirs, shelf: Shelf, home: str) -> tuple[str | None, list[str]]:
    """The folder whose agent should have these memories, and why."""
    project = patient.projects.project_of(home)
    if os.path.isabs(home) and os.path.isdir(home):
        # Whether a worktree has its own memory is the store's affair. A link to a shared folder is meant.
        is_meant = project == home or os.path.realpath(home) == project
        return (None, []) if is_meant else (home, [f"{home} is a worktree or a part of {project}."])
    if home in patient.projects.assigned and os.path.isdir(project):
        return project, [f"You assigned it to {project}."]
    if os.path.isabs(home) and os.path.isdir(project) and project != os.path.realpath(os.path.expanduser("~")):
        return project, [f"{home} is gone. It was a worktree or a part of {project}."]
    return heirs.of(shelf, home)


def _name(home: str) -> str:
    return os.path.basename(home) or home
