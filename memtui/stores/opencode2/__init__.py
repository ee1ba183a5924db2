"""opencode2-memory (later agz-memory): notes, links and named projects in one SQLite file."""

from memtui.stores.opencode2.store import OpenCode2Store

__all__ = ["OpenCode2Store"]
