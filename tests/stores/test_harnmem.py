"""HarnMem, judged by a port of its own header parser."""

import json
import os
import re
import shutil
import time
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtui.engine import Engine
from memtui.integrations.harnmem import identity, records
from memtui.memory import Fields, parse_time
from memtui.testing import add, ok, run, snapshot
from tests.stores.homes.harnmem import REMOTE, clone, contents, lay_out, prepare
from tests.support import by_file

STORE = ("--store", "harnmem")
SHOP = "shop-0814d70896"
OLD, NEW = "mem_01M5EYEH80H2X3P5E62F", "mem_01M9B4D960Q6D0KP43K4"  # PostgreSQL 14, then 16
CENTS, PRICES = "mem_01M5YAHKG0AW3GP3JQAG", "mem_01M9TQ2XQ0GPVRGZBFHV"
LOGIN, TYPED, FLAKY = "mem_01M754VMD03RMB8W6KCV", "mem_01M5C61HX0DAQ447ZHQ6", "mem_01M5MA3PG0QNA5AYCEYW"


def their_value(text):
    text = text.strip()
    if text in ("", "~"):
        return None
    if re.fullmatch(r"-?\d+(\.\d+)?", text, re.A):
        return float(text)
    if text[0] + text[-1] == "[]":  # split at commas outside quotes, knowing no escapes
        return [their_value(item) for item in re.findall(r"""(?:"[^"]*"?|'[^']*'?|[^,])+""", text[1:-1])]
    if text in ("true", "false", "null") or text[0] + text[-1] == '""':
        return json.loads(text)
    return text[1:-1] if text[0] + text[-1] == "''" else text


def engine_reads(text):
    """Fails on any line that HarnMem would not understand."""
    header, body = re.fullmatch(r"(?s)---\n(.*?)\n---(.*)", re.sub("\r\n?", "\n", text)).groups()
    found = {}
    for line in header.split("\n"):
        indent, key, rest = re.fullmatch("( *)([\\w.-]+):([^\u2028\u2029]*)", line, re.A).groups()
        (found[next(reversed(found))] if indent else found)[key] = their_value(rest) if rest else {}
    return found | {"body": body.strip()}


def record(name):
    (path,) = Path.home().glob(f".harnmem/memories/**/{name}.md")
    return engine_reads(path.read_bytes().decode())


def id_of(name):
    return records.memory_id(name)


def index(root):
    return (root / "memories/projects" / SHOP / "MEMORY.md").read_text("utf-8")


def change(action, *names):
    engine = Engine()
    engine.refresh()
    memories = [engine.find(id_of(name)) for name in names]
    return engine.change("Change", lambda plan: getattr(engine.editor, action)(plan, *memories))


@pytest.fixture
def root(home):
    os.chdir(prepare(home).project)
    return home / ".harnmem"


@pytest.mark.parametrize(
    ("key", "shard"),
    [
        (identity.remote_key(REMOTE), SHOP),
        (identity.remote_key("https://user@Git.Example.com:8443/acme/shop.git/"), SHOP),
        (identity.remote_key("git+ssh://git@git.example.com/acme/shop"), SHOP),
        ("path:/home/dev/work/shop", "shop-b86a276802"),
        ("path:/home/dev/work/atlas", "atlas-99a30b928c"),
        ("path:/home/dev/work/Café App", "cafe-app-2d47df2f4a"),
        ("path:/home/dev/work/地图", "p-934fc560f3"),
    ],
)
def test_shard_names(key, shard):
    assert identity.shard_name(key) == shard


def test_hotness(root):
    example = records.Record("---\nimportance: 8\nconfidence: 0.9\npinned: true\n---\n")
    assert round(example.hotness(used=7, idle_hours=48), 5) == 0.81692
    idle = (parse_time("2027-01-01") - 1798455600) / 3600
    assert round(records.Record(Path(by_file(f"{NEW}.md")["path"]).read_text()).hotness(3, idle), 4) == 0.5908
    details = ok("show", id_of(NEW))["details"]
    assert details["importance"] == "6 of 10"
    assert details["hotness"] == "0.63 on 2026-12-28, cooling to 0.53 while unused"
    (root / "state/usage.json").write_text(json.dumps({NEW: {"lastUsed": 1798761600000, "usedCount": 20}}))
    assert ok("show", id_of(NEW))["details"]["hotness"].startswith("0.68 on 2027-01-01")


def test_the_fixture_is_read_as_harnmem_reads_it(home):
    before = snapshot(lay_out(home))
    memories = [memory for memory in ok("list", "--status", "all") if "digests" not in Path(memory["path"]).parts]
    assert Counter(memory["status"] for memory in memories) == {"active": 9, "superseded": 1, "archived": 1}
    assert Counter(m["project"] for m in memories) == {None: 3, "/home/dev/work/shop": 5, "/home/dev/work/atlas": 3}
    for memory in memories:
        shown, theirs = ok("show", memory["id"]), record(Path(memory["path"]).stem)
        assert all(shown[key] == theirs[key] for key in ("title", "description", "type", "tags", "pinned", "body"))
        assert parse_time(shown["modified"]) * 1000 == theirs["updated"] and not shown["problem"]
    assert [(m["title"], m["project"], m["trashed"][:10]) for m in ok("trash")] == [
        ("Demo on Friday", "/home/dev/work/atlas", "2026-11-09")
    ]
    engine = Engine()
    assert engine.find(by_file("state.md")["id"]).kind == "digest"
    assert [m["id"] for m in memories if engine.find(m["id"]).sensitive] == [id_of(LOGIN)]
    assert {link["id"] for link in ok("show", id_of(NEW))["links"]} == {id_of(OLD), by_file("state.md")["id"]}
    assert snapshot(home / ".harnmem") == before


def test_a_shard_finds_its_clone_by_the_remote(home, monkeypatch):
    monkeypatch.setenv("HARNMEM_HOME", "~/elsewhere")
    lay_out(home).rename(home / "elsewhere")
    first, second = clone(home / "a", "https://git.example.com/acme/shop"), clone(home / "b")
    ok("list", "--project", first)
    assert ok("show", id_of(CENTS))["project"] == str(first)
    made = add("Here too", "Text.", *STORE, "--project", second)
    assert Path(made["path"]).parent.name == SHOP
    assert {made["id"], id_of(CENTS)} <= {memory["id"] for memory in ok("list", "--project", second)}


def test_a_new_record_goes_to_the_shard_that_harnmem_uses(home):
    assert Engine().stores["harnmem"].collections([str(home)]) == []
    lay_out(home)
    (plain := home / "Café App").mkdir()
    shards = {"/home/dev/work/shop": SHOP, plain: identity.shard_name(identity.path_key(str(plain)))}
    for project, shard in shards.items():
        made = add("New", "Text.", *STORE, "--project", project)
        assert Path(made["path"]).parent.name == record(Path(made["path"]).stem)["project"] == shard
        assert ok("show", made["id"])["project"] == str(project)


def test_a_new_record_has_harnmems_keys_and_defaults(root):
    name = Path(add("10", "Text.", *STORE, "--scope", "user", "--tag", "a, b", kind="user")["path"]).stem
    made = record(name)
    assert re.fullmatch("mem_[0-9A-HJKMNP-TV-Z]{20}", name) and made["id"] == name
    assert list(made) == [key for key in record(TYPED) if key not in ("category", "last_used")]
    assert [made[key] for key in ("title", "tags", "importance", "confidence")] == ["10", ["a, b"], 8, 0.9]
    assert abs(made["created"] - time.time() * 1000) < 60_000 and made["source"]["harness"] == "memtui"
    assert sum(records.BASE32.index(digit) * 32**n for n, digit in enumerate(name[13:3:-1])) == made["created"]
    assert f"-->\n- [user] [10]({name}.md) 📌 — About it\n" in (root / "memories/user/MEMORY.md").read_text("utf-8")


TEXT = st.one_of(
    st.text(), st.text("\"'\\,[]{}#:~&*-. 09a\n\u2028"), st.sampled_from(["true", "null", "~", "089", "f(a, &b, *b)"])
)


@given(TEXT, TEXT, st.lists(TEXT, max_size=3))
def test_any_text_is_read_back_by_both(title, description, tags):
    title, description, *tags = (
        text.replace("\r", "").strip()[:90].strip() or "x" for text in (title, description, *tags)
    )
    _, text = records.new(Fields(title, description, "user", tuple(tags), "Text."), {"scope": "user"}, 65_536)
    for found in (engine_reads(text), records.read(text, 0, {}) | {"tags": list(records.Record(text).items("tags"))}):
        assert (found["title"], found["description"], found["tags"]) == (title, description, tags)


def test_an_edit_changes_only_its_lines(root):
    path = Path(by_file(f"{PRICES}.md")["path"])
    path.write_text(path.read_text().replace("evidence:", "mine: 1\nevidence:"))
    before, listed = path.read_text().splitlines(), index(root)
    ok("edit", id_of(PRICES), "--description", f"See [it]({CENTS}.md)")
    changed = [new.split(":")[0] for old, new in zip(before, path.read_text().splitlines(), strict=True) if old != new]
    assert changed == ["description", "updated"]
    ok("unpin", id_of(CENTS))
    assert record(CENTS)["pinned"] is False and record(CENTS)["updated"] == record(CENTS)["created"]
    assert index(root) == listed.replace(" 📌", "").replace(before[8].partition(": ")[2], f"See [it]({CENTS}.md)")


def test_every_change_and_its_undo_move_the_counters_and_drop_the_index(root):
    before, log = contents(root), (root / "state/audit.jsonl").read_text()
    for number, words in enumerate((["pin", id_of(NEW)], ["undo"], ["rm", id_of(NEW)], ["undo"]), 1):
        (root / "index" / f"{SHOP}.json").write_text("{}")
        assert "restart" in run(*words).err
        shards = {"user": 3, SHOP: 6 + number, "atlas-99a30b928c": 6}
        assert json.loads((root / "state/seq.json").read_text()) == {"seq": 15 + number, "shards": shards}
        assert sorted(path.stem for path in (root / "index").iterdir()) == ["atlas-99a30b928c", "user"]
    added = map(json.loads, (root / "state/audit.jsonl").read_text().removeprefix(log).splitlines())
    assert [(line["seq"], line["kind"], line["id"], line["harness"]) for line in added] == [
        (seq, kind, NEW, "memtui") for seq, kind in enumerate(("update", "update", "forget", "restore"), 16)
    ]
    assert contents(root) == before


def test_a_change_to_another_store_leaves_harnmem_alone(root):
    before = snapshot(root)
    add("Elsewhere")
    assert snapshot(root) == before


def test_the_native_trash(root):
    path = Path(by_file(f"{NEW}.md")["path"])
    data = path.read_bytes()
    assert "state.md cites this record" in run("rm", id_of(NEW)).err
    assert next((root / "trash").glob(f"{'[0-9]' * 8}-{NEW}.md")).read_bytes() == data and NEW not in index(root)
    ok("restore", *(memory["id"] for memory in ok("trash")))
    assert path.read_bytes() == data and NEW in index(root) and not any((root / "trash").iterdir())
    assert record("mem_01M665QY20GWY2P6ZX1P")["project"] == "atlas-99a30b928c"


def test_a_header_never_sends_a_record_to_the_wrong_place(root):
    path = Path(by_file(f"{CENTS}.md")["path"])
    path.write_text(path.read_text().replace(SHOP, "../../out"))
    shutil.copy(path, root / "trash/20260101-mem_X.md")
    assert "names no project" in run("restore", id_of("mem_X")).err
    ok("rm", id_of(CENTS))
    assert ok("restore", id_of(CENTS))[0]["path"] == str(path)


def test_supersede_archive_and_restore(root):
    before = contents(root)
    assert change("retire", PRICES, CENTS).result and ok("archive", id_of(LOGIN))
    old = record(PRICES)
    assert (old["status"], old["superseded_by"], old["valid_to"]) == ("superseded", CENTS, old["updated"])
    assert record(CENTS)["supersedes"] == [PRICES] and record(LOGIN)["status"] == "archived"
    assert PRICES in index(root) and LOGIN not in index(root)
    ok("restore", id_of(PRICES), id_of(LOGIN), id_of(FLAKY))
    for name in (PRICES, LOGIN, FLAKY):
        assert [record(name)[key] for key in ("status", "superseded_by", "valid_to")] == ["active", None, None]
    assert record(CENTS)["supersedes"] == [] and LOGIN in index(root)
    ok("undo"), ok("undo"), ok("undo")
    assert contents(root) == before


def test_a_merge_hands_over_weight_and_references(root):
    change("trash", CENTS, NEW)
    kept = record(NEW)
    assert [kept[key] for key in ("importance", "confidence", "evidence")] == [9, 0.95, 2]
    assert len(kept["provenance"]) == 2 and record(PRICES)["links"] == [NEW]
    change("trash", NEW, LOGIN)
    assert record(OLD)["superseded_by"] == LOGIN and record(LOGIN)["supersedes"] == [OLD]
    change("trash", LOGIN, PRICES)
    assert record(PRICES)["sensitive"] is True and record(PRICES)["links"] == []


def test_native_links(root):
    ok("link", id_of(NEW), "about", id_of(CENTS))
    ok("link", id_of(CENTS), "supersedes", id_of(PRICES))
    assert record(NEW)["links"] == [CENTS] and record(PRICES)["status"] == "superseded"
    assert "each other" in run("link", id_of(PRICES), "supersedes", id_of(CENTS)).err
    ok("unlink", id_of(NEW), "about", id_of(CENTS))
    ok("unlink", id_of(CENTS), "supersedes", id_of(PRICES))
    assert record(NEW)["links"] == record(CENTS)["supersedes"] == [] and record(PRICES)["status"] == "active"


def test_a_digest_can_be_corrected_and_is_as_sensitive_as_its_sources(root):
    digest = by_file("state.md")
    ok("edit", digest["id"], "--body-file", "-", stdin="# State\n\nNow 17.")
    assert engine_reads(Path(digest["path"]).read_text())["body"] == "# State\n\nNow 17."
    assert not Engine().find(digest["id"]).sensitive
    path = Path(by_file(f"{NEW}.md")["path"])
    path.write_text(path.read_text().replace("sensitive: false", "sensitive: true"))
    for words in (["list"], ["rm", id_of(NEW)]):
        ok(*words), ok("list")
        assert Engine().find(digest["id"]).sensitive


@pytest.mark.parametrize(
    ("words", "body", "reason"),
    [
        (["--name", "🥐" * 101], "Text.", "200"),
        (["--description", "d" * 401], "Text.", "400"),
        ([], "é" * 32_769, "65,536"),
        ([], "", "needs a body"),
    ],
    ids=["title", "description", "long body", "no body"],
)
def test_what_harnmem_would_cut_or_reject_is_refused(root, words, body, reason):
    before = snapshot(root)
    new = ["add", *STORE, "--name", "N", "--description", "D", "--type", "user"]
    for command in (new, ["edit", id_of(NEW), "--body-file", "-"]):
        ran = run(*command, *words, stdin=body)
        assert ran.code == 2 and reason in ran.err
    assert snapshot(root) == before


def test_a_newer_store_is_read_only(root):
    ok("pin", id_of(NEW))
    count = len(ok("list"))
    (root / "VERSION").write_text("2\n")
    before = snapshot(root)
    assert "Read-only" in run("show", id_of(NEW)).out and len(ok("list")) == count
    new = ["add", *STORE, "--name", "N", "--description", "D", "--type", "user"]
    for words in (new, ["rm", id_of(NEW)], ["restore", id_of(OLD)], ["restore", ok("trash")[0]["id"]], ["undo"]):
        ran = run(*words, stdin="Text.")
        assert ran.code == 1 and "version '2'" in ran.err
    assert snapshot(root) == before


def test_a_newer_record_is_read_only_and_a_broken_one_is_one_row(root):
    path = Path(by_file(f"{NEW}.md")["path"])
    path.write_text(path.read_text().replace("schema: 1", "schema: 2"))
    path.with_name("mem_BROKEN.md").write_text("---\n", "utf-16")
    for name in ("projects.json", "state/usage.json", "state/seq.json"):
        (root / name).write_text("[1,")
    assert "schema '2'" in run("edit", id_of(NEW), "--name", "X").err
    assert [Path(memory["path"]).stem for memory in ok("list") if memory["problem"]] == ["mem_BROKEN"]
    assert ok("edit", id_of(CENTS), "--name", "Still works")["project"] == os.getcwd()


def test_crlf_is_kept_and_a_byte_order_mark_is_flagged_then_removed(root):
    path = Path(by_file(f"{CENTS}.md")["path"])
    for file in (path, path.with_name("MEMORY.md")):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert "byte order mark" in ok("show", id_of(CENTS))["problem"]
    assert ok("edit", id_of(CENTS), "--name", "Cents", "--body-file", "-", stdin="One.\nTwo.")["problem"] is None
    assert (record(CENTS)["title"], record(CENTS)["body"]) == ("Cents", "One.\nTwo.") and "[Cents]" in index(root)
    for file in (path, path.with_name("MEMORY.md")):
        assert file.read_bytes().count(b"\n") == file.read_bytes().count(b"\r\n")


@pytest.mark.parametrize(
    "lines", ["tags:\n- money", "tags: [money]\ncategory: >\n  x", "tags: [money]\ncreated: 2026-01-01"]
)
def test_yaml_that_harnmem_misreads_is_shown_and_flagged(root, lines):
    path = Path(by_file(f"{CENTS}.md")["path"])
    path.write_text(path.read_text().replace("tags: [money]", lines))
    shown = ok("show", id_of(CENTS))
    assert shown["tags"] == ["money"] and "misreads" in shown["problem"]
