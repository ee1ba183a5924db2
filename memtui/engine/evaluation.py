"""Dream over, or extract from, a labelled folder and score the result. Nothing is saved, and no cache is used."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from tempfile import TemporaryDirectory
from typing import Any

from memtui.doctor.context import CheckContext
from memtui.dream import scoring as dream_scoring
from memtui.engine.core import Engine
from memtui.engine.dream_findings import DreamAnalysis
from memtui.engine.extraction import chosen_model
from memtui.engine.model_runs import model_factory
from memtui.errors import UsageError
from memtui.extract import scoring as extract_scoring
from memtui.extract.backlog import Backlog
from memtui.extract.existing_memories import ExistingMemories
from memtui.extract.run import Extraction, Job
from memtui.llm import Model
from memtui.llm.call import Json
from memtui.memory import Collection, Memory, Scope
from memtui.plan import Plan
from memtui.review.finding import Finding, accepted
from memtui.review.policy import Apply, Policy
from memtui.review.queue import Queue, without_answered
from memtui.review.report import Progress, Report
from memtui.review.staging import stage
from memtui.storage.database import close_all
from memtui.storage.state import State
from memtui.transcripts.turns import SOURCES, Conversation

FORMAT = "claude"  # the store whose files a labelled folder holds
LAYOUT = "A labelled folder holds labels.json, and memory/ or transcripts."


def evaluate(
    engine: Engine, folder: str, model: str | None, max_calls: int | None, timeout: int | None, progress: Progress
) -> dict[str, Any]:
    with _labels(folder) as labels:
        of_conversations = "conversations" in labels
    spec = chosen_model(engine, model) if of_conversations else model
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        stack.callback(close_all, scratch)
        connect = model_factory(engine, spec, max_calls, timeout, cache_dir=scratch) if spec else None
        if connect and of_conversations:
            return _extraction(engine, folder, connect, progress)
        return _dream(engine, folder, connect, progress, State(scratch))


@contextmanager
def _labels(folder: str) -> Iterator[Json]:
    """Any mistake in the file, found while it is taken apart inside, is the user's to correct."""
    path = os.path.join(folder, "labels.json")
    try:
        with open(path, encoding="utf-8-sig") as file:
            yield json.load(file)
    except (FileNotFoundError, NotADirectoryError):
        raise UsageError(f"{path} is not there. {LAYOUT}") from None
    except KeyError as error:
        raise UsageError(f"{path} names or needs {error}, which is not there.") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise UsageError(f"{path} is not a JSON object of labels: {error}") from None


def _dream(engine: Engine, folder: str, connect: Callable[[], Model] | None, progress: Progress, state: State) -> Json:
    memories = _memories(engine, os.path.realpath(os.path.join(folder, "memory")))
    with _labels(folder) as given:
        labels = dream_scoring.labels_of(given, memories)
    with closing(state.db):
        context = CheckContext(engine.editor, state, engine.projects, [], memories, [])
        survey = DreamAnalysis(engine, context, Queue(state, lambda memory_id: None), progress, is_catalogued=False)
        report = survey.consult(connect(), progress, None, dry_run=True) if connect else Report()
        report = report._replace(pending=survey.findings(report.pending))
        policy = Policy(engine.editor, state, memories, Apply.SAFE if report.errors else Apply.CHECKED)
        found = policy.assess(report.pending)
        scores = dream_scoring.score(report._replace(pending=found), memories, labels, partial(_left_by, engine, state))
    waiting = [finding for finding in without_answered(found) if finding.by_model or not finding.safe]
    facts = {"model": report.model, "semantic": engine.finder.semantic, "proposals_to_review": len(waiting)}
    ending = {"usage": report.usage, "skipped": report.skipped, "errors": report.errors}
    return facts | scores | ending


def _left_by(engine: Engine, state: State, memories: Sequence[Memory], findings: Sequence[Finding]) -> list[Memory]:
    """Return the memories as they would be with these findings accepted."""
    return stage(engine.editor, Plan(state), list(map(accepted, findings))).applied_to(memories)


def _memories(engine: Engine, root: str) -> list[Memory]:
    if not os.path.isdir(root):
        raise UsageError(f"{root} is not a folder. {LAYOUT}")
    store, collection = engine.stores[FORMAT], Collection(FORMAT, root, Scope.PROJECT, root)
    paths = list(store.sources(collection))
    context = store.context(collection, paths)
    return [
        memory._replace(project=root) for path in paths for memory in store.read(collection, path, context.get(path))
    ]


def _extraction(engine: Engine, folder: str, connect: Callable[[], Model], progress: Progress) -> Json:
    jobs: list[Job] = []
    facts: extract_scoring.Facts = {}
    with _labels(folder) as given:
        for entry in given["conversations"]:
            if entry["agent"] not in SOURCES:
                raise ValueError(f"an agent is one of: {', '.join(SOURCES)}")
            paths = (os.path.join(folder, entry["path"]),)
            conversation = Conversation(entry["agent"], str(entry["id"]), paths, 0, "labelled")
            jobs.append((conversation, str(entry["project"])))
            facts[conversation.key] = [list(map(str, words)) for words in entry["facts"]]
    warnings: list[str] = []
    backlog = Backlog(engine.settings._replace(extract_journal=False), {}, warnings.append)
    run = Extraction(connect(), backlog, cache(lambda project: ExistingMemories(())), journal=False)
    run.over(jobs, len(jobs), progress)
    read = {key: facts[key] for key, mark in backlog.moved.items() if mark["stamp"]}
    start = {"model": run.model.spec, "conversations_read": {"count": len(read), "of": len(jobs)}}
    ending = {"usage": run.model.usage._asdict(), "skipped": warnings + run.skipped, "errors": run.errors}
    return start | extract_scoring.score(run.facts, read) | ending
