"""Time commands beside a claude-mem database of 50,000 rows: python -m tests.benchmarks.claude_mem"""

import json
import sqlite3
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from importlib import import_module
from pathlib import Path

from tests.benchmarks.harness import MEMTUI, environment, make_home, once, row

ROWS, RUNS = 50_000, 7
ADD = """INSERT INTO observations (memory_session_id, project, type, title, subtitle, narrative, facts, created_at,
    created_at_epoch) VALUES ('s', ?, 'change', ?, ?, ?, ?, '', 1799061700000)"""


def add_rows(database, prose, count):
    def values(number):
        return f"app{number % 10}", prose(7), prose(14), prose(80), json.dumps([prose(14) for _ in range(4)])

    with closing(sqlite3.connect(database)) as db, db:
        db.executemany(ADD, map(values, range(count)))


def hook(home, prompt):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": prompt, "cwd": str(home / "work/app0")}
    started, given = time.perf_counter(), json.dumps(event | {"prompt": prompt}).encode()
    subprocess.run([MEMTUI, "hook", "codex"], env=environment(home), input=given, capture_output=True)
    return time.perf_counter() - started


def measure(home):
    def search():
        return once([MEMTUI, "search", " ".join(prose.random.sample(prose.topical[:1500], 2))], home)

    def after_a_row(work):
        add_rows(database, prose, 1)
        return work()

    prose = make_home(home, 2000, seed=1)
    once([MEMTUI, "index"], home)
    without = statistics.median(hook(home, prose(12)) for _ in range(RUNS))
    database = import_module("tests.stores.homes.claude-mem").database(home)
    add_rows(database, prose, ROWS)
    row(
        "claude-mem: the first index",
        ROWS,
        once([MEMTUI, "index"], home),
        None,
        "s",
        f"{database.stat().st_size >> 20} MB",
    )
    works = {
        "`search`": search,
        "`search` after a new row": lambda: after_a_row(search),
        "`list`": lambda: once([MEMTUI, "list"], home),
        "the prompt hook after a new row": lambda: after_a_row(lambda: hook(home, prose(12))),
    }
    for name, work in works.items():
        detail = f"{without:.2f} s without claude-mem" if "hook" in name else ""
        row(f"claude-mem: {name}", ROWS, statistics.median(work() for _ in range(RUNS)), None, "s", detail)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder).resolve())
