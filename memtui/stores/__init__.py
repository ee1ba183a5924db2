"""The contract for stores (`contract.py` and `abilities.py`), and the pieces that they are built from."""

from typing import TYPE_CHECKING

from memtui.config import Settings
from memtui.registry import INSTRUCTION_STORES, PLUGINS, STORES

if TYPE_CHECKING:
    from _collections_abc import dict_items, dict_values

    from memtui.stores.contract import Store


class Stores(dict[str, "Store"]):
    """The stores by name. The history and the trash may name one that is no longer set up, and get a stand-in."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def __missing__(self, name: str) -> "Store":
        from memtui.stores.markdown_folder.configured import RemovedStore

        return RemovedStore(self._settings, name)

    def replace(self, stores: "Stores") -> None:
        """Take on other settings' stores, in their order. It is done in place, as the engine's parts share this."""
        for name in self.keys() - stores.keys():
            del self[name]
        self.update(stores)
        if list(self) != list(stores):
            self.put_instructions_last()

    def put_instructions_last(self) -> None:
        """Move the stores of instructions to the end. They leave out the files that any store before them shows."""
        for name in INSTRUCTION_STORES:
            self[name] = self.pop(name)

    # These loop over a copy, since another thread may meanwhile `replace` the stores.

    def items(self) -> "dict_items[str, Store]":
        return self.copy().items()

    def values(self) -> "dict_values[str, Store]":
        return self.copy().values()


def open_stores(settings: Settings) -> Stores:
    """Return the tools' and plugins' stores, and one for each `[[folders]]` table. A wrong table raises."""
    stores = Stores(settings)
    stores.update((name, kind()(settings)) for name, kind in STORES.items())
    if PLUGINS:
        from memtui.stores.plugin_guard import open_plugin

        stores.update((name, open_plugin(name, settings)) for name in PLUGINS)
    if settings.folders:
        from memtui.stores.markdown_folder.configured import ConfiguredStore
        from memtui.stores.markdown_folder.folder_config import checked_tables

        stores.update((table.name, ConfiguredStore(settings, table, stores)) for table in checked_tables(settings))
    stores.put_instructions_last()
    return stores
