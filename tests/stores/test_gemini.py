"""Gemini CLI's memory and its inbox, on files that the real client wrote."""

import hashlib
import json
import os
import shutil
import time
from pathlib import Path

import pytest

from memtui.memory import iso
from memtui.testing import add, ok, run, snapshot
from tests.stores.homes.gemini import lay
from tests.support import append, by_file
from tests.tui.driver import opened

PRIVATE, GLOBAL = ".inbox/private/extraction.patch", ".inbox/global/extraction.patch"


@pytest.fixture
def folder(home):
    folder = lay(home)
    os.chdir(home / "src/orchard")
    return folder


def titles(*options):
    return {memory["title"] for memory in ok("list", "--store", "gemini", *options)}


def note(name, *more, **fields):
    return add(name, "The last boat goes at nine.", "--store", "gemini", *more, **fields)


def problems():
    return json.loads(run("doctor", "--json").out)


def test_facts_and_notes_are_memories_and_drafts_of_skills_are_not(home, folder):
    (folder / "skills/prune").mkdir(parents=True)
    (folder / "skills/prune/SKILL.md").write_text("# Prune\n")
    assert titles() == {"Prices are integer cents.", "Use uv, never pip. Details: tooling.md", "Tooling"}
    assert {memory["project"] for memory in ok("list")} == {str(home / "src/orchard")}
    assert "Tooling" in {memory["title"] for memory in ok("search", "lock file")}
    assert problems() == []


def test_an_edit_keeps_a_notes_form_and_history_has_the_agents_version(folder):
    path = folder / "tooling.md"
    path.write_bytes(b"\xef\xbb\xbf# Tooling\r\n\r\nUse uv.\r\n")
    ok("activity")
    memory = by_file("tooling.md")
    ok("edit", memory["id"], "--body-file", "-", stdin="# Tooling\n\nUse uv sync.")
    ok("pin", memory["id"])
    assert path.read_bytes() == b"\xef\xbb\xbf# Tooling\r\n\r\nUse uv sync.\r\n"
    append(path, "Then run the tests.\r\n")
    assert [version["actor"] for version in ok("history", memory["id"])][:2] == ["outside", "command"]


def test_a_new_note_is_listed_by_its_absolute_path_and_imports_nothing(folder):
    before = (folder / "MEMORY.md").read_text()
    made = note("Ferry times", description="Needs @types/boat and `@x y`")
    line = f"- [Ferry times]({Path(made['path']).as_posix()}) — Needs `@types/boat` and `@x y`\n"
    assert (folder / "MEMORY.md").read_text().replace("%3A", ":") == before + line
    ok("edit", made["id"], "--name", "Boats", "--description", "When they go")
    assert (folder / "MEMORY.md").read_text().endswith("ferry-times.md) — When they go\n")
    assert "[Boats]" in (folder / "MEMORY.md").read_text() and problems() == []
    ok("rm", made["id"])
    assert (folder / "MEMORY.md").read_text() == before


def test_a_note_that_prose_names_by_its_path_is_indexed(folder):
    (folder / "deploy.md").write_text("# Deploy\n\nPort 8081.\n")
    assert [found["title"] for found in ok("search", "is:unindexed")] == ["Deploy"]
    append(folder / "MEMORY.md", f"- For the health check, see {folder / 'deploy.md'}\n")
    assert ok("search", "is:unindexed") == []


def test_a_new_project_gets_a_marked_directory_and_never_anothers(home, folder):
    other = home / "forks/orchard"
    other.mkdir(parents=True)
    made = note("Ferry times", "--project", other)
    directory = Path(made["path"]).parents[1]
    assert directory != folder.parent and (directory / ".project_root").read_text() == os.path.normcase(other)
    assert Path(note("Fares", "--project", other)["path"]).parents[1] == directory
    assert titles("--project", other) == {"Ferry times", "Fares"}


def test_the_registry_names_the_directory_after_tmp_was_emptied(home, folder):
    shutil.rmtree(home / ".gemini/tmp")
    registry = {"projects": {os.path.normcase(os.getcwd()): "orchard-1", "/x": ["odd"], "relative": "orchard"}}
    (home / ".gemini/projects.json").write_text(json.dumps(registry))
    assert Path(note("Ferry times")["path"]).parent == home / ".gemini/tmp/orchard-1/memory"


@pytest.mark.parametrize("has_old_files", [False, True])
def test_nothing_is_added_where_it_is_not_set_up_or_has_yet_to_move_old_files(home, has_old_files):
    if has_old_files:
        (home / ".gemini/tmp" / hashlib.sha256(bytes(home)).hexdigest()).mkdir(parents=True)
    ran = run("add", "--store", "gemini", "--name", "N", "--description", "D", "--type", "project", stdin="Text.")
    assert ran.code == 1 and "Start it there once" in ran.err and not list(home.rglob("MEMORY.md"))


def test_an_index_under_its_earlier_name_goes_on_loading(folder):
    def loading():
        rows = ok("loads", "--agent", "gemini")
        return {Path(row["path"]).name for row in rows if row["when"] == "start" and row["kind"] == "index"}

    (folder / "MEMORY.md").rename(folder / "GEMINI.md")
    assert loading() == {"GEMINI.md"} and problems() == []
    note("Ferry times")
    assert loading() == {"GEMINI.md", "MEMORY.md"}
    (folder / "MEMORY.md").write_text("- Only this.\n")
    assert loading() == {"MEMORY.md"} and "hidden-instructions" in {found["code"] for found in problems()}


def test_loads_says_that_a_subfolder_has_another_memory(home, folder):
    (home / "src/orchard/api").mkdir()
    (row,) = [row for row in ok("loads", "--agent", "gemini", "--project", "api") if row["kind"] == "index"]
    assert row["when"] == "never" and f"launched in {home / 'src/orchard'}" in row["reason"]


def test_the_doctor_merges_the_memory_of_a_moved_folder(home, folder):
    made = note("Ferry times")
    os.chdir(home)
    (home / "src").rename(home / "code")
    os.chdir(home / "code/orchard")
    ok("list", "--project", ".")
    (proposal,) = [found for found in problems() if found["code"] == "lost-project"]
    ok("review", "accept", proposal["id"])
    moved = ok("show", made["id"])
    assert moved["project"] == os.getcwd() and len(titles()) == 4
    assert (Path(moved["path"]).parents[1] / ".project_root").read_text() == os.path.normcase(os.getcwd())
    assert ok("search", "is:unindexed") == []


def test_a_proposal_is_shown_but_not_served_and_restoring_applies_it(home, folder):
    before = snapshot(home / ".gemini")
    assert titles("--status", "all") - titles() == {"Proposal for deploy.md", "Proposal for GEMINI.md"}
    assert "8081" not in run("context", "--query", "health check port 8081").out
    ok("restore", by_file(PRIVATE)["id"], by_file(GLOBAL)["id"])
    assert (folder / "deploy.md").read_text() == "# Deploy\n\nThe health check listens on port 8081.\n"
    assert (home / ".gemini/GEMINI.md").read_text() == "- Keep answers short.\n- Use British spelling.\n"
    assert titles("--status", "all") == titles() and "[Deploy]" in (folder / "MEMORY.md").read_text()
    assert "8081" in run("context", "--query", "health check port 8081").out
    ok("undo")
    assert snapshot(home / ".gemini") == before


def test_an_applied_proposal_is_indexed_though_its_name_ends_another_files(folder):
    append(folder / "MEMORY.md", "- Rollbacks: see redeploy.md\n")
    ok("restore", by_file(PRIVATE)["id"])
    assert "[Deploy]" in (folder / "MEMORY.md").read_text()


def test_a_dropped_proposal_comes_back_from_the_trash_unapplied(folder):
    proposal, text = by_file(PRIVATE), (folder / PRIVATE).read_bytes()
    assert "proposal cannot be archived" in run("archive", proposal["id"]).err
    ok("rm", proposal["id"])
    assert not (folder / PRIVATE).exists()
    assert ok("restore", proposal["id"])[0]["status"] == "proposed"
    assert (folder / PRIVATE).read_bytes() == text and not (folder / "deploy.md").exists()


def test_a_patch_fits_by_its_text_and_an_edit_that_spoils_it_says_so(folder):
    index = folder / "MEMORY.md"
    index.write_bytes(index.read_bytes().replace(b"\n", b"\r\n"))
    hunk = "@@ -40,9 +40,9 @@\n\n-- Prices are integer cents.\n+- Prices are integer pence.\n"
    (folder / PRIVATE).write_text(f"--- {index}\n+++ {index}\n{hunk}")
    ok("restore", by_file(PRIVATE)["id"])
    assert b"memory\r\n\r\n- Prices are integer pence.\r\n- Use uv" in index.read_bytes()
    ok("undo")
    (fact,) = [memory for memory in ok("list") if "cents" in memory["title"]]
    ran = run("edit", fact["id"], "--body-file", "-", stdin="- Prices are whole cents.")
    assert "no longer fits" in ran.out + ran.err
    ran = run("restore", by_file(PRIVATE)["id"])
    assert ran.code == 1 and "no longer fits" in ran.err and (folder / PRIVATE).exists()


@pytest.mark.parametrize(
    ("patch", "target"),
    [(PRIVATE, "../../../GEMINI.md"), (PRIVATE, "skills/a.md"), (PRIVATE, "run.sh"), (GLOBAL, "a.md"), (GLOBAL, "")],
)
def test_a_patch_for_another_file_or_no_patch_at_all_is_refused(home, folder, patch, target):
    text = f"--- /dev/null\n+++ {folder}/{target}\n@@ -0,0 +1 @@\n+Hello.\n" if target else "Just words."
    (folder / patch).write_text(text)
    before, proposal = snapshot(home / ".gemini"), by_file(patch)
    ran = run("restore", proposal["id"])
    assert proposal["problem"] and ran.code == 1 and "cannot be applied" in ran.err
    assert snapshot(home / ".gemini") == before


def test_the_inbox_is_left_alone_while_auto_memory_runs(folder):
    def lock(age):
        (folder / ".extraction.lock").write_text(json.dumps({"pid": os.getpid(), "startedAt": iso(time.time() - age)}))

    lock(60)
    assert run("rm", by_file(PRIVATE)["id"]).code == 3
    note("Ferry times")
    lock(3600)
    ok("rm", by_file(PRIVATE)["id"])


async def test_the_app_shows_changes_and_undoes(folder):
    before = snapshot(folder)
    async with opened() as app:
        await app.sees("Prices are integer cents.")
        await app.go_to("Tooling")
        await app.sees("the lock file is uv.lock")
        await app.press("d")
        await app.until(lambda: not (folder / "tooling.md").exists())
        await app.press("u")
        await app.until(lambda: snapshot(folder) == before)
        append(folder / "MEMORY.md", "- Pears ripen in the shed.\n")
        await app.sees("Pears ripen in the shed.")


def test_parking_is_refused(folder):
    before = snapshot(folder)
    for memory in ok("list", "--store", "gemini"):
        ran = run("park", memory["id"])
        assert ran.code == 1 and "Gemini CLI has no second index" in ran.err
    assert snapshot(folder) == before
