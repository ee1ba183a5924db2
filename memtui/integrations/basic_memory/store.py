"""basic-memory's store. We call its projects notebooks, since they are no repositories."""

import os
import re
from collections.abc import Callable
from stat import S_ISDIR

from memtui.config import Settings
from memtui.file_state import text_in
from memtui.memory import Collection, Fields, Memory, Scope, short_id
from memtui.plan import Plan
from memtui.projects import project_root, real_folder
from memtui.stores.files import Stamp, is_inside, json_file, json_object, may_be
from memtui.stores.markdown_folder.store import MarkdownFolderStore, enclosing_project, lies_in_repository


class BasicMemoryStore(MarkdownFolderStore):
    """Shows each local notebook as a collection, and each note as a memory."""

    name = "basic-memory"
    scopes = (Scope.PROJECT, Scope.USER)
    reads_headers = True
    links_by_title = True
    header_fields = ("name", "type", "tags")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        shared = os.environ.get("XDG_CONFIG_HOME")
        usual = os.path.join(shared, "basic-memory") if shared else "~/.basic-memory"
        self._folder = os.path.abspath(os.path.expanduser(os.environ.get("BASIC_MEMORY_CONFIG_DIR") or usual))
        self._config = os.path.join(self._folder, "config.json")
        self._ignores: dict[str, Callable[[str], object]] = {}  # by root, as of its last scan

    def search_paths(self) -> list[str]:
        return [self._folder]

    def looked_in(self) -> list[str]:
        return [self._config]

    def collections(self, folders: list[str]) -> list[Collection]:
        return [collection for collection in self._notebooks().values() if may_be(S_ISDIR, collection.root)]

    def portable_name(self, collection: Collection) -> str | None:
        names = (name for name, notebook in self._notebooks().items() if notebook.root == collection.root)
        return next(names, None) if _travels(collection) else None

    def collection_named(self, name: str, project: str | None) -> Collection | None:
        collection = self._notebooks().get(name)
        return collection if collection and _project_of(collection) == project and _travels(collection) else None

    def new_collection(self, project: str | None) -> Collection | None:
        return next((notebook for notebook in self._notebooks().values() if _project_of(notebook) == project), None)

    def live_sources(self, collection: Collection) -> dict[str, Stamp]:
        self._ignores[collection.root] = self._read_ignores(collection)
        return super().live_sources(collection)

    def shows(self, collection: Collection, name: str) -> bool:
        if collection.root not in self._ignores:
            self._ignores[collection.root] = self._read_ignores(collection)
        return not self._ignores[collection.root](name)

    def enters(self, collection: Collection, name: str) -> bool:
        return self.shows(collection, name)

    def create(self, plan: Plan, scope: str, homes: list[str], fields: Fields) -> Memory:
        """Stage a new note. basic-memory adds the permalink when it takes the file in."""
        return super().create(plan, scope, homes, fields._replace(type=fields.type or "note"))

    def _read_ignores(self, collection: Collection) -> Callable[[str], object]:
        from memtui.integrations.basic_memory.ignores import matcher

        return matcher(
            text_in(os.path.join(self._folder, ".bmignore")), text_in(os.path.join(collection.root, ".gitignore"))
        )

    def _notebooks(self) -> dict[str, Collection]:
        """Return the local ones by their portable names, the default first. Not one that another store shows."""
        if not os.access(self._config, os.F_OK):
            return {}
        config, found = json_file(self._config), {}
        projects, modes = (json_object(config.get(key)) for key in ("projects", "project_modes"))
        if not projects:
            projects = {"main": os.environ.get("BASIC_MEMORY_HOME") or "~/basic-memory"}
        for name in sorted(projects, key=lambda name: name != config.get("default_project")):
            entry = {"path": projects[name]} if isinstance(projects[name], str) else json_object(projects[name])
            path = os.path.expanduser(str(entry.get("path")))
            if "cloud" in (entry.get("mode"), modes.get(name)) or "\0" in path or not os.path.isabs(path):
                continue
            root = real_folder(path)
            project = enclosing_project(root)
            if not any(is_inside(root, other.root) for other in self.other_collections):
                scope = Scope.PROJECT if project else Scope.USER
                portable = re.sub(r"\W+", "-", name)
                found[f"{portable}-{short_id(name)}" if portable in found else portable] = Collection(
                    self.name, root, scope, project
                )
        roots = {collection.root for collection in found.values()}
        nested = {root for root in roots if any(is_inside(root, other) for other in roots - {root})}
        return {name: notebook for name, notebook in found.items() if notebook.root not in nested}


def _project_of(collection: Collection) -> str | None:
    return collection.home and project_root(collection.home)


def _travels(collection: Collection) -> bool:
    """Return whether sync may carry a notebook.

    Not a notebook that is a repository of its own. Of one in a project, sync takes only the archive.
    """
    return bool(collection.home) or not lies_in_repository(collection.root)
