"""Changes that would cost another machine something that no one meant to remove."""

import pytest

from tests.support import append
from tests.sync.machines import NOTHING, TOKEN, Machine, everything_in, git, settle

RULES = "# Me\n\n## Style\n\nBe brief.\n\n## Git\n\nNever force push.\n"


def decide(machine, verb, kind):
    (finding,) = machine.waiting(kind)
    machine.ok("review", verb, finding["id"])


def damage(machine, how):
    index = machine.folder / "MEMORY.md"
    index.unlink() if how == "deleted" else index.write_text("- [dock](dock.md) — new\n")


@pytest.mark.parametrize("how", ["deleted", "overwritten"])
def test_a_lost_index_waits_and_comes_back_if_that_is_rejected(pair, how):
    laptop, desktop = pair
    append(laptop.folder / "MEMORY.md", "\n## Facts\n\n- The ramp sticks.\n")
    settle(laptop, desktop)
    before = desktop.text("MEMORY.md")
    damage(laptop, how)
    assert laptop.sync()["sent"] == [] and desktop.sync() == NOTHING
    laptop.ok("review", "accept", "--all")
    assert "outside memtui" in laptop.waiting("removal")[0]["reason"]
    decide(laptop, "reject", "removal")
    settle(laptop, desktop)
    assert laptop.files() == desktop.files()
    assert laptop.text("MEMORY.md").replace("- [dock](dock.md) — new\n", "") == before


@pytest.mark.parametrize("how", ["deleted", "overwritten"])
@pytest.mark.parametrize("verb", ["accept", "reject"])
def test_a_lost_index_also_waits_where_it_arrives(pair, how, verb):
    laptop, desktop = pair
    before = desktop.files()
    damage(laptop, how)
    laptop.sync()
    decide(laptop, "accept", "removal")
    assert laptop.sync()["sent"] and not desktop.sync()["received"] and desktop.files() == before
    decide(desktop, verb, "removal")
    settle(desktop, laptop)
    assert laptop.files() == desktop.files()
    assert (b"(tides.md)" in laptop.files().get("MEMORY.md", b"")) == (verb == "reject")


def test_parked_lines_are_not_lost(pair):
    laptop, desktop = pair
    laptop.ok("park", *map(laptop.id_of, ("tides", "fares", "crew", "fuel")))
    settle(laptop, desktop)
    assert laptop.files() == desktop.files()


@pytest.mark.parametrize("body", [None, "Short."])
def test_the_rename_of_a_held_file_waits_with_it(pair, body, remote):
    laptop, desktop = pair
    before, known = desktop.files(), desktop.id_of("tides")
    if body:
        (laptop.folder / "tides.md").write_text(laptop.text("tides.md").partition("First")[0] + body)
    append(laptop.folder / "tides.md", f"\n{TOKEN}\n")
    (laptop.folder / "tides.md").rename(laptop.folder / "currents.md")
    laptop.replace("MEMORY.md", "(tides.md)", "(currents.md)")
    settle(laptop, desktop)
    assert desktop.files() == before and desktop.trash() == [] and "currents" not in everything_in(remote)
    desktop.write("dock")
    settle(desktop, laptop)
    assert "(tides.md)" in desktop.text("MEMORY.md") and "(tides.md)" not in laptop.text("MEMORY.md")
    laptop.replace("currents.md", TOKEN, "")
    settle(laptop, desktop)
    assert laptop.files() == desktop.files() and "(tides.md)" not in laptop.text("MEMORY.md")
    assert body or desktop.id_of("currents") == known


def test_the_undo_of_a_large_arrival_is_sent(pair):
    laptop, desktop = pair
    before = desktop.files()
    for name in ("dock", "deck", "bell", "flag"):
        laptop.write(name)
    settle(laptop, desktop)
    desktop.ok("undo")
    assert len(desktop.sync()["sent"]) == 5 and desktop.ok("review") == []
    laptop.sync()
    decide(laptop, "accept", "removal")
    settle(laptop, desktop)
    assert laptop.files() == desktop.files() == before


def rules(machine, text=None):
    path = machine.home / ".claude/CLAUDE.md"
    if text:
        path.write_text(text)
    return path.read_text()


def accept_all(*machines):
    for machine in machines * 2:
        machine.sync()
        machine.ok("review", "accept", "--all")
        machine.sync()


def test_a_rejected_arrival_stays_on_the_machine_that_wrote_it(pair):
    laptop, desktop = pair
    rules(laptop, RULES)
    accept_all(laptop, desktop)
    rules(laptop, RULES + (own := "\n## Laptop\n\nSave the battery.\n"))
    settle(laptop, desktop)
    decide(desktop, "reject", "arrival")
    for machine, old, new in ((desktop, "brief", "terse"), (laptop, "Never", "Do not"), (desktop, "terse", "short")):
        rules(machine, rules(machine).replace(old, new))
        accept_all(machine, laptop, desktop)
        assert new in rules(desktop) and rules(laptop) == rules(desktop) + own
    assert laptop.sync() == desktop.sync() == NOTHING


@pytest.mark.parametrize("verb", ["accept", "reject"])
def test_a_first_merge_of_instructions_has_each_heading_once(pair, verb):
    laptop, desktop = pair
    rules(laptop, RULES)
    mine = rules(desktop, "# Me\n\n## Style\n\nUse British spelling.\n\n## Desk\n\n```\n# Style\n```\n")
    settle(laptop, desktop)
    decide(desktop, verb, "arrival")
    accept_all(desktop, laptop)
    assert rules(desktop) == (rules(laptop) if verb == "accept" else mine)
    assert sorted(rules(laptop).strip().split("\n\n")) == sorted({*f"{RULES}\n{mine}".strip().split("\n\n")})


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("file", ["tides.md", "MEMORY.md"])
def test_an_edit_beats_an_archive(pair, first, file):
    laptop, desktop = pair
    laptop.ok("archive", laptop.id_of("tides"))
    desktop.replace(file, *(("Third", "Last") if file == "tides.md" else ("(tides.md) — see", "(tides.md) — look")))
    edited = desktop.files()
    pair[first].sync()
    assert "stays active" in pair[1 - first].run("sync").err
    settle(laptop, desktop)
    for machine in pair:
        assert machine.files() == edited and machine.ok("list", "--status", "archived") == machine.trash() == []


def test_a_conflict_says_whose_each_text_is_and_follows_its_file(pair):
    laptop, desktop = pair
    laptop.replace("tides.md", "Second about tides", "High at noon")
    desktop.replace("tides.md", "Second about tides", "High at one")
    settle(laptop, desktop)
    assert "Now, from this machine: High at one." in desktop.run("review").out
    assert "The other text, from this machine: High at noon." in laptop.run("review").out
    desktop.replace("tides.md", "High at one", "High at two")
    for machine in (desktop, laptop):
        shown = machine.run("review").out if machine is desktop else settle(desktop, laptop) or laptop.run("review").out
        assert "High at one" not in shown and "High at noon" in shown and "Fix:" not in shown
    desktop.replace("tides.md", "High at two", "High at noon")
    assert desktop.ok("review") == []
    settle(desktop, laptop)
    laptop.replace("tides.md", "High at noon", "High at three")
    assert laptop.ok("review") == []


def test_messages_name_what_a_person_knows(home, remote):
    laptop, desktop = (Machine(home.parent / name, remote, None, project=name) for name in ("ferry", "other"))
    git(laptop.project, "init", "-q", "--template=")
    git(laptop.project, "commit", "-q", "--allow-empty", "-m", "Start")
    laptop.write("tides")
    rules(laptop, RULES)
    laptop.sync()
    first = desktop.run("sync", "--remote", remote)
    assert "holds back" not in first.err and "1 change from another machine will wait" in first.err
    assert "Not on this machine yet: ferry (first commit " in first.out
    assert "In all" not in desktop.run("review").err


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("store", ["localmemory", "harnmem"])
def test_an_edit_beats_an_archive_in_other_stores(laptop, desktop, store, first):
    fields = "--description", "About it", "--type", "project", "--store", store
    made = laptop.ok("add", "--name", "tides", *fields, stdin="High at noon.\n\nLow at six.")
    settle(laptop, desktop)
    laptop.ok("archive", made["id"])
    desktop.ok("edit", desktop.ok("list")[0]["id"], "--body-file", "-", stdin="High at noon.\n\nLow at seven.")
    settle(*(laptop, desktop)[:: 1 - 2 * first])
    for machine in (laptop, desktop):
        (memory,) = machine.ok("list", "--status", "all")
        assert memory["status"] == "active" and "seven" in machine.ok("show", memory["id"])["body"]
        assert machine.ok("doctor") == []


@pytest.mark.parametrize("first", [0, 1])
def test_a_hook_that_was_reworded_and_then_archived_is_not_lost_to_an_edit(pair, first):
    laptop, desktop = pair
    laptop.replace("MEMORY.md", "(tides.md) — see there", "(tides.md) — when it is high")
    laptop.ok("archive", laptop.id_of("tides"))
    desktop.replace("tides.md", "Third", "Last")
    settle(pair[first], pair[1 - first])
    decide(laptop, "accept", "conflict")
    settle(laptop, desktop)
    assert "when it is high" in desktop.text("MEMORY.md") and "Last" in laptop.text("tides.md")
