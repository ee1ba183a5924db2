"""The status command."""

from argparse import Namespace

from memtui.cli.common import fresh_engine
from memtui.cli.output import write_json
from memtui.search.selection import Selection


def status(options: Namespace) -> None:
    engine = fresh_engine(options)
    counts, shelves = engine.healed(engine.catalog.counts), engine.healed(engine.catalog.shelves)
    memories = engine.healed(lambda: engine.catalog.memories(Selection(), bodies=False))
    stores = [
        {
            "store": name,
            "memories": sum(count.memories for count in counts if count.store == name),
            "folders": [shelf.root for shelf in shelves if shelf.store == name],
            "looked": store.places(),
            "problems": [m.problem for m in memories if m.store == name and m.kind == "unreadable"],
        }
        for name, store in engine.stores.items()
        if options.store in (None, name)
    ]
    facts = {
        "project": engine.here,
        "trash": len(engine.trash()),
        "semantic": engine.finder.semantic,
        "config": engine.folders.config_file,
        "data": engine.folders.data,
        "cache": engine.folders.cache,
    }
    if options.json:
        write_json({"stores": stores, **facts})
