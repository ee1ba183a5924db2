"""Which files hold the memory that Gemini CLI writes with its file tools."""

import os

from memtui.config import Settings
from memtui.integrations.gemini import layout
from memtui.stores.files import lies_in_any


def is_memory_file(settings: Settings, folder: str, path: str) -> bool:
    """Return whether a conversation would save a memory by writing this absolute path, wherever it was launched."""
    roots = [*map(layout.memory_of, layout.project_dirs()), os.path.realpath(layout.user_file())]
    return lies_in_any(path, roots)
