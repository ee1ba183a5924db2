import shutil

from tests.stores.homes import Prepared
from tests.support import FIXTURES, snapshot


def prepare(home):
    project, folder = home / "lantern", home / ".codex/memories"
    project.mkdir()
    shutil.copytree(FIXTURES / "codex/memories", folder)
    for path in folder.rglob("*.md"):
        path.write_bytes(path.read_bytes().replace(b"/home/dev/lantern", bytes(project)))
    return Prepared(project, "project", lambda: snapshot(folder), has_header=False)
