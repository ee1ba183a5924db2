"""Work that is shared with a forked copy. Each script is a process of its own, since only one without threads forks."""

import json
import os
import subprocess
import sys

import pytest

from memtui.testing import ok
from tests.support import claude_folder, write_memory

CAN_FORK = hasattr(os, "memfd_create") and len(os.sched_getaffinity(0)) > 1


def printed(script):
    start = "import json, os, time; from memtui.parallel import parallel_map; parent = os.getpid()\n"
    done = subprocess.run([sys.executable, "-c", start + script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def test_each_item_is_done_once_and_the_quicker_process_does_more(tmp_path):
    log = tmp_path / "log"
    found = printed(f"""
def work(n):
    with open({str(log)!r}, 'a') as file:
        file.write(f'{{n}} ')
    while {CAN_FORK} and os.getpid() == parent and len(open({str(log)!r}).read().split()) < 9:
        time.sleep(0.01)
    return 'x' * n * 30_000, os.getpid() == parent
print(json.dumps(list(parallel_map(work, range(9)))))""")
    assert sorted(len(text) for text, _ in found) == [n * 30_000 for n in range(9)]
    assert sorted(map(int, log.read_text().split())) == list(range(9))
    assert sum(is_own for _, is_own in found) == (1 if CAN_FORK else 9)


@pytest.mark.parametrize("mishap", ["os.kill(os.getpid(), 9)", "1 / 0"])
def test_what_the_copy_fails_to_deliver_is_done_by_the_original(mishap):
    work = f"lambda n: {mishap} if n == 5 and os.getpid() != parent else time.sleep(0.2 * (n == 0)) or n"
    assert printed(f"print(sorted(parallel_map({work}, range(8))))") == list(range(8))


def test_a_process_with_threads_does_not_fork():
    idle = "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
    assert printed(idle + "print(len(set(parallel_map(lambda _: os.getpid(), range(4)))))") == 1


def test_the_first_index_also_starts_the_history(home):
    notes = [write_memory(claude_folder(home, f"work/p{n % 4}"), f"note{n}") for n in range(320)]
    assert printed("from memtui.cli import main; main(['index', '--json'])")["memories"] == 320
    assert ok("activity") == []
    for note in notes[:4]:
        note.unlink()
    assert sorted(memory["name"] for memory in ok("trash")) == ["note0", "note1", "note2", "note3"]


def test_a_shared_look_at_the_files_misses_no_change(home):
    folders = [claude_folder(home, f"work/p{number}") for number in range(4)]
    for folder in folders:
        write_memory(folder, "note", "seal")
    ok("index")
    for folder in folders:
        write_memory(folder, "note", "walrus")
    search = "from memtui.search import refresh; refresh.MANY_MEMORIES = 0; from memtui.cli import main\n"
    assert len(printed(search + "main(['search', 'walrus', '--json'])")) == 4
