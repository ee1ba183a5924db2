"""Memory that lies where its tool does not read it."""

import json
import os
import shutil

import pytest

from memtui.testing import ok, snapshot
from tests.doctor.support import accept, codes, only, repository
from tests.support import append, claude_folder, write_memory

needs_symlinks = pytest.mark.skipif(os.name == "nt", reason="makes a symlink")


@pytest.fixture
def shop(home):
    claude_folder(home)
    return repository(home / "work/shop")


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text), encoding="utf-8")


def define(folder, memory):
    put(folder / ".claude/agents/any-file-name.md", f"---\nname: tester\nmemory: {memory}\n---\nTest it.\n")


def names(folder):
    return sorted(path.stem for path in folder.glob("*.md") if path.name != "MEMORY.md")


@pytest.mark.parametrize("place", ["memory", ".claude/memory", "beside the transcripts"])
def test_misplaced_notes_are_copied_with_their_hooks_and_one_undo_reverses_that(home, shop, place):
    live = claude_folder(home)
    stray = live.parent if " " in place else shop / place
    write_memory(live, "till", "The till closes at six.")
    write_memory(stray, "till", "An older copy.")
    write_memory(stray, "oven", "The oven needs an hour.", indexed=False)
    write_memory(stray, "unlisted", "Left out on purpose.", indexed=False)
    append(stray / "MEMORY.md", "- [Oven](oven.md) — light it early\n")
    before = snapshot(home / "work"), snapshot(home / ".claude")
    assert only("misplaced")["message"] == f"No agent loads the 2 memories in {stray}."
    assert "misplaced" in codes("--fix")
    assert "misplaced" not in accept("misplaced")
    assert names(live) == ["oven", "till", "unlisted"] == names(stray)
    assert "closes at six" in (live / "till.md").read_text()
    index = (live / "MEMORY.md").read_text(encoding="utf-8")
    assert "light it early" in index and "unlisted" not in index
    ok("undo")
    assert (snapshot(home / "work"), snapshot(home / ".claude")) == before


def test_notes_in_the_config_folder_get_advice_and_no_fix(home, shop):
    write_memory(home / ".claude/memory", "manners")
    found = only("misplaced")
    assert not found["fix"] and str(home / ".claude/rules") in found["advice"]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("CLAUDE.md", "Read `memory/MEMORY.md` first.\n"),
        ("AGENTS.md", "@./memory/MEMORY.md\n"),
        (".claude/rules/notes.md", "Notes are in memory/.\n"),
        (".claude/settings.json", {"hooks": {"SessionStart": [{"hooks": [{"command": "cat memory/*.md"}]}]}}),
    ],
)
def test_a_folder_that_the_owner_has_agents_read_is_not_misplaced(home, shop, file, text):
    write_memory(claude_folder(home), "till")
    write_memory(shop / "memory", "oven")
    put(shop / "CLAUDE.md", "The code in src/memory/ is fast.\n")
    assert codes() == ["misplaced"]
    put(shop / file, text)
    assert "misplaced" not in codes()


def test_a_folder_that_is_meant_to_be_the_memory_is_not_copied(shop):
    write_memory(shop / ".claude/memory", "oven")
    put(shop / "CLAUDE.md", "Memory lives in `.claude/memory/`, and loads by itself.\n")
    found = only("misplaced")
    assert not found["fix"] and f"set autoMemoryDirectory to {shop / '.claude/memory'}" in found["advice"]
    put(shop / "CLAUDE.md", "@.claude/memory/MEMORY.md\n")
    assert "misplaced" not in codes()


def test_documents_and_backups_are_not_misplaced(home, shop):
    put(shop / "memory/README.md", "# The allocator\n")
    put(shop / "memory/2026-03-04.md", "---\nname: a day\n---\nAnother tool's diary.\n")
    for name in ("flour", "yeast"):
        write_memory(claude_folder(home, "work/mill"), name, name)
    shutil.copytree(claude_folder(home, "work/mill"), shop / ".claude/memory")
    write_memory(shop / ".claude/memory", "since-deleted")
    os.chdir(shop)
    assert codes() == []


@needs_symlinks
def test_a_linked_folder_is_read_and_a_link_out_of_the_repository_is_not_followed(home, shop):
    write_memory(shop / "memory", "oven")
    (live := claude_folder(home)).rmdir()
    live.symlink_to(shop / "memory")
    write_memory(home / "private", "diary")
    (shop / ".claude").mkdir()
    (shop / ".claude/memory").symlink_to(home / "private")
    assert codes() == []


@pytest.mark.parametrize("value", ["./notes", "notes", "~", 7])
@pytest.mark.parametrize("file", ["work/shop/.claude/settings.local.json", ".claude/settings.json"])
def test_a_memory_folder_that_claude_code_ignores_is_named(home, shop, file, value):
    put(home / file, {"autoMemoryDirectory": value})
    assert only("ignored-setting")["path"] == str(home / file)
    put(home / file, {"autoMemoryDirectory": "~/notes"})
    assert codes() == []


@pytest.mark.parametrize("spell", [str.upper, lambda name: name[1:], lambda name: f"{name}-", lambda _: "bakery"])
def test_a_store_that_nearly_spells_a_project_is_merged_into_it(home, spell):
    live = claude_folder(home, "work/bakery")
    stray = live.parent.with_name(spell(live.parent.name)) / "memory"
    if stray.exists():
        pytest.skip("this file system ignores case")
    write_memory(live, "till")
    write_memory(stray, "oven", "The oven needs an hour.")
    assert accept("lost-project") == []
    assert names(live) == ["oven", "till"]


@pytest.mark.parametrize(("other", "found"), [("bakrey", True), ("bakery2", False), ("brewery", False)])
def test_one_slipped_letter_is_a_misspelling_and_a_number_is_another_project(home, other, found):
    write_memory(live := claude_folder(home, "work/bakery"), "till")
    write_memory(live.parent.with_name(live.parent.name.removesuffix("bakery") + other) / "memory", "oven", "Hot.")
    assert ("lost-project" in codes()) == found


def test_a_folder_that_a_variable_names_is_in_use(home, shop):
    write_memory(home / ".claude/projects/shop/memory", "oven")
    put(home / ".claude/projects/shop/session.jsonl", {"cwd": str(shop)})
    assert codes() == []


@needs_symlinks
def test_memory_under_a_link_to_the_project_is_merged(home, shop):
    write_memory(claude_folder(home, "work/old"), "oven")
    os.chdir(shop)
    shutil.rmtree(home / "work/old")
    (home / "work/old").symlink_to(shop)
    assert accept("lost-project") == []
    assert names(claude_folder(home)) == ["oven"]


def test_memory_that_a_setting_left_behind_is_merged_only_into_the_projects_own_folder(home, shop):
    write_memory(claude_folder(home), "oven")
    put(home / ".claude/settings.json", {"autoMemoryDirectory": "~/everything"})
    assert not only("lost-project")["fix"]
    put(shop / ".claude/settings.local.json", {"autoMemoryDirectory": "~/notes"})
    put(home / ".claude.json", {"projects": {str(shop): {"hasTrustDialogAccepted": True}}})
    assert accept("lost-project") == []
    assert names(home / "notes") == ["oven"]


@pytest.mark.parametrize("other", ["api/.claude/agent-memory", ".claude/agent-memory-local"])
def test_a_subagents_folders_are_merged_without_a_link_in_the_repository(home, shop, other):
    write_memory(top := shop / ".claude/agent-memory/tester", "fixtures", "Use fixtures.")
    write_memory(apart := shop / other / "tester", "clock", "Freeze the clock.")
    (shop / "api").mkdir(exist_ok=True)
    ids, before = {m["id"] for m in ok("list", "--project", str(shop / "api"))}, snapshot(shop)
    assert accept("split-memory") == []
    assert names(top) == ["clock", "fixtures"] and not apart.is_symlink() and names(apart) == []
    assert {memory["id"] for memory in ok("list")} == ids
    ok("undo")
    assert snapshot(shop) == before


def test_a_subagents_definition_says_which_folder_it_reads(home, shop):
    write_memory(shop / ".claude/agent-memory/tester", "fixtures")
    define(shop, "project")
    assert codes() == []
    define(shop, "local")
    assert "memory: local" in only("split-memory")["evidence"][1]
    assert accept("split-memory") == []
    assert names(shop / ".claude/agent-memory-local/tester") == ["fixtures"]


def test_a_worktree_and_a_folder_with_a_subagent_of_its_own_are_no_split(home, shop):
    put(shop / ".git/worktrees/fix/commondir", "../..\n")
    put(home / "work/fix/.git", f"gitdir: {shop / '.git/worktrees/fix'}\n")
    define(shop / "api", "project")
    for folder in (shop, shop / "api", home / "work/fix"):
        write_memory(folder / ".claude/agent-memory/tester", "fixtures")
        ok("list", "--project", str(folder))
    assert "split-memory" not in codes()


def test_the_users_folder_is_merged_only_if_it_repeats_the_project_and_no_other_may_read_it(home, shop):
    write_memory(shop / ".claude/agent-memory/tester", "fixtures", "Use fixtures.")
    write_memory(users := home / ".claude/agent-memory/tester", "clock", "Freeze the clock.")
    assert codes() == []
    write_memory(users, "again", "Use fixtures.")
    assert only("split-memory")["fix"]
    define(shop, "project")
    define(home, "user")
    assert not only("split-memory")["fix"]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_empty_session_headings_go_and_every_entry_stays(shop, ending):
    empty = "".join(f"\n## Session 08:0{minute}\n" for minute in range(6))
    kept = "## Session 09:00\n\n### 09:05\n- Proved the dough.\n\n## Session 10:00\n"
    (journal := shop / ".memsearch/memory/2026-03-04.md").parent.mkdir(parents=True)
    journal.write_bytes(f"{empty}\n{kept}".replace("\n", ending).encode())
    (entry,) = ok("list")
    assert "has 6 session headings" in only("empty-headings")["message"]
    assert accept("empty-headings") == []
    assert journal.read_bytes() == f"\n{kept}".replace("\n", ending).encode()
    assert [memory["id"] for memory in ok("list")] == [entry["id"]]
