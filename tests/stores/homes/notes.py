"""The store of a [[folders]] table."""

import json
from pathlib import Path

from memtui.config import own_folders
from memtui.testing import Sample, snapshot

NOTES = {
    "Pruning.md": "Prune in winter. See [[Tools]].\n",
    "shed/Tools.md": "---\ntitle: Tools\ntags: [shed]\n---\n\nOil the shears.\n",
}


def configure(*tables):
    """Make these the [[folders]] tables."""
    lines = (
        line
        for table in tables
        for line in ("[[folders]]", *(f"{key} = {json.dumps(value, default=str)}" for key, value in table.items()))
    )
    path = Path(own_folders().config_file)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines))


def prepare(home):
    project, folder = home / "work/shop", home / "notes"
    project.mkdir(parents=True, exist_ok=True)
    for name, text in NOTES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    configure({"name": "notes", "path": folder, "project": project, "front_matter": True})
    return Sample(project, lambda: snapshot(folder), "project")
