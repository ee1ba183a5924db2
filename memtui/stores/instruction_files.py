"""Which files are standing instructions, by the names that the tools declare and by what those files import."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from memtui.config import Settings
from memtui.identity import ids
from memtui.integration import InstructionFiles
from memtui.plan import Plan
from memtui.projects import FOLDER, checkout_of
from memtui.registry import INSTRUCTION_FILES, INSTRUCTION_STORES, PLUGINS, STORES
from memtui.storage.state import State
from memtui.stores.files import is_index, is_inside

PROJECT_NAMES = tuple(dict.fromkeys(name for files in INSTRUCTION_FILES.values() for name in files.project))
TEXT_SUFFIXES = (".md", ".markdown", ".mdc", ".txt")


class Named(NamedTuple):
    """A file that some tool reads under this name."""

    folder: str  # the folder that the name starts from
    header: str  # what it must start with, if it is new
    is_users: bool


def user_names(settings: Settings) -> dict[str, tuple[str, ...]]:
    """Return the names of the user's own files, by the real path of each tool's folder."""
    found: dict[str, tuple[str, ...]] = {}
    for files in INSTRUCTION_FILES.values():
        folders = (files.folder(), *getattr(settings, files.more_folders, ())) if files.folder else ()
        for folder in map(os.path.realpath, folders):
            found[folder] = (*found.get(folder, ()), *files.user)
    return found


def named(path: str) -> Named | None:
    """Return how a tool knows the file at this absolute path, which need not exist. None: no tool does."""
    for files in INSTRUCTION_FILES.values():
        for name in files.user:
            start = folder_of(path, name)
            if start and files.folder and start in (files.folder(), os.path.realpath(files.folder())):
                return Named(start, _header(files, name), True)
    fitting = (
        Named(start, _header(files, name), False)
        for files in INSTRUCTION_FILES.values()
        for name in files.project
        if (start := folder_of(path, name))
    )
    return min(fitting, key=lambda fit: len(fit.folder), default=None)


def folder_of(path: str, name: str) -> str | None:
    """Return the folder from which a declared name leads to this path, or None if it cannot."""
    spelt = path.replace(os.sep, "/")
    start = spelt.rfind("/" + name.partition("*")[0])
    return (path[:start] or os.sep) if start >= 0 and fnmatchcase(spelt[start + 1 :], name) else None


def may_follow(path: str, folders: Iterable[str]) -> bool:
    """Return whether a repository's file is text inside one of these real folders, wherever its symlinks lead."""
    real = os.path.realpath(path)
    is_text = real.endswith(TEXT_SUFFIXES) or os.path.basename(real) in PROJECT_NAMES
    return is_text and ".git" not in real.split(os.sep) and any(is_inside(real, folder) for folder in folders)


def is_instructions(plan: Plan, path: str) -> bool:
    """Return whether a write to this path changes standing instructions, also by way of a symlink or an import.

    The user's own folders of rules do not count where a store keeps memories in them.
    """
    real = plan.followed(path)
    if real in plan.memo(_shown, plan.state):
        return True
    known = named(real)
    if known and (not known.is_users or os.path.dirname(real) == known.folder):
        return True
    return not _is_a_tools_index(plan, real) and _is_imported(plan, os.path.realpath(real))


def changed_instructions(plan: Plan) -> list[str]:
    """Return the instruction files that a plan changes. Only a person may apply such a plan."""
    files = (edit for edit in plan.files if any(side and not side.link for side in (edit.before, edit.after)))
    return [edit.path for edit in files if is_instructions(plan, edit.path)]


def _shown(state: State) -> set[str]:
    """Return the real paths of the files in which a refresh has found instructions, imported ones among them."""
    entries = (entry for store in INSTRUCTION_STORES for entry in ids.where(state, "store = ? AND gone IS NULL", store))
    return set(map(os.path.realpath, {entry.path for entry in entries}))


def _is_a_tools_index(plan: Plan, path: str) -> bool:
    """Return whether it is an agent's memory index, and no note that has such a name in a `[[folders]]` table."""
    if not is_index(path):
        return False
    entries = ids.where(plan.state, "path = ? AND gone IS NULL", path)
    return all(entry.store in STORES or entry.store in PLUGINS for entry in entries)


def _is_imported(plan: Plan, real: str) -> bool:
    """Return whether any instruction file imports it. No refresh need have seen that file, or its latest text."""
    if real in plan.memo(_imported_from_known_places, plan.state):
        return True
    folder, name = os.path.split(real)
    while name:
        if real in plan.memo(_imported_from, folder):
            return True
        folder, name = os.path.split(folder)
    return False


def _imported_from_known_places(state: State) -> set[str]:
    """Return what the user's own instructions import, and those of every project that we know."""
    from memtui.stores.instruction_imports import files_named, imported_by

    places = [(files.folder(), files.user) for files in INSTRUCTION_FILES.values() if files.folder]
    places += [(folder, PROJECT_NAMES) for folder in state.records(FOLDER) if os.path.isdir(folder)]
    return imported_by([*_shown(state), *(path for place in places for path in files_named(*place))])


def _imported_from(folder: str) -> set[str]:
    """Return what a folder's instructions import and, at the top of a checkout, those of its sub-folders."""
    from memtui.stores.instruction_imports import files_named, imported_by, tracked_files_named

    deeper = tracked_files_named(folder, PROJECT_NAMES) if checkout_of(folder) == folder else []
    return imported_by([*files_named(folder, PROJECT_NAMES), *deeper])


def _header(files: InstructionFiles, name: str) -> str:
    return files.rule_header if "*" in name else ""
