"""Which project Codex's model means by the wording after `cwd=`."""

import os
import re

START = r"(?:~?/|[A-Za-z]:[\\/]|\\\\)"
PATH = re.compile(rf"""(?<![\w*./~:-]){START}(?:(?![`";]|[,\s]\s*{START}|,\s).){{0,1000}}""")
WORKTREE = re.compile(r"[\\/]\.codex[\\/]worktrees[\\/][^\\/]+[\\/]([^\\/]+)")
# A pattern for what lies below, punctuation that ends a clause, or a folder's closing slash.
TRAILING = r"""(?:[\\/]?[*{<].*|[.,:)'\]/]+)$"""
PROSE = r"\s(?:[(\[+&—–]|-\s|[a-z]+(?![\w.-]*[\\/]))"  # a word that is not part of a name such as "My Documents"
MOST_PATHS = 10


def home_in(wording: str) -> str | None:
    """Return the first folder in the wording that exists, else the first that it names."""
    paths = [os.path.expanduser(path) for path in PATH.findall(wording.replace("\0", ""))[:MOST_PATHS]]
    for path in paths:
        ends = [len(path), *reversed([space.start() for space in re.finditer(r"\s", path)])]
        for start in (path[:end] for end in ends):
            for folder in (start.rstrip("/"), re.sub(TRAILING, "", start)):
                if os.path.isdir(folder):
                    return folder
    named = [re.sub(TRAILING, "", re.split(PROSE, path, maxsplit=1)[0].rstrip()) for path in paths]
    return next((lasting_home(folder) for folder in named if folder), None)


def lasting_home(folder: str) -> str:
    """Return the folder or, for a worktree that Codex has removed, the repository's name, which Codex gave it."""
    worktree = WORKTREE.search(folder)
    return worktree[1] if worktree and not os.path.isdir(folder) else folder
