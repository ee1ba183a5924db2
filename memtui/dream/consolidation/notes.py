"""A batch as the model sees it: numbered notes with numbered spans, and no secret."""

import os
import re
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cached_property
from typing import NamedTuple

from memtui.dream.consolidation.batches import Batch, Part
from memtui.dream.consolidation.guards import Refused
from memtui.dream.consolidation.operations import Passage
from memtui.invisible import stripped
from memtui.language.dates import written_dates
from memtui.language.writing_day import stated_day
from memtui.markdown.links import folded
from memtui.markdown.spans import BlockKind, Outline
from memtui.memory import Memory, MemoryKind, text_of
from memtui.secrets.redaction import MASK, Placeholders
from memtui.stores.index_file import has_own_line
from memtui.text import beginning, one_line

TAG = re.compile(r"(?i)<(?=\s*/?\s*(?:note|instructions|other-notes|repository|result|operations|probes|leaving)\b)")
QUOTE_CHARS, HEADER_CHARS = 300, 1000
QUOTED_LETTERS, LABEL_LETTERS = 12, 10


class Note:
    """A memory in a batch, with its number and its spans."""

    def __init__(self, number: int, part: Part, masked: str) -> None:
        self.number, self.memory, self.is_due, self._masked = number, part.memory, part.is_due, masked
        self.outline = Outline(part.memory.body)
        self.shown = self.outline.spans if part.spans is None else part.spans

    @property
    def is_whole(self) -> bool:
        return self.shown == self.outline.spans

    @property
    def text(self) -> str:
        """Return all its words, from which a model may build new text."""
        memory = self.memory
        # A fact's origin has its heading.
        listing = memory.origin if memory.kind == MemoryKind.INDEX_LINE else memory.index_line
        return f"{memory.title}\n{listing or ''}\n{text_of(memory)}"

    def visible(self, span: int) -> str:
        return self._masked[slice(*self.outline.places[span])]

    def numbered(self) -> str:
        """Return the spans that are shown, each after its number."""
        if not self.shown:
            return ""
        pieces, position = [], self.outline.block_of[self.shown[0]].start
        for span in self.shown:
            start, end = self.outline.places[span]
            pieces += [self._masked[position:start][-200:], f"[{span + 1}] ", self._masked[start:end]]
            position = end
        return "".join(pieces)

    def day(self, span: int) -> date | None:
        """Return the day of a span: the latest past date in its block, else in a heading above, else the note's."""
        block = self.outline.block_of[span]
        for text in (self.memory.body[block.start : block.end], *self.outline.headings(span)):
            if days := [day for day in written_dates(text) if day <= date.today()]:
                return max(days)
        written = stated_day(self.memory)
        return written.day if written else None


class Cited(NamedTuple):
    """Some spans of one note."""

    note: Note
    spans: list[int]

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(self.note.outline.keys[span] for span in self.spans)

    @property
    def text(self) -> str:
        return "\n".join(map(self.note.visible, self.spans))

    @property
    def context(self) -> str:
        """Return the blocks that the spans lie in, with their headings and their note's title."""
        outline = self.note.outline
        blocks = dict.fromkeys(outline.block_of[span] for span in self.spans)
        texts = (self.note.visible(span) for block in blocks for span in block.spans)
        return "\n".join([self.note.memory.title, *outline.headings(self.spans[0]), *texts])

    def without_headings(self) -> "Cited":
        """Return the spans that are no headings, if there are any."""
        plain = [span for span in self.spans if self.note.outline.block_of[span].kind is not BlockKind.HEADING]
        return Cited(self.note, plain or self.spans)

    @property
    def day(self) -> date | None:
        return self.note.day(self.spans[0])

    def quote(self, label: str) -> str:
        """Return a line of evidence, with its place and its day."""
        text = shortened_masks(one_line(self.text))
        place = ", ".join(map(str, filter(None, (file_of(self.note.memory), self.day))))
        return f"{label} ({place}): '{text[:QUOTE_CHARS]}{'…' if len(text) > QUOTE_CHARS else ''}'"


class Notes:
    """A batch's numbered notes, with their secrets masked."""

    def __init__(self, batch: Batch, others: Sequence[Memory]) -> None:
        """`others` are only named."""
        self._others = others
        texts = [*(text for part in batch for text in (part.memory.body, _header(part.memory))), *map(_line, others)]
        self._secrets = Placeholders(texts)
        numbered = (Note(at, part, self._secrets.masked(part.memory.body)) for at, part in enumerate(batch, 1))
        self.by_number = {note.number: note for note in numbered}

    @cached_property
    def own(self) -> list[Note]:
        """Return the notes that are memories."""
        return [note for note in self.by_number.values() if note.memory.kind != MemoryKind.INSTRUCTIONS]

    def safe(self, text: str) -> str:
        """Return any text as it may stand in a prompt: without secrets, and unable to close a tag."""
        return _plain(self._secrets.masked(text))

    def safe_result(self, body: str) -> str:
        """Return an edited body as `safe` does, though a secret may have lost the label that gave it away."""
        for secret in sorted(self._secrets.secrets, key=len, reverse=True):
            body = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", MASK * 4, body, flags=re.A)
        return self.safe(body)

    def shown(self, hints: dict[str, list[str]]) -> str:
        """Return all the notes for a prompt. `hints` has sentences by memory id."""
        parts = []
        for note in self.by_number.values():
            tag = MemoryKind.INSTRUCTIONS if note.memory.kind == MemoryKind.INSTRUCTIONS else "note"
            marks = (" due" if note.is_due else "") + ("" if note.is_whole else " in part")
            lines = [self.safe(_header(note.memory)), *(f"hint: {self.safe(h)}" for h in hints.get(note.memory.id, ()))]
            parts.append("\n".join([f"<{tag} {note.number}{marks}>", *lines, "", _plain(note.numbered()), f"</{tag}>"]))
        if self._others:
            parts.append("\n".join(["<other-notes>", *map(self.safe, map(_line, self._others)), "</other-notes>"]))
        return "\n\n".join(parts)

    def note(self, number: int) -> Note:
        """Return the memory that has this number. Raises Refused."""
        note = self.by_number.get(number)
        if note is None or note.memory.kind == MemoryKind.INSTRUCTIONS:
            raise Refused(f"There is no note {number} that can be changed.")
        return note

    def cited(self, passages: Iterable[Passage]) -> list[Cited]:
        """Return the spans of these passages, by note. Raises Refused for one that is not there."""
        found: dict[Note, set[int]] = {}
        for passage in passages:
            note, spans = self.by_number.get(passage.note), range(passage.first - 1, passage.last)
            if not (note and spans and spans[0] in note.shown and spans[-1] in note.shown):
                raise Refused(f"Note {passage.note} has no spans {passage.first} to {passage.last}.")
            if not _starts_with(note.visible(spans[0]), passage.words):
                start = shortened_masks(one_line(note.visible(spans[0])))[:40]
                raise Refused(f"Span {passage.first} of note {note.number} starts with other words: '{start}'.")
            found.setdefault(note, set()).update(spans)
        return [Cited(note, sorted(spans)) for note, spans in found.items()]

    def within(self, note: Note, passages: Sequence[Passage]) -> Cited:
        """Return the spans of passages that must all lie in one note. Raises Refused."""
        if any(passage.note != note.number for passage in passages):
            raise Refused(f"Its passages must all lie in note {note.number}.")
        return next(iter(self.cited(passages)), Cited(note, []))


def file_of(memory: Memory) -> str:
    """Return what to call a memory: its file's name or, if that says nothing, its title."""
    return os.path.basename(memory.path) if memory.kind == MemoryKind.INDEX_LINE or not memory.key else memory.title


def shortened_masks(text: str) -> str:
    return re.sub(f"{MASK}{{3,}}", MASK * 4, text)


def _plain(text: str) -> str:
    return TAG.sub("‹", shortened_masks(stripped(text)))


def _header(memory: Memory) -> str:
    if memory.kind == MemoryKind.INDEX_LINE:
        return f"This is a fact {memory.origin}."
    written = stated_day(memory)
    listing = "none" if memory.unindexed else "parked" if memory.parked else memory.index_line
    if memory.index_line and not has_own_line(memory):  # it may speak of a note that is not to be sent
        listing = "shared with other notes, so it cannot be changed"
    fields = {
        "file": file_of(memory),
        "name": memory.name,
        "type": memory.type,
        "saved": written and str(written.day),
        "index line": listing,
        "description": memory.description,
    }
    return "\n".join(f"{name}: {beginning(one_line(value), HEADER_CHARS)}" for name, value in fields.items() if value)


def _line(memory: Memory) -> str:
    return one_line(f"{file_of(memory)}: {memory.description or memory.title}")


def _starts_with(text: str, quoted: str) -> bool:
    """Return whether the text opens with the quotation's first letters, apart from marks and perhaps a short label."""
    opening, wanted = ("".join(filter(str.isalnum, folded(part[:200]))) for part in (text, quoted))
    if not (opening and wanted):
        return not opening or (bool(quoted.strip()) and text.startswith(quoted.strip()))
    return 0 <= opening.find(wanted[: min(QUOTED_LETTERS, len(opening))]) <= LABEL_LETTERS
