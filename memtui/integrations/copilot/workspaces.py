"""Which project one of VS Code's folders of workspace storage belongs to."""

import os
import re
from urllib.parse import unquote

from memtui.projects import real_folder
from memtui.stores.files import json_file, stamp_of
from memtui.text import readable


def home_of(workspace: str) -> str:
    """Return the folder that was opened. For a remote one or several at once, return the best name that there is."""
    said = json_file(os.path.join(workspace, "workspace.json"))
    folder, file = (readable(unquote(str(said.get(key) or ""))).replace("\0", "") for key in ("folder", "workspace"))
    if folder.startswith("file:///"):
        path = folder.removeprefix("file://")
        return real_folder(path[1:] if os.name == "nt" and re.match("/[A-Za-z]:", path) else path)
    if file.endswith(".code-workspace"):
        return file.rpartition("/")[2]
    return folder or os.path.basename(workspace)


def last_used(workspace: str) -> int:
    """Return a time that is later for the storage that VS Code has used more lately."""
    stamp = stamp_of(os.path.join(workspace, "state.vscdb")) or stamp_of(os.path.join(workspace, "workspace.json"))
    return stamp[1] if stamp else 0
