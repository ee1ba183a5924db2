"""The command contract: output, exit codes, settings and bad input."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from platformdirs import PlatformDirs

from memtui.config import own_folders
from memtui.registry import BACKENDS
from memtui.testing import add, ok, run, snapshot
from tests import conftest
from tests.support import MEMTUI, append, by_file, claude_folder, write_memory

MEMORY_FIELDS = {"id", "store", "scope", "project", "path", "name", "description", "type", "title", "tags", "pinned"}


def configure(home, content):
    os.makedirs(own_folders().config, exist_ok=True)
    Path(own_folders().config_file).write_bytes(content)


def test_json_has_the_promised_shapes(home):
    claude_folder(home)
    made = add("note", "Body text.", "--tag", "a", "--tag", "b")
    assert made.keys() >= MEMORY_FIELDS | {"status", "modified"} and made["tags"] == ["a", "b"]
    assert ok("list") == [made]
    assert ok("show", made["id"][:3]).items() >= (made | {"body": "Body text."}).items()
    assert ok("search", "body")[0].keys() >= {"score", "snippet", *made}
    assert ok("log")[0].keys() >= {"id", "time", "actor", "summary"}
    assert "+Body text." in ok("log", ok("log")[0]["id"])[0]["diff"]


@pytest.mark.parametrize("command", ["list", "trash", "log", "review", "project"])
def test_an_empty_home_gives_empty_lists_and_stays_empty(home, command):
    assert ok(command) == []
    assert not (home / ".claude").exists()


def test_status_says_where_it_looked(home):
    write_memory(claude_folder(home), "note")
    claude = ok("status")["stores"][0]
    assert claude["memories"] == 1 and str(home / ".claude/projects") in claude["looked"]
    assert os.path.join("~", ".claude", "projects") in run("status").out


def test_status_fits_a_screen_and_says_what_went_wrong(home):
    folder = claude_folder(home)
    for number in range(9):
        (folder / f"wide-{number}.md").write_text("text", "utf-16")
    ok("dream")
    ok("dream", "--if-due")
    shown = run("status").out
    assert shown.count("\n") <= 24
    assert all(text in shown for text in ("last run just now", "skipped just now: ", "wide-", "and 6 more"))


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        (["show", "zzz"], 1, "zzz"),
        (["show", ""], 1, "id"),
        (["rm", "../x"], 1, "../x"),
        (["restore", "0"], 1, "restored"),
        (["undo", "77"], 1, "77"),
        (["list", "--store", "other"], 2, "other"),
        (["--json", "list"], 2, "json"),
        (["search", "x", "--limit", "0"], 2, "above 0"),
        (["search", "x" * 10_001], 2, "10,000"),
        (["add", "--name", " ", "--description", "d", "--type", "user"], 2, "name"),
        (["add", "--name", "n", "--description", "d", "--type", "typo"], 2, "feedback"),
        (["edit", "0", "--body-file", "missing.txt"], 1, "missing.txt"),
        ([], 2, "terminal"),
    ],
)
def test_bad_input_gets_a_message_and_no_output(words, code, cause):
    ran = run(*words)
    assert (ran.code, ran.out) == (code, "") and cause in ran.err


def test_an_ambiguous_prefix_lists_the_choices(home):
    folder = claude_folder(home)
    for number in range(17):
        write_memory(folder, f"note-{number}")
    starts = [memory["id"][0] for memory in ok("list")]
    ran = run("rm", max(starts, key=starts.count))
    assert ran.code == 2 and "note-" in ran.err and len(ok("list")) == 17


@pytest.mark.parametrize(
    ("body", "cause"),
    [(b"caf\xe9", "UTF-8"), ("wide".encode("utf-16-le"), "UTF-8"), (b"x" * (8 * 2**20 + 1), "8 MB")],
    ids=["latin-1", "utf-16", "huge"],
)
def test_a_body_that_is_not_usable_is_refused(body, cause):
    ran = run("add", "--name", "n", "--description", "d", "--type", "user", stdin=body)
    assert ran.code and cause in ran.err and ok("list") == []


def test_a_body_saved_on_windows_gives_the_same_memory():
    assert ok("show", add("note", b"\xef\xbb\xbfOne\r\nTwo\r\n")["id"])["body"] == "One\nTwo"


def test_every_write_has_a_dry_run_that_shows_its_diff(home):
    claude_folder(home)
    kept, gone = add("kept")["id"], add("gone")["id"]
    ok("rm", gone)
    before, log = snapshot(home / ".claude"), ok("log")
    for words in (["edit", kept, "--name", "x"], ["rm", kept], ["restore", gone], ["undo"], ["pin", kept]):
        assert "@@" in run(*words, "--dry-run").out
    assert snapshot(home / ".claude") == before and ok("log") == log


def test_stored_text_cannot_steer_the_terminal(home):
    write_memory(claude_folder(home), "note", "\x1b]0;title\x07 body \x9b2J", description="\x1b[31m red")
    memory = by_file("note.md")["id"]
    for words in (["list"], ["show", memory], ["search", "body"], ["rm", memory, "--dry-run"], ["list", "--json"]):
        out = run(*words).out
        assert out and not set(out) & set("\x1b\x07\x9b")


def test_a_terminal_gets_a_table_that_fits(home):
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    write_memory(claude_folder(home), "note", description="wide " * 60)
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run([*MEMTUI, "list"], stdout=theirs, env=os.environ | {"NO_COLOR": "1"}, check=True)
    heading, row = os.read(ours, 4096).decode().splitlines()
    assert heading.split()[:2] == ["Id", "Title"] and len(row) == 80 and row.endswith("…")


def test_a_copy_names_what_it_cannot_carry(home):
    write_memory(claude_folder(home), "note", kind="decision")
    ran = run("copy", by_file("note.md")["id"], "--to-project", home / "work/other", "--to-store", "localmemory")
    assert "the type 'decision' (it becomes 'project')" in ran.err
    assert {m["project"] for m in ok("list")} == {str(home / "work/shop"), str(home / "work/other")}


def test_links_never_cross_projects(home):
    here, there = add("here"), add("there", "Body", "--project", home / "other")
    assert "one project" in run("link", here["id"], "about", there["id"]).err


def test_a_store_without_a_folder_can_be_assigned_one(home):
    write_memory(home / ".claude/projects/-lost-shop/memory", "note")
    assert run("project", "assign", "--", "-lost-shop", home / "shop").code == 0
    assert [m["name"] for m in ok("list", "--project", home / "shop")] == ["note"]
    ok("undo")
    assert ok("list")[0]["project"] == "-lost-shop"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"thme = 'x'", "thme"), (b"max_calls = 'x'", "max_calls"), (b"model = ", "line 1"), (b"# \xe9", "UTF-8")],
)
def test_a_bad_config_names_the_file_and_the_cause(home, content, cause):
    configure(home, content + b"\n")
    ran = run("list")
    assert ran.code == 2 and cause in ran.err and "config.toml" in ran.err


def test_variables_outrank_a_config_saved_on_windows(home, monkeypatch):
    configure(home, b"\xef\xbb\xbf# mine\r\nmodel = 'codex'\r\n")
    assert ok("status")["model"] == "codex"
    monkeypatch.setenv("MEMTUI_MODEL", "claude")
    assert ok("status")["model"] == "claude"


def test_memtui_home_moves_all_our_state(home, monkeypatch):
    monkeypatch.setenv("MEMTUI_HOME", str(home / "ours"))
    add("note")
    assert sorted(os.listdir(home)) == [".claude", "ours"]
    assert all(folder.startswith(str(home / "ours")) for folder in own_folders())


def test_commands_load_no_heavy_library(home):
    append(claude_folder(home) / "MEMORY.md", "A fact.\n")
    script = "import sys; from memtui.cli import main; [main([c]) for c in ('list', 'status')]; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"textual", "mcp", "anthropic", "openai", "onnxruntime", "numpy"} & set(loaded)


def test_the_suite_is_cut_off_from_real_agents(home):
    assert os.environ["HOME"] == str(home)
    assert all(folder.startswith(str(home)) for folder in own_folders())
    assert not any(map(shutil.which, BACKENDS))
    if os.name != "nt":
        assert set(os.environ) <= {"HOME", "USERPROFILE", "PATH", "LANG", "TZ", "PYTEST_CURRENT_TEST"}
    # The guard is asked directly, so that a broken one could not let anything through.
    with pytest.raises(RuntimeError, match="agent folder"):
        conftest.guard("open", (os.path.join(conftest.AGENT_FOLDERS[0], "settings.json"),))
    with pytest.raises(RuntimeError, match="network"):
        conftest.guard("socket.connect", (socket.socket, ("host.invalid", 443)))


@pytest.mark.parametrize("base", ["", "/elsewhere"])
def test_our_folders_follow_the_platform(monkeypatch, base):
    for kind in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", base)
    platform = PlatformDirs("memtui", appauthor=False)
    assert own_folders() == (platform.user_config_dir, platform.user_cache_dir, platform.user_data_dir)


def test_bytes_that_are_not_text_in_a_folder_or_an_argument_are_survived(home):
    (odd := home / os.fsdecode(b"caf\xe9")).mkdir()
    os.chdir(odd)
    assert add("note")["id"] == ok("list", "--project", odd)[0]["id"]
    assert ok("dream")["errors"] == [] and run("show", odd.name).code == 1
