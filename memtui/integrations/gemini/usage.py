"""The uses of memory in Gemini CLI's transcripts. A tool call is written again with its result, so none is followed."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from memtui.config import Settings
from memtui.integrations.gemini.hooks import HOOK_CONTEXT
from memtui.integrations.gemini.transcripts import FILE_WRITERS, conversations, folder_of, text_of
from memtui.memory import Act, parse_time
from memtui.stores.files import json_file, json_object, scan
from memtui.transcripts import common_use_events, sources
from memtui.transcripts.incremental_read import Tail
from memtui.transcripts.json_values import blocks, string
from memtui.transcripts.use_events import Bookmark, Opening, Transcript, UseEvent, UseReader

WRAPPER = re.compile(r"\A<untrusted_context>\n|\n</untrusted_context>\Z")  # around what a server or a shell gives
SHELL_FAILURE = "\nExit Code: "  # it is named only if it is not 0


def transcripts(settings: Settings) -> Iterator[Transcript]:
    """Yield each conversation's files and its subagents'."""
    for conversation in conversations(settings, sources.ignore):
        children = scan(os.path.join(os.path.dirname(conversation.paths[0]), conversation.id), (".jsonl",))
        stamps = dict.fromkeys(conversation.paths, (conversation.stamp, conversation.modified))
        stamps |= {path: (f"{mtime} {size}", mtime / 1e9) for path, (_, mtime, size) in children.items()}
        for path, (stamp, modified) in stamps.items():
            yield Transcript(f"{conversation.id}/{os.path.basename(path)}", conversation, path, stamp, modified)


def opening(transcript: Transcript) -> Opening | None:
    first = sources.first_turn(transcript.conversation)
    return Opening(transcript.conversation.id, first.folder, first.time or transcript.modified) if first else None


def events(transcript: Transcript, place: str) -> Iterator[UseEvent | Bookmark]:
    """Yield a transcript's use events and bookmarks, from a bookmark's place on."""
    folder = folder_of(transcript.conversation)
    for record in _records(transcript.path, place):
        if isinstance(record, Bookmark):
            yield record
            continue
        time = parse_time(record.get("timestamp")) or transcript.modified
        name = f"{transcript.conversation.id} {record.get('id')}"
        for added in HOOK_CONTEXT.findall(text_of(record.get("content"))) if record.get("type") == "user" else ():
            yield from common_use_events.recalls(added.replace("&lt;", "<").replace("&gt;", ">"), time, name)
        for call in blocks(record.get("toolCalls")):
            if call.get("status") == "success":
                yield from _done(call, folder, parse_time(call.get("timestamp")) or time, f"{name} {call.get('id')}")


def _records(path: str, place: str) -> Iterable[dict[str, Any] | Bookmark]:
    if path.endswith(".json"):
        return blocks(json_file(path).get("messages"))
    return Tail[None](path, place).records(_may_show_use)


def _may_show_use(line: bytes) -> bool:
    return b"memtui-memory" in line or (b'"toolCalls"' in line and (b".md" in line or b"memory_" in line))


def _done(call: dict[str, object], folder: str, time: float, name: str) -> Iterator[UseEvent]:
    tool, given = string(call.get("name")), json_object(call.get("args"))
    responses = (json_object(part.get("functionResponse")).get("response") for part in blocks(call.get("result")))
    output = WRAPPER.sub("", "\n".join(string(json_object(response).get("output")) for response in responses))
    path = common_use_events.absolute(string(given.get("file_path") or given.get("absolute_path")), folder)
    if tool == "read_file":
        yield UseEvent(Act.OPENED, time, name, path, text=output)
    elif tool in FILE_WRITERS:
        yield UseEvent(
            Act.WRITTEN, time, name, path, text=string(json_object(call.get("resultDisplay")).get("newContent"))
        )
    elif tool == "run_shell_command":
        if SHELL_FAILURE not in output:
            start = common_use_events.absolute(string(given.get("dir_path")), folder)
            yield from common_use_events.shell_call(string(given.get("command")), start, output, time, name)
    else:
        yield from common_use_events.our_call(tool, output, time, name)


USE_READER = UseReader(transcripts, opening, events)
