"""Read a repository's history without letting its settings run a program, write or reach the network."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import IO, Any, NamedTuple

from memtui.config import private_file
from memtui.memory import short_id
from memtui.text import decode, encode

TIMEOUT_SECONDS = 10
STREAM_SECONDS = 30
MOST_COMMITS = 20_000
# To fill a partial clone, a git that lacks GIT_NO_LAZY_FETCH starts `git fetch`, which edits the config even if it may
# not connect. An invalid setting stops it before that.
OPTIONS = ("--no-pager", "--no-replace-objects", "-c", "core.fsmonitor=", "-c", "fetch.prune=invalid")
VARIABLES = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_TERMINAL_PROMPT": "0"}
COMMIT_FORMAT = ("--encoding=UTF-8", "--format=%x00%H %at %s")


class Commit(NamedTuple):
    """A commit's hash, time and first line."""

    hash: str
    time: int  # the author's, which a rebase does not move
    subject: str


class GitFailed(Exception):
    """Git is missing, gave up or ran out of time."""


def git(folder: str, *arguments: str, stdin: str = "") -> str | None:
    """Return git's output, or None if it failed. For plumbing only: `log`, `diff` and `status` can run programs."""
    with suppress(GitFailed, OSError, subprocess.TimeoutExpired):
        command, env = _command(folder, arguments)
        ran = subprocess.run(command, input=encode(stdin), env=env, capture_output=True, timeout=TIMEOUT_SECONDS)
        if ran.returncode == 0 or (ran.returncode, ran.stderr) == (1, b""):  # the second means "no match"
            return decode(ran.stdout)
    return None


@contextmanager
def streamed(folder: str, *arguments: str, stdin: str) -> Iterator[IO[bytes]]:
    """Yield the output of a plumbing command as it comes. Read it all: on leaving, GitFailed says that it was cut."""
    command, env = _command(folder, arguments)
    try:
        process = subprocess.Popen(
            command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
    except OSError as error:
        raise GitFailed from error
    assert process.stdin and process.stdout
    feeder = threading.Thread(target=_feed, args=(process.stdin, encode(stdin)), daemon=True)
    timer = threading.Timer(STREAM_SECONDS, process.kill)
    timer.daemon = True
    feeder.start()
    timer.start()
    try:
        yield process.stdout
    finally:
        process.stdout.close()
        process.wait()
        timer.cancel()
        feeder.join()
    if process.returncode:
        raise GitFailed


def blob_id(data: bytes, algorithm: str = "sha1") -> str:
    """Return the id that git gives this content."""
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def program() -> str | None:
    """Return the path of git, unless that lies in the current folder, where it may be a repository's own."""
    found = shutil.which("git")
    return found if found and os.path.isabs(found) else None


def literal(path: str) -> str:
    """Return a pathspec in which no character of the path is a wildcard."""
    return f":(literal){path}"


def _feed(pipe: IO[bytes], data: bytes) -> None:
    with suppress(OSError), pipe:
        pipe.write(data)


def _command(folder: str, arguments: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    if not (path := program()):
        raise GitFailed
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | VARIABLES
    return [path, *OPTIONS, "-C", folder, *arguments], env


class Repository:
    """A repository's history up to HEAD. Each question is put to git once, and raises GitFailed if it has no answer."""

    def __init__(self, folder: str, cache_folder: str) -> None:
        self.folder, self.cache_folder = folder, cache_folder

    def ask(self, *arguments: str, stdin: str = "") -> str:
        """Return the output of a plumbing command, or raise GitFailed."""
        output = git(self.folder, *arguments, stdin=stdin)
        if output is None:
            raise GitFailed
        return output

    @cached_property
    def head(self) -> str:
        """The hash of HEAD. A shallow clone has none, since its history is not whole."""
        state = self.ask("rev-parse", "--is-shallow-repository", "--show-prefix", "HEAD")
        if not state.startswith("false\n\n"):  # with a prefix, git has found some repository further up
            raise GitFailed
        return state.split()[-1]

    @cached_property
    def files(self) -> dict[str, str]:
        return self.files_at(self.head)

    def files_at(self, commit: str) -> dict[str, str]:
        """Return the id of each file's content, by its path."""
        listing = self.ask("ls-tree", "-r", "-z", commit)
        return {path: blob for blob, path in re.findall(r"\d+ blob (\w+)\t([^\0]+)", listing)}

    def commits(self, *paths: str) -> str:
        """Return the newest commits' hashes, one a line, or only of those that changed these paths."""
        pathspecs = map(literal, paths)
        return self.ask("rev-list", f"--max-count={MOST_COMMITS}", "--date-order", self.head, "--", *pathspecs)

    @cached_property
    def removals(self) -> dict[str, Commit]:
        """The last commit that deleted or renamed each path."""
        history = self._cached("removals-1", self.head, lambda: self._changes(self.commits(), "--diff-filter=D"))
        removed: dict[str, Commit] = {}
        for commit, paths in history:
            removed |= dict.fromkeys(paths, Commit(*commit))
        return removed

    def committed(self, paths: Collection[str]) -> dict[str, tuple[str, int]]:
        """Return the id of the content, and the time of the last commit, of those of these files that HEAD has."""
        folders = sorted({path.rpartition("/")[0] or path for path in paths})

        def read() -> dict[str, tuple[str, int]]:
            history = self._changes(self.commits(*folders), "--root", "-c", "--", *map(literal, folders))
            times = {path: commit.time for commit, changed in history for path in changed}
            return {short_id(path): (self.files[path], time) for path, time in times.items() if path in self.files}

        known = self._cached("committed-1", short_id(self.head, *folders), read)  # by digest: a name can tell much
        return {path: known[digest] for path in paths if (digest := short_id(path)) in known}

    def is_as(self, blob: str, path: str) -> bool:
        """Return whether a file still has the content with this id, whatever line ends its checkout gave it."""
        with suppress(OSError), open(path, "rb") as file:
            data = file.read()
            return blob in map(self.blob_id, (data, data.replace(b"\r\n", b"\n")))
        return False

    def blob_id(self, data: bytes) -> str:
        """Return the id that git gives this content."""
        return blob_id(data, "sha1" if len(self.head) == 40 else "sha256")

    def renames(self, commit: Commit) -> dict[str, str] | None:
        """Return the new paths by the old, or None if git lacks the contents that it has to compare."""
        if commit.hash not in self._renames:
            log = git(self.folder, "diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", commit.hash, "--")
            if log is None:
                return None
            self._renames[commit.hash] = dict(re.findall(r"\0R\d+\0([^\0]+)\0([^\0]+)", log))
            self._save("renames-1", self.head, self._renames)
        return self._renames[commit.hash]

    @cached_property
    def _renames(self) -> dict[str, dict[str, str]]:
        return dict(self._cached("renames-1", self.head, dict))

    def _changes(self, commits: str, *options: str) -> list[tuple[Commit, list[str]]]:
        """Return these commits with the paths that they changed, oldest first."""
        log = self.ask("diff-tree", "--stdin", "-r", "-z", "--name-only", *COMMIT_FORMAT, *options, stdin=commits)
        entries = reversed(re.findall(r"\0(\w+) (\d{1,10}) ([^\0]*)\0[\n\0]((?:[^\0]+\0)+)", log))
        return [(Commit(sha, int(time), subject), paths.split("\0")[:-1]) for sha, time, subject, paths in entries]

    def _cached(self, kind: str, key: str, read: Callable[[], Any]) -> Any:
        path = os.path.join(self.cache_folder, self._cache_file(kind))
        with suppress(OSError, ValueError, LookupError, TypeError), open(path, "rb") as cached:
            return json.load(cached)[key]
        value = read()
        self._save(kind, key, value)
        return value

    def _save(self, kind: str, key: str, value: object) -> None:
        with suppress(OSError), open(private_file(self.cache_folder, self._cache_file(kind)), "wb") as file:
            file.write(json.dumps({key: value}).encode())

    def _cache_file(self, kind: str) -> str:
        return f"{kind}-{short_id(self.folder)}.json"
