"""The queue, verdicts and dismissals of format 1 carry over. The fixture is release 0.3.0's output: never redo it."""

import os
import sqlite3
from contextlib import closing

import pytest

from memtui.testing import ok, snapshot
from tests.doctor.support import findings
from tests.support import FIXTURES, by_file, claude_folder

RELEASED = FIXTURES / "format-1-review"
pytestmark = pytest.mark.skipif(os.name == "nt", reason="the dump holds POSIX paths")


@pytest.fixture(autouse=True)
def folder(home, monkeypatch):
    monkeypatch.setenv("MEMTUI_HOME", str(home / "own"))
    folder = claude_folder(home, fixture=RELEASED.name)
    (home / "own/data").mkdir(parents=True)
    dump = (RELEASED / "memtui.sql").read_text("utf-8")
    with closing(sqlite3.connect(home / "own/data/memtui.sqlite")) as db:
        db.executescript(dump.replace("@PROJECT@", folder.parent.name).replace("@HOME@", str(home)))
    return folder


def names(findings):
    titles = {memory["id"]: memory["title"] for memory in ok("list", "--status", "all")}
    return sorted(titles[memory] for finding in findings for memory in finding.get("memories") or [finding["memory"]])


def test_every_kind_still_waits_and_does_what_it_proposed(folder):
    before = snapshot(folder)
    waiting = ok("review")
    kinds = ["copy", "link", "merge", "prune", "similar", "split", "supersede", "unindexed"]
    assert sorted(proposal["kind"] for proposal in waiting) == kinds
    assert len(ok("review", "accept", *(proposal["id"] for proposal in waiting))["applied"]) == len(kinds)
    text = "".join(path.read_text("utf-8") for path in folder.iterdir())
    assert all(part in text for part in ("--create-db", "SKIP_PDF=1", "Refill it", "Spare rolls", "(stray.md)"))
    assert [len(list(folder.glob(f"{name}*"))) for name in ("tests", "kiosk", "pence", "lighthouse")] == [1, 1, 1, 1]
    assert sorted(memory["name"] for memory in ok("list", "--status", "archived")) == ["freeze", "old-deploy"]
    assert "supports" in [link["relation"] for link in ok("show", by_file("new-deploy.md")["id"])["links"]]
    ok("undo")
    assert (snapshot(folder), ok("review")) == (before, waiting)


def test_a_verdict_or_dismissal_holds_for_every_command_until_it_is_undone(folder):
    assert names(findings("--fix")) == ["stray"]
    assert not {"van-a", "unwanted", "dismissed"} & set(names(ok("dream")["pending"]))
    assert "later.md" in (folder / "MEMORY.md").read_text("utf-8")
    ok("undo")
    assert names(findings()) == ["dismissed", "stray"]
    ok("undo")
    assert len(findings()) == 4 and {"van-a", "unwanted"} <= set(names(ok("dream", "--dry-run")["pending"]))
