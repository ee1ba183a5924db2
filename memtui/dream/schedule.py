"""When a dream last ran, and whether another is due."""

import time
from datetime import date
from itertools import islice
from typing import Any

from memtui.config import Settings
from memtui.memory import iso
from memtui.review.report import Report
from memtui.storage.records import Records
from memtui.storage.state import State
from memtui.text import counted

RUNS = Records[dict[str, Any]]("dream-run")
FINISHED = Records[float]("dream-finished")  # by project
UNSHOWN_SUMMARIES = Records[str](
    "dream-summary"
)  # by operation: what a hands-off dream did, until the app has shown it
EVERYTHING = "*"


def why_not_due(state: State, settings: Settings, project: str | None) -> str | None:
    """Return why no dream is due, or None if one is."""
    from memtui.transcripts import sources

    last = max(state.record(FINISHED, key) or 0 for key in (EVERYTHING, project or EVERYTHING))
    hours = (time.time() - last) / 3600
    if 0 <= hours < settings.dream_after_hours:
        return f"Not due: the last dream was {hours:.1f} hours ago, and it waits for {settings.dream_after_hours}."
    recent = (one for one in sources.conversations(settings) if one.modified > last and not sources.by_a_tool(one))
    new = len(list(islice(recent, settings.dream_after_conversations)))
    if new < settings.dream_after_conversations:
        return f"Not due: {counted(new, 'new conversation')}, and it waits for {settings.dream_after_conversations}."
    return None


def record_skip(state: State, why: str) -> None:
    state.keep(RUNS, {"skipped": {"time": iso(time.time()), "why": why}})


def record_run(state: State, report: Report, outcome: str = "") -> None:
    """Keep a run's summary. `outcome` says in figures what a hands-off run changed."""
    summary = report.summary() | ({"outcome": outcome} if outcome else {})
    if outcome and report.operations:
        told = f"A dream on {date.today()} applied {counted(len(report.applied), 'change')}: {outcome}."
        state.keep(
            UNSHOWN_SUMMARIES, {report.operations[0]: f"{told} `memtui undo {report.operations[0]}` reverses it."}
        )
    state.keep(RUNS, {"last": summary, "skipped": None} | ({} if report.errors else {"succeeded": summary}))


def take_summaries(state: State) -> list[str]:
    """Return what hands-off dreams have done since this was last called."""
    summaries = state.records(UNSHOWN_SUMMARIES)
    if summaries:
        state.keep(UNSHOWN_SUMMARIES, dict.fromkeys(summaries))
    return list(summaries.values())


def record_finish(state: State, project: str | None) -> None:
    """Record the moment from which the next dream's hours and conversations count."""
    state.keep(FINISHED, {project or EVERYTHING: time.time()})


def last_runs(state: State) -> dict[str, Any]:
    runs = state.records(RUNS)
    return {"last_run": runs.get("last"), "last_success": runs.get("succeeded"), "skipped": runs.get("skipped")}
