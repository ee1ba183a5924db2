"""The Activity view: one timeline of agents' changes, the journal and the trash."""

import os
import shutil
import time

import pytest

from memtui.engine import Engine, history, operations
from memtui.engine.timeline import EventKind, TimelineReader, part_of
from memtui.memory import Fields
from memtui.search.selection import Selection
from memtui.testing import ok, run, snapshot
from memtui.tui.widgets.event import wording
from tests.history.test_history import swap
from tests.history.test_purge import holders
from tests.support import by_file, claude_folder, write_memory
from tests.tui.driver import opened


def timeline(part=EventKind.ALL, **place):
    engine = Engine("app")
    history.catch_up(engine)
    events = TimelineReader(engine, Selection(**place or {"project": engine.here})).read()
    return [" ".join(filter(None, (event.actor, *wording(event)))) for event in part_of(events, part)]


def looked():
    ok("activity", "--dry-run")


def unseen():
    return sorted(change["title"] for change in ok("activity", "--dry-run", "--project", "."))


def test_each_thing_that_happened_is_one_event(folder):
    ok("rm", by_file("alpha.md")["id"], by_file("beta.md")["id"])
    agent = Engine("codex")
    agent.change(*operations.edit(agent, agent.find(by_file("gamma.md")["id"]), Fields(body="Shorter.")))
    os.remove(folder / "gamma.md")
    swap(folder / "MEMORY.md", "- [gamma](gamma.md) — see there\n", "")
    assert timeline() == ["outside deleted gamma", "codex Edit 'gamma'", "you Trash 2 memories: 'alpha', 'beta'"]
    assert timeline(EventKind.AGENTS) == ["outside deleted gamma", "codex Edit 'gamma'"]
    assert timeline(EventKind.JOURNAL) == ["codex Edit 'gamma'", "you Trash 2 memories: 'alpha', 'beta'"]
    assert sorted(timeline(EventKind.TRASH)) == ["alpha", "beta", "gamma"]


def test_an_index_edit_of_its_own_stays_an_event(folder):
    write_memory(folder, "delta")
    assert timeline() == ["outside created delta"]
    swap(folder / "MEMORY.md", "(alpha.md) — see there", "(alpha.md) — the first")
    assert timeline() == ["outside edited MEMORY.md", "outside created delta"]


def test_a_purged_text_leaves_a_timeline_that_is_open(folder):
    write_memory(folder, "alpha", "The word is marzipan-42.", indexed=False)
    looked()
    swap(folder / "alpha.md", "marzipan-42", "gone")
    looked()
    reader = TimelineReader(Engine("app"), Selection())
    assert "marzipan-42" in reader.read()[0].changes[0].diff
    ok("purge", "--secret", "--yes", stdin="marzipan-42")
    assert not any("marzipan" in change.diff for event in reader.read() for change in event.changes)


def test_it_holds_only_the_selected_place(folder, home):
    mill = claude_folder(home, "work/shop-two")
    write_memory(mill, "grain")
    looked()
    ok("pin", by_file("grain.md")["id"])
    ok("rm", by_file("grain.md")["id"])
    os.chdir(home / "work/shop")
    ok("pin", by_file("alpha.md")["id"])
    assert timeline() == ["you Pin 'alpha'"]
    assert timeline(scope="user") == timeline(store="harnmem") == []
    assert timeline(store="claude") == [
        "you Pin 'alpha'",
        "you Trash 'grain'",
        "you Pin 'grain'",
        "outside created grain",
    ]


async def test_marked_changes_to_one_file_go_back_together(folder):
    before = snapshot(folder, mtimes=False)
    write_memory(folder, "delta", "One.")
    looked()
    for old, new in (("One.", "Two."), ("First line of alpha", "Start"), ("Last line of alpha", "End")):
        swap(folder / ("delta.md" if old == "One." else "alpha.md"), old, new)
        looked()
    changed = snapshot(folder)
    async with opened((80, 24)) as ui:
        await ui.press("H", "a", "r")
        await ui.sees("Take back?", "Revert 4 changes")
        await ui.press("t")
        await ui.sees("taken back")
        assert snapshot(folder, mtimes=False) == before and unseen() == []
        await ui.press("r")
        await ui.sees("undone already")
        await ui.press("u")
        await ui.no_longer_sees("taken back")
        assert snapshot(folder) == changed


async def test_one_key_reverts_marks_of_every_kind(folder):
    before = snapshot(folder, mtimes=False)
    ok("rm", by_file("alpha.md")["id"])
    os.remove(folder / "beta.md")
    looked()
    ok("edit", by_file("gamma.md")["id"], "--description", "Another")
    changed = snapshot(folder)
    async with opened((80, 24)) as ui:
        await ui.press("H", "a", "r")
        await ui.sees("Revert 3 changes, newest first", "deleted beta")
        await ui.press("r")
        await ui.sees("Revert 3 changes: Undo", "undoes it")
        assert snapshot(folder, mtimes=False) == before
        assert [operation["undone"] for operation in ok("log")] == [False, True, True]
        await ui.press("u")
        await ui.sees("Undo: Revert 3 changes")
    assert snapshot(folder) == changed
    assert [operation["undone"] for operation in ok("log")] == [False, True, False, False]


async def test_reverting_everything_leaves_undos_alone(folder):
    before = snapshot(folder.parent, mtimes=False)
    ok("archive", by_file("alpha.md")["id"])
    ok("undo")
    ok("archive", by_file("beta.md")["id"])
    ok("archive", by_file("gamma.md")["id"])
    ok("undo")
    ok("archive", by_file("alpha.md")["id"])
    write_memory(folder, "delta", "Only delta says this.")
    looked()
    shutil.rmtree(folder)
    async with opened() as ui:
        await ui.press("H", "a", "r")
        await ui.sees("Left out: 2 rows", "Revert 4 changes, newest first")
        await ui.press("y")
        await ui.sees("undoes it")
        assert snapshot(folder.parent, mtimes=False) == before
        await ui.press("a", "r")
        await ui.sees("Nothing is left to revert")
    assert sorted(memory["title"] for memory in ok("list")) == ["alpha", "beta", "gamma"]


async def test_a_bulk_revert_with_a_conflict_changes_nothing(folder):
    ok("edit", by_file("gamma.md")["id"], "--description", "Mine")
    ok("rm", by_file("alpha.md")["id"])
    swap(folder / "gamma.md", "Mine", "Theirs")
    before = snapshot(folder)
    async with opened() as ui:
        await ui.press("J", "a", "r")
        await ui.sees("Nothing was changed, since this step fails")
    assert snapshot(folder) == before and len(ok("log")) == 2


async def test_a_deleted_folder_stays_one_row_once_it_is_back(folder):
    shutil.rmtree(folder)
    async with opened() as ui:
        await ui.press("H", "r")
        await ui.sees("taken back")
    assert timeline()[1:] == ["outside deleted a whole folder"]


async def test_the_trash_restores_and_purges_marks(folder, home):
    write_memory(folder, "delta", "Only delta says this.")
    ok("rm", *(memory["id"] for memory in ok("list")))
    async with opened((80, 24)) as ui:
        await ui.press("t")
        await ui.type("/line of\na")
        await ui.sees("3 marked", "3 of 4")
        await ui.press("enter", "r")
        await ui.sees("Nothing matches")
        assert len(ok("list")) == 3
        await ui.press("escape", "space", "K", "p")
        await ui.sees("Purged")
        await ui.press("enter")
        await ui.sees("The trash is empty")
        await ui.press("escape")
        assert ui.app.screen is ui.browser
    assert not holders(home, "Only delta says")


async def test_a_deleted_folder_is_one_row_and_comes_back_whole(folder):
    before = snapshot(folder)
    async with opened((80, 24)) as ui:
        await ui.press("H")
        shutil.rmtree(folder)
        await ui.sees("a folder of 3 memories", "r restore")
        await ui.press("r")
        await ui.until(lambda: folder.exists() and snapshot(folder) == before)


async def test_only_what_the_cursor_was_on_counts_as_seen(folder, home):
    write_memory(claude_folder(home, "work/mill"), "grain")
    os.chdir(home / "work/shop")
    for name in ("alpha", "beta", "gamma"):
        swap(folder / f"{name}.md", "Second", "Other")
        looked()
    async with opened() as ui:
        await ui.sees("H Activity 3")
        await ui.press("H", "n", "escape")
        await ui.sees("H Activity 1")
        assert unseen() == ["alpha"]
        await ui.press("H", "s", "escape")
        assert unseen() == []


async def test_rows_are_grouped_by_day_and_enter_goes_to_the_memory(folder):
    ok("pin", by_file("alpha.md")["id"])
    ok("edit", by_file("beta.md")["id"], "--description", "Another")
    ok("edit", by_file("gamma.md")["id"], "--description", "Another")
    noon = time.mktime((2021, 3, 4, 12, 0, 0, 0, 0, -1))
    Engine().state.db.execute("UPDATE operations SET time = ? + id WHERE id < 3", [noon])
    async with opened() as ui:
        await ui.go_to("alpha")
        await ui.press("H")
        await ui.sees("2021-03-04 12:00")
        assert ui.screen.count("2021-03-04") == 1 and ui.screen.count("12:00 you") >= 2
        await ui.click("Journal 3")
        await ui.sees("3 operations", "u undo this")
        await ui.press("enter")
        await ui.until(lambda: ui.app.screen is ui.browser and ui.browser.current.title == "gamma")


@pytest.mark.parametrize(("since", "titles"), [("2d", ["beta"]), ("1W", ["beta", "alpha"]), ("2999-01", [])])
def test_since_lists_what_was_seen_too(folder, since, titles):
    for name in ("alpha", "beta"):
        swap(folder / f"{name}.md", "Second", "Other")
        ok("activity")
    with history.reading(Engine()) as changes:
        changes.versions.db.execute("UPDATE versions SET time = time - 4 * 86400 WHERE path LIKE '%alpha.md'")
        changes.versions.db.commit()
    assert [change["title"] for change in ok("activity", "--since", since)] == titles


def test_since_names_a_time_that_it_cannot_read(folder):
    ran = run("activity", "--since", "last week")
    assert ran.code == 2 and "'last week' is not a time such as 12h" in ran.err


async def test_a_long_diff_is_whole_once_the_page_is_entered(folder):
    swap(folder / "alpha.md", "Second line.", "\n".join(f"Step {number}." for number in range(200)))
    async with opened((80, 24)) as ui:
        await ui.press("H", "tab", "G")
        await ui.sees("+ Step 199.")


async def test_a_deletion_that_was_restored_by_command_says_so(folder):
    beta = by_file("beta.md")["id"]
    os.remove(folder / "beta.md")
    looked()
    ok("restore", beta)
    async with opened() as ui:
        await ui.press("H", "j")
        await ui.sees("deleted beta", "taken back")
        assert "r take back" not in ui.screen
