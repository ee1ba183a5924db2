"""The uses of memory in OpenCode's database: its tool calls, and the text that our plugin adds."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from memtui.config import Settings
from memtui.integrations.opencode.transcripts import MESSAGES, reading, tables
from memtui.memory import Act
from memtui.stores.databases import opencode_databases
from memtui.stores.files import json_object
from memtui.transcripts import common_use_events, sources
from memtui.transcripts.json_values import blocks, seconds, string, text_in
from memtui.transcripts.lines import parsed
from memtui.transcripts.turns import Conversation
from memtui.transcripts.use_events import Bookmark, Opening, Transcript, UseEvent, UseReader

FILE_TOOLS = {"read": Act.OPENED, "write": Act.WRITTEN, "edit": Act.WRITTEN}
SHELLS = ("bash", "shell")
PATCHED = re.compile(r"^\*\*\* (Add File|Update File|Move to|Delete File): (.*\.md)\s*$", re.M)
DEEPEST = 20  # subagents of subagents
STRIDE = 100  # messages between bookmarks
MAY_SHOW_USE = "(instr(data, '.md') OR instr(data, 'memory'))"


def transcripts(settings: Settings) -> Iterator[Transcript]:
    """Yield each session of each layout. What 2.x copied from 1.x is counted once, by its conversation."""
    for path in opencode_databases():
        with suppress(sqlite3.Error), closing(reading(path)) as db:
            for table in sorted(tables(db) & MESSAGES.keys()):
                yield from _sessions(db, path, table)


def _sessions(db: sqlite3.Connection, path: str, table: str) -> Iterator[Transcript]:
    rows = db.execute(
        "SELECT s.id, s.parent_id, s.directory, s.time_updated, count(m.time_created), max(m.time_created) "
        f"FROM {table} s JOIN {MESSAGES[table]} m ON m.session_id = s.id GROUP BY s.id"
    ).fetchall()
    by_id = {row[0]: row for row in rows}
    for root in rows:
        name, _, _, updated, count, newest = root
        for _ in range(DEEPEST):
            root = by_id.get(root[1], root)
        modified = max(seconds(updated), seconds(newest))
        conversation = Conversation("opencode", str(root[0]), (path,), modified, "", string(root[2]))
        yield Transcript(f"{table} {name}", conversation, path, f"{updated} {count} {newest}", modified)


def opening(transcript: Transcript) -> Opening | None:
    """Return how a session began, or None if nothing was said in it or a memory tool ran it."""
    conversation, table = transcript.conversation, transcript.key.partition(" ")[0]
    if sources.first_turn(conversation) is None:
        return None
    with closing(reading(transcript.path)) as db:
        (created,) = db.execute(f"SELECT min(time_created) FROM {table} WHERE id = ?", [conversation.id]).fetchone()
    return Opening(conversation.id, conversation.folder, seconds(created))


def events(transcript: Transcript, place: str) -> Iterator[UseEvent | Bookmark]:
    """Yield the events from a time on. A fork's copies are older than the session itself.

    An answer is filled in after its row is made, so a bookmark stays on the newest answer.
    """
    table, _, session = transcript.key.partition(" ")
    is_answer = "m.type = 'assistant'" if table == "session_v2" else """instr(m.data, '"assistant"')"""
    with closing(reading(transcript.path)) as db:
        present = tables(db)
        messages = db.execute(
            f"SELECT m.id, m.time_created, {is_answer}, s.directory FROM {MESSAGES[table]} m "
            f"JOIN {table} s ON s.id = m.session_id WHERE s.id = ? AND m.time_created >= max(s.time_created, ?) "
            "ORDER BY m.time_created",
            [session, float(place or 0)],
        ).fetchall()
        for count, (message, created, answers, folder) in enumerate(messages, 1):
            for number, part in enumerate(_parts(db, transcript.path, table, present, message)):
                yield from _events_in(part, string(folder), seconds(created), f"{message} {part.get('id') or number}")
            if answers and seconds(created):
                place = str(created)
            if count % STRIDE == 0:
                yield Bookmark(place)
    yield Bookmark(place)


def _parts(db: sqlite3.Connection, path: str, table: str, present: set[str], message: str) -> Iterator[dict[str, Any]]:
    """Yield the parts of a message that may show a use, in the shape of 1.x where the layouts differ."""

    def rows(query: str) -> list[tuple[str, dict[str, Any]]]:
        found = db.execute(f"{query} AND {MAY_SHOW_USE}", [message])
        return [(label, parsed(data, path, sources.ignore)) for label, data in found]

    if table == "session":
        yield from (part | {"id": name} for name, part in rows("SELECT id, data FROM part WHERE message_id = ?"))
        return
    for kind, data in rows("SELECT type, data FROM session_message WHERE id = ?"):
        yield from [data | {"synthetic": True}] if kind == "synthetic" else blocks(data.get("content"))
    if "session_part" in present:
        yield from (part for _, part in rows("SELECT type, data FROM session_part WHERE message_id = ?"))


def _events_in(part: dict[str, Any], folder: str, created: float, name: str) -> Iterator[UseEvent]:
    if part.get("synthetic"):
        yield from common_use_events.recalls(string(part.get("text")), created, name)
    state = json_object(part.get("state"))
    if state.get("status") != "completed":
        return
    tool, given = string(part.get("tool") or part.get("name")), json_object(state.get("input"))
    ended = json_object(state.get("time")).get("end") or json_object(part.get("time")).get("completed")
    time, result = seconds(ended) or created, text_in(state.get("output") or state.get("content"))
    if act := FILE_TOOLS.get(tool):
        path = common_use_events.absolute(string(given.get("filePath") or given.get("path")), folder)
        yield UseEvent(act, time, name, path, text=result if act is Act.OPENED else string(given.get("content")))
    elif tool in SHELLS and not json_object(state.get("metadata")).get("exit"):
        folder = common_use_events.absolute(string(given.get("workdir")), folder)
        yield from common_use_events.shell_call(string(given.get("command")), folder, result, time, name)
    elif tool.endswith("patch"):
        for step, path in PATCHED.findall(string(given.get("patchText"))):
            yield UseEvent(
                Act.DELETED if step == "Delete File" else Act.WRITTEN,
                time,
                name,
                common_use_events.absolute(path, folder),
            )
    else:
        yield from common_use_events.our_call(tool, result, time, name)


USE_READER = UseReader(transcripts, opening, events)
