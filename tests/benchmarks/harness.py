"""Sample homes, floors and the table that benchmarks print. Every figure is compared within one run."""

import itertools
import os
import random
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from datetime import date, timedelta
from pathlib import Path
from pydoc_data.topics import topics

from memtui.integrations.claude.layout import dir_name

MEMTUI = str(Path(sys.executable).with_name("memtui"))
PYTHON_FLOOR = [sys.executable, "-c", "import sqlite3, json, argparse, tomllib"]
PER_PROJECT = 50


class Prose:
    """Words by a Zipf law: the vocabulary of Python's own manual, then a long tail of identifiers."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        ranked = Counter(re.findall("[a-z]{2,14}", " ".join(topics.values()).lower()))
        self.words = [word for word, _ in ranked.most_common()]
        self.topical = self.words[60:]
        self.words += ["_".join(self.random.sample(self.topical, 2)) for _ in range(30_000)]
        self._weights = list(itertools.accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def __call__(self, length):
        return " ".join(self.random.choices(self.words, cum_weights=self._weights, k=length))

    def memory(self, number):
        """(name, description, type, date, body). Only this memory holds the word needle<number>."""
        pick = self.random
        story = self(min(3000, int(pick.lognormvariate(5.2, 0.7))))
        return (
            "-".join([*pick.sample(self.topical, 3), str(number)]),
            self(pick.randint(8, 22)),
            pick.choices(["feedback", "project", "reference", "user"], [4, 4, 1, 1])[0],
            date(2026, 1, 1) + timedelta(days=pick.randrange(360)),
            f"{story} needle{number}.\n\n**Why:** {self(25)}.\n**How to apply:** {self(25)}.",
        )

    def spread(self, home, count):
        """A project folder for each of `count` memories; a few projects get most."""
        projects = [home / "work" / f"app{n}" for n in range(max(1, count // PER_PROJECT))]
        for project in projects:
            project.mkdir(parents=True, exist_ok=True)
        return self.random.choices(projects, [1 / (rank + 4) for rank in range(len(projects))], k=count)


def write_claude(home, project, name, description, kind, day, body):
    folder = home / ".claude/projects" / dir_name(str(project)) / "memory"
    folder.mkdir(parents=True, exist_ok=True)
    header = f"name: {name}\ndescription: {description}\nmetadata:\n  type: {kind}\n  modified: {day}T09:00:00.000Z"
    (folder / f"{name}.md").write_text(f"---\n{header}\n---\n\n{body}\n", encoding="utf-8")
    with open(folder / "MEMORY.md", "a", encoding="utf-8") as index:
        index.write(f"- [{name}]({name}.md) — {description[:60].strip()}\n")


def make_home(home, count, seed):
    """Fill a folder with Claude Code memories, and return the Prose that wrote them."""
    prose = Prose(seed)
    for number, project in enumerate(prose.spread(home, count)):
        write_claude(home, project, *prose.memory(number))
    return prose


def environment(home):
    """A cleared environment: only the scratch home, and what a model download needs."""
    kept = {k: v for k, v in os.environ.items() if k.startswith(("HF_", "SSL_", "REQUESTS_"))}
    kept.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
    return kept | {"HOME": str(home), "PATH": os.defpath, "LANG": "C.UTF-8", "TERM": "xterm-256color"}


def once(command, home, codes=(0,)):
    """Return the seconds that a command takes. It must end with one of these exit codes."""
    started = time.perf_counter()
    ran = subprocess.run(command, env=environment(home), cwd=home, capture_output=True, input=b"")
    if ran.returncode not in codes or b"internal error" in ran.stderr:
        raise subprocess.CalledProcessError(ran.returncode, command, ran.stdout, ran.stderr)
    return time.perf_counter() - started


def against_floor(commands, home):
    """Median seconds of the commands, and of the Python floor run in turn with them."""
    pairs = [(once(command, home), once(PYTHON_FLOOR, home)) for command in commands]
    return tuple(statistics.median(side) for side in zip(*pairs, strict=True))


def row(work, size, value, target, unit, detail=""):
    """Print one line of a Markdown table."""
    verdict = "" if target is None else "met" if value <= target * 1.1 else "MISSED"
    goal = "" if target is None else f"{target:g} {unit}"
    print(f"| {work} | {size:,} | {float(format(value, '.3g')):g} {unit} | {goal} | {verdict} | {detail} |", flush=True)
