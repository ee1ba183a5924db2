import random

import pytest

from memtui.changes.transfer import Destination
from memtui.engine import Engine
from memtui.engine.dreams import dream
from memtui.engine.review import decide, preview, queue, waiting
from memtui.memory import Fields
from memtui.review.finding import Code, Decision, Source, accepted, keeping, option, propose
from memtui.review.steps import Create, Edit, Trash
from memtui.review.workspace import PROVENANCE
from memtui.search.selection import Selection
from memtui.testing import ok, run, snapshot
from tests.dream.helpers import LABELS, all_text, files, note
from tests.support import append, by_file

TESTS = "Run the backend tests with `pytest -n 4` from the repository root."


@pytest.fixture
def pair(folder):
    note(folder, "first", f"{TESTS}\n\nPass `--create-db` after a migration.", "Running tests", more="tags: [db]")
    note(folder, "second", f"{TESTS}\n\nSet `SKIP_PDF=1` to skip invoices.", "The backend suite", more="tags: [ci]")
    (proposal,) = ok("dream")["pending"]
    return proposal["id"]


def attended():
    engine = Engine(actor="app")
    return engine, dream(engine, Selection(engine.here), unattended=False).pending


def test_accepting_a_pair_combines_it_without_loss_and_undo_queues_it_again(folder, pair):
    before = snapshot(folder)
    ok("review", "accept", pair[:6])
    (memory,) = ok("list")
    text = all_text(folder)
    assert all(part in text for part in ("--create-db", "SKIP_PDF=1", "Running tests", "The backend suite"))
    assert (text.count(TESTS), sorted(memory["tags"]), ok("review")) == (1, ["ci", "db"], [])
    ok("dream")
    ok("undo")
    assert snapshot(folder) == before
    assert [proposal["id"] for proposal in ok("review")] == [pair]


@pytest.mark.parametrize("kept", ["first", "second"])
def test_either_memory_of_a_pair_can_be_kept(folder, pair, kept):
    note(folder, "other", "See [[first]] and [[second]].")
    words = ("review", "accept", pair, "--keep", by_file(f"{kept}.md")["id"])
    assert f"--- {folder / kept}.md" not in ok(*words, "--dry-run")["applied"][0]["diff"]
    ok(*words)
    assert sorted(memory["name"] for memory in ok("list")) == sorted([kept, "other"])
    assert f"See [[{kept}]] and [[{kept}]]." in all_text(folder)
    assert len(ok("trash")) == 1


def test_a_pair_marked_distinct_stays_so_through_edits_until_that_is_undone(folder, pair):
    (operation,) = ok("review", "reject", pair)["operations"]
    append(folder / "first.md", "One more line.\n")
    assert ok("dream")["pending"] == []
    ok("undo", operation)
    assert len(ok("dream")["pending"]) == 1


def test_the_queue_drops_a_proposal_whose_memory_changed(folder, pair):
    append(folder / "second.md", "An agent added this.\n")
    assert ok("review") == []
    assert run("review", "accept", pair).code == 1
    assert "An agent added this." in all_text(folder)


def test_a_change_after_the_proposal_was_shown_is_never_lost(folder, pair):
    engine, (proposal,) = attended()
    for memory in proposal.memories:
        append(memory.path, "An agent added this.\n")
    before = snapshot(folder)
    report = decide(engine, [accepted(proposal)])
    assert (report.applied, report.pending, snapshot(folder)) == ([], [proposal], before)
    assert "someone else" in report.skipped[0]


def test_an_edited_draft_is_what_gets_written(folder, pair):
    engine, (proposal,) = attended()
    decision = Decision(proposal, proposal.options[0].with_draft(Fields(name="suite", body="My own words.")))
    assert "+My own words." in preview(engine, decision)
    decide(engine, [decision])
    assert ok("show", by_file("suite.md")["id"])["body"] == "My own words."
    assert (folder / "MEMORY.md").read_text() == "- [suite](suite.md)\n"


def test_a_pinned_memory_is_never_the_one_that_goes(folder):
    note(folder, "first", TESTS, "Running tests", more="pinned: true")
    note(folder, "second", f"{TESTS} Or in CI.", "Running tests")
    (proposal,) = ok("dream")["pending"]
    before = snapshot(folder)
    ran = run("review", "accept", proposal["id"], "--keep", by_file("second.md")["id"])
    assert (ran.code, snapshot(folder)) == (1, before)
    assert "pinned" in ran.err


def test_a_queued_draft_follows_a_link_that_was_repaired_since(folder):
    note(folder, "first", f"{TESTS} See [[pence]].", "Running tests")
    note(folder, "second", f"{TESTS} Or in CI, see [[pence]].", "Running tests")
    note(folder, "money", "Prices are integers.")
    note(folder, "pence", "Prices are integers.")
    (proposal,) = ok("dream")["pending"]
    ok("review", "accept", proposal["id"])
    assert "[[money]]" in all_text(folder)
    assert "[[pence]]" not in all_text(folder)


def test_the_app_writes_nothing_before_apply_and_then_one_operation(nursery):
    before = snapshot(nursery)
    engine, pending = attended()
    assert snapshot(nursery) == before
    assert waiting(Engine()) == pending
    report = decide(engine, [accepted(proposal) for proposal in pending])
    assert len(report.operations) == 1
    kept = all_text(nursery) + "".join(ok("show", m["id"])["body"] for m in ok("list", "--status", "archived"))
    assert [literal for literal in LABELS["must_survive"] if literal not in kept] == []
    assert ok("list", "--status", "dead-link") == []
    engine.undo()
    engine.refresh()
    assert (snapshot(nursery), waiting(engine)) == (before, pending)


@pytest.mark.parametrize("seed", range(4))
def test_overlapping_decisions_leave_one_of_every_group_and_undo_whole(nursery, seed):
    pick, before = random.Random(seed), snapshot(nursery)
    engine, pending = attended()
    decisions = [Decision(p, pick.choice([None, *p.options])) for p in pick.sample(pending, len(pending))]
    report = decide(engine, decisions)
    assert len(report.applied) + len(report.rejected) + len(report.skipped) == len(decisions)
    assert any(nursery.glob("*cutoff*.md")) or (nursery / "next-day-deadline.md").exists()
    refused = sum(proposal.code == "dead-link" for proposal in report.rejected)
    assert len(ok("list", "--status", "dead-link")) == refused
    engine.undo()
    assert snapshot(nursery) == before


def test_keeping_each_of_three_over_the_next_still_keeps_one(folder):
    for name, hour in (("a", 14), ("b", 15), ("c", 16)):
        note(folder, name, f"Orders placed before {hour}:00 go out on the next van from the shed.", "Order cut-off")
    assert len(files(ok("dream")["pending"], "similar")) == 3
    engine, pending = attended()
    beats = {"ab": "a", "bc": "b", "ac": "c"}
    winners = [beats["".join(sorted(memory.name for memory in proposal.memories))] for proposal in pending]
    decisions = [
        Decision(p, keeping(engine.find(by_file(f"{name}.md")["id"]), p.memories))
        for p, name in zip(pending, winners, strict=True)
    ]
    assert len(decide(engine, decisions).skipped) == 1
    assert len(ok("list")) == 1


def test_proposals_from_elsewhere_outlast_a_dream_and_are_decided_once(folder):
    note(folder, "edited", "Prices are pence.")
    note(folder, "trashed", "Frost alerts text growers.")
    engine, _ = attended()
    edited, trashed = (engine.find(by_file(f"{name}.md")["id"]) for name in ("edited", "trashed"))
    new = Fields("vans", "Van days", "project", body="Vans leave on Mondays.")
    changes = [
        (Code.CREATE, [], Create(Destination("claude", "project", engine.here), new, {"turn": 3})),
        (Code.EDIT, [edited], Edit(edited.id, Fields(body="Prices are cents."))),
        (Code.TRASH, [trashed], Trash(trashed.id)),
    ]
    proposals = [propose(Source.AGENT, code, held, "Asked", option("Do it", step)) for code, held, step in changes]
    queue(engine).update(add=proposals)
    assert "+Vans leave on Mondays." in ok("review")[0]["diff"]
    assert ok("dream", "--apply", "checked")["applied"] == []
    assert ok("review", "--project", folder) == []
    ok("review", "accept", *(proposal.id for proposal in proposals))
    assert sorted(memory["name"] for memory in ok("list")) == ["edited", "vans"]
    assert "Prices are cents." in all_text(folder)
    assert engine.state.record(PROVENANCE, by_file("vans.md")["id"]) == {"turn": 3}
    assert ok("review") == [] and not queue(engine).is_open(proposals[0])
    ok("undo")
    assert len(ok("review")) == 3
