"""memsearch and opencode-memsearch: daily journals and two digests in each project's `.memsearch`."""

from memtui.stores.memsearch.store import MemsearchStore

__all__ = ["MemsearchStore"]
