"""Serena's store: the memories of each project, and the user's global ones."""

import os
import re
from collections.abc import Iterable
from stat import S_ISDIR
from typing import TYPE_CHECKING, Any

from memtui.config import Settings
from memtui.errors import Unsupported, UsageError
from memtui.file_state import text_in
from memtui.memory import Collection, Fields, Memory, MemoryKind, Scope
from memtui.plan import Plan
from memtui.projects import real_folder
from memtui.stores.files import may_be, name_in, stamp_of
from memtui.stores.markdown_folder.store import MAIN, MarkdownFolderStore

if TYPE_CHECKING:
    from memtui.stores.sections import Section

USUAL = ".serena/memories"
GLOBAL = "global"
GUIDE = "memory_maintenance.md"
PROJECT_FILES = ("project.yml", "project.local.yml")  # a key of the second replaces that of the first
# A word of each name that agents give to the memories which Serena asks for when it first meets a project.
ONBOARDING = {"commands", "completion", "conventions", "overview", "purpose", "stack", "structure", "style"}
NAME_LETTER = r"[A-Za-z0-9_/-]"


class SerenaStore(MarkdownFolderStore):
    """Shows each file as a memory, named by its path.

    Serena's settings say by name which ones agents may see or change.
    """

    name = "serena"
    scopes = (Scope.PROJECT, Scope.USER)
    word_separator = "_"  # a `mem:` link ends at a space

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._home = os.path.abspath(os.path.expanduser(os.environ.get("SERENA_HOME", "").strip() or "~/.serena"))
        self._config = os.path.join(self._home, "serena_config.yml")
        self._global = os.path.join(self._home, "memories", GLOBAL)
        self._projects: dict[str, Collection] = {}  # by root, every project's collection that was found

    def search_paths(self) -> list[str]:
        return [self._global]

    def search_paths_in(self, project: str) -> list[str]:
        return [os.path.join(project, ".serena")]

    def looked_in(self) -> list[str]:
        return [self._global, os.path.join("<each project>", ".serena", "memories")]

    def project_hints(self) -> Iterable[str]:
        return [str(stamp)] if (stamp := stamp_of(self._config)) else []

    def resolve_hints(self, hints: list[str]) -> Iterable[str]:
        from memtui.integrations.serena.settings import listed_projects

        return listed_projects(self._config)

    def collections(self, folders: list[str]) -> list[Collection]:
        found = self.collections_in(folders, USUAL)
        if location := self._location():
            candidates = (self._at(location, folder) for folder in folders)
            moved = [collection for collection in candidates if os.path.isdir(collection.root)]
            moved_homes = {collection.home for collection in moved}
            found = moved + [collection for collection in found if collection.home not in moved_homes]
        if found:  # the home folder is a project once memtui has run there
            users = real_folder(os.path.dirname(self._global))
            found = [collection for collection in found if collection.root != users]
            self._projects = self._projects | {collection.root: collection for collection in found}
        return [*found, self._users()] if may_be(S_ISDIR, self._global) else found

    def collection_named(self, name: str, project: str | None) -> Collection | None:
        if name != MAIN or (project and not (os.path.isabs(project) and os.path.isdir(project))):
            return None
        if project is None:
            return self._users()
        usual, location = self.collection_in(project, os.path.normpath(USUAL)), self._location()
        collection = self._at(location, project) if location else usual
        if not os.path.isdir(os.path.dirname(collection.root)) and os.path.isdir(os.path.dirname(usual.root)):
            collection = usual
        return None if collection.root == real_folder(os.path.dirname(self._global)) else collection

    def watched(self, collection: Collection) -> list[tuple[str, bool]]:
        folders = {os.path.dirname(path) for path in self._settings_files(collection)}
        return [*super().watched(collection), *((folder, False) for folder in folders)]

    def enters(self, collection: Collection, name: str) -> bool:
        return name != GLOBAL or collection.scope == Scope.USER  # Serena would look for those names among the user's

    def rules(self, collection: Collection) -> str:
        return "".join(map(text_in, self._settings_files(collection)))

    def why_read_only(self, collection: Collection, name: str) -> str | None:
        from memtui.integrations.serena.settings import READ_ONLY, is_matched

        is_locked = is_matched(READ_ONLY, _serena_name(collection, name), self._config, self._project_files(collection))
        return f"it matches {READ_ONLY} in Serena's settings." if is_locked else None

    def is_sensitive(self, collection: Collection, name: str) -> bool:
        """Return whether Serena hides this file from agents, or our settings exclude it.

        A user's memory is served in every project, so one project that ignores it is enough.
        """
        from memtui.integrations.serena.settings import IGNORED, is_matched, is_matched_in_any

        own = _serena_name(collection, name)
        is_ignored = is_matched(IGNORED, own, self._config, self._project_files(collection))
        if is_ignored or super().is_sensitive(collection, name):
            return True
        projects = map(self._project_files, self._projects.values())
        return collection.scope == Scope.USER and is_matched_in_any(IGNORED, own, projects)

    def is_form(self, memory: Memory) -> bool:
        return not ONBOARDING.isdisjoint(re.split("[_/-]", memory.name or ""))

    def describe(self, collection: Collection, path: str, section: "Section", mtime: float) -> dict[str, Any]:
        name = name_in(collection, path)
        stem = name.removesuffix(".md")
        fields = super().describe(collection, path, section, mtime) | {"title": stem, "name": stem}
        return fields | {"kind": MemoryKind.DIGEST, "origin": "Serena's own guide"} if name == GUIDE else fields

    def new_path(self, collection: Collection, name: str) -> str:
        """Return the file for a memory of this name. A slash in a name makes a topic, which is a folder."""
        from memtui.stores.markdown_folder.files import file_name

        topic = f"{GLOBAL}/" if collection.scope == Scope.USER else ""
        parts = name.removeprefix("mem:").removeprefix(topic).split("/")
        parts = [file_name(part, self.word_separator) for part in parts if part.strip(". ")]
        if not parts or parts[0] == GLOBAL:
            raise UsageError(f"Serena has no place for the name {name!r}. Its global memories are in the user scope.")
        return os.path.join(collection.root, *parts) + ".md"

    def renamed_path(self, memory: Memory, name: str) -> str:
        return self.new_path(memory.collection, name)

    def create(self, plan: Plan, scope: str, homes: list[str], fields: Fields) -> Memory:
        made = super().create(plan, scope, homes, fields)
        if made.sensitive:
            raise Unsupported(f"Serena would ignore a memory named '{made.name}'. Choose another name.")
        return made

    def repair_links(self, plan: Plan, old: Memory, new: Memory) -> None:
        """Stage the repair of `mem:` links as well.

        A project's memories may link to the user's, but not the other way round.
        """
        from memtui.stores.markdown_folder.links import rewrite_files

        super().repair_links(plan, old, new)
        before, after = (f"mem:{_serena_name(m.collection, name_in(m.collection, m.path))}" for m in (old, new))
        link = re.compile(f"(?<!{NAME_LETTER}){re.escape(before)}(?!{NAME_LETTER}|[^\\W])")
        for collection in (old.collection, *(self._projects.values() if old.scope == Scope.USER else ())):
            if os.path.realpath(collection.root) == collection.root:  # else it is a flagged row
                rewrite_files(plan, self, collection, old, lambda path, text: after.join(link.split(text)))

    def _users(self) -> Collection:
        return Collection(self.name, real_folder(self._global), Scope.USER, None)

    def _location(self) -> str | None:
        """Return the user's own template for a project's data folder, if it is not the usual one."""
        text = text_in(self._config)
        key = "project_serena_folder_location"
        if key not in text or re.search(rf"""(?m)^{key}: *["']?\$projectDir/\.serena["']? *$""", text):
            return None  # the usual case needs no YAML parser
        from memtui.integrations.serena.settings import location

        return location(self._config)

    def _at(self, location: str, project: str) -> Collection:
        is_in_project = location.startswith("$projectDir/") and ".." not in location
        location = location.replace("$projectFolderName", os.path.basename(project))
        if is_in_project:  # the repository may hold a symlink there
            return self.collection_in(real_folder(project), os.path.normpath(f"{location.partition('/')[2]}/memories"))
        folder = location.replace("$projectDir", project)
        return Collection(self.name, real_folder(os.path.join(folder, "memories")), Scope.PROJECT, project)

    def _project_files(self, collection: Collection) -> tuple[str, ...]:
        if not collection.home:
            return ()
        usual = os.path.join(collection.home, ".serena")  # its `memories` may be a symlink
        is_usual = os.path.realpath(os.path.join(usual, "memories")) == collection.root
        return tuple(
            os.path.join(usual if is_usual else os.path.dirname(collection.root), name) for name in PROJECT_FILES
        )

    def _settings_files(self, collection: Collection) -> list[str]:
        projects = [collection] if collection.home else sorted(self._projects.values())
        return [self._config, *(path for project in projects for path in self._project_files(project))]


def _serena_name(collection: Collection, name: str) -> str:
    """Return what Serena calls the file of this name."""
    topic = f"{GLOBAL}/" if collection.scope == Scope.USER else ""
    return topic + name.removesuffix(".md")
