from memtui.testing import Sample, snapshot
from tests.support import claude_folder


def prepare(home):
    folder = claude_folder(home, fixture="dream")
    return Sample(home / "work/shop", lambda: snapshot(folder), "project")
