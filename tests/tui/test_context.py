"""The Context view."""

import pytest

from memtui.engine import Engine, operations
from memtui.stores.reordering import Direction
from memtui.testing import ok
from tests.agents.support import make_sensitive
from tests.history.test_purge import SECRET
from tests.loading.test_loads import RULE, TRUSTED, apiary
from tests.support import claude_folder, write_memory
from tests.tui.driver import opened


async def test_an_agent_is_wired_up_after_a_look_at_the_change(home):
    (home / ".claude").mkdir()
    settings, before = home / ".claude/settings.json", f'{{"env": {{"API_KEY": "{SECRET}"}}}}\n'
    settings.write_text(before)
    async with opened((80, 24)) as app:
        await app.press("W")
        await app.sees("would add")
        await app.press("w")
        await app.sees("Wire Claude Code up to memtui?", "hooks")
        assert "API_KEY" not in app.screen and settings.read_text() == before
        await app.press("w")
        await app.sees("New Claude Code sessions")
        await app.no_longer_sees("would add")
        assert ok("status")["agents"]["claude"]["wired"] and SECRET in settings.read_text()
        await app.press("u")
        await app.sees("would add")
    assert settings.read_text() == before


async def test_each_agents_files_have_a_bar_and_say_why_they_do_not_load(home):
    apiary(home, {"CLAUDE.md": "a" * 4_000, "AGENTS.md": RULE, "[b]/CLAUDE.md": RULE}, settings=TRUSTED)
    async with opened(size=(160, 40)) as app:
        await app.press("B")
        await app.sees("1 project", "Claude Code", "Codex")
        await app.press("enter")
        await app.sees("[Claude Code: 1.0k]", "Codex: 8", "█   1,000", "On demand", "[b]", "! hidden")
        await app.press("G")
        await app.sees("only where there is no")
        await app.click("Codex: 8")
        await app.sees("[Codex: 8]", "8 tokens")
        await app.press("f")
        await app.sees("There is no index here")
        await app.press("G", "enter")
        await app.until(lambda: app.app.screen is app.browser and app.browser.current.path.endswith("CLAUDE.md"))


async def test_a_prompt_is_tried_for_each_agent(home):
    folder = claude_folder(home)
    write_memory(folder, "deploys", "Run shipctl [/] push.", "How the kiosk is deployed")
    make_sensitive(write_memory(folder, "salary", "The kiosk pays well."))
    async with opened() as app:
        await app.press("W")
        await app.sees("[Claude Code", "memtui adds nothing")
        await app.press("a")
        await app.sees("[OpenCode", "<memtui-memory>", "How the kiosk is deployed")
        await app.type("/How is the kiosk deployed?\n")
        await app.sees("Given for: How is the kiosk", "Run shipctl [/] push.")
        assert "pays well" not in app.screen
        await app.press("down", "enter")
        await app.until(lambda: app.app.screen is app.browser and app.browser.current.name == "deploys")


def facts(numbers):
    return "".join(f"- Fact number {number}\n" for number in numbers)


async def test_lines_past_the_cut_off_are_moved_up_and_parked_in_place(home):
    (index := claude_folder(home) / "MEMORY.md").write_text(facts(range(1, 204)))
    async with opened((80, 24)) as app:
        await app.press("B")
        await app.sees("101% full")
        await app.press("G")
        await app.sees("the agent reads no further", "Line 203 of the index", "never loads")
        await app.press("<", "<", "<")
        await app.sees("Line 200 of the index. It loads.")
        assert index.read_text() == facts([*range(1, 200), 203, 200, 201, 202])
        await app.press("j", "space", "space", "^")
        assert index.read_text() == facts([200, 201, *range(1, 200), 203, 202])
        await app.press("b", "p")
        assert (index.parent / "MEMORY-archive.md").read_text() == facts([200, 201])
        await app.press("u", "u", "u", "u", "u")
    assert index.read_text() == facts(range(1, 204))


async def test_one_key_makes_room(home):
    (index := claude_folder(home) / "MEMORY.md").write_text(facts(range(1, 211)))
    async with opened(size=(160, 40)) as app:
        await app.press("B", "f")
        await app.sees("of 210 parked", "fits", "park  - Fact number 1 ")
        await app.press("space")
        await app.sees("keep  - Fact number 1 ")
        await app.press("enter")
        await app.no_longer_sees("105% full")
    parked, left = ((index.parent / name).read_text().splitlines() for name in ("MEMORY-archive.md", "MEMORY.md"))
    assert left[1] == "- Fact number 1" and len(left) < 180
    assert sorted(parked + left[1:]) == sorted(facts(range(1, 211)).splitlines())


async def test_a_line_is_promoted_in_place(home):
    write_memory(folder := claude_folder(home), "oven", "Light the oven at five.")
    (instructions := home / "work/shop/CLAUDE.md").write_text("# Shop\n")
    async with opened() as app:
        await app.press("B", "G", "C")
        await app.sees("Promote 'oven' to")
        await app.press("enter", "enter", "p")
        await app.sees("u undoes it")
    assert "Light the oven at five." in instructions.read_text() and not (folder / "oven.md").exists()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("moved", "direction", "after"),
    [
        (["- c"], Direction.UP, "# One\n- a\n  - a2\n- b\n- c\n\n# Two\n- d"),
        (["- b"], Direction.UP, "# One\n- b\n- a\n  - a2\n\n# Two\n- c\n- d"),
        (["- b"], Direction.DOWN, "# One\n- a\n  - a2\n\n# Two\n- b\n- c\n- d"),
        (["- d"], Direction.TOP, "# One\n- d\n- a\n  - a2\n- b\n\n# Two\n- c"),
        (["- a", "- b"], Direction.UP, "# One\n- a\n  - a2\n- b\n\n# Two\n- c\n- d"),
        (["- c", "- d"], Direction.DOWN, "# One\n- a\n  - a2\n- b\n\n# Two\n- c\n- d"),
    ],
)
def test_a_move_changes_only_the_order_of_lines(home, ending, moved, direction, after):
    def stored(text):
        return ("\ufeff" + text.replace("a2", "[a2](a2.md)").replace("\n", ending)).encode()

    (index := claude_folder(home) / "MEMORY.md").write_bytes(stored("# One\n- a\n  - a2\n- b\n\n# Two\n- c\n- d"))
    Engine().change(*operations.reorder(str(index), moved, direction))
    assert index.read_bytes() == stored(after)
