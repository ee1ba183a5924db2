import json

from memtui.testing import Sample, snapshot
from tests.sync.machines import git

NOTES = {
    "basic-memory/Grafting.md": (
        "---\ntitle: Grafting\ntype: note\npermalink: main/grafting\ntags:\n- trees\n---\n\n"
        "- [method] Whip and tongue takes best.\n- needs [[Rootstocks]]\n"
    ),
    "basic-memory/stock/Rootstocks.md": (
        "---\ntitle: Rootstocks\ntype: note\npermalink: main/stock/rootstocks\n---\n\n- [fact] Stake them.\n"
    ),
    "work/shop/notes/Pressing.md": "---\ntitle: Pressing\ntype: note\npermalink: shop/pressing\n---\n\nIn October.\n",
    "mirror/Shared.md": "A copy of what is in the cloud.\n",
}


def prepare(home):
    for name, text in NOTES.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(text.encode())
    git(home / "work/shop", "init", "-q", "--template=")
    projects = {
        "shop": {"path": str(home / "work/shop/notes"), "mode": "local"},
        "main": {"path": str(home / "basic-memory"), "mode": "local"},
        "team": {"path": str(home / "mirror"), "mode": "cloud"},
    }
    (home / ".basic-memory").mkdir()
    (home / ".basic-memory/config.json").write_text(json.dumps({"projects": projects, "default_project": "main"}))
    return Sample(
        home / "work/shop",
        lambda: snapshot(home / "basic-memory") | snapshot(home / "work/shop"),
        "note",
        has_header=False,
    )
