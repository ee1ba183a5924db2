"""The command with which memsearch brings its own index up to date. We never open that index."""

import hashlib
import json
import os
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from memtui.errors import MemtuiError
from memtui.file_state import read_file
from memtui.memory import Collection
from memtui.plan import FollowUp

REASON = "memsearch's Milvus index is stale: its search returns the old text until the next session or index run."


def reindexing(collection: Collection) -> FollowUp:
    """Return the command that indexes a collection's journals again."""
    folder = collection.home or collection.root
    name = (
        _named_in(os.path.join(collection.root, ".index-state.json"), lambda text: json.loads(text)["collection"])
        or _named_in(os.path.join(folder, ".memsearch.toml"), lambda text: tomllib.loads(text)["milvus"]["collection"])
        or collection_for(folder)
    )
    command = ("memsearch", "index", os.path.join(collection.root, "memory"), "--collection", name)
    return FollowUp(REASON, command, folder)


def collection_for(folder: str) -> str:
    """Return memsearch's default name for a project's collection in Milvus."""
    base = re.sub("[^a-z0-9]+", "_", os.path.basename(folder).lower()).strip("_")[:40]
    return f"ms_{base}_{hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]}"


def _named_in(path: str, pick: Callable[[str], Any]) -> str | None:
    """Return the Milvus collection that a file names, or None.

    These files can come with a repository, so only what Milvus takes as a name is passed on.
    """
    with suppress(MemtuiError, OSError, ValueError, LookupError, TypeError, RecursionError):
        file = None if os.path.islink(path) else read_file(path)
        if file and (name := re.fullmatch(r"[A-Za-z_]\w{0,254}", pick(file.data.decode("utf-8-sig")), re.ASCII)):
            return name[0]
    return None
