"""How often each memory was used, and who wrote each version: catching up with the transcripts, and the answers."""

import time
from bisect import bisect_left
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from enum import StrEnum
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from memtui.config import private_file
from memtui.engine.core import Engine
from memtui.engine.describe import age
from memtui.engine.exclusion import why_excluded
from memtui.engine.serving.autoloaded import Loaded
from memtui.memory import STRENGTHS, Act, Memory, MemoryKind, Scope, grouped, iso
from memtui.projects import real_folder
from memtui.registry import AGENTS, INSTRUCTION_STORES, LABELS, USE_READERS
from memtui.search.refresh import Progress
from memtui.search.selection import NO_LOGS, Selection
from memtui.text import counted
from memtui.usage.log import Tally, UseLog

if TYPE_CHECKING:
    from memtui.changes.history.versions import Versions
    from memtui.transcripts.use_events import UseEvent
    from memtui.usage.targets import Target, Targets

LOOK_SECONDS, RETRY_SECONDS = 20, 600  # between two looks of a watcher, and after one that failed
WORK_SECONDS, REST_SECONDS = 0.01, 0.02  # in turn, so that the threads beside a watcher's get most of the time


class UseStatus(StrEnum):
    USED = "used"
    UNUSED = "unused"
    UNKNOWN = "unknown"  # no conversation that could have used it was read
    LOADED = "loaded"  # an agent gets its text without asking
    UNTRACED = "untraced"  # its tool recalls it in a way that no transcript shows
    EXCLUDED = "excluded"


class Use(NamedTuple):
    verdict: UseStatus
    tallies: dict[Act, Tally]
    conversations: int  # that were read, of its project and since it came to be
    store: str

    @property
    def total(self) -> int:
        return sum(tally.conversations for tally in self.tallies.values())

    @property
    def last(self) -> float:
        return max(tally.last for tally in self.tallies.values())

    @property
    def is_known(self) -> bool:
        return self.verdict in (UseStatus.USED, UseStatus.UNUSED)

    def to_json(self) -> dict[str, Any]:
        counts = {act.value: tally.conversations for act, tally in self.tallies.items()}
        times = {f"last_{act}": iso(tally.last) if tally.last else None for act, tally in self.tallies.items()}
        whole = {"last": iso(self.last) if self.last else None, "conversations": self.conversations}
        return counts | whole | times | {"verdict": self.verdict.value, "summary": str(self)}

    def __str__(self) -> str:
        if not self.total:
            return {
                UseStatus.UNUSED: f"not opened in {counted(self.conversations, 'conversation')}",
                UseStatus.UNKNOWN: "unknown: no conversation was read since it was saved",
                UseStatus.LOADED: "not counted: agents are given such text without opening it",
                UseStatus.UNTRACED: f"unknown: what {LABELS.get(self.store, self.store)} recalls leaves no sign",
                UseStatus.EXCLUDED: "not counted: its project is excluded",
            }[self.verdict]
        counts = {act: tally.conversations for act, tally in self.tallies.items() if tally.conversations}
        said = ", ".join(f"{act} in {count:,}" for act, count in counts.items())
        # Conversations of other projects use it too, and so did those that began before it was saved.
        if self.verdict is UseStatus.USED and max(counts.values()) <= self.conversations:
            said += f" of {counted(self.conversations, 'conversation')}"
        else:
            said += " conversation" if [*counts.values()][-1] == 1 else " conversations"
        opening = "given to agents whole, and also " if self.verdict is UseStatus.LOADED else ""
        return f"{opening}{said}, last {age(self.last, short=False)}"


# Reading transcripts.


def catch_up(engine: Engine, progress: Progress | None = None, interrupted: Callable[[], bool] = lambda: False) -> bool:
    """Read what is new in the transcripts, the newest first. Returns False if it was interrupted."""
    from memtui.usage import reading

    is_excluded = cache(lambda folder: bool(why_excluded(engine.settings, folder)))
    with closing(UseLog(engine.folders.data)) as log, ExitStack() as stack:
        pending = reading.pending(log, engine.settings, is_excluded)
        memories = _Memories(engine, log, stack)
        project_of = cache(lambda folder: folder and engine.projects.project_of(real_folder(folder)))
        look = reading.TranscriptScan(log, reading.Surroundings(is_excluded, project_of, memories.target_of))
        is_done = True
        for done, _ in ((done, pause) for done, item in enumerate(pending) for pause in look.read(item)):
            if progress:
                progress(done, len(pending))
            if interrupted():
                is_done = False
                break
        if pending:
            look.save()
        log.fold()
        memories.follow()
    if pending and progress:
        progress(len(pending), len(pending))
    return is_done


class _Memories:
    """The catalog and the history for one look. They must be newer than any sign that is put to them."""

    def __init__(self, engine: Engine, log: UseLog, stack: ExitStack) -> None:
        self._engine, self._log, self._stack = engine, log, stack
        self._targets: Targets | None = None
        self._as_of = 0.0

    def target_of(self, sign: "UseEvent", agent: str, project: str) -> "Target | None":
        from memtui.engine import history
        from memtui.identity.moved_collections import MOVES
        from memtui.usage.targets import Targets

        engine = self._engine
        if self._targets is None or self._as_of <= sign.time <= time.time():
            self._as_of = time.time()
            history.catch_up(engine)
            self._targets = Targets(engine.catalog, self._versions, list(engine.state.records(MOVES).values()))
        return self._targets.of(sign, agent, project)

    def follow(self) -> None:
        from memtui.usage import first_seen

        if self._log.rows("SELECT 1 FROM conversations WHERE project NOT NULL LIMIT 1"):
            catalog = self._engine.catalog
            rows = catalog.with_rebuild(
                lambda: catalog.cache.db.execute(
                    f"SELECT id, project, recency FROM memories WHERE {NO_LOGS}"
                ).fetchall()
            )
            first_seen.follow(self._log, {name: (project, changed) for name, project, changed in rows}, self._versions)

    @cached_property
    def _versions(self) -> "Versions":
        from memtui.changes.history.versions import Versions

        return self._stack.enter_context(closing(Versions(self._engine.folders.data)))


def catch_up_alone(
    engine: Engine, progress: Progress | None = None, interrupted: Callable[[], bool] = lambda: False
) -> bool:
    """`catch_up`, unless another process is doing it in the background."""
    from filelock import FileLock, Timeout

    with suppress(Timeout), FileLock(private_file(engine.folders.data, "use.lock"), timeout=0, mode=0o600):
        return catch_up(engine, progress, interrupted)
    return True


class Follower:
    """A watcher's reading: seldom, and in short steps."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._due = engine, 0.0

    def catch_up(self, progress: Progress | None, interrupted: Callable[[], bool]) -> None:
        rested = time.monotonic()

        def pause() -> bool:
            nonlocal rested
            if time.monotonic() - rested > WORK_SECONDS:
                time.sleep(REST_SECONDS)
                rested = time.monotonic()
            return interrupted()

        if rested >= self._due and not interrupted():
            self._due = rested + RETRY_SECONDS
            is_done = catch_up_alone(self._engine, progress, pause)
            self._due = rested + LOOK_SECONDS if is_done else 0


# Answers, from what has been read.


def uses(engine: Engine, memories: list[Memory]) -> dict[str, Use]:
    """Return the use of each memory, by id."""
    one = memories[0] if len(memories) == 1 else None
    with closing(UseLog(engine.folders.data)) as log:
        tallies = log.tallies(one and one.id)
        query = "SELECT id, born FROM memories"
        births = dict(log.rows(f"{query} WHERE id = ?", one.id) if one else log.rows(query))
        read = log.rows("SELECT project, started FROM conversations WHERE project NOT NULL ORDER BY started")
    starts = {project: [row[1] for row in rows] for project, rows in grouped(read, lambda row: row[0]).items()}
    everywhere = [started for _, started in read]
    is_excluded = cache(lambda project: bool(why_excluded(engine.settings, project)))
    loaded = cache(lambda agent, project: Loaded(engine.settings, agent, project))

    def is_loaded(memory: Memory) -> bool:
        if memory.pinned or memory.kind == MemoryKind.INDEX_LINE or memory.store in INSTRUCTION_STORES:
            return True
        return memory.store in AGENTS and loaded(memory.store, memory.project or engine.here).whole(memory)

    def use_of(memory: Memory) -> Use:
        if is_excluded(memory.project):
            return Use(UseStatus.EXCLUDED, dict.fromkeys(STRENGTHS, Tally()), 0, memory.store)
        times = everywhere if memory.scope == Scope.USER else starts.get(memory.project, [])
        count = len(times) - bisect_left(times, births.get(memory.id, memory.modified))
        use = Use(
            UseStatus.USED, {act: tallies.get((memory.id, act), Tally()) for act in STRENGTHS}, count, memory.store
        )
        if is_loaded(memory):
            return use._replace(verdict=UseStatus.LOADED)
        if use.total:
            return use
        if memory.store not in USE_READERS:
            return use._replace(verdict=UseStatus.UNTRACED)
        return use._replace(verdict=UseStatus.UNUSED if count else UseStatus.UNKNOWN)

    return {memory.id: use_of(memory) for memory in memories}


class Unused:
    """Gives the ids for `is:unused`. The app asks on each key press, so they are kept until something changes."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._last: tuple[object, list[str]] = None, []

    def __call__(self) -> list[str]:
        engine = self._engine
        with closing(UseLog(engine.folders.data)) as log:
            state = engine.catalog.cache.version(), engine.settings, log.mark()
        if self._last[0] != state:
            found = uses(engine, engine.catalog.memories(Selection(statuses=()), bodies=False))
            self._last = state, [name for name, use in found.items() if use.verdict is UseStatus.UNUSED]
        return self._last[1]


def most_used_first(memories: Iterable[Memory], found: dict[str, Use]) -> list[Memory]:
    """Return them by use, and last those that the most conversations have passed over."""

    def place(memory: Memory) -> tuple[float, ...]:
        use = found[memory.id]
        return -use.total, -use.last, use.conversations if use.verdict is UseStatus.UNUSED else 0

    return sorted(memories, key=place)
