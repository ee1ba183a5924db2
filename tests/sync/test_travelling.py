"""What travels, and how projects are recognised."""

import os
import shutil
import time

import pytest

from memtui.demo.writers import WRITERS, SampleMemory
from tests.doctor.support import findings
from tests.support import append, write_memory
from tests.sync.machines import NOTHING, Machine, bare, everything_in, git, settle


def test_two_homes_with_different_paths_and_spellings_converge(laptop, desktop, remote):
    old = time.time() - 90 * 86400
    os.utime(laptop.write("tides"), (old, old))
    desktop.write("fares")
    assert [each["change"] for each in laptop.sync()["sent"]] == ["added", "added"]
    report = desktop.sync()
    assert len(report["operations"]) == 1 and len(report["received"]) == 2 and not report["conflicts"]
    laptop.sync()
    assert laptop.files() == desktop.files() and set(laptop.files()) == {"MEMORY.md", "tides.md", "fares.md"}
    assert laptop.text("MEMORY.md").count("\n") == 2
    assert (desktop.folder / "tides.md").stat().st_mtime == int(old)
    assert laptop.ok("sync") == desktop.ok("sync") == NOTHING
    assert "2 added in ferry" in git(remote, "log", "--format=%s")
    assert "pa55word" not in everything_in(remote)
    assert not any(b"pa55word" in data for name, data in desktop.files(desktop.home).items() if ".git/" not in name)


def test_the_first_run_says_what_leaves_and_asks_on_a_terminal(laptop, remote):
    laptop.write("tides")
    assert laptop.run("sync").code == 2
    refused = laptop.run("sync", "--remote", remote, stdin="\n", terminal=True)
    assert refused.code == 1 and "It sends 2 files" in refused.err and "Go on?" in refused.err
    assert laptop.run("sync", "--remote", remote, "--dry-run").out.startswith("Dry run. Sent: 2 added.")
    assert everything_in(remote) == "" and laptop.run("sync").code == 2
    assert laptop.run("sync", "--remote", remote, stdin="y\n", terminal=True).code == 0
    assert laptop.run("sync", terminal=True) == (0, "Sent: nothing. Received: nothing.\n", "")


def test_a_project_with_no_remote_goes_by_its_first_commit(home, remote):
    laptop, desktop = Machine(home, remote, None), Machine(home.parent / "desktop", remote, None, "boat")
    git(laptop.project, "init", "-q")
    git(laptop.project, "commit", "-q", "--allow-empty", "-m", "First")
    git(desktop.project, "clone", "-q", laptop.project, ".")
    laptop.write("tides")
    WRITERS["harnmem"](laptop.home, SampleMemory(laptop.project, 1e9, "Radio", "Use channel 12."))
    settle(laptop, desktop)
    assert desktop.files() == laptop.files()
    (record,) = desktop.ok("list", "--store", "harnmem")
    assert record["project"] == str(desktop.project)
    with open(record["path"], encoding="utf-8") as file:
        assert f"project: {os.path.basename(os.path.dirname(record['path']))}\n" in file.read()
    assert desktop.sync() == NOTHING


def test_a_plain_folder_waits_for_a_name(home, remote):
    laptop, desktop = Machine(home, remote, None), Machine(home.parent / "desktop", remote, None, "boat")
    laptop.write("tides")
    report = laptop.sync()
    assert not report["sent"] and "memtui project name" in report["held"][0]["reason"]
    for machine in (laptop, desktop):
        machine.ok("project", "name", "../Night ferry")
        machine.sync()
    assert desktop.files() == laptop.files()


def test_memory_waits_for_its_project_and_reaches_every_clone(laptop, desktop):
    write_memory(laptop.folder_of(laptop.clone("tug", "git@git.example:quay/tug")), "winch")
    laptop.ok("list", "--project", laptop.project.parent / "tug")
    laptop.sync()
    assert "git.example+quay+tug" in desktop.run("sync", "--remote", desktop.remote).out
    assert not (desktop.home / ".claude").exists()
    first, second = (desktop.clone(name, "ssh://git@git.example:22/quay/tug.git") for name in ("one", "two"))
    for clone in (first, second):
        desktop.ok("list", "--project", clone)
        write_memory(desktop.folder_of(clone), f"of-{clone.name}")
    desktop.sync()
    assert desktop.files(desktop.folder_of(first)) == desktop.files(desktop.folder_of(second))
    assert len(desktop.files(desktop.folder_of(first))) == 4


@pytest.mark.parametrize("store", ["claude", "localmemory", "harnmem"])
def test_a_memory_is_added_edited_archived_and_removed_in_each_store(laptop, desktop, store):
    def bodies(machine, status):
        return [machine.ok("show", m["id"])["body"] for m in machine.ok("list", "--store", store, "--status", status)]

    fields = "--description", "About it", "--type", "project", "--store", store
    made = laptop.ok("add", "--name", "tides", *fields, stdin="High at noon.")
    settle(laptop, desktop)
    (there,) = desktop.ok("list")
    for words, active, archived in (
        (("edit", made["id"], "--body-file", "-"), ["High at one."], []),
        (("archive", made["id"]), [], ["High at one."]),
        (("restore", made["id"]), ["High at one."], []),
        (("rm", made["id"]), [], []),
    ):
        laptop.ok(*words, stdin="High at one.")
        settle(laptop, desktop)
        assert (bodies(desktop, "active"), bodies(desktop, "archived")) == (active, archived), words
        assert {m["id"] for m in desktop.ok("list", "--status", "all")} <= {there["id"]}
    desktop.ok("restore", there["id"])
    settle(desktop, laptop)
    assert bodies(laptop, "active") == ["High at one."]


def test_subagents_memory_travels_unless_git_has_it(laptop, desktop):
    places = (".claude/agent-memory-local/pilot", ".claude/agent-memory/purser", ".claude/agent-memory/cook")
    for place in places:
        write_memory(laptop.project / place, "habits")
    write_memory(laptop.home / ".claude/agent-memory/pilot", "habits")
    git(laptop.project, "add", places[2])
    WRITERS["memsearch"](laptop.home, SampleMemory(laptop.project, 1e9, "Log", "- Sailed."))
    settle(laptop, desktop)
    assert [(desktop.project / place / "habits.md").exists() for place in places] == [True, True, False]
    assert (desktop.home / ".claude/agent-memory/pilot/habits.md").exists()
    assert not (desktop.project / ".memsearch").exists()


def test_journals_of_one_day_keep_both_machines_entries(home, remote):
    machines = Machine(home, remote, None), Machine(home.parent / "desktop", remote, None)
    for machine, minute in zip(machines, (0, 60), strict=True):
        machine.ok("project", "name", "ferry")
        WRITERS["memsearch"](machine.home, SampleMemory(machine.project, 1e9 + minute, "Log", f"- Sailed at {minute}."))
    settle(*machines)
    for machine in machines:
        bodies = sorted(machine.ok("show", memory["id"])["body"] for memory in machine.ok("list"))
        assert [body.split("\n")[-1] for body in bodies] == ["- Sailed at 0.", "- Sailed at 60."]


def test_an_archived_memory_comes_back_with_its_own_index_line(pair):
    laptop, desktop = pair
    before = desktop.text("MEMORY.md")
    laptop.ok("archive", *map(laptop.id_of, ("tides", "fares", "crew", "fuel")))
    settle(laptop, desktop)
    assert len(desktop.ok("list", "--status", "archived")) == 4 and desktop.trash() == []
    assert desktop.ok("history", desktop.id_of("tides"))
    desktop.ok("restore", *map(desktop.id_of, ("tides", "fares", "crew", "fuel")))
    assert desktop.text("MEMORY.md") == before
    settle(desktop, laptop)
    assert laptop.files() == desktop.files() and laptop.ok("list", "--status", "archived") == []


def test_pins_links_and_expiry_travel_and_so_does_their_removal(laptop, desktop):
    fields = "--description", "About it", "--type", "project"
    one = laptop.ok("add", "--name", "tides", *fields, "--store", "localmemory", stdin="High at noon.")["id"]
    other = laptop.ok("add", "--name", "fares", *fields, stdin="Ten a car.")["id"]
    laptop.ok("pin", one)
    laptop.ok("link", one, "supports", other)
    laptop.sync()
    assert len(desktop.sync()["operations"]) == 1
    there = desktop.id_of("tides")
    assert desktop.ok("show", there)["pinned"] and "fares" in desktop.run("show", there).out
    desktop.ok("edit", there, "--name", "currents", "--expires", "2001-01-01")
    desktop.ok("unlink", there, "supports", desktop.id_of("fares"))
    settle(desktop, laptop)
    shown = laptop.ok("show", one)
    assert (shown["name"], shown["pinned"]) == ("currents", True) and "fares" not in laptop.run("show", one).out
    assert "expired" in [finding["code"] for finding in findings()]
    laptop.ok("unpin", one)
    settle(laptop, desktop)
    assert not desktop.ok("show", there)["pinned"] and desktop.sync() == laptop.sync() == NOTHING


def test_a_rejected_finding_is_not_raised_on_another_machine(pair):
    laptop, desktop = pair
    for name in ("stray", "other"):
        laptop.write(name, f"Always {name} it.", kind="feedback", indexed=False)
    settle(laptop, desktop)

    def unindexed(machine):
        machine.enter()
        return {os.path.basename(f["path"]): f["id"] for f in findings() if f["code"] == "unindexed"}

    assert set(unindexed(desktop)) == {"stray.md", "other.md"}
    laptop.ok("review", "reject", unindexed(laptop)["stray.md"])
    settle(laptop, desktop)
    assert set(unindexed(desktop)) == {"other.md"}


def test_the_user_scope_and_instructions_wait_for_review(laptop, desktop):
    write_memory(laptop.home / ".claude/rules", "tone", "Be brief.", indexed=False)
    write_memory(laptop.home / ".claude/rules", "work", "Only at work.", indexed=False)
    (laptop.home / ".claude/CLAUDE.md").write_text("# Style\n\nUse tabs.\n")
    (desktop.home / ".claude").mkdir()
    (desktop.home / ".claude/CLAUDE.md").write_text("# Tests\n\nRun them all.\n")
    laptop.sync()
    assert len(desktop.sync()["held"]) == 3 and set(desktop.files(desktop.home / ".claude")) == {"CLAUDE.md"}
    waiting = {proposal["reason"].split()[0]: proposal for proposal in desktop.waiting("arrival")}
    assert "+Use tabs." in waiting["CLAUDE.md"]["diff"]
    desktop.ok("dream", "--all", "--apply", "all")
    desktop.ok("review", "accept", waiting["CLAUDE.md"]["id"], waiting["tone.md"]["id"])
    desktop.ok("review", "reject", waiting["work.md"]["id"])
    settle(desktop, laptop)
    assert desktop.sync() == NOTHING and desktop.waiting("arrival") == []
    assert set(desktop.files(desktop.home / ".claude")) == {"CLAUDE.md", "rules/tone.md"}
    assert (laptop.home / ".claude/CLAUDE.md").read_text() == "# Style\n\nUse tabs.\n"
    laptop.ok("review", "accept", "--all")
    both = (laptop.home / ".claude/CLAUDE.md").read_text()
    assert both == (desktop.home / ".claude/CLAUDE.md").read_text() and "Use tabs." in both and "Run them" in both
    assert (laptop.home / ".claude/rules/work.md").exists()


def test_status_names_the_remote_and_the_stores_that_are_only_exported(pair):
    laptop, _ = pair
    WRITERS["codex"](laptop.home, SampleMemory(laptop.project, 1e9, "Task", "- A fact."))
    assert laptop.sync() == NOTHING
    text = laptop.run("status").out
    assert "remote.git · last just now" in text and "opencode2, codex, claude-mem are exported only" in text


def test_the_cache_can_be_deleted_and_a_new_remote_gets_everything(pair, home):
    laptop, desktop = pair
    shutil.rmtree(laptop.ok("status")["cache"], ignore_errors=True)
    laptop.ok("rm", laptop.id_of("crew"))
    laptop.ok("sync", "--remote", bare(home.parent / "other.git"), "--dry-run")
    append(laptop.folder / "fuel.md", "More.\n")
    settle(laptop, desktop)
    assert desktop.trash() == ["crew"] and desktop.files() == laptop.files()
    assert len(laptop.ok("sync", "--remote", home.parent / "other.git")["sent"]) == 8
