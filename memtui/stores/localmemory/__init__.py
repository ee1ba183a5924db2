"""The memory of OpenCode's localmemory plugin."""

from memtui.stores.localmemory.store import LocalMemoryStore

__all__ = ["LocalMemoryStore"]
