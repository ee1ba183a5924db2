"""Standing instructions as a store: which files it shows, how they divide, and where they are left out."""

import os
import random
import shutil
import subprocess

import pytest

from memtui.stores.instruction_text import split
from memtui.testing import ok, run, snapshot
from tests.doctor.support import codes
from tests.support import append, by_file, claude_folder, write_memory
from tests.tui.driver import opened

GUIDE = "# Apiary\n\nHive records.\n\n## Smoke\n\nUse pine needles.\n\n## Frames\n\nLift them slowly.\n"
BLOCK = "<claude-mem-context>\n# Lately\n\nSwarm on Monday.\n</claude-mem-context>\n"
KEY = "Xk29fj3Lq8vz"


def put(path, text="Wear a veil.\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def git(*words):
    subprocess.run(["git", "-c", "user.name=A", "-c", "user.email=a@b.test", *words], check=True, capture_output=True)


def sections(*more):
    return ok("list", "--store", "instructions", *more)


def section(title):
    (found,) = [found for found in sections() if found["title"] == title]
    return found["id"]


def files(home):
    """The files that are shown, each as often as it has sections."""
    return sorted(os.path.relpath(found["path"], home).replace(os.sep, "/") for found in sections())


@pytest.fixture
def folder(home):
    return claude_folder(home, "apiary")


@pytest.fixture
def project(home, folder):
    return home / "apiary"


def test_every_tools_files_are_shown_once(home, project):
    own = ["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/hives/queens.md", "AGENTS.md"]
    own += ["AGENTS.override.md", "GEMINI.md", ".cursorrules", ".cursor/rules/wax.mdc"]
    own += [".github/copilot-instructions.md", ".github/instructions/wax.instructions.md"]
    users = [".claude/CLAUDE.md", ".codex/AGENTS.md", ".config/opencode/AGENTS.md", ".gemini/GEMINI.md"]
    users += [".copilot/copilot-instructions.md", ".copilot/instructions/tone.instructions.md"]
    shown = [*(f"apiary/{name}" for name in own), *users]
    for name in (*shown, "apiary/README.md", "apiary/.github/instructions/x.md", ".claude/rules/tone.md"):
        put(home / name)
    ok("list", "--project", home)  # the home folder as a project has the user's files under a project's names
    assert files(home) == sorted(shown)
    assert {found["project"] for found in sections("--scope", "user")} == {None}
    assert [memory["store"] for memory in ok("list")] == ["claude"]
    assert len(ok("search", "veil", "--limit", "50")) == len(shown) + 1
    assert len(ok("search", "veil store:instructions", "--limit", "50")) == len(shown)


def test_a_further_claude_folder_is_the_users_too(home, project, monkeypatch):
    put(home / "second/CLAUDE.md")
    monkeypatch.setenv("MEMTUI_CLAUDE_DIRS", str(home / "second"))
    assert [found["scope"] for found in sections()] == ["user"]


def test_a_file_with_several_names_is_one_source(home, project):
    put(project / "AGENTS.md")
    (project / "CLAUDE.md").symlink_to("AGENTS.md")
    os.link(project / "AGENTS.md", project / "GEMINI.md")
    for name in (".claude/CLAUDE.md", ".codex/AGENTS.md"):
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).symlink_to(put(home / "dotfiles/CLAUDE.md", "Be brief.\n"))
    ok("list", "--project", home / "dotfiles")
    assert files(home) == [".claude/CLAUDE.md", "apiary/AGENTS.md"]
    ok("edit", section("CLAUDE.md"), "--body-file", "-", stdin="Be kind.")
    assert (home / ".claude/CLAUDE.md").is_symlink() and (home / "dotfiles/CLAUDE.md").read_text() == "Be kind.\n"


def test_imports_from_inside_the_project_are_shown(home, project, folder):
    put(project / "CLAUDE.md", "See @docs/honey.md. Not `@quoted.md`, @../outside.md, @hive.py or @notes/MEMORY.md\n")
    put(project / "docs/honey.md", "@wax.md @later.md @../CLAUDE.md\n")
    for name in ("docs/wax.md", "quoted.md", "../outside.md", "hive.py", "notes/MEMORY.md"):
        put(project / name)
    folder.rmdir()
    folder.symlink_to(project / "notes")
    assert files(home) == ["apiary/CLAUDE.md", "apiary/docs/honey.md", "apiary/docs/wax.md"]
    put(project / "docs/later.md")
    assert "apiary/docs/later.md" in files(home)


@pytest.mark.parametrize("index_version", ["2", "4"])
def test_deeper_files_come_from_git_and_from_launch_folders_but_not_from_worktrees(home, project, index_version):
    git("init")
    for name in ("api/CLAUDE.md", "web/.claude/rules/css.md", "new/AGENTS.md"):
        put(project / name)
    assert files(home) == []
    git("add", "api", "web")
    git("commit", "-m", "Start")
    git("update-index", "--index-version", index_version)
    git("worktree", "add", str(home / "branch"))
    ok("list", "--project", home / "branch/api")
    assert files(home) == ["apiary/api/CLAUDE.md", "apiary/web/.claude/rules/css.md"]
    ok("list", "--project", project / "new")
    assert "apiary/new/AGENTS.md" in files(home)
    assert {found["project"] for found in sections()} == {str(project)}


def test_a_repositorys_symlinks_lead_neither_outside_it_nor_to_other_kinds_of_file(home, project):
    outside = put(home / "private/rules/diary.md")
    (project / "CLAUDE.md").symlink_to(outside)
    (project / ".claude").symlink_to(home / "private")
    (project / "GEMINI.md").symlink_to(put(project / ".env"))
    (project / "CLAUDE.local.md").symlink_to("CLAUDE.local.md")
    (project / "linked.md").symlink_to(outside)
    agents = put(project / "AGENTS.md", "Read @linked.md\n")
    assert files(home) == ["apiary/AGENTS.md"]
    (trashed,) = ok("rm", section("AGENTS.md"))
    agents.unlink()
    agents.symlink_to(outside)
    assert "symlink" in run("restore", trashed["id"]).err and outside.read_text() == "Wear a veil.\n"


@pytest.mark.parametrize("saved", [str.encode, lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode()])
def test_only_the_edited_lines_change(project, saved):
    text = f"---\n# for queens\nglobs: *.hive,  *.box\n---\n{GUIDE}\n{BLOCK}\nLast words.\n"
    path = put(project / ".cursor/rules/hives.mdc", saved(text))
    assert [found["title"] for found in sections()] == ["Apiary", "Smoke", "Frames", "Lately", "hives.mdc"]
    smoke = section("Smoke")
    ok("edit", smoke, "--name", "Smoker", "--body-file", "-", stdin="Use hessian.\n\n### Lighting\n\nFrom below.")
    text = text.replace("Smoke\n\nUse pine needles.", "Smoker\n\nUse hessian.\n\n### Lighting\n\nFrom below.")
    assert path.read_bytes() == saved(text) and section("Smoker") == smoke
    for words in (["rm"], ["archive"], ["edit", "--body-file", "-"]):
        assert "another tool" in run(words[0], section("Lately"), *words[1:], stdin="No swarm.").err
    ok("rm", smoke, section("Lighting"), section("hives.mdc"))
    assert b"From below" not in path.read_bytes() and saved(BLOCK).lstrip(b"\xef\xbb\xbf") in path.read_bytes()
    ok("undo")
    assert path.read_bytes() == saved(text)


def test_a_heading_stays_for_its_subsections_and_restore_gives_back_the_bytes(project):
    path = put(project / "CLAUDE.md", GUIDE)
    gone = [memory["id"] for memory in ok("rm", section("Apiary"), section("Smoke"))]
    assert path.read_text() == "# Apiary\n\n## Frames\n\nLift them slowly.\n"
    ok("restore", *gone)
    assert path.read_text() == GUIDE


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<!-- BEGIN HIVE TOOL v:2 -->", "<!-- END HIVE TOOL -->"),
        ("<!-- hive:rules:start -->", "<!-- hive:rules:end -->"),
        ("<!-- BEGIN:hive-rules -->", "<!-- END:hive-rules -->"),
        ("<!-- hive configuration start-->", "<!-- hive configuration end-->"),
    ],
)
def test_marked_blocks_are_read_only_unless_they_are_quoted(project, opening, closing):
    block = f"{opening}\n## Theirs\nText.\n{closing}\n"
    put(project / "AGENTS.md", f"## Quoted\n```\n{block}```\n<!--\n## Commented\n-->\n{block}## Ours\nText.\n")
    assert {found["title"]: run("rm", found["id"], "--dry-run").code for found in sections()} == {
        "Quoted": 0,
        "Theirs": 1,
        "Ours": 0,
    }


def test_any_text_divides_into_sections_that_join_up_again():
    pieces = ["# A", "## A", "```", "---", "a: b", "", "text", "<!--", "-->", "<!-- x start -->", "<!-- x end -->"]
    chance = random.Random(5)
    for _ in range(1500):
        text = chance.choice(["\n", "\r\n"]).join(chance.choices(pieces, k=chance.randrange(14)))
        found = split(text)
        assert "".join(part.head + part.body for part in found) == text
        assert len({part.key for part in found}) == len(found)


def test_a_checkout_that_removes_them_raises_no_alarm(project):
    rule = "---\npaths: hives/**\n---\nWear a veil.\n"
    paths = put(project / "CLAUDE.md", GUIDE), put(project / ".claude/rules/veil.md", rule)
    assert ok("activity") == []
    for path in paths:
        path.unlink()
    assert "deleted" not in run("search", "veil").err
    assert codes() == [] and ok("status")["deleted"] == []
    assert {change["change"] for change in ok("activity")} == {"deleted"}
    put(paths[0], GUIDE)
    (left,) = ok("trash")
    ok("restore", left["id"])
    assert paths[1].read_text() == rule
    os.chdir(project.parent)
    shutil.rmtree(project)
    assert ok("status")["out_of_reach"] == []


def test_history_has_each_version_and_a_new_projects_files_are_no_news(home, project):
    path = put(project / "CLAUDE.md", GUIDE)
    ok("activity")
    smoke = section("Smoke")
    put(path, GUIDE.replace("pine needles", "dry pine needles"))
    put(home / "cloned/AGENTS.md")
    (change,) = ok("activity", "--project", project)
    assert change["title"] == "Smoke" and len(ok("history", smoke)) == 2
    assert ok("activity", "--project", home / "cloned") == []
    ok("activity", "--revert", change["version"])
    assert path.read_text() == GUIDE


def test_ids_follow_a_moved_project_but_not_shared_boilerplate(home, project):
    put(project / "CLAUDE.md", GUIDE)
    put(home / "old/CLAUDE.md", "@AGENTS.md\n")
    ok("rm", by_file("old/CLAUDE.md", "--store", "instructions", "--project", home / "old")["id"])
    ok("undo")
    smoke = section("Smoke")
    os.chdir(home)
    shutil.rmtree(home / "old")
    new = put(home / "new/CLAUDE.md", "@AGENTS.md\n")
    ok("list", "--project", new.parent)
    run("undo", ok("log")[0]["id"])
    assert new.read_text() == "@AGENTS.md\n"
    os.chdir(project.rename(home / "bees"))
    assert section("Smoke") == smoke


def test_they_are_no_memories_but_a_secret_in_one_is_found_and_purged(home, project, folder):
    write_memory(folder, "frames", "Paint the boxes green.")
    twice = "## Log 2026-01-02\n\nDone: see [[nowhere]] and `gone/file.py`. Smoke calms the colony.\n"
    path = put(project / "CLAUDE.md", f"{twice}\n{twice}\n## Scale\n\nThe scale's password is {KEY}\n")
    others = [put(project / name, f"{KEY}\n") for name in ("MEMORY.md", "src/scale.py")]
    before = snapshot(project)
    assert codes("--fix") == ["secret"]
    assert ok("dream", "--apply", "all")["pending"] == ok("dream", "--store", "instructions")["pending"] == []
    assert "colony" not in run("context").out + run("context", "--query", "smoke calms the colony").out
    assert [entry["memories"] for entry in ok("project")] == [{"claude": 1}] and snapshot(project) == before
    assert ok("purge", "--yes", "--secret", stdin=KEY)["files"] == [str(path)]
    assert KEY not in path.read_text() and all(KEY in other.read_text() for other in others)


def test_one_that_is_not_utf8_is_named(project):
    put(project / "CLAUDE.md", GUIDE.encode("utf-16"))
    assert "not-utf8" in codes() and "UTF-8" in sections()[0]["problem"]


async def test_in_the_app_they_are_a_place_of_their_own(project, folder):
    write_memory(folder, "boxes", "Paint the boxes green.")
    path = put(project / "CLAUDE.md", GUIDE)
    async with opened((160, 40)) as app:
        await app.sees("Instructions", "1 memory")
        assert "Smoke" not in app.screen
        assert {place.label: place.memories for place in app.browser.places if place.memories} == {
            "All memories": 1,
            "Instructions": 3,
            "apiary": 1,
            "Claude Code": 1,
        }
        await app.type("/needles")
        await app.sees("Smoke")
        await app.press("enter", "d")
        await app.until(lambda: "needles" not in path.read_text())
        await app.press("escape", "p")
        await app.sees("Go to")
        await app.type("Instructions\n")
        await app.sees("Frames", "2 sections")
        append(put(project / ".claude/rules/wax.md", ""), "# Wax\n\nMelt it gently.\n")
        await app.sees("Wax")
