"""What agents and other programs wrote, as findings that wait until a person keeps or reverts it."""

import json
from collections import abc
from collections.abc import Iterator

from memtui.changes.history.changes import Change, Changes
from memtui.changes.history.revert import taken_back
from memtui.changes.history.versions import OUTSIDE, Version
from memtui.doctor.context import quoted
from memtui.engine import history
from memtui.engine.core import Engine
from memtui.engine.describe import age
from memtui.file_state import FileState
from memtui.markdown.index import items
from memtui.memory import Collection, Memory, MemoryKind, Status, short_id
from memtui.registry import INSTRUCTION_STORES
from memtui.review.finding import Code, Finding, Option, Source
from memtui.review.preview import masked
from memtui.review.queue import DECISIONS
from memtui.review.steps import Keep, Revert, Trash
from memtui.search.selection import Selection
from memtui.stores.files import is_index
from memtui.text import counted, decode, readable

KEEP = Option("Keep it", (Keep(),))
TOGETHER_SECONDS = 600  # between a memory and its index line
Run = list[Version]  # of one file or entry, with no one else's version in between


def waiting(engine: Engine, within: Selection) -> list[Finding]:
    """Return a finding for each memory's unreviewed changes, the newest first."""
    with history.reading(engine) as changes:
        runs = _open_runs(changes, _collections(engine, changes, within), engine.state.records(DECISIONS))
        is_reverted = taken_back(engine.state)
        found: list[Finding] = []
        for run in runs:
            change = _joined(changes, run)
            if not is_reverted(change) and _still_stands(changes, change) and not _is_log(changes, change):
                found += _finding(engine, run, change)
    return found


def mark_seen(engine: Engine, findings: abc.Collection[Finding]) -> None:
    """Stop counting the changes behind these findings as new in the activity."""
    decided = {finding.id for finding in findings if finding.code == Code.WRITTEN}
    if decided:
        with history.reading(engine) as changes:
            collections = _collections(engine, changes, Selection())
            runs = _open_runs(changes, collections, engine.state.records(DECISIONS).keys() - decided)
            versions = (version for run in runs if _id(run[-1]) in decided for version in run)
            seen = list(map(changes.of, versions))
        history.mark_seen(engine, seen)


def _id(version: Version) -> str:
    return short_id(Code.WRITTEN, str(version.id), str(version.noted))


def _project(engine: Engine, collection: Collection) -> str | None:
    return collection.home and engine.projects.project_of(collection.home)


def _collections(engine: Engine, changes: Changes, within: Selection) -> list[int]:
    """Return the history's numbers for the selected collections.

    One that went as a whole is the doctor's finding, and instruction files change with every checkout.
    """
    stored = changes.versions.db.execute("SELECT id, shelf FROM shelves WHERE missing IS NULL")
    collections = ((number, Collection(*json.loads(collection))) for number, collection in stored)
    own = ((number, collection) for number, collection in collections if collection.store not in INSTRUCTION_STORES)
    return [number for number, collection in own if within.covers(collection.store, _project(engine, collection))]


def _open_runs(changes: Changes, collections: list[int], decided: abc.Collection[str]) -> list[Run]:
    """Return the runs of others' versions that no decision covers. A decision covers all of its run until then."""
    by_last: dict[int | None, Run] = {}
    on_collections = "shelf IN (SELECT value FROM json_each(?))"
    news = changes.versions.where(f"news > 0 AND {on_collections} ORDER BY id", json.dumps(collections))
    written: dict[tuple[int, str], list[float]] = {}
    for version in news:
        earlier = changes.versions.numbered(version.previous) if version.kind == "renamed" else None
        for path in {version.path, (earlier or version).path}:
            written.setdefault((version.collection, _file_name(path)), []).append(version.noted)
    for version in news:
        if is_index(version.path) and _only_lists(changes, version, written):
            continue
        run = by_last.pop(version.previous, [])
        if _id(version) not in decided:
            run.append(version)
            by_last[version.id] = run
    return list(reversed(by_last.values()))


def _joined(changes: Changes, run: Run) -> Change:
    """Return a run as one change."""
    first, last = run[0], run[-1]
    kind = "created" if first.kind == "created" else "deleted" if last.kind == "deleted" else "edited"
    kind = "renamed" if kind == "edited" and any(version.kind == "renamed" for version in run) else kind
    return changes.of(last._replace(kind=kind, previous=first.previous))


def _still_stands(changes: Changes, change: Change) -> bool:
    """Whether it made a difference that has not been taken back or removed since."""
    version, versions = change.version, changes.versions
    place = "shelf = ? AND path = ? AND key = ? AND replaced IS NULL"
    head = versions.last_of(version.owner) or next(iter(versions.where(place, *version[1:4])), None)
    before = None if change.kind == "created" else versions.numbered(version.previous)
    if not head or (version.digest is None) != (head.digest is None):
        return False
    return (head.digest, head.path) != (before.digest, before.path) if before else head.digest is not None


def _is_log(changes: Changes, change: Change) -> bool:
    """Whether it only adds to a record that a tool keeps of every conversation."""
    if change.kind == "deleted" or is_index(change.version.path):
        return False
    held = [change.memory] if change.memory else changes.memories(change.version)
    return bool(held) and all(memory.kind in (MemoryKind.JOURNAL, MemoryKind.DIGEST) for memory in held)


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _text(file: FileState | None) -> str:
    return readable(decode(file.data)) if file else ""


def _only_lists(changes: Changes, version: Version, written: dict[tuple[int, str], list[float]]) -> bool:
    """Whether it only changes an index's lines for files that were written with it, and are decided on themselves."""

    def came_with_it(target: str) -> bool:
        times = written.get((version.collection, _file_name(target)), ())
        return any(abs(time - version.noted) < TOGETHER_SECONDS for time in times)

    sides = (changes.versions.content(side) for side in (changes.versions.numbered(version.previous), version))
    old, new = ({line.strip() for line in _text(side).split("\n")} for side in sides)
    lines = [items(line) for line in old ^ new if line]
    return bool(lines) and all(
        found and found[0].is_pointer and all(came_with_it(link.target) for link in found[0].links) for found in lines
    )


def _finding(engine: Engine, run: Run, change: Change) -> Iterator[Finding]:
    now: list[Memory] = []
    if change.memory and change.kind != "deleted":
        now = list(engine.catalog.with_prefix(change.memory.id).values())
    if any(memory.status != Status.ACTIVE for memory in now) and change.version.replaced:
        return  # a person has archived it since
    if change.kind == "created" and now:
        back = Option("Move it to the trash", (Trash(now[0].id),))
    else:
        back = Option("Restore it" if change.kind == "deleted" else "Revert it", (Revert(change),))
    actors = dict.fromkeys("outside memtui" if v.actor == OUTSIDE else f"by {v.actor}" for v in run)
    times = f", in {counted(len(run), 'step')}" if run[1:] else ""
    when = age(change.version.time, short=False)
    message = f"{quoted(change.title, 60)} was {change.kind} {' and '.join(actors)}, {when}{times}."
    project = _project(engine, change.collection)
    place = change.collection, change.version.path, (project,) if project else ()
    diff = masked(change.diff, [_text(change.before), _text(change.after)])
    yield Finding(_id(run[-1]), Code.WRITTEN, Source.AGENT, message, *place, tuple(now), (KEEP, back), diff=diff)
