"""The step to format 3: ids get a register, and pins and links hang on an id instead of a place."""

import json
import os
import re
import sqlite3
import time
from typing import Any

from memtui.memory import short_id

SCHEMA = """
CREATE TABLE ids (id TEXT PRIMARY KEY, store TEXT, root TEXT, path TEXT, key TEXT, digest TEXT, gone REAL);
CREATE INDEX ids_by_place ON ids (root, path);
CREATE INDEX ids_by_text ON ids (digest)
"""
COLUMNS = ("id", "store", "root", "path", "key", "digest", "gone")
STORES = ("claude", "localmemory", "memsearch", "opencode2", "harnmem", "codex")
Row = dict[str, Any]


def register_ids(db: sqlite3.Connection) -> None:
    """Create the register, and rewrite the annotations, the trash and the journal to use ids."""
    for statement in SCHEMA.split(";"):
        db.execute(statement)
    journalled = db.execute("""SELECT rowid, operation, edit FROM edits WHERE edit LIKE '{"database": ""%'""")
    edits = journalled.fetchall()
    records = db.execute("SELECT kind, key, value FROM records ORDER BY kind != 'trash', rowid").fetchall()
    mentioned = {name for row in (*edits, *records) for name in re.findall(r"\b[0-9a-f]{10}\b", f"{row[1]} {row[2]}")}

    db.execute("DELETE FROM records WHERE kind = 'annotation'")
    for kind, key, text in records:
        if kind == "trash":
            row, marks = _trashed(json.loads(text))
            db.execute("UPDATE records SET value = ? WHERE kind = 'trash' AND key = ?", [_bare(text), key])
        elif kind == "annotation":
            row, marks = _annotated(key, text, mentioned)
        else:
            continue
        db.execute("INSERT OR IGNORE INTO ids VALUES (?, ?, ?, ?, ?, ?, ?)", [*row.values()])
        if marks:
            db.execute("REPLACE INTO records VALUES ('annotation', ?, ?)", [row["id"], marks])

    by_operation: dict[int, list[Row]] = {}
    for number, operation, text in edits:
        edit = json.loads(text)
        if edit["key"]["kind"] == "annotation":
            by_operation.setdefault(operation, []).append(edit)
            db.execute("DELETE FROM edits WHERE rowid = ?", [number])
        elif edit["key"]["kind"] == "trash":
            for side in filter(None, (edit["before"], edit["after"])):
                side["value"] = _bare(side["value"])
            db.execute("UPDATE edits SET edit = ? WHERE rowid = ?", [json.dumps(edit), number])
    for operation, old in by_operation.items():
        new = [(operation, json.dumps(edit)) for edit in _by_id(old, mentioned)]
        db.executemany("INSERT INTO edits VALUES (?, ?, NULL, NULL)", new)


def _bare(trashed: str) -> str:
    return json.dumps({name: value for name, value in json.loads(trashed).items() if name != "annotation"})


def _marks(annotation: Row) -> str | None:
    marks = {name: value for name, value in annotation.items() if name != "id"}
    return json.dumps(marks) if marks else None


def _trashed(item: Row) -> tuple[Row, str | None]:
    """Return the register's row for a trashed memory, and its pin and links.

    What someone else deleted keeps its digest, so that it is known if it returns.
    """
    memory = item["memory"]
    digest = short_id(memory["body"] or memory["description"] or memory["title"]) if item.get("change") else ""
    row = {column: memory.get(column) for column in COLUMNS} | {"digest": digest, "gone": item["time"]}
    return row, _marks(item.get("annotation") or {})


def _annotated(place: str, text: str | None, mentioned: set[str]) -> tuple[Row, str | None]:
    """Return the register's row for a place, and its pin and links."""
    (root, path, key), annotation = json.loads(place), json.loads(text or "{}")
    store = next((name for name in STORES if short_id(name, path, key) in mentioned), _store_at(root, path, key))
    is_record = store == "harnmem" and os.path.dirname(path) == root
    usual = short_id(store, os.path.basename(path).removesuffix(".md")) if is_record else short_id(store, path, key)
    row = (annotation.get("id", usual), store, root, path, key, "", None)
    return dict(zip(COLUMNS, row, strict=True)), _marks(annotation)


def _store_at(root: str, path: str, key: str) -> str:
    """Return the store that a place belongs to.

    Older formats did not record the store, but each has a layout of its own.
    """
    folder, name = root.replace(os.sep, "/"), path.removeprefix(root + os.sep).replace(os.sep, "/")
    if path == root:
        return "localmemory" if ".json" in os.path.basename(path) else "opencode2"
    if re.search(r"/memories/(user|projects/[^/]+)$", folder):
        return "harnmem"
    is_section = bool(re.fullmatch(r"\w+#\d+", key))
    if (is_section and name.startswith("memory/")) or ("memsearch" in folder and name in ("PROJECT.md", "USER.md")):
        return "memsearch"
    if is_section or (
        folder.endswith("/memories") and name.startswith(("extensions/", "rollout_summaries/", "skills/"))
    ):
        return "codex"
    base = os.path.expanduser("~/.config/opencode/localmemory")
    projects = os.listdir(f"{base}/projects") if os.path.isdir(f"{base}/projects") else []
    collections = (f"{base}/user/memory", *(f"{base}/projects/{project}/memory" for project in projects))
    return (
        "localmemory" if "/opencode/localmemory/" in folder or root in map(os.path.realpath, collections) else "claude"
    )


def _by_id(edits: list[Row], mentioned: set[str]) -> list[Row]:
    """Return one operation's edits of places as edits of the register and of annotations."""
    sides: list[dict[str, tuple[Row, str | None]]] = []
    for side in ("before", "after"):
        # An id that a record names wins over the same one that only follows from an empty place.
        places = sorted(((edit[side] or {}).get("value", ""), edit["key"]["key"]) for edit in edits)
        found = (_annotated(place, text, mentioned) for text, place in sorted(places, key=lambda p: '"id"' in p[0]))
        sides.append({row["id"]: (row, marks) for row, marks in found})
    new: list[Row] = []
    for name, (known, _) in (sides[0] | sides[1]).items():
        rows = [side[name][0] if name in side else known | {"gone": time.time()} for side in sides]
        new.append(_edit("ids", {"id": name}, *rows))
        if all(name in side for side in sides):
            key = {"kind": "annotation", "key": name}
            new.append(_edit("records", key, *(side[name][1] and key | {"value": side[name][1]} for side in sides)))
    return [edit for edit in new if edit["before"] != edit["after"]]


def _edit(table: str, key: Row, before: object, after: object) -> Row:
    return {"database": "", "table": table, "key": key, "before": before, "after": after, "undoable": True}
