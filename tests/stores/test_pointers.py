"""Whatever an index reaches is indexed, and a change repairs or reports what points to it."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtui.config import Settings
from memtui.integrations.claude.store import ClaudeStore
from memtui.markdown import index
from memtui.memory import Collection
from memtui.stores.files import scan
from memtui.stores.index_file import IndexFile
from memtui.testing import ok, run, snapshot
from memtui.text import replace_lines
from tests.support import by_file, claude_folder, write_memory


@pytest.fixture
def folder(home):
    return claude_folder(home)


def put(folder, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(text.encode())


def read(folder, name="MEMORY.md"):
    return (folder / name).read_bytes().decode()


def notes(folder, *names):
    for name in names:
        write_memory(folder, name, f"About {len(name)} things.", indexed=False)


def having(folder, field):
    index_file = IndexFile(
        ClaudeStore(Settings()), Collection("claude", str(folder), "project", None), str(folder / "MEMORY.md")
    )
    context = index_file.context(list(scan(str(folder))))
    return {path[len(str(folder)) + 1 : -3].replace("\\", "/") for path, said in context.items() if field in said}


def statuses():
    return [memory["status"] for memory in ok("list", "--status", "all")]


POINTERS = [
    "- [Ship](ship_day.md) — when",
    "- [Ship](Ship_Day.md) — when",
    "- [Ship](memory/ship_day.md) — when",
    "- [Ship](~/.claude/projects/-old-laptop/memory/ship_day.md) — when",
    "- [Ship](/Users/ann/.claude/projects/-shop/memory/ship_day.md) — when",
    "- [[ship_day]] — when",
    "- [[ship-day]] — when",
    "- `ship_day.md` — when",
    "- **ship_day.md**: when",
    "1. memory/ship_day.md (when)",
    "| ship_day.md | when |",
]
FILE_NAMES = ["See ship_day.md.", "See `ship_day.md` first.", "## Shipping (in ship_day.md)", "| When | ship_day.md |"]
LOOSE = ["- Releases: read ship_day first", "| ship_day | when |", "```\nship_day.md\n```", "详见ship_day.md文件"]


@pytest.mark.parametrize("line", [*POINTERS, *FILE_NAMES, *LOOSE, "Releases are in `ship_*.md`."])
def test_any_spelling_indexes(folder, line):
    notes(folder, "ship_day", "lost")
    put(folder, "MEMORY.md", f"# Memory\n{line}\n")
    assert having(folder, "unindexed") == {"lost"}
    assert "dead-link" not in statuses()


@pytest.mark.parametrize(
    "line",
    [
        "We deploy often, and deploy-keys expire.",
        "See docs/deploy.md and https://example.org/memory/deploy.md.",
        "<!--\n- [Deploy](deploy.md)\n- deploy: when\n-->",
        "Lint all `*.md` files, *deploy* too.",
        "- [Theirs](../../other/memory/deploy.md)",
    ],
)
def test_what_only_looks_like_a_name(folder, line):
    notes(folder, "deploy", "../../other/memory/deploy")
    put(folder, "MEMORY.md", f"{line}\n")
    assert having(folder, "unindexed") == {"deploy"}


def test_a_named_sub_folder_and_a_header_name(folder):
    notes(folder, "team/ann", "old/bob")
    put(folder, "n1.md", '---\nname: "Night shift"\n---\nText.\n')
    put(folder, "MEMORY.md", "People are in `team/`.\n- [[Night shift]] — who\n")
    assert having(folder, "unindexed") == {"old/bob"}


@pytest.mark.parametrize("line", POINTERS)
@pytest.mark.parametrize("source", ["MEMORY.md", "hub.md"])
def test_rm_cuts_a_pointer_and_restore_mends_it(folder, line, source):
    notes(folder, "ship_day", "a", "b")
    put(folder, "MEMORY.md", "- [Hub](hub.md)\n")
    put(folder, source, f"- [A](a.md)\r\n{line}\r\n- [B](b.md)\r\n")
    before, memory = snapshot(folder, mtimes=False), by_file("ship_day.md")
    assert "still mentions" not in run("rm", memory["id"]).err
    assert read(folder, source) == "- [A](a.md)\r\n- [B](b.md)\r\n"
    ok("restore", memory["id"])
    assert snapshot(folder, mtimes=False) == before


@pytest.mark.parametrize("line", [*FILE_NAMES, *LOOSE, "ship_day.md is stale: the port is 5433."])
def test_rm_reports_the_words_that_it_leaves(folder, line):
    notes(folder, "ship_day")
    put(folder, "MEMORY.md", f"{line}\n")
    assert "still mentions ship_day.md" in run("rm", by_file("ship_day.md")["id"]).err
    assert read(folder) == f"{line}\n"


def test_rm_takes_one_name_from_a_line_of_several(folder):
    notes(folder, "a", "b", "c")
    put(folder, "MEMORY.md", "- `a.md`, `b.md`, `c.md` — tools\n")
    ok("rm", by_file("b.md")["id"], by_file("a.md")["id"])
    assert read(folder) == "- `c.md` — tools\n"


@pytest.mark.parametrize("line", [*POINTERS, *FILE_NAMES, "See [ship_day.md](ship_day.md)."])
def test_a_rename_repairs_pointers(folder, line):
    notes(folder, "ship_day")
    put(folder, "MEMORY.md", f"{line}\n")
    assert "still mentions" not in run("edit", by_file("ship_day.md")["id"], "--name", "launch").err
    for old in ("ship_day", "Ship_Day", "ship-day"):
        line = line.replace(old, "launch")
    assert read(folder) == f"{line}\n"


@pytest.mark.parametrize("line", LOOSE)
def test_a_rename_reports_what_might_be_an_ordinary_word(folder, line):
    notes(folder, "ship_day")
    put(folder, "MEMORY.md", f"{line}\n")
    assert "still mentions ship_day.md" in run("edit", by_file("ship_day.md")["id"], "--name", "launch").err
    assert read(folder) == f"{line}\n"


def test_hubs_at_any_depth_but_no_passing_mention(folder):
    notes(folder, "deep", "by_stem", "aside", "related", "stray")
    put(folder, "MEMORY.md", "- [Top](top.md)\n- [Story](story.md)\n")
    write_memory(folder, "top", "# Topics\nAll of them:\n- Tools: [[inner]]", indexed=False)
    put(folder, "inner.md", "| Note | On |\n|---|---|\n| deep.md | x |\n| by_stem | y |\n| top.md | back |\n")
    put(folder, "story.md", "One, as in [[aside]].\nTwo.\nThree.\nFour.\n## Related\n- [[related]]\n")
    put(folder, "lost_hub.md", "- [Stray](stray.md)\n")
    assert having(folder, "unindexed") == {"aside", "related", "lost_hub", "stray"}
    assert having(folder, "parked") == set()


def test_a_long_note_with_a_long_list_is_a_hub(folder):
    notes(folder, *(f"n{n}" for n in range(10)))
    put(folder, "MEMORY.md", "- [Guide](guide.md)\n")
    put(folder, "guide.md", "Prose.\n" * 50 + "".join(f"- [[n{n}]]\n" for n in range(10)))
    assert having(folder, "unindexed") == set()


def test_parked_means_only_in_a_second_index(folder):
    notes(folder, "old", "both", "in_hub", "below")
    put(folder, "MEMORY.md", "- [Archive](MEMORY-archive.md)\n- [Both](both.md)\n- [Hub](hub.md)\n")
    put(folder, "hub.md", "- [In](in_hub.md)\n")
    put(folder, "old_hub.md", "- [Below](below.md)\n")
    put(folder, "MEMORY-archive.md", "".join(f"- [x]({n}.md)\n" for n in ("old", "both", "in_hub", "old_hub")))
    assert having(folder, "parked") == {"old", "old_hub"}
    assert having(folder, "unindexed") == set()


def test_a_merge_turns_a_hubs_pointer(folder):
    write_memory(folder, "kept", "The same words.")
    write_memory(folder, "spare", "The same words.", indexed=False)
    write_memory(folder, "hub", "- spare.md: the words")
    ok("dream")
    assert not (folder / "spare.md").exists()
    assert "- kept.md: the words" in read(folder, "hub.md")


def test_restore_does_not_make_a_hub_that_is_gone(folder):
    notes(folder, "a")
    put(folder, "hub.md", "- [A](a.md)\n")
    memory = by_file("a.md")
    ok("rm", memory["id"])
    (folder / "hub.md").unlink()
    assert "did not go back" in run("restore", memory["id"]).err
    assert not (folder / "hub.md").exists()


@pytest.mark.parametrize(
    ("file", "link"),
    [
        (".deploy.md.icloud", "deploy.md"),
        (".team.icloud", "team/deploy.md"),
        (unicodedata.normalize("NFD", "café.md"), "café.md"),
        ("Team/Deploy.md", "team/deploy.md"),
        ("deploy.sync-conflict-20270101-101010-ABCDEFG.md", "deploy.md"),
    ],
)
def test_a_line_is_not_dead_while_its_file_may_exist(folder, file, link):
    put(folder, file, "Text.\n")
    put(folder, "MEMORY.md", f"- [Deploy]({link})\n- [Gone](gone.md)\n- [Gone too](memory/away.md)\n")
    assert statuses().count("dead-link") == 2


def test_nor_behind_a_dangling_symlink_or_an_empty_mount_point(folder, home):
    (folder / "team").symlink_to(home / "nas/team")
    (folder / "one.md").symlink_to(home / "nas/one.md")
    (folder / "mount").mkdir()
    put(folder, "MEMORY.md", "- [A](team/sub/a.md)\n- [B](one.md)\n- [C](mount/c.md)\n")
    assert statuses() == []


LINES = [
    "- [A](a1.md) — x",
    "- [B](b1.md)",
    "  more on a1.md",
    "  - sub",
    "",
    "# H",
    "text",
    "| a1.md |",
    "|---|",
    "```",
]


@given(st.lists(st.sampled_from(LINES), max_size=12), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_cutting_many_items_at_once_gives_what_cutting_each_does(lines, ending, is_ended):
    expected = text = ending.join(["top", *lines]) + (ending if is_ended else "")
    gone = [item for item in index.items(text) if "a1.md" in item.text and item.start]
    for item in reversed(gone):
        expected = replace_lines(expected, item.start, item.end, [])
    assert index.with_items(text, [index.reworded(item, "") for item in gone]) == expected
