"""Turn links back from the archive, when an edit on another machine keeps their memory active."""

import posixpath
from collections.abc import Mapping

from memtui.markdown.links import escaped_path, references
from memtui.sync.folders import ARCHIVE
from memtui.text import decode, encode


def with_live_links(name: str, data: bytes, live: Mapping[str, str]) -> bytes:
    """Return a file with its links following `live`, which has the files' names by those in the archive.

    Each machine has its archive in its own place, so a link is known by its end, from the date on.
    """
    text = decode(data)
    for link in reversed(references(text)):
        for archived, final in live.items() if link.kind == "markdown" else ():
            if link.target.endswith("/" + archived.removeprefix(ARCHIVE)):
                target = escaped_path(posixpath.relpath(f"/{final}", posixpath.dirname(f"/{name}")))
                text = text[: link.target_span[0]] + target + text[link.target_span[1] :]
    return encode(text)
