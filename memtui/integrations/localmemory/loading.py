"""What the localmemory plugin adds to OpenCode's prompt."""

from memtui.config import Settings
from memtui.integrations.localmemory.limits import load
from memtui.integrations.localmemory.store import LocalMemoryStore
from memtui.loading.contract import FileKind, Row, When
from memtui.loading.files import Files
from memtui.projects import checkout_of


def plugin_indexes(settings: Settings, files: Files, folder: str) -> list[Row]:
    """Return the user's index and the checkout's. Each worktree has its own."""
    store, home = LocalMemoryStore(settings), checkout_of(folder) or folder
    collections = (collection for collection in store.collections([home]) if collection.home in (None, home))
    rows = []
    for collection in collections:
        path = store.index_of(collection)
        if path and path in files:
            reason, text = "The plugin localmemory adds it.", load(files.text(path)).text
            rows.append(Row(path, When.START, reason, text, FileKind.INDEX, collection.scope))
    return rows
