"""What differs on macOS and Windows. Where a test can pretend to be there, it runs everywhere."""

import json
import os
import re
import subprocess
import sys
import threading
import tomllib
import unicodedata
from pathlib import Path
from types import SimpleNamespace

import pytest

from memtui import projects, shell
from memtui.config import own_folders
from memtui.demo import sample_home
from memtui.engine import Engine
from memtui.engine.exclusion import why_excluded
from memtui.install import installer
from memtui.integrations.claude import layout
from memtui.integrations.localmemory.store import folder_hash
from memtui.testing import add, ok
from tests.agents.test_mcp import FACT, served
from tests.support import MEMTUI, claude_folder, write_memory

on_windows = pytest.mark.skipif(os.name != "nt", reason="needs Windows' paths")


def pretend(monkeypatch, platform, *modules):
    for module in modules:
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform=platform, executable=sys.executable))


def composed(path):
    return unicodedata.normalize("NFC", str(path))


@pytest.fixture(params=["crème/brûlée", "한글", "é" * 120])
def accented(request, home, monkeypatch):
    """A project on a Mac, made by the Finder with separate accents."""
    if os.name == "nt":
        pytest.skip("needs POSIX paths")
    pretend(monkeypatch, "darwin", projects, layout)
    project = home / unicodedata.normalize("NFD", request.param[:80]) / request.param[80:].replace("é", "e")
    project.mkdir(parents=True)
    monkeypatch.chdir(project)
    return project


@pytest.mark.parametrize("known_to_claude", [True, False])
def test_macos_names_a_folder_with_composed_accents(accented, home, monkeypatch, known_to_claude):
    with monkeypatch.context() as elsewhere:
        pretend(elsewhere, "linux", layout)
        name = layout.dir_name(composed(accented))
    write_memory(folder := home / ".claude/projects" / name / "memory", "oven")
    if known_to_claude:
        (home / ".claude.json").write_text(json.dumps({"projects": {composed(accented): {}}}))
    os.chdir(home)
    assert [memory["project"] for memory in ok("list")] == [str(accented)]
    os.chdir(accented)
    assert Path(add("whisk", "Chill the cream.", description="Whipping")["path"]).parent == folder
    assert "oven" in ok("context", "--project", composed(accented))["text"]
    assert ok("doctor") == []


def test_macos_excludes_a_folder_however_it_is_spelled(accented, monkeypatch):
    for excluded, folder in ((composed(accented), str(accented)), (str(accented), composed(accented))):
        monkeypatch.setenv("MEMTUI_EXCLUDE", excluded)
        assert why_excluded(Engine().settings, folder)


@pytest.mark.skipif(sys.platform != "linux", reason="is about Linux")
def test_linux_keeps_separate_accents():
    assert layout.dir_name("/cafe\u0301") == "-cafe-"


@on_windows
def test_claude_codes_forward_slashes_name_the_same_project(home):
    write_memory(claude_folder(home), "oven")
    project = Path.cwd()
    state = {"projects": {project.as_posix(): {"hasTrustDialogAccepted": True}}}
    (home / ".claude.json").write_text(json.dumps(state))
    os.chdir(home)
    assert [memory["project"] for memory in ok("list")] == [str(project)]
    os.chdir(project)
    assert ok("doctor") == []
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text(json.dumps({"autoMemoryDirectory": str(home / "notes")}))
    assert Path(add("whisk")["path"]).parent == home / "notes"


def test_localmemory_hashes_a_repository_as_git_prints_it(home):
    (home / "bakery/.git").mkdir(parents=True)
    saved = add("whisk", "Cold cream.", "--store", "localmemory", "--project", home / "bakery")
    assert Path(saved["path"]).parts[-3] == folder_hash((home / "bakery").as_posix())


@pytest.mark.parametrize(
    ("program", "start"),
    [
        ("C:/Users/José/memtui.exe", "C:/Users/José/memtui.exe"),
        ("C:/Program Files/memtui.EXE", "& 'C:/Program Files/memtui.EXE'"),
        ("C:/Users/O'Neil/$x’/memtui.exe", "& 'C:/Users/O''Neil/$x’’/memtui.exe'"),
    ],
)
def test_codex_gets_a_hook_that_powershell_starts(home, monkeypatch, program, start):
    pretend(monkeypatch, "win32", shell)
    monkeypatch.setattr(installer, "_command", lambda: [program])
    ok("install", "codex")
    ok("install", "codex")
    (group,) = json.loads((home / ".codex/hooks.json").read_text("utf-8"))["hooks"]["Stop"]
    assert group["hooks"][0]["command"] == f"{start} hook codex"
    ok("uninstall", "codex")
    assert not (home / ".codex/hooks.json").exists()


def test_a_repository_cannot_name_the_program_that_is_installed(home):
    for name in ("memtui", "memtui.exe", "memtui.bat"):
        (home / name).touch(mode=0o755)
    ok("install", "claude")
    program = json.loads((home / ".claude.json").read_text("utf-8"))["mcpServers"]["memtui"]["command"]
    assert os.path.isabs(program) and Path(program).parent != home


@pytest.mark.parametrize(("options", "project"), [((), "bakery"), (("--agent", "codex"), ""), (("--project", "."), "")])
async def test_the_server_works_in_claude_codes_project(home, monkeypatch, options, project):
    (home / "bakery").mkdir()
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(home / "bakery"))
    async with served(*options) as agent:
        await agent("memory_save", **FACT)
    assert [memory["project"] for memory in ok("list")] == [str(home / project)]


def test_words_for_the_user_are_not_used_as_paths():
    assert all(os.path.isabs(place) for store in Engine().stores.values() for place in store.search_paths())
    assert any("<each project>" in place for store in ok("status")["stores"] for place in store["looked"])


def test_the_demo_leaves_nothing_though_other_threads_have_read_it():
    with sample_home() as project:
        engine, held = Engine("app", project), []
        reader = threading.Thread(target=lambda: held.extend([engine.state.db, engine.catalog.cache.db]))
        reader.start()
        reader.join()
    assert not Path(project).parents[1].exists()


def test_a_damaged_cache_is_replaced_once_others_let_go(home, monkeypatch):
    write_memory(claude_folder(home), "oven")
    subprocess.run([*MEMTUI, "index"], check=True, capture_output=True)
    (catalog,) = Path(own_folders().cache).glob("catalog-*.sqlite")
    catalog.write_bytes(b"not a database" * 99)
    remove, refusals = os.remove, [PermissionError()] * 2

    def held_open(path):
        if path == str(catalog) and refusals:
            raise refusals.pop()
        remove(path)

    monkeypatch.setattr(os, "remove", held_open)
    assert [memory["name"] for memory in ok("list")] == ["oven"] and not refusals


def test_a_table_can_be_thrown_away(home):
    """Windows calls NUL a terminal, and then gives no size for it."""
    write_memory(claude_folder(home), "oven")
    subprocess.run([*MEMTUI, "list"], stdout=subprocess.DEVNULL, check=True)


def test_every_dependency_is_bounded():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    for requirement in project["dependencies"] + project["optional-dependencies"]["semantic"]:
        assert re.match(r"[\w-]+>=[\d.]+,<\d", requirement)
