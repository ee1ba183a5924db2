import os
import re
import shutil

from memtui.integrations.localmemory.store import folder_hash
from memtui.memory import parse_time
from memtui.testing import Sample, snapshot
from tests.support import FIXTURES


def lay_out(home):
    """The fixture as the plugin left it, for projects under /home/dev/work. Git does not keep mtimes."""
    base = home / ".config/opencode/localmemory"
    shutil.copytree(FIXTURES / "localmemory", base)
    for path in base.rglob("*.md"):
        if updated := re.search(r"^updated: (.*)", path.read_text("utf-8"), re.M):
            os.utime(path, (parse_time(updated[1]),) * 2)
    return base


def prepare(home):
    base, shop = lay_out(home), home / "work/shop"
    shop.mkdir(parents=True, exist_ok=True)
    (base / "projects/7d47439793f77eba").rename(base / "projects" / folder_hash(str(shop)))
    return Sample(shop, lambda: snapshot(base), "project")
