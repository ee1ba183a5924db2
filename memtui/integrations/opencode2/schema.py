"""What the server demands of its database: a version that we know, and valid names and notes."""

import os
import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager

from memtui.errors import Busy, MemtuiError, Unsupported, UsageError
from memtui.storage.database import Row, connect, is_locked
from memtui.stores.databases import LOCK_PATIENCE
from memtui.text import one_line, readable, utf16_length

WRITABLE, NEWEST = 8, 11
TABLES = ("projects", "notes", "notes_fts", "note_edges")
INLINE_LIMIT, TITLE_LIMIT, NAME_LIMIT = 1200, 240, 120  # in UTF-16 units


@contextmanager
def worded(path: str) -> Iterator[None]:
    """Turn the block's SQLite errors into messages for the user."""
    try:
        yield
    except sqlite3.Error as error:
        if is_locked(error):
            raise Busy(f"{path} is locked by another program. Try again when that has finished.") from error
        raise MemtuiError(f"Cannot read opencode2-memory's database {path}: {error}.") from error


@contextmanager
def reading(path: str) -> Iterator[tuple[sqlite3.Connection, str | None]]:
    """Yield one consistent view of the database, and why it cannot be written, if so."""
    with worded(path), closing(connect(path, timeout=LOCK_PATIENCE)) as db:
        db.text_factory = lambda data: data.decode("utf-8", "replace")
        db.execute("BEGIN")
        versioned = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'schema_state'").fetchone()
        version = db.execute("SELECT max(version) FROM schema_state").fetchone()[0] if versioned else None
        if not isinstance(version, int) or version < WRITABLE:
            found = f"schema {version}" if version else "no schema version"
            raise Unsupported(
                f"{path} has {found}, and memtui reads {WRITABLE} to {NEWEST}. Its own server upgrades "
                "an older database: start that once."
            )
        if version > NEWEST:
            raise Unsupported(f"{path} has schema {version}, and memtui reads {WRITABLE} to {NEWEST}. Upgrade memtui.")
        reason = f"its database has schema {version}, whose revisions and hashes only its own server may write."
        yield db, None if version == WRITABLE else reason


def maintenance(path: str) -> str | None:
    """Return why the database must be left alone, if the server is doing maintenance."""
    if os.path.lexists(f"{path}.maintenance"):
        return f"opencode2-memory is doing maintenance ({path}.maintenance exists). Try again when it has finished."
    return None


def project_name(name: str) -> Row:
    """Return the two columns for a project's name, or raise UsageError."""
    name = one_line(readable(name))
    if not 0 < utf16_length(name) <= NAME_LIMIT or "\0" in name:
        raise UsageError(f"A project's name in opencode2-memory has 1 to {NAME_LIMIT} characters.")
    return {"name": name, "normalized_name": normalized(name)}


def normalized(name: str) -> str:
    """Return a name in the form in which the server compares it."""
    return unicodedata.normalize("NFKC", one_line(name)).lower()


def checked_note(note: Row) -> Row:
    """Return the note with its texts and size class as the server would store them."""
    title, summary, content = (str(note[column]).strip() for column in ("title", "summary", "content"))
    if utf16_length(title) > TITLE_LIMIT:
        raise UsageError(f"A name in opencode2-memory has at most {TITLE_LIMIT} characters.")
    if not summary or not note["kind"]:
        raise UsageError(f"A memory in opencode2-memory needs a {'type' if summary else 'description'}.")
    content = content or summary
    size_class = "inline" if utf16_length(content) <= INLINE_LIMIT else "indexed"
    return note | {"title": title, "summary": summary, "content": content, "size_class": size_class}
