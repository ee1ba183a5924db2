"""Gemini CLI's transcripts. Each is a log of changes, in which a message is written again whenever it grows."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from memtui.config import Settings
from memtui.integrations.gemini import layout
from memtui.integrations.gemini.hooks import HOOK_CONTEXT
from memtui.memory import grouped, parse_time
from memtui.projects import real_folder
from memtui.stores.files import json_file, json_object, scan
from memtui.transcripts.json_values import blocks, string
from memtui.transcripts.lines import records
from memtui.transcripts.reader import TranscriptReader
from memtui.transcripts.sources import ignore
from memtui.transcripts.turns import SAVING_TOOL, ByATool, Conversation, Speaker, Turn, Warn, own_words

SESSION_ID = re.compile(rb'"sessionId":\s*"([\w-]+)"')
HEAD = 300  # bytes, in which a file names its session and a line says what it is
REWIND = "$rewindTo"
# The client writes these as messages of the user's.
NOT_TYPED = (
    *("<session_context>", "<state_snapshot>", "System: ", "[System: ", "I ran the following shell command:"),
    *("Here is the user's editor context", "Here is a summary of changes in the user's editor context"),
)
ATTACHED_FILES = "--- Content from referenced files ---"
FILE_WRITERS = ("write_file", "replace")
MEMORY_FILE = re.compile(r"\.gemini[\\/](?:GEMINI|tmp[\\/][^\\/]+[\\/]memory[\\/].*)\.md$")


def conversations(settings: Settings, warn: Warn) -> Iterator[Conversation]:
    """Yield each session with its files, since resuming can add one. Subagents' files lie deeper, and are left out."""
    for directory in layout.project_dirs():
        stamps = scan(os.path.join(directory, "chats"), (".jsonl", ".json"), deep=False, faults=True)
        for path in [path for path, stamp in stamps.items() if not any(stamp)]:
            warn(f"Cannot read {path}.")
            del stamps[path]
        # With no launch folder, a conversation would belong to no project, and could not be excluded.
        if stamps and layout.launch_folder(directory):
            for name, paths in grouped(sorted(stamps), _session_id).items():
                mtime, size = max(stamps[path][1] for path in paths), sum(stamps[path][2] for path in paths)
                yield Conversation("gemini", name, tuple(paths), mtime / 1e9, f"{mtime} {size}")


def folder_of(conversation: Conversation) -> str:
    """Return its launch folder, which no record holds."""
    folder = layout.launch_folder(os.path.dirname(os.path.dirname(conversation.paths[0])))
    return real_folder(folder) if folder else ""


def turns(conversation: Conversation, warn: Warn) -> Iterator[Turn]:
    """Yield a conversation's turns, each once, however often its message was written."""
    folder = folder_of(conversation)
    given: set[tuple[str, str]] = set()
    for path in conversation.paths:
        for message in _messages(path, warn):
            name, moment = string(message.get("id")), parse_time(message.get("timestamp")) or 0
            for role, text in _said(message):
                if not name or (name, role) not in given:
                    given.add((name, role))
                    yield Turn(name, role, text, moment, folder)


def text_of(content: object) -> str:
    """Return a string, or the text of a list of parts without the model's thoughts."""
    if isinstance(content, str):
        return content
    return "\n".join(string(part["text"]) for part in blocks(content) if "text" in part and not part.get("thought"))


def _session_id(path: str) -> str:
    """Return the id that hooks are told, of which the file's name has only the start."""
    with suppress(OSError), open(path, "rb") as file:
        if found := SESSION_ID.search(file.read(HEAD)):
            return found[1].decode()
    return os.path.splitext(os.path.basename(path))[0]


def _messages(path: str, warn: Warn) -> Iterator[dict[str, Any]]:
    """Yield the messages as they were written, without those that were rewound and those that a compression copied."""
    if path.endswith(".json"):  # an older version's, which is one object
        whole = json_file(path)
        if not whole:
            warn(f"{path} is damaged, and was left out.")
        _refuse_subagent(whole)
        yield from blocks(whole.get("messages"))
        return
    rewinds = records(path, lambda line: REWIND.encode() in line[:HEAD], ignore)
    rewound = {string(record.get(REWIND)) for record in rewinds} - {""}
    run: list[dict[str, Any]] = []  # the messages since the last line of another kind
    skipping_from = ""
    for record in records(path, _may_matter, warn):
        _refuse_subagent(record)
        if skipping_from:
            skipping_from = "" if record.get(REWIND) == skipping_from else skipping_from
        elif string(record.get("id")) in rewound:
            skipping_from = record["id"]
            rewound.remove(skipping_from)
        elif "id" in record:
            run.append(record)
        else:
            # Copies under new ids come straight before the patch that removes their originals.
            yield from () if json_object(record.get("$patch")).get("removeIds") else run
            run = []
    yield from run


def _may_matter(line: bytes) -> bool:
    """Return whether a line may be more than a tool's result."""
    return b'"content":[{"functionResponse"' not in line[:HEAD]


def _refuse_subagent(header: dict[str, Any]) -> None:
    if header.get("kind") == "subagent":
        raise ByATool


def _said(message: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the role and text of each turn in a message."""
    if message.get("type") == "user":
        # What our hook recalled is stored inside the prompt, with its own tags escaped.
        text = HOOK_CONTEXT.sub("", text_of(message.get("displayContent") or message.get("content"))).strip()
        if not text.startswith(NOT_TYPED) and (typed := own_words(text.partition(ATTACHED_FILES)[0])):
            yield Speaker.USER, typed
    elif message.get("type") == "gemini":
        if text := own_words(text_of(message.get("content"))):
            yield Speaker.ASSISTANT, text
        if any(map(_saves_memory, blocks(message.get("toolCalls")))):
            yield Speaker.SAVED, ""


def _saves_memory(call: dict[str, object]) -> bool:
    tool = string(call.get("name"))
    if call.get("status") != "success":
        return False
    if tool in FILE_WRITERS:
        return bool(MEMORY_FILE.search(string(json_object(call.get("args")).get("file_path"))))
    return tool == "save_memory" or bool(SAVING_TOOL.search(tool))


def files(settings: Settings) -> list[str]:
    """Return all transcripts, checkpoints, logs of prompts and saved tool output."""
    kinds = (".jsonl", ".json", ".txt")
    return [path for folder in layout.temp_folders() for path in scan(folder, kinds, faults=True)]


READER = TranscriptReader(conversations, turns, files)
