"""search and index."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from io import BufferedReader
from typing import cast

from memtui.cli.common import fresh_engine, selected
from memtui.cli.output import progress_bar, say, write_json, write_memories
from memtui.engine import Engine
from memtui.errors import MemtuiError, UsageError
from memtui.memory import Memory
from memtui.search.passage import passage
from memtui.text import counted, decode

Found = list[tuple[Memory, float, str]]  # each with its score and passage


def search(options: Namespace) -> int:
    engine, status = fresh_engine(options), 0
    if options.query == ["-"]:
        for query in _queries(engine):
            try:
                found = engine.healed(partial(_find, engine, options, query))
            except UsageError as error:  # the other lines still get their answers, each in its place
                say(f"memtui: {error}")
                found, status = [], error.exit_code
            _write(found, options.json)
            if not options.json:
                print(flush=True)
    else:
        _write(engine.healed(partial(_find, engine, options, " ".join(options.query))), options.json)
    if engine.finder.problem:
        say(f"Searched by words only. {engine.finder.problem}")
    elif backlog := engine.finder.backlog:
        say(f"{counted(backlog, 'memory', 'memories')} can be found only by words until you run `memtui index`.")
    return status


def index(options: Namespace) -> None:
    engine = fresh_engine(options, thorough=True)
    finder = engine.finder
    if options.semantic:
        with progress_bar(f"Fetching {finder.model}") as progress:
            finder.enable_meaning(lambda _, done, total: progress(done, total))
    with progress_bar("Making vectors") as progress:
        engine.healed(lambda: finder.embed(progress, lambda: False, background=False))
    if finder.problem:
        raise MemtuiError(finder.problem)
    memories = sum(count.memories for count in engine.healed(engine.catalog.counts))
    if options.json:
        write_json({"memories": memories, "semantic": finder.semantic})
    else:
        say(f"{counted(memories, 'memory', 'memories')} indexed by words{' and meaning' * finder.semantic}.")


def _queries(engine: Engine) -> Iterator[str]:
    """The lines of stdin. The cache is refreshed whenever more arrive, since the caller may have changed a memory."""
    stdin, rest = cast(BufferedReader, sys.stdin.buffer), b""
    while arrived := stdin.read1(1 << 20):
        engine.refresh()
        *lines, rest = (rest + arrived).split(b"\n")
        yield from map(decode, lines)
    if rest:
        yield decode(rest)


def _find(engine: Engine, options: Namespace, query: str) -> Found:
    selection = selected(engine, options, "active", "superseded")
    results = engine.finder.search(query.strip(), selection, options.limit, linked=options.linked)
    if results.corrected and results.hits and not options.json:
        say(f"Searched for: {results.corrected}")
    scores = dict(results.hits)
    return [(memory, scores[row], passage(memory, results.terms)) for row, memory in engine.catalog.at(scores).items()]


def _write(found: Found, as_json: bool) -> None:
    if as_json:
        write_json([memory.public() | {"score": round(score, 6), "snippet": text} for memory, score, text in found])
    else:
        write_memories([memory for memory, *_ in found], "Nothing matches.", ("Match", [text for *_, text in found]))
