"""Dream over a labelled folder and score the result. Nothing is applied, and no queue or earlier answer is used."""

import json
import os
from tempfile import TemporaryDirectory
from typing import Any

from memtui.dream.proposal import Progress
from memtui.dream.queue import Queue, without_answered_pairs
from memtui.dream.run import Dream
from memtui.dream.scoring import Labels, score
from memtui.engine import extraction_scores
from memtui.engine.core import Engine
from memtui.engine.dreams import adviser_for
from memtui.errors import UsageError
from memtui.memory import Memory, Shelf
from memtui.state import State

FORMAT = "claude"  # the store whose files a labelled folder holds


def evaluate(
    engine: Engine, folder: str, model: str | None, max_calls: int | None, timeout: int | None, progress: Progress
) -> dict[str, Any]:
    if extraction_scores.is_labelled(folder):
        return extraction_scores.evaluate(engine, folder, model, max_calls, timeout, progress)
    root = os.path.realpath(os.path.join(folder, "memory"))
    memories = _read(engine, root)
    labels = _labels(os.path.join(folder, "labels.json"), memories)
    with TemporaryDirectory() as scratch:
        state = State(scratch)
        adviser = adviser_for(engine, model, max_calls, timeout)
        queue = Queue(state, lambda _: None)
        dream = Dream(engine.editor, state, queue, engine.finder.vectors, list, progress, lambda: False)
        try:
            report, unasked, *_ = dream.over(memories, adviser and adviser._replace(cache_dir=scratch), "checked")
        finally:
            state.db.close()
    waiting = [proposal for proposal in without_answered_pairs(report.pending) if not proposal.safe]
    facts = {"model": model, "semantic": engine.finder.semantic, "proposals_to_review": len(waiting)}
    ending = {"usage": report.usage, "skipped": report.skipped, "errors": report.errors}
    return facts | score(report, unasked, memories, labels) | ending


def _read(engine: Engine, root: str) -> list[Memory]:
    if not os.path.isdir(root):
        raise UsageError(f"{root} is not a folder. A labelled folder holds labels.json and memory/.")
    store, shelf = engine.stores[FORMAT], Shelf(FORMAT, root, "project", root)
    paths = list(store.sources(shelf))
    context = store.context(shelf, paths)
    return [memory._replace(project=root) for path in paths for memory in store.read(shelf, path, context.get(path))]


def _labels(path: str, memories: list[Memory]) -> Labels:
    ids = {os.path.relpath(m.path, m.root).replace(os.sep, "/"): m.id for m in memories if not m.key}
    try:
        with open(path, encoding="utf-8") as file:
            given = json.load(file)
        groups = [
            given.get("exact_duplicates", []),
            given.get("paraphrase_duplicates", []),
            [[pair["old"], pair["new"]] for pair in given.get("superseded", [])],
            given.get("lookalikes_keep_both", []),
        ]
        exact, paraphrases, superseded, lookalikes = (
            [[ids[name] for name in group] for group in kind if group] for kind in groups
        )
        return Labels(exact, paraphrases, superseded, lookalikes, list(map(str, given.get("must_survive", []))))
    except KeyError as error:
        raise UsageError(f"{path} names or needs {error}, which is not there.") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise UsageError(f"{path} is not a JSON object of labels: {error}") from None
