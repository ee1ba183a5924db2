"""The part of a purge that lies in our own data. Each function returns how many copies it removed."""

import json
import os
import sqlite3
import time
import zlib
from contextlib import closing
from typing import Any, NamedTuple

from memtui.changes.cut_operations import CUT
from memtui.changes.history.versions import Versions
from memtui.changes.purge.eraser import Eraser
from memtui.file_state import read_file
from memtui.identity import ids
from memtui.plan import OWN_DATABASE, RowEdit
from memtui.storage.database import WAIT_SECONDS, connect, transaction
from memtui.storage.state import State
from memtui.stores.files import is_index
from memtui.text import decode, encode

NOT_TEXT = (".sqlite", ".sqlite-wal", ".sqlite-shm", ".sqlite-journal", ".lock")


def history(versions: Versions, eraser: Eraser) -> int:
    count, doomed = 0, []
    with transaction(versions.db) as db:
        for version in versions.where("1"):
            path, digest = eraser.path(version.path), version.digest
            if digest:
                old = versions.text(digest)
                if (new := eraser.file(version.path, version.key, old)) is None:
                    doomed.append(version.id)
                elif new != old:
                    digest = versions.keep_text(new)
            if (path, digest) != (version.path, version.digest):
                count += 1
                db.execute("UPDATE versions SET path = ?, digest = ? WHERE id = ?", [path, digest, version.id])
        _fold_unchanged(versions)
        versions.remove("id IN (SELECT value FROM json_each(?))", json.dumps(doomed))
        for row, path, key, kept in db.execute("SELECT rowid, path, key, kept FROM keepsakes").fetchall():
            if eraser.file(path, key, b"") is None:
                db.execute("DELETE FROM keepsakes WHERE rowid = ?", [row])
            elif eraser.holds(kept):
                db.execute("UPDATE keepsakes SET kept = ? WHERE rowid = ?", [_json(eraser, kept), row])
        for collection, stamps in db.execute("SELECT id, stamps FROM shelves WHERE stamps NOT NULL").fetchall():
            if eraser.holds(stamps):
                renamed = {eraser.path(path): stamp for path, stamp in json.loads(stamps).items()}
                db.execute("UPDATE shelves SET stamps = ? WHERE id = ?", [json.dumps(renamed), collection])
    return count + len(doomed)


def _fold_unchanged(versions: Versions) -> None:
    """A version that differed only by what was purged is no version."""
    same = "kind IN ('edited', 'renamed') AND (path, digest) = (SELECT path, digest FROM versions AS p WHERE p.id = {})"
    for version in versions.where(same.format("versions.previous") + " ORDER BY id DESC"):
        (version,) = versions.where("id = ?", version.id)
        versions.db.execute("DELETE FROM versions WHERE id = ?", [version.id])
        versions.db.execute("UPDATE versions SET replaced = ? WHERE id = ?", [version.replaced, version.previous])
        versions.db.execute("UPDATE versions SET previous = ? WHERE previous = ?", [version.previous, version.id])


def journal_and_records(state: State, eraser: Eraser, own_operation: str | None) -> int:
    """Scrub the journal and the records.

    Both sides of an edit lose the same text, so what else the operation did can still be undone.
    """
    count = 0
    with transaction(state.db) as db:
        for operation, summary in db.execute("SELECT id, summary FROM operations").fetchall():
            touched, in_stores, left, is_cut = _edits(db, eraser, operation)
            if str(operation) == own_operation or (touched and not left) or in_stores == (True, False):
                db.execute("DELETE FROM edits WHERE operation = ?", [operation])
                db.execute("DELETE FROM operations WHERE id = ?", [operation])
                db.execute("DELETE FROM records WHERE kind = ? AND key = ?", [CUT.kind, str(operation)])
            else:
                if (clean := eraser.summary(summary, touched)) != summary:
                    db.execute("UPDATE operations SET summary = ? WHERE id = ?", [clean, operation])
                if is_cut and eraser.removes_memories:
                    db.execute("REPLACE INTO records VALUES (?, ?, 'true')", [CUT.kind, str(operation)])
            count += touched and str(operation) != own_operation
        for identity in ids.where(state, "1"):
            if (kept := _identity(eraser, identity)) != identity:
                db.execute("REPLACE INTO ids VALUES (?, ?, ?, ?, ?, ?, ?)", kept)
        for kind, key, text in db.execute("SELECT kind, key, value FROM records").fetchall():
            value = json.loads(text)
            if (clean_record := eraser.record(kind, key, value)) != (key, value):
                count += 1
                db.execute("DELETE FROM records WHERE kind = ? AND key = ?", [kind, key])
                if clean_record:
                    db.execute(
                        "REPLACE INTO records VALUES (?, ?, ?)", [kind, clean_record[0], json.dumps(clean_record[1])]
                    )
    return count


class _Scrubbed(NamedTuple):
    """What became of one operation."""

    touched: bool  # something went
    in_stores: tuple[bool, bool]  # whether it changed a store, before and now
    left: bool  # some edit is
    is_cut: bool  # an undo no longer brings back all that it took from the stores


def _edits(db: sqlite3.Connection, eraser: Eraser, operation: int) -> _Scrubbed:
    touched = did = does = left = is_cut = False
    memories: list[bool] = []  # for each that it changed, whether that one stays
    query = "SELECT rowid, edit, before, after FROM edits WHERE operation = ?"
    for row, text, *packed in db.execute(query, [operation]).fetchall():
        edit = json.loads(text)
        if "folder" in edit:
            continue
        sides = [side and zlib.decompress(side) for side in packed]
        clean = _file_edit(eraser, edit, sides) if "path" in edit else _row_edit(eraser, RowEdit(**edit))
        memories += [bool(clean)] if edit.get("table") == ids.TABLE else []
        in_store = edit.get("database") != OWN_DATABASE
        # Operations keep the register's rows before their files. A purged memory's index line is no change of its own.
        is_its_line = memories and not any(memories) and is_index(edit.get("path", ""))
        did, does, left = did or in_store, does or (in_store and bool(clean) and not is_its_line), left or bool(clean)
        if clean != (edit, sides):
            touched = True
            if "path" in edit:
                is_cut = is_cut or _taken_lines(sides) > (_taken_lines(clean[1]) if clean else 0)
            elif in_store and not clean:
                is_cut = is_cut or bool(edit["before"])
            if clean is None:
                db.execute("DELETE FROM edits WHERE rowid = ?", [row])
            else:
                contents = [None if side is None else zlib.compress(side) for side in clean[1]]
                update = "UPDATE edits SET edit = ?, before = ?, after = ? WHERE rowid = ?"
                db.execute(update, [json.dumps(clean[0]), *contents, row])
    return _Scrubbed(touched, (did, does), left, is_cut)


def _taken_lines(sides: list[Any]) -> int:
    """Return how many lines an edit took from its file."""
    before, after = (set(filter(None, map(bytes.strip, (side or b"").split(b"\n")))) for side in sides)
    return len(before - after)


def _file_edit(eraser: Eraser, edit: dict[str, Any], sides: list[Any]) -> tuple[dict[str, Any], list[Any]] | None:
    clean = [None if side is None else eraser.file(edit["path"], "", side) for side in sides]
    if clean != sides:
        before, after = (side or b"" for side in clean)
        if clean.count(None) != sides.count(None) or before.strip() == after.strip():
            return None
    excerpt = {"splices": eraser.value(edit["splices"])} if "splices" in edit else {}
    return edit | excerpt | {"path": eraser.path(edit["path"])}, clean


def _row_edit(eraser: Eraser, row: RowEdit) -> tuple[dict[str, Any], list[Any]] | None:
    if row.database != OWN_DATABASE:
        clean = eraser.row(row)
        return (clean._asdict(), [None, None]) if clean and clean.before != clean.after else None
    edit = row._asdict()
    if row.table == ids.TABLE:
        sides = {side: _identity(eraser, ids.Identity(**edit[side]))._asdict() for side in ("before", "after")}
        return None if eraser.is_purged(row.key["id"]) else (edit | sides, [None, None])
    for side in ("before", "after"):
        if old := edit[side]:
            if (record := eraser.record(old["kind"], old["key"], json.loads(old["value"]))) is None:
                return None
            edit["key"] = row.key | {"key": record[0]}
            edit[side] = edit["key"] | {"value": json.dumps(record[1])}
    return edit, [None, None]


def _identity(eraser: Eraser, identity: ids.Identity) -> ids.Identity:
    """A purged memory's id stays taken, and says nothing about it."""
    if eraser.is_purged(identity.id):
        return ids.Identity(identity.id, "", "", "", "", ids.NO_TEXT, identity.gone or time.time())
    return identity._replace(path=eraser.path(identity.path), key=eraser.key(identity.key))


def _json(eraser: Eraser, text: str) -> str:
    return json.dumps(eraser.value(json.loads(text)))


def loose_files(paths: list[str], eraser: Eraser) -> int:
    """Scrub drafts, logs and whatever else of ours is not a database."""
    count = 0
    for path in paths:
        if eraser.is_draft_of(os.path.basename(path)):
            os.remove(path)
            count += 1
        elif not path.endswith(NOT_TEXT) and (file := read_file(path, None)) and eraser.holds(decode(file.data)):
            with open(path, "wb") as target:
                target.write(encode(eraser.text(decode(file.data))))
            count += 1
    return count


def discard(path: str) -> None:
    """Delete a cache's file. Windows deletes none that is open, so there the cache is emptied, which clears its log."""
    try:
        os.remove(path)
    except PermissionError:
        if path.endswith(".sqlite"):
            with closing(connect(path, "rw", WAIT_SECONDS)) as db:
                for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                    db.execute(f'DELETE FROM "{table}"')
            compact(path)
        elif not os.path.exists(path.rpartition("-")[0]):
            raise


def compact(path: str) -> None:
    """Write a database's word index, free pages and log anew, since deleted text stays in them until then."""
    with closing(connect(path, "rw", WAIT_SECONDS)) as db:
        db.execute("PRAGMA temp_store = MEMORY")
        for (name,) in db.execute("SELECT name FROM sqlite_master WHERE sql LIKE '%USING fts5(%'").fetchall():
            table = '"' + name.replace('"', '""') + '"'
            db.execute(f"INSERT INTO {table} ({table}) VALUES ('rebuild')")
        db.execute("VACUUM")
        if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise sqlite3.OperationalError("another program is reading it")
