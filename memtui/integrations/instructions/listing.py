"""The instruction files below one folder. A search for them is kept in the cache, with the stamps that it rests on."""

import marshal
import os
from contextlib import suppress
from typing import NamedTuple

from memtui.config import private_file
from memtui.memory import short_id
from memtui.stores.files import Stamp, is_unsettled, stamp_of


class SearchRequest(NamedTuple):
    """The folder to search, and the names to search for."""

    root: str
    names: tuple[str, ...]
    launch_folders: tuple[str, ...] = ()  # below the root
    allowed: tuple[str, ...] | None = None  # where a repository's symlinks may lead; None for the user's own files


class FileListing(NamedTuple):
    """The result of a search, with what is needed to tell whether it still holds."""

    files: dict[str, tuple[int, int] | str]  # each with what tells it from other files, whatever its name
    stamps: dict[str, Stamp | None]  # of the files, and of whatever else the search looked at
    tracked: list[str]  # the deeper folders that hold one, by git's index


def cached_listing(cache: str, request: SearchRequest) -> tuple[FileListing | None, bool]:
    """Return the last listing of the request's folder, if there is one, and whether it still holds.

    Every command asks this of every project, so it only stats.
    """
    earlier = None
    with suppress(OSError, ValueError, EOFError, TypeError), open(_path(cache, request), "rb", buffering=0) as file:
        asked, found = marshal.loads(file.readall())
        earlier = FileListing(*found)
        return earlier, asked == request and all(stamp_of(name) == stamp for name, stamp in earlier.stamps.items())
    return earlier, False


def cache_listing(cache: str, request: SearchRequest, found: FileListing, started_ns: int) -> None:
    """Save the result of a search, unless a file changed too shortly before it for its stamp to be trusted."""
    if not any(stamp and is_unsettled(stamp, started_ns) for stamp in found.stamps.values()):
        # Without it, or with a torn one, the next command only searches again.
        with suppress(OSError), open(private_file(*os.path.split(_path(cache, request))), "wb") as file:
            file.write(marshal.dumps((tuple(request), tuple(found))))


def _path(cache: str, request: SearchRequest) -> str:
    return cache + short_id(request.root)
