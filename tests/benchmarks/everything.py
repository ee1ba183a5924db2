"""Every other command, screen and MCP tool: python -m tests.benchmarks.everything [--home DIR] [SIZE ...]"""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections import defaultdict

import psutil
from mcp import Client, StdioServerParameters

from memtui.demo.writers import WRITERS, SampleMemory
from tests.benchmarks.harness import MEMTUI, environment
from tests.benchmarks.homes import homes, options
from tests.benchmarks.terminal import Terminal

# A small process in between, since a child's peak memory starts at its parent's.
METER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(status, time.perf_counter() - started, usage.ru_maxrss, file=sys.stderr)
"""
LISTS = ("trash", "journal", "activity", "what loads", "doctor", "agent's view", "versions")  # timed until filled
SCREENS = {
    "read": ("\r", "stored text"),
    "form": ("e", "Description"),
    "trash": ("t", "[Trash"),
    "journal": ("J", "[Journal"),
    "activity": ("H", "[All]"),
    "what loads": ("B", "make room"),
    "doctor": ("!", "decided"),
    "agent's view": ("W", "Given at the start"),
    "stored text": ("v", " 1  "),
    "triage": ("w", "memtui  Triage"),
    "versions": ("h", "memtui  Versions"),
    "go to": ("p", "─ Go to ─"),
    "filter": ("f", "─ Filter ─"),
    "link": ("L", "─ Link '"),
    "move": ("m", "the original stays"),
    "purge": ("K", "Purge for good"),
    "model": ("M", "Model for dreams"),
    "palette": ("\x10", "Search for commands"),
    "review": ("R", "decided"),
    "help": ("?", "memtui  Keys"),
}


def commands(home, project, took, peaks):
    def run(label, *words, text="A fact."):
        options = {"env": environment(home), "cwd": project, "input": text, "text": True}
        done = subprocess.run([sys.executable, "-c", METER, MEMTUI, *words, "--json"], capture_output=True, **options)
        status, seconds, kilobytes = map(float, done.stderr.split()[-3:])
        took[f"`{label}`"].append(seconds)
        peaks[f"`{label}`"].append(kilobytes / 1024)
        assert status == 0 or label in ("doctor", "source", "purge"), (label, done.stderr)
        return json.loads(done.stdout or "null")

    WRITERS["opencode2"](home, SampleMemory(project, 1, "A note", "For the tools on named projects.", "A note", "fact"))
    subprocess.run([MEMTUI, "index"], env=environment(home), cwd=home, check=True, capture_output=True)
    run("index", "index")
    run("list", "list")
    notes = [memory for memory in run("list --project", "list", "--project", ".") if memory["name"] and memory["type"]]
    one, other, third, fourth, fifth = [memory["id"] for memory in notes if memory["store"] == "claude"][:5]
    run("search", "search", "deploy")
    body = run("show", "show", one)["body"]
    new = run("add", "add", "--name", "new", "--description", "A new one", "--type", "project")["id"]
    run("edit", "edit", one, "--body-file", "-", text=f"{body}\nMore.")
    run("edit --name", "edit", one, "--name", "renamed")
    for name in ("link", "unlink"):
        run(name, name, one, "about", other)
    run("copy", "copy", other, "--to-scope", "user")
    run("move", "move", third, "--to-scope", "user")
    run("archive", "archive", new)
    for name in ("pin", "unpin", "rm", "restore", "history", "source"):
        run(name, name, one)
    for name in ("trash", "log", "undo", "activity", "dream", "review", "doctor", "loads", "project", "status"):
        run(name, name)
    run("context", "context")
    run("extract", "extract", "--model", "openai:unused")
    run("install", "install", "codex", "--yes")
    run("uninstall", "uninstall", "codex")
    run("purge", "purge", fourth, "--yes")
    run("export", "export", home / "export.zip")
    (home / ".claude/rules").mkdir(exist_ok=True)
    for name in ("one-rule", "one-rule-again"):  # something to review
        (home / ".claude/rules" / f"{name}.md").write_text("Always run the linter before a commit.\n")
    subprocess.run([MEMTUI, "dream"], env=environment(home), cwd=project, check=True, capture_output=True)
    return other, fifth


async def tools(home, project, took, memory, other):
    server = StdioServerParameters(command=MEMTUI, args=["mcp"], env=environment(home), cwd=project)
    calls = {
        "memory_status": {},
        "memory_search": {"query": "class attribute"},
        "memory_list": {},
        "memory_read": {"id": memory},
        "memory_save": {"name": "saved", "description": "Saved", "type": "project", "content": "By an agent."},
        "memory_pin": {"id": memory},
        "memory_link": {"source": memory, "target": other},
        "memory_consolidate": {},
        "memory_extract": {},
        "project_list": {},
        "project_create": {"name": "one"},
        "project_update": {"name": "one", "new_name": "two"},
        "project_delete": {"name": "two", "confirmation": "delete two and all its memories"},
        "memory_delete": {"id": memory},
    }
    async with Client(server) as client:
        await client.call_tool("memory_status", {})
        await asyncio.sleep(2)
        for name, arguments in calls.items():
            started = time.perf_counter()
            assert not (await client.call_tool(name, arguments)).is_error, name
            took[f"MCP `{name}`"].append(time.perf_counter() - started)


def screens(home, project, took):
    with Terminal([MEMTUI, "--project", project], home) as terminal:
        terminal.shows("memories")
        while psutil.Process(terminal.process.pid).cpu_percent(1) > 10:
            terminal.settle()
        for name, (key, text) in SCREENS.items():
            started = time.perf_counter()
            terminal.send(key)
            painted = terminal.shows(text)
            while re.search(r"… [\d.]+ s", terminal.screen.display[0]):
                terminal.painted(0.02)
            painted = terminal.last_output if name in LISTS else painted
            took[f"Screen: {name}"].append(painted - started)
            terminal.send("\x1b")
            time.sleep(0.5)
            terminal.settle(0.05)


if __name__ == "__main__":
    took, peaks, sizes = defaultdict(list), defaultdict(list), []
    for sample in homes(options(__doc__)):
        sizes.append(f"{sample.size:,}")
        where = sample.path, sample.project
        asyncio.run(tools(*where, took, *commands(*where, took, peaks)))
        screens(*where, took)
    print(f"\n| Milliseconds | {' | '.join(sizes)} | Peak MB |\n{'|---' * (len(sizes) + 2)}|")
    for label, times in took.items():
        memory = " / ".join(f"{megabytes:.0f}" for megabytes in peaks[label])
        print(f"| {label} | {' | '.join(f'{seconds * 1000:,.0f}' for seconds in times)} | {memory} |")
