"""One conflict does not hold up the rest of an undo, and what stays is named and safe."""

import os

from memtui.testing import add, ok, run
from tests.history.test_history import trashed
from tests.support import by_file, write_memory
from tests.tui.driver import opened


def trash_all():
    ok("rm", *(memory["id"] for memory in ok("list")))


def test_a_reused_name_keeps_only_its_own_memory_in_the_trash(folder):
    ids = {memory["title"]: memory["id"] for memory in ok("list")}
    trash_all()
    write_memory(folder, "beta", "The agent's new text.", indexed=False)
    refused = run("undo")
    assert refused.code == 3 and "--skip-conflicts" in refused.err
    done = run("undo", "--skip-conflicts")
    assert done.code == 0 and f"'beta' stays in the trash. `memtui restore {ids['beta']}`" in done.err
    assert trashed() == {"beta": ids["beta"]} and "new text" in (folder / "beta.md").read_text()
    assert [by_file(f"{stem}.md")["id"] for stem in ("alpha", "gamma")] == [ids["alpha"], ids["gamma"]]
    assert ok("log")[1]["undone"]
    assert (folder / "MEMORY.md").read_text(
        "utf-8"
    ) == "- [alpha](alpha.md) — see there\n- [gamma](gamma.md) — see there\n"


def test_lines_find_their_place_in_an_index_that_was_rewritten(folder):
    ok("rm", by_file("beta.md")["id"])
    (folder / "MEMORY.md").write_text("- [One](alpha.md) — new\n- [Three](gamma.md) — new\n", "utf-8")
    assert run("undo").code == 3
    ok("undo", "--skip-conflicts")
    index = (folder / "MEMORY.md").read_text("utf-8")
    assert "(beta.md)" in index and "[One]" in index and trashed() == {}


def test_an_archived_memory_comes_back_with_its_line(folder):
    ok("archive", by_file("beta.md")["id"])
    (folder / "MEMORY.md").write_text("- [One](alpha.md) — new\n- [Three](gamma.md) — new\n", "utf-8")
    assert "gets back the lines of 1 memory" in run("undo", "--skip-conflicts").err
    lines = (folder / "MEMORY.md").read_text("utf-8").splitlines()
    assert sorted(lines) == ["- [One](alpha.md) — new", "- [Three](gamma.md) — new", "- [beta](beta.md) — see there"]
    assert len(ok("list")) == 3 and ok("list", "--status", "archived") == []


def test_a_rename_is_not_undone_by_half(folder):
    alpha = by_file("alpha.md")["id"]
    ok("edit", alpha, "--name", "first")
    write_memory(folder, "alpha", "The agent's new text.", indexed=False)
    assert "Not undone" in run("undo", "--skip-conflicts").err
    assert by_file("first.md")["id"] == alpha and "new text" in (folder / "alpha.md").read_text()
    assert "(first.md)" in (folder / "MEMORY.md").read_text("utf-8")


def test_an_added_memory_that_was_renamed_since_is_a_conflict(folder):
    made = add("delta", "Added.")
    os.rename(made["path"], folder / "fourth.md")
    assert run("undo").code == 3
    ok("undo", "--skip-conflicts")
    assert by_file("fourth.md")["id"] == made["id"]


def test_a_dry_run_changes_nothing(folder):
    trash_all()
    write_memory(folder, "beta", "The agent's new text.", indexed=False)
    assert "+First line of alpha." in run("undo", "--skip-conflicts", "--dry-run").out
    assert len(trashed()) == 3


async def test_the_app_offers_the_rest(folder):
    trash_all()
    write_memory(folder, "beta", "The agent's new text.", indexed=False)
    async with opened() as driver:
        await driver.sees("beta")
        await driver.press("u")
        await driver.sees("Undo the rest?", "'beta' stays in the trash")
        await driver.press("u")
        await driver.until((folder / "gamma.md").exists)
    assert list(trashed()) == ["beta"]
