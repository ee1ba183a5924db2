"""HarnMem's own settings: `config.json` in its folder, and `.harnmem.json` in a project.

They govern only its records. A project's file may lie in a repository, so it can switch things off but never on, and
cannot move the store.
"""

import os
from contextlib import suppress
from typing import Any, NamedTuple

from memtui.errors import EXPECTED
from memtui.file_state import read_file
from memtui.stores.files import json_object
from memtui.text import decode

USER_FILE, PROJECT_FILE = "config.json", ".harnmem.json"
BYTES_PER_TOKEN = 4.2  # as HarnMem counts text that is not Chinese, Japanese or Korean
MAX_BODY_BYTES = 65_536
NO = ("", "0", "false", "no", "off")


class Config(NamedTuple):
    """The settings that apply in one project."""

    enabled: bool = True
    read_only: bool = False
    inject: bool = True
    auto_extract: bool = True
    inject_bytes: int | None = None  # None where no file sets the limit
    hot_entries: int | None = None
    max_pinned: int | None = None
    max_body_bytes: int = MAX_BODY_BYTES


def store_root() -> str:
    """Return the folder of the store: `HARNMEM_HOME`, else `home` in the user's file, else the usual one."""
    chosen = os.environ.get("HARNMEM_HOME") or _home_in(_values(_user_file())) or _user_folder()
    return os.path.realpath(os.path.expanduser(chosen))


def config_for(project: str | None) -> Config:
    """Return what the two files say for a project, or with None what the user's file says."""
    files = [_values(path) for path in _files(project)]

    def switched(to: bool, *keys: str) -> bool:
        values = (_at(file, key) for file in files for key in keys)
        return any((str(value).strip().lower() not in NO) is to for value in values if value is not None)

    def number(*keys: str) -> int | None:
        values = (_whole_number(_at(file, key)) for file in reversed(files) for key in keys)
        return next((value for value in values if value is not None), None)

    tokens = number("maxInjectTokens", "budget.injectTokens")
    return Config(
        enabled=not switched(False, "enabled"),
        read_only=switched(True, "readOnly"),
        inject=not switched(False, "inject"),
        auto_extract=not switched(False, "autoExtract", "write.autoExtract"),
        inject_bytes=None if tokens is None else int(tokens * BYTES_PER_TOKEN),
        hot_entries=number("budget.hotEntries"),
        max_pinned=number("budget.maxPinned"),
        max_body_bytes=number("governance.maxBodyBytes") or MAX_BODY_BYTES,
    )


def why_closed(project: str | None) -> str | None:
    """Return why no agent and no background run may change HarnMem's records in a project, or None."""
    config = config_for(project)
    if config.enabled and not config.read_only:
        return None
    state = "read-only" if config.enabled else "switched off"
    return f"HarnMem is {state} for agents, by its {USER_FILE} or the project's {PROJECT_FILE}."


def remarks(project: str) -> list[str]:
    """Return a sentence for each thing in the files that a user would otherwise wonder at."""
    said = []
    for path in _files(project):
        try:
            home = _home_in(_parsed(path))
        except (*EXPECTED, ValueError, RecursionError):
            said.append(f"{path} is not valid JSON, so it is ignored.")
            continue
        if home and path != _user_file() and os.path.realpath(home) != store_root():
            said.append(f"{path} names another folder for the store. To use it, set HARNMEM_HOME to {home}.")
    return [*said, *filter(None, [why_closed(project)])]


def _user_folder() -> str:
    return os.path.expanduser(os.environ.get("HARNMEM_HOME") or "~/.harnmem")


def _user_file() -> str:
    return os.path.join(_user_folder(), USER_FILE)


def _files(project: str | None) -> list[str]:
    """Return their paths, the weakest first."""
    return [_user_file(), os.path.join(project, PROJECT_FILE)] if project and os.path.isabs(project) else [_user_file()]


def _values(path: str) -> dict[str, Any]:
    """Return a file's settings. Like HarnMem, this takes a malformed file for an empty one."""
    with suppress(*EXPECTED, ValueError, RecursionError):
        return _parsed(path)
    return {}


def _parsed(path: str) -> dict[str, Any]:
    file = read_file(path) if os.path.isfile(path) else None
    if file is None:
        return {}
    from memtui.install import jsonc  # some of HarnMem's adapters allow comments

    return json_object(jsonc.loads(decode(file.data)))


def _home_in(values: dict[str, Any]) -> str | None:
    """Return the folder that the settings name for the store, or None.

    A relative path counts for nothing, since it would follow the folder that a command runs in.
    """
    home = values.get("home")
    if not isinstance(home, str) or not home.isprintable():
        return None
    path = os.path.expanduser(home.strip())
    return path if os.path.isabs(path) else None


def _at(values: dict[str, Any], dotted: str) -> object:
    section, _, key = dotted.rpartition(".")
    return (json_object(values.get(section)) if section else values).get(key)


def _whole_number(value: object) -> int | None:
    with suppress(ValueError, OverflowError):
        number = int(float(str(value)))
        return number if 0 <= number < 2**31 else None
    return None
