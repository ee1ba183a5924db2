"""Files that a memory names, and that git removed or renamed after it was written."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from memtui.config import own_folders
from memtui.doctor.context import CheckContext, is_log, quoted, titled
from memtui.git import Commit, git, removals, renames
from memtui.memory import Memory, grouped, iso, text_of
from memtui.review.finding import Code, Finding, option
from memtui.review.steps import Replace
from memtui.stores.files import text_in
from memtui.text import counted, readable

# Relative, with a folder and a suffix: no address, pattern or bare file name. Only a link may climb to the top.
PATH = re.compile(
    r"(?<![\w./\\~$@-])(?P<lead>\./|(?<=\]\()(?:\.\./)+|)"
    r"(?P<path>(?:(?:\.?\w[\w.-]*|\([\w-]+\)|\[[\w.]+\])/)+\w[\w.-]*\.[a-z]\w{0,5})(?![\w/-]|\.\w)",
    re.A,
)
BLOCK_START = re.compile(r"\n(?=[ \t]*(?:\n|[-*+] |\d+[.)] |[#|]))")  # a paragraph, list item or table row
# Struck out, a dated entry, the story behind a rule, or said to be past. A word within a path says nothing.
HISTORY = re.compile(
    r"~~|\A.{0,30}20\d\d-\d\d-\d\d|\*\*why\b|(?<![\w/.-])(?:(?:I|we) (?:\w+ed|wrote|ran)|removed?|deleted?|renamed?|old"
    r"|moved|dropped|replaced|retired|gone|former(?:ly)?|previously|legacy|obsolete|deprecated|no longer)(?![\w/-])",
    re.I | re.S,
)
DATA = re.compile(r"\.(?:csv|tsv|jsonl|parquet|db|sqlite3?|log|png|jpe?g|gif|webp|pdf|xlsx?|zip|gz|bin|pkl)$")


class StalePath(NamedTuple):
    memory: Memory
    path: str
    commit: Commit
    new_path: str | None  # where the renames that git recorded lead, if that file exists


def paths(context: CheckContext) -> Iterator[Finding]:
    for project in context.folders:
        found = stale_paths(project, context.facts.get(project, ()), own_folders().cache)
        for hits in grouped(found, lambda hit: hit.memory.id).values():
            yield _finding(context, hits)


def stale_paths(project: str, memories: Sequence[Memory], cache_folder: str) -> Iterator[StalePath]:
    """Yield each path that a memory takes to exist, and that a later commit took away."""
    exists = cache(lambda path: os.path.lexists(os.path.join(project, path)))
    named = [(memory, path) for memory in memories if not is_log(memory) for path in mentioned(memory)]
    missing = [(memory, path) for memory, path in named if not exists(path) and not DATA.search(path)]
    removed = removals(project, cache_folder) if missing else {}
    written = cache(partial(_written, project))
    gone = [(memory, path) for memory, path in missing if path in removed and removed[path].time > written(memory)]
    if not gone:
        return
    tracked = git(project, "ls-tree", "-r", "-z", "--name-only", "HEAD")
    ignored = git(project, "check-ignore", "--no-index", "-z", "--stdin", stdin="\0".join(path for _, path in gone))
    if tracked is None or ignored is None:
        return
    excused = {*tracked.split("\0"), *ignored.split("\0")}
    renames_in = cache(partial(renames, project))
    for memory, path in gone:
        if path not in excused and renames_in(removed[path]) is not None:
            new_path, seen = path, set()
            while new_path in removed and new_path not in seen and not exists(new_path):
                seen.add(new_path)
                new_path = (renames_in(removed[new_path]) or {}).get(new_path, new_path)
            yield StalePath(memory, path, removed[path], new_path if exists(new_path) else None)


def mentioned(memory: Memory) -> list[str]:
    """Return the paths of the files that it names, without those that it anywhere tells of as history."""
    found, past = [], set()
    for block in BLOCK_START.split(text_of(memory)):
        words = block.split() if "/" in block else ()
        named = [match["path"] for word in words if "/" in word for match in PATH.finditer(word)]
        found += named
        if named and HISTORY.search(block):
            past.update(named)
    return [path for path in dict.fromkeys(found) if path not in past]


def _written(project: str, memory: Memory) -> float:
    """Return when it last changed. A checkout sets mtimes, so a committed file has the time of its commit."""
    path = os.path.relpath(os.path.realpath(memory.path), project).replace(os.sep, "/")
    committed = None if memory.dated or path.startswith("../") else git(project, "cat-file", "blob", f"HEAD:{path}")
    if not committed or readable(committed) != text_in(memory.path):
        return memory.modified
    last = git(project, "rev-list", "-1", "--timestamp", "HEAD", "--", f":(literal){path}")
    return int(last.split()[0]) if last else memory.modified


def _finding(context: CheckContext, hits: list[StalePath]) -> Finding:
    memory = hits[0].memory
    what = quoted(hits[0].path) if len(hits) == 1 else counted(len(hits), "file")
    message = f"{titled(memory)} names {what}, which git removed or renamed after it was written."
    evidence = [
        f"{quoted(path)} was {f'renamed, and is now {quoted(new_path)}' if new_path else 'removed'}: "
        f"commit {commit.hash[:8]} of {iso(commit.time)[:10]}, {quoted(commit.subject, 80)}."
        for _, path, commit, new_path in hits
    ]
    moves = [Replace(memory.id, hit.path, hit.new_path) for hit in hits if hit.new_path]
    fix = option(f"Update {counted(len(moves), 'path')}", *moves) if moves else ()
    advice = "Correct the memory, or archive it." if len(moves) < len(hits) else ""
    key = "\n".join(sorted(hit.path for hit in hits))
    return context.finding(Code.STALE_PATH, memory, message, key=key, evidence=evidence, fix=fix, advice=advice)
