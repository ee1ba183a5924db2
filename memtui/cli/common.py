"""What most commands start with."""

import time
from argparse import Namespace
from contextlib import suppress

from memtui.cli.output import progress_bar, say
from memtui.engine import Engine
from memtui.errors import EXPECTED
from memtui.search.selection import Selection


def open_engine(options: Namespace) -> Engine:
    """Return an engine that is narrowed to the project and store that the options name."""
    engine = Engine(folder=options.project)
    engine.selection = Selection(options.project and engine.here, getattr(options, "store", None))
    return engine


def fresh_engine(options: Namespace, *, thorough: bool = False, history: bool = False) -> Engine:
    """Return an engine whose cache matches the disk. With `history`, what others deleted is in the trash by now."""
    engine, started = open_engine(options), time.time()
    with progress_bar("Reading memories") as progress:
        if history:
            from memtui.engine.history import start_up

            start_up(engine, progress, thorough=thorough)
        else:
            engine.refresh(progress=progress, thorough=thorough)
    if history or engine.refresher.saw_removal:
        from memtui.engine.history import record, vanishings

        if not history:  # a search must not fail or wait for that
            with suppress(*EXPECTED), engine.writer.turn(wait=0):
                record(engine)
        for sentence in vanishings(engine, started):
            say(sentence)
    return engine


def selected(engine: Engine, options: Namespace, *statuses: str) -> Selection:
    """What the filter options choose. `statuses` holds when --status is not given."""
    if options.status:
        statuses = () if options.status == "all" else (options.status,)
    return Selection(options.project and engine.here, options.store, options.scope, options.type, statuses)
