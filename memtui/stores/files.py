"""Cheap ways to list a store's files, tell whether they changed, and classify their paths."""

import json
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from operator import attrgetter
from os.path import dirname
from stat import S_ISDIR
from typing import Any

from memtui.file_state import MAX_FILE_BYTES
from memtui.memory import Collection

Stamp = tuple[int, int, int]  # ctime, mtime and size: a change to any means "read it again"
BLOCKED = (0, 0, 0)  # the stamp of what we are not allowed to read
INDEX = "MEMORY.md"  # the list of a folder's memories, which its agent loads
PARKED = "MEMORY-archive.md"  # the second index, which takes the lines that do not fit in the first
STAMP_SHIFTS = 999_983  # nanoseconds: a prime just under a millisecond, by which a stamp can carry a checksum
SECOND_NS = 1_000_000_000
COARSE_TICK_NS, FINE_TICK_NS = 2 * SECOND_NS, 20_000_000  # the steps in which file systems keep time
_stamp = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size")


def _windows_stamp(path: str) -> Stamp:
    """Return a file's stamp on Windows. There st_ctime is when a file was made, so the mtime stands in for it.

    Undo and link repairs keep the mtime but replace the file, so its number moves that time by under a millisecond.
    """
    status = os.stat(path)  # a folder's listing gives no numbers
    return status.st_mtime_ns - status.st_ino % STAMP_SHIFTS, status.st_mtime_ns, status.st_size


def stamp_of(path: str) -> Stamp | None:
    """Return a path's stamp: None if it is missing, and BLOCKED if we may not look."""
    try:
        return _windows_stamp(path) if sys.platform == "win32" else _stamp(os.stat(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except PermissionError:
        return BLOCKED


def is_unsettled(stamp: Stamp, now: int) -> bool:
    """Return whether it changed so recently that a second write could still get the same stamp."""
    tick = COARSE_TICK_NS if stamp[1] % SECOND_NS == 0 else FINE_TICK_NS
    return abs(now - stamp[0]) < tick


def may_be(is_kind: Callable[[int], bool], path: str) -> bool:
    """Return whether the path is of a kind such as `S_ISDIR`, or we are not allowed to tell."""
    try:
        return is_kind(os.stat(path).st_mode)
    except OSError as error:
        return isinstance(error, PermissionError)


def scan(
    root: str,
    suffixes: tuple[str, ...] = (".md",),
    *,
    deep: bool = True,
    symlinks: bool = True,
    faults: bool = False,
    dots: bool = False,
    enters: Callable[[str], bool] | None = None,
    follows: Callable[[str], bool] | None = None,
) -> dict[str, Stamp]:
    """Return the stamps of the regular files under a folder, by path.

    Dot folders need `dots`, and no folder is entered twice.

    What is out of reach is left out too or, with `faults`, has the stamp BLOCKED, so that reading it says why.
    `enters` is asked about each sub-folder, and `follows` about each symlink.
    Every command runs this on every collection, so each call in it counts.
    """
    stamps: dict[str, Stamp] = {}
    folders, entered = [root], {root}
    for folder in folders:
        prefix = folder if folder.endswith(os.sep) else folder + os.sep
        source: str | int = folder
        try:
            if sys.platform != "win32":  # through a descriptor, a stat need not walk the whole path again
                source = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            for entry in os.scandir(source):
                name = entry.name
                try:
                    if follows and entry.is_symlink() and not follows(prefix + name):
                        continue
                    if entry.is_file(follow_symlinks=symlinks):
                        if name.endswith(suffixes) and name[:2] != "._":  # macOS's resource forks
                            path = prefix + name
                            stamps[path] = _windows_stamp(path) if sys.platform == "win32" else _stamp(entry.stat())
                    elif deep and (dots or name[0] != ".") and entry.is_dir(follow_symlinks=symlinks):
                        if enters and not enters(prefix + name):
                            continue
                        real = os.path.realpath(prefix + name)
                        # A symlink into the store, or to a folder above it, would show its files twice.
                        if real not in entered and not (entry.is_symlink() and _nested(real, root)):
                            entered.add(real)
                            folders.append(prefix + name)
                except PermissionError:  # its folder can be listed but not entered, or a symlink leads into such a one
                    if faults and name[0] != "." and (name.endswith(suffixes) or deep):
                        stamps[prefix + name] = BLOCKED
                except OSError:  # gone since the listing, or a loop of symlinks
                    continue
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            if faults:
                stamps[folder] = BLOCKED
        finally:
            if isinstance(source, int):
                os.close(source)
    return stamps


def readable_files(stamps: dict[str, Stamp]) -> list[str]:
    """Return the files that we may read, and that are within the limit for a memory file."""
    small = (path for path, stamp in stamps.items() if stamp != BLOCKED and stamp[2] <= MAX_FILE_BYTES)
    return [path for path in small if os.access(path, os.R_OK)]


def symlink_targets(paths: Iterable[str]) -> dict[str, str]:
    """Return the real path of each file that is a symlink, or lies behind one."""
    real_folder = cache(os.path.realpath)
    linked = (path for path in paths if os.path.islink(path) or real_folder(dirname(path)) != dirname(path))
    return {path: os.path.realpath(path) for path in linked}


def inherit_owner(new: str, replaced: str = "") -> None:
    """Give a new entry the owner and group of the file that it replaces or, for root, those of its folder."""
    if sys.platform != "win32":
        is_root, replaces = os.geteuid() == 0, os.path.lexists(replaced)
        if is_root or replaces:
            with suppress(OSError):  # some file systems have no owners, and a user can only give their own groups
                model = os.lstat(replaced) if replaces else os.stat(dirname(new))
                os.lchown(new, model.st_uid if is_root else -1, model.st_gid)


def subfolders(folder: str, blocked: list[str] | None = None) -> list[str]:
    """Return the folders in a folder. One that cannot be listed has none, and is added to `blocked`."""
    try:
        with os.scandir(folder) as entries:
            return sorted(e.path for e in entries if (may_be(S_ISDIR, e.path) if e.is_symlink() else e.is_dir()))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError:
        if blocked is not None:
            blocked.append(folder)
        return []


def json_file(path: str) -> dict[str, Any]:
    """Return another program's JSON object.

    It is empty when the file is missing or that program could not read it either.
    """
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return json_object(json.load(file))
    except (OSError, ValueError, RecursionError):
        pass
    return {}


def json_object(value: object) -> dict[str, Any]:
    """Return the value if it is a JSON object, else an empty one."""
    return value if isinstance(value, dict) else {}


def is_inside(path: str, folder: str) -> bool:
    """Return whether a path is the folder or lies below it, going by their spelling alone."""
    return (path + os.sep).startswith(folder.removesuffix(os.sep) + os.sep)


def lies_in_any(path: str, folders: Iterable[str]) -> bool:
    """Return whether a file, or the symlink of that name, really lies in one of these real folders."""
    paths = {os.path.realpath(path), os.path.join(os.path.realpath(dirname(path)), os.path.basename(path))}
    return any(is_inside(each, folder) for folder in folders for each in paths)


def is_index(path: str) -> bool:
    """Return whether the file is MEMORY.md, or a second index such as MEMORY-archive.md."""
    return "MEMORY" in path and os.path.basename(path).startswith(("MEMORY.", "MEMORY-", "MEMORY_"))


def name_in(collection: Collection, path: str) -> str:
    """Return a path within its collection, with forward slashes."""
    return path[len(collection.root) + 1 :].replace(os.sep, "/")


def _nested(a: str, b: str) -> bool:
    return is_inside(a, b) or is_inside(b, a)
