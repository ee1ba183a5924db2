"""Where Claude Code keeps memory."""

import os
import re
import sys
import unicodedata
from stat import S_ISDIR

from memtui.config import Settings
from memtui.memory import Collection, Scope, grouped
from memtui.projects import project_root, respelled
from memtui.stores.files import is_inside, json_file, json_object, may_be, scan, subfolders

NAME_LIMIT = 200
SUBAGENT_FOLDERS = ("agent-memory", "agent-memory-local")
_DASHES = bytes(code if bytes([code]).isalnum() else ord("-") for code in range(256))


class Layout:
    """Claude Code's config folders, and the memory folders that follow from them and from its settings."""

    def __init__(self, settings: Settings) -> None:
        chosen = os.environ.get("CLAUDE_CONFIG_DIR")
        folders = (os.path.expanduser(chosen or "~/.claude"), *settings.claude_dirs)
        self.configs = list(dict.fromkeys(map(os.path.realpath, folders)))
        self.state_files = [os.path.join(config, ".claude.json") for config in self.configs]
        if not chosen:
            self.state_files.append(os.path.expanduser("~/.claude.json"))
        self._trusted = set(map(os.path.realpath, settings.trusted_memory_dirs))

    def project_dirs(self, blocked: list[str] | None = None) -> list[str]:
        """Return the directories under `projects/`. A folder that cannot be listed is added to `blocked`."""
        return [found for config in self.configs for found in subfolders(_real(config, "projects"), blocked)]

    def collections(self, folders: list[str]) -> list[Collection]:
        """Return the collections of the user, of these folders and of their subagents.

        A folder of collections that cannot be listed stands in for them, and becomes a flagged row.
        """
        named = grouped(folders, dir_name)
        found = []
        blocked: list[str] = []
        for config in self.configs:
            found.append(Collection("claude", _real(config, "rules"), Scope.USER, None, "rules"))
            if shared := memory_setting(config, "settings.json"):
                found.append(Collection("claude", shared, Scope.USER, None, "autoMemoryDirectory"))
            for agent in subfolders(os.path.join(config, "agent-memory"), blocked):
                found.append(Collection("claude", os.path.realpath(agent), Scope.AGENT, None, os.path.basename(agent)))
        for folder in folders:
            if os.access(f"{folder}{os.sep}.claude", os.F_OK):
                found += self._in_repository(folder)
        linked = []  # last, so that a shared folder is listed under the project that really holds it
        for project_dir in self.project_dirs(blocked):
            name, root = os.path.basename(project_dir), f"{project_dir}{os.sep}memory"
            homes = named.get(name, [name])
            if len(homes) > 1:
                homes = list(filter(os.path.isdir, homes)) or homes
            collection = Collection("claude", root, Scope.PROJECT, homes[0], shared=len(homes) > 1)
            if os.path.islink(project_dir) or os.path.islink(root):
                linked.append(collection._replace(root=os.path.realpath(root)))
            else:
                found.append(collection)
        found += [Collection("claude", os.path.realpath(folder), Scope.USER, None) for folder in blocked]
        return [collection for collection in found + linked if may_be(S_ISDIR, collection.root)]

    def _in_repository(self, folder: str) -> list[Collection]:
        own = os.path.realpath(os.path.join(folder, ".claude"))
        if own in self.configs or own == os.path.realpath(os.path.expanduser("~/.claude")):
            return []
        moved = self.moved_by(folder)
        found = [Collection("claude", moved, Scope.PROJECT, folder)] if moved and self.confirmed(folder, moved) else []
        blocked: list[str] = []
        for kind in SUBAGENT_FOLDERS:
            for agent in subfolders(os.path.join(own, kind), blocked):
                root = os.path.realpath(agent)
                if is_inside(root, os.path.realpath(folder)) or root in self._trusted:
                    found.append(Collection("claude", root, Scope.AGENT, folder, os.path.basename(agent)))
        return found + [Collection("claude", root, Scope.AGENT, folder) for root in blocked[:1]]

    def moved_by(self, folder: str) -> str | None:
        """Return the memory folder that a repository's own settings ask for."""
        own = os.path.join(folder, ".claude")
        if os.path.realpath(own) in self.configs:
            return None
        return memory_setting(own, "settings.local.json") or memory_setting(own, "settings.json")

    def confirmed(self, folder: str, moved: str) -> bool:
        """Return whether the user named the moved folder in our settings, or trusted the project in Claude Code."""
        return moved in self._trusted or any(
            json_object(state).get("hasTrustDialogAccepted") is True
            for path in self.state_files
            for key, state in json_object(json_file(path).get("projects")).items()
            if os.path.normcase(respelled(key)) == os.path.normcase(folder)
        )

    def collection_for(self, scope: str, home: str | None, config: str = "") -> Collection:
        """Return where a new memory goes, under the first config folder unless another is given."""
        config = config or self.configs[0]
        if scope == Scope.USER or home is None:
            return Collection("claude", _real(config, "rules"), Scope.USER, None, "rules")
        if os.path.isabs(home) and (moved := self.moved_by(home)) and self.confirmed(home, moved):
            return Collection("claude", moved, Scope.PROJECT, home)
        if shared := memory_setting(config, "settings.json"):
            return Collection("claude", shared, Scope.USER, None, "autoMemoryDirectory")
        return Collection("claude", _real(config, "projects", dir_name(home), "memory"), Scope.PROJECT, home)

    def memory_collection(self, project: str | None) -> Collection | None:
        """Return the project's own memory folder or, for None, the one that every project shares, if it has one."""
        if project is None:
            shared = memory_setting(self.configs[0], "settings.json")
            return Collection("claude", shared, Scope.USER, None, "autoMemoryDirectory") if shared else None
        collection = self.collection_for(Scope.PROJECT, project)
        return collection if collection.scope == Scope.PROJECT else None

    def subagents_collection(self, kind: str, agent: str, project: str | None) -> Collection | None:
        """Return a subagent's folder in a project or, for None, in the config folder. `kind` names its parent."""
        if agent.startswith(".") or kind not in (SUBAGENT_FOLDERS if project else SUBAGENT_FOLDERS[:1]):
            return None
        if project is None:
            return Collection("claude", _real(self.configs[0], kind, agent), Scope.AGENT, None, agent)
        root = _real(project, ".claude", kind, agent)
        is_own = is_inside(root, project) and _real(project, ".claude") not in self.configs
        return Collection("claude", root, Scope.AGENT, project, agent) if is_own else None

    def collection_read_in(self, folder: str, like: Collection) -> Collection | None:
        """Return the folder's collection in the same config folder as `like`, if that was meant to follow a folder."""
        projects, name = os.path.split(os.path.dirname(like.root))
        if projects not in (_real(config, "projects") for config in self.configs):
            return None
        # A variable can give a project's directory any name, and then its transcripts lie there too.
        if not re.match("-|.--", name) and scan(os.path.dirname(like.root), (".jsonl",), deep=False):
            return None
        home = project_root(folder)
        if (moved := self.moved_by(home)) and self.confirmed(home, moved):
            return Collection("claude", moved, Scope.PROJECT, home)
        return Collection("claude", _real(projects, dir_name(home), "memory"), Scope.PROJECT, home)

    def collisions(self, folders: list[str]) -> dict[str, list[str]]:
        """Return the folders that share one memory folder, by its path."""
        named = grouped((folder for folder in folders if not self.moved_by(folder)), dir_name)
        shared = {name: alike for name, alike in named.items() if alike[1:]}
        return {_real(c, "projects", name, "memory"): alike for name, alike in shared.items() for c in self.configs}

    def is_rules(self, root: str) -> bool:
        return any(root == _real(config, "rules") for config in self.configs)


def dashed(path: str) -> str:
    """Return the path with a dash for every UTF-16 unit that is not an ASCII letter or digit."""
    if not path.isascii():
        path = "".join("--" if character > "\uffff" else character for character in _as_read(path))
    return path.encode("ascii", "replace").translate(_DASHES).decode()


def dir_name(path: str) -> str:
    """Return the name of a folder's directory under `projects/`."""
    name = dashed(path)
    if len(name) <= NAME_LIMIT:
        return name
    number = 0
    for unit in memoryview(_as_read(path).encode("utf-16", "surrogatepass")[2:]).cast("H"):
        number = (number * 31 + unit + 2**31) % 2**32 - 2**31
    digits, number = "", abs(number)
    while number:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{name[:NAME_LIMIT]}-{digits or '0'}"


def _as_read(path: str) -> str:
    """Return the path as Claude Code reads it: it composes accents on macOS, and not on Linux."""
    return unicodedata.normalize("NFC", path) if sys.platform == "darwin" else path


def project_setting(folder: str, *keys: str) -> object:
    """Return the value at these nested keys in a project's own settings for Claude Code, or None."""
    for name in ("settings.local.json", "settings.json"):
        value: object = json_file(os.path.join(folder, ".claude", name))
        for key in keys:
            value = json_object(value).get(key)
        if value is not None:
            return value
    return None


def memory_setting(folder: str, name: str) -> str | None:
    """Return the memory folder that a settings file names, if Claude Code accepts it."""
    value = json_file(os.path.join(folder, name)).get("autoMemoryDirectory")
    if not isinstance(value, str) or "\0" in value or not (os.path.isabs(value) or value.startswith("~/")):
        return None
    path = os.path.realpath(os.path.expanduser(value))
    return None if path in (os.path.dirname(path), os.path.realpath(os.path.expanduser("~"))) else path


def _real(*parts: str) -> str:
    return os.path.realpath(os.path.join(*parts))
