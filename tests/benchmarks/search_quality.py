"""Ranking on model-labelled queries about coding memories: python -m tests.benchmarks.search_quality"""

import json
import os
import tempfile
import tomllib
from pathlib import Path
from unittest.mock import patch

import numpy as np

from memtui.engine import Engine
from memtui.memory import Memory
from memtui.search.selection import Selection
from tests.benchmarks.harness import environment, write_claude

SETS = ("web_app", "data_platform", "video_editor")


def labelled(name):
    return tomllib.loads((Path(__file__).parent / "queries" / f"{name}.toml").read_text("utf-8"))


def measure(home, data):
    """{method: {kind of query: the place of each right answer, from 1}}, and {method: what nonsense it answers}."""
    for name, (description, body) in data["memories"].items():
        write_claude(home, home, name, json.dumps(description), "project", "2026-01-01", body)
    engine = Engine(folder=str(home))
    engine.refresh()
    finder = engine.finder
    finder.enable_meaning(finder.model, None)
    finder.embed(None, lambda: False, background=False)
    memories = engine.catalog.memories(Selection())
    vectors = finder.vectors(memories)

    def titles(results):
        return [memory.title for memory in engine.catalog.at(hit.row for hit in results.hits).values()]

    def by_vectors(query):
        (vector,) = finder.vectors([Memory("", "", "", "", "", None, query, 0, description=query)])
        return [memories[at].title for at in np.argsort(-vectors @ vector)]

    methods = {
        "words": lambda query: titles(finder.by_words(query, Selection(), 10)),
        "meaning": by_vectors,
        "fused": lambda query: titles(finder.search(query, Selection(), 10)),
    }
    places = {
        name: {
            kind: [
                dict(zip(method(query), range(1, 11), strict=False)).get(answer, np.inf)
                for query, answer in queries.items()
            ]
            for kind, queries in data["queries"].items()
        }
        for name, method in methods.items()
    }
    return places, {
        name: {kind: list(filter(method, data[kind])) for kind in ("unanswerable", "nearby") if kind in data}
        for name, method in methods.items()
    }


def recall(by_kind, within):
    return np.mean(np.concatenate(list(by_kind.values())) <= within)


if __name__ == "__main__":
    for name in SETS:
        with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, environment(scratch), clear=True):
            places, noise = measure(Path(scratch).resolve(), data := labelled(name))
        for method, by_kind in places.items():
            firsts = ", ".join(f"{kind} {found.count(1)}/{len(found)}" for kind, found in by_kind.items())
            answered = ", ".join(f"{kind} {len(found)}/{len(data[kind])}" for kind, found in noise[method].items())
            recalls = f"recall@1 {recall(by_kind, 1):.2f}, recall@5 {recall(by_kind, 5):.2f}"
            print(f"{name}, {method}: {recalls}; first: {firsts}; answered: {answered}")
