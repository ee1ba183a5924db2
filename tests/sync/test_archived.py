"""What lies in an archive stays here when its origin does, and links follow an archiving that is undone."""

import tarfile
from pathlib import Path

import pytest

from memtui.engine import Engine
from tests.support import append
from tests.sync.machines import TOKEN, everything_in, settle

MARK = "---\nsensitive: true\n---\n"


def notes_of(machine, table=""):
    """Return a `[[folders]]` folder. Calling it again replaces the table's further lines."""
    from memtui.config import own_folders

    machine.enter()
    config, folder = Path(own_folders().config_file), machine.home / "notes"
    config.parent.mkdir(parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    before = config.read_text().partition("[[folders]]")[0] if config.exists() else ""
    config.write_text(f'{before}[[folders]]\nname = "notes"\npath = "~/notes"\n{table}\n')
    return folder


def id_with(machine, word):
    (found,) = machine.ok("search", word)
    return found["id"]


def exported(machine):
    machine.ok("export", path := machine.home.parent / "memory.tar")
    with tarfile.open(path) as archive:
        return "".join(archive.extractfile(each).read().decode() for each in archive if each.isfile())


def copy_as_a_dream_does(machine, memory_id):
    machine.enter()
    engine = Engine()
    engine.change("Copy", lambda plan: engine.editor.archive_copy(plan, engine.find(memory_id)))


@pytest.mark.parametrize("then", ["nothing", "rename", "archive", "rm"])
def test_a_dreams_copy_stays_with_a_note_that_was_marked_later(laptop, remote, then):
    laptop.write("tides")
    laptop.write("crew", "The mate has a canary.")
    copy_as_a_dream_does(laptop, crew := laptop.id_of("crew"))
    laptop.replace("crew.md", "---\nname", "---\nsensitive: true\nname")
    if then != "nothing":
        laptop.ok(*(("edit", crew, "--name", "hands") if then == "rename" else (then, crew)))
    assert any("archived from" in held["reason"] for held in laptop.sync()["held"])
    sent = everything_in(remote) + exported(laptop)
    assert "canary" not in sent and "tides" in sent


@pytest.mark.parametrize("how", ["marked", "renamed", "secret", "not synced"])
def test_an_archived_section_stays_with_its_file(laptop, remote, how):
    path = notes_of(laptop, 'unit = "section"\n' + "sync = false" * (how == "not synced")) / "birds.md"
    path.write_text("# One\n\nA canary.\n\n# Two\n\nA gull.\n")
    laptop.ok("archive", id_with(laptop, "canary"))
    assert "canary" in exported(laptop)
    if how == "renamed":
        path = path.rename(path.with_name("fowl.md"))
        laptop.ok("status")
    path.write_text((f"Token: {TOKEN}\n\n" if how == "secret" else MARK) + path.read_text())
    laptop.sync()
    assert "canary" not in everything_in(remote) + exported(laptop)


@pytest.mark.parametrize("is_copy", [False, True])
def test_what_was_archived_from_an_excluded_file_stays(laptop, remote, is_copy):
    (notes_of(laptop) / "pay.md").write_text("A canary.\n")
    pay = id_with(laptop, "canary")
    copy_as_a_dream_does(laptop, pay) if is_copy else laptop.ok("archive", pay)
    notes_of(laptop, 'exclude = ["pay.md"]')
    laptop.sync()
    assert "canary" not in everything_in(remote) + exported(laptop)


@pytest.mark.parametrize("is_edit_first", [False, True])
def test_links_lead_to_a_note_again_when_an_edit_undoes_its_archiving(pair, is_edit_first):
    laptop, desktop = pair
    append(laptop.folder / "fares.md", "See [the crew](crew.md).\n")
    settle(laptop, desktop)
    laptop.ok("archive", laptop.id_of("crew"))
    assert "archive" in laptop.text("fares.md")
    desktop.replace("crew.md", "Second", "2nd")
    settle(*((desktop, laptop) if is_edit_first else pair))
    assert laptop.files() == desktop.files() and "See [the crew](crew.md)." in laptop.text("fares.md")
    assert laptop.ok("review") == desktop.ok("review") == []
