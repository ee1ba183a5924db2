"""The proposals that concern one memory."""

from datetime import date

import pytest

from memtui.engine import Engine
from memtui.engine.serving.lookup import consolidation
from memtui.engine.serving.view import View
from memtui.language.dates import made_absolute, relative_phrases
from tests.dream.helpers import MODEL, all_text, answering, every_note, kinds, note
from tests.support import add, by_file, ok, write_memory

CHECKED = (*MODEL, "--apply", "checked")


def accept(kind):
    """Such proposals wait even when checked ones are applied."""
    report = ok("dream", *CHECKED)
    assert report["applied"] == []
    proposals = [proposal["id"] for proposal in report["pending"] if proposal["kind"] == kind]
    assert len(ok("review", "accept", *proposals)["applied"]) == len(proposals)


@pytest.mark.parametrize(
    ("text", "fixed"),
    [
        ("Yesterday it broke.", "On 2026-01-06 it broke."),
        ("Frozen until tomorrow.", "Frozen until 2026-01-08."),
        ("It starts next week, on Tuesday.", "It starts in the week of 2026-01-12, on Tuesday."),
        ("Fixed three days ago and last month.", "Fixed on 2026-01-04 and in December 2025."),
        ("Call `today()` for today's list in the last week, see [[today]] or logs/today.", None),
    ],
)
def test_code_works_out_absolute_dates(text, fixed):
    assert made_absolute(text, relative_phrases(text), date(2026, 1, 7)) == (fixed or text)


def test_a_date_fix_is_applied_unasked_only_with_a_recorded_date(server, folder):
    dated = note(folder, "dated", "The stocktake began yesterday.", day="2026-08-12")
    undated = note(folder, "undated", "The van broke down yesterday.", day=None)
    server.answer = answering(dates=every_note("dates"))
    report = ok("dream", *CHECKED)
    assert (kinds(report["applied"]), kinds(report["pending"])) == (["dates"], [])
    assert "The stocktake began on 2026-08-11." in dated.read_text()
    assert "yesterday" in undated.read_text()


def test_an_expired_memory_is_pruned_only_on_its_own_words(server, folder):
    note(folder, "freeze", "No releases until 2026-04-01.")
    note(folder, "rule", "Wait until the tests pass.")
    server.answer = answering(prune=every_note("prune", quote="until 2026-04-01"))
    assert kinds(ok("dream", *MODEL)["rejected"]) == ["prune"]
    accept("prune")
    assert [memory["name"] for memory in ok("list", "--status", "archived")] == ["freeze"]


def test_a_description_that_its_body_has_overtaken_is_corrected(server, folder):
    note(folder, "cutoff", "Orders close at 14:00.\n\nUpdate: orders close at 16:30.", "Orders close at 14:00")
    server.answer = answering(description=every_note("description", description="Orders close at 16:30"))
    accept("description")
    assert by_file("cutoff.md")["description"] == "Orders close at 16:30"


def test_an_overgrown_memory_is_split_without_a_word_changing(server, folder):
    paragraphs = ["Printers jam. " * 300 + "End.", "```\na\n\nb\n```", "Invoices queue. " * 200 + "End."]
    note(folder, "everything", "\n\n".join(paragraphs), "Printers jam")
    part = {"first_paragraph": 3, "name": "invoices", "description": "Invoices queue"}
    server.answer = answering(split=every_note("split", parts=[part]))
    accept("split")
    bodies = [ok("show", by_file(name)["id"])["body"] for name in ("everything.md", "invoices.md")]
    assert bodies == ["\n\n".join(paragraphs[:2]), paragraphs[2]]
    assert "(invoices.md)" in (folder / "MEMORY.md").read_text(encoding="utf-8")


def test_an_index_over_its_size_limit_is_shortened_until_it_loads(server, folder):
    hook = "the shed " * 300
    for number in range(10):
        write_memory(folder, f"note{number}", f"The shed{number}.", f"shed{number}", indexed=False)
    index = folder / "MEMORY.md"
    index.write_text("".join(f"- [note{n}](note{n}.md) — {hook.strip()}\n" for n in range(10)), encoding="utf-8")
    server.answer = answering(shorten=every_note("shorten", hook="the shed"))
    accept("shorten")
    text = index.read_text(encoding="utf-8")
    assert len(text) <= 25_000
    assert (text.count("\n"), text.count("— the shed\n")) == (10, 1)


@pytest.fixture
def journal(folder, home):
    path = home / "work/shop/.memsearch/memory/2026-03-02.md"
    path.parent.mkdir(parents=True)
    path.write_text("# 2026-03-02\n\n### 09:15\n- User decided that invoices keep gapless numbers, for the auditor.\n")
    return path


FACT = {
    "name": "gapless",
    "description": "Gapless invoices",
    "type": "project",
    "body": "Invoices keep gapless numbers.",
}


def test_a_journal_entry_is_distilled_once_and_stays_as_it_is(server, folder, journal):
    before = journal.read_bytes()
    server.answer = answering(distil=every_note("distil", **FACT))
    accept("distil")
    assert FACT["body"] in all_text(folder)
    assert journal.read_bytes() == before
    assert ok("dream", *MODEL)["pending"] == []


def test_a_trashed_fact_is_not_brought_back_from_a_journal(server, journal):
    ok("rm", add("numbers", "Our invoices keep gapless numbers.")["id"])
    server.answer = answering(distil=every_note("distil", **FACT))
    report = ok("dream", *MODEL)
    assert report["pending"] == []
    assert "trashed" in report["rejected"][0]["reason"]


def test_an_agent_is_handed_the_date_fixes_that_a_model_left_waiting(server, folder):
    note(folder, "van", "The van broke down yesterday.")
    server.answer = answering(dates=every_note("dates"))
    assert kinds(ok("dream", *MODEL)["pending"]) == ["dates"]
    (task,) = consolidation(View(Engine("agent")))["tasks"]
    assert "date" in task["task"] and [card["name"] for card in task["memories"]] == ["van"]
