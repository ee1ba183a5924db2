"""Changes to Claude Code's store touch only the lines that they must."""

import difflib
import os
import shutil
from pathlib import Path

import pytest
import yaml

from memtui.config import own_folders
from memtui.markdown.header import cut
from memtui.testing import add, ok, run, snapshot
from memtui.text import decode
from tests.support import append, by_file, claude_folder, write_memory
from tests.test_claude_reading import EXPECTED

INDEXES = {
    "plain": "# Notes\n\n<!-- by hand -->\n- [A](a.md) — one\n\n## Facts\n- Only here.\n",
    "no final newline": "- [A](a.md) — one",
    "windows": "\ufeff# Notes\r\n\r\n- [A](a.md) — one\r\n",
    "no pointers": "Just a fact, with no line end",
    "ends in a fence": "```\n- [Example](x.md)\n```\n",
    "empty": "",
}


def changed_lines(old, new):
    lines = difflib.ndiff(decode(old).splitlines(True), decode(new).splitlines(True))
    return [line.rstrip("\r\n") for line in lines if line[0] in "+-" and "modified:" not in line]


@pytest.mark.parametrize("name", EXPECTED)
def test_each_edit_of_a_quirky_file_changes_only_its_own_lines(home, name):
    path = claude_folder(home, fixture="quirks") / name
    memory, original = by_file(f"memory/{name}"), path.read_bytes()
    body = ok("show", memory["id"])["body"]
    ok("edit", memory["id"], "--body-file", "-", stdin=f"A new first line.\n{body}")
    assert changed_lines(original, path.read_bytes()) == ["+ A new first line."]
    assert path.read_bytes().count(b"\r\n") in (0, path.read_bytes().count(b"\n"))
    ok("undo")
    ok("edit", memory["id"], "--description", "Now: PR #762", "--type", "reference")
    shown = ok("show", memory["id"])
    assert [shown[key] for key in ("name", "description", "type", "body")] == [
        memory["name"],
        "Now: PR #762",
        "reference",
        body,
    ]
    ok("undo")
    assert path.read_bytes() == original


def test_a_second_header_block_is_body_text(home):
    path = claude_folder(home) / "two.md"
    path.write_text("---\nname: one\nodd: [unclosed\n---\n---\nname: two\n---\nText.\n")
    shown = ok("show", by_file("two.md")["id"])
    assert (shown["name"], shown["body"]) == ("one", "---\nname: two\n---\nText.")
    ok("edit", shown["id"], "--body-file", "-", stdin="Other.")
    assert path.read_text() == "---\nname: one\nodd: [unclosed\n---\nOther.\n"


@pytest.mark.parametrize(
    "text", ["no", "1.10", "a: b # c", "'q", '"q" r', "[x]", "*a", "2026-02-30", "é\u2028\x1b[0m", "~"]
)
def test_a_new_header_is_valid_yaml_with_one_line_per_value(home, text):
    claude_folder(home)
    made = add(text, "Body", "--tag", text, description=text)
    header = cut(Path(made["path"]).read_text("utf-8")).header
    fields = yaml.safe_load(header)
    assert fields["name"] == fields["description"] == made["name"] == text
    assert fields["metadata"]["tags"] == made["tags"] == [text]
    assert header.count("\n") == 6


@pytest.mark.parametrize("name", ["../../escape", "/etc/passwd", "MEMORY", "con", "a\\b", ".hidden", "🥐", "x" * 500])
def test_a_name_is_never_a_path(home, name):
    folder = claude_folder(home)
    path = Path(add(name)["path"])
    assert path.parent == folder and path.stem.lower() not in ("memory", "con") and path.stem[0] != "."
    assert by_file(path.name)["name"] == name and len(ok("list", "--status", "all")) == 1


def test_adding_never_overwrites(home):
    claude_folder(home)
    first = add("Deploy day", "Monday")
    assert run("add", "--name", "Deploy day", "--description", "x", "--type", "user", stdin="Friday").code == 1
    assert add("deploy  day", "Friday")["path"] != first["path"]
    assert ok("show", first["id"])["body"] == "Monday"


@pytest.mark.parametrize("style", INDEXES)
def test_adding_then_trashing_leaves_the_index_as_it_was(home, style):
    folder = claude_folder(home)
    write_memory(folder, "a", indexed=False)
    append(folder / "MEMORY.md", INDEXES[style])
    made = add("new one", description="Its hook")
    assert ok("show", made["id"])["index_line"] == "- [new one](new-one.md) — Its hook"
    ok("rm", made["id"])
    assert (folder / "MEMORY.md").read_bytes() == INDEXES[style].encode()


def test_each_memory_is_restored_with_its_index_line_in_its_old_place(home):
    folder = claude_folder(home, fixture="quirks")
    before = snapshot(folder, mtimes=False)
    for memory in ok("list", "--status", "all"):
        mtime = os.stat(memory["path"]).st_mtime_ns
        ok("rm", memory["id"])
        assert ok("restore", memory["id"][:6])[0]["id"] == memory["id"]
        assert snapshot(folder, mtimes=False) == before, memory["title"]
        assert "MEMORY" in memory["path"] or os.stat(memory["path"]).st_mtime_ns == mtime


@pytest.mark.parametrize("trashing", ["bcd", "dcb", "cbd"])
@pytest.mark.parametrize("restoring", ["bcd", "dcb", "cdb"])
def test_neighbours_return_to_their_places_in_any_order(home, trashing, restoring):
    folder = claude_folder(home)
    for name in "abcde":
        write_memory(folder, name)
    index, ids = (folder / "MEMORY.md").read_text("utf-8"), {m["name"]: m["id"] for m in ok("list")}
    for name in trashing:
        ok("rm", ids[name])
    append(folder / "MEMORY.md", "Added meanwhile.\n")
    for name in restoring:
        ok("restore", ids[name])
    assert (folder / "MEMORY.md").read_text("utf-8") == index + "Added meanwhile.\n"


def test_trashing_takes_one_link_from_a_shared_line_and_keeps_prose(home):
    folder = claude_folder(home, fixture="quirks")
    old = (folder / "MEMORY.md").read_bytes()
    ok("rm", by_file("quoted-bad-escape.md")["id"], by_file("wrapped-plain.md")["id"])
    assert [line for line in changed_lines(old, (folder / "MEMORY.md").read_bytes()) if line[0] == "+"] == [
        "+ - [Wording](quoted-escapes.md) · [Gone](missing-sibling.md) — three links, one dangling",
        "+ - **Humidity**: see the cabinet note before changing the sensor code.",
    ]


def test_restoring_beside_a_newcomer_keeps_both(home):
    folder = claude_folder(home)
    made = add("note", "Old text")
    ok("rm", made["id"])
    write_memory(folder, "note", "New text")
    (back,) = ok("restore", made["id"])
    assert back["id"] == made["id"]
    assert sorted(ok("show", m["id"])["body"] for m in ok("list")) == ["New text", "Old text"]
    assert "(note-2.md)" in (folder / "MEMORY.md").read_text("utf-8")


def test_a_rename_repairs_every_reference_and_keeps_the_id(home):
    folder = claude_folder(home)
    made = add("old-name", description="Hook")
    code = "`[[old-name]]`\n```\n[[old-name]]\n```"
    links = f"[[old-name]] [[old_name|alias]] [[old-name.md]] [it](../old-name.md#top) {code}"
    other = write_memory(folder, "team/other", links)
    follower = write_memory(folder, "follower", "See `old-name.md`.", kind="user\nsuperseded_by: old-name.md")
    append(folder / "MEMORY-archive.md", "- [My words](old-name.md) — parked\n")
    before, mtime = snapshot(folder), other.stat().st_mtime_ns
    renamed = ok("edit", made["id"], "--name", "New name")
    assert (renamed["id"], renamed["path"]) == (made["id"], str(folder / "new-name.md"))
    assert other.read_text().endswith(
        f"[[New name]] [[New name|alias]] [[new-name.md]] [it](../new-name.md#top) {code}\n"
    )
    assert other.stat().st_mtime_ns == mtime
    assert follower.read_text().count("new-name.md") == 2
    assert (folder / "MEMORY.md").read_text("utf-8").startswith("- [New name](new-name.md) — Hook\n")
    assert (folder / "MEMORY-archive.md").read_text("utf-8") == "- [My words](new-name.md) — parked\n"
    shutil.rmtree(own_folders().cache)
    assert ok("show", made["id"])["name"] == "New name"
    assert add("old-name")["id"] != made["id"]
    ok("undo"), ok("undo")
    assert snapshot(folder) == before and ok("show", made["id"])["name"] == "old-name"


def test_a_rename_leaves_links_to_a_namesake_alone(home):
    folder = claude_folder(home)
    write_memory(folder, "money"), write_memory(folder, "team/money")
    source = write_memory(folder, "source", "[[money]]")
    ok("edit", by_file("team/money.md")["id"], "--name", "cash")
    assert "[[money]]" in source.read_text()


def test_a_hook_follows_the_description_only_while_it_repeats_it(home):
    folder = claude_folder(home)
    made = add("note", description="First")
    ok("edit", made["id"], "--description", "Second")
    assert (folder / "MEMORY.md").read_text("utf-8") == "- [note](note.md) — Second\n"
    ok("edit", made["id"], "--index-line", "- [Mine](note.md) — my words")
    ok("edit", made["id"], "--description", "Third")
    assert (folder / "MEMORY.md").read_text("utf-8") == "- [Mine](note.md) — my words\n"


def test_a_fact_in_the_index_is_edited_in_place(home):
    index = claude_folder(home, fixture="quirks") / "MEMORY.md"
    old, fact = index.read_bytes(), ok("search", "power cut")[0]
    assert ok("edit", fact["id"], "--body-file", "-", stdin="- The reader survives power cuts.")["id"] == fact["id"]
    assert sorted(changed_lines(old, index.read_bytes())) == [
        "+ - The reader survives power cuts.",
        "- - The card reader needs a restart after a power cut.",
    ]
    assert "survives" in ok("show", fact["id"])["body"]
    assert "no name" in run("edit", fact["id"], "--name", "x").err


def test_editing_the_plugins_own_file_marks_it_as_ours_too(home):
    path = write_memory(claude_folder(home), "theirs", kind="user\n  origin: opencode\n  modified: 2026-01-01")
    ok("edit", by_file("theirs.md")["id"], "--body-file", "-", stdin="Ours now.")
    assert "  updatedBy: memtui\n---" in path.read_text() and "2026-01-01" not in path.read_text()


def test_the_plugins_trash_is_listed_and_restored(home):
    folder = claude_folder(home)
    deletion = home / ".claude/opencode-memory" / folder.parent.name / "trash/2027-01-02T08-44-22-318Z"
    lost = write_memory(deletion, "team/lost", indexed=False)
    content, mtime = lost.read_bytes(), lost.stat().st_mtime_ns
    (item,) = ok("trash")
    assert (item["name"], item["project"], item["status"]) == ("lost", str(home / "work/shop"), "trashed")
    ok("restore", item["id"])
    back = folder / "team/lost.md"
    assert (back.read_bytes(), back.stat().st_mtime_ns) == (content, mtime)
    assert ok("show", item["id"])["index_line"] == "- [lost](team/lost.md) — About it" and ok("trash") == []


def test_a_symlinked_file_is_edited_through_and_trashed_as_a_link(home):
    claude_folder(home)
    target, link = write_memory(home / "dotfiles", "style", indexed=False), home / ".claude/rules/style.md"
    target.chmod(0o640)
    link.parent.mkdir()
    link.symlink_to(target)
    (rule,) = ok("list")
    ok("edit", rule["id"], "--body-file", "-", stdin="Edited.")
    assert link.is_symlink() and "Edited." in target.read_text() and target.stat().st_mode & 0o777 == 0o640
    ok("rm", rule["id"])
    assert target.exists() and not link.is_symlink()
    ok("restore", rule["id"])
    assert link.readlink() == target and os.listdir(link.parent) == ["style.md"]


def test_adding_past_the_load_limit_says_so(home):
    append(claude_folder(home) / "MEMORY.md", "- A fact.\n" * 200)
    assert "unread" in run("add", "--name", "late", "--description", "d", "--type", "user", stdin="x").err


def test_a_move_within_the_store_keeps_bytes_mode_hook_and_id(home):
    folder = claude_folder(home)
    content = b"---\nname: note\npaths: [src/**]\n---\nM\xfcller\n"
    (folder / "note.md").write_bytes(content)
    (folder / "note.md").chmod(0o600)
    append(folder / "MEMORY.md", "- [Note](note.md) — my own hook\n")
    memory = by_file("note.md")
    assert ok("show", memory["id"])["details"] == {"paths": "src/**"}
    moved = ok("move", memory["id"], "--to-project", home / "other")
    assert moved["id"] == memory["id"] != ok("trash")[0]["id"]
    assert (Path(moved["path"]).read_bytes(), os.stat(moved["path"]).st_mode & 0o777) == (content, 0o600)
    assert ok("show", memory["id"])["index_line"] == "- [note](note.md) — my own hook"
    ok("restore", ok("trash")[0]["id"])
    assert len({listed["id"] for listed in ok("list")}) == 2


def test_a_rename_keeps_the_file_name_that_a_symlink_relies_on(home):
    other = claude_folder(home, "work/other")
    target = write_memory(claude_folder(home), "shared")
    (other / "borrowed.md").symlink_to(target)
    ok("edit", by_file("shared.md")["id"], "--name", "common")
    assert [memory["name"] for memory in ok("list")] == ["common", "common"]


@pytest.mark.parametrize("line", ["- [A](a.md)\n  - only on staging\n", "- [[a]] — hook\n"])
def test_a_pointer_goes_and_returns_whole(home, line):
    folder = claude_folder(home)
    write_memory(folder, "b"), write_memory(folder, "a", indexed=False)
    rest = (folder / "MEMORY.md").read_text("utf-8")
    append(folder / "MEMORY.md", line)
    assert len(ok("list", "--status", "all")) == 2
    (gone,) = ok("rm", by_file("a.md")["id"])
    assert (folder / "MEMORY.md").read_text("utf-8") == rest
    ok("restore", gone["id"])
    assert (folder / "MEMORY.md").read_text("utf-8") == rest + line


def test_links_into_a_repository_that_has_moved_are_not_dead(home):
    append(
        claude_folder(home) / "MEMORY.md", "- [Design](docs/design.md) — here\n- [Rules](CLAUDE.md)\n- [Gone](x.md)\n"
    )
    os.chdir(home)
    os.rmdir(home / "work/shop")
    assert sorted(memory["status"] for memory in ok("list", "--status", "all")) == ["active", "active", "dead-link"]


def test_facts_keep_their_pins_under_a_new_heading_and_twins_go_together(home):
    index = claude_folder(home) / "MEMORY.md"
    append(index, "# Notes\n- Never push to main.\n- To do.\n\n# More\n- To do.\n")
    (pinned,) = ok("pin", ok("search", "push")[0]["id"])
    index.write_text(index.read_text().replace("Notes", "Rules"))
    assert ok("show", pinned["id"])["pinned"]
    ok("rm", *sorted(memory["id"] for memory in ok("list") if not memory["pinned"]))
    assert index.read_text() == "# Rules\n- Never push to main.\n\n# More\n"


def test_prose_between_two_rules_is_no_header(home):
    (claude_folder(home) / "a.md").write_text(text := "---\nNote: use pnpm\nAlways run the tests first.\n---\nMore.")
    assert ok("show", by_file("a.md")["id"])["body"] == text


def test_a_field_is_changed_wherever_it_is_written(home):
    path = claude_folder(home) / "a.md"
    path.write_text("---\nname: top\ndescription: one\ndescription: two\nmetadata:\n  name: nested\n---\n")
    edited = ok("edit", by_file("a.md")["id"], "--name", "new", "--description", "")
    assert (edited["name"], edited["description"]) == ("new", None)


def test_odd_file_names_are_indexed_once(home):
    folder = claude_folder(home)
    for name in ("x:y", "back\\slash", "c# (1)", "._fork"):
        (folder / f"{name}.md").write_text(f"About {name}.")
    assert len(ok("review", "accept", "--kind", "unindexed")["applied"]) == 3 and ok("dream")["pending"] == []


def test_undo_does_not_double_a_line_that_an_agent_put_back(home):
    index = claude_folder(home) / "MEMORY.md"
    made, line = add("note"), index.read_text("utf-8")
    ok("rm", made["id"])
    append(index, line + "A new fact.\n")
    ok("undo")
    assert index.read_text("utf-8") == line + "A new fact.\n"
