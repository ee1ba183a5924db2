"""Where Gemini CLI keeps the files of each launch folder: in a project directory, `tmp/ID`."""

import os
import re
import sys

from memtui.file_state import text_in
from memtui.integrations.gemini import FOLDER
from memtui.memory import short_id
from memtui.stores.files import json_file, json_object, subfolders

MARKER = ".project_root"
CONTEXT_FILE = "GEMINI.md"  # among the memory, it is the index's earlier name


def temp_folders() -> list[str]:
    """Return the folders that hold project directories. Under the macOS sandbox, it uses the second."""
    sandboxed = [os.path.join(os.path.dirname(FOLDER()), ".cache", ".gemini")] if sys.platform == "darwin" else []
    return [os.path.join(folder, "tmp") for folder in (FOLDER(), *sandboxed)]


def project_dirs(blocked: list[str] | None = None) -> list[str]:
    """Return the project directories. A folder that cannot be listed is added to `blocked`."""
    return [directory for folder in temp_folders() for directory in subfolders(folder, blocked)]


def launch_folder(directory: str) -> str | None:
    """Return the folder that a project directory stands for. Its marker outranks the registry."""
    if marked := _marked(directory):
        return marked
    listed = _registry(os.path.dirname(directory)).items()
    return next((folder for folder, name in listed if name == os.path.basename(directory)), None)


def memory_of(directory: str) -> str:
    """Return the real path of a project directory's memory folder."""
    return os.path.realpath(os.path.join(directory, "memory"))


def user_file() -> str:
    """Return the file that holds both the user's instructions and its memory for all projects."""
    return os.path.join(FOLDER(), CONTEXT_FILE)


class Directories:
    """Finds the project directory that Gemini CLI will use in a folder, in the order in which it looks itself."""

    def __init__(self) -> None:
        self._temp = temp_folders()[0]
        self._listed = _registry(self._temp)
        self._marked = {marked: found for found in reversed(project_dirs()) if (marked := _marked(found))}

    def of(self, folder: str) -> str:
        """Return a folder's directory, which need not exist."""
        folder = os.path.normcase(folder)
        if name := self._listed.get(folder):
            directory = os.path.join(self._temp, name)
            if _marked(directory) in (None, folder):
                return directory
        # It adopts any directory with the right marker, and never makes up a name like this for another folder.
        words = re.sub("[^a-z0-9]+", "-", os.path.basename(folder).lower())[:60].strip("-")
        return self._marked.get(folder) or os.path.join(self._temp, f"{words or 'project'}-{short_id(folder)}")

    def awaits_migration(self, folder: str) -> bool:
        """Return whether an old version's files are still to be moved, which it does only into an empty directory."""
        import hashlib

        old = os.path.join(self._temp, hashlib.sha256(os.fsencode(folder)).hexdigest())
        return os.path.isdir(old) and not os.path.isdir(self.of(folder))


def _marked(directory: str) -> str | None:
    folder = text_in(os.path.join(directory, MARKER)).strip()
    return os.path.normcase(folder) if _is_path(folder) else None


def _registry(temp: str) -> dict[str, str]:
    """Return the names of project directories by launch folder."""
    listed = json_object(json_file(os.path.join(os.path.dirname(temp), "projects.json")).get("projects"))
    names = ((folder, name) for folder, name in listed.items() if isinstance(name, str))
    return {folder: name for folder, name in names if _is_path(folder) and re.fullmatch("[a-z0-9-]+", name)}


def _is_path(folder: str) -> bool:
    return os.path.isabs(folder) and "\0" not in folder
