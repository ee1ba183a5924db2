"""Codex's rollouts. Only its events are read: the model's own view repeats them among injected text."""

import os
import re
from collections.abc import Iterator

from memtui.config import Settings
from memtui.memory import parse_time, short_id
from memtui.projects import real_folder
from memtui.stores.files import json_object, scan
from memtui.transcripts.json_values import string, text_in
from memtui.transcripts.lines import records
from memtui.transcripts.reader import TranscriptReader
from memtui.transcripts.turns import SAVING_TOOL, ByATool, Conversation, Speaker, Turn, Warn, own_words

NAME = re.compile(r"rollout-(?:[\dT-]{19}-)?(.+)\.jsonl")
ROLES = {
    "UserMessage": Speaker.USER,
    "AgentMessage": Speaker.ASSISTANT,
    "user_message": Speaker.USER,
    "agent_message": Speaker.ASSISTANT,
}
HEAD = 200  # bytes, in which a line says what it is


def conversations(settings: Settings, warn: Warn) -> Iterator[Conversation]:
    """Yield each rollout's conversation. Archiving and compressing move a file, so it goes by its thread's id."""
    home = real_folder(os.environ.get("CODEX_HOME") or "~/.codex")
    for folder in ("sessions", "archived_sessions"):
        for path, (_, mtime, size) in scan(os.path.join(home, folder), (".jsonl", ".jsonl.zst"), faults=True).items():
            if not (mtime or size):
                warn(f"Cannot read {path}.")
            elif name := NAME.match(os.path.basename(path)):
                yield Conversation("codex", name[1], (path,), mtime / 1e9, f"{mtime} {size}")


def turns(conversation: Conversation, warn: Warn) -> Iterator[Turn]:
    """Yield a conversation's turns, or raise ByATool if no person started it."""
    folder, branch, family, count = "", "", conversation.id, 0
    for record in records(conversation.paths[0], _may_be_turn, warn):
        payload = json_object(record.get("payload"))
        moment = parse_time(record.get("timestamp")) or 0
        if record.get("type") == "session_meta":
            if payload.get("thread_source") not in (None, "user") or isinstance(payload.get("source"), dict):
                raise ByATool
            folder = folder or string(payload.get("cwd"))
            branch = branch or string(json_object(payload.get("git")).get("branch"))
            family = string(payload.get("forked_from_id") or payload.get("id")) or family
        elif payload.get("type") == "function_call":
            if SAVING_TOOL.search(f"{payload.get('namespace')} {payload.get('name')}"):
                yield Turn(string(payload.get("call_id")), Speaker.SAVED, "", moment, folder)
        elif record.get("type") == "event_msg":
            item = json_object(payload.get("item")) if payload.get("type") == "item_completed" else payload
            role = ROLES.get(string(item.get("type")))
            if role and (text := own_words(text_in(item.get("content") or item.get("message")))):
                count += 1
                # The old form has no ids. This one comes out the same in a fork that copied its history.
                name = string(item.get("id")) or short_id(family, str(count), text)
                yield Turn(name, role, text, moment, folder, branch=branch)


def _may_be_turn(line: bytes) -> bool:
    head = line[:HEAD]
    if b'"response_item"' in head:
        return b'"function_call"' in head and b"mem" in line
    return b'essage"' in line or b'"session_meta"' in head


READER = TranscriptReader(conversations, turns)
