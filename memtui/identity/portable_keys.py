"""Portable keys: names for a project and a memory that are the same on every machine."""

import os
import re

from memtui.file_state import text_in
from memtui.memory import Memory, Scope, Status


def project_key(project: str | None) -> str:
    """Return its remote's address, else its first commit, else its name. The user scope is `user`."""
    if project is None:
        return "user"
    return repository_key(project) or f"name:{os.path.basename(project)}"


def repository_key(project: str) -> str | None:
    """Return its remote's address, else its first commit. None: it is no repository, or has neither."""
    if not (os.path.isabs(project) and os.path.exists(os.path.join(project, ".git"))):
        return None
    from memtui.git import git

    # A password may hold any character, and a token may follow the address.
    url = re.sub(r"(?<=://).*@|[?#].*", "", remote_of(project) or "")
    if is_address(url):  # a folder as the remote names no repository
        return remote_key(url)
    first = (git(project, "rev-list", "--max-parents=0", "--first-parent", "HEAD") or "").strip()
    return f"commit:{first}" if first else None


def is_address(remote: str) -> bool:
    """Return whether a remote lies on a host, rather than in a folder."""
    return bool(re.match(r"(?!file:)(?:[\w+.-]+://|[^/\\]{2,}:)", remote))


def memory_key(memory: Memory) -> str:
    """Return the project's key, the store and the path within the collection, with an entry's own key after a `#`."""
    base = os.path.dirname(os.path.dirname(memory.root)) if memory.scope == Scope.AGENT else memory.root
    path = os.path.relpath(memory.path, base).replace(os.sep, "/")
    if path.startswith("."):  # a database, an archive, or a folder of digests
        folder = "archive" if memory.status == Status.ARCHIVED and not memory.key else memory.kind
        path = f"{folder}/{os.path.basename(memory.path)}"
    return f"{project_key(memory.project)} {memory.store} {path}" + (f"#{memory.key}" if memory.key else "")


def remote_key(url: str) -> str:
    """Return one name for the SSH and HTTPS spellings of a remote."""
    address = re.sub(r"^(?:[A-Za-z][\w+.-]*://)?(?:[^@/]+@)?", "", url.strip())
    address = re.sub(r"^([^/:]+):(?:\d+/|(?!/))", r"\1/", address)  # a port, or the colon of host:path
    address = re.sub(r"(?i)\.git$", "", re.sub("/+", "/", address).rstrip("/"))
    host, slash, path = address.partition("/")
    return f"git:{host.lower() if slash else host}{slash}{path}"


def remote_of(checkout: str) -> str | None:
    """Return the URL of `origin`, else of the first remote. A linked worktree has no config, so it has none."""
    git = os.path.join(checkout, ".git")
    if os.path.isfile(git):  # a submodule
        git = os.path.join(checkout, text_in(git).removeprefix("gitdir:").strip())
    urls: dict[str, str] = {}
    remote = None
    for line in map(str.strip, text_in(os.path.join(git, "config")).splitlines()):
        name, _, value = line.partition("=")
        if line.startswith("["):
            remote = line.partition('"')[2] if line.startswith("[remote ") else None
        elif remote and name.strip() == "url":
            urls.setdefault(remote.rpartition('"')[0], value.strip())
    return urls.get("origin") or next(iter(urls.values()), None)
