"""The other side of an exchange: a tree of plain files, in a git repository or in an archive file."""

import json
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from memtui.errors import MemtuiError
from memtui.file_state import MAX_FILE_BYTES, FileState
from memtui.git import blob_id
from memtui.text import beginning, decode, one_line, readable

MARKER, FORMAT = "memtui.json", 1
PROJECTS, USER = "projects", "user"
BY_COMMIT = "commit+"  # starts such a key
RECORDS, TIMES = OWN_FILES = ".records", ".modified"  # in each folder of the tree
PROJECT_NAME = ".name"  # in the folder of a project whose key is its first commit
DEPTHS = {PROJECTS: 4, USER: 3}  # of a folder: projects/KEY/STORE/COLLECTION and user/STORE/COLLECTION

Changes = dict[str, FileState | None]  # by path in the tree; None removes the file


class TreeEntry(NamedTuple):
    blob: str  # the id of its content
    size: int
    is_plain: bool = True  # not a link, a submodule or a device

    @property
    def refusal(self) -> str | None:
        if not self.is_plain:
            return "it is a link, or no plain file"
        return "it is over the limit of 8 MB for a memory file" if self.size > MAX_FILE_BYTES else None


class Tree(ABC):
    algorithm = "sha1"

    def __init__(self, files: dict[str, TreeEntry]) -> None:
        self.files = files

    @abstractmethod
    def read(self, blob: str) -> bytes:
        """Return the content of a file that it holds, or once held."""

    def has(self, blob: str) -> bool:
        """Return whether `read` can give this blob."""
        return True

    def once_held(self, path: str, blob: str) -> bool:
        """Return whether some earlier version of it had this content at this path."""
        return False

    def versions_of(self, path: str) -> list[str]:
        """Return the blobs that it has, or once had, at this path."""
        return [self.files[path].blob] if path in self.files and not self.files[path].refusal else []

    def blob_id(self, data: bytes) -> str:
        return blob_id(data, self.algorithm)

    def content(self, path: str) -> bytes:
        """Return a file's content, or nothing if it is missing or refused."""
        entry = self.files.get(path)
        return self.read(entry.blob) if entry and not entry.refusal else b""

    @cached_property
    def folders(self) -> dict[str, dict[str, TreeEntry]]:
        """Each folder's files, by their paths within it."""
        found: dict[str, dict[str, TreeEntry]] = {}
        for path, entry in self.files.items():
            depth = DEPTHS.get(path.partition("/")[0], 0)
            *folder, name = path.split("/", depth)
            if depth and len(folder) == depth:
                found.setdefault("/".join(folder), {})[name] = entry
        return found

    def describe(self, key: str) -> str:
        """Return a project's key for a person: with its name, if the key is only a commit."""
        name = beginning(one_line(readable(decode(self.content(f"{PROJECTS}/{key}/{PROJECT_NAME}")))), 60)
        return f"{name} (first commit {key.removeprefix(BY_COMMIT)[:7]})" if name else key

    def require_known_format(self, name: str) -> None:
        """Raise MemtuiError if a newer memtui wrote it."""
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            if json.loads(self.content(MARKER))["format"] > FORMAT:
                raise MemtuiError(f"{name} was written by a newer memtui. Upgrade this one. Nothing was changed.")

    def marked(self, changes: Changes) -> Changes:
        """Return the changes, with the file that names the format if the tree lacks it."""
        marker = FileState(f"{json.dumps({'format': FORMAT})}\n".encode())
        return changes if MARKER in self.files else changes | {MARKER: marker}
