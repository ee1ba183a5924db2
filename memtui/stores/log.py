"""The kind of store that is a long log in a database, which its tool changes all the time."""

from abc import abstractmethod
from typing import Any

from memtui.memory import Collection, Memory
from memtui.stores.contract import Storage, Store


class LogStore(Store):
    """It is read in parts, so that a new row costs one part. Its keys are never used twice, so they make the ids."""

    storage = Storage.DATABASE

    @abstractmethod
    def parts(self, collection: Collection, path: str) -> dict[str, object]:
        """Return the names of a source's parts, each with plain data that changes when the part does."""

    @abstractmethod
    def read_part(self, collection: Collection, path: str, part: str) -> list[Memory]:
        """Return the memories in one part."""

    def read(self, collection: Collection, path: str, context: Any = None) -> list[Memory]:
        return [memory for part in self.parts(collection, path) for memory in self.read_part(collection, path, part)]
