"""Text that is typed for a command outlives the editor, a refusal and a crash."""

import os
import signal
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtui.changes.editor import Editor
from memtui.cli import text_input
from memtui.config import Settings, own_folders
from memtui.engine import drafts
from memtui.engine.external_editor import editor_command
from memtui.memory import Fields
from memtui.registry import MEMORY_STORES
from memtui.storage import crash_log
from memtui.testing import add, ok, run
from memtui.text import one_line, trimmed
from tests.agents.support import hook
from tests.support import append, by_file, claude_folder, write_memory
from tests.test_safety import editor_running

ADD = ("add", "--name", "hinge", "--description", "The gate", "--type")
TYPE = "draft.write_text(draft.read_text().replace('Feed', 'Wash'))\n"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


@pytest.fixture
def path(home):
    return write_memory(claude_folder(home), "hutch", "Feed the ferrets.\n\nSweep.\n\nLock up.")


def edit(*more, **stdin):
    return run("edit", by_file("hutch.md")["id"], *more, **stdin)


def kept():
    return drafts.kept(own_folders().data)


def continuing(monkeypatch):
    monkeypatch.setattr(text_input, "_continues", lambda draft: True)


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGQUIT"])
def test_keyboard_signals_belong_to_the_editor(home, monkeypatch, request, path, name):
    number, before = getattr(signal, name), signal.default_int_handler
    request.addfinalizer(partial(signal.signal, number, signal.signal(number, before)))  # a background job ignores it
    inherited = f"assert signal.getsignal({number}) != signal.SIG_IGN\n"
    editor_running(monkeypatch, home, f"import os, signal\n{inherited}os.kill(os.getppid(), {number})\n{TYPE}")
    assert edit().code == 0 and "Wash" in path.read_text() and signal.getsignal(number) == before


@posix
@pytest.mark.parametrize("ending", ["os.getpid(), 9", "os.getppid(), 1", "os.getppid(), 15"])
def test_a_stopped_editor_leaves_a_draft_that_merges_later(home, monkeypatch, path, ending):
    editor_running(monkeypatch, home, f"import os, time\n{TYPE}os.kill({ending})\ntime.sleep(60)")
    ran = edit()
    (draft,) = kept()
    assert ran.code == 1 and draft.path in ran.err and "Wash" not in path.read_text()
    editor_running(monkeypatch, home, "pass")
    assert draft.path in edit().err and "Wash" not in path.read_text()  # a script is only told
    append(path, "Theirs.\n")
    continuing(monkeypatch)
    assert edit().code == 0 and not kept()
    assert path.read_text().endswith("Wash the ferrets.\n\nSweep.\n\nLock up.\nTheirs.\n")


@pytest.mark.parametrize("name", MEMORY_STORES)
def test_a_draft_of_any_store_keeps_what_was_written_since(home, monkeypatch, name):
    store = import_module(f"tests.stores.homes.{name}").prepare(home)
    os.chdir(store.project)
    made = add("Hutch", "- Feed the ferrets.\n- Sweep.\n- Lock the gate.", "--store", name, kind=store.type)
    editor_running(monkeypatch, home, f"{TYPE}sys.exit(1)")
    assert run("edit", made["id"]).code == 1
    store.outside_edit(made, "gate", "shed")
    editor_running(monkeypatch, home, "pass")
    continuing(monkeypatch)
    ok("edit", made["id"])
    assert "- Wash the ferrets.\n- Sweep.\n- Lock the shed." in ok("show", made["id"])["body"] and not kept()


def test_an_editors_own_recovery_files_are_kept(home, monkeypatch, path):
    continuing(monkeypatch)
    editor_running(monkeypatch, home, "draft.with_name(f'.{draft.name}.swp').write_text('Wash'); sys.exit(1)")
    assert ".md.swp" in edit().err
    editor_running(monkeypatch, home, "pass")
    assert edit().code == 0 and kept()[0].recovery_files
    editor_running(monkeypatch, home, "pathlib.Path(f'{draft}.save').write_text('Wash them.'); sys.exit(1)")
    assert edit().code == 1 and kept()[0].recovered().body == "Wash them."
    editor_running(monkeypatch, home, "pass")
    assert edit().code == 0 and "Wash them." in path.read_text() and not list(home.rglob("*draft-*"))


def test_the_editor_is_found_as_a_shell_finds_it(home, monkeypatch):
    (program := home / ("code.cmd" if sys.platform == "win32" else "code")).touch(0o700)
    monkeypatch.setenv("PATH", str(home))
    for command in ("code --wait", f"~{os.sep}{program.name} --wait"):
        found, option = editor_command(Settings(editor=command))
        assert program.samefile(found) and option == "--wait"


def test_a_refused_body_is_kept_once_until_it_is_saved(path):
    assert run(*ADD, "typo", "--dry-run", stdin="Oil it.").code == 2 and not kept()
    for _ in range(2):
        ran = run(*ADD, "typo", stdin="Oil it.")
    (draft,) = kept()
    assert draft.path in ran.err and draft.recovered() == Fields("hinge", "The gate", "typo", (), "Oil it.")
    ok(*ADD, "project", stdin="Oil it.")
    assert not kept()


def test_an_open_draft_is_offered_to_nobody_else(path):
    ok("list")
    draft = drafts.Draft(own_folders().data, drafts.Subject("New", drafts.BLANK))
    draft.write(Fields(body="Oil it."))
    assert not kept()
    draft.release()
    assert len(kept()) == 1


def test_a_purge_reaches_drafts(home, path):
    run(*ADD, "typo", stdin="The gate's code is Ünlock-4471-now.\nFeed the ferrets.")
    edit("--type", "typo", "--body-file", "-", stdin="Wash them.")
    ok("purge", "--secret", "--yes", stdin="Ünlock-4471-now")
    ok("purge", by_file("hutch.md")["id"], "--yes")
    assert [draft.recovered().body for draft in kept()] == ["The gate's code is PURGED.\nPURGED"]


lines = st.text(st.characters(categories=("L", "N", "P", "S"), include_characters=" ")).map(one_line)


@given(lines, lines, st.lists(lines | st.sampled_from(["---", "name: x", "  y"])).map("\n".join).map(trimmed))
def test_a_draft_gives_back_what_was_typed(tmp_path, name, description, body):
    draft = drafts.Draft(str(tmp_path), drafts.Subject("New", drafts.BLANK))
    draft.write(fields := Fields(name, description, "user", ("a", "b c"), body))
    assert draft.recovered() == fields
    draft.discard()


def test_a_crash_names_a_bounded_log_without_memory_text(path, monkeypatch):
    def broken(*given, **options):
        try:
            raise ValueError(given)
        except ValueError as error:
            error.add_note("Oil it.")
            raise KeyError("Oil it.") from error

    monkeypatch.setattr(Editor, "create", broken)
    monkeypatch.setattr(crash_log, "MOST_BYTES", 5000)
    for _ in range(8):
        ran = run(*ADD, "project", stdin="Oil it.")
    log = Path(own_folders().data, crash_log.NAME)
    first, second = ran.err.splitlines()
    assert ran.code == 1 and str(log) in first and kept()[0].path in second
    assert all(part in log.read_text() for part in ("KeyError", "ValueError", "broken", "Python 3", "textual 8"))
    assert "Oil" not in ran.err + log.read_text() and log.stat().st_size <= 5000


def test_a_hook_that_crashes_exits_0_and_is_logged(path, monkeypatch):
    monkeypatch.setattr("memtui.agents.hooks.answer", lambda agent, event: [][0])
    assert hook("UserPromptSubmit") == ""
    assert "IndexError" in Path(own_folders().data, crash_log.NAME).read_text()
