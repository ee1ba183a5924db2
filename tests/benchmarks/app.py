"""The app and the dream, through a real terminal: python -m tests.benchmarks.app [SIZE...]"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from memtui.demo.writers import WRITERS, SampleMemory, append, claude_folder
from tests.benchmarks.harness import MEMTUI, PYTHON_FLOOR, Prose, against_floor, environment, make_home, once, row
from tests.benchmarks.terminal import Terminal

TEXTUAL_FLOOR = """
from textual.app import App
from textual.widgets import Footer, Input, Tree
class Floor(App):
    def compose(self):
        yield from (Input(), Tree("first paint"), Footer())
Floor().run()
"""
LAUNCHES = 7


def spread_over_stores(home, count, seed):
    prose = Prose(seed)
    for number, project in enumerate(prose.spread(home, count)):
        name, description, kind, day, body = prose.memory(number)
        store = list(WRITERS)[number % len(WRITERS)]
        body = body[:1500] if store == "codex" else body  # its one file must stay under 8 MB
        moment = time.mktime(day.timetuple()) + number % 1000 * 60
        WRITERS[store](
            home, SampleMemory(project, moment, name, body, description, "fact" if store == "opencode2" else kind)
        )
    return prose


def launch(home, size, label):
    def first_paint(command, text):
        with Terminal(command, home) as terminal:
            return terminal.shows(text) - terminal.started

    floor = [sys.executable, "-c", TEXTUAL_FLOOR]
    pairs = [(first_paint([MEMTUI], "app"), first_paint(floor, "first paint")) for _ in range(LAUNCHES)]
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    row(label, size, ours / theirs, 1.3, "× Textual floor", f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms")


def interaction(home, size, prose):
    large = size > 2000
    with Terminal([MEMTUI], home) as terminal:
        terminal.shows("memories")
        process = psutil.Process(terminal.process.pid)
        while process.cpu_percent(1) > 10:  # the first look for changes
            terminal.settle()
        presses, moves, changes = [], [], []
        for _ in range(12):
            terminal.send("/")
            terminal.settle()
            for letter in f"{prose.random.choice(prose.topical[:1500])} {prose(1)}":
                sent = time.perf_counter()
                terminal.send(letter)
                presses.append(terminal.painted() - sent)
                terminal.settle(prose.random.choice([0, 0.05, 0.15]))  # uneven, as typing is
            terminal.send("\x1b")
            terminal.settle(0.4)
        terminal.send("g")  # the last search may have left the cursor at the end of the list
        terminal.settle(0.4)
        for _ in range(20):
            sent = time.perf_counter()
            terminal.send("j")
            moves.append(terminal.painted(0.005) - sent)
            terminal.settle()
        terminal.send("g")
        for number in range(9):
            terminal.settle(0.5)
            folder = claude_folder(home, home / "work" / f"app{prose.random.randrange(size // 50)}")
            folder.mkdir(parents=True, exist_ok=True)
            sent = time.perf_counter()
            (folder / f"arrival{number}.md").write_text("Written by an agent.\n")
            changes.append(terminal.shows(f"arrival{number}") - sent)
        resident = process.memory_info().rss / 2**20
    floor = statistics.median(once(PYTHON_FLOOR, home) for _ in range(9))
    median = f"median {statistics.median(presses) * 1000:.0f} ms, {len(presses)} keys; floor {floor * 1000:.0f} ms"
    row("Key press until results are painted, p95", size, p95(presses), 50 if large else 33, "ms", median)
    row("Cursor move until painted, p95", size, p95(moves), None, "ms")
    slowest = f"slowest of {len(changes)}: {max(changes) * 1000:.0f} ms"
    row("A file changes until the screen shows it", size, statistics.median(changes) * 1000, 150, "ms", slowest)
    row("The app's resident memory", size, resident, 200 if large else 120, "MB")


def p95(seconds):
    return statistics.quantiles(seconds, n=20)[-1] * 1000


def run(size, seed):
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        prose = make_home(home, size, seed)
        once([MEMTUI, "index"], home)
        launch(home, size, "Launch, warm cache")
        interaction(home, size, prose)
        dream = [MEMTUI, "dream", "--all", "--dry-run"]
        row("`dream --all --dry-run`", size, once(dream, home), size / 1000, "s")
        row("The same when nothing has changed", size, once(dream, home), 0.5, "s")
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        prose = spread_over_stores(home, size, seed)
        append(home / ".config/memtui/config.toml", 'roots = ["~/work"]')
        indexed = subprocess.check_output([MEMTUI, "index", "--json"], env=environment(home), cwd=home)
        assert json.loads(indexed)["memories"] == size
        launch(home, size, "Launch, six stores")
        ours, floor = against_floor([[MEMTUI, "search", prose(2), "--json"] for _ in range(15)], home)
        row(
            "Word search, six stores",
            size,
            ours / floor,
            5 if size > 2000 else 2.5,
            "× Python floor",
            f"{ours * 1000:.0f} ms",
        )


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (2000, 20000)):
        run(size, random.randrange(10**6))
