"""Adding memtui to an agent's settings."""

from functools import partial

from memtui.agents import installation
from memtui.changes.diff import diff_of
from memtui.changes.redacted_edits import redacted_edits
from memtui.plan import Plan
from memtui.registry import LABELS
from memtui.tui.base_app import BaseApp
from memtui.tui.screens.dialogs import Question, plan_view


async def wire_up(app: BaseApp, agent: str) -> None:
    summary = f"Wire {LABELS[agent]} up to memtui"

    def stage(plan: Plan) -> None:
        installation.install(app.engine, plan, agent)

    trial = await app.write(partial(app.engine.change, summary, stage, dry_run=True))
    diff = diff_of(redacted_edits(trial.plan, trial.plan.files))
    if await app.ask(Question(f"{summary}?", plan_view(trial.plan, diff), "Wire up")):
        await app.change(summary, stage)
        app.tell(f"{summary}{app.undo_hint}\n{installation.installer(agent).next_step}", seconds=15)
