"""Adding memtui to an agent's settings."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from memtui.changes.diff import diff_of
from memtui.engine import Engine
from memtui.llm import redact
from memtui.plan import Plan
from memtui.transcripts.turns import AGENTS
from memtui.tui.app import MemtuiApp
from memtui.tui.screens.dialogs import Question
from memtui.tui.widgets.diff import diff_view


class Wiring(NamedTuple):
    """From `agents/`, which as another front end the app does not import."""

    status: Callable[[Engine], dict[str, dict[str, Any]]]
    install: Callable[[Engine, Plan, str], None]
    next_steps: Mapping[str, str]


async def wire_up(app: MemtuiApp, agent: str) -> None:
    wiring = app.wiring()
    summary = f"Wire {AGENTS[agent]} up to memtui"

    def stage(plan: Plan) -> None:
        wiring.install(app.engine, plan, agent)

    trial = await app.write(partial(app.engine.change, summary, stage, dry_run=True))
    diff = redact(diff_of(trial.plan.files))  # the lines around ours may hold the user's keys
    if await app.ask(Question(f"{summary}?", diff_view(diff), "Wire up")):
        await app.change(summary, stage)
        app.tell(f"{summary}{app.undo_hint}\n{wiring.next_steps[agent]}", seconds=15)
