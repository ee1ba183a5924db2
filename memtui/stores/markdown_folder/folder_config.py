"""The `[[folders]]` tables of config.toml, and the checks on them."""

import os
import re
from collections.abc import Mapping
from itertools import permutations
from typing import Any, NamedTuple

from memtui.config import Settings, own_folders
from memtui.errors import UsageError
from memtui.memory import Scope
from memtui.projects import real_folder
from memtui.registry import INTEGRATIONS, PLUGINS
from memtui.stores.files import is_inside
from memtui.stores.markdown_folder.store import Unit, enclosing_project

KINDS = {str: "text", list: "a list of texts", bool: "true or false"}
KEYS = {
    **dict.fromkeys(("name", "path", "scope", "project", "unit"), str),
    **dict.fromkeys(("include", "exclude"), list),
    **dict.fromkeys(("front_matter", "read_only", "sensitive", "sync"), bool),
}
CHOICES = {"scope": (Scope.USER, Scope.PROJECT), "unit": tuple(Unit)}
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


class FolderTable(NamedTuple):
    """One table, with real paths and its defaults filled in."""

    name: str
    path: str
    project: str | None  # None: the user scope
    unit: str = Unit.FILE
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    front_matter: bool = False
    read_only: bool = False
    sensitive: bool = False
    sync: bool | None = None  # None: unless a repository carries it


def checked_tables(settings: Settings) -> list[FolderTable]:
    """Return the tables. Raises UsageError, which names the table and what is wrong with it."""
    tables = []
    for number, raw in enumerate(settings.folders, 1):
        try:
            tables.append(_table(raw))
        except UsageError as error:
            called = f"'{raw['name']}'" if isinstance(raw.get("name"), str) else f"number {number}"
            raise UsageError(f"The [[folders]] table {called} in {own_folders().config_file} {error}") from None
    for one, other in permutations(tables, 2):
        both = f"[[folders]] tables in {own_folders().config_file}"
        if one.name == other.name:
            raise UsageError(f"Two {both} have the name '{one.name}'.")
        if reaches(other.path, one.path):
            raise UsageError(f"Two {both} overlap: '{other.name}' shows {one.path}, the folder of '{one.name}', too.")
    return tables


def reaches(root: str, path: str) -> bool:
    """Return whether a walk from a folder, which enters no dot folder, comes to this path."""
    return is_inside(path, root) and os.sep + "." not in path[len(root.rstrip(os.sep)) :]


def _table(raw: Mapping[str, Any]) -> FolderTable:
    _check_keys(raw)
    name, path = raw["name"], _absolute(raw, "path")
    if not NAME.fullmatch(name):
        raise UsageError("needs a name of at most 40 lower-case letters, digits, dashes and underscores.")
    if name in INTEGRATIONS or name in PLUGINS:
        raise UsageError("has a name that is taken by a tool that memtui knows. Choose another.")
    if os.path.isfile(path):
        raise UsageError(f"names a file, {path}. Give its folder as 'path', and its name in 'include'.")
    if is_inside(real_folder("~"), path):
        raise UsageError("names your whole home folder. Give the folder that holds the notes.")
    for own in map(real_folder, own_folders()[1:]):
        if reaches(path, own) or is_inside(path, own):
            raise UsageError(f"overlaps memtui's own folder {own}.")
    for key in ("read_only", "sensitive"):
        if raw.get(key) and raw.get("sync"):
            raise UsageError(f"cannot have both '{key} = true' and 'sync = true'.")
    options = {key: value for key, value in raw.items() if key in FolderTable._field_defaults}
    options |= {key: tuple(raw.get(key, ())) for key in ("include", "exclude")}
    return FolderTable(name, path, _project(raw, path), **options)


def _check_keys(raw: Mapping[str, Any]) -> None:
    for key, value in raw.items():
        if key not in KEYS:
            raise UsageError(f"has the unknown key '{key}'. The keys are: {', '.join(KEYS)}.")
        items = value if isinstance(value, list) else ()
        if type(value) is not KEYS[key] or not all(isinstance(item, str) for item in items):
            raise UsageError(f"needs {KINDS[KEYS[key]]} for '{key}', not {value!r}.")
        if value not in CHOICES.get(key, [value]):
            raise UsageError(f"takes {' or '.join(CHOICES[key])} for '{key}', not {value!r}.")
        if outside := [item for item in items if item.startswith(("~", "../")) or not item.strip("/")]:
            raise UsageError(f"needs patterns within its folder for '{key}', not {outside[0]!r}.")
    for key in ("name", "path"):
        if key not in raw:
            raise UsageError(f"has no '{key}'.")


def _absolute(raw: Mapping[str, Any], key: str) -> str:
    if "\0" in raw[key] or not os.path.isabs(os.path.expanduser(raw[key])):
        raise UsageError(f"needs a '{key}' that is absolute or starts with ~, not the relative path {raw[key]!r}.")
    return real_folder(raw[key])


def _project(raw: Mapping[str, Any], path: str) -> str | None:
    if raw.get("scope") == Scope.USER:
        if "project" in raw:
            raise UsageError("has both a 'project' and the user scope. Remove one of them.")
        return None
    project = _absolute(raw, "project") if "project" in raw else enclosing_project(path)
    if project is None and "scope" in raw:
        raise UsageError("has the project scope, but lies in no repository. Give the project's folder as 'project'.")
    return project
