import json
import shutil
import sys

from memtui.testing import Sample, snapshot
from tests.support import FIXTURES

BASE = {"win32": "AppData/Roaming", "darwin": "Library/Application Support"}.get(sys.platform, ".config")


def prepare(home, project=None):
    project, folder = project or home / "work/shop", home / BASE / "Code/User"
    project.mkdir(parents=True, exist_ok=True)
    shutil.copytree(FIXTURES / "vscode-copilot/User", folder)
    next(folder.rglob("workspace.json")).write_text(json.dumps({"folder": project.as_uri()}))
    return Sample(project, lambda: snapshot(folder), "project", has_header=False)
