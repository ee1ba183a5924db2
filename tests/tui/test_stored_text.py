"""Whatever is stored stays text, on every screen."""

import json
import re

from memtui.tui.screens.dialogs import Working
from tests.support import append, claude_folder, write_memory
from tests.transcripts.homes import talk
from tests.tui.driver import opened

MARKUP = "[/][@click=app.quit]x"
NASTY = f"{MARKUP} \x1b[2J\x1b]0;t\x07\x9b1m \u202eab\u2066 \u2028 表"
STEERS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
IN_A_NAME = NASTY.replace("/", "") + "\t\n"
DECODED = "<http://a.invalid/%1B[2J%E2%80%AE> &#x202e; &#13; &#12;"
SESSION = "5e1f0c52-7b1a-4c0e-9d55-2a6f3c9b8e10"
# The keys that open each screen or dialog. Every one of them quotes stored text.
TOUR = (
    "\n",
    "v",
    "e",
    "r",
    "y",
    "o",
    "c",
    "f",
    "p",
    "n",
    "L\n",
    "m2\n",
    "K1",
    "h",
    "H",
    "!",
    "B",
    "Wa\tG",
    "D",
    "dt",
    "J",
)


def uppermost(ui):
    """The open dialog, else the screen, once it is not the main one."""
    screen = ui.app.screen
    if screen is ui.browser or isinstance(screen, Working):
        return ""
    dialogs = [dialog.region for dialog in screen.query(".dialog")]
    area = dialogs[0] if dialogs else screen.region
    return "\n".join(line[area.x : area.right] for line in ui.screen.split("\n")[area.y : area.bottom])


def write_nasty(folder, file, more):
    quoted, long = json.dumps(NASTY), json.dumps(f"{NASTY} {'wide' * 300}")
    header = f"name: {json.dumps(NASTY + more)}\ndescription: {long}\ntags: [{quoted}]\n"
    header += f"metadata:\n  type: {quoted}\n  originSessionId: {SESSION}"
    body = f"{NASTY} {more}\n\n{DECODED} [[other]] [[{NASTY}]]\n\n```\n{NASTY}\n```\n{'long' * 2000}"
    (folder / f"{file}.md").write_text(f"---\n{header}\n---\n\n{body}\n", "utf-8")


async def test_no_screen_obeys_stored_text(home):
    folder = claude_folder(home, f"work/{IN_A_NAME}")
    write_nasty(folder, "other", " too")
    write_nasty(folder, "copy", " too")
    append(folder / "MEMORY.md", f"- [{NASTY}](gone.md) — {NASTY}\n")
    (folder / f"{IN_A_NAME}wide.md").write_text("text", "utf-16")
    talk(home, f"Always remember {NASTY} {'said' * 2000}", name=SESSION)
    async with opened((140, 30)) as ui:
        await ui.press("H")  # history has had its first look, so the next file is news
        await ui.press("escape")
        write_nasty(folder, IN_A_NAME, " first")
        await ui.sees("4 memories")
        await ui.type("/first\n")
        await ui.sees("1 of 4", "http://a.invalid")
        assert not STEERS.search(ui.screen)
        for keys in TOUR:
            await ui.type(keys)
            await ui.until(lambda: "[@click=app" in uppermost(ui))
            for _ in getattr(ui.app.screen, "items", [None]):
                assert not STEERS.search(ui.screen) and ui.screen.count("\n") == 29, keys
                await ui.press("down")
            await ui.press("escape")
        await ui.press("u")
        await ui.sees(f"Trash '{MARKUP}")
        assert not STEERS.search(ui.screen)
        await ui.press("escape")
        await ui.type("/cannot be read\ne")
        await ui.until(lambda: "cannot be changed" in uppermost(ui))
        assert not STEERS.search(ui.screen)


async def test_the_form_keeps_what_it_cannot_show(home):
    body = "First.\na\x1b\na\x0c\none\u2028line \u202e"
    path = write_memory(claude_folder(home), "note", body)
    async with opened() as ui:
        await ui.press(*"eMy ", "ctrl+s")
        await ui.sees("u undoes it")
    assert path.read_text("utf-8").endswith(f"\nMy {body}\n")
