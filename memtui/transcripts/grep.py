"""Which transcripts still hold a text anywhere, tool output and subagents' files included."""

import json
import sqlite3
from collections.abc import Iterable

from memtui.config import Settings
from memtui.registry import READERS
from memtui.text import encode
from memtui.transcripts.lines import UNREADABLE
from memtui.transcripts.reader import TranscriptReader
from memtui.transcripts.turns import Warn


def holding(settings: Settings, texts: Iterable[str], warn: Warn) -> list[str]:
    """Return the paths of the files and databases that hold any of these texts.

    `warn` hears of those that cannot be read.
    """
    escaped = ((text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]) for text in texts if text)
    forms = {encode(form) for some in escaped for form in some}
    found = []
    for reader in (load() for load in READERS.values() if forms):
        for path in _files(reader, settings, warn):
            try:
                if reader.holds(path, forms):
                    found.append(path)
            except (*UNREADABLE, sqlite3.Error) as error:
                warn(f"Cannot read {path}: {error}.")
    return found


def _files(reader: TranscriptReader, settings: Settings, warn: Warn) -> Iterable[str]:
    if reader.files:
        return reader.files(settings)
    return [path for conversation in reader.conversations(settings, warn) for path in conversation.paths]
