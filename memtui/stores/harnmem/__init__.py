"""HarnMem's records, which several agents share."""

from memtui.stores.harnmem.store import HarnMemStore

__all__ = ["HarnMemStore"]
