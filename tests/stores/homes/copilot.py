import json
import shutil
import sys

from tests.stores.homes import Prepared
from tests.support import FIXTURES, snapshot

BASE = {"win32": "AppData/Roaming", "darwin": "Library/Application Support"}.get(sys.platform, ".config")


def prepare(home, project=None):
    project, folder = project or home / "work/shop", home / BASE / "Code/User"
    project.mkdir(parents=True, exist_ok=True)
    shutil.copytree(FIXTURES / "vscode-copilot/User", folder)
    next(folder.rglob("workspace.json")).write_text(json.dumps({"folder": project.as_uri()}))
    return Prepared(project, "project", lambda: snapshot(folder), has_header=False)
