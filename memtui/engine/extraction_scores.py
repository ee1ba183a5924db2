"""Extract from labelled transcripts and score the result. Nothing is saved, and no earlier answer is used."""

import os
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any

from memtui.dream.proposal import Progress
from memtui.engine.core import Engine
from memtui.engine.extraction import connector
from memtui.errors import UsageError
from memtui.extract.backlog import Backlog
from memtui.extract.known import Known
from memtui.extract.run import Extraction, Job
from memtui.extract.scoring import Facts, score
from memtui.stores.files import json_file
from memtui.transcripts.turns import AGENTS, Conversation


def is_labelled(folder: str) -> bool:
    """Its labels are of conversations, not of memories."""
    return "conversations" in json_file(os.path.join(folder, "labels.json"))


def evaluate(
    engine: Engine, folder: str, model: str | None, max_calls: int | None, timeout: int | None, progress: Progress
) -> dict[str, Any]:
    jobs, facts = _labels(folder)
    warnings: list[str] = []
    backlog = Backlog(engine.settings._replace(extract_journal=False), {}, warnings.append)
    with TemporaryDirectory() as scratch:
        connect = connector(engine, model, max_calls, timeout, scratch)
        run = Extraction(connect, backlog, cache(lambda project: Known(())), journal=False)
        run.over(jobs, len(jobs), progress)
    read = [conversation.key for conversation, _ in jobs if backlog.moved.get(conversation.key, {}).get("stamp")]
    start = {"model": run.model.spec, "conversations_read": {"count": len(read), "of": len(jobs)}}
    ending = {"usage": run.model.usage._asdict(), "skipped": warnings + run.skipped, "errors": run.errors}
    return start | score(run.findings, {key: facts[key] for key in read}) | ending


def _labels(folder: str) -> tuple[list[Job], Facts]:
    path = os.path.join(folder, "labels.json")
    jobs: list[Job] = []
    facts: Facts = {}
    try:
        for entry in json_file(path)["conversations"]:
            if entry["agent"] not in AGENTS:
                raise UsageError(f"An agent in {path} is one of: {', '.join(AGENTS)}.")
            paths = (os.path.join(folder, entry["path"]),)
            conversation = Conversation(entry["agent"], str(entry["id"]), paths, 0, "labelled")
            jobs.append((conversation, str(entry["project"])))
            facts[conversation.key] = [list(map(str, words)) for words in entry["facts"]]
    except KeyError as error:
        raise UsageError(f"{path} needs {error}, which is not there.") from None
    except (ValueError, TypeError) as error:
        raise UsageError(f"{path} is not a JSON object of labels: {error}") from None
    return jobs, facts
