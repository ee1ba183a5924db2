"""Three-way merge by lines, so that our edit and someone else's can both stand."""

from collections.abc import Iterator
from typing import NamedTuple

from memtui.text import hunks, line_end, lines_of

Change = tuple[int, int, tuple[str, ...]]  # the base's lines from and until, and what replaces them


class MergeConflict(NamedTuple):
    """Lines that both sides changed."""

    base: list[str]
    ours: list[str]
    theirs: list[str]


def merge(base: str, ours: str, theirs: str) -> str | None:
    """Return the merged text, or None if both changed the same line.

    Where both added at one place, ours comes first.
    """
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    ending, merged = line_end(base), []
    for part in merged_parts(*(lines_of(text if _ends(text) else text + ending) for text in (base, ours, theirs))):
        if isinstance(part, MergeConflict):
            return None
        merged.append(part)
    text = "".join(merged)
    terminated = _ends(ours) if _ends(theirs) == _ends(base) else _ends(theirs)
    return text if terminated else text.removesuffix("\n").removesuffix("\r")


def merged_parts(base: list[str], ours: list[str], theirs: list[str]) -> Iterator[str | MergeConflict]:
    """Yield the merged lines, with a clash in each place that both sides changed."""
    sides = [
        [(hunk.start, hunk.end, tuple(lines[hunk.new_start : hunk.new_end])) for hunk in hunks(base, lines)]
        for lines in (ours, theirs)
    ]
    changes = {change: side for side, own in enumerate(sides) for change in own}
    added = {start: set(lines) for start, _, lines in sides[1]}
    # Lines that we put back, and that they have put back there too, stand once.
    changes = {
        c: side for c, side in changes.items() if side or c[0] != c[1] or not set(c[2]) <= added.get(c[0], set())
    }
    groups: list[list[Change]] = []
    position = 0
    for change in sorted(changes, key=lambda change: (change[:2], changes[change])):
        if change[0] >= position:
            groups.append([])
        groups[-1].append(change)
        position = max(position, change[1])
    position = 0
    for group in groups:
        start, end = group[0][0], max(change[1] for change in group)
        yield from base[position:start]
        if group[1:]:
            versions = (_applied(base, start, end, [c for c in group if changes[c] == side]) for side in (0, 1))
            yield MergeConflict(base[start:end], *versions)
        else:
            yield from group[0][2]
        position = end
    yield from base[position:]


def _applied(base: list[str], position: int, until: int, changes: list[Change]) -> list[str]:
    lines: list[str] = []
    for start, end, new in changes:
        lines += [*base[position:start], *new]
        position = end
    return lines + base[position:until]


def _ends(text: str) -> bool:
    return not text or text.endswith("\n")
