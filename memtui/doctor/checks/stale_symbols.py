"""Symbols whose definition a commit removed, and that no code has any more. Each commit's diff is read once."""

import json
import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

from memtui.doctor.checks.source_code import ASSETS, FOREIGN, PROSE, SOURCE, defined, words
from memtui.doctor.checks.stale_paths import DATA
from memtui.git import COMMIT_FORMAT, MOST_COMMITS, Commit, GitFailed, Repository, streamed
from memtui.storage.cache import Cache, from_json
from memtui.storage.database import transaction
from memtui.text import decode, encode, readable

CACHE_FILE = "symbols-1.sqlite"  # other rules for definitions take a new number
SCHEMA = (
    "CREATE TABLE commits (hash TEXT PRIMARY KEY) WITHOUT ROWID",  # those whose diff has been read
    "CREATE TABLE removed (name, hash, time, subject, path, PRIMARY KEY (name, hash)) WITHOUT ROWID",
    "CREATE TABLE histories (folder TEXT PRIMARY KEY, head, since)",
    "CREATE TABLE reached (folder, hash, PRIMARY KEY (folder, hash)) WITHOUT ROWID",  # the commits of each history
    "CREATE TABLE searches (folder TEXT PRIMARY KEY, head, holders)",
    "CREATE TABLE failures (folder TEXT PRIMARY KEY, time)",
)
REMOVED = """SELECT name, hash, time, subject, path FROM removed CROSS JOIN reached USING (hash)
    WHERE folder = ? AND name IN (SELECT value FROM json_each(?)) ORDER BY time"""
CHUNK = 1 << 20
RETRY_SECONDS = 3600
DIFF = (
    *("-c", "core.bigFileThreshold=1m", "-c", "core.quotePath=false"),  # a larger file counts as binary
    *("diff-tree", "--stdin", "--always", "-r", "-p", "-U0", "-M", "--diff-filter=DMR"),
    *("--no-ext-diff", "--no-textconv", *COMMIT_FORMAT, "--"),
    *(f"*{suffix}" for suffix in SOURCE),
    *(f":(exclude,glob)**/{folder}/**" for folder in FOREIGN),
)


class SymbolDefinition(NamedTuple):
    """Where a removed symbol was defined."""

    commit: Commit  # the last that removed it
    path: str


class Symbols:
    """Finds the symbols that a repository has lost, and caches what it reads."""

    def __init__(self, repository: Repository, cache: Cache) -> None:
        self._repository, self._cache, self._folder = repository, cache, json.dumps(repository.folder)

    def removed(self, names: Collection[str], since: int) -> dict[str, SymbolDefinition]:
        """Return those of these names that lost a definition since that time."""
        known = self._cache.rows("SELECT head, since FROM histories WHERE folder = ?", self._folder)
        if not known or known[0][0] != self._repository.head or known[0][1] > since:
            with self._attempt():
                self._catch_up(since)
        rows = self._cache.rows(REMOVED, self._folder, json.dumps(list(names)))
        return {name: SymbolDefinition(Commit(*commit), path) for name, *commit, path in rows}

    def absent(self, removed: dict[str, SymbolDefinition]) -> set[str]:
        """Return those that no code at HEAD has, and that are not back in their file in the work tree."""
        holders = self._holders(set(removed))
        absent = {name for name in removed if not holders[name]}
        for path in {removed[name].path for name in absent}:
            path = os.path.join(self._repository.folder, path)
            if os.path.isfile(path):
                with suppress(OSError), open(path, "rb") as file:
                    data = file.read(CHUNK)
                    absent -= {name for name in absent if encode(name) in data and encode(name) in words(data)}
        return absent

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        """Guard slow work, so that what fails without any progress does not hold up every run."""
        query = "SELECT 1 FROM failures WHERE folder = ? AND abs(? - time) < ?"
        if self._cache.rows(query, self._folder, time.time(), RETRY_SECONDS):
            raise GitFailed
        changes = self._cache.db.total_changes
        try:
            yield
        except GitFailed:
            if self._cache.db.total_changes == changes:
                self._cache.rows("INSERT OR REPLACE INTO failures VALUES (?, ?)", self._folder, time.time())
            raise

    def _catch_up(self, since: int) -> None:
        """Read the diffs that are new. What was read before a failure is kept, so the next run goes on from there."""
        head, db = self._repository.head, self._cache.db
        limits = f"--max-count={MOST_COMMITS}", f"--max-age={max(since, 0)}", "--no-merges"
        hashes = json.dumps(self._repository.ask("rev-list", *limits, head, "--").split())
        unread = db.execute("SELECT value || char(10) FROM json_each(?) WHERE value NOT IN commits", [hashes])
        for commit, paths in self._diffs("".join(line for (line,) in unread)):
            rows = [(name, *commit, path) for name, path in paths.items()]
            with transaction(db):
                db.executemany("INSERT OR REPLACE INTO removed VALUES (?, ?, ?, ?, ?)", rows)
                db.execute("INSERT OR IGNORE INTO commits VALUES (?)", [commit.hash])
        with transaction(db):
            db.execute("DELETE FROM reached WHERE folder = ?", [self._folder])
            db.execute("INSERT INTO reached SELECT ?, value FROM json_each(?)", [self._folder, hashes])
            db.execute("INSERT OR REPLACE INTO histories VALUES (?, ?, ?)", [self._folder, head, since])

    def _diffs(self, hashes: str) -> Iterator[tuple[Commit, dict[str, str]]]:
        """Yield each commit with the names that lost a definition, and their files. One that was cut is left out."""
        commit, path = None, ""
        paths: dict[str, str] = {}
        with streamed(self._repository.folder, *DIFF, stdin=hashes) as output:
            for line in output:
                if line.startswith((b"--- a/", b'--- "a/')):
                    path = readable(decode(line.partition(b"/")[2])).rstrip('"\t\n')
                elif line.startswith(b"-"):
                    name = defined(line[1:])
                    if name:
                        paths[name] = path
                elif line.startswith(b"\0") and line.endswith(b"\n"):
                    if commit:
                        yield commit, paths
                    sha, when, subject = readable(decode(line[1:-1])).split(" ", 2)
                    commit, paths = Commit(sha, int(when) if when.isdigit() and len(when) <= 10 else 0, subject), {}
        if commit:
            yield commit, paths

    def _holders(self, names: set[str]) -> dict[str, str]:
        """Return for each name the id of a file's content at HEAD that has it, or an empty string."""
        repository = self._repository
        rows = self._cache.rows("SELECT head, holders FROM searches WHERE folder = ?", self._folder)
        old_head = rows[0][0] if rows else None
        holders: dict[str, str] = from_json(rows[0][1]) if rows else {}
        if old_head == repository.head and names <= holders.keys():
            return holders
        blobs = _searchable(repository.files)
        holders = {name: blob for name, blob in holders.items() if name in names and (not blob or blob in blobs)}
        if old_head and names <= holders.keys():  # what was nowhere can only be in a file that has changed
            with suppress(GitFailed):  # that commit may have been pruned
                searched = _searchable(repository.files_at(old_head))
                blobs = {blob: path for blob, path in blobs.items() if blob not in searched}
        holders = {name: holders.get(name, "") for name in names}
        with self._attempt():
            holders |= self._search({encode(name) for name in names if not holders[name]}, blobs)
        row = self._folder, repository.head, json.dumps(holders)
        self._cache.rows("INSERT OR REPLACE INTO searches VALUES (?, ?, ?)", *row)
        return holders

    def _search(self, names: set[bytes], blobs: dict[str, str]) -> dict[str, str]:
        found: dict[str, str] = {}
        asked = "".join(f"{blob}\n" for blob in blobs)
        with streamed(self._repository.folder, "cat-file", "--batch", "--buffer", stdin=asked) as output:
            for blob, path in blobs.items():
                size = output.readline().rpartition(b" ")[2].strip()
                if size.isdigit():
                    for chunk in _text_chunks(output, int(size) + 1):
                        found |= dict.fromkeys(map(decode, names.intersection(words(chunk))), blob)
                elif path.endswith(SOURCE):  # git lacks it, and it may have any of the names
                    raise GitFailed
        return found


def _searchable(files: dict[str, str]) -> dict[str, str]:
    """Return the paths by content id of all but prose and data, since a setting or a template can hold a name too."""
    return {b: path for path, b in files.items() if not path.lower().endswith(PROSE + ASSETS) and not DATA.search(path)}


def _text_chunks(stream: IO[bytes], size: int) -> Iterator[bytes]:
    """Read this many bytes, and yield them in pieces that overlap by more than a name's length. Binary is skipped."""
    tail, is_text = b"", None
    for start in range(0, size, CHUNK):
        chunk = stream.read(min(CHUNK, size - start))
        if is_text is None:
            is_text = b"\0" not in chunk[:100]
        if is_text:
            yield tail + chunk
        tail = chunk[-100:]
