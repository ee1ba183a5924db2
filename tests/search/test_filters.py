"""Filters on what a list shows, ages, sorting, and filters that are mistyped."""

import subprocess
from datetime import datetime

import pytest

from memtui.engine import Engine
from memtui.search.selection import Selection
from memtui.testing import ok, run
from tests.support import append, by_file, claude_folder, write_memory


def found(query, *more):
    return sorted(memory["title"] for memory in ok("search", query, *more))


@pytest.fixture
def folder(home):
    folder = claude_folder(home)
    write_memory(folder, "glaze", "Dip twice. " * 300, indexed=False)
    append(folder / "MEMORY.md", "- [Émail recipes](glaze.md)\n")
    write_memory(folder, "shelf", "Dip nothing.")
    write_memory(folder, "stray-2021-03-04", "Dip once.", indexed=False)
    append(folder / "MEMORY.md", "\n" * 200)
    write_memory(folder, "late", "Dip last. " * 60)
    append(folder / "MEMORY.md", "## Firing\n- Cone six is enough\n")
    write_memory(home / "work/shop/.claude/agent-memory/potter", "wheel", "Dip the rim.")
    return folder


@pytest.mark.parametrize(
    ("query", "titles"),
    [
        ("is:unloaded", ["Cone six is enough", "late"]),
        ("dip is:unloaded", ["late"]),
        ("is:unindexed", ["stray-2021-03-04"]),
        ("dip is:unindexed is:unloaded", ["late", "stray-2021-03-04"]),
        ("is:unindexed is:unreviewed", ["stray-2021-03-04"]),
        ("before:2022", ["stray-2021-03-04"]),
        ("before:2021-03-01", []),
        ("since:1d stray", ["stray-2021-03-04"]),
        ("size:>2k", ["glaze"]),
        ("size:0.5KB size:<2k", ["late"]),
        ("dip -size:>500", ["shelf", "stray-2021-03-04", "wheel"]),
        ("title:email", ["glaze"]),
        ("title:gla title:firing", ["Cone six is enough", "glaze"]),
        ("title:dip", []),
        ("dip agent:Potter", ["wheel"]),
    ],
)
def test_a_filter_finds(folder, query, titles):
    assert found(query) == titles


def test_making_room_in_the_index_is_seen_by_the_memories_that_were_cut_off(folder):
    assert found("is:unloaded")
    index = folder / "MEMORY.md"
    index.write_text(index.read_text("utf-8").replace("\n" * 200, "\n"), "utf-8")
    assert found("is:unloaded") == []


def test_list_sorts_by_any_column(folder):
    def first(order):
        return ok("list", "--sort", order)[0]["title"]

    assert [first(order) for order in ("size", "loads", "agent")] == ["glaze", "late", "wheel"]
    assert ok("list", "--sort", "age")[-2]["title"] == "stray-2021-03-04"
    assert len(ok("list", "--sort", "use")) == 6


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ("typ:x", "type:x?"),
        ("dip tpye:feedbak", "type:feedback?"),
        ("dip -tags:ci", "tag:ci?"),
        ("is:pined", "is:pinned?"),
        ("is:nice", "unreviewed"),
        ("size:big", "size:>2k"),
        ("befor:2w", "before:2w?"),
        ("after:2w", "since:2w?"),
        ("since:ever", "since:2w"),
        ("type:feedbak", "type:feedback?"),
        ("store:claud", "store:claude?"),
        ("scope:global", "scope:user"),
    ],
)
def test_a_mistyped_filter_is_named(folder, query, advice):
    ran = run("search", query)
    assert (ran.code, ran.out) == (2, "") and advice in ran.err


def test_text_with_a_colon_is_searched(folder):
    texts = ["https://kiln.invalid/a", "std::vector", "error: cracked", "10:30", "size:12px", "tab:width", "C:\\clay"]
    write_memory(folder, "colons", " and ".join(texts))
    for query in texts:
        assert found(query)[:1] == ["colons"], query
    for query in ("site:kiln.invalid", "score:5", "id:7", "os:linux", '"typ:x"', "type: user", "type:note"):
        assert run("search", query).code == 0, query


def test_no_step_of_typing_a_filter_is_a_mistake(folder):
    engine = Engine()
    engine.refresh()
    for query in ("is:unloaded", "size:>=1.5k", "before:2022-03-01", "since:yesterday", "type:project", "scope:agent"):
        for length in range(1, len(query) + 1):
            assert not engine.finder.by_words(query[:length], Selection(), 5, typing=True).mistake, query[:length]
    assert engine.finder.by_words("is:unl", Selection(), 5, typing=True).total == 2
    assert engine.finder.by_words("is:pined", Selection(), 5, typing=True).mistake


def test_a_committed_memory_is_as_old_as_its_commit(home):
    claude_folder(home)
    folder = home / "work/shop/.claude/agent-memory/potter"
    for name in ("wheel", "kiln"):
        write_memory(folder, name)
    who = ("-c", "user.name=a", "-c", "user.email=a@a.invalid")
    for words in (["init"], ["add", "."], [*who, "commit", "-m", "Notes", "--date", "2020-05-06T12:00:00"]):
        subprocess.run(["git", *words], check=True, capture_output=True)
    append(folder / "kiln.md", "More.\n")
    assert found("before:2021") == []  # a search never asks git
    ok("index")
    assert (found("before:2021"), found("since:1d")) == (["wheel"], ["kiln"])
    ok("park", by_file("wheel.md")["id"])
    assert found("before:2021") == ["wheel"]
    assert datetime.fromisoformat(by_file("wheel.md")["modified"]).year > 2020
