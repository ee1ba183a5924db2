"""A shelf is one of basic-memory's projects, which we call notebooks, since they are no repositories."""

import os
import re
from collections.abc import Callable
from stat import S_ISDIR

from memtui.config import Settings
from memtui.file_state import text_in
from memtui.memory import Fields, Memory, Shelf
from memtui.plan import Plan
from memtui.projects import project_root, real_folder
from memtui.stores.files import Stamp, is_inside, json_file, json_object, may_be
from memtui.stores.markdown_folder.store import MarkdownFolderStore, enclosing_project, lies_in_repository


class BasicMemoryStore(MarkdownFolderStore):
    name = "basic-memory"
    scopes = ("project", "user")
    reads_headers = True
    header_fields = ("name", "type", "tags")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        shared = os.environ.get("XDG_CONFIG_HOME")
        usual = os.path.join(shared, "basic-memory") if shared else "~/.basic-memory"
        self._folder = os.path.abspath(os.path.expanduser(os.environ.get("BASIC_MEMORY_CONFIG_DIR") or usual))
        self._config = os.path.join(self._folder, "config.json")
        self._ignores: dict[str, Callable[[str], object]] = {}  # by root, as of its last scan

    def places(self) -> list[str]:
        return [self._folder]

    def looked_in(self) -> list[str]:
        return [self._config]

    def shelves(self, folders: list[str]) -> list[Shelf]:
        return [shelf for shelf in self._notebooks().values() if may_be(S_ISDIR, shelf.root)]

    def portable_name(self, shelf: Shelf) -> str | None:
        names = (name for name, notebook in self._notebooks().items() if notebook.root == shelf.root)
        return next(names, None) if _travels(shelf) else None

    def shelf_named(self, name: str, project: str | None) -> Shelf | None:
        shelf = self._notebooks().get(name)
        return shelf if shelf and _project_of(shelf) == project and _travels(shelf) else None

    def new_shelf(self, project: str | None) -> Shelf | None:
        return next((shelf for shelf in self._notebooks().values() if _project_of(shelf) == project), None)

    def live_sources(self, shelf: Shelf) -> dict[str, Stamp]:
        self._ignores[shelf.root] = self._read_ignores(shelf)
        return super().live_sources(shelf)

    def shows(self, shelf: Shelf, name: str) -> bool:
        if shelf.root not in self._ignores:
            self._ignores[shelf.root] = self._read_ignores(shelf)
        return not self._ignores[shelf.root](name)

    def enters(self, shelf: Shelf, name: str) -> bool:
        return self.shows(shelf, name)

    def create(self, plan: Plan, scope: str, homes: list[str], fields: Fields) -> Memory:
        """basic-memory adds the permalink when it takes the file in."""
        return super().create(plan, scope, homes, fields._replace(type=fields.type or "note"))

    def _read_ignores(self, shelf: Shelf) -> Callable[[str], object]:
        from memtui.integrations.basic_memory.ignores import matcher

        return matcher(
            text_in(os.path.join(self._folder, ".bmignore")), text_in(os.path.join(shelf.root, ".gitignore"))
        )

    def _notebooks(self) -> dict[str, Shelf]:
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
            if not any(is_inside(root, other.root) for other in self.other_shelves):
                found[re.sub(r"\W+", "-", name)] = Shelf(self.name, root, "project" if project else "user", project)
        roots = {shelf.root for shelf in found.values()}
        return {n: s for n, s in found.items() if not any(is_inside(s.root, root) for root in roots - {s.root})}


def _project_of(shelf: Shelf) -> str | None:
    return shelf.home and project_root(shelf.home)


def _travels(shelf: Shelf) -> bool:
    """Not a notebook that is a repository of its own. Of one in a project, sync takes only the archive."""
    return bool(shelf.home) or not lies_in_repository(shelf.root)
