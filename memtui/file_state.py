"""What a file holds, with its mtime and mode, and reading that from the disk."""

import os
import stat
from contextlib import suppress
from typing import NamedTuple

from memtui.errors import MemtuiError
from memtui.text import decode, readable

MAX_FILE_BYTES = 8 * 1024 * 1024


class FileState(NamedTuple):
    """The content of a file or a symlink, with what is needed to write it back as it was."""

    data: bytes
    mtime_ns: int | None = None  # None: the time of writing
    mode: int | None = None
    link: str | None = None  # set for a symlink itself, whose data is then empty


def read_file(path: str, limit: int | None = MAX_FILE_BYTES) -> FileState | None:
    """Return a regular file's content, following symlinks, or None if it does not exist."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            if stat.S_ISDIR(status.st_mode):
                os.listdir(path)  # a store names a folder as a source when it is out of reach, and this says why
            raise MemtuiError(f"{path} is not a regular file.")
        if limit and status.st_size > limit:
            raise MemtuiError(f"{path} is over the limit of 8 MB for a memory file.")
        with open(path, "rb", buffering=0) as file:
            return FileState(file.readall(), status.st_mtime_ns, stat.S_IMODE(status.st_mode))
    except (FileNotFoundError, NotADirectoryError):
        return None


def text_in(path: str) -> str:
    """Return a file's readable text, or nothing where it is missing or cannot be read."""
    with suppress(MemtuiError, OSError, ValueError):
        if file := read_file(path):
            return readable(decode(file.data))
    return ""


def read_entry(path: str) -> FileState | None:
    """Return what a folder holds under this name. A symlink is not followed."""
    return FileState(b"", link=os.readlink(path)) if os.path.islink(path) else read_file(path, limit=None)


def same(a: FileState | None, b: FileState | None) -> bool:
    """Return whether two files have the same content, whatever their mtimes and modes."""
    return (a and (a.data, a.link)) == (b and (b.data, b.link))


def is_hard_linked(path: str) -> bool:
    """Return whether this file has other names."""
    with suppress(OSError):
        return os.lstat(path).st_nlink > 1 and os.path.isfile(path)
    return False


def check_writable(path: str) -> None:
    """Raise MemtuiError if a file or its folder is read-only."""
    folder = os.path.dirname(path)
    for part in (folder, *([] if os.path.islink(path) else [path])):
        if not os.access(part, os.W_OK) and os.path.exists(part):
            raise MemtuiError(f"{part} is read-only.")
