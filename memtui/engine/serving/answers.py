"""What an agent can ask about memory. Every answer is plain data, made from screened memories."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from memtui.engine import project_management, review
from memtui.engine.describe import age, place
from memtui.engine.links import connections
from memtui.engine.serving.view import AgentView
from memtui.errors import MemtuiError, UsageError
from memtui.memory import Act, Memory
from memtui.registry import USE_READERS
from memtui.search.filters import Condition
from memtui.search.selection import Selection
from memtui.search.snippets import passage
from memtui.text import one_line, printable

Json = dict[str, Any]
SESSION = os.urandom(8).hex()  # a client names no conversation, so each run of the server is one
MOST_ITEMS = 10
CARD_CHARS = 300
READ_CHARS = 60_000  # for one call, which clients cut at about 25,000 tokens
MOST_MATCHES, MOST_LINKS = 100, 20
EXTRACTING = (
    "Go through this conversation for what the user said that will still matter in a later one: who they are (user), "
    "how they want you to work and why (feedback), decisions and constraints (project), and where things are found "
    "(reference). Save each with memory_save, one fact to a memory, with absolute dates. If it is among `saved`, "
    "patch that memory or leave it. Skip what the code or its history shows, the state of the current task, your own "
    "guesses, tool output, recalled memories, secrets, and whatever the user asked you not to keep."
)


def each(key: str, items: Sequence[str], answer: Callable[[str], Json]) -> list[Json]:
    """Return one answer for each item. A failure is that item's own."""
    check_count(items)
    answers = []
    for item in items:
        try:
            answers.append({key: item[:CARD_CHARS]} | answer(item))
        except (MemtuiError, OSError) as error:
            answers.append({key: item[:CARD_CHARS], "error": explained(error)})
    return answers


def check_count(items: Sequence[object]) -> None:
    if not 1 <= len(items) <= MOST_ITEMS:
        raise UsageError(f"Give from 1 to {MOST_ITEMS} at a time, not {len(items)}.")


def explained(error: object) -> str:
    from memtui.secrets import redact

    return printable(redact(str(error)))


def cards(view: AgentView, memories: Iterable[Memory], terms: tuple[str, ...] | None = None) -> list[Json]:
    """Return a short description of each memory, with the passage that matches any `terms`."""
    return [
        _card(memory) | ({} if terms is None else {"match": passage(memory, terms)})
        for memory in view.screened(memories)
    ]


def search(view: AgentView, query: str, limit: int) -> Json:
    """Return the best matches. Pinned matches come first, and memories that are only one link away come last."""
    if not query.strip():
        raise UsageError("The query is empty. Give a few words, or use memory_list.")
    results = view.engine.finder.search(query, view.selection, MOST_MATCHES)
    if results.mistake:
        raise UsageError(results.mistake)
    scores = dict(results.hits)
    pins = "SELECT row FROM memories WHERE pinned AND row IN (SELECT value FROM json_each(?))"
    pinned = {row for (row,) in view.engine.catalog.cache.db.execute(pins, [json.dumps(list(scores))])}
    matches = view.at(sorted(scores, key=lambda row: row not in pinned)[: 2 * limit])
    best = {row: scores[row] for row in list(matches)[:limit]}
    answer = {"memories": cards(view, map(matches.__getitem__, best), results.terms)}
    reached = view.links.added(best, Condition(*view.selection.where()))
    if linked := list(view.at(row for row in reached if row not in best).values()):
        answer["linked"] = cards(view, linked[:limit])
    if warning := view.engine.finder.warning:
        return answer | {"warning": warning}
    return answer


def read(view: AgentView, ids: Sequence[str]) -> list[Json]:
    room = READ_CHARS

    def one(prefix: str) -> Json:
        nonlocal room
        stored = view.find(prefix)
        (memory,) = view.screened([stored])
        if len(memory.body) > room:
            raise MemtuiError("There is no room for it in this answer. Read it in a call of its own.")
        room -= len(memory.body)
        links = [link for link in connections(view.engine, stored) if link.memory and view.sees(link.memory)]
        ends = cards(view, [link.memory for link in links[:MOST_LINKS] if link.memory])
        if not view.engine.actor.startswith(tuple(USE_READERS)):  # their transcripts tell in which conversation
            view.sessions.count_use(view.engine.actor, SESSION, Act.OPENED, [memory.id])
        more = {
            "tags": memory.tags,
            "readonly": memory.readonly,
            "links": [{"relation": link.relation} | end for link, end in zip(links, ends, strict=False)],
            "surroundings": _surroundings(view, stored),
        }
        return _card(memory) | {"content": memory.body} | {name: value for name, value in more.items() if value}

    return each("id", ids, one)


def listing(view: AgentView, narrowed: Selection, offset: int, limit: int) -> Json:
    """Return a page of memories: pinned ones, then the newest."""
    view.check_store(narrowed.store)
    known = view.at(view.engine.catalog.rows(narrowed._replace(project=view.selection.project)), bodies=False)
    rows = sorted(known, key=lambda row: not known[row].pinned)
    page = {"total": len(rows), "memories": cards(view, view.at(rows[offset : offset + limit]).values())}
    return page | ({"next_offset": offset + limit} if offset + limit < len(rows) else {})


def status(view: AgentView) -> Json:
    engine = view.engine
    memories = view.at(engine.catalog.rows(view.selection), bodies=False).values()
    return {
        "project": view.project,
        "sees": "every project" if view.everywhere else "this project and the user scope",
        "by_store": Counter(memory.store for memory in memories),
        "by_scope": Counter(memory.scope for memory in memories),
        "pinned": sum(memory.pinned for memory in memories),
        "saves_to": view.settings.save_store,
        "stores": view.stores,
        "search": "words and meaning" if engine.finder.semantic else engine.finder.warning or "words",
        "waiting_for_review": len(review.waiting(engine, view.selection)),
    }


def projects(view: AgentView) -> list[Json]:
    return [entry._asdict() | {"current": entry.project == view.project} for entry in _seen_projects(view)]


def in_project(view: AgentView, name: str | None) -> AgentView:
    """Return the view of the project that a call names: by its folder, a store's name for it, or its last folder."""
    if name is None:
        return view
    known, plain = _seen_projects(view), one_line(name).casefold()
    exact = [entry.project for entry in known if name == entry.project or name in entry.names]
    loose = [e.project for e in known if plain in map(str.casefold, (os.path.basename(e.project), *e.names))]
    found = exact or loose
    if len(found) > 1:
        raise UsageError(f"Several projects have that name. Give one of: {', '.join(found)}.")
    if not found:
        only = "" if view.everywhere else " It sees only the current one, unless the user sets `serve_all_projects`."
        raise MemtuiError(f"This server sees no project '{name}'.{only} project_list gives the names.")
    return view.narrowed(found[0])


def _seen_projects(view: AgentView) -> list[project_management.Project]:
    known = [entry for entry in project_management.projects(view.engine) if view.everywhere or entry[0] == view.project]
    known = [entry for entry in known if not view.why_excluded(entry.project)]
    if not any(entry.project == view.project for entry in known):
        known.insert(0, project_management.Project(view.project, {}, {}))
    return known


def extraction(view: AgentView) -> Json:
    return {"instructions": EXTRACTING, "saved": listing(view, Selection(), offset=0, limit=50)}


def _card(memory: Memory) -> Json:
    card = {
        "id": memory.id,
        "name": memory.title,
        "description": one_line(memory.description or "")[:CARD_CHARS],
        "type": memory.type,
        "store": memory.store,
        "where": place(memory),
        "saved": age(memory.modified, short=False),
        "pinned": memory.pinned,
    }
    return {name: value for name, value in card.items() if value}


def _surroundings(view: AgentView, memory: Memory) -> list[Json]:
    """Return the entries before and after it in a file that holds many.

    The raw file may hold what is not to be served.
    """
    if not memory.key or not memory.path.endswith((".md", ".markdown")):
        return []
    entries = view.engine.stores[memory.store].read(memory.collection, memory.path)
    keys = [entry.key for entry in entries]
    if memory.key not in keys:
        return []
    at = keys.index(memory.key)
    beside = {keys[at + step]: side for step, side in ((-1, "before"), (1, "after")) if 0 <= at + step < len(keys)}
    neighbours = (
        m for m in view.engine.catalog.neighbours(memory.project) if m.path == memory.path and m.key in beside
    )
    return [
        {"side": beside[other.key], "id": other.id, "name": other.title, "content": other.body[: 3 * CARD_CHARS]}
        for other in view.screened(filter(view.sees, neighbours))
    ]
