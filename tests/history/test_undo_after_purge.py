"""An operation that a purge has cut into is never half undone in silence."""

from pathlib import Path

from memtui.testing import add, ok, run


def test_an_undo_does_not_take_the_last_copy_of_a_promoted_memory(home):
    eels = add("eels", "Eels are priced by weight.")["id"]
    ok("promote", eels, "--to", "AGENTS.md")
    run("purge", eels, "--yes")
    refused = run("undo")
    assert refused.code == 3 and "last copy" in refused.err and "by weight" in Path("AGENTS.md").read_text()
    forced = run("undo", "--skip-conflicts")
    assert "last copy" in forced.out + forced.err and not Path("AGENTS.md").exists()


def test_an_undo_that_loses_nothing_says_what_does_not_come_back(home):
    eels, cod = (add(name, f"The price of {name} goes by weight.")["id"] for name in ("eels", "cod"))
    ok("archive", eels, cod)
    run("purge", eels, "--yes")
    undone = run("undo")
    assert undone.code == 0 and "does not come back" in undone.out + undone.err
    assert [memory["id"] for memory in ok("list")] == [cod]
