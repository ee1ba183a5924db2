"""Speed of indexing and search: python -m tests.benchmarks.search [--words-only] [--home DIR] [SIZE ...]"""

import os
import shutil
import statistics
import subprocess
import sys
import time

from memtui.search.model_files import DEFAULT_MODEL
from tests.benchmarks.harness import MEMTUI, PYTHON_FLOOR, against_floor, environment, once, row
from tests.benchmarks.homes import USUAL, homes, options

TARGETS = {  # at the usual size, and at the large one
    "index": (0.8, 5),
    "words": (2.5, 5),
    "vectors": (40, 400),
    "meaning": (14, 18),
    "watched": (3, 3),
}
RUNS = 15


def report(work, size, value, unit, target=None, detail=""):
    row(work, size, value, target and TARGETS[target][size > USUAL], unit, detail)


def whole_process(work, size, home, commands, target=None):
    seconds, floor = against_floor(commands, home)
    report(work, size, seconds / floor, "× floor", target, f"{seconds * 1000:.0f} ms; floor {floor * 1000:.0f} ms")


def measure(sample, words_only):
    home, size = sample.path, sample.size
    queries = [sample.query(1 + number % 3) for number in range(RUNS)]
    searches = [[MEMTUI, "search", query, "--json"] for query in queries]

    for work, command in (
        ("First word index", searches[0]),
        ("The same by `memtui index`, with the history's first look", [MEMTUI, "index"]),
    ):
        firsts, floors = [], []
        for _ in range(3):
            for folder in (".cache", ".local"):
                shutil.rmtree(home / folder, ignore_errors=True)
            firsts.append(once(command, home))
            floors.append(once(PYTHON_FLOOR, home))
        spread = f"{min(firsts):.2f} to {max(firsts):.2f} s; floor {statistics.median(floors) * 1000:.0f} ms"
        report(work, size, statistics.median(firsts), "s", "index", spread)
    whole_process("`memtui search` by words", size, home, searches, "words")
    if ripgrep := shutil.which("rg"):
        commands = [[ripgrep, "-il", query.split()[0], ".claude"] for query in queries]
        whole_process("ripgrep, one word, unranked", size, home, commands)
    if words_only:
        return

    empty = home / "empty"
    empty.mkdir()
    once([MEMTUI, "index", "--semantic"], empty)  # the download is not timed
    report("First semantic index", size, once([MEMTUI, "index", "--semantic"], home), "s", "vectors")
    whole_process("`memtui search` by meaning", size, home, searches, "meaning")
    with subprocess.Popen([MEMTUI, "watch"], env=environment(home), cwd=home, stderr=subprocess.DEVNULL) as watch:
        try:
            time.sleep(5)  # to start, and load the model
            whole_process("`memtui search` by meaning, with `watch` running", size, home, searches, "watched")
        finally:
            watch.terminate()
    if memsearch := shutil.which("memsearch"):
        time_memsearch(memsearch, home, queries)


def time_memsearch(program, home, queries):
    """With our model, and on one project only: indexing all would take it too long."""
    folder = sorted(home.glob(".claude/projects/*/memory"))[-1]
    size, model = len(os.listdir(folder)), ["--provider", "onnx", "--model", DEFAULT_MODEL]
    try:
        report("memsearch index", size, once([program, "index", *model, "--max-chunk-size=800", folder], home), "s")
        whole_process("memsearch search", size, home, [[program, "search", *model, query] for query in queries[:5]])
    except subprocess.CalledProcessError as error:
        print(f"memsearch failed; it needs its onnx extra: {error.stderr.decode()[-200:]}", file=sys.stderr)


if __name__ == "__main__":
    chosen = options(__doc__, "--words-only")
    for sample in homes(chosen):
        measure(sample, chosen.words_only)
