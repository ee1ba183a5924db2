"""The doctor and the budgets, by keys."""

import re

from memtui.testing import ok, snapshot
from tests.support import append, claude_folder, write_memory
from tests.tui.driver import opened


async def test_each_finding_is_beside_its_fix(home):
    folder = claude_folder(home)
    write_memory(folder, "login", "The password is hunter2.")
    write_memory(folder, "stray", description="Not [/] markup", indexed=False)
    append(folder / "MEMORY.md", "- [Gone](gone.md)\n")
    before = snapshot(folder)
    async with opened(size=(160, 40)) as app:
        await app.press("!")
        await app.sees(
            "0 of 3 decided", "holds a secret", "- The password is ••••••.", "+ The password is [REDACTED_1]."
        )
        assert "hunter2" not in app.screen
        await app.press("x", "ctrl+s")
        await app.sees("0 of 2 decided", "+ - [stray](stray.md) — Not [/] markup")
        await app.press("f")
        await app.sees("0 of 1 decided")
        assert "(stray.md)" in (folder / "MEMORY.md").read_text(encoding="utf-8")
        await app.press("u")
        await app.sees("0 of 2 decided")
        assert snapshot(folder) == before
        await app.press("F")
        await app.sees("Fix?")
        await app.press("f")
        await app.sees("0 of 1 decided")
    assert not {"gone", "stray"} & set(re.findall(r"\w+", (folder / "MEMORY.md").read_text(encoding="utf-8")))


async def test_enter_goes_to_the_memory(home):
    folder = claude_folder(home)
    write_memory(folder, "stray", indexed=False)
    write_memory(folder, "other", "Another text.")
    async with opened() as app:
        await app.press("!")
        await app.sees("0 of 1 decided")
        await app.press("enter")
        await app.until(lambda: app.app.screen is app.browser and app.browser.current.title == "stray")


async def test_all_that_an_index_cuts_off_is_one_row_and_one_dismissal(home):
    folder = claude_folder(home)
    (folder / "MEMORY.md").write_text("".join(f"- Fact number {number}\n" for number in range(1, 211)))
    async with opened() as app:
        await app.press("!")
        await app.sees("0 of 1 decided", "10 memories never load")
        await app.press("x", "ctrl+s")
        await app.sees("Nothing waits")
    assert ok("doctor") == []
