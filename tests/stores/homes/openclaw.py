import os
import shutil

from memtui.testing import Sample, snapshot
from tests.support import FIXTURES


def prepare(home):
    (project := home / "work/shop").mkdir(parents=True, exist_ok=True)
    shutil.copytree(FIXTURES / "openclaw", home / ".openclaw")
    os.environ["MEMTUI_SERVE_OPENCLAW"] = "true"  # each test starts with a cleared environment
    return Sample(project, lambda: snapshot(home / ".openclaw"), "project", has_header=False, scope="user")
