"""Where a collection's archived memories lie: ARCHIVE/DATE/, then the path that each had within the collection."""

import os
import re
from typing import NamedTuple

from memtui.stores.files import BLOCKED, Stamp, scan, subfolders

ARCHIVED = "it is archived. Restore it first: `memtui restore`, or the archive key in the app."
COPY_SUFFIX, COPY_TITLE = ".before-dream.md", "{} (before a dream)"  # of the copy of a memory that is still live
CATALOGUE = "MEMORY-catalogue.md"  # named as an index is, so that a purge cuts lines from its old versions too


class Archive(NamedTuple):
    """The folders that hold one collection's archived memories."""

    base: str  # the folder in which the memories were
    folders: tuple[str, ...]  # each ends in a separator; the last is in our data

    def holds(self, path: str) -> bool:
        return path.startswith(self.folders)

    def folder_of(self, path: str) -> str:
        return next(filter(path.startswith, self.folders))

    def sources(self) -> dict[str, Stamp]:
        """Return the archived files. Only dated folders count, since the user may keep other things here."""
        stamps: dict[str, Stamp] = {}
        blocked: list[str] = []
        for folder in self.folders:
            for dated in subfolders(folder.removesuffix(os.sep), blocked) if os.access(folder, os.F_OK) else ():
                if re.fullmatch(r"\d{4}-\d\d-\d\d(-\d+)?", os.path.basename(dated)):
                    stamps |= self.files_in(dated)
        return stamps | dict.fromkeys(blocked, BLOCKED)

    def files_in(self, dated: str) -> dict[str, Stamp]:
        return scan(dated, (".md", ".markdown", ".MD"), faults=True)

    def relative_path(self, path: str, entry_id: str | None) -> str:
        """Return the path within a dated folder for this file, or for one entry of it."""
        folder, name = os.path.split(os.path.relpath(path, self.base))
        return os.path.join(folder, f"entry-{entry_id}-of-{name}" if entry_id else name)

    def origin(self, path: str) -> tuple[str, bool]:
        """Return the path that an archived file came from, and whether it was only one entry there."""
        folder, name = os.path.split(path.removeprefix(self.folder_of(path)).partition(os.sep)[2])
        whole = re.sub("^entry-[0-9a-f]{10}-of-", "", name)
        return os.path.join(self.base, folder, whole), whole != name


class AnyFileArchive(Archive):
    """The archive of a store whose files need not be Markdown."""

    def files_in(self, dated: str) -> dict[str, Stamp]:
        return scan(dated, ("",), faults=True)
