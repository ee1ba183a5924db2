"""opencode2-memory's store: the notes in its SQLite file."""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from stat import S_ISREG
from typing import TYPE_CHECKING, Any

from memtui.config import Settings
from memtui.errors import Busy, Conflict, MemtuiError, Unsupported
from memtui.memory import Collection, Fields, Link, Memory, Scope, Status, short_id
from memtui.plan import OWN_DATABASE, Plan
from memtui.projects import real_folder
from memtui.storage.database import Row
from memtui.stores.abilities import NamedProjects, RestoreData, Writable
from memtui.stores.contract import Storage
from memtui.stores.databases import database_stamp
from memtui.stores.files import Stamp, may_be
from memtui.text import readable, trimmed

if TYPE_CHECKING:
    from memtui.integrations.opencode2.tables import Tables

DEFAULT_PATH = "~/.local/share/opencode-memory/memory.sqlite"
COLUMNS = {"name": "title", "description": "summary", "type": "kind", "body": "content", "pinned": "pinned"}
LAST_MILLISECOND = 32_000_000_000_000  # later times cannot be shown everywhere


class OpenCode2Store(Writable, NamedProjects):
    """Shows each note as a memory, and stages changes as rows."""

    name = "opencode2"
    storage = Storage.DATABASE
    holds = frozenset(COLUMNS)
    types = ("decision", "fact", "procedure", "context", "research", "preference", "task")
    archives_itself = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._configured = os.path.expanduser(
            os.environ.get("OPENCODE_MEMORY_DATABASE_PATH", "").strip() or DEFAULT_PATH
        )
        self._path = real_folder(self._configured)

    def search_paths(self) -> list[str]:
        return [os.path.dirname(self._path)]

    def collections(self, folders: list[str]) -> list[Collection]:
        return [Collection(self.name, self._path, Scope.PROJECT, None)] if may_be(S_ISREG, self._path) else []

    def sources(self, collection: Collection) -> dict[str, Stamp]:
        return {collection.root: stamp} if (stamp := database_stamp(collection.root)) else {}

    def watched(self, collection: Collection) -> list[tuple[str, bool]]:
        return [(os.path.dirname(collection.root), False)]

    def read(self, collection: Collection, path: str, context: Any = None) -> list[Memory]:
        from memtui.integrations.opencode2 import schema

        columns = ", ".join(f"notes.{column}" for column in ("id", "status", "updated_at", *COLUMNS.values()))
        try:
            with schema.reading(path) as (db, readonly):
                edges: dict[str, list[Row]] = {}
                for edge in db.execute("SELECT source_id, predicate, target_id FROM note_edges"):
                    edges.setdefault(edge["source_id"], []).append(edge)
                notes = db.execute(f"SELECT {columns}, name FROM notes LEFT JOIN projects ON projects.id = project_id")
                return [self._memory(path, note, note["name"], edges.get(note["id"], ()), readonly) for note in notes]
        except MemtuiError as error:
            if isinstance(error.__cause__, sqlite3.OperationalError):  # as such, it is tried again next time
                raise sqlite3.OperationalError(str(error)) from None
            raise

    def current(self, plan: Plan, memory: Memory) -> Memory | None:
        from memtui.integrations.opencode2.tables import Tables

        tables = Tables(plan, memory.path)
        note = tables.get("notes", memory.key)
        return self._staged(tables, note) if note else None

    def editable(self, memory: Memory) -> frozenset[str]:
        return self.holds

    def create(self, plan: Plan, scope: str, homes: list[str], fields: Fields) -> Memory:
        from memtui.integrations.opencode2 import projects, schema
        from memtui.integrations.opencode2.tables import new_id, now

        if not homes:
            raise Unsupported(f"Every memory in {self.label} belongs to a project.")
        tables, moment = self._tables(plan, self._path), now()
        note = {
            "id": new_id(),
            "project_id": projects.for_home(tables, homes[0])["id"],
            "kind": fields.type or "fact",
            "title": fields.name,
            "summary": fields.description or fields.name,
            "content": fields.body or "",
            "size_class": None,
            "pinned": int(bool(fields.pinned)),
            "status": Status.ACTIVE,
            "supersedes_id": None,
            "created_at": moment,
            "updated_at": moment,
        }
        note = schema.checked_note(note)
        tables.put_note(note)
        return self._staged(tables, note)

    def edit(self, plan: Plan, memory: Memory, fields: Fields) -> Memory:
        from memtui.integrations.opencode2 import schema

        tables = self._tables(plan, memory.path)
        note = _active(_note(tables, memory)) | {COLUMNS[field]: value for field, value in fields.given().items()}
        if fields._replace(pinned=None).given():
            note = schema.checked_note(note)
        return self._staged(tables, tables.update_note(note, pinned=int(note["pinned"])))

    def remove(self, plan: Plan, memory: Memory, successor: Memory | None = None) -> RestoreData:
        from memtui.integrations.opencode2 import lifecycle

        tables = self._tables(plan, memory.path)
        note = _note(tables, memory)
        return lifecycle.remove(tables, note, _sibling(tables, note, successor))

    def restore(self, plan: Plan, memory: Memory, restore_data: RestoreData | None) -> Memory:
        from memtui.integrations.opencode2 import lifecycle

        tables = self._tables(plan, memory.path)
        if restore_data is None:
            lifecycle.reactivate(tables, _note(tables, memory))
        else:
            lifecycle.put_back(tables, restore_data)
        return self._staged(tables, _note(tables, memory))

    def retire(self, plan: Plan, memory: Memory, successor: Memory | None) -> bool:
        from memtui.integrations.opencode2 import lifecycle

        tables = self._tables(plan, memory.path)
        note, status = _note(tables, memory), Status.SUPERSEDED if successor else Status.ARCHIVED
        if note["status"] != status:
            tables.update_note(note, status=status)
        if newer := _sibling(tables, note, successor):
            lifecycle.supersede(tables, note, newer)
        return True

    def link(self, plan: Plan, source: Memory, predicate: str, target: Memory, present: bool) -> bool:
        from memtui.integrations.opencode2.tables import new_edge

        tables = self._tables(plan, source.path)
        note = _note(tables, source)
        if (other := _sibling(tables, note, target)) is None:
            return False
        if present:
            tables.put_edge(new_edge(_active(note), predicate, _active(other)))
        else:
            for edge in tables.twins(new_edge(note, predicate, other)):
                tables.delete("note_edges", edge)
        return True

    def write_lock(self, plan: Plan) -> AbstractContextManager[object]:
        """Refuse a database that cannot be written now.

        SQLite does the locking. An undo may come after the server has upgraded the schema, so that is checked again.
        """
        if rows := [row for row in plan.rows if row.database != OWN_DATABASE]:
            from memtui.integrations.opencode2 import schema

            for path in {row.database for row in rows if row.table in schema.TABLES}:
                self._refuse_maintenance(path)
                with schema.reading(path) as (_, readonly):
                    self._refuse(readonly)
        return nullcontext()

    def busy(self, collection: Collection) -> str | None:
        from memtui.integrations.opencode2.schema import maintenance

        return maintenance(collection.root) or (
            maintenance(self._configured) if collection.root == self._path else None
        )

    def project_names(self) -> list[str]:
        from memtui.integrations.opencode2 import schema

        with suppress(MemtuiError), schema.reading(self._path) as (db, _):  # the flagged row says why not
            return [str(name) for (name,) in db.execute("SELECT name FROM projects ORDER BY normalized_name")]
        return []

    def change_project(self, plan: Plan, old: str | None, new: str | None) -> None:
        from memtui.integrations.opencode2 import projects

        tables = self._tables(plan, self._path)
        if old is None:
            projects.create(tables, new or "")
        elif (project := next((found for found in tables.projects() if found["name"] == old), None)) is None:
            raise MemtuiError(f"{self.label} has no project named '{old}'.")
        elif new is None:
            projects.delete(tables, project)
        else:
            projects.rename(tables, project, new)

    def _tables(self, plan: Plan, path: str) -> "Tables":
        from memtui.integrations.opencode2.tables import Tables

        if not os.path.isfile(path):
            raise Unsupported(f"{self.label} has no database at {path}. Only its own server creates one.")
        self._refuse_maintenance(path)
        tables = Tables(plan, path)
        self._refuse(tables.readonly)
        return tables

    def _refuse(self, readonly: str | None) -> None:
        if readonly:
            raise Unsupported(f"{self.label} cannot be changed: {readonly}")

    def _refuse_maintenance(self, path: str) -> None:
        if reason := self.busy(Collection(self.name, path, Scope.PROJECT, None)):
            raise Busy(reason)

    def _staged(self, tables: "Tables", note: Row) -> Memory:
        project = tables.get("projects", note["project_id"])
        edges = [edge for edge in tables.edges(note["id"]) if edge["source_id"] == note["id"]]
        return self._memory(tables.path, note, project["name"] if project else None, edges, tables.readonly)

    def _memory(self, path: str, note: Row, project: str | None, edges: Iterable[Row], readonly: str | None) -> Memory:
        title, moment = readable(str(note["title"])), note["updated_at"]
        links = (Link(edge["predicate"], short_id(self.name, path, str(edge["target_id"]))) for edge in edges)
        return self.memory(
            Collection(self.name, path, Scope.PROJECT, project),
            path,
            moment / 1000 if isinstance(moment, int | float) and 0 < moment < LAST_MILLISECOND else 0,
            title,
            key=str(note["id"]),
            name=title,
            description=readable(str(note["summary"])),
            type=note["kind"],
            body=trimmed(readable(str(note["content"]))),
            pinned=bool(note["pinned"]),
            status=note["status"],
            dated=True,
            links=tuple(sorted(links)),
            readonly=readonly,
        )


def _note(tables: "Tables", memory: Memory) -> Row:
    if (note := tables.get("notes", memory.key)) is None:
        raise Conflict(f"'{memory.title}' was removed by someone else in the meantime.")
    return note


def _active(note: Row) -> Row:
    if note["status"] != Status.ACTIVE:
        raise Unsupported(f"'{note['title']}' is {note['status']}. Restore it before you edit, pin or link it.")
    return note


def _sibling(tables: "Tables", note: Row, memory: Memory | None) -> Row | None:
    """Return the other memory's row, if it is another note of the same project."""
    other = tables.get("notes", memory.key) if memory and memory.path == tables.path else None
    return other if other and other["project_id"] == note["project_id"] and other["id"] != note["id"] else None
