"""The contract for stores (`contract.py`), and the pieces that they are built from."""

from typing import TYPE_CHECKING

from memtui.config import Settings
from memtui.registry import INSTRUCTION_STORES, STORES

if TYPE_CHECKING:
    from memtui.stores.contract import Store


class Stores(dict[str, "Store"]):
    """The stores by name. The history and the trash may name one that is no longer set up, and get a stand-in."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def __missing__(self, name: str) -> "Store":
        from memtui.stores.markdown_folder.configured import RemovedStore

        return RemovedStore(self._settings, name)


def open_stores(settings: Settings) -> dict[str, "Store"]:
    """Return the tools' stores, then one for each `[[folders]]` table, and last those that leave out all others."""
    stores = Stores(settings)
    stores.update((name, kind()(settings)) for name, kind in STORES.items())
    if settings.folders:
        from memtui.stores.markdown_folder.configured import ConfiguredStore
        from memtui.stores.markdown_folder.tables import checked_tables

        stores.update((table.name, ConfiguredStore(settings, table, stores)) for table in checked_tables(settings))
        stores.update([(name, stores.pop(name)) for name in INSTRUCTION_STORES])
    return stores
