"""OpenCode's database, in the layout of 1.x, of 2.x or both. It also holds logins: only these tables are read."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

from memtui.config import Settings
from memtui.integrations.claude.layout import Layout
from memtui.storage.database import connect
from memtui.stores.databases import opencode_databases
from memtui.stores.files import json_file, json_object, subfolders
from memtui.transcripts.json_values import blocks, seconds, string, text_in
from memtui.transcripts.lines import parsed
from memtui.transcripts.reader import TranscriptReader
from memtui.transcripts.turns import SAVING_TOOL, ByATool, Conversation, Speaker, Turn, Warn, own_words

MESSAGES = {"session": "message", "session_v2": "session_message"}  # by the table of their sessions
TEXT_TABLES = {"part", "session_message", "session_part", "event"}
BACKGROUND_AGENTS = ("memtui", "opencode-memory-", "harnmem", "memsearch")

Parse = Callable[[Any], dict[str, Any]]


class Message(NamedTuple):
    """One message with its parts, in the same shape for both layouts."""

    id: str
    time: float
    role: object
    data: dict[str, Any]
    parts: list[dict[str, object]]
    copied: bool


def conversations(settings: Settings, warn: Warn) -> Iterator[Conversation]:
    for path in opencode_databases():
        try:
            yield from _sessions(path)
        except sqlite3.Error as error:
            warn(f"Cannot read {path}: {error}.")


def _sessions(path: str) -> list[Conversation]:
    """Return a database's conversations. The stamp takes only what an index holds, so no message is read."""
    found: dict[str, Conversation] = {}
    with closing(reading(path)) as db:
        for table in sorted(tables(db) & MESSAGES.keys()):
            rows = db.execute(
                f"SELECT s.id, s.directory, s.time_updated, count(m.time_created), max(m.time_created) FROM {table} s "
                f"JOIN {MESSAGES[table]} m ON m.session_id = s.id WHERE s.parent_id IS NULL GROUP BY s.id"
            )
            for name, folder, updated, count, newest in rows:
                modified, stamp = max(seconds(updated), seconds(newest)), f"{updated} {count} {newest}"
                if other := found.get(name):
                    modified, stamp = max(modified, other.modified), f"{other.stamp} {stamp}"
                found[name] = Conversation("opencode", str(name), (path,), modified, stamp, string(folder))
    return list(found.values())


def turns(conversation: Conversation, warn: Warn) -> Iterator[Turn]:
    """Yield a conversation's turns, in order of time.

    2.x copied the sessions of 1.x with their ids, and either may have added to one since.
    """
    found: dict[str, list[Turn]] = {}
    parse = partial(parsed, path=conversation.paths[0], warn=warn)
    with closing(reading(conversation.paths[0])) as db:
        present = tables(db)
        for table, messages in (("session_v2", _messages_v2), ("session", _messages_v1)):
            for message in messages(db, conversation.id, present, parse) if table in present else ():
                if string(message.data.get("agent")).startswith(BACKGROUND_AGENTS):
                    raise ByATool
                found.setdefault(message.id, list(_turns_in(message, conversation.folder)))
    yield from sorted((turn for some in found.values() for turn in some), key=lambda turn: turn.time)


def _extracted(settings: Settings) -> Callable[[Conversation], float]:
    mined = mined_by_plugin(settings)
    return lambda conversation: time_of(conversation, mined[conversation.id]) if conversation.id in mined else -1


def mined_by_plugin(settings: Settings) -> dict[str, str]:
    """Return for each session the last message that the opencode-claude-memory plugin has extracted from."""
    states = [state for c in Layout(settings).configs for state in subfolders(os.path.join(c, "opencode-memory"))]
    states += [custom for state in states for custom in subfolders(os.path.join(state, "memory-stores"))]
    files = (json_file(os.path.join(state, "extraction-state.json")) for state in states)
    sessions = (item for file in files for item in json_object(file.get("sessions")).items())
    return {
        name: last for name, entry in sessions if (last := string(json_object(entry).get("lastExtractedMessageID")))
    }


def time_of(conversation: Conversation, message_id: str) -> float:
    """Return when a message was made, or zero if it is gone. Ids wrap around, so they cannot be compared."""
    with closing(reading(conversation.paths[0])) as db:
        queries = (f"SELECT time_created FROM {table} WHERE id = ?" for table in tables(db) & {*MESSAGES.values()})
        return max((seconds(row[0]) for query in queries for row in db.execute(query, [message_id])), default=0)


def reading(path: str) -> sqlite3.Connection:
    """Return a read-only connection that tolerates invalid UTF-8."""
    db = connect(path)
    db.text_factory = lambda data: data.decode(errors="replace")
    return db


def tables(db: sqlite3.Connection) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def _messages_v1(db: sqlite3.Connection, session: str, present: set[str], parse: Parse) -> Iterator[Message]:
    rows = db.execute(
        "SELECT m.id, m.time_created, m.data, m.time_created < s.time_created FROM message m "
        "JOIN session s ON s.id = m.session_id WHERE s.id = ? ORDER BY m.time_created, m.id",
        [session],
    )
    for name, created, stored, copied in rows:
        parts = [parse(row[0]) for row in db.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", [name])]
        data = parse(stored)
        yield Message(name, seconds(created), data.get("role"), data, parts, bool(copied))


def _messages_v2(db: sqlite3.Connection, session: str, present: set[str], parse: Parse) -> Iterator[Message]:
    rows = db.execute(
        "SELECT m.id, m.time_created, m.type, m.data, m.time_created < s.time_created FROM session_message m "
        "JOIN session_v2 s ON s.id = m.session_id WHERE s.id = ? AND m.type IN ('user', 'assistant') ORDER BY m.seq",
        [session],
    )
    own_parts = "SELECT type, data FROM session_part WHERE message_id = ? ORDER BY ordinal"
    for name, created, role, stored, copied in rows:
        data = parse(stored)
        parts = (
            blocks(data.get("content")) if role == Speaker.ASSISTANT else [{"type": "text", "text": data.get("text")}]
        )
        if role == Speaker.ASSISTANT and "session_part" in present:
            parts = [{"type": kind, **parse(part)} for kind, part in db.execute(own_parts, [name])] or parts
        yield Message(name, seconds(created), role, data, parts, bool(copied))


def _turns_in(message: Message, folder: str) -> Iterator[Turn]:
    if message.role not in (Speaker.USER, Speaker.ASSISTANT) or message.data.get("summary") is True:
        return
    text = own_words(text_in([part for part in message.parts if not (part.get("synthetic") or part.get("ignored"))]))
    if message.role == Speaker.USER and len(text) > 2 and text[0] == text[-1] == '"' and '"' not in text[1:-1]:
        text = text[1:-1]  # `opencode run` quotes an argument
    turn = Turn(message.id, str(message.role), text, message.time, folder, copied=message.copied)
    if text:
        yield turn
    if any(SAVING_TOOL.search(string(part.get("tool") or part.get("name"))) for part in message.parts):
        yield turn._replace(role=Speaker.SAVED, text="")


def _database_holds(path: str, forms: set[bytes]) -> bool:
    with closing(reading(path)) as db:
        present = tables(db) & TEXT_TABLES
        queries = (f"SELECT 1 FROM {table} WHERE instr(CAST(data AS BLOB), ?) LIMIT 1" for table in present)
        return any(db.execute(query, [form]).fetchone() for query in queries for form in forms)


READER = TranscriptReader(conversations, turns, lambda _: opencode_databases(), _database_holds, _extracted)
