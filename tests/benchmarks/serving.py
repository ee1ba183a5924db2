"""Speed of hooks, MCP and watch: python -m tests.benchmarks.serving [--meaning] [SIZE ...]

Everything runs in the largest project. --meaning first makes all vectors, which takes minutes.
"""

import argparse
import asyncio
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.benchmarks.harness import MEMTUI, PYTHON_FLOOR, against_floor, environment, make_home, once, row

RUNS = 21


def hooks(home, size, prose):
    def hook(number, name, prompt=""):
        event = {"hook_event_name": name, "session_id": f"{name}{number}", "cwd": str(home / "work/app0")}
        started = time.perf_counter()
        given = json.dumps(event | {"prompt": prompt}).encode()
        ran = subprocess.run([MEMTUI, "hook", "codex"], env=environment(home), input=given, capture_output=True)
        return time.perf_counter() - started, once(PYTHON_FLOOR, home), bool(ran.stdout)

    names = [path.stem.replace("-", " ") for path in sorted(home.glob(".claude/projects/*-app0/memory/[a-z]*.md"))]
    kinds = {
        "Prompt hook, recalling memories for the first time": lambda n: hook(
            n, "UserPromptSubmit", f"{names[n]} {prose(8)}"
        ),
        "Prompt hook, recalling them again": lambda n: hook(-n - 1, "UserPromptSubmit", f"{names[n]} {prose(8)}"),
        "Start hook": lambda n: hook(n, "SessionStart"),
    }
    for work, run in kinds.items():
        own, floor, answered = zip(*map(run, range(RUNS)), strict=True)
        own, floor = statistics.median(own), statistics.median(floor)
        target = None if work == "Start hook" else 3 if size <= 2000 else 5
        row(work, size, own / floor, target, "× floor", f"{own * 1000:.0f} ms; {sum(answered)} of {RUNS} gave text")


async def mcp(home, size, queries):
    server = StdioServerParameters(command=MEMTUI, args=["mcp"], env=environment(home), cwd=home / "work/app0")
    async with Client(server) as client:
        seconds = []
        for query in queries:
            started = time.perf_counter()
            assert not (await client.call_tool("memory_search", {"query": query})).is_error
            seconds.append(time.perf_counter() - started)
    warm = sorted(seconds[3:])
    row(
        "Warm MCP search",
        size,
        statistics.median(warm) * 1000,
        25,
        "ms",
        f"p95 {warm[len(warm) * 95 // 100] * 1000:.0f} ms",
    )


def watch(home, size, queries, how):
    with subprocess.Popen([MEMTUI, "watch"], env=environment(home), stderr=subprocess.PIPE) as process:
        try:
            process.stderr.readline()
            time.sleep(size / 500)  # its first history and dream
            own, floor = against_floor([[MEMTUI, "search", query] for query in queries[:RUNS]], home)
        finally:
            process.terminate()
    row(f"`memtui search` by {how}, with `watch`", size, own / floor, 3, "× floor", f"{own * 1000:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[2000, 20_000])
    parser.add_argument("--meaning", action="store_true")
    options = parser.parse_args()
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            prose = make_home(home := Path(folder).resolve(), size, seed=1)
            queries = [" ".join(prose.random.sample(prose.topical[:600], 3)) for _ in range(3 * RUNS)]
            once([MEMTUI, "index"], home)
            hooks(home, size, prose)
            asyncio.run(mcp(home, size, queries))
            watch(home, size, queries, "words")
            if options.meaning:
                once([MEMTUI, "index", "--semantic"], home)
                watch(home, size, queries, "meaning")


if __name__ == "__main__":
    main()
