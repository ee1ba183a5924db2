"""Cheap looks at a store's files."""

import json
import os
import stat
import sys
from contextlib import ExitStack, suppress
from typing import Any

Stamp = tuple[int, int, int]  # ctime, mtime and size: a change to any means "read it again"


def stamp_of(path: str) -> Stamp | None:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size


def scan(root: str, suffixes: tuple[str, ...] = (".md",), *, deep: bool = True) -> dict[str, Stamp]:
    """The regular files under a folder, by path. Dot folders are left out, and no folder is entered twice."""
    stamps: dict[str, Stamp] = {}
    folders, entered = [root], {root}
    for folder in folders:
        prefix = os.path.join(folder, "")
        for name, status in listed(folder):
            if stat.S_ISREG(status.st_mode):
                if name.endswith(suffixes) and name[:2] != "._":  # macOS's resource forks
                    stamps[prefix + name] = status.st_ctime_ns, status.st_mtime_ns, status.st_size
            elif deep and stat.S_ISDIR(status.st_mode) and not name.startswith("."):
                real = os.path.realpath(path := prefix + name)
                # A symlink into the store, or to a folder above it, would show its files twice.
                if real not in entered and not (os.path.islink(path) and _nested(real, root)):
                    entered.add(real)
                    folders.append(path)
    return stamps


def listed(folder: str, *, follow_symlinks: bool = True) -> list[tuple[str, os.stat_result]]:
    """Through a descriptor where the platform allows, so that each stat need not walk the whole path again."""
    found = []
    with ExitStack() as opened, suppress(FileNotFoundError, NotADirectoryError):
        source: str | int = folder
        if sys.platform != "win32":
            source = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            opened.callback(os.close, source)
        for entry in opened.enter_context(os.scandir(source)):
            try:
                found.append((entry.name, entry.stat(follow_symlinks=follow_symlinks)))
            except OSError:  # gone since the listing, or a broken symlink
                continue
    return found


def subfolders(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.path for entry in entries if entry.is_dir())
    except (FileNotFoundError, NotADirectoryError):
        return []


def json_file(path: str) -> dict[str, Any]:
    """Another program's JSON object; empty when the file is missing or that program could not read it either."""
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return json_object(json.load(file))
    except (OSError, ValueError, RecursionError):
        pass
    return {}


def json_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def is_inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def _nested(a: str, b: str) -> bool:
    return is_inside(a, b) or is_inside(b, a)
