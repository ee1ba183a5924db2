"""Cheap looks at other tools' SQLite files: whether one changed, and what OpenCode's says of its sessions."""

import os
import sqlite3
from contextlib import closing, suppress

from memtui.database import connect
from memtui.stores.files import Stamp, stamp_of

LOCK_PATIENCE = 0.1  # seconds; a reader of a WAL database is only kept out by an exclusive lock, which lasts
SESSION_TABLES = ("session", "session_v2")  # OpenCode 1 and 2; one file can have both
NOT_OURS = "id NOT GLOB 'ses_memtui*'"  # the sessions in which memtui itself used OpenCode as a model


def database_stamp(path: str) -> Stamp | None:
    """Changes with each commit, but not when a reader creates an empty log or takes ownership of one."""
    main, log = stamp_of(path), stamp_of(f"{path}-wal")
    if main and log and log[2]:
        return max(main[0], log[1]), max(main[1], log[1]), main[2] + log[2]
    return main


def opencode_databases() -> dict[str, Stamp]:
    folder = os.path.join(os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share"), "opencode")
    names = [os.environ.get("OPENCODE_DB") or "opencode.db"]
    with suppress(OSError):
        names += [name for name in os.listdir(folder) if name.startswith("opencode") and name.endswith(".db")]
    paths = {os.path.join(folder, name) for name in names}
    return {path: stamp for path in paths if os.path.isfile(path) and (stamp := database_stamp(os.path.realpath(path)))}


def opencode_folders(path: str) -> set[str]:
    """The folders in which its sessions ran."""
    return _session_values(path, "directory", NOT_OURS)


def opencode_sessions_since(moment: float) -> int:
    """A session that OpenCode 2 copied from OpenCode 1 keeps its id, and counts once."""
    found: set[str] = set()
    for path in opencode_databases():
        with suppress(sqlite3.Error):
            found |= _session_values(
                path, "id", f"{NOT_OURS} AND parent_id IS NULL AND time_updated > ?", moment * 1000
            )
    return len(found)


def _session_values(path: str, column: str, condition: str, *values: object) -> set[str]:
    """The file also holds credentials, so nothing but these tables is ever read."""
    with closing(connect(path, timeout=LOCK_PATIENCE)) as db:
        tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}.intersection(SESSION_TABLES)
        queries = (f"SELECT DISTINCT {column} FROM {table} WHERE {condition}" for table in tables)
        return {value for query in queries for (value,) in db.execute(query, values) if isinstance(value, str)}
