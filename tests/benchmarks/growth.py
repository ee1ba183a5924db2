"""How bulk work grows with ten times the size of one folder: python -m tests.benchmarks.growth [SIZE]"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.harness import MEMTUI, Prose, environment, once, row, write_claude


def output(home, *words):
    return subprocess.run([MEMTUI, *words], env=environment(home), cwd=home, check=True, capture_output=True).stdout


def ids(home):
    return [memory["id"] for memory in json.loads(output(home, "list", "--json"))]


def emptied_index(home, index, notes):
    index.write_text("".join(f"- {note.stem.replace('-', ' ')} holds\n" for note in notes))
    output(home, "index")
    index.write_text("- One fact.\n")
    return ["trash"]


def deletions(home, index, notes):
    for note in notes[::2]:
        note.unlink()
    kept = {note.name for note in notes[1::2]}
    lines = index.read_text("utf-8").splitlines(keepends=True)
    index.write_text("".join(line for line in lines if line.partition("(")[2].partition(")")[0] in kept), "utf-8")
    return ["trash"]


def dead_lines(home, index, notes):
    for note in notes[::10]:
        note.unlink()
    return ["dream", "--all"]


def restoring(home, index, notes):
    output(home, "rm", *(half := ids(home)[::2]))
    return ["restore", *half]


WORK = {
    "`trash` after an index of facts is emptied": emptied_index,
    "`trash` after half of the files are deleted": deletions,
    "`dream` with a tenth of the lines dead": dead_lines,
    "`rm` of half": lambda home, *_: ["rm", *ids(home)[::2]],
    "`purge` of a quarter": lambda home, *_: ["purge", "--yes", *ids(home)[::4]],
    "`archive` of half": lambda home, *_: ["archive", *ids(home)[::2]],
    "`restore` of half": restoring,
}


def seconds(prepare, size):
    with tempfile.TemporaryDirectory() as folder:
        home, prose = Path(folder).resolve(), Prose(1)
        (project := home / "work/app").mkdir(parents=True)
        for number in range(size):
            write_claude(home, project, *prose.memory(number))
        (index,) = home.glob(".claude/projects/*/memory/MEMORY.md")
        output(home, "index")
        return once([MEMTUI, *prepare(home, index, sorted(set(index.parent.iterdir()) - {index}))], home)


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 300
    for work, prepare in WORK.items():
        small, large = seconds(prepare, size), seconds(prepare, 10 * size)
        row(f"Growth of {work}", 10 * size, large / small, 12, "×", f"{small:.2f} and {large:.2f} s")
