"""Trouble from outside: bursts, vanishing and read-only folders, odd bytes, and everyone writing at once."""

import asyncio
import json
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from importlib import import_module

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters

from memtui.errors import MemtuiError
from memtui.markdown import header, index
from memtui.markdown.links import references
from memtui.registry import INSTRUCTION_STORES, MEMORY_STORES
from memtui.testing import add, ok, run, snapshot
from memtui.text import decode, encode, lines_of, readable, splice
from tests.conftest import REAL_ENV
from tests.support import MEMTUI, append, claude_folder, write_memory
from tests.tui.driver import opened

PIECES = [
    *(b"---", b"\n", b"\r\n", b"\r", b"\xef\xbb\xbf", b"\xff", b" ", b"\t", b"name:", b"metadata:", b"tags: [", b'"'),
    *(b"- ", b"[a](b.md)", b"[[", b"]]", b"(", b"```", b"<!--", b"-->", b"|", b"# ", b"&x", b"*x", b">", b"{", b"word"),
]
NOISE = st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join).map(decode)


@given(NOISE, NOISE)
def test_parsers_and_line_editors_take_any_bytes(text, other):
    try:
        header.parse(readable(text))
        header.with_field(text, "metadata.type", "user")
    except MemtuiError as refusal:
        assert "aliases" in str(refusal)
    assert all(text[slice(*link.span)] for link in references(text))
    wanted = other.replace("\r", "").encode("ascii", "ignore").decode()
    assert readable(splice(text, wanted, "\n")).replace("\ufeff", "").split() == wanted.split()
    added = index.with_pointer(text, "- [New](new.md)")
    assert len(lines_of(added)) <= len(lines_of(text)) + 1
    assert b"".join(encode(added).replace(b"- [New](new.md)", b"").split()) == b"".join(encode(text).split())


@pytest.mark.parametrize("store", [*MEMORY_STORES, *INSTRUCTION_STORES])
def test_damage_to_any_file_of_a_store_never_stops_the_rest(home, store):
    os.chdir(import_module(f"tests.stores.homes.{store}").prepare(home).project)
    files = sorted(path for path in home.rglob("*") if path.is_file() and ".git" not in path.parts)
    rule, pick = add("rule", "Still here.", "--scope", "user"), random.Random(1)
    for _ in range(6):
        for path in filter(os.path.exists, pick.sample(files, min(4, len(files)))):
            data = bytearray(path.read_bytes())
            start = pick.randrange(len(data) + 1)
            data[start : start + pick.choice([0, 5, 10**6])] = b"".join(pick.choices(PIECES, k=4))
            path.write_bytes(data)
        assert rule["id"] in {memory["id"] for memory in ok("list")}
        assert {run(*words).code for words in (["trash"], ["status"], ["doctor"], ["dream", "--all"])} <= {0, 1}


def test_a_read_only_file_is_refused_and_nothing_else_changes(home, monkeypatch):
    folder = claude_folder(home)
    made = add("note")
    before = snapshot(folder)
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK or "MEMORY" not in str(path))  # root may write
    ran = run("edit", made["id"], "--name", "other")
    assert ran.code == 1 and "MEMORY.md is read-only" in ran.err and snapshot(folder) == before


def test_the_trash_outlives_its_folder(home):
    folder = claude_folder(home)
    made = add("note")
    ok("rm", made["id"])
    shutil.rmtree(home / ".claude")
    ok("restore", made["id"])
    assert sorted(os.listdir(folder)) == ["MEMORY.md", "note.md"]


def test_a_deleted_working_folder_is_survived(home):
    write_memory(claude_folder(home), "note")
    os.rmdir(home / "work/shop")
    assert len(ok("list")) == 1


async def test_a_burst_of_file_events_ends_in_the_right_list(home):
    folder = claude_folder(home)
    async with opened() as ui:
        for number in range(1000):  # created, written, closed, moved out and moved in
            (folder / "draft").write_text(f"Fact {number}.\n")
            os.replace(folder / "draft", folder / f"fact-{number}.md")
        await ui.sees("1,000 memories")


async def test_nothing_acknowledged_is_lost_when_everyone_writes_at_once(home):
    """MEMTUI_TEST_SOAK_SECONDS makes this a soak test."""
    folder = claude_folder(home)
    shared = write_memory(folder, "shared", "Start.")
    end = time.monotonic() + float(REAL_ENV.get("MEMTUI_TEST_SOAK_SECONDS", 4))
    saved, appended, failures = [], [], []

    def repeat(step):
        number = 0
        while time.monotonic() < end or not number:
            step(number := number + 1)

    def agent(number):
        append(folder / "MEMORY.md", line := f"Outside fact {number}.\n\n")
        appended.append(line)
        time.sleep(0.2)

    def command(number):
        words = ["add", "--name", f"command-{number}", "--description", "d", "--type", "user"]
        ran = subprocess.run([*MEMTUI, *words], input="Text", capture_output=True, text=True)
        (failures if ran.returncode else saved).append(ran.stderr if ran.returncode else f"command-{number}")

    def hook(number):
        payload = {
            "hook_event_name": "UserPromptSubmit",
            "session_id": "s",
            "cwd": os.getcwd(),
            "prompt": "outside fact",
        }
        ran = subprocess.run([*MEMTUI, "hook", "claude"], input=json.dumps(payload), capture_output=True, text=True)
        failures.extend([ran.stderr] if ran.returncode or ran.stderr else [])

    async def server(name):
        async with Client(
            StdioServerParameters(command=sys.executable, args=[*MEMTUI[1:], "mcp"], env=dict(os.environ))
        ) as client:
            number = 0
            while time.monotonic() < end or not number:
                title = f"{name}-{(number := number + 1)}"
                result = await client.call_tool(
                    "memory_save", {"name": title, "description": title, "type": "project", "content": title}
                )
                (failures if result.is_error else saved).append(result.content if result.is_error else title)
                await asyncio.sleep(0.3)

    async with opened() as ui:
        threads = [threading.Thread(target=repeat, args=[step]) for step in (agent, command, hook)]
        servers = asyncio.gather(server("first"), server("second"))
        for thread in threads:
            thread.start()
        edits = 0
        while time.monotonic() < end:
            await ui.go_to("shared")
            await ui.press("e", "x", " ", "ctrl+s")
            await ui.until(lambda: ui.app.screen is ui.browser)
            edits += 1
        await servers
        for thread in threads:
            await asyncio.to_thread(thread.join)
    text = (folder / "MEMORY.md").read_text("utf-8")
    assert failures == [] and shared.read_text().count("x ") == edits
    assert [name for name in saved if not (folder / f"{name}.md").exists() or text.count(f"({name}.md)") != 1] == []
    assert [line for line in appended if text.count(line.strip()) != 1] == []
