"""search and index."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from io import BufferedReader
from typing import TYPE_CHECKING, Any, cast

from memtui import daemon_client
from memtui.cli.output import progress_bar, say, write_json, write_memories
from memtui.errors import MemtuiError, UsageError
from memtui.memory import Memory
from memtui.text import counted, decode

if TYPE_CHECKING:  # a search that `watch` answers never loads the engine
    from memtui.engine import Engine
    from memtui.search.finder import Finder

Answer = dict[str, Any]  # plain JSON, so that `watch` can send it


def search(options: Namespace) -> int:
    query, status = " ".join(options.query), 0
    is_plain = query != "-" and not _asks_for_use(query)
    if is_plain and (found := daemon_client.ask("search", options.project, {"options": vars(options), "query": query})):
        _write(found, options.json)
        _warn(found["warning"])
        return 0
    from memtui.cli.common import fresh_engine

    engine = fresh_engine(options)
    if engine.settings.start_watch:
        from memtui.engine.serving.autostart import start_watch

        start_watch()
    if query == "-":
        for query in _queries(engine):
            try:
                found = answer(engine, options, query)
            except UsageError as error:  # the other lines still get their answers, each in its place
                say(f"memtui: {error}")
                found, status = {"hits": [], "corrected": None}, error.exit_code
            _write(found, options.json)
            if not options.json:
                print(flush=True)
    else:
        _write(answer(engine, options, query), options.json)
    _warn(_warning(engine))
    return status


def answer(engine: "Engine", options: Namespace, query: str) -> Answer:
    from memtui.cli.common import read_use, selected
    from memtui.search.query import parse
    from memtui.search.snippets import passage

    def find() -> Answer:
        selection = selected(engine, options, "active", "superseded")._replace(instructions=True, logs=True)
        results = engine.finder.search(query.strip(), selection, options.limit, linked=options.linked)
        if results.mistake:
            raise UsageError(results.mistake)
        scores = dict(results.hits)
        found = engine.catalog.at(scores)
        ages = engine.catalog.ages(memory.id for memory in found.values())
        hits = [
            (memory._replace(body="")._asdict(), scores[row], passage(memory, results.terms))
            for row, memory in found.items()
        ]
        hint = [] if hits else parse(query.strip()).exclusion_hint
        more = {"corrected": results.corrected, "hint": hint, "warning": _warning(engine)}
        return {"hits": hits, "ages": {name: age.time for name, age in ages.items()}} | more

    if _asks_for_use(query):
        read_use(engine)
    return engine.catalog.with_rebuild(find)


def _asks_for_use(query: str) -> bool:
    return "is:unused" in query.lower().replace('"', "")


def index(options: Namespace) -> None:
    from memtui.cli.common import fresh_engine
    from memtui.engine.git_ages import ask_git
    from memtui.search.semantic_extra import missing_extra

    engine = fresh_engine(options, thorough=True, history=True)
    ask_git(engine)
    finder = engine.finder
    if options.semantic and finder.server:
        say(f"Memories and queries are sent, with secrets redacted, to the embedding server at {finder.server.host}.")
        finder.enable_server()
    elif options.semantic:
        _enable_meaning(finder)
    while finder.semantic:
        catalog = engine.catalog.cache.db
        with progress_bar("Making vectors") as progress:
            finder.embed(progress, lambda: False, background=False)
        if engine.catalog.cache.db is catalog:
            break
        engine.refresh()  # the cache was deleted meanwhile
    if engine.settings.semantic and (advice := missing_extra(on_a_server=bool(finder.server))):
        say(advice)
    elif finder.problem:
        raise MemtuiError(finder.problem)
    memories = sum(count.memories for count in engine.catalog.counts())
    if options.json:
        write_json({"memories": memories, "semantic": finder.semantic})
    else:
        say(f"{counted(memories, 'memory', 'memories')} indexed by words{' and meaning' * finder.semantic}.")


def _enable_meaning(finder: "Finder") -> None:
    from memtui.search.model_files import MEGABYTES
    from memtui.search.semantic_extra import missing_extra

    def enable(model: str) -> None:
        with progress_bar(f"Fetching {model}") as progress:
            finder.enable_meaning(model, lambda _, done, total: progress(done, total))

    model = finder.model if missing_extra() else finder.fitting_model()
    if model != finder.model:
        say(f"Many notes are not in English, so this takes a multilingual model ({MEGABYTES[model]} MB).")
        try:
            return enable(model)
        except MemtuiError as error:
            say(f"{error}\nThe English model stands in until `memtui index --semantic` can fetch it.")
    return enable(finder.model)


def _queries(engine: "Engine") -> Iterator[str]:
    """The lines of stdin. The cache is refreshed whenever more arrive, since the caller may have changed a memory."""
    stdin, rest = cast(BufferedReader, sys.stdin.buffer), b""
    while arrived := stdin.read1(1 << 20):
        engine.refresh()
        *lines, rest = (rest + arrived).split(b"\n")
        yield from map(decode, lines)
    if rest:
        yield decode(rest)


def _warning(engine: "Engine") -> str:
    if engine.finder.warning:
        return engine.finder.warning
    if backlog := engine.finder.backlog:
        return f"{counted(backlog, 'memory', 'memories')} can be found only by words until you run `memtui index`."
    return ""


def _warn(warning: str) -> None:
    if warning:
        say(warning)


def _write(answer: Answer, as_json: bool) -> None:
    found = [(Memory.from_json(fields), score, text) for fields, score, text in answer["hits"]]
    if as_json:
        write_json([memory.to_json() | {"score": round(score, 6), "snippet": text} for memory, score, text in found])
    else:
        if answer["corrected"] and found:
            say(f"Searched for: {answer['corrected']}")
        nothing = " ".join(["Nothing matches.", *answer.get("hint", ())])
        matches = "Match", [text for *_, text in found]
        write_memories([memory for memory, *_ in found], nothing, matches, answer.get("ages"))
