"""Export and import."""

import os
import shutil
import tarfile
import zipfile

import pytest

from memtui.demo.writers import WRITERS, SampleMemory
from memtui.testing import snapshot
from tests.support import write_memory
from tests.sync.machines import NOTHING, TOKEN, Machine, settle
from tests.sync.test_guards import FOLDER


@pytest.mark.parametrize("name", ["memory.zip", "memory.tar.gz", "backup"])
def test_an_export_reaches_a_new_machine_and_importing_twice_changes_nothing(laptop, desktop, home, name):
    os.utime(laptop.write("tides"), (1e9, 1e9))
    laptop.write("fares", "Ten a car.")
    laptop.write("old")
    laptop.ok("archive", laptop.id_of("old"))
    write_memory(laptop.home / ".claude/rules", "tone", indexed=False)
    mine = desktop.write("fares", "Twelve a car.").read_text()
    laptop.ok("export", file := home.parent / name)
    assert desktop.ok("import", file, "--dry-run")["received"] and "tides.md" not in desktop.files()
    report = desktop.ok("import", file)
    assert len(report["operations"]) == len(report["conflicts"]) == len(desktop.waiting("arrival")) == 1
    assert desktop.text("fares.md") == mine and (desktop.folder / "tides.md").stat().st_mtime == 1e9
    assert len(desktop.ok("list", "--status", "archived")) == 1 and desktop.text("MEMORY.md").count("\n") == 2
    desktop.ok("review", "accept", "--all")
    before, log = snapshot(desktop.home / ".claude"), desktop.ok("log")
    assert desktop.ok("import", file) == NOTHING
    assert snapshot(desktop.home / ".claude") == before and desktop.ok("log") == log


def test_a_backup_holds_plain_files_of_every_store_and_no_secret(home, remote):
    machine = Machine(home, remote, None)
    machine.write("tides")
    machine.write("deploy", f"Use {TOKEN}.")
    WRITERS["opencode2"](home, SampleMemory(machine.project, 1e9, "Radio", "Use channel 12.", "About it", "fact"))
    WRITERS["codex"](home, SampleMemory(machine.project, 1e9, "Deploy", f"- Use {TOKEN}."))
    file = home / "memory.zip"
    assert len(machine.ok("export", file)["held"]) == 2
    with zipfile.ZipFile(file) as zipped:
        text = "\n".join(zipped.read(name).decode() for name in zipped.namelist())
    assert "All about tides." in text and "Use channel 12." in text and TOKEN not in text and "deploy" not in text
    assert os.name == "nt" or file.stat().st_mode & 0o077 == 0
    shutil.rmtree(home / ".claude")
    assert "can be read, but not imported" in machine.run("import", file).err
    assert set(machine.files()) == {"MEMORY.md", "tides.md"}


def test_an_export_replaces_only_an_earlier_one(laptop, home):
    laptop.write("tides")
    (home / "thesis.zip").write_text("Years of work.")
    assert laptop.run("export", home / "thesis.zip").code == laptop.run("export", home / "no/folder.zip").code == 2
    assert (home / "thesis.zip").read_text() == "Years of work."
    assert laptop.ok("export", home / "m.zip") == laptop.ok("export", home / "m.zip")


def test_a_damaged_or_foreign_archive_gets_a_message(laptop, home):
    laptop.write("tides", "A long note. " * 500)
    for name in ("m.zip", "m.tgz", "m.tar"):
        laptop.ok("export", home / name)
        data = (home / name).read_bytes()
        for damaged in (data[: len(data) // 3], data[:150] + bytes(60) + data[210:], b"", b"text"):
            (home / "bad").write_bytes(damaged)
            failed = laptop.run("import", home / "bad")
            assert failed.code == 1 and "no file that `memtui export` wrote" in failed.err
    assert "There is no file" in laptop.run("import", home / "missing").err


def test_an_archive_is_input(laptop, home):
    laptop.write("tides")
    laptop.ok("export", file := home / "m.tar")
    with tarfile.open(file, "a") as tar:
        for name, kind in (("../../x.md", tarfile.REGTYPE), ("link.md", tarfile.SYMTYPE), ("hard.md", tarfile.LNKTYPE)):
            member = tarfile.TarInfo(f"{FOLDER}/{name}")
            member.type, member.linkname = kind, "/etc/passwd"
            tar.addfile(member)
    before = snapshot(home / ".claude")
    assert len(laptop.ok("import", file)["held"]) == 3 and snapshot(home / ".claude") == before


def statuses(machine):
    return sorted((memory["name"], memory["status"]) for memory in machine.ok("list", "--status", "all"))


@pytest.mark.parametrize("ahead", [None, 0, 1])
def test_an_import_between_machines_that_sync_merges_against_their_last_sync(pair, home, ahead):
    laptop, desktop = pair
    laptop.ok("export", old := home.parent / "old.zip")
    if ahead is not None:
        pair[ahead].replace("fuel.md", "First", "Early")
        pair[ahead].sync()
    laptop.ok("pin", laptop.id_of("crew"))
    laptop.ok("archive", laptop.id_of("tides"))
    desktop.replace("crew.md", "Third", "Last")
    for source, target in (pair, pair[::-1]):
        source.ok("export", file := home.parent / "m.zip")
        assert not target.ok("import", file)["conflicts"] and target.ok("import", file) == NOTHING
    assert laptop.files() == desktop.files() and statuses(laptop) == statuses(desktop) and len(statuses(laptop)) == 8
    assert ("Early" in laptop.text("fuel.md")) == (ahead is not None) and laptop.ok("import", old) == NOTHING
    settle(laptop, desktop)
    assert laptop.files() == desktop.files() and laptop.ok("review") == [] and len(statuses(desktop)) == 8


def test_an_import_between_machines_that_sync_removes_nothing_and_brings_back_what_was_lost(pair, home):
    laptop, desktop = pair
    before = desktop.files()
    laptop.ok("rm", laptop.id_of("crew"))
    laptop.ok("export", file := home.parent / "m.zip")
    desktop.ok("rm", desktop.id_of("fuel"))
    desktop.ok("import", file)
    assert desktop.files() == before


def test_without_a_sync_a_conflict_is_listed_once_by_its_lines_and_no_note_is_doubled(laptop, desktop, home):
    for machine, price in ((laptop, "Ten"), (desktop, "Twelve")):
        machine.write("tides")
        machine.write("fares", f"Bikes are free.\n{price} a car.")
    laptop.ok("archive", laptop.id_of("tides"))
    for source, target in ((laptop, desktop), (desktop, laptop)):
        source.ok("export", file := home.parent / "m.zip")
        assert len(target.ok("import", file)["conflicts"]) == len(target.ok("review")) == 1
        assert len(statuses(target)) == 2 and "Bikes" not in target.run("review").out
    assert "tides" not in laptop.text("MEMORY.md")
