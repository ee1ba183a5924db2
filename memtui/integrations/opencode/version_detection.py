"""Which generation of OpenCode is in use, and where, from what it has left on disk."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress

from memtui.loading.contract import real_folders
from memtui.memory import Word
from memtui.storage.database import connect
from memtui.stores.databases import LOCK_PATIENCE, NOT_OURS, opencode_databases, opencode_folders


class Generation(Word):
    """A major version of OpenCode."""

    ONE = "1"
    TWO = "2"


TABLES = {"session": Generation.ONE, "session_v2": Generation.TWO}
PACKAGES = {"/@opencode/cli": Generation.TWO, "/opencode-ai/": Generation.ONE}  # parts of the installed program's path


def evident_generation() -> tuple[str, str]:
    """Return the generation, and the evidence for it."""
    newest: list[tuple[int, str]] = []  # 2.x copies the sessions of 1.x, so it wins a tie
    for path in opencode_databases():
        with suppress(sqlite3.Error), closing(connect(path, timeout=LOCK_PATIENCE)) as db:
            for table in TABLES.keys() & {name for (name,) in db.execute("SELECT name FROM sqlite_master")}:
                (time,) = db.execute(f"SELECT max(time_updated) FROM {table} WHERE {NOT_OURS}").fetchone()
                newest.append((time if isinstance(time, int) else 0, TABLES[table]))
    if newest:
        return max(newest)[1], "it wrote the newest conversation"
    program = os.path.realpath(shutil.which("opencode") or os.sep).replace(os.sep, "/")
    for package, generation in PACKAGES.items():
        if package in program:
            return generation, "it is the one that is installed"
    if shutil.which("opencode2"):
        return Generation.TWO, "it is the one that is installed"
    return Generation.ONE, "there is no sign of 2.x"


def folders_of_conversations() -> set[str]:
    """Return the real paths of the folders in which OpenCode has run."""
    folders: set[str] = set()
    for path in opencode_databases():
        with suppress(sqlite3.Error):
            folders |= opencode_folders(path)
    return real_folders(folders)
