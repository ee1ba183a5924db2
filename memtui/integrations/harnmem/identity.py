"""How HarnMem names a project: after its git remote, else after its path."""

import hashlib
import os
import re

from memtui.identity.portable_keys import remote_key, remote_of
from memtui.text import encode

FINGERPRINT_LENGTH = 10


def key_of(checkout: str) -> str:
    """Return HarnMem's key for the project in this folder."""
    if remote := remote_of(checkout):
        return remote_key(remote)
    return path_key(checkout)


def path_key(folder: str) -> str:
    """Return the key of a project that has no remote."""
    return "path:" + os.path.normcase(folder).replace("\\", "/").rstrip("/")


def fingerprint(key: str) -> str:
    """Return the digest of a project's key, with which its shard's name ends."""
    return hashlib.sha1(encode(key), usedforsecurity=False).hexdigest()[:FINGERPRINT_LENGTH]


def project_name(key: str) -> str:
    return key.partition(":")[2].rpartition("/")[2]


def shard_name(key: str) -> str:
    """Return the name of the folder that holds a project's records."""
    import unicodedata

    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", project_name(key))).lower()
    slug = re.sub("[^a-z0-9._]+", "-", plain).strip("-._")[:40]
    return f"{slug or 'p'}-{fingerprint(key)}"
