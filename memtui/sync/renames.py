"""Tell a file that has moved from one that went and another that came."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from memtui.markdown.header import cut
from memtui.markdown.links import without_targets
from memtui.stores.files import is_index
from memtui.sync.merging import plain_text

SAME_SHARE = 0.5  # of the longer body, in lines that both have
MOST_HOLDERS = 20  # a line that more of the new files have says nothing


def renames(before: Mapping[str, str], after: Mapping[str, str], read: Callable[[str], bytes]) -> dict[str, str]:
    """Return the new names by the old, given each side's blobs by name."""
    gone, come = (
        [name for name in a if name not in b and not is_index(name)] for a, b in ((before, after), (after, before))
    )
    if not (gone and come):
        return {}
    bodies = {name: lines_in(read(after[name])) for name in come}
    sizes = {name: sum(map(len, lines)) for name, lines in bodies.items()}
    holders: dict[str, list[str]] = {}
    for name, lines in bodies.items():
        for line in lines:
            holders.setdefault(line, []).append(name)
    by_blob = {after[name]: name for name in come}
    pairs = [(2.0, True, old, by_blob[before[old]]) for old in gone if before[old] in by_blob]
    for old in gone:
        lines, shared = lines_in(read(before[old])), Counter[str]()
        for line in lines:
            if len(names := holders.get(line, ())) <= MOST_HOLDERS:
                shared.update(dict.fromkeys(names, len(line)))
        for new, size in shared.items():
            if (share := size / max(sizes[new], sum(map(len, lines)))) >= SAME_SHARE:
                pairs.append((share, posixpath.basename(old) == posixpath.basename(new), old, new))
    found: dict[str, str] = {}
    taken = set()
    for *_, old, new in sorted(pairs, reverse=True):
        if old not in found and new not in taken:
            found[old] = new
            taken.add(new)
    return found


def continued(old: bytes, new_files: Iterable[bytes]) -> bool:
    """Return whether one of the new files has half of an old one's text, or its description."""
    lines = lines_in(old)
    description = {line for line in lines_in(old, header=True) - lines if line.startswith("description:")}
    return any(
        description & new or sum(map(len, lines & new)) >= SAME_SHARE * sum(map(len, lines)) > 0
        for new in (lines_in(data, header=True) for data in new_files)
    )


def lines_in(data: bytes, *, header: bool = False) -> set[str]:
    """Return a body's lines without their links' targets, which a move changes. A rename changes the header."""
    text = plain_text(data) if header else cut(plain_text(data)).body
    return set(filter(None, map(str.strip, without_targets(text).split("\n"))))
