"""search and index."""

import sys
from argparse import Namespace

from memtui.cli.common import fresh_engine, selected
from memtui.cli.output import write_json, write_memories
from memtui.search.passage import passage


def search(options: Namespace) -> None:
    engine = fresh_engine(options)
    selection = selected(engine, options, "active", "superseded")
    for query in sys.stdin if options.query == ["-"] else [" ".join(options.query)]:
        results = engine.finder.search(query.strip(), selection, options.limit, linked=options.linked)
        memories = engine.catalog.at(hit.row for hit in results.hits)
        scores = dict(results.hits)
        snippets = [passage(memory, results.terms) for memory in memories.values()]
        if options.json:
            write_json(
                [
                    m.public() | {"score": scores[row], "snippet": s}
                    for (row, m), s in zip(memories.items(), snippets, strict=True)
                ]
            )
        else:
            write_memories(list(memories.values()), "Nothing matches.", ("Match", snippets))


def index(options: Namespace) -> None:
    fresh_engine(options, thorough=True)
