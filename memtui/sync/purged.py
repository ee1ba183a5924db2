"""What was purged on this machine, so that a sync does not bring it back. None of its text is stored for that."""

import json
import os
from collections.abc import Callable, Collection, Iterable
from typing import Any

from memtui.changes.purge.eraser import SHORTEST, Eraser
from memtui.memory import Memory, gist, short_id
from memtui.review.queue import QUEUE
from memtui.storage.records import Records
from memtui.storage.state import State
from memtui.sync.findings import DISAGREEMENTS
from memtui.text import decode

# By the id of a file's version in the remote's history: where the texts start and end in it.
Spans = Records[list[list[int]]]
TEXTS: Spans = Records("purged-span")  # which are replaced wherever they arrive
ENTRY_LINES: Spans = Records("purged-entry-span")  # by which an entry is known in other words
FILES = Records[bool]("purged-file")  # by a digest of the path
ENTRY_PLACES = Records[bool]("purged-entry-place")  # the same, for the file and the folder that an entry was in


def remember_files(state: State, paths: Iterable[str]) -> None:
    """Record that these files were purged."""
    state.keep(FILES, dict.fromkeys(map(short_id, paths), True))


def is_purged(state: State, path: str) -> bool:
    """Return whether a file at this path was once purged."""
    return bool(state.record(FILES, short_id(path)))


def remember_entries(state: State, entries: Iterable[Memory]) -> None:
    """Record the files and folders from which these entries were purged."""
    state.keep(ENTRY_PLACES, {short_id(place): True for entry in entries for place in (entry.path, entry.root)})


def has_lost_entry(state: State, path: str) -> bool:
    """Return whether an entry was once purged from this file or folder."""
    return bool(state.record(ENTRY_PLACES, short_id(path)))


def lines_of_entry(entry: Memory) -> set[str]:
    """Return the lines by which an entry is known."""
    return {line for line in map(str.strip, gist(entry).split("\n")) if len(line) >= SHORTEST}


def remember_texts(state: State, kind: Spans, texts: Collection[str], versions: Iterable[tuple[str, str]]) -> None:
    """Record where each text first stands in these versions, which are pairs of a blob's id and its text."""
    left, spans = set(texts), state.records(kind)
    for blob, content in versions if left else ():
        for text in [text for text in left if text in content]:
            start = content.index(text)
            spans.setdefault(blob, []).append([start, start + len(text)])
            left.remove(text)
        if not left:
            break
    state.keep(kind, spans)


def recall(state: State, kind: Spans, read: Callable[[str], bytes | None]) -> list[str]:
    """Return the purged texts that the remote's history still holds."""
    versions = ((decode(data), spans) for blob, spans in state.records(kind).items() if (data := read(blob)))
    return [text[start:end] for text, spans in versions for start, end in spans]


def forget_missing(state: State, read: Callable[[str], bytes | None]) -> None:
    """Drop the records of the versions that the remote does not have, as after it was replaced."""
    for kind in (TEXTS, ENTRY_LINES):
        if missing := [blob for blob in state.records(kind) if read(blob) is None]:
            state.keep(kind, dict.fromkeys(missing))


def quoting(paths: Collection[str]) -> Callable[[str, Any], bool]:
    """Return a test of whether a stored record holds another machine's text of these files, or of their index lines."""
    links = Eraser(f"]({os.path.basename(path)})" for path in paths)

    def quotes(kind: str, value: Any) -> bool:
        if kind == DISAGREEMENTS.kind:
            path = os.path.normpath(os.path.join(*value[:2]))
        elif kind == QUEUE.kind and value["finding"]["source"] in ("sync", "import"):
            path = value["finding"]["path"]
        else:
            return False
        return path in paths or links.holds(json.dumps(value))

    return quotes
