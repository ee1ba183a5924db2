"""The status command."""

from argparse import Namespace
from typing import Any

from memtui.agents.wiring import wiring_status
from memtui.cli.common import fresh_engine
from memtui.cli.output import write, write_json, write_table
from memtui.engine import Engine, history
from memtui.engine.describe import tilde
from memtui.engine.dreams import dream_status
from memtui.engine.extraction import extraction_status
from memtui.engine.serving.idle import idle_status
from memtui.engine.serving.recall import recall_status
from memtui.search.selection import Selection


def status(options: Namespace) -> None:
    engine = fresh_engine(options, history=True)
    stores = [store for store in _stores(engine) if options.store in (None, store["store"])]
    dream, wiring = dream_status(engine), wiring_status(engine)
    facts = {
        "project": engine.here,
        "model": dream.pop("model"),
        "semantic": engine.finder.semantic,
        "trash": len(engine.trash()),
        "deleted": history.vanishings(engine),
        "out_of_reach": history.out_of_reach(engine),
        "dream": dream,
        "extract": extraction_status(engine),
        "recall": recall_status(engine),
        "agents": wiring if options.json else {agent: facts["state"] for agent, facts in wiring.items()},
        "on_idle": idle_status(engine),
        "config": engine.folders.config_file,
        "data": engine.folders.data,
        "cache": engine.folders.cache,
    }
    if engine.finder.problem:
        facts["semantic_problem"] = engine.finder.problem
    if options.json:
        write_json({"stores": stores, **facts})
        return
    rows = [(s["store"], s["memories"], len(s["folders"]), ", ".join(map(tilde, s["looked"]))) for s in stores]
    write_table(("Store", "Memories", "Folders", "Looked in"), rows)
    problems = [("problem", problem) for store in stores for problem in store["problems"]]
    lines = [*_flattened(facts), *problems]
    width = max(len(label) for label, _ in lines) + 1
    write("".join(f"\n{label + ':':<{width}} {value}" for label, value in lines))


def _stores(engine: Engine) -> list[dict[str, Any]]:
    shelves = engine.catalog.shelves()
    memories = engine.catalog.memories(Selection(instructions=True), bodies=False)
    return [
        {
            "store": name,
            "memories": sum(memory.store == name and memory.kind != "unreadable" for memory in memories),
            "folders": [shelf.root for shelf in shelves if shelf.store == name],
            "looked": store.looked_in(),
            "problems": [f"{m.path}: {m.problem}" for m in memories if m.store == name and m.kind == "unreadable"],
        }
        for name, store in engine.stores.items()
    ]


def _flattened(facts: dict[str, Any], prefix: str = "") -> list[tuple[str, str]]:
    lines = []
    for key, value in facts.items():
        label = f"{prefix}{key}".replace("_", " ")
        if isinstance(value, dict):
            lines += _flattened(value, f"{label} ")
        elif isinstance(value, bool):
            lines.append((label, "yes" if value else "no"))
        else:
            shown = "; ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
            lines.append((label, tilde(shown) or "none"))
    return lines
