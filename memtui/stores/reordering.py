"""Move a bullet of an index, with what is nested under it, and leave every line as it is."""

from collections.abc import Collection
from enum import Enum, auto

from memtui.errors import Conflict, Unsupported
from memtui.markdown.index import BULLET, items
from memtui.plan import Plan
from memtui.stores.conflicts import marked_sides
from memtui.stores.parking import entries
from memtui.text import lines_of, replace_lines, stored_lines


class Direction(Enum):
    """Where a bullet moves."""

    UP = auto()
    DOWN = auto()
    TOP = auto()


def move_entry(plan: Plan, path: str, entry_text: str, direction: Direction, along: Collection[str]) -> None:
    """Stage one step of the entry that has this text. From the edge of a section, a step leads into the next.

    It passes none of the entries `along`, which move with it.
    """
    text = plan.text(path)
    bullets = _bullets(text)
    place = next((number for number, (own, _) in enumerate(bullets) if own == entry_text), None)
    if marked_sides(text):
        raise Conflict(f"{path} holds a conflict.")
    if place is None:
        raise Unsupported("Only a bullet that is not nested can be moved. Edit the index to move this.")
    own = bullets[place][1]
    goal = _goal([lines for _, lines in bullets], place, direction, lines_of(text))
    if goal is None:
        return
    passed = (other for other, lines in bullets if goal <= lines.start < own.start or own.stop <= lines.start < goal)
    if direction is not Direction.TOP and any(other in along for other in passed):
        return
    moving = lines_of(stored_lines(text, own.start, own.stop))
    at = goal if goal < own.start else goal - len(own)
    moved = replace_lines(replace_lines(text, own.start, own.stop, []), at, at, moving)
    if sorted(item.text for item in items(moved)) != sorted(item.text for item in items(text)):
        raise Unsupported("There it would run into the text around it. Edit the index to move it.")
    plan.write(path, moved, keep_mtime=True)


def _bullets(text: str) -> list[tuple[str, range]]:
    """Return each outermost bullet's text, and its lines with those of the bullets under it."""
    found: list[tuple[str, range]] = []
    for item, lines in entries(text):
        if not item.text[0].isspace():
            found += [(item.text, lines)] if BULLET.match(item.text) else []
        elif found and found[-1][1].stop == lines.start:
            found[-1] = found[-1][0], range(found[-1][1].start, lines.stop)
    return found


def _goal(bullets: list[range], place: int, direction: Direction, lines: list[str]) -> int | None:
    """Return the line before which the bullet goes, or None if it is at that end already."""
    own = bullets[place]
    if direction is Direction.DOWN:
        if place + 1 == len(bullets):
            return None
        below = bullets[place + 1]
        return below.start if "".join(lines[own.stop : below.start]).strip() else below.stop
    if place == 0:
        return None
    if direction is Direction.TOP:
        return bullets[0].start
    above = bullets[place - 1]
    return above.stop if "".join(lines[above.stop : own.start]).strip() else above.start
