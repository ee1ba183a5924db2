"""When a dream last ran, and whether another is due."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from memtui.config import Settings
from memtui.dream.proposal import Report
from memtui.errors import MemtuiError
from memtui.memory import iso
from memtui.state import State
from memtui.text import counted

RUNS, FINISHED = "dream-run", "dream-finished"
EVERYTHING = "*"


def why_not_due(state: State, settings: Settings, project: str | None) -> str | None:
    last = max(state.record(FINISHED, key) or 0 for key in (EVERYTHING, project or EVERYTHING))
    hours = (time.time() - last) / 3600
    if 0 <= hours < settings.dream_after_hours:
        return f"Not due: the last dream was {hours:.1f} hours ago, and it waits for {settings.dream_after_hours}."
    new = len(list(islice(_conversations(settings, last), settings.dream_after_conversations)))
    if new < settings.dream_after_conversations:
        return f"Not due: {counted(new, 'new conversation')}, and it waits for {settings.dream_after_conversations}."
    return None


def _conversations(settings: Settings, since: float) -> Iterator[str]:
    """By file or row. Only a first prompt is read, to leave out the calls that memory tools make themselves."""
    from memtui.transcripts.background import is_background
    from memtui.transcripts.sources import conversations, turns
    from memtui.transcripts.turns import USER

    for conversation in conversations(settings):
        if conversation.modified <= since:
            return
        first = None
        with suppress(MemtuiError):
            first = next((turn for turn in turns(conversation) if turn.role == USER), None)
        if not (first and is_background(conversation.id, first.folder, first.text)):
            yield conversation.id


def record_skip(state: State, why: str) -> None:
    state.keep(RUNS, {"skipped": {"time": iso(time.time()), "why": why}})


def record_run(state: State, report: Report) -> None:
    counts = {name: len(getattr(report, name)) for name in ("applied", "pending", "rejected")}
    facts = {"time": iso(time.time()), "model": report.model, "calls": report.calls, "errors": list(report.errors)}
    state.keep(RUNS, {"last": facts | counts, "skipped": None})


def record_finish(state: State, project: str | None) -> None:
    """The moment from which the next dream's hours and conversations count."""
    state.keep(FINISHED, {project or EVERYTHING: time.time()})


def last_runs(state: State) -> dict[str, Any]:
    return {"last_run": state.record(RUNS, "last"), "skipped": state.record(RUNS, "skipped")}
