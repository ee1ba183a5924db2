"""HarnMem's journals of other agents' conversations."""

import os
from collections.abc import Iterator

from memtui.config import Settings
from memtui.integrations.harnmem.layout import Layout
from memtui.memory import short_id
from memtui.stores.files import Stamp, scan
from memtui.transcripts.json_values import seconds, string
from memtui.transcripts.lines import records
from memtui.transcripts.reader import TranscriptReader
from memtui.transcripts.turns import Conversation, Speaker, Turn, Warn, own_words


def conversations(settings: Settings, warn: Warn) -> Iterator[Conversation]:
    """Yield each session in the journals.

    A file is named <harness>_<session>, and a session that spans days has one under each.
    """
    sessions: dict[str, dict[str, Stamp]] = {}
    for path, stamp in sorted(scan(Layout().path("sessions"), (".jsonl",)).items()):
        name = os.path.basename(path).removesuffix(".jsonl")
        sessions.setdefault(name.partition("_")[2] or name, {})[path] = stamp
    for session, files in sessions.items():
        mtime, size = max(stamp[1] for stamp in files.values()), sum(stamp[2] for stamp in files.values())
        yield Conversation("harnmem", session, tuple(files), mtime / 1e9, f"{mtime} {size}")


def turns(conversation: Conversation, warn: Warn) -> Iterator[Turn]:
    seen = set()
    for path in conversation.paths:
        for record in records(path, bool, warn):
            role, text = record.get("role"), own_words(string(record.get("text")))
            name = short_id(str(record.get("ts")), str(role), text[:200])
            if role in (Speaker.USER, Speaker.ASSISTANT) and text and name not in seen:
                seen.add(name)
                yield Turn(name, role, text, seconds(record.get("ts")), string(record.get("cwd")))


READER = TranscriptReader(conversations, turns)
