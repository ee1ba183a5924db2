"""Ages from git, for memories that state none. A checkout gives every file its own time."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from memtui.engine.core import Engine
from memtui.git import GitFailed, Repository
from memtui.memory import grouped
from memtui.projects import checkout_of
from memtui.search.list_fields import Clock
from memtui.storage.database import transaction


def ask_git(engine: Engine, interrupted: Callable[[], bool] = lambda: False) -> bool:
    """Give each unchanged, committed file the time of its last commit. Returns whether any age moved.

    Each row is asked about once, since a later commit cannot make a file older.
    """
    return engine.catalog.with_rebuild(lambda: _ask(engine, interrupted))


def _ask(engine: Engine, interrupted: Callable[[], bool]) -> bool:
    db, real, checkout = engine.catalog.cache.db, cache(os.path.realpath), cache(checkout_of)
    unasked = "SELECT row, path FROM memories JOIN contents USING (row) WHERE clock = ?"
    rows = db.execute(unasked, [Clock.UNASKED]).fetchall()
    files = [(row, os.path.join(real(os.path.dirname(path)), os.path.basename(path))) for row, path in rows]
    has_moved = False
    for folder, listed in grouped(files, lambda file: checkout(os.path.dirname(file[1]))).items():
        if interrupted():
            break
        times: dict[str, int] = {}
        with suppress(GitFailed):
            times = (
                _commit_times(Repository(folder, engine.folders.cache), [path for _, path in listed]) if folder else {}
            )
        ages = [(times.get(path), Clock.GIT if path in times else Clock.FILE, row) for row, path in listed]
        with transaction(db):
            db.executemany("UPDATE memories SET aged = min(aged, coalesce(?, aged)), clock = ? WHERE row = ?", ages)
        has_moved |= bool(times)
    return has_moved


def _commit_times(repository: Repository, paths: list[str]) -> dict[str, int]:
    inside = {os.path.relpath(path, repository.folder).replace(os.sep, "/"): path for path in paths}
    committed = repository.committed(inside)
    return {inside[name]: time for name, (blob, time) in committed.items() if repository.is_as(blob, inside[name])}
