"""The Inbox without a model: a full index, marks and search, and what agents wrote."""

import asyncio
from importlib import import_module

import pytest

from memtui.engine import Engine, history, inbox
from memtui.engine.serving import saving, submitting
from memtui.engine.serving.view import AgentView
from memtui.memory import Fields
from memtui.review.finding import Decision
from memtui.search.selection import Selection
from memtui.testing import add, ok, run, snapshot
from tests.support import append, claude_folder, write_memory
from tests.tui.driver import opened

WORDS = "amber birch cedar delta ember flint gorse heath inlet jetty knoll larch".split()  # noqa: SIM905


def finished(folder, name, body=""):
    write_memory(folder, name, body or f"The {name} bed was dug.", f"The {name} bed: shipped.")


def waiting():
    engine = Engine()
    history.catch_up(engine)
    return inbox.waiting(engine, Selection(engine.here))


def written():
    return [finding.message.split(" outside")[0] for finding in waiting() if finding.code == "written"]


@pytest.fixture
def folder(home):
    return claude_folder(home)


@pytest.fixture
def crowded(folder):
    """An index of 212 lines, with eight finished notes and four more that hold a lesson."""
    for word in WORDS:
        finished(folder, word, f"**Lesson:** water the {word} first." if word > "i" else "")
    append(folder / "MEMORY.md", "".join(f"- Fact number {number}\n" for number in range(200)))
    return folder


async def test_the_screen_leads_from_a_full_index_to_a_roomy_one(crowded):
    before = snapshot(crowded)
    async with opened((80, 24)) as ui:
        await ui.press("i")
        await ui.sees("12 memories never load", "A accepts 9 suggested fixes: index 106% → 65% full")
        await ui.press("A")
        await ui.sees("a also archives the 4 that are flagged")
        await ui.press("a")
        await ui.sees("Accept 4?", "water the inlet first")
        await ui.press("a")
        await ui.sees("ctrl+s applies 13 decisions: index 106% → 65% full")
        assert snapshot(crowded) == before
        await ui.press("ctrl+s")
        await ui.sees("The index is 65% full", "Nothing waits")
        assert len(ok("list", "--status", "archived")) == 12
        assert (crowded / "MEMORY-archive.md").read_text().count("\n") == 71  # and not the 83 of parking alone
        await ui.press("u")
        await ui.sees("0 of 13 decided")
        assert snapshot(crowded) == before


async def test_finished_work_still_waits_after_its_lines_were_parked(crowded):
    async with opened() as ui:
        await ui.press("i", "a", "escape")
        await ui.sees("Apply your 1 decision?")
        await ui.press("a")
        await ui.until(lambda: ui.app.screen is ui.browser)
    assert "(amber.md)" in (crowded / "MEMORY-archive.md").read_text()
    assert [finding.code for finding in waiting()] == ["archive"] * 12


def test_looking_changes_nothing_and_keeps_to_the_project(home, crowded):
    write_memory(claude_folder(home, "work/mill"), "login", "The password is hunter2.")
    claude_folder(home)
    status = ok("status")
    assert {finding.code for finding in waiting()} == {"not-loaded", "archive"}
    assert ok("review") == [] and ok("status") == status


async def test_decisions_hold_for_the_marks_and_a_search_narrows_the_list(folder):
    for word in WORDS[:4]:
        finished(folder, word)
    async with opened() as ui:
        await ui.press("i", "space", "j", "space", "x")
        await ui.sees("[✗]   amber", "[ ]   birch", "[✗]   cedar")
        await ui.type("/delta\n")
        await ui.sees("/delta: 1 found")
        await ui.press("A", "escape")
        await ui.sees("[✓]   delta", "[ ]   birch")
        assert ui.app.screen.item.memories[0].name == "delta"
        await ui.press("w")
        await ui.sees("Applied 1 finding, rejected 2", "'birch' is a log")
    assert [memory["name"] for memory in ok("list", "--status", "archived")] == ["delta"]


async def test_what_an_agent_wrote_is_kept_reverted_or_trashed(folder):
    glaze, clay = write_memory(folder, "glaze", "Fire at cone six."), write_memory(folder, "clay", "Wedge it twice.")
    assert written() == []
    original = snapshot(folder, mtimes=False)
    async with opened((80, 24)) as ui:
        await ui.press("i")
        await ui.sees("Nothing waits")
        glaze.write_text(glaze.read_text().replace("six", "[b]ten"))
        await ui.sees("Written by agents", "+ Fire at cone [b]ten.", "x revert")
        write_memory(folder, "wheel", "Centre it first.")
        append(clay, "Then rest it.\n")
        await ui.sees("0 of 3 decided")
        assert ui.app.screen.item.memories[0].name == "glaze"
        for name, key in (("glaze", "x"), ("wheel", "x"), ("clay", "a")):
            await ui.press("/", *name, "enter", key, "escape")
        await ui.press("w")
        await ui.sees("Applied 3 findings", "Nothing waits")
        assert await asyncio.to_thread(written) == []
        now = snapshot(folder, mtimes=False)
        assert "Then rest it." in clay.read_text() and now | {"clay.md": None} == original | {"clay.md": None}
        await ui.press("u")
        await ui.sees("0 of 3 decided")


def test_a_write_waits_until_it_is_decided_or_undone(folder):
    glaze = write_memory(folder, "glaze", "Fire at cone six.")
    text = glaze.read_text()
    assert written() == []
    for line in ("Cool it slowly.\n", "Open it at dawn.\n"):
        append(glaze, line)
        assert written() == ["'glaze' was edited"]
    ok("activity")
    ok("edit", ok("list")[0]["id"], "--description", "Firing")
    assert written() == ["'glaze' was edited"]
    glaze.write_text(text)
    append(folder / "MEMORY.md", "- The kiln is shared\n")
    assert sorted(written()) == ["'MEMORY.md' was edited", "'glaze' was edited"]


async def test_a_confirmation_names_what_changes_before_the_diff(folder):
    for word in WORDS[:3]:
        write_memory(folder, word, f"About the {word}.")
    async with opened((80, 24)) as ui:
        await ui.press("a", "A")
        await ui.sees("3 files moved to ", "1 file changed: MEMORY.md", "in 1 file")
        assert ui.screen.index("amber.md") < ui.screen.index("in 1 file")


def test_the_commands_fit_a_screen(home):
    for project in WORDS:
        folder = claude_folder(home, f"work/{project}")
        append(folder / "MEMORY.md", "- [Gone](gone.md)\n")
        for word in WORDS[:2]:
            finished(folder, word)
    assert len(run("doctor").out.splitlines()) == 13 and "gone.md" in run("doctor").out
    ok("dream", "--all")
    assert run("review").out.startswith("   24  archive  amber 2, birch 2")
    assert run("review", "--kind", "archive").out.count("Fix: ") == 24


@pytest.mark.parametrize("store", ["claude", "localmemory", "opencode2", "harnmem"])
def test_a_save_and_a_deletion_through_our_tools_can_be_taken_back(home, monkeypatch, store):
    def take_back():
        (finding,) = [finding for finding in waiting() if finding.code == "written"]
        engine = Engine()
        engine.change("", lambda plan: inbox.stage_decisions(engine, plan, [Decision(finding, finding.options[1])]))
        assert written() == []
        return finding.message

    def names():
        return {memory["name"] or memory["title"] for memory in ok("list", "--store", store)}

    prepared = import_module(f"tests.stores.homes.{store}").prepare(home)
    monkeypatch.chdir(prepared.project)
    assert written() == []
    before, view = names(), AgentView(Engine("codex"))
    view.refresh()
    fields = Fields("kiln-hours", "When the kiln runs", "project", None, "It runs overnight.")
    submitting.submit(view, saving.save(view, fields, None, "project", store))
    assert "was created by codex" in take_back() and names() == before
    kept = add("slip-recipe", "Two parts water.", "--store", store, kind=prepared.type)
    view.refresh()
    submitting.submit(view, saving.delete(view.find(kept["id"])))
    assert "was deleted by codex" in take_back() and len(names()) == len(before) + 1


async def test_the_counts_of_what_is_parked_agree(crowded):
    async with opened((200, 50)) as ui:
        await ui.press("i")
        await ui.sees("A accepts 9 suggested fixes")
        await ui.press("A", "g")
        await ui.sees(
            "ctrl+s applies 9 decisions", "75 entries parked", "Park 83 entries", "if nothing else is applied"
        )
        await ui.sees("parks 75")
        await ui.press("ctrl+s")
        await ui.sees("Parked 75")
