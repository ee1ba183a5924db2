"""Which memories a person has gone through. A review lapses when the memory's text changes."""

from memtui.engine.core import Engine
from memtui.memory import Memory
from memtui.search.catalog import digest
from memtui.search.selection import NO_LOGS
from memtui.storage.records import Records

REVIEWED = Records[str]("reviewed")  # by lasting id, a digest of the text that was seen


def reviews(engine: Engine) -> dict[str, bool]:
    """Return by id whether each memory is reviewed. Whole indexes and unreadable files take no review."""
    seen, catalog = engine.state.records(REVIEWED), engine.catalog
    query = f"SELECT id, digest FROM memories WHERE {NO_LOGS} AND kind NOT IN ('index', 'conflict', 'unreadable')"
    rows = catalog.with_rebuild(lambda: catalog.cache.db.execute(query).fetchall())
    return {name: name in seen and seen[name] == text.hex() for name, text in rows}


def review(engine: Engine, memory: Memory) -> str | None:
    """Record that a memory was seen as it is, and return what `unreview` takes that back with."""
    before = engine.state.record(REVIEWED, memory.id)
    engine.state.keep(REVIEWED, {memory.id: digest(memory).hex()})
    return before


def unreview(engine: Engine, memory: Memory, before: str | None) -> None:
    engine.state.keep(REVIEWED, {memory.id: before})
