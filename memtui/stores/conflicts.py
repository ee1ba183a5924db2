"""What a merge or a sync tool leaves behind: conflict markers in a file, and conflict copies beside it."""

import os
import re

from memtui.file_state import text_in
from memtui.markdown.links import FENCE
from memtui.memory import Memory, MemoryKind, Status
from memtui.text import WITHIN_WORDS, hunks, readable

# These are compiled on first use, since every command imports this module.
MARKERS = (
    rf"(?m){FENCE}|^<{{7,}}(?: .*)?\n(?P<ours>(?:(?![<|]{{7}}|={{7}}).*\n)*+)(?:\|{{7}}(?:(?!<{{7}}|={{7}}).*\n)*+)?"
    r"={7,}[ \t]*\n(?P<theirs>(?:(?![<>]{7}).*\n)*+)>{7,}(?: .*)?$"
)
COPY = r"""(?ix)(?:\.sync-conflict-\d{8}-\d{6}(?:-\w+)?  # Syncthing
    |[ ]?[(\[](?:[^()]*(?:conflicted[ ]copy|(?:case|sync|encoding)[ ]conflict)[^()]*|conflicted[ \d]*
        |(?=[^()]*\d{4}-\d\d-\d\d)[^()]*[ck]onfli[ck]?t[^()]*)[)\]](?:[ ]\(\d+\))?  # Dropbox, Nextcloud, Seafile
    |_conflict-\d{8}-\d{6}|_[^_]+_\w{3}-\d+-\d+-\d{4}_\w*conflict(?:_\d+)?  # ownCloud, Synology
    )+(?=\.\w+$)"""
# iCloud, Google Drive, OneDrive, rclone and git mergetool, whose names a person might choose too.
LIKELY_COPY = (
    r"(?: \d\d?| ?\(\d+\)|-(?:DESKTOP|LAPTOP)-[A-Z\d-]+|-(?:[A-Z][^-]*-)?(?:MacBook|iMac|Mac.mini)[^.]*"
    r"|\.[Cc]onflict\d*|_(?:BACKUP|BASE|LOCAL|REMOTE)_\d+)(?=\.\w+$)"
)
SIDE_LENGTH = 600


def conflict_in(path: str, text: str) -> str | None:
    """Return why this file is an unresolved conflict, or None."""
    if original := original_of(path):
        return f"It is a sync tool's conflict copy of {os.path.basename(original)}."
    return "It holds the markers of an unresolved merge conflict." if marked_sides(text) else None


def flagged(memories: list[Memory], path: str, text: str) -> list[Memory]:
    """Return a file's memories, with the kind "conflict" if the file is one."""
    if problem := conflict_in(path, text):
        return [
            m._replace(kind=MemoryKind.CONFLICT, status=Status.ACTIVE, problem=problem, unindexed=False)
            for m in memories
        ]
    return memories


def original_of(path: str) -> str | None:
    """Return the path of the file that this is a conflict copy of, which may be gone. None: it is no such copy."""
    folder, separator, name = path.rpartition(os.sep)
    if not any(map(name.__contains__, ("onfli", " ", "(", "TOP-", "Mac", "_BA", "_LOCAL", "_REMOTE"))):
        return None  # most names, and the patterns are slow
    if (original := re.sub(COPY, "", name)) != name:
        return folder + separator + original
    original = folder + separator + re.sub(LIKELY_COPY, "", name)
    if original == path or not os.path.isfile(original):
        return None
    openings = {text_in(version).lstrip("-\n").partition("\n")[0] for version in (path, original)}
    return original if len(openings) == 1 or original.endswith(os.sep + "MEMORY.md") else None


def marked_sides(text: str) -> tuple[str, str] | None:
    """Return both sides of the first merge conflict that is not quoted in a code fence, or None."""
    matches = re.finditer(MARKERS, readable(text)) if "<<<<<<<" in text else ()
    return next(((match["ours"], match["theirs"]) for match in matches if not match["fence"]), None)


def sides(path: str) -> tuple[str, str]:
    """Return ours and theirs, shortened. For a copy these are the lines that only the original, and only it, has."""
    if original := original_of(path):
        old, new = text_in(original).split("\n"), text_in(path).split("\n")
        changes = hunks(old, new)
        ours = "\n".join(line for hunk in changes for line in old[hunk.start : hunk.end])
        theirs = "\n".join(line for hunk in changes for line in new[hunk.new_start : hunk.new_end])
    else:
        ours, theirs = marked_sides(text_in(path)) or ("", "")
    return _shortened(ours.strip()), _shortened(theirs.strip())


def _shortened(text: str) -> str:
    """Cut between words, since half of a secret would no longer be known for one."""
    return text if len(text) <= SIDE_LENGTH else text[:SIDE_LENGTH].rstrip(WITHIN_WORDS).rstrip() + " …"
