"""Three machines make random changes, and sync in any order, with kills. MEMTUI_TEST_SEEDS runs more seeds."""

import itertools
import os
import random
import re

import pytest

from memtui.engine import Engine
from memtui.sync.findings import DISAGREEMENTS
from tests.conftest import REAL_ENV
from tests.sync.machines import NOTHING, Machine

NAMES = ("tides", "fares", "crew", "fuel", "route", "radio", "ramp")
STEPS = 60


def words_in(text):
    return set(re.findall(r"word\d+", text))


class Story:
    """Every saved line has a word of its own. One that its writer has seen and replaced need not last."""

    def __init__(self, seed, killed):
        self.random, self.killed = random.Random(seed), killed
        self.numbers, self.saved = itertools.count(), set()

    def line(self):
        self.saved.add(word := f"word{next(self.numbers)}")
        return f"This line says {word}."

    def act(self, machine):
        machine.enter()
        notes = sorted(path.stem for path in machine.folder.glob("*.md") if not path.name.startswith("MEMORY"))
        free = [name for name in NAMES if name not in notes]
        actions = ["sync"] * 5 + ["kill"] * 2 + ["add"] * 3 * bool(free) + ["rename"] * bool(notes and free)
        actions += ["replace", "replace", "append", "hook", "rm", "unlink", "archive", "decide"] * bool(notes)
        action, name = self.random.choice(actions), self.random.choice(notes or free)
        path = machine.folder / f"{name}.md"
        if action == "sync":
            machine.sync()
        elif action == "kill":
            self.killed(self.random.randint(1, 30), "sync", "--remote", str(machine.remote))
        elif action == "add":
            machine.write(self.random.choice(free), "\n".join(self.line() for _ in range(3)))
        elif action == "append":
            path.write_text(f"{path.read_text()}{self.line()}\n")
        elif action == "replace":
            old = self.random.choice(re.findall(r"This line says \w+\.", path.read_text()))
            self.saved -= words_in(old)
            machine.replace(path.name, old, self.line())
        elif action == "hook":
            index = machine.text("MEMORY.md") if (machine.folder / "MEMORY.md").exists() else ""
            for old in re.findall(rf"\({name}\.md\).*", index)[:1]:
                self.saved -= words_in(old)
                machine.replace("MEMORY.md", old, f"({name}.md) — {self.line()}")
        elif action == "decide":
            for removal in machine.waiting("removal"):
                machine.ok("review", self.random.choice(("accept", "reject")), removal["id"])
        else:
            self.through_memtui(machine, action, path, free)

    def through_memtui(self, machine, action, path, free):
        (found,) = [memory["id"] for memory in machine.ok("list") if memory["path"] == str(path)] or [None]
        if not found or not path.exists():  # a killed sync has just been taken back
            return
        if action == "unlink":
            machine.ok("trash")  # as an agent's hooks would have recorded it
            path.unlink()
            machine.ok("trash")
        elif action == "rename":
            machine.run("edit", found, "--name", self.random.choice(free))
        else:
            machine.ok(action, found)


def reachable(machine):
    machine.ok("trash")
    state = Engine().state
    kept = [str(value) for (value,) in state.rows("SELECT value FROM records WHERE kind IN ('trash', 'archive')")]
    conflicts = [found.other for found in state.records(DISAGREEMENTS).values()]
    return words_in(
        "\n".join([*kept, *conflicts, *(data.decode() for data in machine.files(machine.folder.parent).values())])
    )


def memory_of(machine):
    return {name: data for name, data in machine.files(machine.folder.parent).items() if "catalogue" not in name}


@pytest.mark.skipif(os.name == "nt", reason="forks")
@pytest.mark.parametrize("seed", range(int(REAL_ENV.get("MEMTUI_TEST_SEEDS", 2))))
def test_three_machines_converge_and_lose_no_text(home, remote, killed, seed):
    machines = [Machine(home.parent / name, remote) for name in ("one", "two", "three")]
    story = Story(seed, killed)
    for _ in range(STEPS):
        story.act(story.random.choice(machines))
    for _ in range(6):
        reports = [machine.sync() for machine in machines]
        if reports == [NOTHING] * 3:
            break
        for machine in machines:
            for removal in machine.waiting("removal"):
                machine.ok("review", story.random.choice(("accept", "reject")), removal["id"])
    assert reports == [NOTHING] * 3
    assert memory_of(machines[0]) == memory_of(machines[1]) == memory_of(machines[2])
    assert story.saved <= set().union(*map(reachable, machines))
    assert not any(b"<<<<" in data for data in memory_of(machines[0]).values())
