"""What cannot be read is one flagged row. It hides nothing else, and never looks deleted."""

import ctypes
import os
import sys
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path

import pytest

from memtui.config import own_folders
from memtui.registry import MEMORY_STORES
from memtui.testing import add, ok, run
from tests.doctor.support import codes
from tests.support import by_file, claude_folder, write_memory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets modes, and drops root's capabilities")
CAPABILITIES_VERSION = 0x20080522
OVERRIDES = 0b110  # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH


@contextmanager
def locked(path, mode=0):
    """Inside, the path has this mode, and that binds root too."""
    libc, head, sets = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(CAPABILITIES_VERSION, 0), (ctypes.c_uint32 * 6)()
    libc.capget(head, sets)
    effective, usual, access = sets[0], path.stat().st_mode, os.access
    sets[0] &= ~OVERRIDES
    path.chmod(mode)
    libc.capset(head, sets)
    try:
        with pytest.MonkeyPatch.context() as patch:  # by real ids, root has all its capabilities
            patch.setattr(os, "access", partial(access, effective_ids=True))
            yield
    finally:
        sets[0] = effective
        libc.capset(head, sets)
        path.chmod(usual)


def flagged():
    return [memory for memory in ok("list") if "cannot be read" in memory["title"]]


@pytest.mark.parametrize("name", MEMORY_STORES)
def test_each_folder_above_a_memory_is_flagged_when_locked_and_nothing_is_lost(name, home):
    write_memory(claude_folder(home, "elsewhere"), "kiln")
    store = import_module(f"tests.stores.homes.{name}").prepare(home)
    os.chdir(store.project)
    path = Path(add("Field notes", "A quokka.", "--store", name, kind=store.type)["path"])
    ok("activity")
    listed, trash = {memory["id"] for memory in ok("list")}, ok("trash")
    for folder in (parent for parent in path.parents if home in parent.parents):
        if not any(path.is_relative_to(folder) for path in (store.project, *map(Path, own_folders()[:3]))):
            with locked(folder):
                assert flagged(), folder
                assert ok("activity") == [], folder
                assert "unreadable" in codes()
                assert name == "claude" or by_file("kiln.md")
    assert ({memory["id"] for memory in ok("list")}, ok("trash"), ok("activity")) == (listed, trash, [])


@pytest.mark.parametrize("mode", [0, 0o400, 0o100])
def test_a_locked_sub_folder_is_one_row_and_its_project_still_works(home, mode):
    folder = claude_folder(home)
    write_memory(folder, "kiln")
    write_memory(folder, "private/glaze", "The code is Zq7xvKw93h.")
    ok("activity")
    with locked(folder / "private", mode):
        (row,) = flagged()
        assert "Permission denied" in row["problem"]
        assert codes() == ["unreadable"]
        ok("rm", ok("edit", by_file("kiln.md")["id"], "--name", "oven")["id"])
        assert ok("activity") == []
        assert ok("dream")["applied"] == []
        purged = run("purge", "--secret", "--yes", stdin="Zq7xvKw93h")
        assert (purged.code, "private" in purged.err) == (1, True)
    assert flagged() == [] and by_file("glaze.md")


def test_a_locked_project_or_archive_blocks_no_change_elsewhere(home):
    write_memory(other := claude_folder(home, "work/studio"), "glaze")
    write_memory(folder := claude_folder(home), "kiln")
    ok("archive", add("old")["id"])
    with locked(other.parent), locked(folder.with_name("memory-archive")):
        assert len(flagged()) == 2
        assert ok("edit", by_file("kiln.md")["id"], "--name", "oven")["path"] == str(folder / "oven.md")


def test_a_locked_index_makes_no_memory_unindexed(home):
    write_memory(folder := claude_folder(home), "kiln")
    with locked(folder / "MEMORY.md"):
        assert codes() == ["unreadable"]
