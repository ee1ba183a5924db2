"""Run memtui's commands in this process."""

import io
import json
import os
import threading
from contextlib import redirect_stderr, redirect_stdout
from typing import Any, NamedTuple
from unittest.mock import patch

from memtui.cli import main
from memtui.storage.database import OwnConnection

Json = dict[str, Any]


class Ran(NamedTuple):
    code: object
    out: str
    err: str


def run(*words: object, stdin: str | bytes = "", terminal: bool = False) -> Ran:
    """Run one command, and return its exit code and output."""
    out, err = io.StringIO(), io.StringIO()
    given = io.TextIOWrapper(io.BytesIO(stdin if isinstance(stdin, bytes) else stdin.encode()), "utf-8")
    out.isatty = given.isatty = lambda: terminal  # type: ignore[method-assign]
    earlier, alone = set(OwnConnection.every), threading.active_count() == 1
    with redirect_stdout(out), redirect_stderr(err), patch("sys.stdin", given):
        try:
            code: object = main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code
    for db in set(OwnConnection.every) - earlier if os.name == "nt" and alone else ():
        db.close()  # as the end of a process would, so that the test can delete the file
    return Ran(code, out.getvalue(), err.getvalue())


def ok(*words: object, stdin: str | bytes = "") -> Any:
    """Return the JSON answer of a command that must succeed."""
    ran = run(*words, "--json", stdin=stdin)
    assert ran.code == 0, ran
    return json.loads(ran.out)


def add(
    name: str, body: str = "Some body.", *more: object, description: str = "About it", kind: str = "project"
) -> Any:
    """Add a memory, and return it. `more` holds further options of `memtui add`."""
    return ok("add", "--name", name, "--description", description, "--type", kind, *more, stdin=body)


def ids(*words: object) -> set[str]:
    """Return the ids of the memories that a command lists."""
    return {memory["id"] for memory in ok(*words)}


def body(memory: Json) -> str:
    """Return the body that a memory has now."""
    return str(ok("show", memory["id"])["body"])
