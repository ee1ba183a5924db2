"""Memories that no agent reads any more, because their folder was renamed, moved or only a worktree."""

import os
from collections.abc import Iterator

from msgspec.structs import replace

from memtui.doctor.checks.folder_matching import MovedFolders
from memtui.doctor.context import CheckContext
from memtui.memory import Collection, Scope
from memtui.review.finding import Code, Finding, option
from memtui.review.steps import MergeFolders
from memtui.stores.abilities import Diagnosable, index_of
from memtui.stores.misplaced import count_of
from memtui.text import counted

SEPARATE = "Rename one of the folders, or set autoMemoryDirectory in its .claude/settings.local.json."


def moved_projects(context: CheckContext) -> Iterator[Finding]:
    moved = MovedFolders(context)
    for collection, memories in context.collections.items():
        count = count_of(memories)
        store = context.stores[collection.store]
        if collection.scope != Scope.PROJECT or not collection.home or not count:
            continue
        if sharers := context.collisions.get(collection.root):
            message = f"{len(sharers)} unrelated folders share one memory, since {store.label} gives them one name."
            found = context.finding(Code.SHARED_STORE, collection, message, evidence=sharers, advice=SEPARATE)
            yield replace(found, projects=tuple(sharers))
            continue
        if not index_of(store, collection):
            continue  # other stores keep their own list of projects, or lie inside the repository
        folder, evidence = _successor(context, moved, collection, collection.home)
        target = store.collection_read_in(folder, collection) if folder and isinstance(store, Diagnosable) else None
        if not target or not target.home or target.root == collection.root or target.root in context.collisions:
            continue
        held = counted(count, "memory", "memories")
        message = f"{_name(collection.home)} left {held} that {store.label} does not read in {_name(target.home)}."
        fix = option(f"Merge {held} into {_name(target.home)}", MergeFolders(collection, target))
        found = context.finding(Code.LOST_PROJECT, collection, message, key=target.root, evidence=evidence, fix=fix)
        yield replace(found, projects=(*found.projects, context.projects.project_of(target.home)))


def _successor(
    context: CheckContext, moved: MovedFolders, collection: Collection, home: str
) -> tuple[str | None, list[str]]:
    """Return the folder whose agent should have these memories, and why."""
    project = context.projects.project_of(home)
    if os.path.isabs(home) and os.path.isdir(home):
        # Whether a worktree has its own memory is the store's affair. A link to a shared folder is meant.
        is_meant = project == home or os.path.realpath(home) == project
        return (None, []) if is_meant else (home, [f"{home} is a worktree or a part of {project}."])
    if home in context.projects.assigned and os.path.isdir(project):
        return project, [f"You assigned it to {project}."]
    if not os.path.isabs(home) and os.path.isabs(project) and os.path.isdir(project):
        return project, [f"It has the bare name of {project}, and no conversation has used it."]
    if os.path.isabs(home) and os.path.isdir(project) and project != os.path.realpath(os.path.expanduser("~")):
        return project, [f"{home} is gone. It was a worktree or a part of {project}."]
    return moved.of(collection, home)


def _name(home: str) -> str:
    return os.path.basename(home) or home
