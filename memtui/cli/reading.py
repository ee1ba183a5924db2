"""list, show, use, trash and log."""

from argparse import Namespace

from memtui.cli.common import fresh_engine, open_engine, read_use, selected, without_use_on_failure
from memtui.cli.output import say, write, write_diff, write_json, write_memories, write_table
from memtui.engine.describe import age, place, tilde, warnings
from memtui.memory import STRENGTHS, MemoryKind, iso


def list_memories(options: Namespace) -> None:
    engine = fresh_engine(options)
    selection = selected(engine, options, "active")
    memories = engine.catalog.memories(selection, "age" if options.sort == "use" else options.sort, bodies=False)
    if options.sort == "use":
        from memtui.engine import usage

        read_use(engine)
        memories = usage.most_used_first(memories, usage.uses(engine, memories))
    if options.json:
        write_json([memory.to_json() for memory in memories])
    else:
        ages = {name: age.time for name, age in engine.catalog.ages(memory.id for memory in memories).items()}
        write_memories(memories, "No memories here. `memtui status` shows where we looked.", ages=ages)


def show(options: Namespace) -> int:
    from memtui.engine import usage
    from memtui.engine.links import connections
    from memtui.identity.portable_keys import memory_key

    engine = fresh_engine(options)
    memory = engine.find(options.id)
    body = engine.stores[memory.store].surroundings(memory) if options.around else memory.body
    links, use = connections(engine, memory), None
    with without_use_on_failure():
        read_use(engine)
        use = usage.uses(engine, [memory])[memory.id]
    if options.json:
        found = [{"relation": link.relation, "name": link.name, "id": link.memory and link.memory.id} for link in links]
        more: dict[str, object] = {"index_line": memory.index_line, "details": dict(memory.details), "links": found}
        more |= {"sensitive": memory.sensitive}
        more |= {"key": memory_key(memory), "expires": memory.expires, "use": use and use.to_json()}
        write_json(memory.to_json() | more | {"body": body})
    else:
        facts = [
            *((field, getattr(memory, field)) for field in ("id", "title", "description", "type", "store", "scope")),
            ("project", memory.project and tilde(memory.project)),
            ("file", tilde(memory.path)),
            (
                "status",
                ", ".join([memory.status, *(mark for mark in ("pinned", "sensitive") if getattr(memory, mark))]),
            ),
            ("tags", ", ".join(memory.tags)),
            ("modified", f"{iso(memory.modified)} ({age(memory.modified, short=False)})"),
            ("use", use),
            ("origin", memory.origin),
            ("index line", memory.index_line),
            *memory.details,
            *((link.relation, f"{link.name} ({link.memory.id if link.memory else 'missing'})") for link in links),
            *(("warning", warning) for warning in warnings(memory)),
        ]
        write("".join(f"{label + ':':<13} {value}\n" for label, value in facts if value) + f"\n{body}")
    return int(memory.kind == MemoryKind.UNREADABLE)


def use(options: Namespace) -> None:
    from memtui.engine import usage
    from memtui.engine.usage import UseStatus

    engine = fresh_engine(options)
    read_use(engine)
    memories = engine.catalog.memories(selected(engine, options, "active"), bodies=False)
    found = usage.uses(engine, memories)
    memories = usage.most_used_first(memories, found)
    if options.json:
        write_json([memory.to_json() | {"use": found[memory.id].to_json()} for memory in memories])
        return
    words = {UseStatus.UNUSED: "not opened", UseStatus.LOADED: "loaded whole"}
    rows = []
    for memory in memories:
        use, where = found[memory.id], [] if options.project else [place(memory)]
        counts = [use.tallies[act].conversations or "" for act in STRENGTHS]
        last = age(use.last, short=False) if use.verdict is UseStatus.USED else words.get(use.verdict, use.verdict)
        rows.append((memory.id, memory.title, *where, *counts, use.conversations if use.is_known else "", last))
    headings = ("Id", "Title", *([] if options.project else ["Where"]), "Opened", "Cited", "Recalled", "Of", "Last use")
    write_table(headings, rows, "No memories here. `memtui status` shows where we looked.")
    if any(use.is_known for use in found.values()):
        say("Figures count conversations. An index line can steer an agent with no trace.")
    elif any(use.verdict is UseStatus.UNKNOWN for use in found.values()):
        say("No conversation that could have used these memories was read.")


def trash(options: Namespace) -> None:
    engine = fresh_engine(options, history=True)
    items = [item for item in engine.trash() if engine.selection.covers(item.memory.store, item.memory.project)]
    if options.json:
        write_json([item.shown.to_json() | {"trashed": iso(item.time), "body": item.memory.body} for item in items])
    else:
        times = [age(item.time, short=False) for item in items]
        write_memories([item.shown for item in items], "The trash is empty.", ("Trashed", times))


def log(options: Namespace) -> None:
    from memtui.changes.diff import diff_of
    from memtui.secrets import redact

    engine = open_engine(options)
    journal = engine.journal
    operations = [journal.named(options.operation)] if options.operation else engine.operations()
    diff = redact(diff_of(*journal.edits(options.operation)[:2])) if options.operation else None
    if options.json:
        write_json([op.to_json() | ({"diff": diff} if diff else {}) for op in operations])
    else:
        rows = [(op.id, age(op.time, short=False), op.actor, op.summary + " (undone)" * op.undone) for op in operations]
        write_table(("Id", "When", "By", "What"), rows, "Nothing has been changed yet.")
        write_diff(diff or "")
