"""Speed of reading transcripts, and of finding that none is new.  Run: python -m tests.benchmarks.transcripts"""

import json
import statistics
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from memtui.integrations.claude.layout import dir_name
from tests.benchmarks.harness import MEMTUI, against_floor, environment, make_home, once, row
from tests.standin import StandIn
from tests.transcripts.homes import REAL

BIG, MANY = 500_000_000, 4000
READ = """
import resource, sys, time
from memtui.config import Settings
from memtui.extract.backlog import Backlog
from memtui.transcripts import sources
(conversation,) = sources.conversations(Settings())
started = time.process_time()
with open(conversation.paths[0], "rb") as file:
    sum(1 for _ in file)
floor, started, wall = time.process_time() - started, time.process_time(), time.perf_counter()
count = sum(1 for _ in {work})
seconds, wall = time.process_time() - started, time.perf_counter() - wall
print(seconds, wall, floor, count, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""
WORK = {
    "turns": "sources.turns(conversation)",
    "calls": "Backlog(Settings(), {}, print).waiting(conversation, redacted=False)",
}


def read_big(home, label, sample, name):
    """A fixture over and over. Its tool output and vendor text were cut, so real files read faster than this."""
    path = home / name
    path.parent.mkdir(parents=True)
    data = sample.read_bytes()
    with open(path, "wb") as file:
        for _ in range(BIG // len(data) + 1):
            file.write(data)
    for unit, work in WORK.items():
        command = [sys.executable, "-c", READ.replace("{work}", work)]
        output = subprocess.run(command, env=environment(home), check=True, capture_output=True, text=True).stdout
        seconds, wall, floor, _, resident = map(float, output.split())
        detail = f"{BIG / 1e6 / seconds:.0f} MB/s, {seconds / floor:.1f} × splitting lines, {wall:.1f} s by the clock"
        row(f"{label} transcript, to {unit}", BIG // 10**6, seconds, round(BIG / 150e6, 2), "CPU s", detail)
        row("  resident", BIG // 10**6, resident, 150, "MB")
    path.unlink()


def nothing_new(home):
    make_home(home, 2000, seed=1)
    projects = sorted((home / "work").iterdir())
    listing = [[MEMTUI, "search", "needle7"]] * 7
    once(listing[0], home)
    without = against_floor(listing, home)
    sample = next(REAL.glob("claude/projects/*/79ea*.jsonl")).read_text(encoding="utf-8")
    for number in range(MANY):
        project = projects[number % len(projects)]
        path = home / ".claude/projects" / dir_name(str(project)) / f"{uuid.uuid4()}.jsonl"
        path.parent.mkdir(exist_ok=True)
        path.write_text(sample.replace("/home/dev/src/shop", str(project)), encoding="utf-8")
    among = against_floor(listing, home)
    ratio = (among[0] / among[1]) / (without[0] / without[1])
    row("Start and refresh, against no transcripts", MANY, ratio, None, "×", f"{among[0]:.3f} s, {without[0]:.3f} s")
    with StandIn(lambda request: {"memories": []}) as server:
        extract = [MEMTUI, "extract", "--model", "openai:any", "--json"]
        for label, scope in (("one project", ["--project", str(projects[0])]), ("all projects", ["--all"])):
            catch_up = [*extract, *scope, "--days", "9"]
            done = subprocess.run(catch_up, env=environment(home) | server.environment, check=True, capture_output=True)
            assert not json.loads(done.stdout)["skipped"]
            seconds = statistics.median(once([*extract, *scope], home) for _ in range(5))
            row(f"Finding nothing new, {label}", MANY, seconds, 1, "s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        read_big(
            root / "a", "Claude Code", next(REAL.glob("claude/projects/*/79ea*.jsonl")), ".claude/projects/p/c.jsonl"
        )
        read_big(root / "b", "Codex", next(REAL.rglob("*0767e2.jsonl")), ".codex/sessions/rollout-c.jsonl")
        nothing_new(root / "c")
