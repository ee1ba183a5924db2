"""Time `memtui sync` with a local remote: python -m tests.benchmarks.sync [COUNT ...]"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.harness import MEMTUI, environment, make_home, once, row

TARGETS = {2_000: 0.5, 20_000: 2}
RUNS = 5


def git(home, *words):
    subprocess.run(["git", *words], env=environment(home), check=True, capture_output=True)


def clone_projects(home, names):
    for name in names:
        git(home, "init", "--template=", home / "work" / name)
        git(home, "-C", home / "work" / name, "remote", "add", "origin", f"git@git.example:team/{name}")
    (home / ".config/memtui").mkdir(parents=True)
    (home / ".config/memtui/config.toml").write_text('roots = ["~/work"]\n')


def main(counts):
    for count in counts:
        with tempfile.TemporaryDirectory() as folder:
            first, second, remote = (Path(folder).resolve() / name for name in ("first", "second", "remote.git"))
            make_home(first, count, seed=1)
            for home in (first, second):
                clone_projects(home, [project.name for project in (first / "work").iterdir()])
                once([MEMTUI, "index"], home)
            git(first, "init", "--bare", remote)
            for work, home in (("first sync, sending all", first), ("first sync, receiving all", second)):
                row(work, count, once([MEMTUI, "sync", "--remote", remote], home), None, "s")
            assert len(list(second.glob(".claude/projects/*/memory/*.md"))) > count * 0.9
            seconds = statistics.median(once([MEMTUI, "sync"], first) for _ in range(RUNS))
            row("sync with nothing new", count, seconds, TARGETS.get(count), "s")
            with open(next(first.glob(".claude/projects/*/memory/*-*.md")), "a", encoding="utf-8") as file:
                file.write("One more line.\n")
            for work, home in (("sync that sends one edit", first), ("sync that receives one edit", second)):
                row(work, count, once([MEMTUI, "sync"], home), None, "s")


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or TARGETS)
