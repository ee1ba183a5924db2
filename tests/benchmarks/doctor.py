"""Time the doctor and a dream without a model: python -m tests.benchmarks.doctor [--home DIR] [SIZE ...]"""

import statistics

from tests.benchmarks.harness import MEMTUI, once, row
from tests.benchmarks.homes import homes, options

RUNS = 3
UNCHANGED_SECONDS = 0.5


def forget_results(home):
    """Delete what is cached about the memories, but not the catalog or the passes over repositories' histories."""
    for pattern in ("without-secrets-*", "results.sqlite*"):
        for path in home.glob(f".cache/memtui/{pattern}"):
            path.unlink()


def measure(sample, words, target):
    def run():
        return once([MEMTUI, *words], sample.path, codes=(0, 1))

    def afresh():
        forget_results(sample.path)
        return run()

    work = f"`{' '.join(words)}`"
    row(work, sample.size, statistics.median(afresh() for _ in range(RUNS)), target, "s")
    row(
        f"{work} when nothing has changed",
        sample.size,
        statistics.median(run() for _ in range(RUNS)),
        UNCHANGED_SECONDS,
        "s",
    )


if __name__ == "__main__":
    for sample in homes(options(__doc__)):
        once([MEMTUI, "index"], sample.path)
        first = once([MEMTUI, "doctor"], sample.path, codes=(0, 1))
        row("The very first `doctor`, which reads each repository's history", sample.size, first, None, "s")
        measure(sample, ["doctor"], sample.target(2, 10))
        measure(sample, ["dream", "--all", "--dry-run"], sample.target(2, 20))
