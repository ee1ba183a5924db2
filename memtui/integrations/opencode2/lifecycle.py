"""A note's way out of use and back: deleted, superseded or archived, with its ties to other notes."""

from typing import Any

from memtui.errors import Conflict
from memtui.integrations.opencode2 import projects
from memtui.integrations.opencode2.tables import Tables, new_edge, new_id
from memtui.memory import Predicate, Status
from memtui.storage.database import Row
from memtui.storage.records import Records

WAITING = Records[list[Row]]("opencode2-ties")  # our records: ties that return when the note that they name does


def remove(tables: Tables, note: Row, successor: Row | None) -> dict[str, Any]:
    """Stage a note's deletion, and return what `put_back` needs. A successor inherits its edges."""
    edges = tables.edges(note["id"])
    newer = tables.notes("supersedes_id", note["id"])
    # A `supersedes_id` is kept in the form of an edge with no id.
    ties = edges + [{"source_id": other["id"], "target_id": note["id"]} for other in newer]
    if note["supersedes_id"]:
        ties.append({"source_id": note["id"], "target_id": note["supersedes_id"]})
    tables.delete_note(note)
    for edge in edges if successor else ():
        ends = {end: successor["id"] for end in ("source_id", "target_id") if successor and edge[end] == note["id"]}
        tables.put_edge(edge | ends | {"id": new_id()})
    return {"note": note, "project": tables.get("projects", note["project_id"]), "ties": ties}


def put_back(tables: Tables, kept: dict[str, Any]) -> None:
    """Stage the return of a deleted note, with its project and its ties."""
    note, old = kept["note"], kept["project"]
    if tables.get("notes", note["id"]):
        raise Conflict(f"'{note['title']}' is in the database again.")
    project = old and (tables.get("projects", old["id"]) or projects.named(tables, old["name"]) or old)
    if project:
        tables.put("projects", project)
        note = note | {"project_id": project["id"]}
    tables.put_note(note | {"supersedes_id": None})
    for tie in kept["ties"] + (tables.plan.record(WAITING, note["id"]) or []):
        _tie(tables, tie)
    tables.plan.put_record(WAITING, note["id"], None)


def _tie(tables: Tables, tie: Row) -> None:
    source, target = tables.get("notes", tie["source_id"]), tables.get("notes", tie["target_id"])
    if source is None or target is None:
        absent = tie["target_id" if source else "source_id"]
        tables.plan.put_record(WAITING, absent, [*(tables.plan.record(WAITING, absent) or []), tie])
    elif source["project_id"] != target["project_id"]:
        return
    elif "id" in tie:
        tables.put_edge(tie | {"project_id": source["project_id"]})
    elif source["supersedes_id"] is None:
        tables.put("notes", source | {"supersedes_id": target["id"]})


def supersede(tables: Tables, old: Row, new: Row) -> None:
    """Stage the column and the edge that say that one note replaces another."""
    tables.update_note(new, supersedes_id=old["id"])
    tables.put_edge(new_edge(new, Predicate.SUPERSEDES, old))


def reactivate(tables: Tables, note: Row) -> None:
    """Stage that a note is active again, and that none supersedes it."""
    tables.update_note(note, status=Status.ACTIVE)
    for newer in tables.notes("supersedes_id", note["id"]):
        tables.update_note(newer, supersedes_id=None)
    for edge in tables.edges(note["id"]):
        if (edge["predicate"], edge["target_id"]) == (Predicate.SUPERSEDES, note["id"]):
            tables.delete("note_edges", edge)
