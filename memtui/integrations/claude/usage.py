"""The uses of memory in Claude Code's transcripts. A subagent's file has no `toolUseResult`, so calls are followed."""

import os
import re
from collections.abc import Iterator
from typing import Any

from memtui.config import Settings
from memtui.integrations.claude.transcripts import conversations
from memtui.memory import Act, parse_time
from memtui.stores.files import json_object, scan, subfolders
from memtui.transcripts import common_use_events, sources
from memtui.transcripts.incremental_read import Tail
from memtui.transcripts.json_values import blocks, string, text_in
from memtui.transcripts.lines import records
from memtui.transcripts.use_events import Bookmark, Opening, Transcript, UseEvent, UseReader

FILE_TOOLS = {"Read": Act.OPENED, "Write": Act.WRITTEN, "Edit": Act.WRITTEN, "MultiEdit": Act.WRITTEN}
CITED = re.compile(r'<cc-memory\s[^<>]{0,200}?filenames="([^"<>]{1,2000})"')
MARKS = (b'"tool_use"', b"<cc-memory", b'"hook_additional_context"', b'"relevant_memories"', b'"memory_saved"')
UNCOPIED = (b'{"type":"queue-operation"', b'{"type":"api-request"', b'{"type":"call-started"')  # by a fork

Call = tuple[str, str, str]  # a tool, the path or command that it was given, and the working folder


def transcripts(settings: Settings) -> Iterator[Transcript]:
    """Yield each conversation's file and its subagents'."""
    folders: dict[str, set[str]] = {}
    for conversation in conversations(settings, sources.ignore):
        (path,) = conversation.paths
        yield Transcript(conversation.id, conversation, path, conversation.stamp, conversation.modified)
        parent, own = os.path.dirname(path), path.removesuffix(".jsonl")
        if parent not in folders:
            folders[parent] = set(subfolders(parent))
        children = scan(os.path.join(own, "subagents"), (".jsonl",)) if own in folders[parent] else {}
        for child, (_, mtime, size) in children.items():
            if (name := os.path.basename(child)).startswith("agent-"):
                yield Transcript(f"{conversation.id}/{name}", conversation, child, f"{mtime} {size}", mtime / 1e9)


def opening(transcript: Transcript) -> Opening | None:
    """Return how its conversation began. A fork copies the turns with their times, but not the client's bookkeeping."""
    conversation = transcript.conversation
    if (first := sources.first_turn(conversation)) is None:
        return None
    own = records(conversation.paths[0], lambda line: line.startswith(UNCOPIED), sources.ignore)
    times = (parse_time(record.get("timestamp")) for record in own if "uuid" not in record)
    return Opening(conversation.id, first.folder, max(first.time, next(filter(None, times), 0)))


def events(transcript: Transcript, place: str) -> Iterator[UseEvent | Bookmark]:
    """Yield a transcript's use events and bookmarks, from a bookmark's place on."""
    tail = Tail[Call](transcript.path, place)
    for record in tail.records(_may_show_use):
        if isinstance(record, Bookmark):
            yield record
            continue
        kind, time = record.get("type"), parse_time(record.get("timestamp")) or transcript.modified
        name = string(record.get("uuid")) or f"{transcript.key} {time}"
        content = blocks(json_object(record.get("message")).get("content"))
        if kind == "assistant":
            for block in content:
                if call := _call(block, string(record.get("cwd"))):
                    tail.wait(string(block.get("id")), call)
            files = (file.strip() for listed in CITED.findall(text_in(content)) for file in listed.split(","))
            yield from (UseEvent(Act.CITED, time, name, file) for file in files)
        elif kind == "user":
            for block in content:
                if (call := tail.answered(string(block.get("tool_use_id")))) and not block.get("is_error"):
                    yield from _done(call, text_in(block.get("content")), record, time, name)
        elif kind == "attachment":
            yield from _attached(json_object(record.get("attachment")), time, name)
        elif record.get("subtype") == "memory_saved" and isinstance(paths := record.get("writtenPaths"), list):
            yield from (UseEvent(Act.WRITTEN, time, name, string(path)) for path in paths)


def _may_show_use(line: bytes) -> bool:
    if line.startswith(b'{"type":"api-request'):
        return False
    return (b".md" in line or b"memory" in line) and any(mark in line for mark in MARKS)


def _call(block: dict[str, object], folder: str) -> Call | None:
    """Return a call that may concern a memory."""
    tool, given = string(block.get("name")), json_object(block.get("input"))
    subject = string(given.get("command" if tool == "Bash" else "file_path"))
    if common_use_events.is_ours(tool) or ((tool == "Bash" or tool in FILE_TOOLS) and ".md" in subject):
        return tool, subject, folder
    return None


def _done(call: Call, result: str, record: dict[str, Any], time: float, name: str) -> Iterator[UseEvent]:
    tool, subject, folder = call
    if tool == "Bash":
        yield from common_use_events.shell_call(subject, folder, result, time, name)
    elif act := FILE_TOOLS.get(tool):
        # The result has what reached the disk, with the header that the client adds.
        text = result if act is Act.OPENED else string(json_object(record.get("toolUseResult")).get("content"))
        yield UseEvent(act, time, name, common_use_events.absolute(subject, folder), text=text)
    else:
        yield from common_use_events.our_call(tool, result, time, name)


def _attached(attachment: dict[str, Any], time: float, name: str) -> Iterator[UseEvent]:
    if attachment.get("type") == "relevant_memories":
        for memory in blocks(attachment.get("memories")):
            yield UseEvent(Act.RECALLED, time, name, string(memory.get("path")), text=string(memory.get("content")))
    elif attachment.get("type") == "hook_additional_context" and isinstance(texts := attachment.get("content"), list):
        yield from (event for text in texts for event in common_use_events.recalls(string(text), time, name))


USE_READER = UseReader(transcripts, opening, events)
