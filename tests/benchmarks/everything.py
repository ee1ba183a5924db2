"""Every other command, screen and MCP tool, in milliseconds: python -m tests.benchmarks.everything"""

import asyncio
import json
import random
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import psutil
from mcp import Client, StdioServerParameters

from tests.benchmarks.harness import MEMTUI, Prose, environment, make_home, write_claude
from tests.benchmarks.terminal import Terminal

SCREENS = {
    "read": ("\r", "stored text"),
    "form": ("e", "Description"),
    "trash": ("t", "r restore"),
    "journal": ("J", "undo this"),
    "activity": ("H", "r revert"),
    "what loads": ("B", "What loads"),
    "doctor": ("!", "fix all safe"),
    "agent's view": ("W", "Given at the start"),
    "help": ("?", "Move a page"),
}


def one_project(home, seed):
    """1,000 memories in one folder, the newest of them 200 KB long."""
    prose, project = Prose(seed), home / "work/app0"
    project.mkdir(parents=True)
    for number in range(1, 1000):
        write_claude(home, project, *prose.memory(number))
    long = "\n\n".join(prose(50) for _ in range(700))[:200_000]
    write_claude(home, project, "long", prose(9), "project", "2026-12-31", long)


def commands(home, took):
    def run(label, *words, text="A fact."):
        started = time.perf_counter()
        options = {"env": environment(home), "cwd": home / "work/app0", "input": text, "text": True}
        done = subprocess.run([MEMTUI, *words, "--json"], capture_output=True, **options)
        took[f"`{label}`"].append(time.perf_counter() - started)
        assert done.returncode == 0 or label == "doctor", done.stderr
        return json.loads(done.stdout)

    subprocess.run([MEMTUI, "index"], env=environment(home), cwd=home, check=True, capture_output=True)
    run("list", "list")
    one, other = (memory["id"] for memory in run("list --project", "list", "--project", ".")[:2])
    body = run("show", "show", one)["body"]
    run("add", "add", "--name", "new", "--description", "A new one", "--type", "project")
    run("edit", "edit", one, "--body-file", "-", text=f"{body}\nMore.")
    run("edit --name", "edit", one, "--name", "renamed")
    run("link", "link", one, "about", other)
    run("copy", "copy", other, "--to-scope", "user")
    for name in ("pin", "unpin", "rm", "restore", "history"):
        run(name, name, one)
    for name in ("trash", "log", "undo", "activity", "dream", "review", "doctor", "loads", "project", "status"):
        run(name, name)
    run("context", "context")
    return other


async def tools(home, took, memory):
    server = StdioServerParameters(command=MEMTUI, args=["mcp"], env=environment(home), cwd=home / "work/app0")
    calls = {
        "memory_status": {},
        "memory_search": {"query": "class attribute"},
        "memory_list": {},
        "memory_read": {"id": memory},
        "memory_save": {"name": "saved", "description": "Saved", "type": "project", "content": "By an agent."},
        "memory_pin": {"id": memory},
        "memory_consolidate": {},
        "memory_extract": {},
        "project_list": {},
        "memory_delete": {"id": memory},
    }
    async with Client(server) as client:
        await client.call_tool("memory_status", {})
        await asyncio.sleep(2)
        for name, arguments in calls.items():
            started = time.perf_counter()
            assert not (await client.call_tool(name, arguments)).is_error, name
            took[f"MCP `{name}`"].append(time.perf_counter() - started)


def screens(home, took):
    with Terminal([MEMTUI, "--project", "work/app0"], home) as terminal:
        terminal.shows("memories")
        while psutil.Process(terminal.process.pid).cpu_percent(1) > 10:
            terminal.settle()
        for name, (key, text) in SCREENS.items():
            started = time.perf_counter()
            terminal.send(key)
            took[f"Screen: {name}"].append(terminal.shows(text) - started)
            terminal.send("\x1b")
            terminal.settle(0.5)


if __name__ == "__main__":
    took = defaultdict(list)
    for size in (200, 2000, 20_000, None):
        with tempfile.TemporaryDirectory() as scratch:
            home, seed = Path(scratch).resolve(), random.randrange(10**6)
            make_home(home, size, seed) if size else one_project(home, seed)
            asyncio.run(tools(home, took, commands(home, took)))
            screens(home, took)
    print("\n| Milliseconds | 200 | 2,000 | 20,000 | One project of 1,000 |\n|---|---|---|---|---|")
    for label, times in took.items():
        print(f"| {label} | {' | '.join(f'{seconds * 1000:,.0f}' for seconds in times)} |")
