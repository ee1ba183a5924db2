from memtui.testing import ok
from tests.extract.scripts import fact, finding
from tests.standin import HANG
from tests.transcripts.homes import talk
from tests.tui.driver import opened

RULE = "Always write [bold]list[str][/] in full."


async def test_all_is_reviewed_first_and_one_key_opens_the_source(home, model, memories):
    talk(home, *(f"Chatter {number}." for number in range(15)), RULE, *(f"Later {number}." for number in range(15)))
    model.answer = finding(fact(RULE, name="full-types"))
    async with opened((80, 24)) as app:
        assert not model.requests
        await app.press("X")
        await app.sees("New memories", "full-types")
        assert not list(memories.iterdir())
        await app.press("a", "w")
        await app.sees("Applied 1 finding")
        await app.press("escape")
        await app.until(lambda: app.browser.rows.count and app.app.screen is app.browser)
        assert (memories / "full-types.md").exists()
        await app.press("c")
        await app.sees("▶ You", RULE, "Later 0.")
        await app.press("escape", "X")
        await app.sees("No conversation has anything new.")


async def test_a_model_for_dreams_gets_no_conversation_without_a_yes(home, model, memories, monkeypatch):
    monkeypatch.delenv("MEMTUI_MODEL")
    talk(home, RULE)
    async with opened() as app:
        await app.press("X")
        await app.sees("Model for")
        await app.press("1")
        await app.sees("Use it")
        await app.press("u")
        await app.sees("Send conversations to")
        await app.press("escape")
        assert not model.requests
        model.answer = lambda request: HANG
        await app.press("X")
        await app.sees("Send conversations to")
        await app.press("s")
        await app.until(lambda: model.requests)
        await app.press("escape")
        await app.sees("cancelled")
    assert ok("review") == []
