"""What must not leave the machine."""

import os
from collections.abc import Container, Iterable
from functools import cache
from itertools import islice

from memtui.changes.history.old_versions import past
from memtui.errors import MemtuiError, UsageError
from memtui.file_state import FileState
from memtui.markdown.links import loose, references, stem
from memtui.memory import short_id
from memtui.plan import Plan
from memtui.secrets import find_secrets
from memtui.storage.records import Records
from memtui.storage.state import State
from memtui.stores.conflicts import conflict_in
from memtui.sync.folders import SyncedFolder
from memtui.sync.merging import aligned, in_form_of, index_entries, ordered, plain_text
from memtui.text import encode

SECRET, SENSITIVE = "it may hold a secret", "it is marked sensitive"
SECRET_LINES = "some of its lines may hold a secret, and only those stay here"
MOST_PLACES = 20  # named for one file
HARMLESS = Records[bool]("harmless-text")  # by digest: what looks like a secret, and the user has let go


def allow(plan: Plan, path: str) -> None:
    """Stage that whatever looks like a secret in this file may be sent."""
    if not plan.file(path):
        raise UsageError(f"There is no file {path}.")
    texts = (os.path.basename(path), plain_text(encode(plan.text(path))))
    found = {text[start:end] for text in texts for start, end, _ in find_secrets(text)}
    for text in found:
        plan.put_record(HARMLESS, short_id(text), True)


class Screen:
    """Finds what must not be sent. What the other side's version of a file already says is no secret from it."""

    def __init__(self, state: State) -> None:
        self._state, self._harmless = state, state.records(HARMLESS)
        self._found = cache(find_secrets)  # a first sync looks at everything twice

    def secrets(self, text: str, theirs: bytes = b"") -> list[tuple[int, int]]:
        """Return the span of each secret that the other side does not have, and that the user has not let go."""
        if not (found := self._found(text)):
            return []
        shared = plain_text(theirs)
        known = {shared[start:end] for start, end, _ in self._found(shared)}
        return [(a, b) for a, b, _ in found if text[a:b] not in known and short_id(text[a:b]) not in self._harmless]

    def why_held(self, folder: SyncedFolder, name: str, file: FileState, theirs: bytes) -> str | None:
        """Return why a file must stay here. Of an index, only some lines may have to: see `without_held`."""
        path, text = folder.path_of(name), plain_text(file.data)
        if "\0" in text:
            return "it is not UTF-8 text, so it cannot be searched for secrets"
        if conflict_in(path, text):
            return "it is an unresolved conflict"
        if (self.secrets(name) and not theirs) or (not folder.is_index(name) and self.secrets(text, theirs)):
            return SECRET
        if folder.is_index(name) or not folder.may_be_sensitive(text):  # parsing takes longer than all the rest
            return None
        try:
            memories = folder.store.staged(past(self._state, {path: file}), folder.collection, path)
        except MemtuiError:
            return "it cannot be read"
        return SENSITIVE if any(memory.sensitive for memory in memories) else None

    def places(self, data: bytes) -> tuple[str, ...]:
        """Return where a file may hold a secret, as in "line 12: password", without the secret itself."""
        text = plain_text(data)
        kept = (secret for secret in self._found(text) if short_id(text[secret[0] : secret[1]]) not in self._harmless)
        lines = {text.count("\n", 0, start) + 1: kind for start, _, kind in islice(kept, MOST_PLACES)}
        return tuple(f"line {number}: {kind}" for number, kind in lines.items())

    def has_secret(self, lines: str, whole: str, theirs: bytes) -> bool:
        """Return whether some lines hold a secret, by themselves or by a label elsewhere in their file."""
        return bool(self.secrets(lines, theirs)) or any(whole[a:b] in lines for a, b in self.secrets(whole, theirs))

    def is_private(self, lines: str, whole: str, theirs: bytes, stems: Container[str]) -> bool:
        """Return whether some lines of an index hold a secret, or lead to a file that is held back."""
        return _leads_to(lines, stems) or self.has_secret(lines, whole, theirs)

    def without_held(self, ours: bytes, theirs: bytes, stems: Container[str]) -> tuple[bytes, bool]:
        """Return an index in which each private entry is as the other side has it, and whether one has a secret."""
        text, others = plain_text(ours), index_entries(plain_text(theirs))
        secrets, shown, start = self.secrets(text, theirs), {}, 0
        for key, entry in aligned(index_entries(text), others).items():
            is_secret = any(first < start + len(entry) and start < last for first, last in secrets)
            shown[key] = others.get(key, "") if is_secret or _leads_to(entry, stems) else entry
            start += len(entry)
        # The line of a file whose rename is held back is gone here, and stays there.
        kept = {key: entry for key, entry in others.items() if key not in shown and _leads_to(entry, stems)}
        entries = (shown.get(key, kept.get(key, "")) for key in ordered(shown, others))
        return in_form_of(ours, "".join(entries)), bool(secrets)


def held_stems(names: Iterable[str]) -> set[str]:
    """Return the names by which links may mean these files."""
    return {loose(stem(name)) for name in names}


def _leads_to(text: str, stems: Container[str]) -> bool:
    return bool(stems) and any(loose(stem(link.target)) in stems for link in references(text, bare=True))
