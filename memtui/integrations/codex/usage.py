"""The uses of memory in Codex's rollouts. Its own memory tools leave no event, so their calls are followed."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from memtui.config import Settings
from memtui.integrations.codex.files import NOTES
from memtui.integrations.codex.transcripts import HEAD, conversations
from memtui.memory import Act, parse_time
from memtui.stores.files import json_object
from memtui.transcripts import common_use_events, sources
from memtui.transcripts.background_sessions import is_background
from memtui.transcripts.incremental_read import Tail
from memtui.transcripts.json_values import blocks, string, text_in
from memtui.transcripts.lines import records
from memtui.transcripts.use_events import Bookmark, Opening, Transcript, UseEvent, UseReader

MEMORY_TOOLS = {"read": Act.OPENED, "add_ad_hoc_note": Act.WRITTEN}
MARKS = (b".md", b'"memory_')

Call = tuple[Act, str]  # with a path in the memory folder


def transcripts(settings: Settings) -> Iterator[Transcript]:
    for found in conversations(settings, sources.ignore):
        yield Transcript(found.id, found, found.paths[0], found.stamp, found.modified)


def opening(transcript: Transcript) -> Opening | None:
    """Return how it began. A subagent's rollout names the root thread, and any other job is Codex's own."""
    first = _first_record(transcript)
    header = json_object(first.get("payload"))
    folder, time = string(header.get("cwd")), parse_time(first.get("timestamp")) or transcript.modified
    if "thread_spawn" in json_object(json_object(header.get("source")).get("subagent")):
        root = string(header.get("session_id") or header.get("parent_thread_id"))
        return Opening(root, folder, time) if root and not is_background(root, folder) else None
    return Opening(transcript.key, folder, time) if sources.first_turn(transcript.conversation) else None


def events(transcript: Transcript, place: str) -> Iterator[UseEvent | Bookmark]:
    """Yield a transcript's use events and bookmarks, from a bookmark's place on."""
    # Some servers number their calls from 1 in every thread, and an older fork copies its parent's.
    family = string(json_object(_first_record(transcript).get("payload")).get("forked_from_id")) or transcript.key
    tail = Tail[Call](transcript.path, place)
    for record in tail.records(_may_show_use):
        if isinstance(record, Bookmark):
            yield record
            continue
        payload, time = json_object(record.get("payload")), parse_time(record.get("timestamp")) or transcript.modified
        kind, item = payload.get("type"), json_object(payload.get("item"))
        call_id = string(payload.get("call_id"))
        name = f"{family} {item.get('id') or call_id or payload.get('id') or time}"
        if kind == "item_completed":
            yield from _item(item, time, name)
        elif kind == "message" and payload.get("role") == "developer":
            for block in blocks(payload.get("content")):
                yield from common_use_events.recalls(string(block.get("text")), time, name)
        elif kind == "function_call" and payload.get("namespace") == "memories":
            given = _decoded(payload.get("arguments"))
            if act := MEMORY_TOOLS.get(string(payload.get("name"))):
                tail.wait(call_id, (act, string(given.get("path")) or NOTES + string(given.get("filename"))))
        elif kind == "function_call_output" and (call := tail.answered(call_id)):
            shown = string(_decoded(payload.get("output")).get("content"))
            if shown or payload.get("output") == "{}":  # a failure is plain text
                yield UseEvent(call[0], time, name, call[1], text=shown)


def _first_record(transcript: Transcript) -> dict[str, Any]:
    return next(records(transcript.path, lambda line: True, sources.ignore), {})


def _may_show_use(line: bytes) -> bool:
    head = line[:HEAD]
    if b'"item_completed"' in head:
        return any(mark in line for mark in MARKS)
    if b'"function_call"' in head:
        return b'"memories"' in line
    return b'"developer"' in head and common_use_events.OUR_TAG.encode() in line


def _item(item: dict[str, Any], time: float, name: str) -> Iterator[UseEvent]:
    kind, is_done = item.get("type"), item.get("status") == "completed"
    if kind == "AgentMessage":
        yield from _citations(json_object(item.get("memory_citation")), time, name)
    elif kind == "CommandExecution" and item.get("exit_code") == 0:
        yield from _command(item, time, name)
    elif kind == "McpToolCall" and is_done:
        result = text_in(json_object(item.get("result")).get("content"))
        yield from common_use_events.our_call(string(item.get("tool")), result, time, name)
    elif kind == "FileChange" and is_done:
        for path, stored in json_object(item.get("changes")).items():
            change = json_object(stored)
            act = Act.DELETED if change.get("type") == "delete" else Act.WRITTEN
            yield UseEvent(act, time, name, string(change.get("move_path") or path), text=string(change.get("content")))


def _citations(citation: dict[str, Any], time: float, name: str) -> Iterator[UseEvent]:
    threads = citation.get("rolloutIds")
    mentions = tuple(filter(None, map(string, threads))) if isinstance(threads, list) else ()
    for entry in blocks(citation.get("entries")):
        first, last = entry.get("lineStart"), entry.get("lineEnd")
        lines = (first, last) if isinstance(first, int) and isinstance(last, int) else None
        yield UseEvent(Act.CITED, time, name, string(entry.get("path")), lines=lines, mentions=mentions)


def _command(item: dict[str, Any], time: float, name: str) -> Iterator[UseEvent]:
    """Yield the reads that Codex has recognised, in any shell, and what else the command plainly did."""
    from urllib.request import url2pathname

    folder, output, words = string(item.get("cwd")), string(item.get("aggregated_output")), item.get("command")
    with suppress(ValueError, OSError):
        folder = url2pathname(urlsplit(folder).path) if folder.startswith("file:") else folder
    for step in blocks(item.get("parsed_cmd")):
        if step.get("type") == "read":
            yield UseEvent(
                Act.OPENED, time, name, common_use_events.absolute(string(step.get("path")), folder), text=output
            )
    if isinstance(words, list) and words:
        yield from common_use_events.shell_call(string(words[-1]), folder, output, time, name)


def _decoded(text: object) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return json_object(json.loads(string(text)))
    return {}


USE_READER = UseReader(transcripts, opening, events)
