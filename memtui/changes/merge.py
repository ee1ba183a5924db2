"""Three-way merge by lines, so that our edit and someone else's can both stand."""

from memtui.text import hunks, line_end, lines_of


def merge(base: str, ours: str, theirs: str) -> str | None:
    """None when both changed the same line. Where both added at one place, ours comes first."""
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    ending = line_end(base)
    base_lines, *sides = (lines_of(text if _ends(text) else text + ending) for text in (base, ours, theirs))
    changes = {
        (hunk.start, hunk.end, tuple(lines[hunk.new_start : hunk.new_end])): side
        for side, lines in enumerate(sides)
        for hunk in hunks(base_lines, lines)
    }
    added = {start: set(lines) for (start, end, lines), side in changes.items() if side == 1}
    # Lines that we put back, and that they have put back there too, stand once.
    changes = {
        c: side for c, side in changes.items() if side or c[0] != c[1] or not set(c[2]) <= added.get(c[0], set())
    }
    merged: list[str] = []
    position = 0
    for start, end, lines in sorted(changes, key=lambda change: (change[:2], changes[change])):
        if start < position:
            return None
        merged += [*base_lines[position:start], *lines]
        position = end
    text = "".join(merged + base_lines[position:])
    terminated = _ends(ours) if _ends(theirs) == _ends(base) else _ends(theirs)
    return text if terminated else text.removesuffix("\n").removesuffix("\r")


def _ends(text: str) -> bool:
    return not text or text.endswith("\n")
