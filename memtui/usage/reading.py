"""A scan of the transcripts: read what is new in them, and add their use events to the log."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from memtui.changes.history.versions import Version
from memtui.config import Settings
from memtui.errors import MemtuiError
from memtui.memory import STRENGTHS, Act, short_id
from memtui.registry import USE_READERS
from memtui.text import readable
from memtui.transcripts.lines import UNREADABLE
from memtui.transcripts.use_events import Bookmark, Opening, Transcript, UseEvent
from memtui.usage.log import LoggedUse, UseLog
from memtui.usage.targets import Target

SAVE_SECONDS = 0.5


class Progress(NamedTuple):
    """How far a transcript has been read: a row of `transcripts`, after its agent and key."""

    stamp: str | None = None  # as it was when it was read to its end
    place: str = ""
    folder: str | None = None  # of an excluded project, which may be let in again
    modified: float = 0


class PendingEvents(NamedTuple):
    """A transcript that has something new, and how far it has been read."""

    agent: str
    transcript: Transcript
    progress: Progress


class Surroundings(NamedTuple):
    """What a scan asks of the engine."""

    is_excluded: Callable[[str], bool]  # for a folder
    project_of: Callable[[str], str]
    target_of: Callable[[UseEvent, str, str], Target | None]  # also given the agent and the project


def pending(log: UseLog, settings: Settings, is_excluded: Callable[[str], bool]) -> list[PendingEvents]:
    """Return the transcripts that have something new, the newest first. None is opened."""
    known = {row[:2]: row[2:] for row in log.rows("SELECT * FROM transcripts")}
    listed: dict[tuple[str, str], Transcript] = {}
    for agent, load in USE_READERS.items():
        with suppress(OSError):
            for transcript in load().transcripts(settings):
                key = agent, readable(transcript.key)
                if listed.setdefault(key, transcript).modified < transcript.modified:  # the newer of two copies
                    listed[key] = transcript
    found, horizon = [], log.horizon
    for key, transcript in listed.items():
        progress = Progress(*known.get(key, ()))
        is_due = not is_excluded(progress.folder) if progress.folder else progress.stamp != transcript.stamp
        if is_due and transcript.modified > horizon:
            found.append(PendingEvents(key[0], transcript, progress))
    return sorted(found, key=lambda item: -item.transcript.modified)


class TranscriptScan:
    """Collects use events, and saves them together with the bookmarks that they lie before."""

    def __init__(self, log: UseLog, surroundings: Surroundings) -> None:
        self._log, self._around, self._horizon = log, surroundings, log.horizon
        self._events: list[LoggedUse] = []
        self._authors: list[tuple[Version, LoggedUse]] = []
        self._concerned: set[str] = set()
        self._progress: dict[tuple[str, str], Progress] = {}
        self._saved = time.monotonic()

    def read(self, item: PendingEvents) -> Iterator[None]:
        """Read one transcript, and yield wherever the caller may stop. One that cannot be read is tried again later."""
        agent, transcript, progress = item
        key, progress = (agent, readable(transcript.key)), progress._replace(stamp=None, modified=transcript.modified)
        try:
            opening = USE_READERS[agent]().opening(transcript)
        except (*UNREADABLE, sqlite3.Error, MemtuiError):
            return
        if opening is None or "\0" in opening.folder or opening.time <= self._horizon:
            self._progress[key] = Progress(transcript.stamp, modified=transcript.modified)
        elif self._around.is_excluded(opening.folder):
            self._progress[key] = progress._replace(folder=opening.folder)
        else:
            yield from self._read_on(item, opening, progress._replace(folder=None))
        yield

    def _read_on(self, item: PendingEvents, opening: Opening, progress: Progress) -> Iterator[None]:
        agent, transcript, _ = item
        key, project = (agent, readable(transcript.key)), self._around.project_of(opening.folder)
        number = self._log.conversation(
            agent, readable(opening.conversation), project, opening.time, transcript.modified
        )
        found = USE_READERS[agent]().events(transcript, progress.place)
        while True:
            try:
                use = next(found, None)
            except (*UNREADABLE, sqlite3.Error):
                return
            if use is None:
                self._progress[key] = progress._replace(stamp=transcript.stamp)
                return
            if isinstance(use, Bookmark):
                self._progress[key] = progress = progress._replace(place=use.place)
                if time.monotonic() - self._saved > SAVE_SECONDS:
                    self.save()
                yield
            elif target := self._around.target_of(use, agent, project):
                self._take(use, target, number)

    def _take(self, use: UseEvent, target: Target, conversation: int) -> None:
        event = LoggedUse(target.file, Act.WRITTEN, short_id(use.record), conversation, use.time, target.file)
        if use.act in STRENGTHS:
            self._events += [event._replace(memory=name, act=use.act) for name in target.memories]
        else:
            self._events.append(event)
            self._authors += [(version, event) for version in target.versions]
            self._concerned.update(target.memories)

    def save(self) -> None:
        with self._log.writing() as db:
            self._log.add(self._events, self._concerned)
            authors = [(version.id, version.noted, event.memory, event.record) for version, event in self._authors]
            keep = """INSERT INTO authors VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
                SET noted = ?2, memory = ?3, record = ?4 WHERE noted != ?2"""
            db.executemany(keep, authors)
            rows = [(*key, *progress) for key, progress in self._progress.items()]
            db.executemany("REPLACE INTO transcripts VALUES (?, ?, ?, ?, ?, ?)", rows)
        self._events, self._authors, self._concerned, self._progress = [], [], set(), {}
        self._saved = time.monotonic()
