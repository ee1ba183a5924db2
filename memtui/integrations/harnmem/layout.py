"""Where HarnMem keeps things, and which folder each shard stands for."""

import os
import re
from functools import lru_cache
from stat import S_ISDIR
from typing import NamedTuple

from memtui.errors import MemtuiError
from memtui.file_state import read_file
from memtui.integrations.harnmem.config import store_root
from memtui.memory import Collection, Scope
from memtui.stores.files import Stamp, json_file, json_object, may_be, stamp_of, subfolders
from memtui.text import decode, readable

USER = "user"  # the shard of the user scope


class Registered(NamedTuple):
    """A project's entry in projects.json."""

    name: str
    paths: list[str]
    by_path: bool = False  # it has no remote, so no other folder can be its clone


class Layout:
    """The paths in HarnMem's folder, and its shards as collections."""

    def __init__(self) -> None:
        self.root = store_root()
        self.projects = self.path("memories", "projects")
        self.version = self.path("VERSION")
        self.usage = self.path("state", "usage.json")

    def path(self, *parts: str) -> str:
        return os.sep.join((self.root, *parts))

    def collection(self, shard: str, home: str | None) -> Collection:
        """Return a shard's collection.

        Symlinks are left unresolved: a folder's name is its shard, which the counters go by.
        """
        if shard == USER:
            return Collection("harnmem", self.path("memories", USER), Scope.USER, None)
        return Collection("harnmem", self.projects + os.sep + shard, Scope.PROJECT, home or shard)

    def digests(self, collection: Collection) -> str:
        return self.path("digests", shard_of(collection))

    def collections(self, folders: list[str]) -> list[Collection]:
        user = self.collection(USER, None)
        blocked: list[str] = []
        homes = self._homes(list(map(os.path.basename, subfolders(self.projects, blocked))), folders)
        roots = [root for root in (user.root, *blocked) if may_be(S_ISDIR, root)]
        projects = [self.collection(shard, home) for shard, home in homes.items()]
        return [user._replace(root=root) for root in roots] + projects

    def _homes(self, shards: list[str], folders: list[str]) -> dict[str, str]:
        if not shards:
            return {}
        from memtui.integrations.harnmem.identity import FINGERPRINT_LENGTH, fingerprint, key_of

        registry = self.registry()
        entries = {shard: registry.get(shard) or Registered(shard, []) for shard in shards}
        homes = {shard: next(filter(os.path.isdir, entry.paths), "") for shard, entry in entries.items()}
        # The current folder wins among clones. The others' remotes are read only for a shard that lacks a folder.
        for folder in folders[:1]:
            mark = fingerprint(key_of(folder))
            homes |= {shard: folder for shard in shards if shard.endswith(mark)}
        wanted = {
            shard[-FINGERPRINT_LENGTH:]: shard for shard, home in homes.items() if not (home or entries[shard].by_path)
        }
        for folder in folders[1:]:
            if wanted and (shard := wanted.pop(fingerprint(key_of(folder)), None)):
                homes[shard] = folder
        return {shard: homes[shard] or [*entry.paths, entry.name][0] for shard, entry in entries.items()}

    def registry(self) -> dict[str, Registered]:
        """Return the entries of projects.json, by shard."""
        path = self.path("projects.json")
        return _registry(path, stamp_of(path))

    def collection_for(self, homes: list[str]) -> tuple[Collection, str]:
        """Return the collection that HarnMem uses in a project's folder, and the project's name.

        Without the folder, any shard that it has will do.
        """
        from memtui.integrations.harnmem.identity import key_of, project_name, shard_name

        folder, registry = homes[0], self.registry()
        key = key_of(folder) if os.path.isabs(folder) else ""
        own = [shard_name(key)] if key else []
        if not (key.startswith("git:") or (own and own[0] in registry)):
            own[:0] = [shard for shard, entry in registry.items() if folder in entry.paths]
        if not (key and os.path.isdir(folder)):
            own[:0] = [shard_of(each) for home in homes for each in self.collections([]) if each.home == home]
        if not own:
            raise MemtuiError(f"HarnMem needs the folder of '{folder}'. Give it with `memtui project assign`.")
        name = registry[own[0]].name if own[0] in registry else project_name(key) or folder
        return self.collection(own[0], folder), name

    def shard_holding(self, path: str) -> str | None:
        """Return the shard of a record, index or digest, or None for any other path."""
        folder = os.path.dirname(path)
        parents = self.projects, self.path("digests")
        known = folder == self.path("memories", USER) or os.path.dirname(folder) in parents
        return os.path.basename(folder) if known else None

    def newer(self) -> str | None:
        """Return why nothing here may be changed, if the store has a newer version than we write."""
        file = read_file(self.version)
        version = readable(decode(file.data)).strip() if file else "1"
        return None if version == "1" else f"HarnMem's store has version {version[:20]!r}, and memtui writes only 1."


@lru_cache(maxsize=1)
def _registry(path: str, stamp: Stamp | None) -> dict[str, Registered]:
    found = {}
    for key, entry in json_object(json_file(path).get("projects")).items():
        shard, name, paths = map(json_object(entry).get, ("id", "name", "paths"))
        if isinstance(shard, str) and is_shard(shard):
            texts = [readable(path) for path in paths if isinstance(path, str)] if isinstance(paths, list) else []
            folders = list(filter(os.path.isabs, texts))
            found[shard] = Registered(readable(str(name or shard)), folders, key.startswith("path:"))
    return found


def shard_of(collection: Collection) -> str:
    return os.path.basename(collection.root)


def is_shard(name: str) -> bool:
    """Return whether a name is that of one folder, and so cannot lead out of the store."""
    return bool(re.fullmatch(r"[\w.-]+", name) and name.strip("."))
