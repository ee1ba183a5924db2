"""The server's list of projects, which are only names."""

import os

from memtui.errors import MemtuiError
from memtui.integrations.opencode2 import schema
from memtui.integrations.opencode2.tables import Tables, new_id, now
from memtui.memory import short_id
from memtui.projects import ASSIGNED, Projects
from memtui.storage.database import Row


def named(tables: Tables, name: str) -> Row | None:
    """Return the project that has this name as the server compares names, or None."""
    wanted = schema.normalized(name)
    return next((project for project in tables.projects() if project["normalized_name"] == wanted), None)


def create(tables: Tables, name: str) -> Row:
    """Stage a new project, and return its row."""
    project = {"id": new_id(), **_free_name(tables, name, None), "created_at": now(), "updated_at": now()}
    tables.put("projects", project)
    return project


def rename(tables: Tables, project: Row, name: str) -> None:
    names = _free_name(tables, name, project["id"])
    if names["name"] != project["name"]:
        tables.put("projects", project | names | {"updated_at": now()})


def delete(tables: Tables, project: Row) -> None:
    """Stage the deletion of a project and its notes."""
    for note in tables.notes("project_id", project["id"]):
        tables.delete_note(note)
    tables.delete("projects", project)


def for_home(tables: Tables, home: str) -> Row:
    """Return the project that stands for a folder or a name, made if there is none."""
    plan, known = tables.plan, Projects(tables.plan.state)
    for project in tables.projects():
        if home in (project["name"], plan.record(ASSIGNED, project["name"]) or known.project_of(project["name"])):
            return project
    if not os.path.isabs(home):
        return named(tables, home) or create(tables, home)
    name = os.path.basename(home)[: schema.NAME_LIMIT // 2 - 5].strip() or "root"
    taken = named(tables, name)
    if taken and not os.path.isabs(known.project_of(taken["name"])):
        raise MemtuiError(
            f"opencode2-memory has a project '{taken['name']}', and several folders have that name. "
            "Say which is meant with `memtui project assign NAME DIR`."
        )
    if taken or known.assigned.get(name, home) != home:
        name = f"{name} {short_id(home)[:4]}"
    project = create(tables, name)
    plan.put_record(ASSIGNED, project["name"], home)
    plan.note(f"opencode2-memory had no project for {home}, so '{project['name']}' is new.")
    return project


def _free_name(tables: Tables, name: str, own_id: str | None) -> Row:
    names = schema.project_name(name)
    if (taken := named(tables, names["name"])) and taken["id"] != own_id:
        raise MemtuiError(f"opencode2-memory already has a project named '{taken['name']}'.")
    return names
