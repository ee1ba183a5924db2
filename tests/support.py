"""Helpers that tests share: running commands, laying out stores, and comparing folders."""

import io
import json
import os
import shutil
import sys
import threading
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from memtui.cli import main
from memtui.integrations.claude.layout import dir_name
from memtui.storage.database import OwnConnection

FIXTURES = Path(__file__).parent / "fixtures"
MEMTUI = [sys.executable, "-m", "memtui"]


class Ran(NamedTuple):
    code: int
    out: str
    err: str


def run(*words, stdin="", terminal=False):
    """One command, in this process."""
    out, err = io.StringIO(), io.StringIO()
    given = io.TextIOWrapper(io.BytesIO(stdin if isinstance(stdin, bytes) else stdin.encode()), "utf-8")
    out.isatty = given.isatty = lambda: terminal
    earlier, alone = set(OwnConnection.every), threading.active_count() == 1
    with redirect_stdout(out), redirect_stderr(err), patch("sys.stdin", given):
        try:
            code = main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code
    for db in set(OwnConnection.every) - earlier if os.name == "nt" and alone else ():
        db.close()  # as the end of a process would, so that the test can delete the file
    return Ran(code, out.getvalue(), err.getvalue())


def ok(*words, stdin=""):
    """The JSON answer of a command that must succeed."""
    ran = run(*words, "--json", stdin=stdin)
    assert ran.code == 0, ran
    return json.loads(ran.out)


def add(name, body="Some body.", *more, description="About it", kind="project"):
    return ok("add", "--name", name, "--description", description, "--type", kind, *more, stdin=body)


def by_file(name, *more):
    """The listed memory whose path ends like this."""
    (found,) = [m for m in ok("list", "--status", "all", *more) if Path(m["path"]).match(name)]
    return found


def claude_folder(home, project="work/shop", fixture=None):
    """Make a project, go there, and return its Claude Code memory folder."""
    (home / project).mkdir(parents=True, exist_ok=True)
    os.chdir(home / project)
    folder = home / ".claude/projects" / dir_name(str(home / project)) / "memory"
    if fixture:
        shutil.copytree(FIXTURES / fixture / "memory", folder)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_memory(folder, name, body="Some body.", description="About it", kind="project", indexed=True):
    path = folder / f"{name}.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    header = f"name: {path.stem}\ndescription: {description}\nmetadata:\n  type: {kind}"
    path.write_text(f"---\n{header}\n---\n\n{body}\n", encoding="utf-8")
    if indexed:
        append(folder / "MEMORY.md", f"- [{path.stem}]({name}.md) — see there\n")
    return path


def append(path, text):
    with open(path, "a", encoding="utf-8", newline="") as file:
        file.write(text)


def snapshot(folder, mtimes=True):
    """Everything under a folder, to the byte and the mtime."""
    return {
        str(path.relative_to(folder)): os.readlink(path)
        if path.is_symlink()
        else path.is_file() and (path.read_bytes(), path.stat().st_mode, mtimes and path.stat().st_mtime_ns)
        for path in folder.rglob("*")
    }
