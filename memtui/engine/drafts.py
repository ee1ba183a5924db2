"""Editing a memory in the user's own editor, on a temporary copy."""

import os
import shlex
import subprocess
import tempfile

from memtui.config import Settings
from memtui.errors import MemtuiError, UsageError
from memtui.markdown import header
from memtui.memory import Fields, Memory
from memtui.text import decode, readable

HEADER_FIELDS = ("name", "description", "type", "tags")


def editor_command(settings: Settings) -> list[str]:
    command = settings.editor or os.environ.get("VISUAL") or os.environ.get("EDITOR") or ""
    try:
        words = [word.strip('"') for word in shlex.split(command, posix=os.name != "nt")]
    except ValueError as error:
        raise UsageError(f"Cannot read the editor command {command!r}: {error}.") from None
    if not words:
        raise UsageError("No editor is set. Set EDITOR or VISUAL, or `editor` in config.toml.")
    return words


class Draft:
    """The temporary copy. It is deleted only by `discard`, so a failed save loses no typing."""

    def __init__(self, memory: Memory, editable: frozenset[str], folder: str) -> None:
        self._fields = [field for field in HEADER_FIELDS if field in editable]
        lines = [f"{field}: {_written(getattr(memory, field))}".rstrip() + "\n" for field in self._fields]
        self._original = (f"---\n{''.join(lines)}---\n\n" if lines else "") + memory.body + "\n"
        self.changed = False
        self._named = bool(memory.name)
        descriptor, self.path = tempfile.mkstemp(".md", f"draft-{memory.id}-", folder)
        with open(descriptor, "w", encoding="utf-8", newline="") as file:
            file.write(self._original)

    def edit(self, command: list[str]) -> Fields | None:
        """Run the editor and read what it saved. None: nothing changed. A UsageError is worth another edit."""
        try:
            status = subprocess.run([*command, self.path], check=False).returncode
            with open(self.path, "rb") as file:
                saved = decode(file.read())
        except OSError as error:
            raise MemtuiError(f"Cannot run the editor {command[0]!r}: {error.strerror}.") from None
        text = readable(saved)
        self.changed = text != self._original
        if status:
            raise MemtuiError(f"The editor exited with status {status}, so nothing was saved.")
        if text.count("\ufffd") > self._original.count("\ufffd"):
            raise UsageError("The editor did not save the text as UTF-8.")
        return self._read(text) if self.changed else None

    def _read(self, text: str) -> Fields:
        if not text.strip():
            raise UsageError("The text is empty. To remove a memory, move it to the trash.")
        if not self._fields or not header.cut(text).opening:
            return Fields(body=text)
        values, body = header.parse(text)
        if unknown := [key for key in values if key not in self._fields]:
            raise UsageError(f"'{unknown[0]}' cannot be set here. The header takes: {', '.join(self._fields)}.")
        given = {field: values.get(field, "") for field in self._fields}
        if "tags" in given:
            given["tags"] = header.items(given["tags"])
        if wrong := [field for field, value in given.items() if field != "tags" and not isinstance(value, str)]:
            raise UsageError(f"'{wrong[0]}' must be plain text.")
        if not self._named and not given.get("name"):
            given.pop("name", None)
        return Fields(body=body, **given)

    def discard(self) -> None:
        if os.path.exists(self.path):
            os.remove(self.path)


def _written(value: str | tuple[str, ...] | None) -> str:
    return "" if not value else header.sequence(value) if isinstance(value, tuple) else header.scalar(value)
