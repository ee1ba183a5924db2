"""Time `memtui doctor`: python -m tests.benchmarks.doctor [COUNT ...]"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.harness import MEMTUI, PYTHON_FLOOR, environment, make_home, once, row

TARGETS = {2_000: 2, 20_000: 10}
RUNS = 5


def give_every_check_work(home, prose):
    """Each project gets 60 rules and 200 files, and a third of the memories a link and a path."""
    for project in (home / "work").iterdir():
        (project / "CLAUDE.md").write_text("".join(f"- {prose(14)}.\n" for _ in range(60)))
        (project / ".git").mkdir()
        (project / "src").mkdir()
        for number in range(200):
            (project / f"src/file{number}.py").touch()
    for folder in home.glob(".claude/projects/*/memory"):
        paths = sorted(set(folder.iterdir()) - {folder / "MEMORY.md"})
        for number, path in enumerate(paths[::3]):
            with open(path, "a", encoding="utf-8") as file:
                file.write(f"See [[{paths[number].stem}]] and `src/file{number * 20}.py`.\n")


def doctor(home, *, cold):
    for verdicts in home.rglob("memtui/without-secrets-*") if cold else ():
        verdicts.unlink()
    started, before = time.perf_counter(), os.times()
    ran = subprocess.run([MEMTUI, "doctor", "--json"], env=environment(home), cwd=home, capture_output=True)
    assert ran.stdout.startswith(b"["), ran.stderr
    return time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])


def main(counts):
    for count in counts:
        for kind in ("plain", "with rules, links and paths"):
            with tempfile.TemporaryDirectory() as folder:
                home = Path(folder).resolve()
                prose = make_home(home, count, seed=1)
                if kind != "plain":
                    give_every_check_work(home, prose)
                once([MEMTUI, "index"], home)
                for cold in (True, False):
                    runs = [(*doctor(home, cold=cold), once(PYTHON_FLOOR, home)) for _ in range(RUNS)]
                    seconds, cpu, floor = map(statistics.median, zip(*runs, strict=True))
                    work = f"doctor, {'first' if cold else 'later'} run, {kind}"
                    row(
                        work,
                        count,
                        seconds,
                        TARGETS.get(count),
                        "s",
                        f"{seconds / floor:.0f} × Python floor, {cpu:.2f} s of CPU",
                    )


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or TARGETS)
