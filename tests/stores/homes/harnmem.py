import json
import shutil

from memtui.testing import Sample, snapshot
from tests.support import FIXTURES

REMOTE = "git@git.example.com:acme/shop.git"


def clone(folder, remote=REMOTE):
    (folder / ".git").mkdir(parents=True, exist_ok=True)
    (folder / ".git/config").write_text(f'[core]\n\tbare = false\n[remote "origin"]\n\turl = {remote}\n')
    return folder


def lay_out(home):
    """The fixture as HarnMem left it, for projects under /home/dev/work."""
    return shutil.copytree(FIXTURES / "harnmem", home / ".harnmem")


def contents(root):
    """All but the counters, the audit log and the search indexes, which only move forward."""
    moving = ("seq.json", "audit.jsonl")
    return {
        path: state
        for path, state in snapshot(root).items()
        if not path.startswith("index") and not path.endswith(moving)
    }


def prepare(home):
    root, shop = lay_out(home), clone(home / "work/shop")
    registry = root / "projects.json"
    registry.write_text(registry.read_text().replace('"/home/dev/work/shop"', json.dumps(str(shop))))
    return Sample(shop, lambda: contents(root), "project")
