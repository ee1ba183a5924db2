"""The memory tool of Copilot in VS Code: one folder of files for the user, and one for each workspace."""

import os
import sys
from stat import S_ISDIR

from memtui.config import Settings
from memtui.memory import Collection, Scope
from memtui.projects import real_folder
from memtui.stores.archive import AnyFileArchive
from memtui.stores.files import may_be, subfolders
from memtui.stores.markdown_folder.store import MAIN, MarkdownFolderStore

# VS Code writes the extension's name in lower case for the user, and as published for a workspace.
USERS, WORKSPACES = "github.copilot-chat", "GitHub.copilot-chat"


class CopilotStore(MarkdownFolderStore):
    """Shows the memory tool's files in each edition of VS Code."""

    name = "copilot"
    scopes = (Scope.PROJECT, Scope.USER)
    suffixes = ("",)  # the model picks any name
    word_separator = "-"
    archive_type = AnyFileArchive

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._editions = _user_folders()

    def search_paths(self) -> list[str]:
        return [os.path.join(folder, "workspaceStorage") for folder in self._installed().values()]

    def looked_in(self) -> list[str]:
        return list(self._editions.values())

    def collections(self, folders: list[str]) -> list[Collection]:
        found = []
        for user_folder in self._installed().values():
            own = self._users(user_folder)
            if may_be(S_ISDIR, own.root):
                found.append(own)
            blocked: list[str] = []
            for workspace in subfolders(os.path.join(user_folder, "workspaceStorage"), blocked):
                if may_be(S_ISDIR, _memories(workspace, WORKSPACES, "repo")):
                    found.append(self._workspaces(workspace))
            # Each folder that cannot be listed becomes a flagged row.
            found += [Collection(self.name, real_folder(folder), Scope.USER, None) for folder in blocked]
        return found

    def enters(self, collection: Collection, name: str) -> bool:
        return False

    def portable_name(self, collection: Collection) -> str | None:
        """Return a collection's name for sync.

        The user's memory goes by the edition. A project's is one, whichever edition has opened it.
        """
        if collection.scope == Scope.PROJECT:
            return MAIN
        return next(
            (name for name, folder in self._editions.items() if self._users(folder).root == collection.root), None
        )

    def collection_named(self, name: str, project: str | None) -> Collection | None:
        """Return the collection of this name for sync, or None.

        A project has a place only once VS Code has opened it. Of several, the one that was used last counts.
        """
        from memtui.integrations.copilot.workspaces import home_of, last_used

        installed = self._installed()
        if project is None:
            return self._users(installed[name]) if name in installed else None
        workspaces = (path for place in self.search_paths() for path in subfolders(place))
        own = [path for path in workspaces if home_of(path) == project] if name == MAIN else []
        return self._workspaces(max(own, key=last_used)) if own else None

    def new_collection(self, project: str | None) -> Collection | None:
        return self.collection_named(MAIN if project else next(iter(self._installed()), ""), project)

    def _installed(self) -> dict[str, str]:
        return {name: folder for name, folder in self._editions.items() if may_be(S_ISDIR, folder)}

    def _users(self, user_folder: str) -> Collection:
        root = real_folder(_memories(os.path.join(user_folder, "globalStorage"), USERS))
        return Collection(self.name, root, Scope.USER, None)

    def _workspaces(self, workspace: str) -> Collection:
        from memtui.integrations.copilot.workspaces import home_of

        root = real_folder(_memories(workspace, WORKSPACES, "repo"))
        return Collection(self.name, root, Scope.PROJECT, home_of(workspace))


def _user_folders() -> dict[str, str]:
    """Return VS Code's folder of user data, by edition."""
    home = os.path.expanduser("~")
    if sys.platform == "win32":
        base = os.environ.get("APPDATA") or os.path.join(home, "AppData", "Roaming")
    elif sys.platform == "darwin":
        base = os.path.join(home, "Library", "Application Support")
    else:
        chosen = os.environ.get("XDG_CONFIG_HOME", "")
        base = chosen if os.path.isabs(chosen) else os.path.join(home, ".config")
    return {
        MAIN: os.path.join(base, "Code", "User"),
        "insiders": os.path.join(base, "Code - Insiders", "User"),
        "server": os.path.join(home, ".vscode-server", "data", "User"),
        "server-insiders": os.path.join(home, ".vscode-server-insiders", "data", "User"),
    }


def _memories(storage: str, usual: str, *below: str) -> str:
    """Return the memory tool's folder in a storage folder, however the extension's name is spelt there."""
    names = (usual, USERS if usual == WORKSPACES else WORKSPACES)
    extension = next((name for name in names if os.access(storage + os.sep + name, os.F_OK)), usual)
    return os.sep.join((storage, extension, "memory-tool", "memories", *below))
