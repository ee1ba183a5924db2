"""Renamed, moved and removed folders, worktrees, and names that collide."""

import json
import os
import shutil
import subprocess

import pytest

from memtui.testing import ok, run, snapshot
from tests.doctor.support import accept, codes, findings, local_folder, only, repository, write_local
from tests.support import append, by_file, claude_folder, write_memory


def vanished(home, project, *, traced=True):
    """The memory folder of a project that is no longer there."""
    folder = claude_folder(home, project)
    if traced:
        (folder.parent / "session.jsonl").write_text(json.dumps({"cwd": str(home / project)}) + "\n")
    os.chdir(home)
    shutil.rmtree(home / project)
    return folder


def git(folder, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *map(str, words)], cwd=folder, check=True, capture_output=True)


@pytest.mark.parametrize("traced", [True, False])
def test_a_renamed_repository_keeps_all_14_memories(home, traced):
    old = vanished(home, "work/shop", traced=traced)
    append(old / "MEMORY.md", "# Memory\n\n- The warehouse closes at six.\n")
    for number in range(10):
        write_memory(old, f"note-{number}", f"Fact {number}.")
    write_memory(old, "deploy", "The old way.")
    write_memory(old, "source", "See [[deploy]].")
    new = claude_folder(home, "work/storefront")
    append(new / "MEMORY.md", "# Memory\n\n")
    write_memory(new, "deploy", "The new way.")
    write_memory(new, "fresh", "See [[deploy]].")
    write_memory(claude_folder(home, "work/atlas"), "maps")
    ids, before = {m["id"] for m in ok("list")}, snapshot(home / ".claude")

    (found,) = findings("--fix")
    assert found["code"] == "lost-project" and "storefront" in found["message"]
    assert any("deploy.md" in line for line in found["evidence"]) and snapshot(home / ".claude") == before

    assert accept("lost-project") == []
    assert len(list(new.glob("*.md"))) == 14 + 1 and (old.samefile(new) if os.name != "nt" else not any(old.iterdir()))
    assert {m["id"] for m in ok("list")} == ids
    assert "The old way." in (new / "deploy_2.md").read_text() and "The new way." in (new / "deploy.md").read_text()
    assert "[[deploy_2]]" in (new / "source.md").read_text() and "[[deploy]]" in (new / "fresh.md").read_text()
    index = (new / "MEMORY.md").read_text(encoding="utf-8")
    assert index.count("# Memory") == 1 and "closes at six" in index and "(deploy_2.md)" in index
    assert snapshot(new)["note-0.md"] == before[str((old / "note-0.md").relative_to(home / ".claude"))]
    ok("undo")
    assert snapshot(home / ".claude") == before


def test_a_missing_folder_alone_is_nothing_to_fix(home):
    old = vanished(home, "work/shop-admin")
    write_memory(old, "orders")
    write_memory(old, "user-role", kind="user")
    write_memory(claude_folder(home, "work/shop"), "carts")
    write_memory(claude_folder(home, "work/atlas"), "user-role", kind="user")
    before = snapshot(home / ".claude")
    assert findings("--fix") == [] and snapshot(home / ".claude") == before


@pytest.mark.parametrize("sign", ["name", "paths", "remote"])
def test_other_signs_of_where_a_folder_went(home, sign):
    write_memory(vanished(home, "work/shop"), "tax", "Rates are in `src/tax.py` and `src/vat.py`.")
    new = repository(home / ("code/shop" if sign == "name" else "work/store"))
    repository(new, *["src/tax.py", "src/vat.py"] * (sign == "paths"))
    if sign == "remote":
        (new / ".git/config").write_text('[remote "origin"]\n\turl = git@example.com:team/shop.git\n')
    os.chdir(new)
    assert accept("lost-project") == [] and by_file("tax.md")["project"] == str(new)


def test_two_equally_likely_folders_suggest_nothing(home):
    write_memory(vanished(home, "work/shop"), "tax")
    for parent in ("code", "backup"):
        claude_folder(home, f"{parent}/shop")
    assert codes() == []


@pytest.mark.parametrize(("removed", "traced"), [("shop/.claude/worktrees/fix", False), ("shop-fix", True)])
def test_worktrees_are_one_project_with_an_offer_to_merge(home, removed, traced):
    main, shop = claude_folder(home), home / "work/shop"
    write_memory(main, "main")
    git(shop, "init")
    git(shop, "commit", "--allow-empty", "-m", "Start")
    for name in ("shop-a", "shop-b", removed):
        git(shop, "worktree", "add", home / "work" / name)
    write_memory(claude_folder(home, "work/shop-a"), "from-a")
    write_local(local_folder(home, home / "work/shop-b"), "own")  # that plugin does read each worktree's own
    write_memory(vanished(home, f"work/{removed}", traced=traced), "left")
    git(shop, "worktree", "prune")
    os.chdir(home / "work/shop-b")

    offers = findings()
    assert [offer["code"] for offer in offers] == ["lost-project"] * 2
    assert codes("--accept", *(offer["id"] for offer in offers)) == []
    assert {path.stem for path in main.iterdir()} == {"MEMORY", "main", "from-a", "left"}
    assert {m["project"] for m in ok("list")} == {str(shop)}


def test_localmemory_is_merged_by_its_own_rules(home):
    (home / "work/shop").mkdir(parents=True)
    old, new = local_folder(home, home / "work/shop"), local_folder(home, home / "work/store")
    ok("list", "--project", home / "work/shop")
    (home / "work/shop").rename(home / "work/store")
    os.chdir(home / "work/store")
    write_local(old, "deploy", "The old way.")
    write_local(new, "deploy", "The new way.")
    assert accept("lost-project") == []
    assert by_file("deploy_2.md")["name"] == "deploy 2" and by_file("deploy_2.md")["problem"] is None


def test_folders_that_share_a_store_are_named_and_nothing_is_merged(home):
    shared = claude_folder(home, "work/项目")
    assert claude_folder(home, "work/文档") == shared
    write_memory(shared, "deploy")
    write_memory(vanished(home, "work/shop"), "deploy")
    before = snapshot(home / ".claude")
    assert codes("--fix") == ["shared-store"]
    found = only("shared-store")
    assert set(found["evidence"]) == {str(home / "work/项目"), str(home / "work/文档")} and found["fix"] is None
    assert run("doctor", "--accept", found["id"]).code == 1 and snapshot(home / ".claude") == before


def test_a_merge_among_other_fixes_leaves_everything_listed(home):
    old, new = vanished(home, "work/shop"), claude_folder(home, "code/shop")
    for number in range(205):
        write_memory(old, f"note-{number}")
    write_memory(old, "stray", indexed=False)
    append(old / "MEMORY.md", "- [Gone](gone.md)\n")
    assert codes("--fix", "--accept", only("lost-project")["id"]) == ["not-loaded"] * 5 + ["unindexed"]
    assert codes("--accept", *(finding["id"] for finding in findings())) == []
    assert (old.samefile(new) or os.name == "nt") and len(list(new.glob("[ns]*.md"))) == 206


def test_a_folder_that_you_assign_is_offered_for_merging(home):
    write_memory(vanished(home, "work/shop"), "tax")
    new = claude_folder(home, "code/store")
    assert codes() == []
    ok("project", "assign", home / "work/shop", home / "code/store")
    assert accept("lost-project") == [] and (new / "tax.md").exists()


def test_a_merge_takes_an_archived_memory_along_with_its_id_and_its_line(home):
    old = claude_folder(home, "work/shop")
    write_memory(old, "tax")
    write_memory(old, "ferry", "Boats go hourly.")
    (archived,) = ok("archive", by_file("ferry.md")["id"])
    vanished(home, "work/shop")
    claude_folder(home, "code/shop")
    assert accept("lost-project") == []
    assert [memory["id"] for memory in ok("list", "--status", "archived")] == [archived["id"]]
    ok("restore", archived["id"])
    assert "(ferry.md) — see there" in (old / "MEMORY.md").read_text()


def in_a_container(home):
    """Return the memory folder that a container uses for a project, and the host's."""
    theirs = claude_folder(home, "workspaces/shop")
    write_memory(theirs, "tax")
    write_memory(theirs, "team/ferry")
    (theirs / ".consolidate-lock").write_text("0")
    vanished(home, "workspaces/shop")
    write_memory(ours := claude_folder(home, "code/shop"), "till")
    return theirs, ours


@pytest.mark.skipif(os.name == "nt", reason="leaves a symlink")
def test_after_a_merge_both_sides_see_both_until_it_is_undone(home):
    theirs, ours = in_a_container(home)
    before = snapshot(home / ".claude")
    assert accept("lost-project") == []
    assert not os.path.isabs(os.readlink(theirs)) and theirs.resolve() == ours
    assert len(ok("list")) == 3 and (theirs / "till.md").exists() and (theirs / "team/ferry.md").exists()
    assert ok("activity") == ok("trash") == []
    merged = snapshot(home / ".claude")
    ok("undo")
    assert snapshot(home / ".claude") == before
    assert ok("activity") == ok("trash") == []
    ok("undo", ok("log")[0]["id"])
    assert snapshot(home / ".claude") == merged


def test_what_was_trashed_before_a_merge_can_be_restored_after_it(home):
    theirs, _ = in_a_container(home)
    ok("rm", tax := by_file("tax.md")["id"])
    assert accept("lost-project") == []
    ok("restore", tax)
    assert "(tax.md)" in (theirs / "MEMORY.md").read_text() and by_file("tax.md")["id"] == tax


def test_a_merge_into_a_project_without_memory_is_undone_after_other_commands(home):
    theirs, ours = in_a_container(home)
    shutil.rmtree(ours)
    ok("archive", by_file("tax.md")["id"])
    before, ids = snapshot(theirs.parent), {memory["id"] for memory in ok("list", "--status", "all")}
    assert accept("lost-project") == []
    assert {memory["id"] for memory in ok("list", "--status", "all")} == ids
    assert ok("activity") == []
    ok("undo")
    assert snapshot(theirs.parent) == before and not ours.exists()
    assert {memory["id"] for memory in ok("list", "--status", "all")} == ids
    assert ok("activity") == ok("trash") == []
