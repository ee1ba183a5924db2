"""Lay out memories as each owning tool would have written them, with dates of our choosing."""

import hashlib
import json
import os
import sqlite3
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from memtui.integrations.claude.layout import dir_name
from memtui.memory import iso, short_id

NOTES_SCHEMA = """
CREATE TABLE schema_state (version INTEGER PRIMARY KEY);
INSERT INTO schema_state VALUES (8);
CREATE TABLE projects (id TEXT PRIMARY KEY, name, normalized_name UNIQUE, created_at, updated_at);
CREATE TABLE notes (id TEXT PRIMARY KEY, project_id REFERENCES projects, kind, title, summary, content, size_class,
    pinned, status, supersedes_id, created_at, updated_at);
CREATE TABLE note_edges (id TEXT PRIMARY KEY, project_id, source_id, target_id, predicate, created_at);
CREATE VIRTUAL TABLE notes_fts USING fts5(id UNINDEXED, title, summary, content);
"""


class SampleMemory(NamedTuple):
    """One invented memory, for any store's writer."""

    project: Path | None  # None: the user scope
    moment: float
    name: str
    body: str
    description: str = ""
    type: str = "project"
    pinned: bool = False
    listed: bool = True
    session: str = ""
    stem: str = ""  # the rest is Claude Code's only: the file's name, if that is not the memory's
    title: str = ""  # in the index
    hook: str = ""
    agent: str = ""  # the subagent whose memory it is


def append(path: Path, text: str, moment: float | None = None) -> None:
    """Add text to a file, making it and its folders if need be, and set its mtime to `moment`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a", encoding="utf-8", newline="") as file:
        file.write(text)
    if moment:
        os.utime(path, (moment, moment))


def claude_folder(home: Path, project: Path) -> Path:
    """Return the folder of Claude Code's memory for a project."""
    return home / ".claude/projects" / dir_name(str(project)) / "memory"


def _page(header: dict[str, object], body: str) -> str:
    lines = "".join(f"{key}: {value}".rstrip() + "\n" for key, value in header.items() if value is not None)
    return f"---\n{lines}---\n\n{body.strip()}\n"


def _claude(home: Path, entry: SampleMemory) -> None:
    folder = claude_folder(home, entry.project) if entry.project else home / ".claude/rules"
    if entry.project and entry.agent:
        folder = entry.project / ".claude/agent-memory" / entry.agent
    header: dict[str, object] = {"name": entry.name, "description": entry.description, "metadata": ""}
    header |= {"  type": entry.type, "  pinned": "true" if entry.pinned else None}
    header |= {"  originSessionId": entry.session or None, "  modified": iso(entry.moment)}
    file = f"{entry.stem or entry.name}.md"
    append(folder / file, _page(header, entry.body), entry.moment)
    if entry.project and entry.listed:
        hook = entry.hook or entry.description[:80]
        append(folder / "MEMORY.md", f"- [{entry.title or entry.name}]({file}) — {hook}\n")


def _localmemory(home: Path, entry: SampleMemory) -> None:
    collection = f"projects/{hashlib.sha256(str(entry.project).encode()).hexdigest()[:16]}" if entry.project else "user"
    folder = home / ".config/opencode/localmemory" / collection / "memory"
    file = entry.name.lower().replace(" ", "_") + ".md"
    header: dict[str, object] = {"name": entry.name, "description": entry.description, "type": entry.type}
    header |= {"created": iso(entry.moment), "updated": iso(entry.moment), "tags": "[]"}
    append(folder / file, _page(header, entry.body), entry.moment)
    append(folder / "MEMORY.md", f"- [{entry.name}]({file}) — {entry.description}\n")


def _memsearch(home: Path, entry: SampleMemory) -> None:
    day, minute = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.moment)).split()
    anchor = f"<!-- session:ses_{short_id(day)} turn:msg_{short_id(entry.name)} -->"
    journal = (entry.project or home) / ".memsearch/memory" / f"{day}.md"
    append(journal, f"### {minute}\n{anchor}\n{entry.body.strip()}\n\n", entry.moment)


def _opencode2(home: Path, entry: SampleMemory) -> None:
    path = home / ".local/share/opencode-memory/memory.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    name, when, new = (entry.project or home).name, int(entry.moment * 1000), not path.exists()
    project, note = (str(uuid.uuid5(uuid.NAMESPACE_OID, text)) for text in (name, entry.name))
    texts = entry.name, entry.description, entry.body.strip()
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA synchronous = OFF")
        if new:
            db.executescript(NOTES_SCHEMA)
        db.execute("INSERT OR IGNORE INTO projects VALUES (?, ?, ?, ?, ?)", (project, name, name, when, when))
        values = (note, project, entry.type, *texts, entry.pinned, when, when)
        db.execute("INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?, 'inline', ?, 'active', NULL, ?, ?)", values)
        db.execute("INSERT INTO notes_fts VALUES (?, ?, ?, ?)", (note, *texts))


def _harnmem(home: Path, entry: SampleMemory) -> None:
    root, key, when = home / ".harnmem", f"path:{entry.project}", int(entry.moment * 1000)
    shard = entry.project and f"{entry.project.name}-{hashlib.sha1(key.encode()).hexdigest()[:10]}"
    folder = root / "memories" / (f"projects/{shard}" if shard else "user")
    if not root.exists():
        append(root / "VERSION", "1\n")
        append(root / "projects.json", '{"version": 1, "projects": {}}')
    if entry.project and not folder.exists():
        known = json.loads((root / "projects.json").read_bytes())
        known["projects"][key] = {"id": shard, "name": entry.project.name, "paths": [str(entry.project)]}
        (root / "projects.json").write_text(json.dumps(known, indent=2), "utf-8")
    record = f"mem_{short_id(entry.name)}{short_id(entry.body)}".upper().replace("MEM_", "mem_")
    header: dict[str, object] = {"schema": 1, "id": record, "type": entry.type}
    header |= {"scope": "project" if shard else "user", "project": shard, "title": entry.name}
    header |= {"description": entry.description, "tags": "[]", "importance": 7, "confidence": 0.8}
    header |= {"pinned": json.dumps(entry.pinned), "status": "active", "created": when, "updated": when}
    append(folder / f"{record}.md", _page(header, entry.body), entry.moment)


def _codex(home: Path, entry: SampleMemory) -> None:
    head = f"# Task Group: {entry.name}\n\nscope: {entry.description}\napplies_to: cwd={entry.project}; reuse_rule=here"
    block = f"{head}\n\n## Reusable knowledge\n\n{entry.body.strip()}\n\n"
    append(home / ".codex/memories/MEMORY.md", block, entry.moment)


WRITERS: dict[str, Callable[[Path, SampleMemory], None]] = {
    "claude": _claude,
    "localmemory": _localmemory,
    "memsearch": _memsearch,
    "opencode2": _opencode2,
    "harnmem": _harnmem,
    "codex": _codex,
}
