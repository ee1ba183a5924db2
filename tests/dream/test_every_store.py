"""The dream knows no store, so the same runs must work on each."""

import os
from importlib import import_module

import pytest

from memtui.engine import Engine
from memtui.engine.review import decide, waiting
from memtui.registry import MEMORY_STORES
from memtui.review.finding import accepted
from memtui.testing import add, ok
from tests.dream.helpers import MODEL, answering, kinds

FACT = "The quokka feeder runs at 06:00 and refills from the hopper in the east paddock."


def prepared(name, home):
    store = import_module(f"tests.stores.homes.{name}").prepare(home)
    os.chdir(store.project)
    return store


def quokkas():
    return [ok("show", memory["id"])["body"] for memory in ok("search", "quokka") if memory["status"] == "active"]


def holding(sheet, words):
    return [name for name, spans in sheet.spans.items() if any(words in text for text in spans.values())]


def tidying(sheet):
    for name in holding(sheet, "Oil it"):
        (home,) = set(holding(sheet, FACT)) - {name}
        moved = {"move": [sheet.at(name, "Oil it")], "lead": "The feeder:", "heading": "Oil"}
        repeats = {"repeats": [sheet.at(name, FACT)], "covered_by": [sheet.at(home, FACT)]}
        return {"fold": [{"home": sheet[home], **moved, **repeats}]}
    return {}


@pytest.mark.parametrize("name", ["claude", "localmemory", "opencode2", "harnmem", "codex", "gemini"])
def test_text_that_is_cut_can_be_found_and_restored_in_every_store(name, home, server):
    store = prepared(name, home)
    add("Feeder", f"{FACT}\n\nThe wombat chewed the cable once.", "--store", name, kind=store.type)
    ok("dream", "--all")
    before = store.contents()
    server.answer = answering(
        lambda s: {"condense": [{"note": s[n], "drop": [s.at(n, "wombat")]} for n in holding(s, "wombat")]}
    )
    (proposal,) = [found for found in ok("dream", "--all", *MODEL)["pending"] if found["kind"] == "condense"]
    (operation,) = ok("review", "accept", proposal["id"])["operations"]
    assert FACT in quokkas()[0] and "wombat" not in quokkas()[0]
    (copy,) = ok("search", "wombat is:archived")
    assert "wombat chewed" in ok("show", copy["id"])["body"] and copy["id"] != proposal["memories"][0]
    calls = len(server.requests)
    ok("dream", "--all", *MODEL)
    assert len(server.requests) == calls
    ok("restore", copy["id"])
    assert ["wombat" in text for text in sorted(quokkas(), key=len)] == [False, True]
    ok("undo")
    ok("undo", operation)
    assert store.contents() == before


@pytest.mark.parametrize("name", MEMORY_STORES)
def test_all_that_a_dream_proposes_can_be_accepted_and_undone(name, home, server):
    store = prepared(name, home)
    for title, more in (("Feeder", ""), ("Feeder again", " Oil it weekly.")):
        add(title, FACT + more, "--store", name, kind=store.type)
    before = store.contents()
    server.answer = answering(tidying)
    operations = ok("dream", "--all", *MODEL)["operations"]
    assert ok("dream", "--all")["applied"] == []
    engine = Engine()
    assert ("fold" in [proposal.code for proposal in waiting(engine)]) == (name not in ("memsearch", "openclaw"))
    report = decide(engine, [accepted(proposal) for proposal in waiting(engine)])
    assert [why for why in report.skipped if "Another decision" not in why and "pinned" not in why] == []
    assert "Oil it weekly." in " ".join(quokkas())
    for operation in (*report.operations, *operations):
        ok("undo", operation)
    assert store.contents() == before


@pytest.mark.parametrize("name", ["claude", "localmemory", "opencode2", "harnmem"])
def test_a_copy_in_one_store_is_removed(name, home):
    prepared(name, home)
    for title in ("Feeder", "Feeder again"):
        add(title, FACT, "--store", name, kind="fact" if name == "opencode2" else "project")
    assert "copy" in kinds(ok("dream")["applied"])
    assert len(quokkas()) == 1


def test_the_same_fact_in_two_stores_is_only_nominated(folder, server):
    ids = {add("Feeder", FACT, "--store", name)["id"] for name in ("claude", "localmemory")}
    server.answer = answering()
    report = ok("dream", *MODEL, "--apply", "checked")
    (proposal,) = report["pending"]
    assert (report["applied"], proposal["kind"], set(proposal["memories"])) == ([], "similar", ids)
    ok("review", "accept", proposal["id"], "--keep", min(ids))
    assert [memory["id"] for memory in ok("list")] == [min(ids)]
