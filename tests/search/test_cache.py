import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from memtui.engine import Engine
from memtui.search.selection import Selection
from memtui.testing import ok
from tests.search.support import found, store
from tests.support import MEMTUI, append, by_file, claude_folder, write_memory

KILLED_WHILE_WRITING = """
import os, sys
from memtui.cli import main
from memtui.search import word_index
calls = []
def dying(*arguments, real=getattr(word_index, sys.argv[1])):
    real(*arguments)
    calls.append(1)
    if len(calls) == int(sys.argv[2]):
        os._exit(9)
setattr(word_index, sys.argv[1], dying)
main(["index"])
"""


@pytest.fixture
def many(home):
    """Enough for several batches, written on another thread."""
    for project in range(8):
        store(claude_folder(home, f"work/p{project}"), **{f"m{project}x{n}": f"walrus item{n}" for n in range(40)})


def catalog_file():
    return Engine().catalog.cache.path


def assert_whole():
    assert len(found("walrsu", "--limit", 999)) == 320
    assert len(found("item7")) == 8


def test_edits_and_removals_show_at_once(folder):
    store(folder, note="aardvark")
    path, before = folder / "note.md", (folder / "note.md").stat()
    assert found("aardvark") == ["note"]
    store(folder, note="elephant")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (found("aardvark"), found("elephant"), found("elephnat")) == ([], ["note"], ["note"])
    path.unlink()
    assert found("elephant") == found("elephnat") == []
    store(folder, note="elephant")
    assert found("elephant") == ["note"]
    shutil.rmtree(folder)
    assert found("elephant") == []


def test_a_fact_in_the_index_is_neither_new_nor_changed_when_the_index_grows(folder):
    write_memory(folder, "first", "walrus")
    append(folder / "MEMORY.md", "- A walrus has tusks\n")
    engine = Engine()
    engine.refresh()
    rows = engine.catalog.rows(Selection())
    write_memory(folder, "second")
    os.utime(folder / "MEMORY.md", (2_000_000_000, 2_000_000_000))
    assert engine.refresh() == {by_file("second.md")["id"]}
    assert engine.catalog.rows(Selection())[1:] == rows
    fact = engine.catalog.memories(Selection())[-1]
    assert (fact.kind, fact.modified) == ("index-line", 2_000_000_000)


def test_a_cache_kept_up_to_date_answers_like_a_new_one(folder):
    pick, words = random.Random(4), ["apple", "apples", "berry", "getUser", "缓存", "Müller", "x_y", "cherry"]
    for _ in range(25):
        name = f"m{pick.randrange(6)}"
        if pick.random() < 0.3:
            (folder / f"{name}.md").unlink(missing_ok=True)
        else:
            store(folder, **{name: " ".join(pick.sample(words, 2))})
        ok("index")
    kept = [found(query) for query in (*words, "chery", "user")]
    os.remove(catalog_file())
    assert any(kept)
    assert [found(query) for query in (*words, "chery", "user")] == kept


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 99,
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:20_000] + random.Random(1).randbytes(len(data) - 20_000),
        lambda data: data.replace(b'","claude","', b'\0,"claude","'),
    ],
)
def test_a_damaged_cache_rebuilds_itself(many, damage):
    subprocess.run([*MEMTUI, "index"], check=True, capture_output=True)
    assert not list(Path.home().rglob("*-wal"))
    with open(catalog_file(), "r+b") as file:
        data = damage(sound := file.read())
        assert data != sound
        file.seek(0)
        file.write(data)
        file.truncate()
    assert_whole()


def test_the_catalog_of_another_release_is_deleted(folder):
    ok("index")
    os.remove(ours := catalog_file())
    with open(other := os.path.join(os.path.dirname(ours), "catalog-0.sqlite"), "w"):
        pass
    ok("index")
    assert os.path.exists(ours) and not os.path.exists(other)


def test_deleting_the_cache_under_a_running_engine(folder):
    store(folder, note="walrus")
    engine = Engine()
    engine.refresh()
    shutil.rmtree(engine.folders.cache)
    engine.refresh()
    assert engine.finder.by_words("walrus", Selection(), 5).total == 1


@pytest.mark.parametrize("moment", [("note", "2"), ("list_words", "1")])
def test_a_kill_while_indexing_loses_nothing(many, moment):
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, *moment]).returncode == 9
    assert_whole()


@pytest.mark.parametrize("start", [b"", b"not a database" * 99])
def test_processes_share_an_empty_or_damaged_cache(many, start):
    ok("index")
    shutil.rmtree(Engine().folders.cache)
    os.makedirs(Engine().folders.cache)
    with open(catalog_file(), "wb") as file:
        file.write(start)
    command = [*MEMTUI, "search", "walrsu", "--limit", "999", "--json"]
    running = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(4)]
    answers = [process.communicate() for process in running]
    assert [error for _, error in answers] == [b""] * 4
    assert [len(json.loads(out)) for out, _ in answers] == [320] * 4


def test_queries_on_a_pipe_see_changes_between_them(folder):
    command = [*MEMTUI, "search", "-", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for count in range(3):
            print("walrus", file=process.stdin, flush=True)
            assert len(json.loads(process.stdout.readline())) == count
            store(folder, **{f"m{count}": "walrus"})


def test_a_word_search_imports_nothing_heavy(folder):
    store(folder, note="walrus")
    time.sleep(0.05)  # a file younger than the clock's tick is read again, which takes the header parser
    ok("index")
    script = "import sys; from memtui.cli import main; main(['search', 'walrus', '--json']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    heavy = {"numpy", "onnxruntime", "huggingface_hub", "rapidfuzz", "textual", "rich", "yaml", "concurrent"}
    assert "memtui.search.finder" in loaded
    assert heavy.intersection(loaded) == set()
