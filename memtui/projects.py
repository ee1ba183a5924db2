"""Which repository a folder or a bare name stands for, and the folders that we know of."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

from memtui.storage.records import Records
from memtui.storage.state import State
from memtui.text import readable

FOLDER = Records[str]("folder")  # the project of each known folder
ASSIGNED = Records[str]("assigned")  # the folder for a store's own name of a project
NAMES = Records[str]("project-name")  # by project: the name that the user gave it for sync


def real_folder(folder: str) -> str:
    """Return a folder's real path, with `~` expanded, as the agents spell it."""
    real = respelled(os.path.realpath(os.path.expanduser(folder)))
    return readable(real)  # as Node, and so the agents, read a path


def respelled(path: str) -> str:
    """Return the system's own spelling of a path, where it takes several for the same folder.

    Agents write `C:/` on Windows. On macOS they compose accents, whichever form the disk holds.
    """
    if sys.platform == "win32":
        return path.replace("/", os.sep) if os.path.splitdrive(path)[0] else path
    parent, name = os.path.split(path)
    if sys.platform != "darwin" or path.isascii() or parent == path:
        return path
    parent, composed = respelled(parent), unicodedata.normalize("NFC", name)
    with suppress(OSError, ValueError):
        held = () if name.isascii() else os.listdir(parent)
        name = next((other for other in held if unicodedata.normalize("NFC", other) == composed), name)
    return os.path.join(parent, name)


def checkout_of(folder: str) -> str | None:
    """Return the nearest folder at or above this one that holds `.git`."""
    while not os.path.exists(os.path.join(folder, ".git")):
        folder, child = os.path.split(folder)
        if not child:
            return None
    return folder


def project_root(folder: str) -> str:
    """Return the main checkout of the folder's repository or, outside git, the folder itself."""
    folder = respelled(folder)
    checkout = checkout_of(folder)
    if checkout is None:
        return folder
    try:
        git_folder = os.path.join(checkout, _first_line(checkout, ".git").removeprefix("gitdir:").strip())
        common = os.path.realpath(os.path.join(git_folder, _first_line(git_folder, "commondir")))
    except OSError:  # only a linked worktree has both files
        return checkout
    return respelled(os.path.dirname(common) if os.path.basename(common) == ".git" else common)


class Projects:
    """The folders that we know of, and the project that each belongs to."""

    def __init__(self, state: State) -> None:
        self._state = state
        self.first = ""  # wins when two folders have one name in a store
        self._named: tuple[object, dict[str, list[str]]] = None, {}  # `roots` by name, and the `roots` it was made of
        self.reload()

    def reload(self) -> None:
        known = self._state.records(FOLDER)
        self.roots: dict[str, str] = {folder: root for folder, root in known.items() if respelled(folder) == folder}
        self.assigned: dict[str, str] = self._state.records(ASSIGNED)

    @property
    def folders(self) -> list[str]:
        return sorted(self.roots, key=lambda folder: folder != self.first)

    def learn_under(self, parents: Iterable[str], *, again: bool = False) -> None:
        """Remember the configured roots and the folders directly inside them."""
        found = self.folders if again else []
        for parent in parents:
            with suppress(OSError), os.scandir(parent) as entries:
                found += [parent, *(entry.path for entry in entries if entry.is_dir())]
        self.learn(folder for folder in found if again or folder not in self.roots)

    def learn(self, folders: Iterable[str]) -> None:
        """Remember folders, with their checkouts and repositories."""
        found: dict[str, str] = {}
        for folder in map(respelled, folders):
            if not os.path.isabs(folder) or "\0" in folder or readable(folder) != folder:
                continue
            if folder in self.roots and not os.path.isdir(folder):
                continue  # a removed worktree stays with the repository it had
            real = respelled(os.path.realpath(folder))
            root = project_root(real)
            found |= dict.fromkeys((root, checkout_of(real) or root, real, folder), root)
        if news := {folder: root for folder, root in found.items() if self.roots.get(folder) != root}:
            self._state.keep(FOLDER, news)
            self.roots = self.roots | news

    def project_of(self, home: str) -> str:
        """Return the project behind a store's own folder or name for it. A name counts when it fits only one."""
        home = self.assigned.get(home, home)
        if root := self.roots.get(respelled(home)):
            return root
        if os.path.isabs(home):
            return project_root(home)
        roots, by_name = self._named
        if roots is not self.roots:
            by_name = {}
            for root in set(self.roots.values()):
                by_name.setdefault(_plain(os.path.basename(root)), []).append(root)
            self._named = self.roots, by_name
        matches = by_name.get(_plain(home) or "/", [])
        return matches[0] if len(matches) == 1 else home


def _plain(name: str) -> str:
    return re.sub(r"[\s._-]+", "", name.casefold())


def _first_line(folder: str, name: str) -> str:
    with open(os.path.join(folder, name), encoding="utf-8", errors="replace") as file:
        return file.readline().strip()
