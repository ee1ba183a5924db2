"""The steps from each format of memtui.sqlite to the next. They use plain JSON, and none of today's types."""

import json
import sqlite3
from typing import Any

from memtui.memory import short_id
from memtui.storage.id_migration import register_ids

SCHEMA = """
CREATE TABLE records (kind TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (kind, key));
CREATE TABLE operations (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, actor TEXT NOT NULL, summary TEXT NOT NULL,
    undoes INTEGER, finished INTEGER NOT NULL);
CREATE INDEX unfinished ON operations (id) WHERE NOT finished;
CREATE TABLE edits (operation INTEGER NOT NULL, edit TEXT NOT NULL, before BLOB, after BLOB);
CREATE INDEX edits_by_operation ON edits (operation)
"""


def create(db: sqlite3.Connection) -> None:
    """Make format 1 out of an empty file."""
    for statement in SCHEMA.split(";"):
        db.execute(statement)


def unify_review(db: sqlite3.Connection) -> None:
    """Make format 2: proposals become findings, and verdicts and dismissals become decisions, in the journal too."""
    db.execute("UPDATE OR REPLACE records SET kind = 'decision' WHERE kind IN ('dream-verdict', 'dismissed')")
    for row, text in db.execute("""SELECT rowid, edit FROM edits WHERE edit LIKE '%"table": "records"%'""").fetchall():
        edit = json.loads(text)
        if edit["key"].get("kind") in ("dream-verdict", "dismissed"):
            edit |= {side: edit[side] and edit[side] | {"kind": "decision"} for side in ("key", "before", "after")}
            db.execute("UPDATE edits SET edit = ? WHERE rowid = ?", [json.dumps(edit), row])
    for (text,) in db.execute("SELECT value FROM records WHERE kind = 'dream-queue' ORDER BY rowid").fetchall():
        entry = _queued(json.loads(text))
        db.execute("REPLACE INTO records VALUES ('finding', ?, ?)", [entry["finding"]["id"], json.dumps(entry)])
    db.execute("DELETE FROM records WHERE kind = 'dream-queue'")


def _queued(old: dict[str, Any]) -> dict[str, Any]:
    """Return an old proposal as a queued finding.

    The queue takes a finding's place from its memories, where it has any.
    """
    store, scope, project = old["destination"] or ("", "user", None)
    project = None if scope == "user" else project
    finding = {name: old[name] for name in ("id", "source", "diff", "checks", "by_model", "safe")}
    finding |= {"code": old["kind"], "message": old["reason"], "options": _options(old), "path": ""}
    finding |= {"shelf": [store, project or "", scope, project], "projects": [project] if project else []}
    if old["kind"] in ("unindexed", "dead-link", "doubled-line"):  # these have the doctor's ids now
        finding |= {"id": short_id(old["kind"], old["memories"][0], "")[:8], "source": "doctor", "safe": False}
    return {"finding": finding, "digest": old["content"], **{name: old[name] for name in ("memories", "links", "time")}}


def _options(old: dict[str, Any]) -> list[dict[str, Any]]:
    kind, draft, (first, *others) = old["kind"], old["draft"], old["memories"] or [None]
    alone = {"dead-link": "RemoveIndexLine", "doubled-line": "RemoveIndexLine", "unindexed": "AddToIndex"}
    alone |= {"prune": "Archive", "trash": "Trash"}
    steps: list[dict[str, Any]] = []
    if kind in alone:
        steps = [{"type": alone[kind], "memory": first}]
    elif kind == "link":
        steps = [{"type": "Link", "memory": first, "target": others[0], **old["extra"]}]
    elif old["destination"]:
        steps = [{"type": "Create", "to": old["destination"], "fields": draft, "provenance": old["extra"]}]
    else:
        steps = [{"type": "Edit", "memory": first, "fields": draft, "provenance": old["extra"]}] if draft else []
        steps += [{"type": "CreateBeside", "memory": first, "fields": part} for part in old["parts"]]
        removal: dict[str, Any] = {"type": "Merge", "combined": True}
        if kind in ("copy", "supersede"):
            removal = {"type": "Trash" if kind == "copy" else "Archive"}
        steps += [{"memory": m, "successor": first} | removal for m in others]
    return [{"label": "Accept it", "steps": steps}]


def add_ids_and_sizes(db: sqlite3.Connection) -> None:
    """Make format 3: add the register of ids, and the size of each operation, by which the journal is kept bounded."""
    register_ids(db)
    db.execute("ALTER TABLE operations ADD size INTEGER")
    size = "total(length(edit)) + total(length(before)) + total(length(after))"
    db.execute(f"UPDATE operations SET size = (SELECT {size} FROM edits WHERE operation = id)")


MIGRATIONS = (create, unify_review, add_ids_and_sizes)  # the first makes format 1 out of an empty file
