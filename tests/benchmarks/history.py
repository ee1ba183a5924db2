"""What keeping history costs: python -m tests.benchmarks.history [SIZE...]"""

import os
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

from memtui.engine import Engine, history
from memtui.engine.purge import purge
from tests.benchmarks.harness import environment, make_home, row


def timed(work):
    """Seconds of this process's CPU, which a busy machine distorts least, and of the clock."""
    cpu, clock = time.process_time(), time.perf_counter()
    work()
    return time.process_time() - cpu, time.perf_counter() - clock


def lateness_during(work):
    """How late a thread that wakes every 5 ms runs, as the app's does for a key."""
    worker, late = threading.Thread(target=work), []
    worker.start()
    while worker.is_alive():
        started = time.perf_counter()
        time.sleep(0.005)
        late.append(time.perf_counter() - started - 0.005)
    return statistics.quantiles(late, n=20)[-1]


def measure(home, size):
    make_home(home, size, seed=1)
    time.sleep(2)  # files written just now are read twice
    engine = Engine()
    kept = Path(engine.folders.data, "history.sqlite")
    files = sorted(home.glob(".claude/projects/*/memory/*-*.md"))

    def report(work, action):
        cpu, clock = timed(action)
        row(work, size, cpu * 1000, None, "ms", f"{clock * 1000:.0f} ms by the clock")
        return cpu

    index = report("First word index", engine.refresh)
    first = report("First look", lambda: history.record(engine))
    row("First look / first word index", size, first / index, None, "×")
    row("History / the files", size, kept.stat().st_size / sum(file.stat().st_size for file in files), None, "×")
    report("A look when nothing changed", lambda: history.record(engine))
    files[0].write_text(files[0].read_text() + "The login is Zq7xvKw93hTplm.\n")
    engine.refresh()
    report("A look after one edit", lambda: history.record(engine))
    for file in files[1:24]:
        file.unlink()
    engine.refresh()
    report("A look after 23 deletions", lambda: history.record(engine))
    report("Purge of a secret", lambda: purge(engine, "Zq7xvKw93hTplm"))
    report("Purge of a memory", lambda: purge(engine, [engine.trash()[0].shown]))
    kept.unlink()
    late = lateness_during(lambda: history.record(Engine("app")))
    row("Another thread's wait during the first look, p95", size, late * 1000, None, "ms")


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (2000, 20000)):
        with tempfile.TemporaryDirectory() as folder:
            home, variables = Path(folder).resolve(), environment(Path(folder).resolve())
            os.environ.clear()
            os.environ.update(variables)
            os.chdir(home)
            measure(home, size)
            os.chdir(home.parent)
