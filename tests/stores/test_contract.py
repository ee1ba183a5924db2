"""What every store must do. A new store passes these by adding a module to `homes/`."""

import os
import shutil
from importlib import import_module
from pathlib import Path

import pytest

from memtui.config import own_folders
from memtui.engine import Engine
from memtui.errors import Conflict
from memtui.memory import Fields
from memtui.registry import INSTRUCTION_STORES, MEMORY_STORES, STORES
from tests.support import add, ok, run

BODY = "- The first line holds a quokka.\n- The second line.\n- The third line holds a wombat."
AWKWARD = ['Rule: keep "it" #1, it\'s 100%', "営業時間 🥐 café x", "a [b] `c` \\d {e} *f* | ../g"]
CONFIGURED = "notes"  # the store of a [[folders]] table
adding = pytest.mark.parametrize("name", [*MEMORY_STORES, CONFIGURED])


@pytest.fixture(params=[*STORES, CONFIGURED])
def name(request):
    return request.param


@pytest.fixture
def store(name, home):
    prepared = import_module(f"tests.stores.homes.{name}").prepare(home)
    os.chdir(prepared.project)
    return prepared


@pytest.fixture
def new(name, store):
    def added(title, text, description="About it"):
        return add(title, text, "--store", name, description=description, kind=store.type)

    return (lambda title, text, description="": store.add(title, text)) if store.add else added


@pytest.fixture
def made(new):
    return new("Field notes", BODY)


def ids(*words):
    return {memory["id"] for memory in ok(*words)}


def project_of(store):
    return str(store.project) if store.scope == "project" else None


def body(memory):
    return ok("show", memory["id"])["body"]


def test_listing_and_reading_write_nothing(name, store):
    before = store.contents()
    memories = ok("list", "--store", name, "--status", "all")
    assert len({memory["id"] for memory in memories}) == len(memories) > 1
    assert all(memory["title"] and ok("show", memory["id"])["store"] == name for memory in memories)
    assert project_of(store) in {memory["project"] for memory in memories}
    assert {memory["project"] for memory in memories if memory["scope"] == "user"} <= {None}
    assert store.contents() == before


def test_a_new_memory_is_listed_and_found(name, store, made):
    assert made["project"] == project_of(store)
    assert made["id"] in ids("list", "--store", name, "--project", store.project)
    assert ids("search", "quokka") == {made["id"]}
    assert BODY in body(made)


@adding
def test_a_dry_run_writes_nothing(name, store):
    before = store.contents()
    ran = run(
        "add", "--store", name, "--name", "N", "--description", "D", "--type", store.type, "--dry-run", stdin=BODY
    )
    assert ran.code == 0 and "quokka" in ran.out
    assert store.contents() == before and ok("log") == []


def test_an_edit_keeps_the_id(store, made):
    wanted = body(made).replace("quokka", "numbat")
    assert ok("edit", made["id"], "--body-file", "-", stdin=wanted)["id"] == made["id"]
    assert body(made) == wanted
    assert ids("search", "numbat") == {made["id"]} and not ids("search", "quokka")
    if store.has_header:
        ok("edit", made["id"], "--name", "Bush notes")
        assert ok("show", made["id"])["title"] == "Bush notes"


def test_trash_and_restore(name, made):
    text = body(made)
    ok("rm", made["id"])
    assert made["id"] not in ids("list", "--store", name) and made["id"] in ids("trash")
    ok("restore", made["id"])
    assert made["id"] in ids("list", "--store", name) and made["id"] not in ids("trash")
    assert body(made) == text


def test_undo_walks_back_to_the_start(store, new):
    states = [] if store.add else [store.contents()]
    made = new("Field notes", BODY)
    for words in (["edit", made["id"], "--body-file", "-"], ["pin", made["id"]], ["rm", made["id"]]):
        states.append(store.contents())
        ok(*words, stdin="- Rewritten.")
    for state in reversed(states):
        ok("undo")
        assert store.contents() == state


def test_every_changeable_memory_can_be_trashed_and_brought_back(name, store):
    engine, before = Engine(), store.contents()
    engine.refresh()
    memories = [m for m in ok("list", "--store", name) if not engine.find(m["id"]).readonly]
    texts = [body(memory) for memory in memories]
    ok("rm", *(memory["id"] for memory in memories))
    assert not ids("list", "--store", name) & {memory["id"] for memory in memories}
    ok("restore", *(memory["id"] for memory in memories))
    assert [body(memory) for memory in memories] == texts
    ok("undo"), ok("undo")
    assert store.contents() == before


def test_an_archived_memory_is_found_but_not_served(name, new, made):
    other, text = new("Other notes", "- Another fact."), body(made)
    ok("pin", made["id"])
    ok("link", made["id"], "supports", other["id"])
    assert ("quokka" in run("context", "--query", "quokka wombat").out) != (name in INSTRUCTION_STORES)
    (archived,) = ok("archive", made["id"])
    shown = ok("show", made["id"])
    assert (archived["id"], archived["status"], archived["path"]) == (made["id"], "archived", shown["path"])
    assert (shown["body"], shown["title"], shown["project"]) == (text, made["title"], made["project"])
    assert shown["pinned"] and [link["id"] for link in shown["links"]] == [other["id"]]
    assert b"quokka" in Path(shown["path"]).read_bytes()
    assert made["id"] in ids("list", "--store", name, "--status", "archived") - ids("list") - ids("trash")
    assert ids("search", "quokka is:archived") == ids("search", "quokka", "--status", "archived") == {made["id"]}
    assert not ids("search", "quokka") and not ids("search", "quokka -is:archived", "--status", "all")
    for query in ("quokka wombat", "quokka wombat is:archived"):
        assert "quokka" not in run("context", "--query", query).out
    assert "Nothing to change" in run("archive", made["id"]).out

    shutil.rmtree(own_folders().cache)
    assert [memory["status"] for memory in ok("restore", made["id"])] == ["active"]
    assert ids("search", "quokka") == {made["id"]} and ok("show", made["id"])["pinned"] and body(made) == text


def test_every_changeable_memory_can_be_archived_and_brought_back(name, store):
    engine, before = Engine(), store.contents()
    engine.refresh()
    memories = [m for m in map(engine.find, sorted(ids("list", "--store", name))) if not m.readonly]
    chosen = [memory.id for memory in memories if memory.kind != "index"]
    ok("activity")
    ok("archive", *chosen)
    archived = store.contents()
    assert set(chosen) <= ids("list", "--store", name, "--status", "archived") - ids("list")
    assert ok("activity") == [] and not ids("trash") & set(chosen)
    ok("restore", *chosen)
    assert [body({"id": memory.id}) for memory in memories] == [memory.body for memory in memories]
    if name not in ("harnmem", "opencode2"):  # their own archives record when a memory came back
        assert without_mtimes(store.contents()) == without_mtimes(before)
    ok("undo")
    assert store.contents() == archived
    ok("undo")
    assert store.contents() == before and set(chosen) <= ids("list", "--store", name)


def without_mtimes(contents):
    return {path: state and state[:2] for path, state in contents.items()}


def test_an_archived_memory_can_be_trashed_and_brought_back(made):
    ok("archive", made["id"])
    ok("rm", made["id"])
    assert made["id"] in ids("trash") - ids("list", "--status", "all")
    if ok("restore", made["id"])[0]["status"] == "archived":
        ok("restore", made["id"])
    assert ids("search", "quokka") == {made["id"]}


@pytest.mark.parametrize("whole", [True, False])
def test_a_purge_reaches_the_archive(name, home, new, whole):
    made = new("Field notes", BODY, "Where the quokka lives")
    ok("activity")
    ok("archive", made["id"])
    ok("purge", "--yes", made["id"] if whole else "--secret", stdin="quokka")
    assert [path for path in home.rglob("*") if path.is_file() and b"quokka" in path.read_bytes()] == []
    assert (made["id"] in ids("list", "--store", name, "--status", "archived")) != whole


def test_pins_and_links(new, made):
    other = new("Other notes", "- Another fact.")
    ok("pin", made["id"])
    ok("link", made["id"], "supports", other["id"])
    assert ok("show", made["id"])["pinned"]
    assert made["id"] in [link["id"] for link in ok("show", other["id"])["links"]]
    ok("unpin", made["id"])
    ok("unlink", made["id"], "supports", other["id"])
    assert not ok("show", made["id"])["pinned"] and ok("show", other["id"])["links"] == []


def test_an_outside_change_shows_at_once(store, made):
    store.outside_edit(made, "quokka", "numbat")
    assert ids("search", "numbat") == {made["id"]} and not ids("search", "quokka")


def test_an_outside_change_is_merged_or_reported_and_never_lost(store, made):
    engine = Engine()
    engine.refresh()
    seen = engine.find(made["id"])

    def edit(old, new):
        engine.change("Edit", lambda plan: engine.editor.edit(plan, seen, Fields(body=seen.body.replace(old, new))))

    store.outside_edit(made, "wombat", "dingo")
    with pytest.raises(Conflict):
        edit("wombat", "emu")
    edit("quokka", "numbat")
    assert "numbat" in body(made) and "dingo" in body(made)
    store.outside_edit(made, "numbat", "bilby")
    assert run("undo").code == 3
    assert "bilby" in body(made)


@pytest.mark.parametrize("text", AWKWARD)
@adding
def test_awkward_text_stays_text(name, store, text):
    count, content = len(ok("list")), f"- {text}\n- key: value #2\n\n- ---\n- 終わり"
    made = add(text, content, "--store", name, description=text, kind=store.type)
    shown = ok("show", made["id"])
    assert content in shown["body"] and len(ok("list")) == count + 1
    if store.has_header:
        assert (shown["title"], shown["description"]) == (text, text)


@adding
def test_a_newline_in_a_field_is_kept_or_refused(name, store):
    before, text = store.contents(), "one\n---\ntype: user\n### 10:00"
    ran = run("add", "--store", name, "--name", "Lines", "--description", text, "--type", store.type, stdin=BODY)
    if ran.code:
        assert "line" in ran.err and store.contents() == before
    else:
        (found,) = ok("search", "quokka")
        assert found["type"] != "user" and (found["description"] == text or not store.has_header)


@adding
def test_a_memory_moves_in_from_another_store(name, store):
    source = add("Travelling", BODY, "--scope", "user", "--tag", "trip")
    moved = ok("move", source["id"], "--to-store", name, "--to-scope", store.scope)
    assert (moved["store"], moved["project"]) == (name, project_of(store))
    assert BODY in body(moved) and ids("search", "quokka") == {moved["id"]}
    ok("undo")
    assert ids("search", "quokka") == {source["id"]}
