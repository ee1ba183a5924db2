"""Read a repository's history without letting its settings run a program, write or reach the network."""

import json
import os
import re
import shutil
import subprocess
from contextlib import suppress
from typing import NamedTuple

from memtui.config import private_file
from memtui.memory import short_id
from memtui.text import decode, encode

TIMEOUT_SECONDS = 10
MOST_COMMITS = 20_000
# To fill a partial clone, a git that lacks GIT_NO_LAZY_FETCH starts `git fetch`, which edits the config even if it may
# not connect. An invalid setting stops it before that.
OPTIONS = ("--no-pager", "--no-replace-objects", "-c", "core.fsmonitor=", "-c", "fetch.prune=invalid")
VARIABLES = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_TERMINAL_PROMPT": "0"}


class Commit(NamedTuple):
    hash: str
    time: int  # the author's, which a rebase does not move
    subject: str


def git(folder: str, *arguments: str, stdin: str = "") -> str | None:
    """Return git's output, or None if it failed. For plumbing only: `log`, `diff` and `status` can run programs."""
    program = shutil.which("git")
    if not program or not os.path.isabs(program):  # one in the current folder may be the repository's own
        return None
    command = [program, *OPTIONS, "-C", folder, *arguments]
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | VARIABLES
    with suppress(OSError, subprocess.TimeoutExpired):
        ran = subprocess.run(command, input=encode(stdin), env=env, capture_output=True, timeout=TIMEOUT_SECONDS)
        if ran.returncode == 0 or (ran.returncode, ran.stderr) == (1, b""):  # the second means "no match"
            return decode(ran.stdout)
    return None


def removals(folder: str, cache_folder: str) -> dict[str, Commit]:
    """Return the last commit that deleted or renamed each path, cached by HEAD. A shallow clone has none."""
    state = git(folder, "rev-parse", "--is-shallow-repository", "--show-prefix", "HEAD") or ""
    if not state.startswith("false\n\n"):  # with a prefix, git has found some repository further up
        return {}
    head, name = state.split()[-1], f"removals-1-{short_id(folder)}.json"
    with suppress(OSError, ValueError, LookupError, TypeError), open(os.path.join(cache_folder, name), "rb") as cached:
        return {path: Commit(*commit) for commit, paths in json.load(cached)[head] for path in paths}
    commits = git(folder, "rev-list", f"--max-count={MOST_COMMITS}", "--date-order", head, "--")
    deleted = ("-r", "-z", "--diff-filter=D", "--name-only", "--encoding=UTF-8", "--format=%x00%H %at %s")
    log = commits and git(folder, "diff-tree", "--stdin", *deleted, stdin=commits)
    if log is None:
        return {}
    entries = reversed(re.findall(r"\0(\w+) (\d{1,10}) ([^\0]*)\0\n((?:[^\0]+\0)+)", log))
    history = [(Commit(sha, int(time), subject), paths.split("\0")[:-1]) for sha, time, subject, paths in entries]
    with suppress(OSError), open(private_file(cache_folder, name), "w", encoding="ascii") as file:
        json.dump({head: history}, file)
    return {path: commit for commit, paths in history for path in paths}


def renames(folder: str, commit: Commit) -> dict[str, str] | None:
    """Return the new paths by the old, or None if git lacks the contents that it has to compare."""
    changes = git(folder, "diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", commit.hash, "--")
    return None if changes is None else dict(re.findall(r"\0R\d+\0([^\0]+)\0([^\0]+)", changes))
