"""Secrets and purged text, which must neither leave nor come back."""

import shutil

import pytest

from memtui.sync.repository import COPY, remove_copy
from tests.support import append
from tests.sync.machines import bare, everything_in, git, settle
from tests.sync.test_archived import id_with, notes_of
from tests.sync.test_losses import decide

WORD = "zorblatt-nine"


def holders(machine):
    """Return the files that hold it, but for our copy of the remote."""
    return [name for name, data in machine.files(machine.home).items() if WORD.encode() in data and COPY not in name]


def purge(machine):
    machine.run("purge", "--secret", "--yes", stdin=WORD)


def replace_remote(remote):
    remove_copy(remote)
    bare(remote)


@pytest.fixture
def told(pair):
    append(pair[0].folder / "crew.md", f"The door opens to {WORD} at night.\n")
    settle(*pair)
    return pair


def test_a_password_below_its_label_is_held(pair, remote):
    pair[0].write("staging", "The staging database password:\n\n```\nXk29fjqLp0\n```")
    assert pair[0].sync()["held"] and "Xk29" not in everything_in(remote)


@pytest.mark.parametrize("is_tidied", [False, True])
@pytest.mark.parametrize("is_edit_first", [False, True])
def test_a_purged_secret_does_not_come_back_in_an_edit_or_a_conflict(told, remote, is_edit_first, is_tidied):
    laptop, desktop = told
    desktop.replace("crew.md", "The door", "The back door")
    desktop.write("gate", f"The gate opens to {WORD} too.")
    if is_edit_first:
        desktop.sync()
    purge(laptop)
    if is_tidied:
        laptop.replace("crew.md", "PURGED", "a word from the safe")
    settle(laptop, desktop)
    assert holders(laptop) == [] and WORD not in laptop.run("review").out and "gate opens" in laptop.text("gate.md")
    assert "back door" in laptop.text("crew.md") + laptop.run("review").out
    assert WORD not in git(remote, "grep", "-h", "", "HEAD")
    purge(desktop)
    replace_remote(remote)
    settle(desktop, laptop)
    assert WORD not in everything_in(remote) and holders(laptop) == holders(desktop) == []
    assert len(laptop.ok("review")) == len(desktop.ok("review")) <= 1


def test_a_conflict_that_a_purge_has_changed_is_still_one_and_can_be_decided(pair, remote):
    laptop, desktop = pair
    laptop.replace("crew.md", "Second", f"Say {WORD}")
    desktop.replace("crew.md", "Second", "Knock")
    settle(laptop, desktop)
    purge(desktop)
    settle(desktop, laptop)
    assert holders(desktop) == [] and len(laptop.ok("review")) == 1
    decide(desktop, "accept", "conflict")
    settle(desktop, laptop)
    assert "Say PURGED" in laptop.text("crew.md") and laptop.ok("review") == desktop.ok("review") == []


def test_a_machine_that_has_not_purged_does_not_fill_a_new_remote(told, remote):
    laptop, desktop = told
    purge(laptop)
    replace_remote(remote)
    laptop.sync()
    assert "only one side has purged" in desktop.run("sync").out and WORD not in everything_in(remote)


@pytest.mark.parametrize("verb", ["accept", "reject"])
@pytest.mark.parametrize("how", ["edited", "rehooked", "new remote"])
def test_a_purged_note_waits_for_a_person_before_it_comes_back(told, remote, verb, how):
    laptop, desktop = told
    if how == "new remote":
        replace_remote(remote)
    else:
        desktop.replace(
            *(("crew.md", "First", "1st") if how == "edited" else ("MEMORY.md", "w.md) — see", "w.md) — go"))
        )
    desktop.sync()
    laptop.run("purge", laptop.id_of("crew"), "--yes")
    assert not laptop.sync()["received"]
    laptop.ok("review", "accept", "--all")
    assert "was purged here" in laptop.run("review").out and holders(laptop) == []
    decide(laptop, verb, "conflict")
    settle(laptop, desktop)
    assert laptop.files() == desktop.files() and laptop.ok("review") == []
    assert ("crew.md" in laptop.files()) == ("crew" in laptop.text("MEMORY.md")) == (verb == "accept")


def test_a_purged_note_takes_its_conflicts_along(pair, remote):
    laptop, desktop = pair
    laptop.replace("crew.md", "Second", f"Say {WORD}")
    desktop.replace("crew.md", "Second", "Knock")
    settle(laptop, desktop)
    desktop.run("purge", desktop.id_of("crew"), "--yes")
    settle(desktop, laptop)
    assert holders(desktop) == laptop.ok("review") == [] and WORD not in git(remote, "grep", "-h", "", "HEAD")


def test_a_conflict_is_screened_with_the_label_above_it(pair, remote):
    laptop, desktop = pair
    path = laptop.write("staging", "## Staging password\n\nAsk the captain.")
    settle(laptop, desktop)
    laptop.replace("staging.md", "Ask the captain.", "Xk29fjqLp0")
    laptop.ok("sync", "--allow", path)
    desktop.replace("staging.md", "captain", "mate")
    assert desktop.sync()["conflicts"] and "Xk29" not in desktop.run("review", "--diff").out
    shutil.rmtree(laptop.home / ".claude")
    replace_remote(remote)
    desktop.sync()
    assert "Xk29" not in everything_in(remote)


@pytest.mark.parametrize("how", ["edited", "archived there", "import"])
def test_a_note_that_was_archived_and_then_purged_waits_too(told, how):
    laptop, desktop = told
    laptop.ok("export", export := laptop.home.parent / "old.zip")
    laptop.ok("archive", crew := laptop.id_of("crew"))
    laptop.run("purge", crew, "--yes")
    desktop.replace("crew.md", "First", "1st")
    if how == "archived there":
        desktop.ok("archive", desktop.id_of("crew"))
    desktop.sync()
    assert not (laptop.ok("import", export) if how == "import" else laptop.sync())["received"]
    assert "was purged here" in laptop.run("review").out and holders(laptop) == []


@pytest.mark.parametrize("verb", ["accept", "reject"])
@pytest.mark.parametrize("is_purge_sent", [False, True])
def test_a_purged_fact_waits_when_another_machine_has_reworded_it(pair, verb, is_purge_sent):
    laptop, desktop = pair
    append(laptop.folder / "MEMORY.md", f"\n## Facts\n\n- The ramp sticks.\n- Pat is away for {WORD} until May.\n")
    settle(*pair)
    laptop.run("purge", id_with(laptop, "Pat"), "--yes")
    if is_purge_sent:
        laptop.sync()
    desktop.replace("MEMORY.md", "May.\n", "June.\n- Fuel comes on Mondays.\n")
    desktop.sync()
    assert not laptop.sync()["received"] and "1 entry in MEMORY.md" in laptop.run("review").out
    assert holders(laptop) == []
    decide(laptop, verb, "conflict")
    settle(laptop, desktop)
    assert laptop.files() == desktop.files() and laptop.ok("review") == [] and "Mondays" in laptop.text("MEMORY.md")
    assert bool(holders(laptop)) == (WORD in laptop.text("MEMORY.md")) == (verb == "accept")


@pytest.mark.parametrize("how", ["sync", "archived first", "import"])
def test_a_purged_section_waits_and_stays_out(laptop, desktop, how):
    here, there = (notes_of(machine, 'unit = "section"') / "n.md" for machine in (laptop, desktop))
    for path in (here, there):
        path.write_text(
            f"## One\n\nA gull.\n\n## Two\n\nPat is away for {WORD} until May.\nAsk the mate for the rota.\n"
        )
    if how != "import":
        settle(laptop, desktop)
    pat = id_with(laptop, "Pat")
    if how == "archived first":
        laptop.ok("archive", pat)
    laptop.run("purge", pat, "--yes")
    there.write_text(there.read_text().replace("May", "June"))
    export = laptop.home.parent / "other.zip"
    desktop.ok(*(("export", export) if how == "import" else ("sync",)))
    command = ("import", export) if how == "import" else ("sync",)
    laptop.ok(*command)
    assert holders(laptop) == []
    decide(laptop, "reject", "conflict")
    laptop.ok(*command)
    assert holders(laptop) == laptop.ok("review") == [] and here.read_text().strip() == "## One\n\nA gull."


@pytest.mark.parametrize("why", ["arrival", "held", "folder waits"])
def test_a_purged_secret_leaves_the_newest_commit_whatever_waits(laptop, desktop, remote, why):
    here, there = (notes_of(machine) / "n.md" for machine in (laptop, desktop))
    for folder in (here.parent, there.parent):
        for name in "abn":
            (folder / f"{name}.md").write_text(f"About {name}.\n\nKnock.\n" + f"\nSay {WORD}.\n" * (name == "n"))
    settle(laptop, desktop)
    if why == "arrival":
        there.write_text(there.read_text().replace("About", "On"))
    elif why == "held":
        here.write_text("---\nsensitive: true\n---\n" + here.read_text())
    else:
        for name in "ab":
            here.with_name(f"{name}.md").unlink()
    settle(desktop, laptop)
    waiting = [finding["id"] for finding in laptop.ok("review")]
    purge(laptop)
    assert laptop.sync()["sent"] and WORD not in git(remote, "grep", "-h", "", "HEAD")
    assert not laptop.sync()["sent"] and len(laptop.ok("review")) == len(waiting)
    if why == "arrival":
        decide(laptop, "accept", "arrival")
        assert not laptop.sync()["sent"] and here.read_text() == "On n.\n\nKnock.\n\nSay PURGED.\n"
