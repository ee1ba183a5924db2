"""Speed of hooks, MCP and watch: python -m tests.benchmarks.serving [--meaning] [--home DIR] [SIZE ...]

Everything runs in the largest project. --meaning first makes all vectors, which takes minutes.
"""

import asyncio
import json
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.benchmarks import search_quality
from tests.benchmarks.harness import (
    MEMTUI,
    PYTHON_FLOOR,
    against_floor,
    environment,
    once,
    row,
    write_claude,
)
from tests.benchmarks.homes import homes, options

RUNS = 21


def hooks(sample):
    home, size = sample.path, sample.size

    def hook(number, name, prompt=""):
        event = {"hook_event_name": name, "session_id": f"{name}{number}", "cwd": str(sample.project)}
        started = time.perf_counter()
        given = json.dumps(event | {"prompt": prompt}).encode()
        ran = subprocess.run([MEMTUI, "hook", "codex"], env=environment(home), input=given, capture_output=True)
        return time.perf_counter() - started, once(PYTHON_FLOOR, home), bool(ran.stdout)

    prompts = sample.prompts(RUNS)
    kinds = {
        "Prompt hook, recalling memories for the first time": lambda n: hook(n, "UserPromptSubmit", prompts[n]),
        "Prompt hook, recalling them again": lambda n: hook(-n - 1, "UserPromptSubmit", prompts[n]),
        "Start hook": lambda n: hook(n, "SessionStart"),
    }
    for work, run in kinds.items():
        own, floor, answered = zip(*map(run, range(RUNS)), strict=True)
        own, floor = statistics.median(own), statistics.median(floor)
        target = None if work == "Start hook" else sample.target(3, 5)
        row(work, size, own / floor, target, "× floor", f"{own * 1000:.0f} ms; {sum(answered)} of {RUNS} gave text")


async def mcp(sample, queries):
    home, size = sample.path, sample.size
    server = StdioServerParameters(command=MEMTUI, args=["mcp"], env=environment(home), cwd=sample.project)
    async with Client(server) as client:
        seconds = []
        await client.call_tool("memory_status", {})
        await asyncio.sleep(2 + size / 2500)  # it scans its project for secrets as it starts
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


@contextmanager
def watching(home, size):
    with subprocess.Popen([MEMTUI, "watch"], env=environment(home), stderr=subprocess.PIPE) as process:
        try:
            process.stderr.readline()
            time.sleep(size / 500)  # its first history and dream
            yield
        finally:
            process.terminate()


def watch(home, size, queries, how):
    with watching(home, size):
        own, floor = against_floor([[MEMTUI, "search", query] for query in queries[:RUNS]], home)
    row(f"`memtui search` by {how}, with `watch`", size, own / floor, 3, "× floor", f"{own * 1000:.0f} ms")


def recall_quality(home, meaning):
    labelled = search_quality.labelled("web_app")
    for name, (description, body) in labelled["memories"].items():
        write_claude(home, home, name, json.dumps(description), "project", "2026-12-01", body)

    def recalled(prompt):
        command = [MEMTUI, "context", "--query", prompt]
        return subprocess.run(command, env=environment(home), cwd=home, capture_output=True, text=True).stdout

    def score(how):
        for kind, queries in labelled["queries"].items():
            texts = {query: recalled(query) for query in queries}
            found = sum(f"\n- {name} (" in texts[query] for query, name in queries.items())
            given = sum(text.count("\n- ") for text in texts.values())
            print(f"Recall by {how}, {kind}: {found} of {len(queries)} answers, among {given} memories given")
        wrong = sum(bool(recalled(prompt)) for prompt in labelled["unanswerable"])
        print(f"Recall by {how}, unrelated: {wrong} of {len(labelled['unanswerable'])} prompts were given a memory")

    score("words")
    if meaning:
        once([MEMTUI, "index", "--semantic"], home)
        with watching(home, 0):
            score("words and meaning")


def main():
    chosen = options(__doc__, "--meaning")
    if not chosen.home:
        with tempfile.TemporaryDirectory() as folder:
            recall_quality(Path(folder).resolve(), chosen.meaning)
    for sample in homes(chosen):
        home, size = sample.path, sample.size
        queries = [sample.query(3) for _ in range(3 * RUNS)]
        once([MEMTUI, "index"], home)
        hooks(sample)
        asyncio.run(mcp(sample, queries))
        watch(home, size, queries, "words")
        if chosen.meaning:
            once([MEMTUI, "index", "--semantic"], home)
            watch(home, size, queries, "meaning")


if __name__ == "__main__":
    main()
