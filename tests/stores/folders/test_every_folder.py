"""What the presets and a configured folder all do, beyond the contract."""

import os
import random
import shutil
from pathlib import Path

import pytest

from memtui.engine import Engine
from memtui.memory import Fields
from memtui.plan import Plan
from memtui.testing import add, ok, snapshot
from tests.dream.helpers import MODEL, answering
from tests.stores.folders.support import STORES, adding, id_of, prepared, problems, refused, titles, write
from tests.stores.homes import copilot
from tests.stores.homes.notes import configure
from tests.sync.machines import Machine, bare, everything_in
from tests.tui.driver import opened

NO_DREAM = "{plugins: {entries: {'memory-core': {config: {dreaming: {enabled: false,}}}}}} // ours will do"


@pytest.mark.parametrize("name", STORES)
def test_the_history_has_every_version_and_an_outside_deletion_can_be_restored(name, home):
    store = prepared(name, home)
    made = add("Feeder", "The quokka feeder runs at dawn, and refills itself.", "--store", name, kind=store.type)
    store.outside_edit(made, "dawn", "dusk")
    assert [version["actor"] for version in ok("history", made["id"])] == ["outside", "command"]
    os.remove(made["path"])
    assert made["id"] in [memory["id"] for memory in ok("trash")]
    ok("restore", made["id"])
    assert "dusk" in Path(made["path"]).read_text()


@pytest.mark.parametrize("name", STORES)
def test_a_models_cut_changes_only_that_text_and_is_undone(name, home, server):
    store, text = prepared(name, home), "The quokka feeder runs at dawn. The wombat chewed its cable once."
    if name == "openclaw":
        write(home / ".openclaw/openclaw.json", NO_DREAM)
        path = write(home / ".openclaw/workspace/MEMORY.md", f"# Memory\n\n- {text} <!-- importance: 8 -->\n- Other.\n")
    else:
        path = Path(add("Feeder", text, "--store", name, kind=store.type)["path"])
    before, stored = store.contents(), path.read_text()

    def condensing(sheet):
        (note,) = [note for note, spans in sheet.spans.items() if "wombat" in str(spans)]
        return {"condense": [{"note": sheet[note], "drop": [sheet.at(note, "wombat")]}]}

    server.answer = answering(lambda sheet: condensing(sheet) if "wombat" in str(sheet.spans) else {})
    (proposal,) = ok("dream", "--all", *MODEL)["pending"]
    ok("review", "accept", proposal["id"])
    assert path.read_text() == stored.replace(" The wombat chewed its cable once.", "")
    assert ok("search", "wombat is:archived")
    ok("undo")
    assert store.contents() == before


def set_up(name, machine):
    """Give a machine the tool, with no memory yet. Returns the options of a memory that lies outside a repository."""
    machine.enter()
    if name == "copilot":
        copilot.prepare(machine.home, machine.project)
        for path in machine.home.rglob("*.md"):
            path.unlink()
    elif name == "memory-bank":
        shutil.rmtree(machine.project / ".git")
        (machine.project / "memory-bank").mkdir()
        machine.ok("project", "name", "ferry")
    elif name == "openclaw":
        (machine.home / ".openclaw/workspace").mkdir(parents=True)
    elif name == "basic-memory":
        write(machine.home / ".basic-memory/config.json", "{}")
    elif name == "notes":
        configure({"name": "notes", "path": f"~/notes-of-{machine.home.name}", "project": machine.project})
    return ("--scope", "user") if name in ("serena", "basic-memory") else ()


@pytest.mark.parametrize("name", STORES)
def test_memory_outside_a_repository_travels_both_ways(name, home):
    remote = bare(home.parent / "remote.git")
    laptop, desktop = Machine(home, remote), Machine(home.parent / "desktop", remote, project="boat")
    set_up(name, desktop)
    made = add("Feeder", "Feed the quokka.\n\nOil the hinge.\n\nLock the gate.", "--store", name, *set_up(name, laptop))

    def receive(machine):
        machine.sync()
        for proposal in machine.waiting("arrival"):
            machine.ok("review", "accept", proposal["id"])
        (found,) = machine.ok("search", "quokka")
        return Path(found["path"])

    laptop.sync()
    there, here = receive(desktop), Path(made["path"])
    assert there.is_relative_to(desktop.home) and there.read_bytes() == here.read_bytes()
    there.write_text(there.read_text().replace("gate", "shed"))
    here.write_text(here.read_text().replace("Feed the", "Wash the"))
    desktop.sync()
    assert receive(laptop).read_text().endswith("Wash the quokka.\n\nOil the hinge.\n\nLock the shed.\n")


def test_what_a_repository_carries_or_a_tool_protects_is_not_sent(home):
    laptop = Machine(home, remote := bare(home.parent / "remote.git"))
    write(home / ".serena/serena_config.yml", "ignored_memory_patterns: ['global/own/.*']\n")
    write(home / ".serena/memories/global/style.md", "Travels.")
    for name in (".serena/memories/a.md", "memory-bank/progress.md", "notes/a.md"):
        write(laptop.project / name, "A quokka.")
    for name in ("MEMORY", "diary"):
        write(home / f".serena/memories/global/own/{name}.md", "A quokka.")
    for name in ("DREAMS.md", "SOUL.md", "memory/imports/codex/a.md"):
        write(home / ".openclaw/workspace" / name, "A quokka.")
    options = {"fixed": {"read_only": True}, "private": {"sensitive": True}, "local": {"sync": False}}
    tables = [
        {"name": name, "path": write(home / name / "a.md", "A quokka.").parent} | options[name] for name in options
    ]
    configure({"name": "inside", "path": laptop.project / "notes", "scope": "user"}, *tables)
    assert {Path(held["path"]).stem for held in laptop.sync()["held"]} == {"MEMORY", "diary"}
    assert "Travels." in everything_in(remote) and "quokka" not in everything_in(remote)


def test_two_notes_of_one_name_are_a_conflict_and_are_not_joined(home):
    remote = bare(home.parent / "remote.git")
    for machine in (Machine(home, remote), Machine(home.parent / "desktop", remote)):
        set_up("notes", machine)
        path = Path(add("Feeder", f"# On the {machine.home.name}", "--store", "notes")["path"])
        report = machine.sync()
    assert len(report["conflicts"]) == 1 and "home" not in path.read_text()


@pytest.mark.parametrize("folder", [".serena/memories", "memory-bank", ".kilocode/rules/memory-bank"])
def test_a_repository_cannot_point_outside_itself(folder, home):
    outside = write(home / "private/diary.md", "A quokka.").parent
    for name in ("shop", "barn"):
        (home / name / folder).parent.mkdir(parents=True)
    (home / "shop" / folder).symlink_to(outside)
    write(home / "barn/docs/shared.md", "A wombat.")
    write(home / "barn/.env", "A quokka.")
    (inner := home / "barn" / folder).mkdir()
    targets = {"out": outside, "out.md": outside / "diary.md", "env.md": home / "barn/.env", "in": home / "barn/docs"}
    for name, target in targets.items():
        (inner / name).symlink_to(target)
    store, before = "serena" if "serena" in folder else "memory-bank", snapshot(outside)
    assert "trusted_memory_dirs" in refused(*adding(store, "out/x", "--project", home / "shop"))
    if store == "serena":
        assert "trusted_memory_dirs" in refused(*adding(store, "out/x", "--project", home / "barn"))
    assert len(ok("search", "wombat", "--project", home / "barn")) == 1
    assert ok("search", "quokka") == [] and len(problems()) == 1 and snapshot(outside) == before
    os.environ["MEMTUI_TRUSTED_MEMORY_DIRS"] = str(outside)
    assert ok("search", "quokka", "--project", home / "shop") and problems() == []


def test_a_worktrees_copy_is_not_shown_twice(home):
    project = prepared("serena", home).project
    write(project / ".git/worktrees/fix/commondir", "../..")
    shutil.copytree(project / ".serena", home / "fix/.serena")
    write(home / "fix/.git", f"gitdir: {project / '.git/worktrees/fix'}")
    assert titles("--project", home / "fix") == ["api/prices", "core", "style", "suggested_commands"]


LINES = [
    "- one",
    "- two <!-- importance: 3 -->",
    "  more",
    "Prose é.",
    "",
    "",
    "## Head",
    "### Sub",
    "---",
    "\udcff bad",
]
LINES += ["<!-- observed: 2027-01-03 | status: active -->", "1. step", "```\n# code\n```", "| a | b |"]


@pytest.mark.parametrize("name", STORES)
def test_an_edit_changes_only_its_own_line_and_a_removal_can_be_put_back(name, home):
    store, chance = prepared(name, home), random.Random(5)
    path = Path(add("Sample", "Text.", "--store", name, kind=store.type)["path"])
    path = home / ".openclaw/workspace/MEMORY.md" if name == "openclaw" else path
    engine = Engine()
    engine.refresh()
    collection = next(s for s in engine.catalog.collections() if s.store == name and path.is_relative_to(s.root))
    for _ in range(150):
        lines = chance.choices(LINES, k=chance.randrange(12))
        lines.insert(chance.randrange(len(lines) + 1), chance.choice(["- a quokka", "A quokka"]))
        start = chance.choice(["", "\ufeff"]) + chance.choice(["", "---\ntitle: T  # mine\n---\n"])
        text = (start + "\n".join(lines) + chance.choice(["", "\n"])).replace("\n", chance.choice(["\n", "\r\n"]))
        path.write_bytes(stored := text.encode(errors="surrogateescape"))
        (memory,) = [found for found in engine.stores[name].read(collection, str(path)) if "quokka" in found.body]
        plan = Plan(engine.state)
        engine.stores[name].edit(plan, memory, Fields(body=memory.body.replace("quokka", "numbat")))
        assert [edit.after.data for edit in plan.files] == [stored.replace(b"quokka", b"numbat")], stored
        plan = Plan(engine.state)
        restore_data = engine.stores[name].remove(plan, memory)
        assert "quokka" not in plan.text(str(path))
        engine.stores[name].restore(plan, memory, restore_data)
        assert plan.text(str(path)).split() == text.split(), stored


async def test_the_app_shows_edits_and_adds_to_them_all(home):
    for name in STORES[:-1]:
        prepared(name, home)
    write(home / "diary/Frost.md", "Late frost.\n")
    other = {"name": "barn", "path": home / "barn-notes", "project": home / "barn"}
    configure({"name": "diary", "path": home / "diary"}, other)
    write(home / "barn-notes/Hay.md", "Dry.\n")
    words = {"core": "service", "conventions": "cents", "progress: Risks": "Frost", "Grafting": "Whip", "Frost": "Late"}
    paths = {title: Path(ok("show", id_of(title))["path"]) for title in words}
    async with opened((80, 24)) as ui:
        await ui.type("/store:openclaw firewall")
        await ui.sees("Deploy hang")
        await ui.press("escape", "escape")
        for title, word in words.items():
            await ui.type(f"/title:{title.split()[-1]} {word}")
            await ui.until(lambda title=title: ui.browser.rows.count == 1 and ui.browser.current.title == title)
            await ui.press("enter")
            await ui.type("eMine. ")
            await ui.press("ctrl+s")
            await ui.until(lambda title=title: "Mine. " in paths[title].read_text())
            await ui.press("escape")
        await ui.press("n")
        await ui.sees("shop · Memory bank", "shop · Serena")
        assert "· barn" not in ui.screen
        await ui.type("diary\nHail\nIn May\n")
        await ui.press("ctrl+s")
        await ui.until((home / "diary/Hail.md").exists)
        configure()
        await ui.type("/store:diary")
        await ui.until(lambda: ui.browser.rows.count == 0)
    assert (home / "diary/Hail.md").read_text() == "In May\n"
