"""What must go, and what each kind of stored value is without it."""

import binascii
import json
import os
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from memtui.errors import UsageError
from memtui.plan import RowEdit
from memtui.text import PURGED, decode, encode, readable

SHORTEST = 6
LONG_LINE = 20


class Eraser:
    """Replaces texts wherever they are. A subclass also knows whole things that must go, which become None."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = sorted(set(texts), key=len, reverse=True)
        self._marks = {form: PURGED for text in self.texts for form in _forms(text)}

    def holds(self, text: str) -> bool:
        return any(form in text for form in self._marks)

    def text(self, text: str) -> str:
        for form, mark in self._marks.items():
            text = text.replace(form, mark)
        return text

    def value(self, value: Any) -> Any:
        """Any JSON. The trash keeps files in base64."""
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
        """One version of a file or, with a key, of a database's entry."""
        return encode(self.text(decode(data)))

    def record(self, kind: str, key: str, value: Any) -> tuple[str, Any] | None:
        return self.text(key), self.value(value)

    def row(self, row: RowEdit) -> RowEdit | None:
        return row._replace(key=self.value(row.key), before=self.value(row.before), after=self.value(row.after))

    def summary(self, summary: str, touched: bool) -> str:
        """A summary quotes only the start of a long title."""
        summary = self.text(summary)
        for text in self.texts:
            start = summary.find(text[:SHORTEST])
            if touched and start >= 0 and text.startswith(part := summary[start:].partition("'")[0]):
                summary = summary.replace(part, PURGED)
        return summary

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


def _forms(text: str) -> list[str]:
    """As it is written in a text file, in JSON, and in a header's quotes."""
    escaped = (json.dumps(text, ensure_ascii=plain)[1:-1] for plain in (True, False))
    forms = {text, text.replace("\n", "\r\n"), text.replace("'", "''"), *escaped}
    return sorted(forms, key=len, reverse=True)
