import json
import os

import pytest
from filelock import FileLock

from memtui.engine import Engine
from memtui.engine.dreams import dream_status
from memtui.storage.records import Records
from memtui.testing import ok, run, snapshot
from tests.benchmarks.harness import make_home
from tests.dream.helpers import LABELS, all_text, files, kinds, note
from tests.support import FIXTURES, append, by_file, claude_folder, write_memory

BODY = "The bench printer only understands ZPL. Send jobs raw to port 9100, with the templates in `labels/zpl/`."


def test_a_run_tidies_the_labelled_folder_and_one_undo_restores_it(nursery):
    before = snapshot(nursery)
    report = ok("--run-dream")
    assert kinds(report["applied"]) == ["copy", "dead-link", "dead-link", "dead-link", "doubled-line"]
    index, text = (nursery / "MEMORY.md").read_text(encoding="utf-8"), all_text(nursery)
    assert not [name for name in LABELS["dangling_index_lines"] if name in index]
    assert index.count("(reference_label_printer.md)") == 1
    assert not [name for name in LABELS["unindexed"] if f"({name})" in index]
    assert "loses Wi-Fi behind tunnel 4" in index
    assert all((nursery / name).exists() for pair in LABELS["lookalikes_keep_both"] for name in pair)
    assert [literal for literal in LABELS["must_survive"] if literal not in text] == []
    assert any("demo data for the June show" in item["title"] for item in ok("trash"))
    assert ok("review") == report["pending"]
    assert set(report["pending"][0]) == {"id", "kind", "memories", "reason", "diff"}

    again = ok("dream")
    assert (again["applied"], again["operations"]) == ([], [])
    assert [proposal["id"] for proposal in again["pending"]] == [proposal["id"] for proposal in report["pending"]]
    flagged = ok("review", "--kind", "copy")  # these differ in their descriptions
    ok("review", "accept", *(proposal["id"] for proposal in flagged))
    assert [sum((nursery / name).exists() for name in group) for group in LABELS["exact_duplicates"]] == [1, 1, 1]
    assert "[[money-is-integer-pence]]" not in all_text(nursery)
    ok("undo")
    ok("undo")
    assert snapshot(nursery) == before


def test_a_dry_run_reports_the_same_and_writes_nothing(nursery):
    before = snapshot(nursery)
    dry = ok("dream", "--dry-run")
    assert snapshot(nursery) == before
    assert ok("review") == ok("log") == []
    assert Engine().state.records(Records("dream-run")) == {}
    real = ok("dream")
    assert (dry["applied"], dry["operations"]) == (real["applied"], [])
    assert [proposal["id"] for proposal in dry["pending"]] == [proposal["id"] for proposal in real["pending"]]


@pytest.mark.parametrize("fixture", ["dream", "dream-ferry"])
def test_labelled_groups_are_nominated_in_a_short_queue(fixture):
    scores = ok("evaluate", FIXTURES / fixture)
    assert scores["groups_nominated"]["share"] >= 0.8
    assert scores["proposals_to_review"] <= 25


def test_unrelated_text_does_not_flood_the_queue(home):
    make_home(home, 300, seed=3)
    report = ok("dream", "--all", "--dry-run")
    assert report["applied"] == []
    assert len(report["pending"]) <= 3


def test_a_small_healthy_store_gives_no_pairs(folder):
    note(folder, "tickets", "Ticket PDFs are rendered by the worker.")
    note(folder, "dogs", "Dogs need no ticket on any sailing, whatever their size.")
    note(folder, "fares", "Fares are stored in cents.")
    note(folder, "commits", "Keep commits small.")
    assert ok("dream")["pending"] == []


def test_a_shared_body_under_different_descriptions_is_no_copy(home):
    folder = claude_folder(home, fixture="quirks")
    before = set(folder.rglob("*.md"))
    assert "copy" not in kinds(ok("dream")["applied"])
    assert set(folder.rglob("*.md")) == before


def test_two_index_faults_change_two_lines_and_a_parked_file_stays_out(folder):
    write_memory(folder, "listed", "Bread is weighed after cooling.")
    write_memory(folder, "stray", "The van key hangs by the hatch.", indexed=False)
    write_memory(folder, "parked", "Rye needs a day of notice.", indexed=False)
    (folder / "MEMORY-archive.md").write_text("- [parked](parked.md)\n")
    append(folder / "MEMORY.md", "- [Gone](gone.md) — was here\n\n```\n- [Example](example.md)\n```\n")
    before = set((folder / "MEMORY.md").read_text(encoding="utf-8").splitlines())
    report = ok("dream")
    assert (kinds(report["applied"]), kinds(report["pending"])) == (["dead-link"], ["unindexed"])
    assert "stray" not in (folder / "MEMORY.md").read_text(encoding="utf-8")
    ok("review", "accept", report["pending"][0]["id"])
    after = set((folder / "MEMORY.md").read_text(encoding="utf-8").splitlines())
    assert before ^ after == {"- [Gone](gone.md) — was here", "- [stray](stray.md) — About it"}
    assert ok("dream")["applied"] == []


@pytest.mark.parametrize(
    ("first", "second", "merged"),
    [
        ({}, {"body": BODY.replace(". ", ".  \n")}, True),
        ({}, {"description": "Raw jobs go to 9100"}, False),
        ({}, {"description": "Raw jobs go to 9200"}, False),
        ({}, {"description": "See labels/old/"}, False),
        ({}, {"description": "The staging printer"}, False),
        ({"description": "Always send raw jobs"}, {"description": "Never send raw jobs"}, False),
        ({}, {"description": "A description that is so long that it may well carry the fact itself"}, False),
        ({}, {"more": "tags: [shed]"}, False),
        ({}, {"more": "sensitive: true"}, False),
        ({"more": "pinned: true"}, {"more": "pinned: true"}, False),
        ({"body": ""}, {"body": ""}, False),
        ({"body": "```py\nif a:\n    b()\n    c()\n```"}, {"body": "```py\nif a:\n    b()\nc()\n```"}, False),
    ],
)
def test_equal_bodies_merge_only_when_nothing_is_lost(folder, first, second, merged):
    usual = {"body": BODY, "description": "The label printer"}
    note(folder, "first", **usual | first)
    note(folder, "team/second", **usual | second)
    assert kinds(ok("dream")["applied"]) == ["copy"] * merged
    assert len(ok("list")) == 2 - merged


def test_a_hook_that_only_a_copy_or_a_second_line_has_goes_to_the_line_that_stays(folder):
    for name in ("a", "bb", "ccc", "dddd"):
        note(folder, name, BODY)
    note(folder, "other", "Bread is weighed after cooling.")
    (folder / "MEMORY.md").write_bytes(
        "- [A](a.md)\r\n- [B](bb.md) — ask Ines before a restart\r\n- [C](ccc.md) — only understands ZPL\r\n"
        "- [D](dddd.md) · [Other](other.md) — in the shed\r\n- [A again](a.md) — 203 dpi\r\n".encode()
    )
    before = snapshot(folder)
    assert kinds(ok("dream")["applied"]) == ["copy", "doubled-line"]
    assert (folder / "MEMORY.md").read_bytes().decode() == (
        "- [A](a.md) — 203 dpi; ask Ines before a restart\r\n- [Other](other.md) — in the shed\r\n"
    )
    ok("undo")
    assert snapshot(folder) == before
    run("doctor", "--fix")
    assert (folder / "MEMORY.md").read_bytes().decode().startswith("- [A](a.md) — 203 dpi\r\n")


@pytest.mark.parametrize(
    ("first", "second", "left"),
    [
        ("owner: ines", "owner: tom", ["a.md", "bb.md"]),
        ("owner: ines", "metadata:\n  ticket: OPS-4", ["a.md", "bb.md"]),
        ("", "# checked with the vendor", ["a.md", "bb.md"]),
        ("", "owner: tom", ["bb.md"]),
        ("owner: tom\noriginSessionId: one", "metadata:\n  owner: tom\n  originSessionId: two", ["a.md"]),
    ],
)
def test_a_copy_whose_header_says_more_waits_or_stays(folder, first, second, left):
    note(folder, "a", BODY, "The printer", more=first)
    note(folder, "bb", BODY, "The printer", more=second)
    assert kinds(ok("dream")["pending"]) == ["copy"] * (len(left) - 1)
    assert sorted(path.name for path in folder.glob("[ab]*.md")) == left


def test_the_pinned_copy_is_the_one_that_stays(folder):
    plain, pinned = note(folder, "a", BODY), note(folder, "z", BODY, more="pinned: true")
    text = pinned.read_bytes()
    ok("dream")
    assert not plain.exists()
    assert pinned.read_bytes() == text


def test_a_merge_that_would_repair_a_link_in_a_pinned_memory_waits(folder):
    note(folder, "a", BODY)
    note(folder, "bb", BODY)
    note(folder, "rule", "Read [[bb]] first.", more="pinned: true")
    before = snapshot(folder)
    assert kinds(ok("dream")["pending"]) == ["copy"]
    assert snapshot(folder) == before


def test_a_symlink_and_its_target_are_one_memory(folder, home):
    (folder / "alias.md").symlink_to(note(folder, "real", BODY))
    outside = note(home / "dotfiles", "shared", "Prices are integer pence in every column of the ledger.")
    (folder / "shared.md").symlink_to(outside)
    note(folder, "own-copy", "Prices are integer pence in every column of the ledger.")
    report = ok("dream")
    assert (folder / "alias.md").exists() and (folder / "shared.md").exists()
    assert not (folder / "own-copy.md").exists()
    assert report["pending"] == []


def test_a_symlinked_index_waits_for_a_person(folder, home):
    write_memory(folder, "stray", indexed=False)
    (home / "index.md").write_text("# Shared\n")
    (folder / "MEMORY.md").symlink_to(home / "index.md")
    assert kinds(ok("dream")["pending"]) == ["unindexed"]
    assert (home / "index.md").read_text() == "# Shared\n"


@pytest.mark.skipif(os.name == "nt", reason="forks")
@pytest.mark.parametrize("step", [1, 6, 12])
def test_a_dream_that_is_killed_leaves_all_old_and_no_lock(nursery, killed, step):
    before = snapshot(nursery)
    assert killed(step, "dream")
    ok("list")
    assert snapshot(nursery) == before
    assert len(ok("dream")["applied"]) == 5


def test_the_user_scope_waits_for_a_person(folder, home):
    rules = home / ".claude/rules"
    rules.mkdir()
    for name in ("a.md", "b.md"):
        (rules / name).write_text(BODY)
    note(folder, "here", BODY)
    before = snapshot(home / ".claude")
    pending = ok("dream")["pending"]
    assert snapshot(home / ".claude") == before
    assert (files(pending, "copy"), files(pending, "similar")) == ([["a.md", "b.md"]], [["a.md", "here.md"]])
    ok("review", "accept", pending[0]["id"])
    assert os.listdir(rules) == ["a.md"]


def test_projects_are_never_compared_and_only_the_current_one_is_dreamt(home):
    other, here = claude_folder(home, "work/other"), claude_folder(home)
    note(here, "a", BODY)
    note(other, "a", BODY)
    note(other, "b", BODY)
    assert ok("dream")["applied"] == []
    report = ok("dream", "--all")
    assert (kinds(report["applied"]), report["pending"]) == (["copy"], [])
    assert (here / "a.md").exists() and (other / "a.md").exists()


def test_a_second_dream_at_once_is_busy(nursery):
    with FileLock(os.path.join(Engine().state.folder, "dream.lock")):
        ran = run("dream")
    assert ran.code == 3
    assert "Another dream" in ran.err
    assert ok("dream")["applied"]


def test_a_folder_that_claude_code_is_dreaming_on_is_left_alone(nursery):
    (nursery / ".consolidate-lock").write_text(str(os.getpid()))
    before = snapshot(nursery)
    assert run("dream").code == 3
    everything = ok("dream", "--all")
    assert "Claude Code may be dreaming" in everything["skipped"][0]
    assert snapshot(nursery) == before


def test_a_dream_is_due_after_enough_hours_and_conversations(nursery, monkeypatch):
    def converse(count):
        for _ in range(count):
            (nursery.parent / f"{len(os.listdir(nursery.parent))}.jsonl").write_text("")
        for path in nursery.parent.glob("*.jsonl"):
            os.utime(path, (path.stat().st_mtime + 1,) * 2)

    own_call = {"type": "user", "uuid": "u", "cwd": "/tmp/memtui-model-1", "message": {"role": "user", "content": "Hi"}}
    (nursery.parent / "own.jsonl").write_text(json.dumps(own_call) + "\n")
    converse(4)
    assert ok("dream", "--if-due")["applied"] == []
    assert "4 new conversations" in dream_status(Engine())["skipped"]["why"]
    converse(1)
    assert ok("dream", "--if-due")["applied"]
    status = dream_status(Engine())
    assert (status["skipped"], status["last_run"]["applied"], status["waiting"]) == (None, 5, len(ok("review")))
    converse(5)
    append(nursery / "MEMORY.md", "- [Gone](gone.md)\n")
    assert "hours ago" in ok("dream", "--if-due")["skipped"][0]
    monkeypatch.setenv("MEMTUI_DREAM_AFTER_HOURS", "0")
    assert kinds(ok("dream", "--if-due")["applied"]) == ["dead-link"]


def test_a_memory_marked_as_replaced_is_proposed_for_retirement(folder):
    note(folder, "old", "Deploy with the sync script.", more="superseded_by: new.md")
    note(folder, "new", "Tags release everything.")
    (proposal,) = ok("dream")["pending"]
    assert (proposal["kind"], proposal["memories"]) == ("supersede", [by_file(f"{n}.md")["id"] for n in ("new", "old")])


def test_wrong_usage_is_named(folder, monkeypatch):
    assert run("dream", "--model", "nonsense").code == 2
    assert run("review", "accept").code == 2
    assert run("review", "accept", "ffff").code == 1
    assert run("evaluate", folder).code == 2
    monkeypatch.setenv("MEMTUI_DREAM_APPLY", "most")
    assert run("dream").code == 2
