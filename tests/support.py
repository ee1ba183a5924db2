"""Helpers that tests share: laying out stores, and finding their memories."""

import os
import shutil
import sys
from pathlib import Path

from memtui.integrations.claude.layout import dir_name
from memtui.testing import ok

FIXTURES = Path(__file__).parent / "fixtures"
MEMTUI = [sys.executable, "-m", "memtui"]


def by_file(name, *more):
    """The listed memory whose path ends like this."""
    (found,) = [m for m in ok("list", "--status", "all", *more) if Path(m["path"]).match(name)]
    return found


def claude_folder(home, project="work/shop", fixture=None):
    """Make a project, go there, and return its Claude Code memory folder."""
    (home / project).mkdir(parents=True, exist_ok=True)
    os.chdir(home / project)
    folder = home / ".claude/projects" / dir_name(str(home / project)) / "memory"
    if fixture:
        shutil.copytree(FIXTURES / fixture / "memory", folder)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_memory(folder, name, body="Some body.", description="About it", kind="project", indexed=True):
    path = folder / f"{name}.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    header = f"name: {path.stem}\ndescription: {description}\nmetadata:\n  type: {kind}"
    path.write_text(f"---\n{header}\n---\n\n{body}\n", encoding="utf-8")
    if indexed:
        append(folder / "MEMORY.md", f"- [{path.stem}]({name}.md) — see there\n")
    return path


def append(path, text):
    with open(path, "a", encoding="utf-8", newline="") as file:
        file.write(text)
