"""Projects as the user manages them: listing, assigning a folder, and the lists that some stores keep."""

import os
from typing import NamedTuple

from memtui.engine.core import Engine
from memtui.errors import MemtuiError, UsageError
from memtui.plan import Plan
from memtui.projects import ASSIGNED, NAMES
from memtui.stores.abilities import NamedProjects, project_names, require
from memtui.text import one_line

LONGEST_NAME = 60


class Project(NamedTuple):
    project: str  # its folder, else its best name
    memories: dict[str, int]  # by store
    names: dict[str, str]  # its name in a store that keeps a list -> that store


def projects(engine: Engine) -> list[Project]:
    found: dict[str, Project] = {}
    for count in engine.catalog.counts():
        if count.project:
            memories = found.setdefault(count.project, Project(count.project, {}, {})).memories
            memories[count.store] = memories.get(count.store, 0) + count.memories
    for store in engine.stores.values():
        for name in project_names(store):
            project = engine.projects.project_of(name)
            found.setdefault(project, Project(project, {}, {})).names[name] = store.name
    return sorted(found.values(), key=lambda entry: (os.path.basename(entry.project).casefold(), entry.project))


def assign(engine: Engine, plan: Plan, name: str, folder: str) -> str:
    """Tie what a store knows only by name to a folder."""
    if name not in engine.catalog.homes() and not _store_naming(engine, name):
        raise MemtuiError(f"No store has a project named '{name}'. `memtui project` lists them.")
    project = engine.project_at(os.path.abspath(os.path.expanduser(folder)))
    plan.put_record(ASSIGNED, name, project)
    return project


def name(plan: Plan, project: str, name: str) -> None:
    """Have sync know a project by this name, in place of its repository. An empty one takes that back."""
    if len(name := one_line(name)) > LONGEST_NAME:
        raise UsageError(f"A project's name has at most {LONGEST_NAME} characters.")
    plan.put_record(NAMES, project, name or None)


def create(engine: Engine, plan: Plan, store: str | None, name: str) -> None:
    listing = (other for other, kind in engine.stores.items() if isinstance(kind, NamedProjects))
    require(engine.stores[store or next(listing)], NamedProjects).change_project(plan, None, name)


def rename(engine: Engine, plan: Plan, old: str, new: str) -> None:
    require(engine.stores[_named(engine, old)], NamedProjects).change_project(plan, old, new)
    if os.path.isabs(folder := engine.projects.project_of(old)):
        plan.put_record(ASSIGNED, " ".join(new.split()), folder)  # it stays with its repository


def delete(engine: Engine, plan: Plan, name: str, confirmation: str) -> None:
    store = _named(engine, name)
    if confirmation != name:
        raise UsageError(f"To delete '{name}' and all its memories, confirm with its exact name.")
    require(engine.stores[store], NamedProjects).change_project(plan, name, None)


def _store_naming(engine: Engine, name: str) -> str | None:
    return next((store.name for store in engine.stores.values() if name in project_names(store)), None)


def _named(engine: Engine, name: str) -> str:
    if (store := _store_naming(engine, name)) is None:
        raise MemtuiError(f"No store keeps a project named exactly '{name}'. `memtui project` lists them.")
    return store
