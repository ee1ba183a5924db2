"""Which of the known folders get a collection: each project once, however many worktrees and subfolders we know."""

import os
from functools import cache
from stat import S_ISDIR

from memtui.projects import project_root


def project_folders(folders: list[str]) -> dict[str, list[str]]:
    """Return the projects' folders that exist, each with the known folders inside it. Every command runs this."""
    real = cache(os.path.realpath)  # resolving is slow, and most projects are siblings
    checkouts: dict[str, bool] = {}  # whether each gets a collection
    others = []
    for folder in folders:
        parent = os.path.dirname(folder)
        if not (S_ISDIR(_mode(folder)) and real(parent) == parent):
            continue
        if mode := _mode(os.path.join(folder, ".git")):
            checkouts[folder] = S_ISDIR(mode) or not _has_main_checkout(folder)
        else:
            others.append(folder)
    found: dict[str, list[str]] = {folder: [] for folder, has_collection in checkouts.items() if has_collection}
    for folder in others:
        above = folder
        while above not in checkouts and above != os.path.dirname(above):
            above = os.path.dirname(above)
        if above not in checkouts:
            found[folder] = []
        elif checkouts[above]:
            found[above].append(folder)
    return found


def _has_main_checkout(folder: str) -> bool:
    """Return whether it is a worktree, whose files are copies.

    A submodule is not, and a bare repository has no files.
    """
    root = project_root(folder)
    return root != folder and os.path.exists(os.path.join(root, ".git"))


def _mode(path: str) -> int:
    try:
        return os.lstat(path).st_mode
    except OSError:
        return 0
