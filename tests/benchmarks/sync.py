"""Time `memtui sync` with a local remote: python -m tests.benchmarks.sync [--home DIR] [SIZE ...]"""

import statistics
import subprocess

from tests.benchmarks.harness import MEMTUI, environment, once, row
from tests.benchmarks.homes import homes, options

RUNS = 5


def git(home, *words):
    subprocess.run(["git", *words], env=environment(home), check=True, capture_output=True)


def clone_projects(home, names):
    """Give the home each project, as a repository with the same remote as in any other home."""
    for name in names:
        git(home, "init", "--template=", home / "work" / name)
        git(home, "-C", home / "work" / name, "config", "remote.origin.url", f"git@git.example:team/{name}")
    (home / ".config/memtui").mkdir(parents=True, exist_ok=True)
    (home / ".config/memtui/config.toml").write_text('roots = ["~/work"]\n')


def measure(sample):
    first, size = sample.path, sample.size
    second, remote = first.with_name("second"), first.with_name("remote.git")
    for home in (first, second):
        clone_projects(home, [project.name for project in (first / "work").iterdir()])
        once([MEMTUI, "index"], home)
    git(first, "init", "--bare", remote)
    for work, home in (("First `sync`, sending all", first), ("First `sync`, receiving all", second)):
        row(work, size, once([MEMTUI, "sync", "--remote", remote], home), None, "s")
    seconds = statistics.median(once([MEMTUI, "sync"], first) for _ in range(RUNS))
    row("`sync` with nothing new", size, seconds, sample.target(0.5, 2), "s")
    with open(next(second.glob(".claude/projects/*/memory/*[-_]*.md")), "a", encoding="utf-8") as file:
        file.write("One more line.\n")
    for work, home in (("`sync` that sends one edit", second), ("`sync` that receives one edit", first)):
        row(work, size, once([MEMTUI, "sync"], home), None, "s")


if __name__ == "__main__":
    for sample in homes(options(__doc__)):
        measure(sample)
