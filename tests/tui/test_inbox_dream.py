"""A model's dream in the app: the cost, the groups, and one Apply."""

import pytest

from memtui.testing import ok, snapshot
from tests.dream.conftest import folder, server  # noqa: F401
from tests.dream.helpers import answering, body_of, note
from tests.tui.driver import opened

pytestmark = pytest.mark.usefixtures("proposing")


@pytest.fixture
def proposing(folder, server, monkeypatch):  # noqa: F811
    monkeypatch.setenv("MEMTUI_MODEL", "openai:any")
    for name in ("fans", "hives", "nets"):
        note(folder, name, f"We bought {name} in spring.")
    note(folder, "rules", "Read nets.md first. Pick on Fridays.", kind="feedback", hook="old words")
    note(folder, "picking", "Pick on Mondays from now.", day="2026-05-01")

    def first(s):
        return {
            "archive": [{"note": s[name], "evidence": s.all(name)} for name in ("fans", "hives", "nets")],
            "correct": [{"strike": [s.at("rules", "Pick")], "by": s.all("picking"), "why": "[b]The day changed."}],
            "rehook": [{"note": s["rules"], "hook": "read first"}],
            "ask": [{"passages": s.all("picking"), "question": "Which orchard?"}],
        }

    server.answer = answering(first)


async def test_groups_are_decided_with_one_key_each_and_applied_once(folder, server):  # noqa: F811
    before = snapshot(folder.parent)
    async with opened((80, 24)) as ui:
        await ui.press("D")
        await ui.sees("up to 2 calls", "tokens in all")
        assert not server.requests
        await ui.press("s")
        await ui.sees("A accepts 4 suggested fixes: 5 → 3 memories", "Questions", "Which orchard?", "0 of 6 decided")
        await ui.press("a")
        await ui.type("The east one.\n")
        await ui.sees(
            "1 of 6 decided", "[b]The day changed.", "Was (rules.md, 2026-03-01)", "Now (picking.md, 2026-05-01)"
        )
        await ui.press("s")
        await ui.sees("! rules.md names this file", "3  ! 1 flagged", "[ ]   hives")
        await ui.press("s")
        await ui.sees("2 of 3 decided", "! rules.md names this file", "applies 4 decisions: 5 → 3 memories")
        await ui.press("x", "enter")
        await ui.sees("Old hook: old words", "New hook: read first")
        await ui.no_longer_sees("Finished work")
        await ui.press("a", "escape")
        await ui.sees("Hooks", "6 of 6 decided")
        assert snapshot(folder.parent) == before
        await ui.press("w")
        await ui.sees("Applied 5 findings, rejected 1")
        assert sorted(memory["name"] for memory in ok("list")) == ["nets", "picking", "rules"]
        assert body_of(folder / "rules.md") == "Read nets.md first." and "The east one." in body_of(
            folder / "picking.md"
        )
        await ui.press("u")
        await ui.until(lambda: snapshot(folder.parent) == before)


async def test_the_dream_can_be_called_off_or_run_without_the_model(server):  # noqa: F811
    async with opened() as ui:
        await ui.press("D")
        await ui.sees("Dream with openai:any?")
        await ui.press("escape", "D")
        await ui.sees("Dream with openai:any?")
        await ui.press("w")
        await ui.until(lambda: "nothing to do" in ui.screen or "decided" in ui.screen)
    assert not server.requests


async def test_a_typed_answer_outlasts_the_app_and_a_heading_decides_its_group():
    ok("dream")
    async with opened() as ui:
        await ui.press("R")
        await ui.sees("Which orchard?")
        await ui.press("a")
        await ui.type("The east one.\n")
        await ui.sees("[✎]")
    async with opened() as ui:
        await ui.press("ctrl+r", "enter")
        await ui.sees("Your answer", "The east one.")
        await ui.press("enter", "j")
        await ui.sees("a archives the 2 that need no second look")
        await ui.press("x")
        await ui.sees("3 of 3 decided")
