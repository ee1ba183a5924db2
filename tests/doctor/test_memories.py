"""What can be wrong with one memory."""

import json
import os
import time
from importlib import import_module

import pytest

from memtui.engine import Engine
from memtui.registry import INSTRUCTION_STORES, MEMORY_STORES
from memtui.storage.records import Records
from memtui.testing import ok, run, snapshot
from tests.doctor.support import accept, codes, findings, local_folder, only, repository, write_local
from tests.secrets.test_secrets import KEYS, LABELLED
from tests.support import append, by_file, claude_folder, write_memory

SECRETS = [*KEYS, *(sentence.format(value) for sentence, value in LABELLED)]


def test_a_healthy_store_has_no_findings_and_is_not_written_to(home):
    folder = claude_folder(home)
    repository(home / "work/shop", "apps/web/src/cart.ts", "src/main.py")
    (home / "work/shop/CLAUDE.md").write_text("- Run the tests before committing.\n- Never push to main.\n")
    write_memory(folder, "budget", "The token budget is 4000 since 3f786850e387550fdab836ed7e6dc881de23001b.")
    write_memory(folder, "later", "See [[budget]] and [[a-memory-still-to-come]].", "Run the linter before committing")
    write_memory(folder, "paths", "The cart is `src/cart.ts`, not `src/*.js`.\nAlso src/cart.ts and lib/other/x.py.")
    write_memory(folder, "history", "We deleted `src/legacy.py`.\nIt builds `src/dist/app.js`.", "Rule: push tags")
    (folder / ".consolidate-lock").write_text("999999999")
    before = snapshot(home / ".claude")
    assert run("doctor") == (0, "", "No findings.\n") and findings("--fix") == []
    assert snapshot(home / ".claude") == before


def test_a_secret_is_reported_and_never_printed(home):
    folder, key = claude_folder(home), KEYS[0]
    write_memory(folder, "deploy", f"Deploy with {key} today.", "The login is admin / hunter2", indexed=False)
    append(folder / "MEMORY.md", f"- [deploy](deploy.md) — the login is admin / hunter2\n- [Gone](gone.md) — {key}\n")
    assert codes() == ["secret", "secret", "dead-link"]
    asked = next(f["id"] for f in findings() if f["memory"] == by_file("deploy.md")["id"])
    for words in (["doctor"], ["doctor", "--json"], ["loads"], ["doctor", "--fix", "--accept", asked, "--dry-run"]):
        ran = run(*words)
        assert key not in ran.out + ran.err and "hunter2" not in ran.out + ran.err
    assert codes("--fix") == ["secret"] and codes("--accept", asked) == []
    assert not any(b"hunter2" in path.read_bytes() or key.encode() in path.read_bytes() for path in folder.iterdir())


def test_a_secret_added_to_a_text_that_was_clean_is_found(home):
    folder = claude_folder(home)
    write_memory(folder, "note")
    assert codes() == []
    (folder / "MEMORY.md").write_text("- [note](note.md) — the password is hunter2\n")
    assert codes() == ["secret"]


def test_the_doctor_finds_every_secret_that_redaction_does(home):
    folder = claude_folder(home)
    for number, text in enumerate(SECRETS):
        write_memory(folder, f"note{number}", f"字😀İ\n\n{text}\n\nplain words")
    assert codes().count("secret") == len(SECRETS)


def test_files_that_are_not_utf8_or_cannot_be_read(home):
    folder = claude_folder(home)
    write_memory(folder, "fine", "A real \ufffd is only a character.")
    for name, data in (
        ("latin", b"Caf\xe9"),
        ("wide", "Hello".encode("utf-16")),
        ("bomb", b"---\na: &x 1\nb: *x\n---\n"),
    ):
        write_memory(folder, name).write_bytes(data)
    found = {os.path.basename(finding["path"]): finding["code"] for finding in findings("--fix")}
    assert found == {"latin.md": "not-utf8", "wide.md": "not-utf8", "bomb.md": "unreadable"}
    assert "UTF-8" in run("doctor", "--accept", findings()[-1]["id"]).err


def test_headers_that_their_tool_misreads_are_repaired(home):
    folder = claude_folder(home)
    hashed = write_memory(folder, "fix", description="Fixed in PR #762 for good")
    write_memory(folder, "open").write_text("---\nname: open\ndescription: Never closed\n\nBody.\n")
    local = local_folder(home, home / "work/shop")
    write_local(local, "marked")
    (local / "marked.md").write_bytes(b"\xef\xbb\xbf" + (local / "marked.md").read_bytes())
    write_memory(local, "nested")
    write_memory(local, "bare").write_text("No header at all.\n")
    said, mtime = [(m["name"], m["description"]) for m in ok("list", "--sort", "title")], hashed.stat().st_mtime_ns
    assert codes() == ["misread-header"] * 5
    assert [(os.path.basename(f["path"]), f["fix"]) for f in findings("--fix")] == [("bare.md", None)]
    assert 'description: "Fixed in PR #762 for good"' in hashed.read_text() and hashed.stat().st_mtime_ns == mtime
    assert [(m["name"], m["description"]) for m in ok("list", "--sort", "title")] == said


def test_no_safe_fix_changes_what_a_quirky_file_says(home):
    claude_folder(home, fixture="quirks")

    def said():
        shown = (ok("show", m["id"]) for m in ok("list") if "MEMORY" not in m["path"])
        return {m["path"]: (m["name"], m["description"], m["type"], m["body"]) for m in shown}

    before = said()
    assert not any(finding["safe"] for finding in findings("--fix")) and said() == before


def test_links_to_a_trashed_or_misspelt_memory(home):
    folder = claude_folder(home)
    write_memory(folder, "deploy-checklist")
    write_memory(folder, "old-notes", "Something else.")
    source = write_memory(folder, "source", "See [[deploy-cheklist]] and [[old-notes]].")
    assert accept("broken-link") == []
    ok("rm", by_file("old-notes.md")["id"])
    assert "trash" in only("broken-link")["message"] and accept("broken-link") == []
    assert "See [[deploy-checklist]] and old-notes." in source.read_text()


def test_only_a_lock_whose_holder_has_gone_is_stale(home):
    folder = claude_folder(home)
    (lock := home / ".claude/opencode-memory" / folder.parent.name / "maintenance.lock").parent.mkdir(parents=True)
    lock.write_text(json.dumps({"pid": os.getpid(), "heartbeatAt": time.time() * 1000}))
    assert codes() == []
    lock.write_text(json.dumps({"pid": os.getpid(), "heartbeatAt": 0}))
    assert codes() == ["stale-lock"] and codes("--fix") == [] and not lock.exists()


def test_a_trashed_fact_that_is_written_again_is_flagged(home):
    folder = claude_folder(home)
    fact = "The staging database listens on port 5432."
    write_memory(folder, "staging-db", fact, "Staging database port")
    ok("rm", by_file("staging-db.md")["id"])
    later = (time.time() + 5,) * 2
    os.utime(write_memory(folder, "corrected", fact.replace("5432", "6543"), "Staging database port"), later)
    assert codes() == []
    os.utime(
        write_memory(folder, "db", "Staging's database listens on port 5432.", "Port of the staging database"), later
    )
    assert only("came-back")["memory"] == by_file("db.md")["id"]
    assert codes("--fix") == ["came-back"] and accept("came-back") == []


def test_what_was_merged_or_moved_has_not_come_back(home):
    folder = claude_folder(home)
    for name in ("one", "two"):
        write_memory(folder, name, "Deploys go out on Tuesday mornings.", "Deploy day")
    ok("dream")
    (kept,) = ok("list")
    os.utime(ok("move", kept["id"], "--to-store", "localmemory")["path"], (time.time() + 5,) * 2)
    assert codes() == []


def test_a_rule_that_the_user_repeats_says_whether_it_loads(home):
    folder = claude_folder(home)
    write_memory(folder, "loaded", kind="feedback")
    write_memory(folder, "parked", kind="feedback", indexed=False)
    (folder / "MEMORY-archive.md").write_text("- [parked](parked.md)\n")
    repeats = [{"conversation": f"claude:{n}", "time": 1e9, "quote": "I said no emoji!"} for n in range(2)]
    Engine().state.keep(Records("repeat"), {by_file(name)["id"]: repeats for name in ("loaded.md", "parked.md")})
    loaded, parked = findings()
    assert "2 times" in loaded["message"] and "inside the part" in loaded["message"] and loaded["fix"] is None
    assert "not in the part" in parked["message"] and "I said no emoji!" in parked["evidence"][0]
    assert findings("--fix") == [loaded, parked]
    assert findings("--accept", parked["id"]) == [loaded] and "(parked.md)" in (folder / "MEMORY.md").read_text()


@pytest.mark.parametrize("store", [*MEMORY_STORES, *INSTRUCTION_STORES])
def test_each_stores_sample_has_only_the_faults_that_it_was_given(home, store):
    import_module(f"tests.stores.homes.{store}").prepare(home)
    planted = {"claude": {"unindexed", "dead-link", "doubled-line"}, "harnmem": {"secret"}}
    assert set(codes()) == planted.get(store, set())


def test_fix_does_not_copy_a_secret_into_the_index(home):
    folder = claude_folder(home)
    write_memory(folder, "login", description="The password is hunter2", indexed=False)
    assert codes("--fix") == ["secret", "unindexed"] and not (folder / "MEMORY.md").exists()


def test_a_diff_shows_no_secret_that_spans_lines(home):
    write_memory(claude_folder(home), "keys", f"Password:\n  hunter2\n\n{KEYS[-2]}")
    shown = run("doctor", "--dry-run", "--accept", only("secret")["id"]).out
    assert "••••••" in shown and "hunter2" not in shown and KEYS[-2].split("\n")[1] not in shown
