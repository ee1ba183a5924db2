"""Claude Code's JSON lines. Few of its `user` records are the user's words."""

import os
import re
from collections.abc import Iterator
from typing import Any

from memtui.config import Settings
from memtui.integrations.claude.layout import Layout
from memtui.memory import parse_time
from memtui.stores.files import json_object, scan
from memtui.transcripts.json_values import blocks, string, text_in
from memtui.transcripts.lines import records
from memtui.transcripts.reader import TranscriptReader
from memtui.transcripts.turns import SAVING_TOOL, Conversation, Speaker, Turn, Warn, own_words

NOT_TYPED = ("<local-command-", "<bash-stdout>", "<bash-stderr>", "<task-notification>", "[Request interrupted by")
HEAD = 300  # bytes
MEMORY_FILE = re.compile(r"[\\/](?:projects[\\/][^\\/]+[\\/]memory|agent-memory(?:-local)?)[\\/].*\.md$")


def conversations(settings: Settings, warn: Warn) -> Iterator[Conversation]:
    """Yield each project's conversations. Subagents' files lie deeper, and are left out."""
    for folder in Layout(settings).project_dirs():
        if not os.access(folder, os.R_OK | os.X_OK):
            warn(f"Cannot read {folder}.")
        for path, (_, mtime, size) in scan(folder, (".jsonl",), deep=False).items():
            name = os.path.basename(path).removesuffix(".jsonl")
            yield Conversation("claude", name, (path,), mtime / 1e9, f"{mtime} {size}")


def turns(conversation: Conversation, warn: Warn) -> Iterator[Turn]:
    """Yield a conversation's turns.

    A prompt is held back for one turn: if the next has the same parent, it was cancelled.
    """
    held: Turn | None = None
    parent = None
    for record in records(conversation.paths[0], _may_be_turn, warn):
        for turn in _turns_in(record):
            if held and not (turn.role == Speaker.USER and parent and record.get("parentUuid") == parent):
                yield held
            held, parent = (
                (turn, record.get("parentUuid")) if turn.role == Speaker.USER and not turn.aside else (None, None)
            )
            if not held:
                yield turn
    if held:
        yield held


def _may_be_turn(line: bytes) -> bool:
    """Return whether a line is worth parsing.

    Quotes inside a JSON string are escaped, so these match only a record's own structure.
    """
    if line.startswith(b'{"type":"api-request'):
        return False
    if b'"message"' not in line:
        return b'"queued_command"' in line
    if line.find(b'"role":"assistant"', 0, HEAD) > 0:
        return b'"text"' in line or b"mem" in line
    return b'"tool_result"' not in line or b'"userFeedback"' in line


def _turns_in(record: dict[str, Any]) -> Iterator[Turn]:
    if record.get("isSidechain") or record.get("isMeta") or record.get("isCompactSummary"):
        return
    kind, message = record.get("type"), json_object(record.get("message"))
    if kind == "assistant" and message.get("model") != "<synthetic>":
        if text := own_words(text_in(message.get("content"))):
            yield _turn(record, Speaker.ASSISTANT, text)
        if any(map(_saves_memory, blocks(message.get("content")))):
            yield _turn(record, Speaker.SAVED, "")
    elif kind == "user" and _by_person(record):
        feedback = string(record.get("userFeedback"))
        if text := _typed(feedback or text_in(message.get("content"))):
            yield _turn(record, Speaker.USER, text, aside=bool(feedback))
    elif kind == "attachment":
        queued = json_object(record.get("attachment"))
        is_prompt = (queued.get("type"), queued.get("commandMode")) == ("queued_command", "prompt")
        if is_prompt and _by_person(queued) and (text := _typed(text_in(queued.get("prompt")))):
            yield _turn(record, Speaker.USER, text, aside=True)


def _turn(record: dict[str, Any], role: str, text: str, *, aside: bool = False) -> Turn:
    moment = parse_time(record.get("timestamp")) or 0
    folder, branch = string(record.get("cwd")), string(record.get("gitBranch"))
    return Turn(string(record.get("uuid")), role, text, moment, folder, aside, branch=branch)


def _by_person(record: dict[str, Any]) -> bool:
    """Return whether a person wrote the prompt. Older clients, and `claude -p`, name no origin."""
    return bool(json_object(record.get("origin")).get("kind", "human") == "human")


def _typed(text: str) -> str:
    if text.startswith(NOT_TYPED):
        return ""
    if text.startswith(("<command-name>", "<command-message>")):
        arguments = _inside("command-args", text)
        return own_words(arguments and f"{_inside('command-name', text)} {arguments}")
    if text.startswith("<bash-input>"):
        return own_words(f"! {_inside('bash-input', text)}")
    return own_words(re.sub(r'<(/?)pasted_content id="\w*">', r"<\1pasted>", text))


def _inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _saves_memory(block: dict[str, object]) -> bool:
    if block.get("type") != "tool_use":
        return False
    if block.get("name") in ("Write", "Edit"):
        return bool(MEMORY_FILE.search(string(json_object(block.get("input")).get("file_path"))))
    return bool(SAVING_TOOL.search(string(block.get("name"))))


def files(settings: Settings) -> list[str]:
    """Return the history of prompts, and all transcripts and saved tool output, subagents' included."""
    layout = Layout(settings)
    paths = [path for config in layout.configs if os.path.isfile(path := os.path.join(config, "history.jsonl"))]
    return paths + [path for folder in layout.project_dirs() for path in scan(folder, (".jsonl", ".txt"), faults=True)]


READER = TranscriptReader(conversations, turns, files)
