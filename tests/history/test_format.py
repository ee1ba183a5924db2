"""Data of format 1, as release 0.1.0 wrote it, opens whole. The fixture is that release's output: never redo it."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from memtui.testing import ok
from tests.support import FIXTURES, by_file, claude_folder

RELEASED = FIXTURES / "format-1"
pytestmark = pytest.mark.skipif(os.name == "nt", reason="the dumps hold POSIX paths")


@pytest.fixture(autouse=True)
def folder(home, monkeypatch):
    monkeypatch.setenv("MEMTUI_HOME", str(home / "own"))
    monkeypatch.setenv("MEMTUI_HISTORY_DAYS", "100000")
    folder = claude_folder(home, fixture=RELEASED.name)
    shutil.copytree(RELEASED / "rules", home / ".claude/rules")
    shutil.copy(RELEASED / "settings.json", home / ".claude")
    shutil.copy(RELEASED / "claude.json", home / ".claude.json")
    (home / "own/data").mkdir(parents=True)
    for name in ("memtui", "history"):
        dump = (RELEASED / f"{name}.sql").read_text("utf-8")
        with closing(sqlite3.connect(home / f"own/data/{name}.sqlite")) as db:
            db.executescript(dump.replace("@PROJECT@", folder.parent.name).replace("@HOME@", str(home)))
    return folder


def test_the_journal_shows_and_undoes_everything(home, folder):
    log = ok("log")
    assert (len(log), log[0]["summary"]) == (12, "Edit 'deploy-day'")
    assert "-We deploy on Tuesdays.\n+We deploy on Thursdays." in ok("log", log[0]["id"])[0]["diff"]
    assert [ok("undo")["id"] for _ in log] == [operation["id"] for operation in log]
    assert sorted(os.listdir(folder)) == ["MEMORY.md", "ferry-times.md"]
    assert json.loads((home / ".claude/settings.json").read_text()) == {"theme": "dark"}


def test_ids_pins_and_links_hold():
    pinned, linking = by_file("kiosk-screen.md"), by_file("deploy-day.md")
    assert (pinned["id"], pinned["pinned"]) == ("6ab0f21be4", True)
    assert [(link["relation"], link["id"]) for link in ok("show", linking["id"])["links"]] == [
        ("supports", "6ab0f21be4")
    ]


def test_the_trash_gives_back_what_we_and_others_deleted(folder):
    trash = ok("trash")
    assert [memory["name"] for memory in trash] == ["old-printer", "tide-table"]
    ok("restore", *(memory["id"] for memory in trash))
    assert "cellar" in (folder / "old-printer.md").read_text() and "slipway" in (folder / "tide-table.md").read_text()
    assert ok("trash") == [] and (folder / "MEMORY.md").read_text("utf-8").count("- [") == 5


def test_history_lists_and_reverts(folder):
    assert [(change["title"], change["change"]) for change in ok("activity")] == [
        ("tide-table", "deleted"),
        ("ferry-times", "edited"),
    ]
    memory = by_file("ferry-times.md")["id"]
    _, first = ok("history", memory)
    ok("history", memory, "--revert", first["version"])
    assert "21:40" in (folder / "ferry-times.md").read_text()
    assert [v["change"] for v in ok("history", by_file("deploy-day.md")["id"])] == ["edited", "renamed", "created"]


def test_proposals_still_wait(home):
    proposals = ok("review")
    assert [proposal["kind"] for proposal in proposals] == ["create", "edit"]
    ok("review", "accept", *(proposal["id"] for proposal in proposals))
    assert "kilometres" in (home / ".claude/rules/metric-units.md").read_text()
    assert "without a recap" in (home / ".claude/rules/brevity.md").read_text()


@pytest.mark.parametrize("again", [False, True])
def test_an_install_is_still_reversed(home, again):
    if again:
        ok("install", "claude")
    ok("uninstall", "claude")
    assert (home / ".claude/settings.json").read_text() == '{\n  "theme": "dark"\n}\n'
    assert not (home / ".claude.json").exists()
