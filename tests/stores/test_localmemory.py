"""localmemory, judged by a port of the plugin's own reader."""

import json
import os
import re
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtui.engine import Engine
from memtui.errors import UsageError
from memtui.integrations.localmemory import files
from memtui.integrations.localmemory.store import folder_hash
from memtui.memory import Fields
from memtui.testing import add, ok, run, snapshot
from tests.stores.homes.localmemory import lay_out, prepare
from tests.support import append, by_file

STORE = ("--store", "localmemory")


def plugin_reads(text):
    """Each unindented `key: rest` up to the next `---`. None: the plugin does not parse it."""
    first, *lines = text.split("\n")
    end = next((number for number, line in enumerate(lines) if line.startswith("---")), None)
    if not first.startswith("---") or end is None:
        return None
    found = {}
    for line in lines[:end]:
        if match := re.fullmatch("(\\w+):([^\r\u2028\u2029]*)\r?", line, re.A):
            value = match[2].strip()
            if value.startswith("[") and value.endswith("]"):
                value = [re.sub("^['\"]|['\"]$", "", item.strip()) for item in value[1:-1].split(",") if item.strip()]
            found[match[1]] = value
    return found | {"body": "\n".join(lines[end + 1 :]).strip()} if found.get("name") and found.get("type") else None


def plugin_sees(folder):
    """Its memories by name, each of which it must be able to find again and must have listed once."""
    index, found = (folder / "MEMORY.md").read_text("utf-8"), {}
    for path in set(folder.glob("*.md")) - {folder / "MEMORY.md"}:
        memory = found[path.name] = plugin_reads(path.read_bytes().decode())
        assert files.file_name(memory["name"]) == path.name
        assert f"- [{memory['name']}]({path.name}) — {memory['description'][:147]}" in index
    assert len(index.splitlines()) == len(found)
    return {memory["name"]: memory for memory in found.values()}


@pytest.fixture
def base(home):
    os.chdir(prepare(home).project)
    return home / ".config/opencode/localmemory"


@pytest.fixture
def shop(base):
    return base / "projects" / folder_hash(os.getcwd()) / "memory"


def try_add(name="Fine", description="Fine", *more):
    return run("add", *STORE, "--name", name, "--description", description, "--type", "project", *more, stdin="Text.")


def legacy_file(path, *entries, indent=2):
    memories = [{"id": f"m{number}", "scope": "project"} | entry for number, entry in enumerate(entries)]
    path.write_text(json.dumps({"version": 1, "memories": memories}, indent=indent))


@pytest.mark.parametrize(
    ("folder", "name"),
    [("shop", "7d47439793f77eba"), ("atlas", "9c4017fc7e6e8c77"), ("café", "e719875721d2a337")],
)
def test_folder_hashes(folder, name):
    assert folder_hash(f"/home/dev/work/{folder}") == name


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("User Role", "user_role.md"),
        ("Payments: webhook retries", "payments_webhook_retries.md"),
        ("Tile-cache freeze", "tile-cache_freeze.md"),
        ("Preferência de idioma", "preferncia_de_idioma.md"),
        ("日本語", ".md"),
        ("Memory", "memory.md"),
        ("_a\u3000 _b\x1fc_", "a_bc.md"),
    ],
)
def test_file_names(name, file):
    assert files.file_name(name) == file


def test_the_fixture_is_read_as_the_plugin_reads_it(home):
    lay_out(home)
    assert Counter(m["project"] for m in ok("list")) == {None: 4, "7d47439793f77eba": 4, "9c4017fc7e6e8c77": 2}
    assert len(ok("list", "--project", "/home/dev/work/shop")) == 8
    for memory in ok("list"):
        shown, theirs = ok("show", memory["id"]), plugin_reads(Path(memory["path"]).read_text("utf-8"))
        assert all(shown[key] == theirs[key] for key in ("name", "description", "type", "tags", "body"))
        assert shown["modified"] == theirs["updated"] and shown["index_line"] and not shown["problem"]
    assert [(m["status"], m["project"]) for m in ok("list", "--status", "legacy")] == [
        ("legacy", "/home/dev/work/shop")
    ]


def test_without_the_plugin_there_are_no_collections(home):
    assert Engine().stores["localmemory"].collections([str(home)]) == []
    made = add("First", "Text.", *STORE, "--scope", "user")
    assert list(plugin_sees(Path(made["path"]).parent)) == ["First"]
    ok("undo")
    assert not (home / ".config/opencode").exists()


def test_a_worktree_has_its_own_folder_but_the_same_project(base, shop, home):
    identity = ["-c", "user.name=T", "-c", "user.email=t@example.com"]
    for words in (["init"], [*identity, "commit", "--allow-empty", "-m", "."], ["worktree", "add", "../side"]):
        subprocess.run(["git", *words], check=True, capture_output=True)
    (base / "projects/9c4017fc7e6e8c77").rename(base / "projects" / folder_hash(str(home / "work/side")))
    assert Counter(m["project"] for m in ok("list", "--project", home / "work/side")) == {None: 4, os.getcwd(): 6}


def test_an_assigned_collection_joins_its_project_and_new_memories_go_where_the_plugin_looks(base, home):
    (folder_map := home / "atlas").mkdir()
    ok("list")
    assert "9c4017fc7e6e8c77" in add("By hash", "Text.", *STORE, "--project", "9c4017fc7e6e8c77")["path"]
    ok("project", "assign", "9c4017fc7e6e8c77", folder_map)
    made = add("By folder", "Text.", *STORE, "--project", folder_map)
    assert folder_hash(str(folder_map)) in made["path"]
    assert sum(memory["project"] == str(folder_map) for memory in ok("list")) == 4


def test_the_plugin_reads_what_we_write(shop):
    made = add('Rule: "a" #1', "Line.\n\n---\nx: y", *STORE, "--tag", "a b", "--tag", "it's", description="é" * 200)
    seen = plugin_sees(shop)['Rule: "a" #1']
    assert list(seen) == ["name", "description", "type", "created", "updated", "tags", "body"]
    assert (seen["tags"], seen["body"]) == (["a b", "it's"], "Line.\n\n---\nx: y")
    assert re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{3}Z", seen["updated"])
    assert (shop / "MEMORY.md").read_text("utf-8").endswith("é" * 147 + "...\n")
    ok("edit", made["id"], "--description", '"See `a.md` and [b](deploy_day.md)"')
    ok("edit", made["id"], "--name", "Renamed", "--description", "Then [c](c.md)")
    assert plugin_sees(shop)["Renamed"]["created"] == seen["created"]
    ok("rm", made["id"])
    assert len(plugin_sees(shop)) == 4


@pytest.mark.parametrize("name", ["a ] b", "range [0, 1)", "日本語"])
def test_an_odd_name_that_the_plugin_wrote_keeps_its_index_line_in_step(shop, name):
    (shop / files.file_name(name)).write_text(f"---\nname: {name}\ndescription: d\ntype: user\n---\n", "utf-8")
    append(shop / "MEMORY.md", f"- [{name}]({files.file_name(name)}) — d\n")
    (memory,) = [memory for memory in ok("list") if name in memory["title"]]
    ok("rm", memory["id"])
    assert len(plugin_sees(shop)) == 4
    ok("restore", memory["id"])
    ok("edit", memory["id"], "--name", "Plain", "--description", "New")
    assert "Plain" in plugin_sees(shop)


def test_an_edit_changes_only_its_lines(shop):
    append(shop / "MEMORY.md", "\nMy own words.\n")
    path = shop / "deploy_day.md"
    path.write_text(path.read_text().replace("tags:", "owner: me\ntags:"))
    before, index = path.read_text().splitlines(), (shop / "MEMORY.md").read_text("utf-8")
    ok("edit", by_file("deploy_day.md")["id"], "--type", "reference")
    changed = [new.split(":")[0] for old, new in zip(before, path.read_text().splitlines(), strict=True) if old != new]
    assert changed == ["type", "updated"] and (shop / "MEMORY.md").read_text("utf-8") == index


@given(st.text(min_size=1), st.text(min_size=1), st.lists(st.text("ab,'\"[]#: é", min_size=1), max_size=3))
def test_any_text_is_refused_or_read_back_by_both(name, description, tags):
    name, description, *tags = (f" {text} ".strip() or "x" for text in (name, description, *tags))
    with suppress(UsageError):
        text = files.new(Fields(name, description, "user", tuple(tags), "Text."), 1e9)
        for found in (plugin_reads(text), files.read("any.md", text)):
            assert (found["name"], found["description"], list(found["tags"])) == (name, description, tags)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["日本語"], "ASCII"),
        (["Memory!"], "index"),
        (["deploy  DAY"], "taken"),
        (["x" * 300], "limit"),
        (["[WIP] a [x]"], "square brackets"),
        (["Fine", "[a, b]"], "square brackets"),
        (["a\nb"], "line break"),
        (["Fine", "a\u2028b"], "line break"),
        (["Fine", "Fine", "--tag", "a,b"], "comma"),
        (["Fine", "Fine", "--tag", "'a'"], "quote"),
    ],
)
def test_what_the_plugin_cannot_hold_is_refused(base, words, reason):
    before, target = snapshot(base), by_file("release_schedule.md")["id"]
    edit = ["--name", words[0], *(["--description", *words[1:]] if words[1:] else [])]
    for ran in (try_add(*words), run("edit", target, *edit)):
        assert ran.code and reason in ran.err
    assert snapshot(base) == before


@pytest.mark.parametrize("filler", ["# x\n" * 195, "# " + "é" * 11_770 + "\n"], ids=["lines", "bytes"])
def test_the_index_never_grows_past_the_plugins_limits(base, shop, filler):
    trashed = add("Trashed", "Text.", *STORE, description="d" * 100)
    ok("rm", trashed["id"])
    (shop / "loose.md").write_text(f"---\nname: loose\ndescription: {'d' * 100}\ntype: user\n---\n")
    append(shop / "MEMORY.md", filler)
    before, engine = snapshot(base), Engine()
    for ran in (try_add("New", "d" * 100), try_add("New", "d" * 100, "--dry-run"), run("restore", trashed["id"])):
        assert ran.code == 1 and "Merge or trash" in ran.err
    loose = engine.find(by_file("loose.md")["id"])
    assert not engine.change("List", lambda plan: engine.editor.add_to_index(plan, loose)).result
    assert snapshot(base) == before
    assert "nearly full" in run("rm", by_file("deploy_day.md")["id"]).err


def test_neither_an_edit_nor_an_undo_makes_the_plugin_hang(base, shop):
    ok("rm", by_file("checkout_dashboard.md")["id"])
    append(shop / "MEMORY.md", "# " + "x" * 24_650 + "\n")
    before = snapshot(base)
    for ran in (run("undo"), run("edit", by_file("deploy_day.md")["id"], "--description", "d" * 150)):
        assert ran.code == 1 and "hangs" in ran.err
    assert snapshot(base) == before
    ok("edit", by_file("deploy_day.md")["id"], "--description", "Shorter")
    ok("undo")
    assert snapshot(base) == before


def test_a_memory_comes_back_under_a_new_name_when_its_own_is_taken(shop):
    old = by_file("deploy_day.md")
    ok("rm", old["id"])
    add("Deploy day", "Mondays.", *STORE)
    assert ok("restore", old["id"])[0]["id"] == old["id"]
    seen = plugin_sees(shop)
    assert seen["Deploy day"]["body"] == "Mondays." and "Thursdays" in seen["Deploy day 2"]["body"]


def test_crlf_is_kept_and_a_byte_order_mark_is_flagged_then_removed(shop):
    path = shop / "deploy_day.md"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    memory = by_file("deploy_day.md")
    assert memory["name"] == "Deploy day" and "byte order mark" in memory["problem"]
    assert ok("edit", memory["id"], "--tag", "x", "--body-file", "-", stdin="One.\nTwo.")["problem"] is None
    assert path.read_bytes().count(b"\n") == path.read_bytes().count(b"\r\n")
    assert plugin_sees(shop)["Deploy day"]["tags"] == ["x"]


@pytest.mark.parametrize(
    ("file", "text", "problem"),
    [
        ("a.md", "name: a\nmetadata:\n  type: user\ntags: [x]", "cannot read its header"),
        ("a.md", "name: a\ntype: user\ntags:\n  - x", "first line"),
        (".b.md", "name: a\ntype: user\ntags: ['x']", "looks for it in a.md"),
    ],
)
def test_a_file_that_the_plugin_misreads_is_shown_whole_and_flagged(shop, file, text, problem):
    (shop / file).write_text(f"---\n{text}\n---\nText.\n")
    memory = by_file(file)
    assert (memory["type"], memory["tags"]) == ("user", ["x"]) and problem in memory["problem"]


def test_a_legacy_entry_is_recovered_into_its_project(base, shop):
    before, entry = snapshot(base), by_file("project_shop.json.bak")
    assert "Restore it" in run("rm", entry["id"]).err
    assert ok("restore", entry["id"])[0]["id"] == entry["id"]
    seen = plugin_sees(shop)["Prices are stored as integer cents."]
    assert (seen["type"], seen["tags"], seen["created"]) == ("project", ["money"], "2026-03-02T10:00:00.000Z")
    assert ok("list", "--status", "legacy") == [] and ok("show", entry["id"])["status"] == "active"
    ok("undo")
    assert snapshot(base) == before and by_file("project_shop.json.bak") == entry


@pytest.mark.parametrize("indent", [2, None])
def test_entries_of_an_unknown_project_go_to_the_user_scope_one_by_one(base, indent):
    contents = ["[a] b [c]", "日本語\n\nMore.", "Same", "Same", "word " * 90 + "end"]
    path = base / "project_gone.json"
    legacy_file(path, *({"content": content, "tags": ["a,b", 1]} for content in contents), indent=indent)
    entries = [memory for memory in ok("list", "--status", "legacy") if memory["project"] == "gone"]
    for left, entry in enumerate(entries, 1):
        assert "user scope" in run("restore", entry["id"]).err
        assert len(json.loads(path.read_text())["memories"]) == len(contents) - left
    recovered = [memory for name, memory in plugin_sees(base / "user/memory").items() if name.startswith("gone:")]
    assert sorted(memory["body"] for memory in recovered) == sorted(contents)
    assert all(memory["tags"] == ["a", "b", "1"] for memory in recovered)


def test_only_entries_that_were_not_migrated_are_legacy(base, shop):
    entries = [{"content": "mine", "scope": "user", "type": "preference"}, {"content": "theirs"}]
    hashed = f"project_{shop.parent.name}.json"
    for name in ("user_me.json.bak", "old.json.bak", hashed):
        legacy_file(base / name, *entries)
    (base / "project_shop.json.bak").write_text("{")
    (base / "settings.json").write_text("{}")
    found = {(Path(m["path"]).name, m["title"], m["type"], m["project"]) for m in ok("list", "--status", "legacy")}
    assert found == {
        ("old.json.bak", "theirs", "reference", "old"),
        (hashed, "theirs", "reference", os.getcwd()),
        (hashed, "mine", "user", None),
    }
    assert "not valid JSON" in by_file("project_shop.json.bak")["problem"]
