"""Edits to files that may hold keys, such as an agent's settings: only the text that changes is kept or shown."""

import hashlib
import re
from collections.abc import Callable, Iterator

from memtui.errors import Conflict
from memtui.file_state import FileState
from memtui.plan import FileEdit, Plan, Splice
from memtui.text import decode, encode, hunks, lines_of

TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"|[^\s"{}\[\],]+|\s+|.')
AROUND = 24  # characters on each side, whose digest finds a splice's place again


def redacted_edits(plan: Plan, edits: list[FileEdit]) -> list[FileEdit]:
    """Return the plan's edits as they may be journalled and shown."""
    return [_excerpted(edit, plan.excerpting) for edit in edits] if plan.excerpting else edits


def _excerpted(edit: FileEdit, redact: Callable[[str], str]) -> FileEdit:
    text, splices = _text(edit.before), []
    for position, old, new in _changes(text, _text(edit.after)):
        line, around = text.count("\n", 0, position) + 1, _around(text, position, len(old))
        kept = redact(old)
        splices.append(Splice(position, line, around, kept, new, kept != old))
        text = text[:position] + new + text[position + len(old) :]
    if not splices:  # only its being there changes, so it is empty
        return edit
    return edit._replace(before=_digested(edit.before), after=_digested(edit.after), splices=tuple(splices))


def expanded(edit: FileEdit, now: FileState | None) -> FileEdit:
    """Return an excerpted edit as a whole one, of the file as it is now."""
    before, after, found = (side and side.data for side in (edit.before, edit.after, _digested(now)))
    if found == after:
        return FileEdit(edit.path, now, now)
    if any(splice.redacted for splice in edit.splices):
        raise Conflict(f"What was taken out of {edit.path} held a secret, so memtui did not keep it.")
    changed, text = Conflict(f"{edit.path} was changed by someone else in the meantime."), _text(now)
    if found != before and not (now and before and after and not now.link):
        raise changed
    for splice in edit.splices:
        if (position := _place(text, splice)) is None:
            raise changed
        text = text[:position] + splice.new + text[position + len(splice.old) :]
    if found == before:
        return FileEdit(edit.path, now, edit.after and edit.after._replace(data=encode(text)))
    return FileEdit(edit.path, now, FileState(encode(text), None, now and now.mode))


def _changes(before: str, after: str) -> Iterator[tuple[int, str, str]]:
    """Yield each change's position in `after`, old text and new text.

    A changed line may hold a key, so go by tokens.
    """
    old_lines, new_lines = lines_of(before), lines_of(after)
    for lines in hunks(old_lines, new_lines):
        old = TOKEN.findall("".join(old_lines[lines.start : lines.end]))
        new = TOKEN.findall("".join(new_lines[lines.new_start : lines.new_end]))
        for hunk in hunks(old, new):
            position = sum(map(len, (*new_lines[: lines.new_start], *new[: hunk.new_start])))
            yield position, "".join(old[hunk.start : hunk.end]), "".join(new[hunk.new_start : hunk.new_end])


def _place(text: str, splice: Splice) -> int | None:
    def fits(position: int) -> bool:
        return text.startswith(splice.old, position) and _around(text, position, len(splice.old)) == splice.around

    if fits(splice.position):
        return splice.position
    places = list(filter(fits, range(len(text) + 1)))
    return places[0] if len(places) == 1 else None


def _around(text: str, position: int, length: int) -> str:
    left, right = text[max(0, position - AROUND) : position], text[position + length : position + length + AROUND]
    return hashlib.sha256(encode(f"{left}\0{right}")).hexdigest()[:16]


def _digested(file: FileState | None) -> FileState | None:
    return file and file._replace(data=hashlib.sha256(file.data).hexdigest().encode())


def _text(file: FileState | None) -> str:
    return decode(file.data) if file else ""
