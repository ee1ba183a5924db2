import os
from importlib import import_module

from memtui.testing import ok, run

STORES = ("serena", "copilot", "memory-bank", "openclaw", "basic-memory", "notes")


def prepared(name, home):
    store = import_module(f"tests.stores.homes.{name}").prepare(home)
    os.chdir(store.project)
    return store


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def titles(*more):
    return sorted(memory["title"] for memory in ok("list", *more))


def id_of(title):
    (found,) = [memory["id"] for memory in ok("list", "--status", "all") if memory["title"] == title]
    return found


def problems():
    return [memory["problem"] for memory in ok("list") if memory["problem"]]


def is_served(word):
    return word in run("context", "--query", word).out.lower()


def refused(*words, stdin="Some text."):
    """What a command that must fail says."""
    ran = run(*words, stdin=stdin)
    assert ran.code in (1, 2) and "Traceback" not in ran.err, ran
    return ran.err


def adding(store, name, *more):
    return "add", "--store", store, "--name", name, "--description", "About it", "--type", "project", *more
