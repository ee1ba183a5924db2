"""Drafts: text that was typed and is not saved yet, kept in the data folder so that it outlives the process.

`draft-ID-KEY.md` holds the text, and is also the file that the user's editor works on. `draft-ID-KEY.json` says what
the text is for, and `draft-ID-KEY.lock` is held by the process in which it is being typed.
"""

import json
import os
from contextlib import suppress
from glob import escape, glob
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from memtui.changes.transfer import Destination
from memtui.config import private_file
from memtui.errors import Busy, MemtuiError, UsageError
from memtui.markdown import header
from memtui.memory import Fields, Memory
from memtui.text import decode, encode, readable

HEADER_FIELDS = ("name", "description", "type", "tags", "index_line")
NO_MEMORY = "new"  # in a file's name, in place of an id
BLANK = Fields("", "", "", (), "")


class Subject(NamedTuple):
    """What a draft is for: a change to a memory, a new memory, or the text of a finding."""

    title: str
    start: Fields  # before any typing; a field that is None cannot be set
    memory: str = ""
    destination: Destination | None = None
    finding: str = ""
    sensitive: bool = False  # the text comes from a sensitive memory
    source: Destination | None = None  # the place of the memory that the text comes from

    def based_on(self, *memories: Memory) -> "Subject":
        """Return the subject with what a new memory must know of the memories that its text comes from."""
        sensitive = self.sensitive or any(memory.sensitive for memory in memories)
        return self._replace(sensitive=sensitive, source=Destination.of(memories[0]) if memories else self.source)


def subject_of(memory: Memory, editable: frozenset[str]) -> Subject:
    """Return the subject of a change to this memory."""
    fields = (field for field in (*HEADER_FIELDS, "body") if field in editable)
    start: dict[str, Any] = {field: getattr(memory, field) or (() if field == "tags" else "") for field in fields}
    return Subject(memory.title, Fields(**start), memory.id).based_on(memory)


class Draft:
    """One draft. Only `discard` removes its files, so a failure anywhere loses no typing."""

    def __init__(self, folder: str, subject: Subject, name: str = "") -> None:
        self.subject, self._folder = subject, folder
        self._name = name or f"draft-{subject.memory or NO_MEMORY}-{os.urandom(4).hex()}"
        self.path = self._file(".md")
        self._lock = FileLock(self._file(".lock"), timeout=0, mode=0o600, thread_local=False)

    @property
    def modified(self) -> float:
        with suppress(OSError):
            return os.path.getmtime(self.path)
        return 0

    @property
    def text(self) -> str:
        with suppress(FileNotFoundError), open(self.path, "rb") as file:
            return readable(decode(file.read()))
        return self._original

    @property
    def changed(self) -> bool:
        return self.text != self._original

    @property
    def recovery_files(self) -> list[str]:
        """What an editor left beside it when it was cut off, such as Vim's swap file. They hold unsaved typing."""
        return [path for path in self._files() if self._name + ".md" in path and not path.endswith((".md", "~"))]

    @property
    def typed_lines(self) -> list[str]:
        """The lines that were not there before."""
        before = {"---", *self._original.splitlines(), *_as_text(self.subject.start).splitlines()}
        return [line for line in self.text.splitlines() if line.strip() and line not in before]

    def claim(self) -> None:
        """Hide it from other processes until `release`, `discard` or the end of this one."""
        try:
            if not self._lock.is_locked:
                self._lock.acquire()
        except Timeout:
            raise Busy("That draft is open in another memtui.") from None

    def release(self) -> None:
        """Leave it for later."""
        if self._lock.is_locked:
            self._lock.release()
            with suppress(OSError):
                os.remove(self._lock.lock_file)

    def write(self, fields: Fields | None = None) -> None:
        """Keep these fields, or else the text that an editor starts from."""
        self.claim()
        self._replace(self._file(".json"), json.dumps(self.subject))
        self._replace(self.path, self._original if fields is None else _as_text(fields))

    def discard(self) -> None:
        self.release()
        for path in self._files():
            with suppress(OSError):  # the save that this follows has worked, and must not look as if it had failed
                os.remove(path)

    def finish(self) -> None:
        """Remove it after an editor's run has been saved, unless all its typing still waits in a recovery file."""
        if self.changed or not self.recovery_files:
            self.discard()
        self.release()

    def read(self) -> Fields:
        """Return the fields for saving. A UsageError is worth another edit."""
        text = self.text
        if text.count("\ufffd") > self._original.count("\ufffd"):
            raise UsageError("The editor did not save the text as UTF-8.")
        if not text.strip():
            raise UsageError("The text is empty. To remove a memory, move it to the trash.")
        fields = self._parsed(text)
        return fields if fields.name or self.subject.start.name else fields._replace(name=None)

    def recovered(self) -> Fields:
        """Return every field for further typing. A header that cannot be read stays in the body."""
        try:
            fields = self._parsed(self.text)
        except MemtuiError:
            fields = Fields(body=self.text)
        return self.subject.start._replace(**fields.given())

    def base(self, memory: Memory, editable: frozenset[str]) -> Memory:
        """Return the memory as it was when the typing began, so that a save merges what has changed since."""
        now = subject_of(memory, editable)
        if self.subject.start == BLANK:
            self.subject = now
        started = self.subject.start.given().items()
        return memory._replace(**{field: value for field, value in started if value != getattr(now.start, field)})

    @property
    def _original(self) -> str:
        return _as_text(self.subject.start._replace(index_line=None))

    def _parsed(self, text: str) -> Fields:
        allowed = [field for field in HEADER_FIELDS if field in self.subject.start.given()]
        if not allowed or not header.cut(text).opening:
            return Fields(body=text.removesuffix("\n"))
        values, body = header.parse(text)
        if unknown := [key for key in values if key not in allowed]:
            raise UsageError(f"'{unknown[0]}' cannot be set here. The header takes: {', '.join(allowed)}.")
        given = {field: values.get(field, "") for field in allowed if field in values or field != "index_line"}
        if "tags" in given:
            given["tags"] = header.items(given["tags"])
        if wrong := [field for field, value in given.items() if field != "tags" and not isinstance(value, str)]:
            raise UsageError(f"'{wrong[0]}' must be plain text.")
        return Fields(body=body, **given)

    def _file(self, suffix: str) -> str:
        return os.path.join(self._folder, self._name + suffix)

    def _files(self) -> list[str]:
        return [os.path.join(self._folder, name) for name in os.listdir(self._folder) if f"{self._name}." in name]

    def _replace(self, path: str, text: str) -> None:
        new = private_file(self._folder, self._name + ".new")
        with open(new, "wb") as file:
            file.write(encode(text))
        os.replace(new, path)


def kept(folder: str) -> list[Draft]:
    """Return the drafts that no process has open, newest first. Those in which nothing was typed are removed."""
    drafts = []
    for path in _paths(folder):
        stem = path.removesuffix(".md")
        draft = Draft(folder, _stored_subject(stem), os.path.basename(stem))
        with suppress(Busy, OSError):
            draft.claim()
            draft.release()
            if draft.changed or draft.recovery_files:
                drafts.append(draft)
            else:
                draft.discard()
    return sorted(drafts, key=lambda draft: draft.modified, reverse=True)


def kept_for(folder: str, memory: str = "", finding: str = "") -> Draft | None:
    """Return the newest kept draft of a finding's text, or else of a change to this memory."""
    for draft in kept(folder):
        if draft.subject.finding == finding and (finding or draft.subject.memory == memory):
            return draft
    return None


def written_since(folder: str, moment: float) -> list[str]:
    """Return the paths of the drafts that were written after this time, whether they are open or not."""
    return [path for path in _paths(folder) if os.path.getmtime(path) >= moment]


def _paths(folder: str) -> list[str]:
    return glob(os.path.join(escape(folder), "draft-*-*.md"))


def _stored_subject(stem: str) -> Subject:
    """Return what a draft is for. An editor that saves after memtui has ended leaves only the name to go by."""
    with suppress(OSError, ValueError, TypeError), open(stem + ".json", "rb") as file:
        stored = Subject(*json.load(file))  # an older version stored fewer fields
        start = Fields._make(tuple(value) if isinstance(value, list) else value for value in stored.start)
        destination, source = (place and Destination(*place) for place in (stored.destination, stored.source))
        return stored._replace(start=start, destination=destination, source=source)
    memory = os.path.basename(stem).removeprefix("draft-").rpartition("-")[0]
    return Subject("A draft", BLANK, "" if memory == NO_MEMORY else memory)


def _as_text(fields: Fields) -> str:
    given = fields.given()
    lines = [f"{field}: {_written(given[field])}".rstrip() + "\n" for field in HEADER_FIELDS if field in given]
    return (f"---\n{''.join(lines)}---\n\n" if lines else "") + (fields.body or "") + "\n"


def _written(value: str | tuple[str, ...]) -> str:
    return "" if not value else header.sequence(value) if isinstance(value, tuple) else header.scalar(value)
