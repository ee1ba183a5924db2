"""context, mcp, install, uninstall and watch. `hook` does not come through the parser."""

import os
import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from memtui.cli.output import agrees, say, write, write_diff, write_json
from memtui.engine import Engine
from memtui.errors import EXPECTED, MemtuiError, UsageError
from memtui.plan import Plan
from memtui.registry import LABELS


def context(options: Namespace) -> None:
    from memtui.engine.serving.context import start_context
    from memtui.engine.serving.model_recall import pick_in_time
    from memtui.engine.serving.recall import recall
    from memtui.engine.serving.view import AgentView

    if options.subagent and options.query is None:
        raise UsageError("--subagent needs --query: a subagent gets recall, and no context at its start.")
    view = AgentView(engine := Engine(folder=options.project), subagent=options.subagent)
    view.refresh()
    if options.query is None:
        serve = partial(start_context, view, options.agent)
    else:
        serve = partial(recall, view, options.agent, options.query, pick=partial(pick_in_time, engine.folders))
    served = engine.catalog.with_rebuild(serve)
    if options.query is not None:
        engine.finder.check_server()
        if engine.finder.warning:
            say(engine.finder.warning)
    if options.json:
        write_json({"text": served.text, "memories": [memory.id for memory in served.memories]})
    elif served.text:
        write(served.text)


def mcp(options: Namespace) -> None:
    from memtui.agents.server import serve

    serve(options.project, options.agent, options.read_only)


def install(options: Namespace) -> None:
    from memtui.agents import installation

    engine, agent = Engine(folder=options.project), options.agent
    asking = sys.stdin.isatty() and not (options.yes or options.dry_run or options.json)
    offering = not options.on_idle and agent not in engine.settings.on_idle
    on_idle = options.on_idle or (offering and asking and agrees(f"{_idle_terms(engine, agent)}\nTurn that on?", False))
    stage = partial(installation.install, engine, agent=agent, on_idle=on_idle)
    if _rewire(engine, options, f"Wire {LABELS[agent]} up to memtui", stage, asking):
        engine.refresh()  # so that the first hook does not have to build the index
        say(installation.installer(agent).next_step)
    if options.on_idle or (offering and not asking):
        say(_idle_terms(engine, agent) + offering * f" It is off: `memtui install {agent} --on-idle` turns it on.")


def uninstall(options: Namespace) -> None:
    from memtui.agents import installation

    engine = Engine(folder=options.project)
    stage = partial(installation.uninstall, engine, agent=options.agent)
    _rewire(engine, options, f"Take memtui out of {LABELS[options.agent]}", stage, asking=False)


def watch(options: Namespace) -> None:
    from memtui.engine.serving import autostart, daemon

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    crashes: list[BaseException] = []

    def crash(failure: threading.ExceptHookArgs) -> None:
        if isinstance(failure.exc_value, EXPECTED):  # a file watch has failed, which the sweeps make up for
            say(str(failure.exc_value))
        else:
            crashes.append(failure.exc_value or failure.exc_type())
            stop.set()

    threading.excepthook = crash  # without its threads, it would only seem to be watching
    daemon.watch(watch_handlers(), say, stop, started_itself=autostart.STARTED in os.environ)
    if crashes:
        raise crashes[0]


def watch_handlers() -> dict[str, Callable[[Engine, dict[str, Any]], object]]:
    from memtui.cli.searching import answer
    from memtui.engine.serving.relevance import near_in_meaning

    return {
        "search": lambda engine, asked: answer(engine, Namespace(**asked["options"]), asked["query"]),
        "near": lambda engine, asked: near_in_meaning(engine, **asked),
    }


def _rewire(engine: Engine, options: Namespace, summary: str, stage: Callable[[Plan], None], asking: bool) -> bool:
    """Show the change, then make it. True if anything was written."""
    from memtui.changes.diff import diff_of
    from memtui.changes.redacted_edits import redacted_edits

    plan = engine.change(summary, stage, dry_run=True).plan
    edits = redacted_edits(plan, plan.files)
    diff = diff_of(edits)
    if not options.json:
        write_diff(diff)
    for edit in edits:
        if any(splice.redacted for splice in edit.splices):
            plan.note(
                f"A secret goes with memtui's entry in {edit.path}. No copy is kept, so `undo` cannot restore it."
            )
    for note in plan.notes:
        say(note)
    if plan.files and asking and not agrees("Make these changes?", True):
        raise MemtuiError("Nothing was changed.")
    operation = None if options.dry_run or plan.empty else engine.change(summary, stage).operation
    if options.json:
        write_json({"files": [edit.path for edit in plan.files], "diff": diff, "operation": operation and operation.id})
    else:
        write("Nothing to change." if not plan.files else f"Dry run: {summary}" if options.dry_run else summary)
    return bool(operation and plan.files)


def _idle_terms(engine: Engine, agent: str) -> str:
    from memtui.llm import destination

    names = " and ".join(LABELS.get(name, name) for name in dict.fromkeys((*engine.settings.on_idle, agent)))
    terms = f"When an agent is idle, memtui can learn from {names} conversations and dream, in the background."
    models = dict.fromkeys(filter(None, map(engine.settings.model_for, ("extract", "dream"))))
    unchosen = " No model is chosen yet; once you set `model`, those conversations are sent to it."
    return terms + ("".join(f" Model {model}: {destination(model)}" for model in models) or unchosen)
