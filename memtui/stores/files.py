"""Cheap looks at a store's files."""

import json
import os
import stat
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
        try:
            entries = os.scandir(folder)
        except (FileNotFoundError, NotADirectoryError):
            continue
        with entries:
            for entry in entries:
                try:
                    status = entry.stat()
                except OSError:  # gone since the listing, or a broken symlink
                    continue
                if stat.S_ISREG(status.st_mode):
                    if entry.name.endswith(suffixes) and entry.name[:2] != "._":  # macOS's resource forks
                        stamps[entry.path] = status.st_ctime_ns, status.st_mtime_ns, status.st_size
                elif deep and stat.S_ISDIR(status.st_mode) and not entry.name.startswith("."):
                    real = os.path.realpath(entry.path)
                    # A symlink into the store, or to a folder above it, would show its files twice.
                    if real not in entered and not (entry.is_symlink() and _nested(real, root)):
                        entered.add(real)
                        folders.append(entry.path)
    return stamps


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
