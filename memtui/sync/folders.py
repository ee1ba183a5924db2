"""Which collections travel, and the names that they and their files have on every machine."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property
from typing import NamedTuple
from urllib.parse import quote

from memtui.changes.archive import private_folder
from memtui.git import git, literal
from memtui.identity.portable_keys import repository_key
from memtui.memory import Collection, Scope
from memtui.projects import NAMES, Projects
from memtui.storage.records import Records
from memtui.storage.state import State
from memtui.stores.abilities import Portable
from memtui.stores.contract import Store
from memtui.stores.files import BLOCKED, is_index, is_inside, stamp_of
from memtui.stores.markdown_folder.store import MarkdownFolderStore
from memtui.stores.sectioned import SectionedStore
from memtui.sync.remote_tree import PROJECTS, USER
from memtui.text import encode, readable

FIRST_COMMITS = Records[list[str]]("first-commit")  # by project: the stamps of its repository, and its key
ARCHIVE = ".archive/"  # no store reads a dot folder, so no live file has such a name
DATED = re.compile(r"\d{4}-\d\d-\d\d(-\d+)?/")
UNFIT = re.compile(r'[\x00-\x1f\x7f\\:*?"<>|]' if sys.platform == "win32" else r"[\x00-\x1f\x7f\\]")
UNNAMED = "it is no git repository with a commit. Name it on each machine: `memtui project name NAME`"
UNREAD = "it is not the folder that its tool uses for that project here. `memtui doctor` may offer to merge it"


class Held(NamedTuple):
    """A file or a folder that did not travel."""

    path: str
    reason: str
    finding: str = ""  # the id of the one that it waits for
    places: tuple[str, ...] = ()  # where it may hold a secret


class SyncedFolder:
    """One collection with its archive, and its place in the tree."""

    def __init__(self, name: str, store: Portable, collection: Collection, project: str | None) -> None:
        self.name, self.store, self.collection, self.project = name, store, collection, project
        self._archive = store.archive(collection)

    @cached_property
    def files(self) -> dict[str, str]:
        """The paths of its files, by their names in the tree. Raises OSError if one of its folders is closed."""
        sources = self.store.sources(self.collection) if self.is_live else self._archive.sources()
        for path, stamp in sources.items():
            if stamp == BLOCKED and not path.endswith(".md"):
                raise PermissionError(0, "Permission denied", path)
        return {name: path for path in sorted(sources, reverse=True) if (name := self.name_of(path))}

    @cached_property
    def is_live(self) -> bool:
        """Whether its live files travel. In a repository only a subagent's do, and only if git does not have them."""
        if not _lies_in_repository(self.collection, self.project):
            return True
        tracked = ("ls-files", "-z", "--", literal(self.collection.root))
        return self.collection.scope == Scope.AGENT and git(self.project or "", *tracked) == ""

    @property
    def has_sections(self) -> bool:
        """Whether its files hold many memories each."""
        if isinstance(self.store, MarkdownFolderStore):
            return self.store.unit != "file"
        return isinstance(self.store, SectionedStore)

    def is_index(self, name: str) -> bool:
        """Return whether the file lists others. In a plain folder of Markdown, a MEMORY.md is a file like any other."""
        return is_index(name) and not isinstance(self.store, MarkdownFolderStore)

    def may_be_sensitive(self, text: str) -> bool:
        """Return whether a file with this text is worth parsing for that mark. Some stores give it by a file's name."""
        return isinstance(self.store, MarkdownFolderStore) or "sensitive" in text.lower()

    def name_of(self, path: str) -> str | None:
        """Return a file's name in the tree, or None if such a file does not travel."""
        if self._archive.holds(path):
            name, origin = ARCHIVE + path.removeprefix(self._archive.folder_of(path)), self._archive.origin(path)[0]
        elif self.is_live and is_inside(path, self.collection.root):
            name, origin = path[len(self.collection.root) + 1 :], path
        else:
            return None
        return name.replace(os.sep, "/") if self.store.carries(self.collection, origin) else None

    def path_of(self, name: str) -> str:
        """Return the path that a file of the tree has, or would have, on this machine."""
        if name in self.files:
            return self.files[name]
        if name.startswith(ARCHIVE):
            return self._new_archive + name.removeprefix(ARCHIVE).replace("/", os.sep)
        return os.path.join(self.collection.root, name.replace("/", os.sep))

    def refusal(self, name: str) -> str | None:
        """Return why no file of this name can travel."""
        parts = name.removeprefix(ARCHIVE).split("/")
        if not all(map(is_fit, parts)) or (name.startswith(ARCHIVE) and not DATED.match(name, len(ARCHIVE))):
            return "its name is not safe on every machine"
        path = self.path_of(name)
        if self.name_of(path) != name:
            return f"{self.store.label} keeps no such file"
        if self._real(folder := os.path.dirname(path)) != folder or os.path.islink(path):
            return "it is a symlink, or lies behind one"
        return None

    @cached_property
    def _real(self) -> Callable[[str], str]:
        return cache(os.path.realpath)

    @cached_property
    def _new_archive(self) -> str:
        return private_folder(self._archive)


def is_fit(part: str) -> bool:
    """Return whether it can be one file's or folder's name, and is not hidden."""
    return part[:1] not in ("", ".") and not UNFIT.search(part) and readable(part) == part and len(encode(part)) < 240


class FolderMap:
    """Finds this machine's folders for the collections that it has, and for the names in a tree."""

    def __init__(
        self,
        state: State,
        stores: Mapping[str, Store],
        projects: Projects,
        why_excluded: Callable[[str], str | None],
        *,
        by_path: bool = False,
    ) -> None:
        """With `by_path`, a project that has no other name goes by its path, as a backup needs."""
        self._state, self._projects, self._by_path = state, projects, by_path
        self._stores = {
            name: store for name, store in stores.items() if isinstance(store, Portable) and store.is_portable
        }
        self._why_excluded, self._label = cache(why_excluded), cache(self._label_of)
        self._names, self._first_commits = state.records(NAMES), state.records(FIRST_COMMITS)
        self.folders: dict[str, SyncedFolder] = {}  # by root
        self.held: list[Held] = []
        self._closed: set[str] = set()  # the roots of the collections that are held
        self.absent: set[str] = set()  # the tree's projects and user folders that have no place here

    def add_collections(self, collections: Iterable[Collection]) -> None:
        """Add a folder for each collection that travels, and note why the others do not."""
        for collection in collections:
            store, project = (
                self._stores.get(collection.store),
                collection.home and self._projects.project_of(collection.home),
            )
            name = store.portable_name(collection) if store else None
            if not (store and name):
                continue
            if why := self._why_held(store, collection, name, project):
                if not _lies_in_repository(collection, collection.home) and any(
                    store.carries(collection, p) for p in store.sources(collection)
                ):
                    self.held.append(Held(collection.root, why))
                self._closed.add(collection.root)
            else:
                start = f"{PROJECTS}/{self._label(project)}" if project else USER
                self.folders[collection.root] = SyncedFolder(f"{start}/{store.name}/{name}", store, collection, project)

    def add_names(self, names: Iterable[str]) -> None:
        """Add the folders for a tree's names. A repository that is cloned twice here has two for each."""
        clones: dict[str | None, list[str]] = {}
        for project in filter(os.path.isdir, sorted(set(self._projects.roots.values()))):
            clones.setdefault(self._label(project), []).append(project)
        for name in names:
            *start, store_name, collection_name = name.split("/")
            projects: list[str | None] = [*clones.get(start[1], ())] if start[1:] else [None]
            store = self._stores.get(store_name)
            for clone in projects:
                if clone and self._why_excluded(clone):
                    continue
                collection = (
                    store.collection_named(collection_name, clone) if store and is_fit(collection_name) else None
                )
                if not (store and collection):
                    self.absent.add(name)
                elif collection.root not in self._closed:
                    self.folders.setdefault(collection.root, SyncedFolder(name, store, collection, clone))
            if not projects:
                self.absent.add(start[1])

    def _why_held(self, store: Portable, collection: Collection, name: str, project: str | None) -> str | None:
        if project and (self._why_excluded(project) or self._why_excluded(collection.home or "")):
            return "its project is excluded"
        if project and not os.path.isdir(project):
            return "its project's folder is not here"
        if collection.shared:
            return "unrelated projects share it"
        if project and not self._label(project):
            return UNNAMED
        usual = store.collection_named(name, project) if is_fit(name) else None
        return None if usual and usual.root == collection.root else UNREAD

    def _label_of(self, project: str) -> str | None:
        """Return the name of a project's folder in the tree."""
        if project in self._names:
            key: str | None = f"name:{self._names[project]}"
        else:
            key = self._repository_key(project) or (f"path:{project}" if self._by_path else None)
        return key and re.sub("[:/]+", "+", quote(encode(key.removeprefix("git:").lower()), safe=":/"))

    def _repository_key(self, project: str) -> str | None:
        """Finding the first commit takes a walk through the whole history, so that is done once after each commit."""
        stamps = str([stamp_of(os.path.join(project, ".git", *name)) for name in (["config"], ["logs", "HEAD"])])
        known_stamps, known_key = self._first_commits.get(project, ("", ""))
        if known_stamps == stamps:
            return known_key
        key = repository_key(project)
        if key and key.startswith("commit:") and "None" not in stamps:
            self._state.keep(FIRST_COMMITS, {project: [stamps, key]})
        return key


def _lies_in_repository(collection: Collection, folder: str | None) -> bool:
    return bool(folder and is_inside(collection.root, folder) and os.path.exists(os.path.join(folder, ".git")))
