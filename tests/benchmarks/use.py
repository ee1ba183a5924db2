"""What counting use costs, and what 4,000 transcripts add to a launch or a hook: python -m tests.benchmarks.use"""

import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from functools import partial
from pathlib import Path

import psutil

from memtui.integrations.claude.layout import dir_name
from tests.benchmarks.app import p95
from tests.benchmarks.harness import MEMTUI, environment, make_home, once, row
from tests.benchmarks.terminal import Terminal
from tests.benchmarks.transcripts import BIG, MANY
from tests.transcripts.homes import REAL
from tests.usage.support import Chat

RUNS = 16
SAMPLE = next(REAL.glob("claude/projects/*/79ea*.jsonl"))
LOOK = """
import resource, time
from memtui.engine import Engine, history, usage
engine = Engine()
history.catch_up(engine)
for _ in range(2):
    started = time.process_time()
    usage.catch_up(engine)
    print(time.process_time() - started)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def looks(home):
    """CPU seconds of a look and of the next one, and the peak of resident MB."""
    output = subprocess.check_output([sys.executable, "-c", LOOK], env=environment(home), cwd=home, text=True)
    return map(float, output.split())


def read_big(home, label, sample, name):
    """A fixture over and over. Its tool output and vendor text were cut, so real files read faster than this."""
    (path := home / name).parent.mkdir(parents=True)
    data = sample.read_bytes()
    with open(path, "wb") as file:
        for _ in range(BIG // len(data) + 1):
            file.write(data)
    seconds, _, resident = looks(home)
    row(
        f"{label} transcript, for use",
        BIG // 10**6,
        seconds,
        round(BIG / 150e6, 2),
        "CPU s",
        f"{BIG / 1e6 / seconds:.0f} MB/s",
    )
    row("  resident", BIG // 10**6, resident, 150, "MB")
    path.unlink()


def add_transcripts(home, count, seed=1):
    """The fixture in each project in turn, and then three reads of the project's memories."""
    pick, projects, sample = random.Random(seed), sorted((home / "work").iterdir()), SAMPLE.read_text(encoding="utf-8")
    for number in range(count):
        project = projects[number % len(projects)]
        chat = Chat(home, uuid.uuid4(), folder=project)
        with open(chat.path, "a", encoding="utf-8") as file:
            file.write(sample.replace("/home/dev/src/shop", str(project)))
        memories = sorted((home / ".claude/projects" / dir_name(str(project)) / "memory").iterdir())
        for path in pick.choices(memories, [1 / rank**2 for rank in range(1, len(memories) + 1)], k=3):
            chat.read(path)


def wait_for_helpers(home):
    """The process that follows a hook must not run beside the next measurement."""
    for process in psutil.process_iter(["cmdline"]):
        if str(home / "work/app0") in (process.info["cmdline"] or ()):
            psutil.wait_procs([process])


def children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def hook(home, name, prompt):
    """Seconds by the clock, which the agent waits, and of CPU."""
    event = {"hook_event_name": name, "session_id": str(uuid.uuid4()), "cwd": str(home / "work/app0"), "prompt": prompt}
    before, started = children_seconds(), time.perf_counter()
    command, given = [MEMTUI, "hook", "claude"], json.dumps(event).encode()
    subprocess.run(command, env=environment(home), input=given, check=True, capture_output=True)
    seconds = time.perf_counter() - started, children_seconds() - before
    wait_for_helpers(home)
    time.sleep(0.2)
    return seconds


def launch(home):
    with Terminal([MEMTUI], home) as terminal:
        return terminal.shows("app") - terminal.started


def in_turn(measure, homes, runs=RUNS):
    """A figure for each home, again and again. Each goes first as often, since the order shows on a busy machine."""
    steps = [1, -1] * (runs // 2)
    return [[measure(home) for home in homes[::step]][::step] for step in steps]


def compare(label, pairs):
    among, without = (statistics.median(side) for side in zip(*pairs, strict=True))
    row(label, MANY, among / without, 1.1, "× none", f"{among * 1000:.0f} ms against {without * 1000:.0f} ms")


def forget(home):
    for path in home.glob(".local/share/memtui/use.sqlite*"):
        path.unlink()


def key_presses(home, prose):
    """The seconds that each key took, in an app that has every transcript still to read."""
    forget(home)
    presses = []
    with Terminal([MEMTUI], home) as terminal:
        terminal.shows("memories")
        time.sleep(2)
        for _ in range(4):
            terminal.send("/")
            terminal.settle(0.05)
            for letter in prose.random.choice(prose.topical[:1500]):
                sent = time.perf_counter()
                terminal.send(letter)
                presses.append(terminal.painted(0.02) - sent)
                terminal.settle(0.05)
            terminal.send("\x1b")
            time.sleep(0.3)
            terminal.settle(0.05)
    return presses


def many(root):
    homes = full, bare = root / "full", root / "bare"
    for home in homes:
        prose = make_home(home, 2000, seed=1)
        once([MEMTUI, "index"], home)
    add_transcripts(full, MANY)
    compare("Launch, none of them read yet", in_turn(launch, homes))
    rounds = in_turn(partial(key_presses, prose=prose), homes, 4)
    for label, side in zip(("while it reads them", "with no transcripts"), zip(*rounds, strict=True), strict=True):
        presses = [seconds for some in side for seconds in some]
        row(
            f"Key press {label}, p95",
            MANY,
            p95(presses),
            33,
            "ms",
            f"median {statistics.median(presses) * 1000:.0f} ms",
        )
    forget(full)
    first, unchanged, resident = looks(full)
    size = sum(path.stat().st_size for path in full.rglob("*.jsonl")) / 1e6
    row(
        "The first look",
        MANY,
        first,
        None,
        "CPU s",
        f"{size:.0f} MB, {size / first:.0f} MB/s, {resident:.0f} MB resident",
    )
    row("A look when nothing has changed", MANY, unchanged * 1000, None, "CPU ms")
    row("The log's size", MANY, (full / ".local/share/memtui/use.sqlite").stat().st_size / 1e6, None, "MB")
    compare("Launch", in_turn(launch, homes))
    prompt = max((bare / ".claude/projects" / dir_name(str(bare / "work/app0"))).glob("memory/*-*.md")).stem.replace(
        "-", " "
    )
    for name in ("SessionStart", "UserPromptSubmit", "Stop"):
        runs = in_turn(partial(hook, name=name, prompt=prompt), homes)
        for place, unit in enumerate(("clock", "CPU")):
            compare(f"Hook {name}, {unit}", [(among[place], without[place]) for among, without in runs])
    for words in (["use"], ["search", "is:unused"]):
        row(f"`{' '.join(words)}`", MANY, statistics.median(once([MEMTUI, *words], full) for _ in range(5)), None, "s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        read_big(root / "a", "Claude Code", SAMPLE, ".claude/projects/p/c.jsonl")
        read_big(root / "b", "Codex", next(REAL.rglob("*0767e2.jsonl")), ".codex/sessions/rollout-c.jsonl")
        many(root)
