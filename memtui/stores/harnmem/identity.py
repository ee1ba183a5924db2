"""How HarnMem names a project: after its git remote, else after its path."""

import hashlib
import os
import re

from memtui.stores.files import text_in
from memtui.text import encode


def key_of(checkout: str) -> str:
    if remote := _remote(checkout):
        return remote_key(remote)
    return path_key(checkout)


def path_key(folder: str) -> str:
    return "path:" + os.path.normcase(folder).replace("\\", "/").rstrip("/")


def remote_key(url: str) -> str:
    address = re.sub(r"^(?:[A-Za-z][\w+.-]*://)?(?:[^@/]+@)?", "", url.strip())
    address = re.sub(r"^([^/:]+):(?:\d+/|(?!/))", r"\1/", address)  # a port, or the colon of host:path
    address = re.sub(r"(?i)\.git$", "", re.sub("/+", "/", address).rstrip("/"))
    host, slash, path = address.partition("/")
    return f"git:{host.lower() if slash else host}{slash}{path}"


def fingerprint(key: str) -> str:
    """The end of a shard's name."""
    return hashlib.sha1(encode(key), usedforsecurity=False).hexdigest()[:10]


def project_name(key: str) -> str:
    return key.partition(":")[2].rpartition("/")[2]


def shard_name(key: str) -> str:
    import unicodedata

    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", project_name(key))).lower()
    slug = re.sub("[^a-z0-9._]+", "-", plain).strip("-._")[:40]
    return f"{slug or 'p'}-{fingerprint(key)}"


def _remote(checkout: str) -> str | None:
    """The URL of `origin`, else of the first remote. A linked worktree has no config, so it has none."""
    git = os.path.join(checkout, ".git")
    if os.path.isfile(git):  # a submodule
        git = os.path.join(checkout, text_in(git).removeprefix("gitdir:").strip())
    config = text_in(os.path.join(git, "config"))  # if it cannot be read, HarnMem goes by the path too
    urls: dict[str, str] = {}
    remote = None
    for line in map(str.strip, config.splitlines()):
        name, _, value = line.partition("=")
        if line.startswith("["):
            remote = line.partition('"')[2] if line.startswith("[remote ") else None
        elif remote and name.strip() == "url":
            urls.setdefault(remote.rpartition('"')[0], value.strip())
    return urls.get("origin") or next(iter(urls.values()), None)
