"""Cheap checks of other tools' SQLite files: whether one changed, and what OpenCode's says of its sessions."""

import os
from contextlib import closing, suppress

from memtui.storage.database import connect
from memtui.stores.files import Stamp, stamp_of

LOCK_PATIENCE = 0.1  # seconds; a reader of a WAL database is only kept out by an exclusive lock, which lasts
SESSION_TABLES = ("session", "session_v2")  # OpenCode 1 and 2; one file can have both
NOT_OURS = "id NOT GLOB 'ses_memtui*'"  # the sessions in which memtui itself used OpenCode as a model


def database_stamp(path: str) -> Stamp | None:
    """Return a stamp that changes with each commit.

    It stays the same when a reader creates an empty log or takes ownership of one.
    """
    main, log = stamp_of(path), stamp_of(f"{path}-wal")
    if main and log and log[2]:
        return max(main[0], log[1]), max(main[1], log[1]), main[2] + log[2]
    return main


def opencode_databases() -> dict[str, Stamp]:
    """Return the stamp of each of OpenCode's databases, by path."""
    folder = os.path.join(os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share"), "opencode")
    names = [os.environ.get("OPENCODE_DB") or "opencode.db"]
    with suppress(OSError):
        names += [name for name in os.listdir(folder) if name.startswith("opencode") and name.endswith(".db")]
    paths = {os.path.join(folder, name) for name in names}
    return {path: stamp for path in paths if os.path.isfile(path) and (stamp := database_stamp(os.path.realpath(path)))}


def opencode_folders(path: str) -> set[str]:
    """Return the folders in which its sessions ran. The file also holds credentials, so no other table is ever read."""
    with closing(connect(path, timeout=LOCK_PATIENCE)) as db:
        tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}.intersection(SESSION_TABLES)
        queries = (f"SELECT DISTINCT directory FROM {table} WHERE {NOT_OURS}" for table in tables)
        return {folder for query in queries for (folder,) in db.execute(query) if isinstance(folder, str)}
