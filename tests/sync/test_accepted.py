"""An arrival that a person has accepted is what later edits are merged against."""

import pytest

from tests.sync.machines import settle
from tests.sync.test_archived import notes_of
from tests.sync.test_losses import decide


@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize("has_moved_on", [False, True])
def test_an_edit_after_accepting_is_no_conflict(laptop, desktop, is_new, has_moved_on):
    here, there = (notes_of(machine) / "n.md" for machine in (laptop, desktop))
    for text in ["One.\n\nOld.\n"] * (not is_new) + ["One.\n\nTwo.\n"]:
        here.write_text(text)
        settle(laptop, desktop)
        decide(desktop, "accept", "arrival")
    there.write_text("One.\n\nTwo, and more.\n")
    if has_moved_on:
        here.write_text("First.\n\nTwo.\n")
        laptop.sync()
    assert not desktop.sync()["conflicts"]
    for machine in (desktop, laptop):
        machine.sync()
        machine.ok("review", "accept", "--all")
        machine.sync()
    assert here.read_text() == there.read_text() == ("First." if has_moved_on else "One.") + "\n\nTwo, and more.\n"
    assert laptop.ok("review") == desktop.ok("review") == []
