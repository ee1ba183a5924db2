"""A process that runs commands and has each one killed at a chosen step. It forks, so a step costs no start-up.

A step is the moment before any call that changes a file or a folder, that commits to a database, or that pushes.
"""

import gc
import json
import os
import signal
import sqlite3
import sys
from importlib import import_module

from memtui.storage import database
from memtui.testing import run

CHANGING = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.symlink"}
PRELOADED = ("cli.writing", "cli.reading", "cli.searching", "cli.history", "changes.writer", "changes.editor")
PRELOADED += ("llm", "stores.index_file", "stores.relink", "engine.purge", "changes.history.recorder", "cli.serving")
PRELOADED += ("cli.syncing", "engine.history")


def die_at(left, watched):
    def step():
        nonlocal left
        if not (left := left - 1):
            os.kill(os.getpid(), signal.SIGKILL)

    def audit(event, arguments):
        if event == "subprocess.Popen" and {"push", "fast-import"} & set(arguments[1]):
            step()
        path = str(arguments[0]) if arguments else ""
        writes = event in CHANGING or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if writes and "__pycache__" not in path and not path.endswith(".lock") and watched(path):
            in_vain = {"os.mkdir": os.path.isdir(path), "os.remove": not os.path.lexists(path)}
            if not in_vain.get(event):
                step()

    def traced(db, path):
        def trace(sql):
            if sql == "COMMIT" or (not db.in_transaction and sql.startswith(("UPDATE", "INSERT", "DELETE", "VACUUM"))):
                step()

        db.set_trace_callback(trace if watched(str(path)) else None)
        return db

    class Traced(database.OwnConnection):
        def __init__(self, path):
            super().__init__(path)
            traced(self, path)

    connect = sqlite3.connect
    sys.addaudithook(audit)
    sqlite3.connect = lambda path, *arguments, **options: traced(connect(path, *arguments, **options), path)
    database.OwnConnection = Traced


if __name__ == "__main__":
    for module in PRELOADED:
        import_module(f"memtui.{module}")
    import_module("rapidfuzz.distance")
    gc.freeze()
    for line in sys.stdin:
        step, cache_too, words, stdin, folder, environment = json.loads(line)
        if not (child := os.fork()):
            os.chdir(folder)
            os.environ.update(environment)
            die_at(step, lambda path, cache_too=cache_too: cache_too or "/.cache/" not in path)
            os._exit(run(*words, stdin=stdin).code)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
