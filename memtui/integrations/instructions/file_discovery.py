"""One search for the instruction files below a folder: by their names, by git's index, and by what they import."""

import os
import stat
from contextlib import suppress

from memtui.file_state import text_in
from memtui.integrations.instructions.listing import FileListing, SearchRequest
from memtui.projects import checkout_of
from memtui.stores.files import Stamp, is_inside, stamp_of
from memtui.stores.instruction_files import TEXT_SUFFIXES, folder_of, may_follow
from memtui.stores.instruction_imports import imports_of, tracked_files_named


class Search:
    """Runs one request, and notes the stamp of everything that the result depends on."""

    def __init__(self, request: SearchRequest) -> None:
        self._request, self._root = request, request.root
        self._stamps: dict[str, Stamp | None] = {}
        self._by_identity: dict[tuple[int, int] | str, str] = {}

    def run(self, earlier: FileListing | None) -> FileListing:
        request = self._request
        tracked = [] if request.allowed is None else self._tracked(earlier)
        folders = dict.fromkeys((self._root, *request.launch_folders, *tracked))
        paths = [path for folder in folders for name in request.names for path in self._named(folder, name)]
        paths.sort(key=os.path.islink)  # of two names, the file's own is shown
        for path in paths:
            if self._add(path):
                paths += self._imports(path)
        return FileListing({path: identity for identity, path in self._by_identity.items()}, self._stamps, tracked)

    def _stamp(self, path: str) -> Stamp | None:
        """Return a path's stamp, and note that the result depends on it."""
        if path not in self._stamps:
            with suppress(OSError):  # a loop of symlinks, or a name that is too long
                self._stamps[path] = stamp_of(path)
        return self._stamps.get(path)

    def _named(self, folder: str, name: str) -> list[str]:
        """Return the paths that a declared name stands for. A folder's stamp tells when it gains an entry."""
        *parents, last = name.split("/")
        if not self._stamp(folder):
            return []
        for parent in parents:
            folder = os.path.join(folder, parent)
            if not (os.path.lexists(folder) and self._stamp(folder)):
                return []
        if last.startswith("*"):
            return self._below(folder, last[1:])
        return [path] if os.path.lexists(path := os.path.join(folder, last)) else []

    def _below(self, top: str, suffix: str) -> list[str]:
        found: list[str] = []
        folders, entered, allowed = [top], set(), self._request.allowed
        for folder in folders:
            real = os.path.realpath(folder)
            is_allowed = allowed is None or any(is_inside(real, place) for place in allowed)
            if is_allowed and real not in entered and not is_inside(self._root, real) and self._stamp(folder):
                entered.add(real)
                with suppress(OSError):
                    paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name[0] != "."]
                    folders += filter(os.path.isdir, paths)
                    found += (path for path in paths if path.endswith(suffix))
        return found

    def _add(self, path: str) -> bool:
        """Take a file, unless it is one that has been taken or may not be read."""
        allowed = self._request.allowed
        self._stamp(path)
        if allowed is not None:
            if not may_follow(path, allowed):
                return False
            if is_inside(real := os.path.realpath(path), self._root):
                path = real
        try:
            status = os.stat(path)
        except OSError:
            return False
        identity = (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
        if identity in self._by_identity or not stat.S_ISREG(status.st_mode):
            return False
        self._by_identity[identity] = path
        self._stamp(path)
        return True

    def _imports(self, path: str) -> list[str]:
        """Return the text files below the root that a file names with `@`."""
        return [name for name in imports_of(path) if name.endswith(TEXT_SUFFIXES) and is_inside(name, self._root)]

    def _tracked(self, earlier: FileListing | None) -> list[str]:
        """Return the deeper folders for which git tracks a file. A walk of the project would take too long."""
        if checkout_of(self._root) != self._root:
            return []
        own = os.path.join(self._root, ".git")
        if os.path.isfile(own):
            own = os.path.join(self._root, text_in(own).removeprefix("gitdir:").strip())
        stamp = self._stamp(index := os.path.join(own, "index"))
        if earlier and earlier.stamps.get(index) == stamp:
            return earlier.tracked
        if not (stamp and self._may_list_any(index)):
            return []
        names = self._request.names
        paths = tracked_files_named(self._root, names)
        folders = (min(filter(None, (folder_of(path, name) for name in names)), key=len, default="") for path in paths)
        return sorted({folder for folder in folders if is_inside(folder, self._root)})

    def _may_list_any(self, index: str) -> bool:
        """Return whether git's index may name such a file.

        Most repositories have no deeper file, and starting git for each would take seconds.
        """
        if not (os.path.isfile(index) and os.access(index, os.R_OK)):
            return False
        with open(index, "rb") as file:
            data = file.read()
        has_whole_names = data[4:8] in (b"\0\0\0\2", b"\0\0\0\3")
        return not has_whole_names or any(f"/{name.partition('*')[0]}".encode() in data for name in self._request.names)
