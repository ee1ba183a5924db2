"""The files that instruction files import with `@`, read from the disk as it is now."""

import os
import re
from collections.abc import Iterable, Iterator

from memtui.file_state import text_in
from memtui.markdown.links import FENCE
from memtui.stores.files import is_index

IMPORT = rf"(?m){FENCE}|`[^`\n]++`|(?<![^\s*_>])@(?P<path>(?:\\ |[^\s#*`\0])++)"


def imports_of(path: str) -> list[str]:
    """Return the paths that a file names with `@`. They need not exist."""
    text = text_in(path)
    words = (found["path"] for found in re.finditer(IMPORT, text) if found["path"]) if "@" in text else ()
    names = (os.path.expanduser(word.replace("\\ ", " ").rstrip(".,;:!?)_")) for word in words)
    return [os.path.normpath(os.path.join(os.path.dirname(path), name)) for name in dict.fromkeys(names)]


def imported_by(files: Iterable[str]) -> set[str]:
    """Return the real paths of all that these files import, directly or not."""
    imported: set[str] = set()
    # An import in a symlinked file may start from either of its folders.
    waiting = list({name for path in files for name in (path, os.path.realpath(path))})
    while waiting:
        for path in imports_of(waiting.pop()):
            if (real := os.path.realpath(path)) not in imported:
                imported.add(real)
                if not is_index(real):  # what a memory index names is memory
                    waiting += {path, real}
    return imported


def files_named(folder: str, names: Iterable[str]) -> Iterator[str]:
    """Yield the files that these declared names, such as `.cursor/rules/*.mdc`, stand for in a folder."""
    for name in names:
        start, star, suffix = name.partition("*")
        path = os.path.normpath(os.path.join(folder, start))
        if star:
            below = (os.path.join(parent, file) for parent, _, files in os.walk(path) for file in files)
            yield from (file for file in below if file.endswith(suffix))
        elif os.path.isfile(path):
            yield path


def tracked_files_named(checkout: str, names: Iterable[str]) -> list[str]:
    """Return the files of these names that git tracks in the sub-folders of a checkout."""
    from memtui.git import git

    listed = git(checkout, "ls-files", "-z", "--", *(f"*/{name}" for name in names)) or ""
    return [os.path.normpath(os.path.join(checkout, name)) for name in listed.split("\0") if name]
