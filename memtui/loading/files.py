"""The files as the rules of loading see them: on disk, or as a plan would leave them."""

import os
from collections.abc import Callable, Hashable
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from memtui.file_state import MAX_FILE_BYTES
from memtui.plan import Plan
from memtui.projects import checkout_of
from memtui.stores.files import is_inside, json_object, scan
from memtui.text import decode, readable

T = TypeVar("T")
MOST_FOLDERS = 2_000  # that are searched outside git
MOST_MATCHES = 1_000  # of one glob
# Personal instruction files are often ignored by git, and load all the same.
LISTING = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "-x", "!*.md", "-x", "!*.mdc")
SETTINGS_FOLDERS = (".claude", ".cursor")


class Files:
    """A view that reads each file once, so make a new one to see a change."""

    def __init__(self, plan: Plan | None = None) -> None:
        edits = [edit for edit in plan.files if not (edit.after and edit.after.link)] if plan else []
        self._staged = {os.path.realpath(edit.path): edit.after and edit.after.data for edit in edits}
        self._read: dict[str, bytes | None] = {}
        self._memos: dict[Hashable, Any] = {}

    def memo(self, make: Callable[..., T], *arguments: Hashable) -> T:
        """Return `make(*arguments)`, worked out once for all launch folders."""
        if (make, arguments) not in self._memos:
            self._memos[make, arguments] = make(*arguments)
        made: T = self._memos[make, arguments]
        return made

    def data(self, path: str) -> bytes | None:
        """Return the first 8 MB of a regular file, or None if there is none that can be read."""
        if path not in self._read:
            self._read[path] = None
            with suppress(OSError, ValueError):
                if self._staged and os.path.realpath(path) in self._staged:
                    self._read[path] = self._staged[os.path.realpath(path)]
                elif os.path.isfile(path):
                    with open(path, "rb") as file:
                        self._read[path] = file.read(min(os.path.getsize(path), MAX_FILE_BYTES))
        return self._read[path]

    def __contains__(self, path: str) -> bool:
        return self.data(path) is not None

    def text(self, path: str) -> str:
        return readable(decode(self.data(path) or b""))

    def json(self, path: str) -> dict[str, Any]:
        """Return a file of settings, which may hold comments. It is empty if the file is missing or broken."""
        if path in self:
            from memtui.install import jsonc

            with suppress(ValueError, RecursionError):
                return json_object(jsonc.loads(self.text(path)))
        return {}

    def under(self, folder: str, *suffixes: str) -> list[str]:
        """Return the files with these endings at any depth in a small folder, such as one of rules."""
        staged = (path for path in self._staged_in(folder) if path.endswith(suffixes))
        return [path for path in sorted({*scan(folder, suffixes, dots=True), *staged}) if path in self]

    def matching(self, folder: str, pattern: str) -> list[str]:
        """Return the files that a glob matches, from a folder."""
        from wcmatch import glob

        flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.NODIR
        staged = [os.path.relpath(path, folder) for path in self._staged_in(folder)]
        names: list[str] = []
        with suppress(Exception):  # the library has no common class for a pattern that it refuses
            names += islice(glob.iglob(pattern, root_dir=folder, flags=flags), MOST_MATCHES)
            names += glob.globfilter(staged, pattern.removeprefix("./"), flags=flags)
        paths = {os.path.normpath(os.path.join(folder, name)) for name in names}
        return [path for path in sorted(paths) if path in self]

    def folders_below(self, folder: str, *names: str) -> list[str]:
        """Return the folders below this one that hold one of these names, such as `AGENTS.md` or `.cursor/rules`.

        It asks git for the repository's files, so it must never run for a search or a hook.
        """
        paths = [*self.memo(_listing, folder), *self._staged_in(folder)]
        found = set()
        for name in names:
            part = os.sep + os.path.normpath(name) + os.sep
            found |= {(path + os.sep).rpartition(part)[0] for path in paths if part in path + os.sep}
        inner = (at for at in found if at != folder and is_inside(at, folder))
        return sorted(at for at in inner if os.path.basename(at) not in SETTINGS_FOLDERS)

    def _staged_in(self, folder: str) -> list[str]:
        real = os.path.realpath(folder) if self._staged else folder
        return [os.path.join(folder, os.path.relpath(path, real)) for path in self._staged if is_inside(path, real)]


def _listing(folder: str) -> list[str]:
    """Return the files below a folder: those that git lists or, outside git, those in the nearest folders."""
    from memtui.git import git

    kept = (word for name in SETTINGS_FOLDERS for word in ("-x", f"!{name}"))
    listed = git(folder, *LISTING, *kept) if checkout_of(folder) else None
    if listed is not None:
        prefix = os.path.join(folder, "")
        return [prefix + name for name in listed.replace("/", os.sep).split("\0")]
    found, folders = [], [folder]
    for at in islice(folders, MOST_FOLDERS):
        with suppress(OSError), os.scandir(at) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if not entry.is_dir(follow_symlinks=False):
                    found.append(entry.path)
                elif entry.name in SETTINGS_FOLDERS or not entry.name.startswith((".", "node_modules")):
                    folders.append(entry.path)
    return found


def setting(settings: object, *keys: str) -> object:
    """Return the value at these nested keys, or None."""
    for key in keys:
        settings = json_object(settings).get(key)
    return settings


def strings(value: object) -> list[str]:
    """Return a setting that is a string or a list of them, without what cannot be part of a path."""
    listed = value if isinstance(value, list) else [value]
    return [item for item in listed if isinstance(item, str) and item.strip() and item.isprintable()]
