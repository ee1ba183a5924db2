"""Memories that name a file or a symbol which a later commit removed."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from memtui.config import own_folders
from memtui.doctor.checks.source_code import place_of, source_files, symbols_in
from memtui.doctor.checks.stale_paths import BLOCK_START, DATA, HISTORY, exists, mentioned, renamed_to, surely_gone
from memtui.doctor.checks.stale_symbols import CACHE_FILE, SCHEMA, Symbols
from memtui.doctor.context import CheckContext, is_dated, is_log, quoted, titled
from memtui.git import Commit, GitFailed, Repository
from memtui.memory import Memory, grouped, is_replaced, iso, text_of
from memtui.projects import checkout_of
from memtui.review.finding import Code, Finding, option
from memtui.review.steps import Archive, Replace
from memtui.secrets import redact
from memtui.storage.cache import Cache
from memtui.text import counted, encode, one_line

Written = Callable[[Memory], float]


class Gone(NamedTuple):
    """A file or a symbol that a memory names, and the commit that removed it."""

    memory: Memory
    name: str  # a symbol, a path, or the end of a path
    commit: Commit
    path: str  # the file that the name stands for, or that defined it
    new_path: str | None = None  # where the renames that git recorded lead, if that file exists

    @property
    def is_whole_path(self) -> bool:
        return self.name == self.path and "/" in self.path


def stale_code(context: CheckContext) -> Iterator[Finding]:
    symbols = Cache(own_folders().cache, CACHE_FILE, SCHEMA)
    for project in (folder for folder in context.folders if checkout_of(folder) == folder):
        facts = context.facts.get(project, [])
        logs = {memory.id for memory in facts if is_log(memory)}
        notes = [memory for memory in facts if memory.id not in logs]
        # A diary entry or a superseded note is history as a whole. Other logs often go on to say how things work.
        undated = [m for m in facts if m.id not in logs or not (is_dated(m) or is_replaced(m))]
        repository = Repository(project, symbols.folder)
        written = _clock(repository, undated)
        found: list[Gone] = []
        with suppress(GitFailed):
            files = _gone_paths(repository, notes, written) + _gone_file_names(repository, notes, written)
            found += [same[0] for same in grouped(files, lambda hit: (hit.memory.id, hit.path)).values()]
            found += symbols.retrying(partial(_gone_symbols, Symbols(repository, symbols), undated, written))
        for hits in grouped(found, lambda hit: hit.memory.id).values():
            yield _finding(context, hits)


def _gone_paths(repository: Repository, memories: Sequence[Memory], written: Written) -> list[Gone]:
    is_missing = cache(lambda path: not DATA.search(path) and not exists(repository, path))
    missing = [(memory, path) for memory in memories for path in mentioned(memory) if is_missing(path)]
    removed = repository.removals if missing else {}
    return _confirmed(
        repository, [Gone(m, path, removed[path], path) for m, path in missing if path in removed], written
    )


def _gone_file_names(repository: Repository, memories: Sequence[Memory], written: Written) -> list[Gone]:
    """Return the source files that are named without their whole path, where that can mean only one file."""
    named = [(memory, name) for memory in memories for name in sorted(source_files(encode(text_of(memory))))]
    if all(exists(repository, name) for _, name in named):
        return []
    wanted = {_file_name(name) for _, name in named}
    namesakes = grouped((path for path in repository.removals if _file_name(path) in wanted), _file_name)
    hits = []
    for memory, name in named:
        paths = [path for path in namesakes.get(_file_name(name), ()) if f"/{path}".endswith(f"/{name}")]
        if len(paths) == 1:
            hits.append(Gone(memory, name, repository.removals[paths[0]], paths[0]))
    hits = [hit for hit in hits if not hit.is_whole_path and hit.commit.time > written(hit.memory)]
    hits = list(filter(_is_current, hits))
    tracked = set(map(_file_name, repository.files)) if hits else set()
    return _confirmed(repository, [hit for hit in hits if _file_name(hit.name) not in tracked], written)


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]


def _confirmed(repository: Repository, hits: list[Gone], written: Written) -> list[Gone]:
    """Return the files that went after their memory was written and are still gone, with where they are now."""
    later = [hit for hit in hits if hit.commit.time > written(hit.memory)]
    gone = surely_gone(repository, [hit.path for hit in later])
    return [hit._replace(new_path=renamed_to(repository, hit.path)) for hit in later if hit.path in gone]


def _gone_symbols(symbols: Symbols, memories: Sequence[Memory], written: Written) -> list[Gone]:
    held = ((memory, symbols_in(encode(text_of(memory)))) for memory in memories)
    named = [(memory, names) for memory, names in held if names]
    if not named:
        return []
    times = {memory.id: written(memory) for memory, _ in named}
    removed = symbols.removed({name for _, names in named for name in names}, since=int(min(times.values())))
    later = [
        Gone(memory, name, *removed[name])
        for memory, names in named
        for name in sorted(names & removed.keys())
        if removed[name].commit.time > times[memory.id]
    ]
    absent = symbols.absent({hit.name: removed[hit.name] for hit in later}) if later else set()
    return [hit for hit in later if hit.name in absent and _is_current(hit)]


def _is_current(hit: Gone) -> bool:
    """Return whether the memory takes this name to exist, and nowhere tells of it as history."""
    blocks = [block for block in BLOCK_START.split(text_of(hit.memory)) if place_of(hit.name, block) is not None]
    return bool(blocks) and not any(map(HISTORY.search, blocks))


def _clock(repository: Repository, memories: Sequence[Memory]) -> Written:
    """Return what tells when a memory last changed. A checkout sets mtimes, so a committed file has its commit's."""
    inside = os.path.join(os.path.realpath(repository.folder), "")

    @cache
    def paths() -> dict[str, str]:
        real = cache(os.path.realpath)
        found = {m.path: real(os.path.dirname(m.path)) + os.sep + os.path.basename(m.path) for m in memories}
        found |= {path: real(path) for path in found if os.path.islink(path)}
        return {own: path[len(inside) :].replace(os.sep, "/") for own, path in found.items() if path.startswith(inside)}

    @cache
    def committed() -> dict[str, tuple[str, int]]:
        return repository.committed(paths().values())

    def written(memory: Memory) -> float:
        if memory.dated or memory.path not in paths() or paths()[memory.path] not in committed():
            return memory.modified
        blob, time = committed()[paths()[memory.path]]
        return time if repository.is_as(blob, memory.path) else memory.modified

    return written


def _finding(context: CheckContext, hits: list[Gone]) -> Finding:
    """Return the memory's one finding, which is `stale-path` if it is about whole paths alone."""
    memory, only_paths = hits[0].memory, all(hit.is_whole_path for hit in hits)
    what = quoted(hits[0].name) + (f" and {len(hits) - 1} more" if hits[1:] else "")
    message = f"{titled(memory)} names {what}, which git removed or renamed after it was written."
    evidence = [_cited(hit) for hit in hits]
    if not only_paths:
        evidence = [f"{cited}{_saying(hit)}" for cited, hit in zip(evidence, hits, strict=True)]
    moves = [Replace(memory.id, hit.name, hit.new_path) for hit in hits if hit.new_path and hit.is_whole_path]
    fix = option(f"Update {counted(len(moves), 'path')}", *moves) if moves else ()
    advice = "Correct the memory, or archive it." if len(moves) < len(hits) else ""
    if is_log(memory) and not memory.pinned:
        fix = option(f"Archive {titled(memory)}", Archive(memory.id))
        advice = "It reads as a log of finished work. If agents still need it, correct it instead."
    code, key = Code.STALE_PATH if only_paths else Code.STALE_CODE, "\n".join(sorted(hit.name for hit in hits))
    return context.finding(code, memory, message, key=key, evidence=evidence, fix=fix, advice=advice)


def _cited(hit: Gone) -> str:
    fate = f"renamed, and is now {quoted(hit.new_path)}" if hit.new_path else "removed"
    place = "" if hit.name == hit.path else f" ({quoted(hit.path)})"
    sha, time, subject = hit.commit
    return f"{quoted(hit.name)}{place} was {fate}: commit {sha[:8]} of {iso(time)[:10]}, {quoted(subject, 80)}."


def _saying(hit: Gone) -> str:
    """Return a sentence that quotes the memory's line around the name."""
    lines = [line for line in text_of(hit.memory).split("\n") if hit.name in line]
    line = next((line for line in lines if place_of(hit.name, line) is not None), lines[0])
    line = one_line(redact(line))  # before the cut, which could split a secret
    start = max(line.find(hit.name) - 80, 0)
    end = start + 200
    return f" The memory says: '{'…' if start else ''}{line[start:end]}{'…' if line[end:] else ''}'"
