"""The files that a memory names, and where git says that they went."""

import os
import re
from collections.abc import Sequence

from memtui.git import Repository
from memtui.memory import Memory, text_of

# Relative, with a folder and a suffix: no address, pattern or bare file name. Only a link may climb to the top.
PATH = re.compile(
    r"(?<![\w./\\~$@-])(?P<lead>\./|(?<=\]\()(?:\.\./)+|)"
    r"(?P<path>(?:(?:\.?\w[\w.-]*|\([\w-]+\)|\[[\w.]+\])/)+\w[\w.-]*\.[a-z]\w{0,5})(?![\w/-]|\.\w)",
    re.A,
)
FILE_IN_FOLDER = re.compile(r"/\w[\w.-]*\.[a-z]", re.A)  # part of every PATH, and far quicker to find
BLOCK_START = re.compile(r"\n(?=[ \t]*(?:\n|[-*+] |\d+[.)] |[#|]))")  # a paragraph, list item or table row
# Struck out, a dated entry, the story behind a rule, or said to be past. A word within a path says nothing.
HISTORY = re.compile(
    r"~~|\A.{0,30}20\d\d-\d\d-\d\d|\*\*why\b|(?<![\w/.-])(?:(?:I|we) (?:\w+ed|wrote|ran)|removed?|deleted?|renamed?|old"
    r"|moved|dropped|replaced|retired|gone|former(?:ly)?|previously|legacy|obsolete|deprecated|no longer"
    r"|entfernt|früher|verwijderd|vroeger|supprimée?|eliminad[oa]|removid[oa]|удал[её]н[аоы]?|раньше|видалено|раніше"
    r"|б[ыу]ло(?=:))(?![\w/-])|已删|已移除|削除済",
    re.I | re.S,
)
DATA = re.compile(r"\.(?:csv|tsv|jsonl|parquet|db|sqlite3?|log|png|jpe?g|gif|webp|pdf|xlsx?|zip|gz|bin|pkl)$")


def mentioned(memory: Memory) -> list[str]:
    """Return the paths of the files that it names, without those that it anywhere tells of as history."""
    found, past = [], set()
    text = text_of(memory)
    for block in BLOCK_START.split(text) if FILE_IN_FOLDER.search(text) else ():
        words = block.split() if FILE_IN_FOLDER.search(block) else ()
        named = [match["path"] for word in words if "/" in word and "." in word for match in PATH.finditer(word)]
        found += named
        if named and HISTORY.search(block):
            past.update(named)
    return [path for path in dict.fromkeys(found) if path not in past]


def exists(repository: Repository, path: str) -> bool:
    return os.path.lexists(os.path.join(repository.folder, path))


def surely_gone(repository: Repository, removed: Sequence[str]) -> set[str]:
    """Return those of these removed paths that are not back, and that git does not ignore."""
    absent = [path for path in removed if not exists(repository, path) and path not in repository.files]
    if not absent:
        return set()
    ignored = repository.ask("check-ignore", "--no-index", "-z", "--stdin", stdin="\0".join(absent)).split("\0")
    commits = {repository.removals[path] for path in absent}
    readable = {commit for commit in commits if repository.renames(commit) is not None}
    return {path for path in set(absent) - set(ignored) if repository.removals[path] in readable}


def renamed_to(repository: Repository, path: str) -> str | None:
    """Return where the renames that git recorded lead, if that file exists."""
    seen = set()
    while path in repository.removals and path not in seen and not exists(repository, path):
        seen.add(path)
        path = (repository.renames(repository.removals[path]) or {}).get(path, path)
    return path if exists(repository, path) else None
