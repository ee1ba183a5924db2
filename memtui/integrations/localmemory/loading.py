"""What the localmemory plugin adds to OpenCode's prompt."""

from memtui.config import Settings
from memtui.integrations.localmemory.limits import load
from memtui.integrations.localmemory.store import LocalMemoryStore
from memtui.loading.contract import Kind, Row, When
from memtui.loading.files import Files
from memtui.projects import checkout_of


def plugin_indexes(settings: Settings, files: Files, folder: str) -> list[Row]:
    """Return the user's index and the checkout's. Each worktree has its own."""
    store, home = LocalMemoryStore(settings), checkout_of(folder) or folder
    shelves = (shelf for shelf in store.shelves([home]) if shelf.home in (None, home))
    return [
        Row(path, When.START, "The plugin localmemory adds it.", load(files.text(path)).text, Kind.INDEX, shelf.scope)
        for shelf in shelves
        if (path := store.index_of(shelf)) and path in files
    ]
