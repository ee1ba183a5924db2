"""A file whose name is not UTF-8 is one flagged row, and breaks nothing else."""

import os
import sys
from importlib import import_module
from pathlib import Path

import pytest

from memtui.testing import add, ok, run
from tests.agents.test_mcp import FACT, served
from tests.doctor.support import codes
from tests.support import claude_folder, write_memory
from tests.tui.driver import opened

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
NAME = "caf\udce9"  # the byte E9, as Python reads it in a file name


@pytest.fixture(params=["claude", "localmemory", "memsearch", "harnmem", "codex"])
def odd(request, home):
    store = import_module(f"tests.stores.homes.{request.param}").prepare(home)
    os.chdir(store.project)
    path = Path(add("Field notes", "A quokka, and Zq7xvKw93h.", "--store", request.param, kind=store.type)["path"])
    (odd := path.with_stem(NAME)).write_bytes(path.read_bytes())
    (path.parent / NAME).mkdir()
    (path.parent / NAME / "inner.md").write_text("Text.")
    return odd


def test_commands_go_on(odd):
    (row,) = [memory for memory in ok("list") if memory["path"].endswith("caf\ufffd.md")]
    assert "Rename the file" in row["problem"]
    assert "unreadable" in codes()
    assert "quokka" in run("context", "--query", "field notes on the quokka").out
    for words in (["status"], ["loads"], ["dream"], ["activity"], ["index"], ["log"], ["trash"], ["list"]):
        assert run(*words).code == run(*words, "--json").code == 0, words
    assert run("rm", row["id"]).code == 1
    assert "caf" in run("purge", "--secret", "--dry-run", stdin="Zq7xvKw93h").out


@pytest.mark.parametrize("odd", ["claude"], indirect=True)
async def test_the_app_shows_its_row(odd):
    async with opened() as app:
        await app.go_to("caf\ufffd.md cannot be read")
        await app.sees("Rename the file")


async def test_an_agent_is_served_the_rest(home):
    write_memory(folder := claude_folder(home), "kiln", "A quokka.")
    (folder / f"{NAME}.md").write_text("A quokka. See [[kiln]].")
    async with served() as agent:
        assert await agent.found("quokka") == ["kiln"]
        assert (await agent("memory_list"))["total"] == 1
        await agent("memory_save", **FACT)
