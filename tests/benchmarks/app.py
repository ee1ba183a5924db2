"""The app, through a real terminal: python -m tests.benchmarks.app [--home DIR] [SIZE ...]"""

import random
import statistics
import sys
import time

import psutil

from memtui.demo.writers import claude_folder
from tests.benchmarks.harness import MEMTUI, PYTHON_FLOOR, once, row
from tests.benchmarks.homes import homes, options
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


def launch(sample):
    home = sample.path

    def first_paint(command, text):
        with Terminal(command, home) as terminal:
            return terminal.shows(text) - terminal.started

    floor = [sys.executable, "-c", TEXTUAL_FLOOR]
    pairs = [(first_paint([MEMTUI], "Description"), first_paint(floor, "first paint")) for _ in range(LAUNCHES)]
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    row(
        "Launch, warm cache",
        sample.size,
        ours / theirs,
        1.3,
        "× Textual floor",
        f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms",
    )


def interaction(sample):
    home, size, large = sample.path, sample.size, sample.is_large
    with Terminal([MEMTUI], home) as terminal:
        terminal.shows("memories")
        process = psutil.Process(terminal.process.pid)
        while process.cpu_percent(1) > 10:  # the first look for changes
            terminal.settle()
        presses, moves, changes = [], [], []
        for _ in range(12):
            terminal.send("/")
            terminal.settle()
            for letter in sample.query(2):
                sent = time.perf_counter()
                terminal.send(letter)
                presses.append(terminal.painted() - sent)
                terminal.settle(random.choice([0, 0.05, 0.15]))  # uneven, as typing is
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
            folder = claude_folder(home, random.choice(list((home / "work").iterdir())))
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


if __name__ == "__main__":
    for sample in homes(options(__doc__)):
        once([MEMTUI, "index"], sample.path)
        launch(sample)
        interaction(sample)
