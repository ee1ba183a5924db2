"""`park` and then `unpark` give the index back as it was."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtui.engine import Engine
from memtui.memory import Collection
from memtui.plan import Plan
from memtui.stores import parking
from memtui.testing import ok, snapshot
from tests.support import append, by_file, claude_folder, write_memory

A, B, C = (f"- [{name}]({name}.md) — see there\n" for name in "abc")
TABLE = "| File | Hook |\n|---|---|\n| [a](a.md) | see there |\n"


@pytest.fixture
def folder(home):
    folder = claude_folder(home)
    for name in "abc":
        write_memory(folder, name)
    return folder


def id_of(name):
    return by_file(f"{name}.md")["id"]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        pytest.param(f"{B}{A}\n\n## Rest\n{C}", id="two blank lines"),
        pytest.param(f"{B}\n{A}\n{C}", id="blank lines"),
        pytest.param(f"{B}\n## Part\n\n<!-- Only what\nwas measured. -->\n{A}\n---\n\n## Rest\n{C}", id="comment"),
        pytest.param(f"{B}\n## Part\n{TABLE}\n## Rest\n{C}", id="table"),
        pytest.param(f"{B}{A}- [Its other side](a.md) — more\n{C}", id="listed twice"),
    ],
)
def test_the_same_bytes_come_back(folder, text, ending):
    (folder / "MEMORY.md").write_text(text, "utf-8", newline=ending)
    before = snapshot(folder, mtimes=False)
    ok("park", id_of("a"))
    assert "(a.md)" in (folder / "MEMORY-archive.md").read_text("utf-8")
    ok("unpark", id_of("a"))
    assert snapshot(folder, mtimes=False) == before


def test_the_top_lines_of_an_index_without_a_title_stay_on_top(folder):
    ok("park", id_of("a"), id_of("b"))
    ok("unpark", id_of("b"), id_of("a"))
    assert (folder / "MEMORY.md").read_text("utf-8") == A + B + C


def test_a_comment_written_in_the_second_index_stays_there(folder):
    ok("park", id_of("b"))
    append(folder / "MEMORY-archive.md", "<!-- Review these in spring. -->\n")
    ok("unpark", id_of("b"))
    assert (folder / "MEMORY-archive.md").read_text("utf-8") == "<!-- Review these in spring. -->\n"
    assert (folder / "MEMORY.md").read_text("utf-8").endswith(A + B + C)


def test_a_line_that_was_never_in_the_index_comes_without_its_heading(folder):
    (folder / "MEMORY.md").write_text(B + C, "utf-8")
    (folder / "MEMORY-archive.md").write_text(f"# Old notes\n{A}", "utf-8")
    ok("park", id_of("c"))
    ok("unpark", id_of("a"))
    assert (folder / "MEMORY.md").read_text("utf-8") == f"{parking.SIGNPOST}\n{B}{A}"


def test_a_memory_in_both_indexes_is_not_listed_twice(folder):
    (folder / "MEMORY-archive.md").write_text(B, "utf-8")
    before = snapshot(folder)
    ok("unpark", id_of("b"))
    assert snapshot(folder) == before


PIECES = ["- fact #\n", "- fact #\n\n", "- fact #\n  - remark #\n", "## Part #\n", "\n## Part #\n\n", "<!-- # -->\n"]


@given(st.lists(st.tuples(st.sampled_from(PIECES), st.booleans()), max_size=12), st.randoms())
def test_any_entries_come_back_in_any_order(home, pieces, random):
    engine, collection = Engine(), Collection("claude", str(home), "project", str(home))
    store, plan = engine.stores["claude"], Plan(engine.state)
    path, second = str(home / "MEMORY.md"), home / "MEMORY-archive.md"
    pieces.insert(random.randint(0, len(pieces)), ("- fact #\n", True))
    text = "".join(piece.replace(" #", f" {number}") for number, (piece, _) in enumerate(pieces))
    second.write_text("\n", "utf-8")  # a plan looks for second indexes on disk
    plan.delete(str(second))
    plan.write(path, text)
    parking.park(plan, store, collection, [f"- fact {number}" for number, (_, goes) in enumerate(pieces) if goes])
    facts = [fact for fact in store.staged(plan, collection, str(second)) if fact.key]
    random.shuffle(facts)
    for fact in facts:
        parking.unpark(plan, store, fact)
    assert plan.text(path) == text and not plan.exists(str(second))
