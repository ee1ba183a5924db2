"""A change keeps every byte that it does not edit, and a file's other names and its owner."""

import os
import random
from importlib import import_module
from pathlib import Path

import pytest

from memtui.testing import add, ok, run, snapshot
from tests.doctor.support import codes, local_folder, only
from tests.support import by_file, claude_folder, write_memory

FILE_STORES = ("claude", "localmemory", "memsearch", "harnmem", "codex")
BODY = "- The cafX opens at nine.\n- The second line.\n- The crXme holds a wombat.\n- The last line."
STACKED = "---\npermalink: pots/glaze\n---\n\n---\nname: glaze\ndescription: A recipe\ntype: user\n---\nAsh.\n"
root_only = pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="only root can give files away")


@pytest.fixture(params=FILE_STORES)
def made(request, home):
    store = import_module(f"tests.stores.homes.{request.param}").prepare(home)
    os.chdir(store.project)
    return add("Field notes", BODY, "--store", request.param, kind=store.type)


def resaved(text, pick):
    """The text as some other program might save it, with Latin-1 bytes for each X."""
    ends = pick.choice([[b"\n"], [b"\r\n"], [b"\n", b"\r\n"], [b"\n", b"\r\n"]])
    lines = [line.replace(b"X", pick.choice([b"\xe9", b"\xe8"])) for line in text.encode().splitlines()]
    data = b"".join(line + pick.choice(ends) for line in lines)
    return pick.choice([b"", b"\xef\xbb\xbf"]) + pick.choice([data, data.rstrip(b"\r\n")])


def edit(memory, old, new):
    ok("edit", memory["id"], "--body-file", "-", stdin=ok("show", memory["id"])["body"].replace(old, new))


def test_an_edit_changes_only_its_own_bytes(made):
    path, pick = Path(made["path"]), random.Random(made["store"])
    text = path.read_text(encoding="utf-8")

    def lasting(data):
        lines = data.removeprefix(b"\xef\xbb\xbf").splitlines(keepends=True)
        return [line for line in lines if not line.lstrip().startswith((b"updated:", b"modified:"))]

    for _ in range(6):
        path.write_bytes(before := resaved(text, pick))
        old, new = pick.choice([("nine", "ten"), ("wombat", "yak"), ("last line", "end"), ("second", "next")])
        edit(ok("search", "wombat")[0], old, new)
        assert lasting(path.read_bytes()) == lasting(before.replace(old.encode(), new.encode()))


def test_a_line_that_moves_keeps_its_bytes(home):
    path = claude_folder(home) / "menu.md"
    path.write_bytes(b"Caf\xe9\nTea\nJuice\n")
    ok("edit", by_file("menu.md")["id"], "--body-file", "-", stdin="Tea\nJuice\nCaf\ufffd")
    assert path.read_bytes() == b"Tea\nJuice\nCaf\xe9\n"


@pytest.mark.parametrize("seed", range(6))
def test_an_index_keeps_its_bytes_through_every_change_and_its_reverse(home, seed):
    folder, pick = claude_folder(home), random.Random(seed)
    lines = [
        "- [alpha](alpha.md) — the cafX\n  and its crXme",
        "- [beta](beta.md) · [gamma](gamma.md) — dXjà vu",
        "- The entrXe is free.",
        "- [delta](delta.md) — plain",
    ]
    pick.shuffle(lines)
    for name in ("alpha", "beta", "gamma", "delta"):
        write_memory(folder, name, indexed=False)
    index = folder / "MEMORY.md"
    index.write_bytes(before := resaved("\n".join(["# MXmoire", "", *lines]), pick))
    ids = {memory["title"][:5]: memory["id"] for memory in ok("list")}
    for away, back in (("rm", "restore"), ("archive", "restore"), ("park", "unpark")):
        for title in (pick.choice(["alpha", "beta", "delta"]), "The e"):
            ok(away, ids[title])
            ok(back, ids[title])
            assert index.read_bytes() == before, (away, title)
    ok("edit", ids["alpha"], "--name", "omega")
    edit({"id": ids["The e"]}, "free", "dear")
    assert index.read_bytes() == before.replace(b"alpha", b"omega").replace(b"free", b"dear")


def test_an_index_with_lone_carriage_returns_is_not_cut_as_one_line(home):
    write_memory(folder := claude_folder(home), "kiln")
    (index := folder / "MEMORY.md").write_bytes(before := b"- [kiln](kiln.md) hot\r- Aprons are blue.\r")
    ok("rm", kiln := by_file("kiln.md")["id"])
    ok("restore", kiln)
    assert index.read_bytes() == before


def test_an_edited_description_keeps_the_bytes_of_its_other_words(home):
    path = claude_folder(home) / "menu.md"
    path.write_bytes(b"---\nname: menu\ndescription: The caf\xe9 menu\r\n---\nTea\n")
    ok("edit", by_file("menu.md")["id"], "--description", "The caf\ufffd list")
    assert path.read_bytes() == b"---\nname: menu\ndescription: The caf\xe9 list\r\n---\nTea\n"


@pytest.mark.parametrize("folder_in", [claude_folder, local_folder])
def test_a_header_below_another_is_read_kept_and_joined_to_it(home, folder_in):
    folder = folder_in(home)
    (folder / "MEMORY.md").write_text("- [glaze](glaze.md)\n")
    (path := folder / "glaze.md").write_text(STACKED)
    memory = ok("show", by_file("glaze.md")["id"])
    assert (memory["name"], memory["description"], memory["body"]) == ("glaze", "A recipe", "Ash.")
    edit(memory, "Ash", "Salt")
    assert path.read_text().startswith(STACKED.partition("type: user")[0])
    assert codes("--accept", only("misread-header")["id"]) == []
    assert path.read_text().startswith("---\npermalink: pots/glaze\nname: glaze\ndescription: A recipe\n")


def test_a_text_may_start_with_an_example_of_a_header(home):
    claude_folder(home)
    body = "---\nname: example\ndescription: Another\n---\nAnd so on."
    assert ok("show", add("template", body)["id"])["body"] == body


def test_an_edit_and_its_undo_keep_a_hard_link_joined(made, home):
    path, other = Path(made["path"]), home / "other.md"
    other.hardlink_to(path)
    before = snapshot(path.parent)
    edit(made, "wombat", "yak")
    assert other.samefile(path) and b"yak" in other.read_bytes()
    ok("undo")
    assert other.samefile(path) and snapshot(path.parent) == before


def test_a_hard_link_stays_joined_through_a_rename_and_its_removal_is_told(home):
    path = write_memory(claude_folder(home), "kiln")
    (other := home / "other.md").hardlink_to(path)
    renamed = ok("edit", by_file("kiln.md")["id"], "--name", "oven")
    assert other.samefile(renamed["path"]) and "name: oven" in other.read_text()
    assert "hard link" in run("rm", renamed["id"]).err


def test_one_change_can_reach_a_file_under_two_of_its_names(home):
    path = write_memory(claude_folder(home), "kiln", "The code is Zq7xvKw93h.")
    (other := claude_folder(home, "work/studio") / "kiln.md").hardlink_to(path)
    ok("purge", "--secret", "--yes", stdin="Zq7xvKw93h")
    assert other.samefile(path) and "PURGED" in other.read_text()


@root_only
def test_root_leaves_files_to_their_owners(made, home):
    def theirs():
        return [path for path in home.rglob("*") if "memtui" not in str(path.relative_to(home))]

    for path in theirs():
        if path.name == "memories.lock":
            path.unlink()
        else:
            os.lchown(path, 1234, 1234)
    os.chown(made["path"], 4321, 99)
    edit(made, "wombat", "yak")
    assert (os.stat(made["path"]).st_uid, os.stat(made["path"]).st_gid) == (4321, 99)
    os.chown(made["path"], 1234, 1234)
    ok("archive", add("More", "Text.", "--store", made["store"], kind=made["type"] or "project")["id"])
    assert [path for path in theirs() if (path.lstat().st_uid, path.lstat().st_gid) != (1234, 1234)] == []
