"""A conflict between two machines, as it stands in its file now."""

import os
from collections.abc import Iterator

from msgspec.structs import replace

from memtui.errors import EXPECTED
from memtui.file_state import read_file
from memtui.review.finding import Finding
from memtui.review.sync_steps import TakeOther, with_replaced
from memtui.secrets import find_secrets
from memtui.text import beginning, decode, hunks, readable

SHOWN_LINES, SHOWN_CHARACTERS, MASK = 6, 300, "••••••"
EDITED = "They have been edited again since, or their file was renamed."
BY_HAND = "Copy what you want from the other text, and then reject this. That settles it on every machine."


def is_settled(text: str, kept: str, other: str) -> bool:
    """Return whether a file has the other text of a conflict, and no longer the one that was kept."""
    return with_replaced(text, kept, "") is None and with_replaced(text, other, "") is not None


def as_it_stands(finding: Finding) -> Finding | None:
    """Return a conflict with both texts as its evidence, or None if it is settled. Other findings stay as they are."""
    step = finding.options[0].steps[0] if finding.options and finding.options[0].steps else None
    if not isinstance(step, TakeOther):
        return finding
    text = _text_of(step.path)
    if is_settled(text, step.kept, step.other):
        return None
    taken = with_replaced(text, step.kept, step.other)
    # A password's label may stand outside the lines of the conflict.
    texts = (text, taken or "", step.kept, step.other)
    secrets = {line for each in texts for a, b, _ in find_secrets(each) for line in each[a:b].splitlines()}
    kept, other = _differing(step.kept, step.other)
    sources = ("this machine" if step.own == side else "another machine" for side in ("kept", "other"))
    now, then = _shown(f"Now, from {next(sources)}", kept, secrets), f"The other text, from {next(sources)}"
    if taken is not None:
        return replace(finding, evidence=(*now, *_shown(then, other, secrets)))
    evidence = (EDITED, *_shown(then, other or step.other.split("\n"), secrets, most=None))
    return replace(finding, options=(), evidence=evidence, advice=BY_HAND)


def _text_of(path: str) -> str:
    try:
        file = read_file(path) if os.path.isfile(path) else None
    except EXPECTED:
        return ""
    return decode(file.data) if file else ""


def _differing(kept: str, other: str) -> tuple[list[str], list[str]]:
    """Return the lines of each text that the other lacks. Two whole files may share most of theirs."""
    old, new = kept.split("\n"), other.split("\n")
    changes = hunks(old, new)
    return (
        [line for hunk in changes for line in old[hunk.start : hunk.end] if line.strip()],
        [line for hunk in changes for line in new[hunk.new_start : hunk.new_end] if line.strip()],
    )


def _shown(label: str, lines: list[str], secrets: set[str], most: int | None = SHOWN_LINES) -> Iterator[str]:
    """Yield the lines under a label. Without `most`, none is left out or cut short."""
    shown = []
    for line in lines[:most]:
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            line = line.replace(secret, MASK)
        shown.append(beginning(readable(line), SHOWN_CHARACTERS) if most else readable(line))
    if len(lines) <= 1:
        yield f"{label}: {shown[0] if shown else '(no such lines)'}"
        return
    yield f"{label}:"
    yield from (f"  {line}" for line in shown)
    if len(lines) > len(shown):
        yield f"  and {len(lines) - len(shown):,} more, which the diff shows"
