import json
import os
import random
import re
from pathlib import Path

import pytest

from memtui.engine import Engine
from memtui.integrations.codex import transcript_folders
from memtui.testing import add, ok, run, snapshot
from tests.stores.homes.codex import prepare
from tests.support import append

BLOCK = "lantern gallery generator"


@pytest.fixture
def folder(home):
    os.chdir(prepare(home).project)
    return home / ".codex/memories"


def listed(*more):
    return {memory["title"]: memory for memory in ok("list", "--store", "codex", *more)}


def shown(title):
    return ok("show", listed()[title]["id"])


def notes(folder):
    return [path.read_text() for path in sorted(folder.glob("extensions/ad_hoc/notes/*")) if "kiosk" not in path.name]


def block(name, applies_to="cwd=/srv/app; reuse_rule=always"):
    return f"\n# Task Group: {name}\n\nscope: about {name}\napplies_to: {applies_to}\n\n## Task 1: x\n\n- Fact.\n"


def rewrite(memory, text):
    return run("edit", memory["id"], "--body-file", "-", stdin=text)


def test_the_fixture_shows_by_project(folder, home):
    lantern = str(home / "lantern")
    assert {title: memory["project"] for title, memory in listed().items()} == {
        BLOCK: lantern,
        f"Summary: {lantern}": lantern,
        "Summary: User Profile": None,
        "Summary: User preferences": None,
        "Summary: General Tips": None,
        "Running the lantern tests": lantern,
        "The lantern repository uses pnpm; npm rewrites the lock file.": lantern,
        "Remember: the kiosk screen is 1080 by 1920, portrait.": None,
    }
    assert shown(BLOCK)["description"] == "tooling and image formats for the lantern repository"
    assert shown("Running the lantern tests")["modified"] == "2027-01-02T00:29:38.000Z"
    assert len(listed("--project", home / "other")) == 4
    assert not (home / ".codex/memories.lock").exists()


@pytest.mark.parametrize(
    ("applies_to", "project"),
    [
        ("cwd=`/srv/my app/`; reuse_rule=x", "/srv/my app"),
        ("cwd=/srv/a and /srv/b; reuse_rule=x", "/srv/a"),
        ("cwd=/srv/a, /srv/b", "/srv/a"),
        ("cwd=/srv/a (and its worktrees)", "/srv/a"),
        ("cwd=/srv/bob's", "/srv/bob's"),
        ("cwd=any checkout; reuse_rule=see /srv/a", None),
        ("everywhere", None),
    ],
)
def test_a_blocks_folder_is_read_leniently(folder, applies_to, project):
    append(folder / "MEMORY.md", block("Other", applies_to))
    assert listed()["Other"]["project"] == project


def test_fences_hide_headings_but_never_the_next_block(folder):
    append(folder / "MEMORY.md", "```sh\n# comment\n```\n```\nleft open\n" + block("Next") + "```\nx\n```\n")
    assert len(listed()) == 9 and "# comment" in shown(BLOCK)["body"]


def test_generated_files_are_read_only_with_the_reason(folder):
    (skill := folder / "skills/deploy/SKILL.md").parent.mkdir(parents=True)
    skill.write_text("Steps.\n")
    before = snapshot(folder)
    generated = [m for m in listed().values() if re.search("raw_memories|rollout_summaries|SKILL", m["path"])]
    assert len(generated) == 3
    for memory in generated:
        for ran in (run("rm", memory["id"]), rewrite(memory, "Changed.")):
            assert ran.code == 1 and "Add a note" in ran.err
    assert snapshot(folder) == before


def test_a_new_memory_is_a_note_that_remembers_its_project(folder, home):
    made = add("Use ../WebP", "Never JPEG.", "--store", "codex")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-use-webp\.md", Path(made["path"]).name)
    assert notes(folder) == [f"cwd: {home / 'lantern'}\n\n# Use ../WebP\n\nAbout it\n\nNever JPEG.\n"]
    rewrite(made, "Only WebP.")
    assert listed()["Only WebP."]["project"] == str(home / "lantern") and len(notes(folder)) == 1
    assert add("For all", "cwd: /srv/a", "--store", "codex", "--scope", "user")["project"] is None


def test_without_codex_no_folder_is_made(home, monkeypatch):
    words = ("add", "--store", "codex", "--name", "N", "--description", "D", "--type", "project")
    assert "not set up" in run(*words, stdin="B").err and not (home / ".codex").exists()
    (home / "moved").mkdir()
    monkeypatch.setenv("CODEX_HOME", str(home / "moved"))
    assert "memories = true" in run(*words, stdin="B").err
    assert Path(listed()["N"]["path"]).is_relative_to(home / "moved/memories")


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"lock file", b"l\xf6ck file").rstrip(),
    ],
)
@pytest.mark.parametrize(("title", "old"), [(BLOCK, "Wants pnpm"), ("Summary: User preferences", "Use pnpm")])
def test_an_edit_changes_one_line_and_comes_with_a_note(folder, saved, title, old):
    ids = {(memory["id"], memory["project"]) for memory in listed().values()}
    for path in folder.rglob("*.md"):
        path.write_bytes(saved(path.read_bytes()))
    assert {(memory["id"], memory["project"]) for memory in listed().values()} == ids
    memory, before = shown(title), snapshot(folder)
    data = (path := Path(memory["path"])).read_bytes()
    assert "may rewrite" in rewrite(memory, memory["body"].replace(old, "Take yarn")).err
    assert path.read_bytes() == data.replace(old.encode(), b"Take yarn") and listed()[title]["id"] == memory["id"]
    (note,) = notes(folder)
    assert title in note and "Take yarn" in note and old not in note
    ok("undo")
    assert snapshot(folder) == before
    ok("rm", memory["id"]), ok("restore", memory["id"])
    assert path.read_bytes() == data


def test_a_removal_comes_with_a_note_that_restoring_takes_back(folder, home):
    before, target = snapshot(folder, mtimes=False), listed()[BLOCK]["id"]
    assert "may rewrite" in run("rm", target).err
    (note,) = notes(folder)
    assert note.startswith(f"cwd: {home / 'lantern'}\n\n# Forget: {BLOCK}") and "pnpm" not in note
    ok("restore", target)
    assert snapshot(folder, mtimes=False) == before


def test_the_summary_keeps_its_version_line_and_fixed_headings(folder):
    path = folder / "memory_summary.md"
    path.write_text(before := path.read_text().replace("v1\n", "v1\nStray words.\n"))
    ids = [memory["id"] for memory in listed().values() if memory["path"] == str(path)]
    ok("rm", *ids)
    assert path.read_text().split("\n\n")[:3] == ["v1", "## User Profile", "## User preferences"]
    assert "Stray" not in str(notes(folder))
    ok("restore", *ids)
    assert path.read_text() == before


def test_an_edit_cannot_start_another_block(folder):
    before = snapshot(folder)
    assert rewrite(shown(BLOCK), "Text.\n# Task Group: smuggled\nMore.").code == 2
    assert snapshot(folder) == before


def test_ids_survive_a_consolidation_and_a_change_of_folder(folder):
    memory, path = shown(BLOCK), folder / "MEMORY.md"
    path.write_text(block(BLOCK) + path.read_text().replace("Wants pnpm", "Prefers pnpm"))
    body = ok("show", memory["id"])["body"]
    assert "Prefers pnpm" in body
    rewrite(memory, body.replace(f"cwd={memory['project']};", "cwd=/srv/moved;"))
    assert ok("show", memory["id"])["project"] == "/srv/moved"


def test_blocks_with_one_name_are_told_apart(folder):
    append(folder / "MEMORY.md", block("Twin") + block("Twin").replace("Fact", "Second fact"))
    twins = {ok("show", m["id"])["body"][-12:]: m["id"] for m in ok("list") if m["title"] == "Twin"}
    ok("rm", twins.pop("Second fact."))
    assert shown("Twin")["id"] in twins.values() and "Second" not in shown("Twin")["body"]


@pytest.mark.parametrize("seed", range(3))
def test_blocks_trashed_together_all_come_back(folder, seed):
    append(folder / "MEMORY.md", "".join(block(f"Group {number}") for number in range(8)))
    before = {title: ok("show", memory["id"])["body"] for title, memory in listed().items()}
    ids = [memory["id"] for memory in listed().values() if memory["path"].endswith("MEMORY.md")]
    for command in ("rm", "restore"):
        random.Random(seed).shuffle(ids)
        ok(command, *ids)
    assert {title: ok("show", memory["id"])["body"] for title, memory in listed().items()} == before


def test_writes_take_codexs_lock_and_leave_its_file_alone(folder):
    fcntl = pytest.importorskip("fcntl")
    (lock := folder.parent / "memories.lock").write_text("theirs")
    target, store = listed()[BLOCK]["id"], Engine().stores["codex"]
    (collection,), before, inode = store.collections([]), snapshot(folder), lock.stat().st_ino
    with open(lock) as theirs:
        fcntl.flock(theirs, fcntl.LOCK_EX)
        assert run("rm", target).code == 3 and "consolidating" in store.busy(collection)
        assert snapshot(folder) == before
        add("Another store is not held up")
    ok("rm", target)
    assert (lock.read_text(), lock.stat().st_ino, store.busy(collection)) == ("theirs", inode, None)


def test_rollouts_lead_to_projects_and_are_read_once(home, monkeypatch):
    def rollout(name, text):
        (path := home / ".codex" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
        os.utime(path.parent, (len(os.listdir(path.parent)),) * 2)
        return path

    def head(project):
        return json.dumps({"type": "session_meta", "payload": {"base": "x" * 30_000, "cwd": str(home / project)}})

    def known():
        engine = Engine()
        engine.refresh()
        return {os.path.basename(folder) for folder in engine.projects.folders} - {"home"}

    os.utime(rollout("sessions/2027/01/02/a.jsonl", head("first")), (10, 10))
    rollout("archived_sessions/b.jsonl", head("archived"))
    for number, broken in enumerate(("", "[]", '{"payload": {"cwd": 7}}', "{")):
        rollout(f"sessions/2027/01/02/broken-{number}.jsonl", broken)
    assert known() == {"first", "archived"}
    rollout("sessions/2027/01/02/c.jsonl", head("later"))
    assert "later" in known()
    monkeypatch.setattr(transcript_folders, "folders_behind", lambda _: pytest.fail("read again"))
    assert len(known()) == 3


@pytest.mark.parametrize(
    "wording",
    [
        "{app} plus its worktrees under /srv/trees/*",
        "{app} (main checkout).",
        "{app}/**",
        "`{app}` only",
        "the checkout at {app}, mostly",
        "/gone/copy or {app}",
        "~/.codex/worktrees/1a2b/my kiln/src, ~/.codex/worktrees/3c4d/my kiln",
    ],
)
def test_a_folder_is_picked_out_of_the_models_prose(home, wording):
    (app := home / "studio/my kiln").mkdir(parents=True)
    os.chdir(app)
    (folder := home / ".codex/memories").mkdir(parents=True, exist_ok=True)
    applies = f"applies_to: cwd={wording.format(app=app)}; reuse_rule=not in /tmp"
    (folder / "MEMORY.md").write_text(f"# Task Group: Firing\n{applies}\n\n- Cone six.\n")
    assert ok("search", "cone six")[0]["project"] == str(app)
