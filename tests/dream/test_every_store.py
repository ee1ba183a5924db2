"""The dream knows no store, so the same runs must work on each."""

import os
from importlib import import_module

import pytest

from memtui.engine import Engine
from memtui.engine.review import decide, waiting
from memtui.review.finding import accepted
from memtui.stores import REGISTERED
from tests.dream.helpers import MODEL, answering, kinds
from tests.support import add, ok

FACT = "The quokka feeder runs at 06:00 and refills from the hopper in the east paddock."


def prepared(name, home):
    store = import_module(f"tests.stores.homes.{name}").prepare(home)
    os.chdir(store.project)
    return store


def quokkas():
    return [ok("show", memory["id"])["body"] for memory in ok("search", "quokka") if memory["status"] == "active"]


@pytest.mark.parametrize("name", REGISTERED)
def test_all_that_a_dream_proposes_can_be_accepted_and_undone(name, home, server):
    store = prepared(name, home)
    for title, more in (("Feeder", ""), ("Feeder again", " Oil it weekly.")):
        add(title, FACT + more, "--store", name, kind=store.type)
    before = store.contents()
    server.answer = answering(relation={"relation": "same"})
    operations = ok("dream", "--all", *MODEL)["operations"]
    assert ok("dream", "--all")["applied"] == []
    engine = Engine()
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
    server.answer = answering(relation={"relation": "same"})
    report = ok("dream", *MODEL, "--apply", "checked")
    (proposal,) = report["pending"]
    assert (report["applied"], proposal["kind"], set(proposal["memories"])) == ([], "similar", ids)
    ok("review", "accept", proposal["id"], "--keep", min(ids))
    assert [memory["id"] for memory in ok("list")] == [min(ids)]
