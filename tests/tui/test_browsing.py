"""Finding and reading, by keys and mouse."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from memtui.config import own_folders
from memtui.engine import Engine
from memtui.engine.watching import change_monitor
from memtui.errors import UsageError
from memtui.testing import snapshot
from memtui.tui.app import MemtuiApp
from tests.support import append, claude_folder, write_memory
from tests.tui.driver import opened


def titles(ui):
    return [ui.browser.listing.at(index).title for index in range(ui.browser.rows.count)]


async def test_it_starts_on_the_current_project_else_on_everything(home):
    write_memory(claude_folder(home, "work/other"), "elsewhere")
    write_memory(claude_folder(home), "local", "The body of it.")
    async with opened() as ui:
        await ui.sees("~/work/shop", "The body of it.")
        assert titles(ui) == ["local"]
        await ui.type("pall mem\n")
        await ui.sees("elsewhere", "2 memories")
    os.chdir(home)
    async with opened() as ui:
        await ui.sees("All memories", "elsewhere", "local")


async def test_each_empty_state_says_what_to_do(home):
    async with opened((80, 24)) as ui:
        await ui.sees("No memories found", "~/.claude/projects", "~/.codex/memories")
        write_memory(claude_folder(home), "first")
        await ui.sees("1 memory")
        await ui.type("/zzzzzz")
        await ui.sees("Nothing matches 'zzzzzz'", "0 of 1")
        await ui.press("escape", "p", *"user", "enter")
        await ui.sees("No memories in this scope yet")


async def test_search_narrows_forgives_typos_and_lets_arrows_move(home):
    folder = claude_folder(home, fixture="dream")
    before = snapshot(folder)
    async with opened() as ui:
        await ui.type("/troley")
        await ui.sees("2 of 48", "read as 'trolley'")
        first = ui.browser.current
        await ui.press("down")
        await ui.until(lambda: ui.browser.preview.memory not in (None, first))
        second = ui.browser.current
        await ui.type(' "q" -d [/] NOT')  # none of these is a key or markup here
        await ui.press(*["backspace"] * 15)
        await ui.sees("2 of 48")
        await ui.press("down")
        await ui.until(lambda: ui.browser.current == second)
        await ui.press("escape")
        await ui.sees("48 memories")
        assert ui.browser.current == second
    assert snapshot(folder) == before


async def test_a_search_shows_a_far_match_reaches_a_named_project_and_explains_an_exclusion(home):
    write_memory(claude_folder(home, "work/atlas"), "maps", "Tiles are cached.")
    write_memory(claude_folder(home), "long", "Some filler.\n\n" * 400 + "Certificates come from DigiCert.")
    async with opened() as ui:
        await ui.type("/digicert")
        await ui.until(lambda: "Certificates come from DigiCert" in ui.browser.preview.text)
        await ui.press("enter", "enter")
        await ui.sees("long.md", "match  …", "DigiCert")
        await ui.press("escape", "escape")
        await ui.type("/project:atlas")
        await ui.sees("All memories", "1 of 2", "maps")
        await ui.type(" tiles -cached")
        await ui.sees("Nothing matches", 'write "-cached"')
        await ui.press("escape")
        await ui.sees("~/work/shop")
        assert titles(ui) == ["long"]


async def test_filter_and_sort(home):
    claude_folder(home, fixture="dream")
    async with opened() as ui:
        await ui.type("ftype user\n")
        await ui.sees("type: user", "3 of 48")
        await ui.press("s", "2")
        await ui.until(lambda: titles(ui) == ["Colour vision", "user-profile", "User role"])
        await ui.type("fchanged today\n")
        await ui.sees("Nothing matches type: user, changed: today")
        await ui.press("escape")
        await ui.sees("48 memories")


async def test_links_are_followed_and_retraced(home):
    claude_folder(home, fixture="dream")
    async with opened((140, 36)) as ui:
        await ui.go_to("project-supplier-feed")
        await ui.sees("links to", "money-is-integer-pence")
        await ui.press("o", "1")
        await ui.sees("linked from")
        assert ui.browser.current.name == "money-is-integer-pence"
        await ui.press("backspace")
        await ui.sees("links to")
        y, line = next((y, line) for y, line in enumerate(ui.screen.split("\n")) if "links to" in line)
        await ui.pilot.click(offset=(line.rindex("money-is") + 1, y))
        await ui.until(lambda: ui.browser.current.name == "money-is-integer-pence")


async def test_what_markdown_would_hide_is_shown(home):
    write_memory(claude_folder(home), "note", "Run <tag> now.\n\n<!-- a comment -->\n\n[ref]: http://example.invalid")
    async with opened() as ui:
        await ui.sees("Run <tag> now.", "<!-- a comment -->", "[ref]: http://example.invalid")


async def test_a_failed_store_is_named_inside_a_project(home):
    write_memory(claude_folder(home), "note")
    (home / ".local/share/opencode-memory").mkdir(parents=True)
    (home / ".local/share/opencode-memory/memory.sqlite").write_text("Not a database." * 100)
    async with opened((80, 24)) as ui:
        await ui.sees("note", "opencode2 unreadable: i")
        await ui.press("!")
        await ui.sees("not a database")


async def test_copy(home):
    path = write_memory(claude_folder(home), "note", "Copy me.")
    async with opened() as ui:
        await ui.press("y", "1")
        await ui.until(lambda: ui.app.clipboard == "Copy me.")
        await ui.press("y", "2")
        await ui.until(lambda: ui.app.clipboard == str(path))


async def test_mouse_and_resizing(home):
    write_memory(claude_folder(home, "work/other"), "elsewhere")
    claude_folder(home, fixture="dream")
    async with opened((200, 50)) as ui:
        await ui.pilot.click("#list", offset=(8, 5))
        chosen = ui.browser.current
        assert ui.browser.rows.cursor == 5
        await ui.pilot.resize_terminal(80, 24)
        await ui.no_longer_sees("PROJECTS")
        assert ui.browser.current == chosen
        await ui.pilot.resize_terminal(200, 50)
        await ui.sees("PROJECTS")
        await ui.pilot.click("#places", offset=(4, 6))
        await ui.until(lambda: titles(ui) == ["elsewhere"])
        await ui.pilot.double_click("#list", offset=(8, 0))
        await ui.sees("esc back")


async def test_help_palette_and_a_remembered_theme(home):
    async with opened() as ui:
        await ui.press("?")
        await ui.sees("Search as you type")
        await ui.press("q", "ctrl+p")
        await ui.type("light and dark")
        await ui.sees("Switch between light and dark")
        await ui.press("enter")
        await ui.until(lambda: not ui.app.current_theme.dark)
        await ui.until(Path(own_folders().config_file).exists)
    async with opened() as ui:
        assert not ui.app.current_theme.dark


async def test_outside_changes_keep_cursor_and_scroll(home):
    folder = claude_folder(home, fixture="dream")
    async with opened((80, 24)) as ui:
        await ui.press("pagedown", "pagedown", "pagedown", "k", "k")
        rows, memory = ui.browser.rows, ui.browser.current
        line = rows.cursor - rows.top
        write_memory(folder, "team/newcomer")
        await ui.sees("49 memories")
        assert (ui.browser.current.id, rows.cursor - rows.top) == (memory.id, line)
        (folder / "draft").write_text("---\nname: replaced\nmodified: 2026-06-20\n---\nBy a rename.\n")
        os.replace(folder / "draft", memory.path)
        await ui.sees("By a rename.", "•  replaced")
        os.remove(folder / "team/newcomer.md")
        await ui.sees("48 memories")


async def test_new_projects_and_remade_folders_appear(home):
    folder = claude_folder(home)
    write_memory(folder, "first")
    async with opened((200, 50), home) as ui:
        write_memory(claude_folder(home, "work/fresh"), "second")
        await ui.sees("fresh", "second")
        shutil.rmtree(folder)
        await ui.no_longer_sees("first")
        write_memory(folder, "third")
        await ui.sees("third")
        write_memory(folder, "fourth")
        await ui.sees("fourth")


@pytest.mark.parametrize("exhausted", [False, True])
async def test_only_memory_is_watched_and_running_out_of_watches_is_survived(home, monkeypatch, exhausted):
    folder, asked, events = claude_folder(home), set(), change_monitor._events()
    events.close()
    watch = type(events).watch
    append(folder.parent / "session.jsonl", "{}\n")

    def watched(events, spot):
        asked.add(spot)
        if exhausted:
            raise OSError(errno.ENOSPC, "inotify watch limit reached")
        watch(events, spot)

    monkeypatch.setattr(type(events), "watch", watched)
    async with opened() as ui:
        write_memory(folder, "arrival")
        await ui.sees("arrival")
    assert [path for path, recursive in asked if recursive] == [str(folder)]


async def test_a_broken_memory_is_a_flagged_row_that_says_why(home):
    (claude_folder(home) / "wide.md").write_text("text", "utf-16")
    async with opened() as ui:
        await ui.sees("! wide.md cannot be read")
        await ui.press("e")
        await ui.sees("cannot be changed")


async def test_keys_are_remapped_and_the_layout_is_remembered(home):
    path = write_memory(claude_folder(home), "note", "The body.")
    os.makedirs(own_folders().config, exist_ok=True)
    append(
        Path(own_folders().config_file),
        '# Mine\n[keys]\ntrash = "x"\nundo = "ctrl+z"\nsearch = ";"\nopen = "l"\nedit = "i"\n',
    )
    async with opened() as ui:
        await ui.sees("i edit", "Press ; to search", "The body.")
        await ui.press("d", "z", "z", "z")
        await ui.no_longer_sees("The body.")
        assert path.exists()
        await ui.press("x")
        await ui.sees("^z undoes it")
        await ui.press("t", "r")
        await ui.sees("(u undoes it)")
        await ui.press("u")
        await ui.sees("1 item")
        await ui.press("escape", "ctrl+z", ";", "l")
        await ui.until(lambda: path.exists() and ui.browser.listing.query == "l")
        await ui.press("backspace", "enter", "l")
        await ui.sees("i edit", "esc back")
        await ui.press("i")
        await ui.sees("Edit note")
    async with opened() as ui:
        assert not ui.browser.preview.display
    assert "# Mine" in Path(own_folders().config_file).read_text()


@pytest.mark.parametrize(
    ("line", "cause"), [('thrash = "x"', "thrash"), ('trash = "x"\nedit = "x"', "both"), ('trash = "a b"', "a b")]
)
def test_a_bad_remapping_names_its_cause(home, line, cause):
    os.makedirs(own_folders().config, exist_ok=True)
    append(Path(own_folders().config_file), f"[keys]\n{line}\n")
    with pytest.raises(UsageError, match=cause):
        MemtuiApp(Engine())


async def test_the_preview_rewraps_wrapped_prose_and_keeps_breaks_that_are_meant(home):
    wrapped = "The night ferry leaves from the north quay whenever the tide is over four feet\nand stays in otherwise."
    write_memory(claude_folder(home), "ferry", f"{wrapped}\n\nPort: 8080\nHost: quay\n\n{'x' * 50}\n**Why:** ice.")
    async with opened((80, 40)) as ui:
        await ui.sees("feet and stays in otherwise.", "│ Host: quay", "│ Why: ice.")
