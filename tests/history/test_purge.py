"""After a purge, no file under the home folder holds the text: not raw, compressed, encoded or in a word index."""

import base64
import json
import os
import random
import re
import shutil
import sqlite3
import subprocess
import zlib
from contextlib import closing, suppress
from pathlib import Path

import pytest

from memtui.changes.history.versions import zstd
from memtui.engine import Engine
from memtui.llm.cache import AnswerCache
from memtui.search.catalog import digest
from memtui.storage.cache import Cache
from memtui.storage.records import Records
from memtui.testing import add, ok, run, snapshot
from tests.history.test_history import delete_outside, trashed, unlist
from tests.stores.homes.opencode2 import DATABASE, prepare, sql
from tests.stores.test_contract import adding
from tests.support import MEMTUI, append, by_file, write_memory

SECRET = "Zq7xvKw93hTplm"
BODY = f"- The first line is harmless.\n- The login is {SECRET} on staging.\n- The last line holds a wombat."


def layers(data):
    """The bytes, and all that can be unpacked from anywhere in them, free pages included."""
    yield data
    for start in re.finditer(rb"[\x18\x28\x38\x48\x58\x68\x78][\x01-\x1f\x5e\x9c\xda]", data):
        if int.from_bytes(start[0]) % 31 == 0:
            with suppress(zlib.error):
                yield zlib.decompressobj().decompress(data[start.start() : start.start() + 70_000])
    for start in re.finditer(rb"\x28\xb5\x2f\xfd", data):
        with suppress(zstd.ZstdError):
            yield zstd.ZstdDecompressor().decompress(data[start.start() : start.start() + 70_000])
    for word in re.findall(rb"[A-Za-z0-9+/]{40,}", data):
        yield from (base64.b64decode(word[shift:][: (len(word) - shift) // 4 * 4]) for shift in range(4))


def holders(home, *texts):
    """A word index keeps a word in small letters, and may leave out the start that it shares with another."""
    needles, found = [text[2:].lower().encode() for text in texts], set()
    for path in filter(Path.is_file, home.rglob("*")):
        parts = [bytes(path.relative_to(home)), path.read_bytes()]
        if path.suffix == ".sqlite":  # a long value lies on several pages
            with closing(sqlite3.connect(path)) as db:
                for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                    cells = (cell for row in db.execute(f'SELECT * FROM "{table}"') for cell in row)
                    parts += [cell if isinstance(cell, bytes) else str(cell).encode() for cell in cells if cell]
        unpacked = b"\0".join(layers(b"\0".join(parts).replace(bytes(4096), b""))).lower()
        if any(needle in unpacked for needle in needles):
            found.add(path.name)
    return found


def purge_secret(secret=SECRET):
    return ok("purge", "--secret", "--yes", stdin=secret + "\n")


@pytest.fixture
def made(store, new):
    """It has versions by us and by an agent, and has been in the trash."""
    made = new("Field notes", BODY)
    ok("edit", made["id"], "--body-file", "-", stdin=ok("show", made["id"])["body"].replace("harmless", "innocent"))
    store.outside_edit(made, "wombat", "bandicoot")
    ok("rm", made["id"])
    ok("restore", made["id"])
    ok("activity")
    return made


def test_a_secret_leaves_every_store_and_all_our_data(made, home):
    assert ok("search", SECRET)
    assert {"memtui.sqlite", "history.sqlite"} < holders(home, SECRET)
    assert purge_secret()["complete"]
    assert holders(home, SECRET) == set()
    assert "The login is PURGED on staging." in ok("show", made["id"])["body"]
    assert len(ok("history", made["id"])) >= 3
    assert ok("activity") == []
    assert [ok("undo")["summary"].split()[0] for _ in range(2)] == ["Restore", "Trash"]
    assert holders(home, SECRET) == set()


@pytest.mark.parametrize("where", ["store", "trash", "deleted by an agent"])
def test_a_memory_leaves_every_store_and_all_our_data(name, store, made, home, where):
    if where == "trash":
        ok("rm", made["id"])
    elif where != "store":
        delete_outside(name, made)
        ok("activity")
    assert ok("purge", made["id"], "--yes")["complete"]
    assert not holders(home, SECRET, "bandicoot", "wombat", "innocent", "Field notes", "field-notes", "field_notes")
    assert run("history", made["id"]).code == 1
    assert ok("activity") == []
    store.contents()


def test_a_secret_that_is_only_in_a_trash_goes_too(name, store, made, home):
    ok("rm", made["id"])
    purge_secret()
    assert holders(home, SECRET) == set()
    ok("restore", made["id"])
    assert "The login is PURGED" in ok("show", made["id"])["body"]


@adding
def test_a_secret_in_a_name_leaves_file_names_and_index_lines(name, store, home):
    made = add(f"Login {SECRET}", "Text.", "--store", name, kind=store.type, description=f'It is "{SECRET}": keep it')
    ok("edit", made["id"], "--body-file", "-", stdin="Other text.")
    purge_secret()
    assert holders(home, SECRET) == set()
    assert not [entry for entry in ok("list", "--status", "dead-link") if "purged" in entry["title"].lower()]
    ok("undo")
    store.contents()


def test_an_entry_of_a_shared_file_goes_and_its_neighbours_stay(folder, home):
    index = folder / "MEMORY.md"
    append(index, f"- The vault opens with {SECRET}\n")
    ok("activity")
    before = index.read_text().replace(f"- The vault opens with {SECRET}\n", "")
    add("delta")
    ok("purge", ok("search", "vault")[0]["id"], "--yes")
    assert holders(home, SECRET) == holders(home, "vault opens") == set()
    ok("undo")
    assert index.read_text() == before


def test_other_operations_can_still_be_undone(folder, home):
    before = snapshot(folder, mtimes=False)
    add("first")
    leaky = add("leaky", BODY, description="Where the key is kept")
    add("last")
    ok("rm", leaky["id"], by_file("beta.md")["id"])
    ok("purge", leaky["id"], "--yes")
    assert holders(home, "leaky") == holders(home, "Where the key") == set()
    assert len(ok("log")) == 3
    for _ in range(3):
        ok("undo")
    assert snapshot(folder, mtimes=False) == before


def test_a_memory_that_says_the_same_stays_whole_and_is_named(folder):
    leaky, twin, binned = (add(name, BODY) for name in ("leaky", "twin", "binned"))
    ok("rm", binned["id"])
    assert ok("purge", leaky["id"], "--yes")["also_in"] == [twin["path"], f"{binned['id']} binned (in the trash)"]
    ok("restore", binned["id"])
    assert ok("show", twin["id"])["body"] == ok("show", binned["id"])["body"] == BODY
    assert ok("activity") == []


def test_purging_a_trashed_memory_spares_the_one_that_took_its_name(folder, home):
    old = add("notes", BODY)
    ok("rm", old["id"])
    new = add("notes", "Something else entirely.")
    ok("purge", old["id"], "--yes")
    assert holders(home, SECRET) == set()
    assert "(notes.md)" in (folder / "MEMORY.md").read_text()
    assert [version["change"] for version in ok("history", new["id"])] == ["created"]


def test_an_index_line_that_an_agent_reworded_goes_from_old_versions(folder, home):
    unlist(folder, "beta")
    append(folder / "MEMORY.md", f"- [beta](beta.md) — use {SECRET}\n")
    ok("activity")
    os.remove(folder / "beta.md")
    ok("purge", trashed()["beta"], "--yes")
    assert holders(home, SECRET) == holders(home, "beta.md") == set()


@pytest.mark.parametrize("what", ["memory", "secret"])
def test_records_drafts_vectors_and_caches_are_cleaned_while_open(folder, home, what):
    made = add("leaky", BODY)
    engine = Engine()  # its connections stay open, as an app's do
    engine.refresh()
    memory, cache = engine.find(made["id"]), engine.folders.cache
    engine.state.keep(Records("provenance"), {memory.id: {"quote": f"my login is {SECRET}"}})
    engine.state.keep(Records("some-queue"), {"1": {"memories": [memory.id], "draft": [f"Log in with {SECRET}"]}})
    Path(engine.folders.data, f"draft-{memory.id}-x.md").write_text(BODY)
    AnswerCache(cache).put("question", BODY)
    vectors = Cache(cache, "vectors-1-m.sqlite", ["CREATE TABLE vectors (digest BLOB, data BLOB)"]).db
    kept = digest(engine.find(by_file("alpha.md")["id"]))
    vectors.executemany("INSERT INTO vectors VALUES (?, ?)", [(digest(memory), SECRET), (kept, "")])
    purge_secret() if what == "secret" else ok("purge", memory.id, "--yes")
    assert holders(home, SECRET) == set()
    assert vectors.execute("SELECT digest FROM vectors").fetchall() == [(kept,)]
    assert ok("search", "alpha")


def test_an_archived_entry_of_a_database_loses_the_secret(home):
    store = prepare(home)
    os.chdir(store.project)
    made = add(f"Login {SECRET}", BODY, "--store", "opencode2", kind="fact")
    ok("archive", made["id"])
    purge_secret()
    assert holders(home, SECRET) == set()
    assert ok("show", made["id"])["status"] == "archived"
    store.contents()


def test_a_database_that_we_may_not_write_stops_the_purge(home):
    store = prepare(home)
    os.chdir(store.project)
    made = add("In a file", BODY)
    add("In the database", BODY, "--store", "opencode2", kind="fact")
    sql(home / DATABASE, "UPDATE schema_state SET version = 11")
    ran = run("purge", "--secret", "--yes", stdin=SECRET)
    assert (ran.code, "cannot be changed" in ran.err) == (1, True)
    assert SECRET in Path(made["path"]).read_text()


def test_the_plugins_own_trash_is_purged(folder, home):
    deletion = home / ".claude/opencode-memory" / folder.parent.name / "trash/2026-01-01T00-00-00"
    path = write_memory(folder, "leaky", BODY, indexed=False)
    ok("activity")
    deletion.mkdir(parents=True)
    shutil.move(path, deletion)
    ok("activity")
    (item,) = ok("trash")
    ok("purge", item["id"], "--yes")
    assert holders(home, SECRET) == set()


@pytest.mark.parametrize(
    "secret",
    [
        "pa\"ss\\wo'rd-kx77vq9z",
        "пароль-секрет-42",
        "-----BEGIN KEY-----\n" + "QUJDREVGR0hJSktMTU5PUFFSU1RVVldY\n" * 2 + "-----END KEY-----",
    ],
)
def test_a_secret_goes_however_it_is_quoted(folder, home, secret):
    made = add("leaky", f"Use:\n{secret}\nthere", description="is: " + secret.replace("\n", " "))
    ok("rm", made["id"])
    ok("restore", made["id"])
    purge_secret(secret)
    word = max(re.findall(r"\w+", secret), key=len)
    assert not holders(home, word, json.dumps(word)[1:-1])
    assert ok("show", made["id"])["body"] == "Use:\nPURGED\nthere"


def test_transcripts_are_listed_and_left_alone(folder):
    made = add("leaky", BODY)
    transcript = folder.parent / "talk.jsonl"
    transcript.write_text(json.dumps({"type": "user", "message": {"content": f"it is {SECRET}"}}) + "\n")
    (folder.parent / "other.jsonl").write_text("{}\n")
    ran = run("purge", "--secret", "--dry-run", stdin=SECRET)
    assert str(transcript) in ran.out
    assert SECRET not in ran.out + ran.err
    assert ok("purge", made["id"], "--yes")["transcripts"] == [str(transcript)]
    assert SECRET in transcript.read_text()


def test_a_file_that_is_not_ours_to_change_is_named(folder):
    add("leaky", BODY)
    shutil.copy(folder / "leaky.md", folder / "leaky.md~")
    ran = run("purge", "--secret", "--yes", stdin=SECRET)
    assert (ran.code, "leaky.md~ still holds it" in ran.err) == (1, True)


@pytest.mark.parametrize(
    ("words", "stdin"),
    [
        (["--secret"], SECRET),
        (["--secret", "--yes"], "abc"),
        (["--secret", "--yes"], b"\xff" * 9),
        (["--secret", "--yes"], "projects"),
        (["--yes"], ""),
    ],
)
def test_a_careless_purge_is_refused(folder, words, stdin):
    add("leaky", BODY)
    before = snapshot(folder)
    assert run("purge", *words, stdin=stdin).code == 2
    assert snapshot(folder) == before


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "code"), [(b"\n", 1), (b"y\n", 0)])
def test_a_terminal_is_asked_and_no_is_the_default(folder, answer, code):
    keyboard, terminal = os.openpty()
    os.write(keyboard, answer)
    asked = subprocess.run([*MEMTUI, "purge", by_file("beta.md")["id"]], stdin=terminal, capture_output=True)
    os.close(keyboard)
    os.close(terminal)
    assert b"[y/N]" in asked.stderr
    assert asked.returncode == code
    assert (folder / "beta.md").exists() == bool(code)


def test_a_database_that_cannot_be_searched_is_named_and_left_alone(home):
    os.chdir(prepare(home).project)
    add("In a file", BODY)
    sql(home / DATABASE, "UPDATE schema_state SET version = 99")
    before = (home / DATABASE).read_bytes()
    ran = run("purge", "--secret", "--yes", stdin=SECRET)
    assert (ran.code, "could not be searched" in ran.err) == (1, True)
    assert (home / DATABASE).read_bytes() == before
    assert not holders(home, SECRET)


def test_after_any_past_a_purge_takes_one_memory_and_spares_the_rest(name, store, new, home):
    pick = random.Random(f"{name}0")
    words = dict.fromkeys(("aardvarks", "bandicoots", "capybaras"))
    for word in words:
        words[word] = new(f"About {word}", f"- All {word} dig 0 holes.", f"On {word}")["id"]
    binned, holes = set(), dict.fromkeys(words, 0)
    for step in range(1, 9):
        word, action = pick.choice(list(words)), pick.choice(["edit", "agent", "rm", "look"])
        old, new = f"{word} dig {holes[word]}", f"{word} dig {step}"
        if word in binned:
            binned.remove(word)
            ok("restore", words[word])
        elif action in ("edit", "agent"):
            memory, holes[word] = ok("show", words[word]), step
            if action == "agent":
                store.outside_edit(memory, old, new)
            else:
                ok("edit", words[word], "--body-file", "-", stdin=memory["body"].replace(old, new))
        elif action == "rm":
            binned.add(word)
            ok("rm", words[word])
        else:
            ok("activity")
    gone = pick.choice(list(words))
    ok("purge", words.pop(gone), "--yes")
    assert not holders(home, gone)
    for word, memory in words.items():
        if word in binned:
            ok("restore", memory)
        assert f"{word} dig {holes[word]}" in ok("show", memory)["body"]
        assert ok("history", memory)[-1]["change"] == ("found" if store.add else "created")


def test_a_memory_of_many_lines_is_purged_whole(home, folder):
    made = add("long", "\n".join(f"Line {number} is about a wombat." for number in range(400)))
    ok("edit", made["id"], "--description", "Still long")
    other = write_memory(folder, "other", "Line 77 is about a wombat. And more.")
    assert ok("purge", made["id"], "--yes")["also_in"] == [str(other)]
    assert holders(home, "Line 78 is about a wombat.") == set() and "Line 77" in other.read_text()
