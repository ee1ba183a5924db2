"""A throw-away home with sample memories in every store, and things for the dream and the doctor to find."""

import json
import os
import tempfile
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any
from unittest.mock import patch

from memtui.demo.writers import WRITERS, Entry, append, claude_folder
from memtui.engine import Engine
from memtui.engine.describe import DAY
from memtui.engine.history import record
from memtui.memory import iso
from memtui.storage.database import close_all

# Anything that could point a store or our own state back at the real home.
REDIRECTING = ("MEMTUI_", "CLAUDE_CONFIG", "CODEX_", "HARNMEM_", "MEMSEARCH_", "OPENCODE_", "XDG_DATA", "XDG_CONFIG")


@contextmanager
def sample_home() -> Iterator[str]:
    """Point this process at the sample home, and give the project to start in."""
    with tempfile.TemporaryDirectory(prefix="memtui-demo-", ignore_cleanup_errors=True) as scratch:
        home = Path(scratch).resolve()
        kept = {name: value for name, value in os.environ.items() if not name.startswith(REDIRECTING)}
        ours = {"HOME": str(home), "USERPROFILE": str(home), "MEMTUI_HOME": str(home / ".memtui")}
        with patch.dict(os.environ, kept | ours, clear=True):
            sample = tomllib.loads((files(__name__) / "sample.toml").read_text("utf-8"))
            start = str(home / "src" / sample["start"])
            _furnish(home, sample)
            _let_agents_work(home, start, sample["later"])
            try:
                yield start
            finally:
                close_all(str(home))


def _furnish(home: Path, sample: dict[str, Any]) -> None:
    for name, text in sample["files"].items():
        append(home / "src" / name, text)
    for project, text in sample["index_start"].items():
        append(claude_folder(home, home / "src" / project) / "MEMORY.md", text)
    for values in sample["memory"]:
        _write(home, values)
    for project, text in sample["index_end"].items():
        append(claude_folder(home, home / "src" / project) / "MEMORY.md", text)
    for project in sample["launched_in"]:
        append(home / ".claude/history.jsonl", json.dumps({"project": str(home / "src" / project)}) + "\n")
    crowded = sample["crowded"]
    sailings = "".join(
        f"day {1 + n // 6:>2}  {7 + n % 6 * 2:02}:15  North Quay to Skerry\n" for n in range(crowded["count"])
    )
    append(claude_folder(home, home / "src" / crowded["project"]) / "MEMORY.md", f"\n```\n{sailings}```\n\n")
    _write(home, crowded["unread"])
    _write_conversation(home, sample["conversation"])


def _write(home: Path, values: dict[str, Any]) -> None:
    values = dict(values)
    project = home / "src" / name if (name := values.pop("project", None)) else None
    WRITERS[values.pop("store", "claude")](home, Entry(project, time.time() - values.pop("days") * DAY, **values))


def _write_conversation(home: Path, conversation: dict[str, Any]) -> None:
    project, session = home / "src" / conversation["project"], conversation["session"]
    for number, text in enumerate(conversation["turns"]):
        role = ("user", "assistant")[number % 2]
        line = {
            "type": role,
            "uuid": f"turn-{number}",
            "parentUuid": f"turn-{number - 1}" if number else None,
            "sessionId": session,
            "cwd": str(project),
            "timestamp": iso(time.time() - conversation["days"] * DAY + 40 * number),
            "message": {"role": role, "content": text if role == "user" else [{"type": "text", "text": text}]},
        }
        append(claude_folder(home, project).parent / f"{session}.jsonl", json.dumps(line) + "\n")


def _let_agents_work(home: Path, start: str, later: dict[str, Any]) -> None:
    """Changes after memtui's first look, so that there is activity to see and revert."""
    engine = Engine("app", start)
    engine.refresh()
    record(engine)
    folder = claude_folder(home, Path(start))
    (folder / later["deleted"]).unlink()
    edited = folder / later["edited"]
    edited.write_text(edited.read_text("utf-8").replace(later["old"], later["new"]), "utf-8")
