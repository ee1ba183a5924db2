"""Every trace of some memories: their versions, their index lines, our records of them, and their words."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from memtui.changes import trash
from memtui.changes.history.changes import Change
from memtui.changes.history.old_versions import is_file, memories_in, past
from memtui.changes.history.versions import Versions
from memtui.changes.purge.eraser import FEW, SHORTEST, Eraser
from memtui.errors import EXPECTED
from memtui.file_state import FileState
from memtui.identity.annotations import ANNOTATIONS
from memtui.markdown import index
from memtui.markdown.links import path_of
from memtui.memory import Memory, gist
from memtui.plan import RowEdit
from memtui.storage.state import State
from memtui.stores.abilities import Writable, require
from memtui.stores.archive import COPY_SUFFIX
from memtui.stores.contract import Storage, Store
from memtui.stores.files import is_index
from memtui.text import PURGED, decode, encode, readable

TELLING = 12  # characters; a shorter line could as well be any other memory's


class Traces:
    """What the history knows of the memories to purge."""

    def __init__(self, state: State, stores: dict[str, Store], pasts: dict[Memory, list[Change]], taken: set[str]):
        """`taken` are the paths of all other memories, present or trashed."""
        self._state, self._stores, self._taken = state, stores, taken
        self._once_taken = taken
        self._older_lines: set[str] = set()  # an index had them before these memories were there
        self._versions = {change.version.id for changes in pasts.values() for change in changes}
        self._first_seen = min((change.version.noted for changes in pasts.values() for change in changes), default=0)
        self.ids = {memory.id for memory in pasts}
        self._present = {memory.path for memory in pasts if not memory.key}
        self.forms: list[Memory] = []  # each memory as it is, and as it ever was
        self._contents: set[bytes] = set()
        for memory, changes in pasts.items():
            self.forms += [memory, *(change.memory for change in changes if change.memory)]
            if is_file(memory):
                # An archived entry is a file now, but its earlier versions are those of a file that others share.
                own = [change for change in changes if not change.memory or is_file(change.memory)]
                self._contents.update(side.data for change in own for side in (change.before, change.after) if side)
        files = [form for form in self.forms if is_file(form)]
        self._paths = {form.path for form in files}
        self.file_names = set(map(os.path.basename, self._paths))
        self.keys = {form.key for form in self.forms if stores[form.store].storage is Storage.DATABASE}
        self._entries: dict[str, list[Memory]] = {}
        for form in self.forms:
            if not is_file(form) and form.key not in self.keys:
                self._entries.setdefault(form.path, []).append(form)

    def own_paths(self) -> set[str]:
        """Return the paths that their files have, and those that they once had and no other memory has taken."""
        former = {path for _, path, is_entry in self._origins() if not (is_entry or path.endswith(COPY_SUFFIX))}
        return self._present | ((self._paths | former) - self._taken)

    def entries(self) -> list[Memory]:
        """Return each form that was an entry of a file, also one that is in the archive now, with that file's path."""
        archived = (form._replace(path=path) for form, path, is_entry in self._origins() if is_entry)
        return [*(form for form in self.forms if not is_file(form)), *archived]

    def _origins(self) -> Iterator[tuple[Memory, str, bool]]:
        """The history lacks the live form of what was archived before it arrived here."""
        for form in self.forms:
            if (archive := self._stores[form.store].archive(form.collection)).holds(form.path):
                yield form, *archive.origin(form.path)

    def lines(self) -> set[str]:
        said = (text for m in self.forms for text in (m.title, m.description, m.index_line, *m.tags, m.body) if text)
        return {line for text in said for line in map(str.strip, text.split("\n")) if len(line) >= TELLING}

    def owns(self, path: str, data: bytes) -> bool:
        own_name, own_text = path in self._paths, data in self._contents
        return (own_name and own_text) if path in self._once_taken else (own_name or own_text)

    def others_past(self, versions: Versions) -> list[str]:
        """Return what other memories said under one of these file names, and the indexes that listed them then.

        From here on such a name counts as taken, so that only the purged text goes from its history.
        """
        under_our_names = "path IN (SELECT value FROM json_each(?)) AND digest NOT NULL"
        found = [v for v in versions.where(under_our_names, json.dumps([*self._paths])) if v.id not in self._versions]
        found = [version for version in found if versions.text(version.digest or b"") not in self._contents]
        self._once_taken = self._taken | {version.path for version in found}
        if found:
            before_ours = "shelf = ? AND path LIKE '%MEMORY%' AND digest NOT NULL AND noted < ?"
            found += versions.where(before_ours, found[0].collection, self._first_seen)
        texts = [decode(versions.text(digest)) for digest in {version.digest for version in found} if digest]
        self._older_lines = {line for text in texts for line in readable(text).split("\n")}
        return texts

    def without(self, path: str, data: bytes) -> bytes:
        """Return a file that others share, with these memories' entries and index lines taken out."""
        if entries := self._entries.get(path):
            store, collection, texts = self._stores[entries[0].store], entries[0].collection, set(map(gist, entries))
            plan = past(self._state, {path: FileState(data)})
            for entry in reversed(memories_in(self._state, store, collection, path, "", FileState(data))):
                if gist(entry) in texts:
                    with suppress(*EXPECTED):  # its lines are still replaced
                        require(store, Writable).remove(plan, entry)
            data = encode(plan.text(path))
        return encode(self.unlisted(path, decode(data), self._older_lines)) if is_index(path) else data

    def unlisted(self, path: str, text: str, spared: Collection[str] = ()) -> str:
        """Return an index without its links to these memories' files, but for the names that others have taken."""
        targets = self._paths - self._taken
        targets = targets if len(targets) > FEW else {own for own in targets if os.path.basename(own) in text}
        shortened = []
        for item in index.items(text) if targets else ():
            left = item
            while links := [link for link in left.links if link.kind == "markdown" and path_of(link, path) in targets]:
                left = index.reworded(left, index.without_link(left, links[0]))
            if left != item and item.text not in spared:
                shortened.append(left)
        return index.with_items(text, shortened)


class MemoryEraser(Eraser):
    removes_memories = True

    def __init__(self, traces: Traces, texts: Iterable[str], quotes: Callable[[str, Any], bool]) -> None:
        """`texts` are those of their lines and secrets that no other memory holds.

        `quotes` tells by a record's kind and value whether it holds a version of them that this machine never had.
        """
        super().__init__(text for text in texts if len(text) >= SHORTEST)
        self.traces, self._quotes = traces, quotes

    def path(self, path: str) -> str:
        return path

    def file(self, path: str, key: str, data: bytes) -> bytes | None:
        if key in self.traces.keys if key else self.traces.owns(path, data):
            return None
        return super().file(path, key, data if key else self.traces.without(path, data))

    def record(self, kind: str, key: str, value: Any) -> tuple[str, Any] | None:
        """Return a record without them. One that names them may say the same in other words, so it goes whole."""
        if self._quotes(kind, value):
            return None
        said = key if kind in (trash.TRASH.kind, ANNOTATIONS.kind) else f"{key} {json.dumps(value)}"
        return (key, self.value(value)) if self.traces.ids.isdisjoint(re.findall("[0-9a-f]{10}", said)) else None

    def key(self, key: str) -> str:
        return PURGED if os.path.basename(key.partition(":")[2]) in self.traces.file_names else key

    def is_purged(self, memory_id: str) -> bool:
        return memory_id in self.traces.ids

    def row(self, row: RowEdit) -> RowEdit | None:
        values = (value for side in (row.key, row.before, row.after) for value in (side or {}).values())
        return None if self.traces.keys.intersection(values) else super().row(row)

    def summary(self, summary: str, touched: bool) -> str:
        """It quotes the start of a title, or a new memory's name, which a journal's entry has inside its title."""
        for form in self.traces.forms if touched else ():
            for quoted in (form.title[:60], form.name, *re.findall("'([^']+)'", summary)):
                if quoted and (quoted == form.name or quoted in form.title):
                    summary = summary.replace(f"'{quoted}'", f"'{PURGED}'")
        return self.text(summary)

    def is_draft_of(self, name: str) -> bool:
        return not self.traces.ids.isdisjoint(re.findall("draft-([0-9a-f]+)-", name))
