import shutil

from memtui.testing import Sample, snapshot
from tests.support import FIXTURES


def prepare(home):
    shutil.copytree(FIXTURES / "memsearch", home / "work", dirs_exist_ok=True)
    return Sample(home / "work/shop", lambda: snapshot(home / "work"), "project", has_header=False)
