"""Gemini CLI's memory names its files by absolute path, and lies in a directory that each machine names itself."""

import os
from pathlib import Path

import pytest

from tests.support import append
from tests.sync.machines import NOTHING, TOKEN, everything_in, settle


def add(machine, name, body="The last boat goes at nine."):
    fields = "--name", name, "--description", "About it", "--type", "project"
    return Path(machine.ok("add", "--store", "gemini", *fields, stdin=body)["path"])


def memory_of(machine, launched):
    markers = (machine.home / ".gemini/tmp").glob("*/.project_root")
    (marker,) = [marker for marker in markers if marker.read_text() == os.path.normcase(launched)]
    return marker.parent / "memory"


@pytest.fixture(autouse=True)
def set_up(laptop, desktop):
    for machine in (laptop, desktop):
        (machine.home / ".gemini").mkdir()


def test_paths_in_links_and_prose_follow_each_machine(laptop, desktop, remote):
    here = add(laptop, "tides").parent
    append(here / "MEMORY.md", f"- For the times, see {here / 'tides.md'}\n- Built by [make](./Makefile).\n")
    laptop.sync()
    desktop.sync()
    there = memory_of(desktop, desktop.project)
    text = (there / "MEMORY.md").read_text()
    assert f"see {there / 'tides.md'}\n- Built by [make](./Makefile)." in text and str(laptop.home) not in text
    assert f"{there.parent.name}/memory/tides.md) — About it" in text and ".gemini" not in everything_in(remote)

    add(laptop, "fares")
    add(desktop, "crew")
    settle(laptop, desktop)
    for machine in (laptop, desktop):
        assert len(machine.ok("list", "--store", "gemini")) == 5 and machine.ok("search", "is:unindexed") == []
        assert machine.sync() == NOTHING


def test_a_subfolders_memory_travels_and_the_inbox_skills_and_secrets_stay(laptop, desktop, remote):
    for machine in (laptop, desktop):
        (machine.project / "api/v2").mkdir(parents=True)
    here = laptop.home / ".gemini/tmp/v2/memory"
    files = {
        "../.project_root": str(laptop.project / "api/v2"),
        "MEMORY.md": f"- Routes are plural.\n- The vault-canary is in {here / 'keys.md'}\n",
        "keys.md": f"Token: {TOKEN}\n",
        "skills/a/SKILL.md": "skill-canary\n",
        ".inbox/private/extraction.patch": "patch-canary\n",
    }
    for name, text in files.items():
        (here / name).parent.mkdir(parents=True, exist_ok=True)
        (here / name).write_text(text)
    laptop.sync()
    desktop.sync()
    assert desktop.files(memory_of(desktop, desktop.project / "api/v2")) == {"MEMORY.md": b"- Routes are plural.\n"}
    assert "canary" not in everything_in(remote)
