"""A git remote as the other side of a sync. Our copy of it lies in the cache, and is made again when it is missing."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import cached_property
from glob import escape, glob
from typing import NamedTuple

from memtui import git
from memtui.errors import MemtuiError, UsageError
from memtui.identity.portable_keys import is_address
from memtui.sync.remote_tree import Changes, Tree, TreeEntry
from memtui.text import decode, encode, one_line

COPY = "sync.git"
OUTGOING = "refs/memtui/outgoing"
PATIENCE_SECONDS = 120  # when unattended
# A hook of git's own may have started us, and these would lead our commands into its repository.
REPOSITORY_VARIABLES = re.compile(
    r"GIT_(DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|NAMESPACE|QUARANTINE_PATH|GRAFT_FILE|SHALLOW_FILE|\w*OBJECT_DIRECTOR\w+)"
)
NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}
OPTIONS = ("-c", "gc.autoDetach=false", "-c", "maintenance.autoDetach=false", "--no-replace-objects")


class GitError(MemtuiError):
    """Git failed. The message is its own, without credentials."""


class Address(NamedTuple):
    given: str  # as the user typed it
    plain: str  # without credentials: the only form that is stored or shown

    @classmethod
    def of(cls, given: str) -> "Address":
        given = given.strip()
        if not given or given.startswith("-") or not given.isprintable():
            raise UsageError("The remote is the address of a git repository, or the path of a bare one.")
        if not (is_address(given) or given.startswith("file:")):
            return cls(*[os.path.abspath(os.path.expanduser(given))] * 2)
        if re.match(r"(?i)(https?|ftps?)://", given):  # there, even a user's name may be a token
            return cls(given, re.sub(r"[?#].*", "", re.sub(r"(?<=://).*@", "", given, count=1)))
        return cls(given, re.sub(r"(://[^:@/]*):.*@", r"\1@", given, count=1))


class Remote:
    """Fetches from and pushes to a remote, through our copy of it. The caller holds the lock of sync."""

    def __init__(self, cache_folder: str, address: Address, *, attended: bool = False) -> None:
        self.address, self.path, self._attended = address, os.path.join(cache_folder, COPY), attended
        self.tip: str | None = None  # None: it has no commit yet
        self._branch = ""
        self._reader: subprocess.Popen[bytes] | None = None

    def fetch(self) -> "Snapshot":
        """Return what the remote holds now."""
        self.close()
        try:
            self._update_copy()
            return self._snapshot()
        except GitError as error:
            if os.path.isdir(self.path) and not self._succeeds("fsck", "--connectivity-only", "--no-dangling"):
                remove_copy(self.path)
                return self.fetch()
            raise MemtuiError(f"Cannot read {self.address.plain}: {error}") from None

    def _update_copy(self) -> None:
        if os.path.isdir(self.path):
            for pattern in ("*.lock", "refs/**/*.lock"):  # a killed git leaves them
                for lock in glob(os.path.join(escape(self.path), pattern), recursive=True):
                    os.remove(lock)
            if self._git("config", "--default=", "remote.origin.url").strip() == self.address.plain:
                self._git("fetch", "--quiet", "--prune", "--no-tags", "origin", "+refs/heads/*:refs/heads/*")
                return
        draft = f"{self.path}.new"
        remove_copy(draft)
        os.makedirs(draft, mode=0o700)
        options = "--quiet", "--bare", "--no-local", "--no-tags", "--template=", "--config=core.logAllRefUpdates=false"
        try:
            self._git(
                "-c", "clone.defaultRemoteName=origin", "clone", *options, "--", self.address.plain, draft, inside=False
            )
            remove_copy(self.path)
            os.replace(draft, self.path)
        finally:
            remove_copy(draft)

    def _snapshot(self) -> "Snapshot":
        """It is of the remote's default branch or, where that has no commit, of its first."""
        listing = self._git("for-each-ref", "--format=%(HEAD)%(objectname) %(refname)", "refs/heads")
        heads = sorted(listing.splitlines(), key=lambda line: not line.startswith("*"))
        if not heads:
            self.tip, self._branch = None, self._git("symbolic-ref", "HEAD").strip()
            return Snapshot(self, {}, self._git("rev-parse", "--show-object-format").strip())
        tip, self._branch = heads[0][1:].split(" ", 1)
        self.tip = tip
        entries = re.findall(r"(\d+) \w+ (\w+) +(\S+)\t([^\0]+)", self._git("ls-tree", "-r", "-l", "-z", tip))
        files = {
            path: TreeEntry(blob, int(size) if size.isdigit() else 0, mode.startswith("100"))
            for mode, blob, size, path in entries
        }
        return Snapshot(self, files, "sha1" if len(tip) == 40 else "sha256")

    def has(self, commit: str) -> bool:
        """Return whether this commit is part of the remote's history."""
        return commit == self.tip or bool(self.tip and self.precedes(commit, self.tip))

    def commit(self, changes: Changes, message: str) -> str:
        """Make a commit on top of the tip, in our copy only, and return its id."""

        def data(content: bytes) -> bytes:
            return b"data %d\n%b\n" % (len(content), content)

        moment = f"{time.time():.0f} {time.strftime('%z')}"
        stream = [encode(f"commit {OUTGOING}\nmark :1\ncommitter memtui <memtui@localhost> {moment}\n")]
        stream += [data(encode(message)), encode(f"from {self.tip}\n") if self.tip else b""]
        for path, file in changes.items():
            stream.append(encode(f"M 100644 inline {path}\n") + data(file.data) if file else encode(f"D {path}\n"))
        stream.append(b"\nget-mark :1\ndone\n")
        return self._git("fast-import", "--quiet", "--force", "--done", stdin=b"".join(stream)).strip()

    def push(self, commit: str) -> None:
        """Push a commit. Raises GitError if the remote does not take it, or has moved on."""
        self._git("push", "--quiet", "--no-follow-tags", "origin", f"{commit}:{self._branch}")

    def versions(self) -> set[tuple[str, str]]:
        """Return every (path, blob) in its history."""
        log = self._git("rev-list", self.tip) if self.tip else ""
        changes = self._git("diff-tree", "--stdin", "--root", "-r", "-z", "--no-commit-id", stdin=encode(log))
        return {(path, blob) for blob, path in re.findall(r":\d+ \d+ \w+ (\w+) \w\0([^\0]+)", changes)}

    def precedes(self, commit: str, other: str) -> bool:
        """Return whether our copy has both commits, and the first is the second or comes before it."""
        return self._succeeds("merge-base", "--is-ancestor", commit, other)

    def first_commit(self, head: str) -> str | None:
        """Return the commit that this one's history starts with, if our copy has it."""
        with suppress(MemtuiError):
            return self._git("rev-list", "--max-parents=0", head).split()[-1] if os.path.isdir(self.path) else None
        return None

    def read(self, blob: str) -> bytes:
        """Return a blob that our copy must have."""
        if (data := self.find(blob)) is not None:
            return data
        self.close()
        remove_copy(self.path)
        raise MemtuiError("Our copy of the remote was damaged, and has been removed. Sync again.")

    def find(self, blob: str) -> bytes | None:
        """Return a blob, or None if our copy lacks it."""
        if not (blob.isalnum() and os.path.isdir(self.path)):
            return None
        if self._reader is None:
            command, env = self._command(("cat-file", "--batch"), inside=True)
            pipe = subprocess.PIPE
            self._reader = subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        requests, answers = self._reader.stdin, self._reader.stdout
        assert requests and answers
        requests.write(f"{blob}\n".encode())
        requests.flush()
        size = answers.readline().split()[2:]
        if size and len(data := answers.read(int(size[0]) + 1)) > int(size[0]):
            return data[:-1]
        return None

    def close(self) -> None:
        if self._reader:
            self._reader.communicate()
            self._reader = None

    def _succeeds(self, *arguments: str) -> bool:
        with suppress(GitError):
            self._git(*arguments)
            return True
        return False

    def _command(self, arguments: tuple[str, ...], inside: bool) -> tuple[list[str], dict[str, str]]:
        if not (program := git.program()):
            raise MemtuiError("Sync needs git, which is not installed. `memtui export` works without it.")
        env = {name: value for name, value in os.environ.items() if not REPOSITORY_VARIABLES.fullmatch(name)}
        given, plain = self.address
        if given != plain:  # in a variable, which other users cannot see and git does not store
            count = int(env.get("GIT_CONFIG_COUNT") or 0)
            env |= {f"GIT_CONFIG_KEY_{count}": f"url.{given}.insteadOf", f"GIT_CONFIG_VALUE_{count}": plain}
            env["GIT_CONFIG_COUNT"] = str(count + 1)
        place = [f"--git-dir={self.path}"] if inside else []
        return [program, *OPTIONS, *place, *arguments], env if self._attended else env | NO_PROMPTS

    def _git(self, *arguments: str, stdin: bytes = b"", inside: bool = True) -> str:
        command, env = self._command(arguments, inside)
        pipe, is_alone = subprocess.PIPE, not self._attended
        # In a session of its own it has no terminal, on which ssh would ask its questions.
        with subprocess.Popen(
            command, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=is_alone
        ) as process:
            try:
                out, errors = process.communicate(stdin, PATIENCE_SECONDS if is_alone else None)
            except BaseException as error:
                _stop(process, is_alone)
                if isinstance(error, subprocess.TimeoutExpired):
                    raise GitError(f"There was no answer in {PATIENCE_SECONDS} seconds.") from None
                raise
        if process.returncode:
            lines = (line for line in decode(errors).splitlines() if not line.startswith("hint:"))
            said = one_line(" ".join(lines).replace(self.address.given, self.address.plain))
            raise GitError(re.sub(r"(?<=://)[^/\s]*@", "", said)[-600:] or "git failed.")
        return decode(out)


class Snapshot(Tree):
    """The remote's files at its tip."""

    def __init__(self, remote: Remote, files: dict[str, TreeEntry], algorithm: str) -> None:
        super().__init__(files)
        self._remote, self.algorithm = remote, algorithm

    def read(self, blob: str) -> bytes:
        return self._remote.read(blob)

    def once_held(self, path: str, blob: str) -> bool:
        return (path, blob) in self._versions

    def versions_of(self, path: str) -> list[str]:
        return [blob for other, blob in self._versions if other == path and blob.strip("0")]  # zeros: it was removed

    @cached_property
    def _versions(self) -> set[tuple[str, str]]:
        return self._remote.versions()


def remove_copy(path: str) -> None:
    """Delete our copy of a remote. Git's objects are read-only, which on Windows keeps them from being deleted."""
    for folder, _, names in os.walk(path) if sys.platform == "win32" else ():
        for name in names:
            os.chmod(os.path.join(folder, name), 0o600)
    if os.path.lexists(path):
        shutil.rmtree(path)


def _stop(process: "subprocess.Popen[bytes]", has_own_session: bool) -> None:
    with suppress(ProcessLookupError):
        if has_own_session and sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)  # with the ssh that it started
        process.kill()
