"""Lay real or made-up transcripts into a scratch home."""

import json
import os
import shutil
import sqlite3
import uuid
from contextlib import closing

from memtui.integrations.claude.layout import dir_name
from tests.support import FIXTURES

REAL = FIXTURES / "transcripts"
WHEN = "2027-01-02T09:00:00.000Z"


def lay(home, *agents):
    """The real fixtures, with their projects moved under this home. An OpenCode layout is v1, v2 or mixed."""
    moved = (home / "dev").as_posix()
    places = {"claude": ".claude", "codex": ".codex", "harnmem": ".harnmem"}
    for repository in ("src/shop", "lantern", "tidepool", "larder", "work/shop"):
        (home / "dev" / repository / ".git").mkdir(parents=True, exist_ok=True)
    for agent in agents:
        if agent in places:
            for path in sorted(path for path in (REAL / agent).glob("*/**/*") if path.is_file()):
                name = str(path.relative_to(REAL / agent)).replace("-home-dev", dir_name(moved))
                target = home / places[agent] / name
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(path.read_bytes().replace(b"/home/dev", moved.encode()))
        else:
            database(home).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REAL / "opencode" / f"{agent}.sqlite", database(home))
            with closing(sqlite3.connect(database(home))) as db, db:
                for (table,) in db.execute(
                    "SELECT name FROM sqlite_master WHERE name IN ('session', 'session_v2')"
                ).fetchall():
                    db.execute(f"UPDATE {table} SET directory = replace(directory, '/home/dev', ?)", [moved])


def database(home):
    return home / ".local/share/opencode/opencode.db"


def sql(home, statement, *values):
    with closing(sqlite3.connect(database(home))) as db, db:
        return db.execute(statement, values).fetchall()


def user(content, **more):
    return {"type": "user", "message": {"role": "user", "content": content}} | more


def assistant(text):
    return {"type": "assistant", "message": {"role": "assistant", "content": [{"type": "text", "text": text}]}}


def talk(home, *turns, name="chat", folder=None, mtime=None):
    """Append to a Claude Code transcript. A text is a prompt that gets a reply; a dict is a record."""
    folder = str(folder or os.getcwd())
    path = home / ".claude/projects" / dir_name(folder) / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    records = [
        one for turn in turns for one in ([user(turn), assistant("Right.")] if isinstance(turn, str) else [turn])
    ]
    with open(path, "a", encoding="utf-8") as file:
        for record in records:
            file.write(json.dumps({"uuid": str(uuid.uuid4()), "timestamp": WHEN, "cwd": folder} | record) + "\n")
    if mtime:
        os.utime(path, (mtime, mtime))
    return path
