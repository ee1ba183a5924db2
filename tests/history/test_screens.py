"""Activity, versions and purge, by their keys."""

import os

from memtui.engine import history
from memtui.testing import snapshot
from tests.history.test_history import swap
from tests.history.test_purge import SECRET, holders
from tests.support import write_memory
from tests.tui.driver import opened


async def test_an_agents_changes_show_at_once_and_one_key_reverts_each(folder):
    before = snapshot(folder, mtimes=False)
    swap(folder / "alpha.md", "Second line.", "While [/] closed.")
    async with opened((80, 24)) as app:
        await app.press("H")
        await app.sees("1 change since you last looked", "edited  alpha", "+ While [/] closed.")
        await app.press("r")
        await app.until(lambda: snapshot(folder, mtimes=False) == before)

        def put(name, body):  # written in place, it could be seen while empty
            os.replace(write_memory(folder.parent, name, body, indexed=False), folder / f"{name}.md")

        steps = {
            "created delta": lambda: put("delta", "New."),
            "edited  gamma": lambda: put("gamma", "Replaced."),
            "deleted beta": lambda: os.remove(folder / "beta.md"),
        }
        for row, step in steps.items():
            was = app.app.screen.item.keys
            step()
            await app.sees(row)
            assert app.app.screen.item.keys == was  # the cursor stays where it was
            await app.press("n", "r")
            await app.until(lambda: snapshot(folder, mtimes=False) == before)
        await app.press("escape")
        assert history.activity(app.app.engine) == []


async def test_versions_go_back_and_undo_returns(folder):
    path = folder / "beta.md"
    first = path.read_text()
    swap(path, "Second", "Wrong")
    async with opened() as app:
        await app.go_to("beta")
        await app.press("h")
        await app.sees("2 versions", "+ Wrong line.")
        await app.press("c")
        await app.sees("Nothing records which conversation")
        await app.press("j", "r")
        await app.sees("3 versions")
        assert path.read_text() == first
        await app.press("enter", "u")
        await app.until(lambda: "Wrong" in path.read_text())


async def test_purge_asks_first_and_cancel_is_the_default(folder, home):
    path = write_memory(folder, "leaky", f"The password is {SECRET} on staging.")
    async with opened((80, 24)) as app:
        await app.go_to("leaky")
        await app.press("K", "1")
        await app.sees("cannot be undone")
        await app.press("enter")
        await app.no_longer_sees("cannot be undone")
        assert SECRET in path.read_text()

        await app.press("K", "1")
        await app.sees("cannot be undone")
        await app.press("p")
        await app.sees("Purged from 1 file")
        assert "The password is PURGED on staging." in path.read_text()

        await app.press("enter", "K", "1")
        await app.sees("Remove 'leaky'")
        await app.press("p")
        await app.sees("Purged from 2 files")
    assert not holders(home, SECRET, "leaky")


async def test_a_later_edit_is_not_put_down_to_the_conversation_that_made_the_file(folder):
    async with opened() as app:
        await app.press("H")
        (draft := folder / "kiln.draft").write_text("---\nname: kiln\noriginSessionId: 1a2b3c4d-5e\n---\nCone six.\n")
        draft.rename(folder / "kiln.md")  # whole, or the history might see it empty first
        await app.sees("created kiln", "session 1a2b3c4d")
        swap(folder / "kiln.md", "six", "ten")
        await app.sees("edited  kiln")
        await app.press("g")
        await app.sees("+ Cone ten.")
        await app.no_longer_sees("session 1a2b3c4d")
        await app.press("c")
        await app.sees("Nothing records which conversation made this change")
