"""The public API for plugins. `docs/plugins.md` builds one, and `memtui.testing` has the contract tests."""

from memtui.errors import Busy, Conflict, MemtuiError, Unsupported, UsageError
from memtui.file_state import FileState
from memtui.integration import Integration
from memtui.memory import Collection, Fields, Memory, MemoryKind, Scope, Status
from memtui.plan import Plan
from memtui.stores.abilities import Diagnosable, Indexed, IndexUsage, NamedProjects, Portable, RestoreData, Writable
from memtui.stores.contract import Storage, Store
from memtui.stores.databases import database_stamp
from memtui.stores.files import Stamp, scan
from memtui.stores.markdown_folder.store import MarkdownFolderStore

__all__ = [
    "Busy",
    "Collection",
    "Conflict",
    "Diagnosable",
    "Fields",
    "FileState",
    "IndexUsage",
    "Indexed",
    "Integration",
    "MarkdownFolderStore",
    "Memory",
    "MemoryKind",
    "MemtuiError",
    "NamedProjects",
    "Plan",
    "Portable",
    "RestoreData",
    "Scope",
    "Stamp",
    "Status",
    "Storage",
    "Store",
    "Unsupported",
    "UsageError",
    "Writable",
    "database_stamp",
    "scan",
]
