import pytest

from memtui.review.fact_check import restates as passes
from memtui.testing import ok
from tests.support import claude_folder


@pytest.mark.parametrize(
    ("kept", "dropped"),
    [
        ("Alert when queue latency is > 200 ms.", "Alert when queue latency is < 200 ms."),
        (
            "The limit is 10 MB for avatars and 50 MB for videos.",
            "The limit is 50 MB for avatars and 10 MB for videos.",
        ),
        ("Avatars get 10 MB, videos get 50 MB.", "Avatars get 50 MB, videos get 10 MB."),
        ("Copy data from the primary to the replica.", "Copy data from the replica to the primary."),
        ("The flags cache is enabled during load tests.", "During load tests the flags cache is disabled."),
        (
            "Indent yaml files with spaces in the frontend folder.",
            "Yaml files in the backend folder: indent with spaces.",
        ),
    ],
)
def test_a_sentence_is_not_dropped_for_its_opposite(kept, dropped):
    assert not passes(kept, dropped) and not passes(dropped, kept)


def test_a_plain_repeat_may_be_dropped():
    assert passes("Squash the commits when you merge a pull request.", "Squash commits when merging pull requests.")


def test_equal_bodies_under_different_names_and_no_description_are_no_copies(home):
    folder = claude_folder(home)
    for number, name in enumerate(["Staging database", "Local docker volume"]):
        (folder / f"{number}.md").write_text(f"---\nname: {name}\n---\nSafe to wipe.\n")
    ok("dream")
    assert len(ok("list")) == 2


@pytest.mark.parametrize(
    "files",
    [
        {
            "a.md": b"Run:\n\n    if x:\n        a()\n        b()\n",
            "b.md": b"Run:\n\n    if x:\n        a()\n    b()\n",
        },
        {"web/a.md": b"See [the settings](cfg.md).\n", "api/a.md": b"See [the settings](cfg.md).\n"},
        {"a.md": b"Ask at the caf\xe9.\n", "b.md": b"Ask at the caf\xe8.\n"},
    ],
)
def test_bodies_that_only_read_alike_are_no_copies(home, files):
    folder = claude_folder(home)
    for name, data in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    ok("dream")
    assert len(ok("list")) == 2


def test_a_dead_line_with_facts_under_it_waits(home):
    index = claude_folder(home) / "MEMORY.md"
    index.write_text("- [Gone](gone.md)\n  - Never deploy on Friday.\n")
    assert [proposal["kind"] for proposal in ok("dream")["pending"]] == ["dead-link"]
    assert "Friday" in index.read_text()
