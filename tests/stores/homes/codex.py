import shutil

from memtui.testing import Sample, snapshot
from tests.support import FIXTURES


def prepare(home):
    project, folder = home / "lantern", home / ".codex/memories"
    project.mkdir()
    shutil.copytree(FIXTURES / "codex/memories", folder)
    for path in folder.rglob("*.md"):
        path.write_bytes(path.read_bytes().replace(b"/home/dev/lantern", bytes(project)))
    return Sample(project, lambda: snapshot(folder), "project", has_header=False)
