"""What a memory's text keeps, and who is given it, when it goes to another place."""

import os
from pathlib import Path

import pytest

from memtui.changes.transfer import Destination, nearest_type
from memtui.config import own_folders
from memtui.engine import Engine, operations
from memtui.errors import Unsupported
from memtui.memory import Fields
from memtui.registry import MEMORY_STORES
from memtui.testing import ok, run
from tests.stores.folders.support import id_of, prepared, write
from tests.stores.test_contract import adding, name, store  # noqa: F401 (fixtures)
from tests.support import claude_folder, write_memory
from tests.tui.driver import opened

WARNING = "Agents are not given"


def exclude_client(home):
    write(Path(own_folders().config_file), 'exclude = ["~/work/client"]')
    write_memory(claude_folder(home), "oven")
    write_memory(claude_folder(home, "work/client"), "merger")


@pytest.mark.parametrize("verb", ["move", "copy"])
def test_leaving_an_excluded_project_has_a_note(home, verb):
    exclude_client(home)
    said = run(verb, id_of("merger"), "--to-scope", "user", "--dry-run").err
    assert f"{WARNING} the memories of the excluded project client" in said
    ran = run(verb, id_of("oven"), "--to-scope", "user", "--dry-run")
    assert ran.code == 0 and WARNING not in ran.err


async def test_the_confirmation_of_a_move_shows_that_note(home):
    exclude_client(home)
    async with opened() as ui:
        await ui.press("m", "enter", "enter")
        await ui.sees("Move?", WARNING)


def test_leaving_openclaw_has_a_note_unless_agents_are_given_it(home):
    prepared("openclaw", home)
    words = "copy", ok("list", "--store", "openclaw")[0]["id"], "--to-store", "claude", "--dry-run"
    assert WARNING not in run(*words).err
    del os.environ["MEMTUI_SERVE_OPENCLAW"]
    assert f"{WARNING} the memories of OpenClaw" in run(*words).err


@adding
def test_a_new_sensitive_memory_is_marked_or_refused(home, name, store):  # noqa: F811
    engine = Engine()
    engine.refresh()
    fields = Fields("Health", "What the axolotl clinic said", nearest_type(engine.stores[name], None), body="Private.")
    to = Destination(name, store.scope, None if store.scope == "user" else engine.here)
    before = store.contents()
    try:
        made = engine.change(*operations.add(engine, to, fields, sensitive=True)).result
    except Unsupported as error:
        assert "cannot mark" in str(error) and store.contents() == before
        assert name not in ("claude", "gemini", "harnmem", "notes")
    else:
        engine.refresh()
        assert engine.find(made.id).sensitive
        assert not [index for index in home.rglob("MEMORY.md") if "axolotl" in index.read_text()]


@pytest.mark.parametrize("name", [other for other in (*MEMORY_STORES, "notes") if other != "memory-bank"])
def test_a_section_of_a_memory_bank_arrives_with_only_its_text(name, store):  # noqa: F811
    write(store.project / "memory-bank/activeContext.md", "# Active\n\n## Current focus\n\nPear pricing.\n")
    place = "--to-store", name, "--to-scope", store.scope
    moved = ok("move", id_of("activeContext: Current focus"), *place)
    body = ok("show", moved["id"])["body"]
    assert "Pear pricing." in body and "activeContext" not in body


@pytest.mark.parametrize("new", ["templates/roll", "what? why: so", "Saws"])
def test_a_link_follows_the_name_of_the_renamed_file(home, new):
    prepared("notes", home)
    path = Path(ok("edit", id_of("Tools"), "--name", new)["path"])
    assert f"[[{path.stem}]]" in (home / "notes/Pruning.md").read_text()
