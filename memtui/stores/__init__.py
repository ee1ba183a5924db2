"""One module per store, behind the contract in `contract.py`."""

from typing import TYPE_CHECKING

from memtui.config import Settings

if TYPE_CHECKING:
    from memtui.stores.contract import Store

REGISTERED = {
    "claude": "memtui.stores.claude:ClaudeStore",
    "localmemory": "memtui.stores.localmemory:LocalMemoryStore",
    "memsearch": "memtui.stores.memsearch:MemsearchStore",
    "opencode2": "memtui.stores.opencode2:OpenCode2Store",
    "harnmem": "memtui.stores.harnmem:HarnMemStore",
    "codex": "memtui.stores.codex:CodexStore",
}


def open_stores(settings: Settings) -> dict[str, "Store"]:
    from importlib import import_module

    stores = {}
    for name, address in REGISTERED.items():
        module, _, kind = address.partition(":")
        stores[name] = getattr(import_module(module), kind)(settings)
    return stores
