"""The status command."""

from argparse import Namespace
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from memtui import daemon_client
from memtui.agents.installation import wiring_status
from memtui.cli.common import fresh_engine
from memtui.cli.output import write, write_json, write_table
from memtui.engine import Engine, history
from memtui.engine.describe import age, tilde
from memtui.engine.dreams import dream_status
from memtui.engine.extraction import extraction_status
from memtui.engine.project_settings import GENERAL
from memtui.engine.serving.idle import idle_status
from memtui.engine.serving.model_recall import recall_status
from memtui.engine.sync_state import sync_status
from memtui.integrations.harnmem import config as harnmem
from memtui.memory import grouped
from memtui.text import counted

LISTED = 3  # of each kind of trouble; the JSON has them all
Line = tuple[str, str]  # a label, or none to go on from the line above


def status(options: Namespace) -> None:
    engine = fresh_engine(options, history=True)
    stores = [store for store in _stores(engine) if options.store in (None, store["store"])]
    dream, wiring = dream_status(engine), wiring_status(engine)
    engine.finder.check_server()
    facts: dict[str, Any] = {
        "project": engine.here,
        "project_settings": sorted(engine.settings.projects.get(GENERAL, ())),
        "model": dream.pop("model"),
        "semantic": engine.finder.semantic,
        "trash": len(engine.trash()),
        "deleted": history.deleted_folders(engine),
        "out_of_reach": history.out_of_reach(engine),
        "dream": dream,
        "extract": extraction_status(engine),
        "recall": recall_status(engine),
        "agents": wiring,
        "on_idle": idle_status(engine),
        "watching": daemon_client.is_listening(),
        "harnmem": harnmem.remarks(engine.here),
        "sync": sync_status(engine),
        "config": engine.folders.config_file,
        "data": engine.folders.data,
        "cache": engine.folders.cache,
    }
    if engine.finder.problem:
        facts["semantic_problem"] = engine.finder.problem
    if options.json:
        write_json({"stores": stores, **facts})
        return
    shown = [store for store in stores if store["folders"]] or stores
    rows = [(s["store"], s["memories"], len(s["folders"]), ", ".join(map(tilde, s["looked"]))) for s in shown]
    write_table(("Store", "Memories", "Folders", "Looked in"), rows)
    lines = [*_not_found([store for store in stores if store not in shown]), *_lines(facts), *_troubles(facts, stores)]
    width = max(len(label) for label, _ in lines) + 1
    write("".join(f"\n{label and label + ':':<{width}} {value}" for label, value in lines))


def _stores(engine: Engine) -> list[dict[str, Any]]:
    collections = engine.catalog.collections()
    counts, flagged = engine.catalog.counts(everything=True), engine.catalog.unreadable()
    return [
        {
            "store": name,
            "memories": sum(c.memories for c in counts if c.store == name) - sum(m.store == name for m in flagged),
            "folders": [collection.root for collection in collections if collection.store == name],
            "looked": store.looked_in(),
            "problems": [f"{m.path}: {m.problem}" for m in flagged if m.store == name],
        }
        for name, store in engine.stores.items()
    ]


def _not_found(stores: list[dict[str, Any]]) -> Iterator[Line]:
    if stores:
        yield "not found", ", ".join(store["store"] for store in stores)
        yield "", "`memtui status --store NAME` says where memtui looked"


def _lines(facts: dict[str, Any]) -> Iterator[Line]:
    """Yield a line for each subject, and more only for what went wrong."""
    dream, extract, recall, idle = (facts[key] for key in ("dream", "extract", "recall", "on_idle"))
    yield "project", tilde(facts["project"])
    if facts["project_settings"]:
        yield "", f"has its own {', '.join(facts['project_settings'])}"
    by_state = grouped(facts["agents"], lambda agent: facts["agents"][agent]["state"])
    for number, (state, agents) in enumerate(by_state.items()):
        yield "" if number else "agents", f"{', '.join(agents)}: {state}"
    yield "search", f"by words{' and meaning' * facts['semantic']}{' · watch is running' * facts['watching']}"
    if facts.get("semantic_problem"):
        yield "", facts["semantic_problem"]
    yield from _runs("dream", dream, facts["model"] or "no model", f"{dream['waiting']:,} waiting")
    backlog = f"{counted(extract['backlog'], 'conversation')} to read"
    yield from _runs("extract", extract, extract["model"] or "no model", backlog)
    if recall["model"]:
        yield "recall", f"{recall['model']} · asked {counted(recall['asked'], 'time')}, failed {recall['fallbacks']:,}"
        if fallback := recall["last_fallback"]:
            yield "", f"last failed {_ago(fallback['time'])}: {fallback['why']}"
    if idle["agents"] or idle["last_run"]:
        yield from _runs("on idle", idle, ", ".join(idle["agents"]) or "off")
    yield from (("harnmem", remark) for remark in facts["harnmem"])
    yield from _sync(facts["sync"])
    yield "trash", counted(facts["trash"], "item")
    yield from ((folder, tilde(facts[folder])) for folder in ("config", "data", "cache"))


def _sync(sync: dict[str, Any]) -> Iterator[Line]:
    stores = f"{', '.join(sync['exported_only'])} are exported only"
    if not sync["remote"]:
        yield "sync", f"not set up · {stores}"
        return
    last = f"last {_ago(sync['time'])}" if sync["time"] else "never finished"
    yield "sync", " · ".join([tilde(sync["remote"]), last, *["in the background"] * sync["background"]])
    counts = ((sync["held"], "held back"), (len(sync["absent"]), "not here yet"))
    yield "", " · ".join([*(f"{count:,} {words}" for count, words in counts if count), stores])
    if sync["error"]:
        yield "", f"failed {_ago(sync['tried'])}: {sync['error']}"


def _runs(label: str, runs: dict[str, Any], *opening: str) -> Iterator[Line]:
    last, success, skipped = runs["last_run"] or {}, runs.get("last_success"), runs.get("skipped")
    parts = [*opening, f"last run {_ago(last['time'])}" if last else "never run"]
    if runs.get("running_since"):
        parts.append(f"running, started {_ago(runs['running_since'])}")
    yield label, " · ".join(parts)
    counts = ", ".join(f"{last[kind]:,} {kind}" for kind in ("applied", "pending", "rejected") if last.get(kind))
    more = [": ".join(filter(None, (counts, last.get("outcome"))))]
    more += _some([f"error: {error}" for error in last.get("errors", ())] + last.get("skipped", []))
    if success and success != last:
        more.append(f"last success {_ago(success['time'])}")
    if skipped:
        more.append(f"skipped {_ago(skipped['time'])}: {skipped['why']}")
    yield from (("", text) for text in more if text)


def _troubles(facts: dict[str, Any], stores: list[dict[str, Any]]) -> Iterator[Line]:
    problems = [problem for store in stores for problem in store["problems"]]
    for label, texts in (("deleted", facts["deleted"]), ("out of reach", facts["out_of_reach"]), ("problem", problems)):
        yield from ((label, tilde(text)) for text in _some(texts))


def _some(texts: list[str]) -> list[str]:
    rest = len(texts) - LISTED
    return [*texts[:LISTED], f"and {rest:,} more, which --json lists"] if rest > 1 else texts


def _ago(moment: str) -> str:
    return age(datetime.fromisoformat(moment).timestamp(), short=False)
