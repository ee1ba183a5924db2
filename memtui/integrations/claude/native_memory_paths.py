"""Which files hold the memory that Claude Code writes with its own tools, and without asking."""

import os

from memtui.config import Settings
from memtui.integrations.claude.layout import SUBAGENT_FOLDERS, Layout
from memtui.memory import Scope
from memtui.projects import project_root
from memtui.stores.files import lies_in_any


def is_memory_file(settings: Settings, folder: str, path: str) -> bool:
    """Return whether a conversation that was launched in `folder` would save a memory by writing this absolute path."""
    layout, project = Layout(settings), project_root(os.path.realpath(folder))
    homes = dict.fromkeys((project, folder))
    roots = [layout.collection_for(Scope.PROJECT, project).root, *filter(None, map(layout.moved_by, homes))]
    roots += [os.path.join(own, "memory") for own in layout.project_dirs()]
    owners = (*layout.configs, *(os.path.join(home, ".claude") for home in homes))
    roots += [os.path.join(owner, name) for owner in owners for name in SUBAGENT_FOLDERS]
    return lies_in_any(path, map(os.path.realpath, roots))
