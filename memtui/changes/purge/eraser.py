"""What must go, and what each kind of stored value is without it."""

import binascii
import json
import os
import re
from base64 import b64decode, b64encode
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from memtui.errors import UsageError
from memtui.plan import RowEdit
from memtui.text import PURGED, decode, encode, readable

SHORTEST = 6
LONG_LINE = 20
FEW = 300
UTF16 = ("utf-16-le", "utf-16-be")


class Eraser:
    """Replaces texts wherever they are. A subclass also knows whole things that must go, which become None."""

    removes_memories = False

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = sorted(set(texts), key=len, reverse=True)
        self._sources = {form: text for text in self.texts for form in _forms(text)}
        self._marks = dict.fromkeys(self._sources, PURGED)

    def holds(self, text: str) -> bool:
        return any(self._occurrences(text)) or any(self._found_in_utf16(text))

    def found(self, text: str) -> set[str]:
        """Return those of its texts that this one holds."""
        forms = {form for _, form in self._occurrences(text)}.union(self._found_in_utf16(text))
        return {self._sources[form] for form in forms}

    def text(self, text: str) -> str:
        for found in sorted(set(self._found_in_utf16(text)), key=len, reverse=True):
            codec = UTF16[text.startswith(decode(BOM_UTF16_BE))]
            text = decode(encode(text).replace(found.encode(codec), PURGED.encode(codec)))
        pieces, end = [], 0
        for start, form in sorted(self._occurrences(text), key=lambda found: (found[0], -len(found[1]))):
            pieces += [text[end:start], self._marks[form]] if start >= end else []
            end = max(end, start + len(form))
        return "".join(pieces) + text[end:]

    def _found_in_utf16(self, text: str) -> Iterator[str]:
        """Yield the forms that a file holds in UTF-16, as Windows writes one or appends to one."""
        if "\0" in text or text.startswith((decode(BOM_UTF16_LE), decode(BOM_UTF16_BE))):
            data = encode(text)
            for codec in UTF16:
                for start in (0, 1):
                    wide = data[start:].decode(codec, "ignore")
                    yield from (form for _, form in self._occurrences(wide))

    def _occurrences(self, text: str) -> Iterator[tuple[int, str]]:
        if len(self._marks) <= FEW:
            for form in filter(text.__contains__, self._marks):
                yield from ((found.start(), form) for found in re.finditer(re.escape(form), text))
            return
        # One pass for each line of a long memory would take minutes.
        lengths = self._lengths
        for start in (start for start in range(len(text)) if text[start : start + SHORTEST] in lengths):
            forms = (text[start : start + length] for length in lengths[text[start : start + SHORTEST]])
            yield from ((start, form) for form in forms if form in self._marks)

    @cached_property
    def _lengths(self) -> dict[str, set[int]]:
        """Of the forms that start alike."""
        lengths: dict[str, set[int]] = {}
        for form in self._marks:
            lengths.setdefault(form[:SHORTEST], set()).add(len(form))
        return lengths

    def value(self, value: Any) -> Any:
        """Return any JSON value without the texts. The trash keeps files in base64."""
        if isinstance(value, dict):
            return {key: self.value(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.value, value))
        if not isinstance(value, str):
            return value
        with suppress(binascii.Error, ValueError):
            if self.holds(inner := decode(b64decode(value, validate=True))):
                return b64encode(encode(self.text(inner))).decode()
        return self.text(value)

    def path(self, path: str) -> str:
        folder, name = os.path.split(path)
        return os.path.join(folder, self.text(name))

    def file(self, path: str, key: str, data: bytes) -> bytes | None:
        """Return a version of a file or, with a key, of a database's entry, without the texts."""
        return encode(self.text(decode(data)))

    def record(self, kind: str, key: str, value: Any) -> tuple[str, Any] | None:
        return self.text(key), self.value(value)

    def row(self, row: RowEdit) -> RowEdit | None:
        return row._replace(key=self.value(row.key), before=self.value(row.before), after=self.value(row.after))

    def summary(self, summary: str, touched: bool) -> str:
        """Return an operation's summary without the texts. It quotes only the start of a long title."""
        summary = self.text(summary)
        for text in self.texts if touched else ():
            start = summary.find(text[:SHORTEST])
            if start >= 0 and text.startswith(part := summary[start:].partition("'")[0]):
                summary = summary.replace(part, PURGED)
        return summary

    def key(self, key: str) -> str:
        """Return an entry's key without the texts. The key for a dead index line holds a file's name."""
        return self.text(key) if key else key

    def is_purged(self, memory_id: str) -> bool:
        return False

    def is_draft_of(self, name: str) -> bool:
        return False


class SecretEraser(Eraser):
    def __init__(self, secret: str, paths: Iterable[str]) -> None:
        """A store may have made a file's name from it, in small letters and with other separators."""
        secret = readable(secret).strip()
        if len(secret) < SHORTEST:
            raise UsageError(f"The text to purge must have at least {SHORTEST} characters, or it would hit too much.")
        if secret.lower() in PURGED.lower():
            raise UsageError(f"{PURGED} is what a purge leaves behind.")
        # The lines of a key may have been indented, quoted or given other line ends.
        lines = [line.strip() for line in secret.split("\n") if len(line.strip()) >= LONG_LINE and "-----" not in line]
        super().__init__([secret, *lines])
        words = re.findall(r"[^\W_]+", secret[:200])
        if len("".join(words)) >= SHORTEST:
            slug = re.compile("[-_]*".join(words), re.I)
            for path in paths:
                for spelling in slug.findall(os.path.basename(path)):
                    self._marks.setdefault(spelling, PURGED.lower())


def _forms(text: str) -> set[str]:
    """As it is written in a text file, in one that old Windows programs saved, in JSON, and in a header's quotes."""
    escaped = (json.dumps(text, ensure_ascii=plain)[1:-1] for plain in (True, False))
    forms = {text, text.replace("\n", "\r\n"), text.replace("'", "''"), *escaped}
    with suppress(UnicodeEncodeError):
        forms.add(decode(text.encode("cp1252")))
    return forms
