"""The contract for stores (`contract.py`), and the pieces that they are built from."""

from typing import TYPE_CHECKING

from memtui.config import Settings
from memtui.registry import STORES

if TYPE_CHECKING:
    from memtui.stores.contract import Store


def open_stores(settings: Settings) -> dict[str, "Store"]:
    return {name: kind()(settings) for name, kind in STORES.items()}
