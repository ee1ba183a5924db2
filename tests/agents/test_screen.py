from tests.agents.support import ask, make_sensitive
from tests.history.test_purge import SECRET
from tests.support import claude_folder, ok, write_memory
from tests.tui.driver import opened


async def test_the_app_shows_what_an_agent_is_given_and_how_often(home):
    folder = claude_folder(home)
    write_memory(folder, "deploys", "Run shipctl [/] push.", "How the kiosk is deployed")
    make_sensitive(write_memory(folder, "salary"))
    for session in "ab":
        ask("How is the kiosk deployed?", session_id=session)
    async with opened() as app:
        await app.press("W")
        await app.sees("Claude Code in shop", "memtui adds nothing", "loads it", "withheld", "2× used")
        await app.press("a")
        await app.sees("OpenCode in shop", "<memtui-memory>", "How the kiosk is deployed")
        await app.type("/kiosk\n")
        await app.sees("Given for: kiosk", "Run shipctl [/] push.", "2× used")
        await app.press("down")
        await app.sees("Used 2 times")


async def test_an_agent_is_wired_up_after_a_look_at_the_change(home):
    (home / ".claude").mkdir()
    settings, before = home / ".claude/settings.json", f'{{"env": {{"API_KEY": "{SECRET}"}}}}\n'
    settings.write_text(before)
    async with opened((80, 24)) as app:
        await app.press("W")
        await app.sees("not wired up")
        await app.press("w")
        await app.sees("Wire Claude Code up to memtui?", "hooks")
        assert "API_KEY" not in app.screen and settings.read_text() == before
        await app.press("w")
        await app.sees("· wired up", "New Claude Code sessions")
        assert ok("status")["agents"]["claude"]["wired"] and SECRET in settings.read_text()
        await app.press("u")
        await app.sees("not wired up")
    assert settings.read_text() == before
