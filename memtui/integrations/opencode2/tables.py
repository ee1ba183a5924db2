"""The database as a plan leaves it. Nothing cascades and no trigger fires, so every row is staged here."""

import time
import uuid
from collections import defaultdict
from unicodedata import ucd_3_2_0

from memtui.integrations.opencode2 import schema
from memtui.plan import Plan
from memtui.storage.database import Row

SEARCHED = ("id", "title", "summary", "content")
EDGE = ("source_id", "predicate", "target_id")


def now() -> int:
    """Return the time in milliseconds."""
    return time.time_ns() // 1_000_000


def new_id() -> str:
    return str(uuid.uuid4())


class Lookup:
    """Which rows may concern a note or a project. Read once for a plan; the plan has the last word on each."""

    def __init__(self, path: str) -> None:
        self.ids: defaultdict[tuple[str, str | None], dict[str, None]] = defaultdict(dict)
        with schema.reading(path) as (db, self.readonly):
            queries = {
                "projects": "id",
                "notes": "id, project_id, supersedes_id",
                "note_edges": "id, source_id, target_id",
            } | ({} if self.readonly else {"notes_fts": "id, title"})
            for table, columns in queries.items():
                for row in db.execute(f"SELECT {columns} FROM {table}"):
                    self.learn(table, dict(row))

    def learn(self, table: str, row: Row) -> None:
        if table == "notes_fts":
            self.ids["titles", row["id"]][row["title"]] = None
        elif table == "projects":
            self.ids["projects", None][row["id"]] = None
        else:
            for column in ("project_id", "supersedes_id") if table == "notes" else ("source_id", "target_id"):
                self.ids[column, row[column]][row["id"]] = None


class Tables:
    """Reads and stages the rows of one database in one plan."""

    def __init__(self, plan: Plan, path: str) -> None:
        self.plan, self.path = plan, path
        self._lookup = plan.memo(Lookup, path)
        self.readonly = self._lookup.readonly

    def get(self, table: str, row_id: str) -> Row | None:
        with schema.worded(self.path):
            return self.plan.row(self.path, table, {"id": row_id})

    def projects(self) -> list[Row]:
        return [row for row_id in self._lookup.ids["projects", None] if (row := self.get("projects", row_id))]

    def notes(self, column: str, value: str) -> list[Row]:
        """Return the notes that have this value as their `project_id` or `supersedes_id`."""
        return self._where("notes", column, value)

    def edges(self, note_id: str) -> list[Row]:
        """Return the edges that start or end at a note."""
        return [edge for column in ("source_id", "target_id") for edge in self._where("note_edges", column, note_id)]

    def put(self, table: str, row: Row) -> None:
        self._stage(table, {"id": row["id"]}, row)

    def delete(self, table: str, row: Row) -> None:
        self._stage(table, {"id": row["id"]}, None)

    def put_note(self, note: Row) -> None:
        old = self.get("notes", note["id"])
        self.put("notes", note)
        if old is None or any(old[column] != note[column] for column in SEARCHED):
            self._unindex(old or note)
            self._stage("notes_fts", _fts_key(note["id"], note["title"]), {column: note[column] for column in SEARCHED})

    def update_note(self, note: Row, **changes: object) -> Row:
        note = note | changes | {"updated_at": max(now(), note["updated_at"] + 1)}
        self.put_note(note)
        return note

    def delete_note(self, note: Row) -> None:
        for edge in self.edges(note["id"]):
            self.delete("note_edges", edge)
        for newer in self.notes("supersedes_id", note["id"]):
            self.put("notes", newer | {"supersedes_id": None})
        self._unindex(note)
        self.delete("notes", note)

    def twins(self, edge: Row) -> list[Row]:
        """Return the stored edges that say the same."""
        found = self._where("note_edges", "source_id", edge["source_id"])
        return [other for other in found if all(other[column] == edge[column] for column in EDGE)]

    def put_edge(self, edge: Row) -> None:
        if edge["source_id"] != edge["target_id"] and not self.twins(edge):
            self.put("note_edges", edge)

    def _where(self, table: str, column: str, value: str) -> list[Row]:
        rows = (self.get(table, row_id) for row_id in self._lookup.ids[column, value])
        return [row for row in rows if row and row[column] == value]

    def _unindex(self, note: Row) -> None:
        for title in {note["title"], *self._lookup.ids["titles", note["id"]]}:
            self._stage("notes_fts", _fts_key(note["id"], title), None)

    def _stage(self, table: str, key: Row, row: Row | None) -> None:
        with schema.worded(self.path):
            self.plan.put_row(self.path, table, key, row)
        if row:
            self._lookup.learn(table, row)


def new_edge(source: Row, predicate: str, target: Row) -> Row:
    """Return the row for a new link between two notes."""
    ends = {"source_id": source["id"], "target_id": target["id"], "predicate": predicate}
    return {"id": new_id(), "project_id": source["project_id"], **ends, "created_at": now()}


def _fts_key(note_id: str, title: str) -> Row:
    """Return the key of a note's row in the search table.

    `id` is not indexed there. Matching the title as well spares a scan of the table for each row.
    """
    key = {"id": note_id, "title": title}
    if isinstance(title, str) and any(map(_is_indexed, title)) and "\0" not in title:
        key["notes_fts"] = 'title:^"' + title.replace('"', '""') + '"'
    return key


def _is_indexed(character: str) -> bool:
    """Return whether the search table surely indexes a character.

    SQLite's tokenizer follows Unicode 6.1, so only what was a letter or digit before and since is sure.
    """
    return character.isalnum() and ucd_3_2_0.category(character)[0] in "LN"
