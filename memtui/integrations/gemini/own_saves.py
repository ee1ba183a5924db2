"""Which files hold the memory that Gemini CLI writes with its file tools."""

import os

from memtui.config import Settings
from memtui.integrations.gemini import layout
from memtui.stores.files import is_inside


def is_memory_file(settings: Settings, folder: str, path: str) -> bool:
    """Whether a conversation would save a memory by writing this absolute path, wherever it was launched."""
    roots = [*map(layout.memory_of, layout.project_dirs()), os.path.realpath(layout.user_file())]
    # A memory may be a link to a file elsewhere.
    paths = {os.path.realpath(path), os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))}
    return any(is_inside(each, root) for root in roots for each in paths)
