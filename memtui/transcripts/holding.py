"""Which transcripts still hold a text anywhere, tool output and subagents' files included."""

import json
import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing

from memtui.config import Settings
from memtui.stores.claude.layout import Layout
from memtui.stores.databases import opencode_databases
from memtui.stores.files import scan
from memtui.text import encode
from memtui.transcripts import codex, harnmem, opencode
from memtui.transcripts.lines import UNREADABLE, open_bytes
from memtui.transcripts.turns import Warn

CHUNK = 1 << 22
TEXT_TABLES = {"part", "session_message", "session_part", "event"}


def holding(settings: Settings, texts: Iterable[str], warn: Warn) -> list[str]:
    """The paths of the files and databases that hold any of these texts. `warn` hears of those that cannot be read."""
    escaped = ((text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]) for text in texts if text)
    forms = {encode(form) for some in escaped for form in some}
    databases = opencode_databases()
    found = []
    for path in (*_files(settings, warn), *databases) if forms else ():
        try:
            if _database_holds(path, forms) if path in databases else _file_holds(path, forms):
                found.append(path)
        except (*UNREADABLE, sqlite3.Error) as error:
            warn(f"Cannot read {path}: {error}.")
    return found


def _files(settings: Settings, warn: Warn) -> list[str]:
    layout = Layout(settings)
    paths = [path for config in layout.configs if os.path.isfile(path := os.path.join(config, "history.jsonl"))]
    paths += [path for folder in layout.project_dirs() for path in scan(folder, (".jsonl", ".txt"), faults=True)]
    others = (*codex.conversations(settings, warn), *harnmem.conversations(settings, warn))
    return paths + [path for conversation in others for path in conversation.paths]


def _file_holds(path: str, forms: set[bytes]) -> bool:
    overlap, window = max(map(len, forms)), b""
    with open_bytes(path) as file:
        while chunk := file.read(CHUNK):
            window = window[-overlap:] + chunk
            if any(form in window for form in forms):
                return True
    return False


def _database_holds(path: str, forms: set[bytes]) -> bool:
    with closing(opencode.reading(path)) as db:
        tables = opencode.tables(db) & TEXT_TABLES
        queries = (f"SELECT 1 FROM {table} WHERE instr(CAST(data AS BLOB), ?) LIMIT 1" for table in tables)
        return any(db.execute(query, [form]).fetchone() for query in queries for form in forms)
