"""What most commands start with."""

import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress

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
        engine.refresh(progress=progress, thorough=thorough)
    if history or engine.refresher.saw_removal:
        from memtui.engine.history import deleted_folders, record

        if history:
            record(engine)
        else:  # a search must not fail or wait for that
            with suppress(*EXPECTED), engine.writer.lock(wait=0):
                record(engine)
        for sentence in deleted_folders(engine, started):
            say(sentence)
    return engine


def read_use(engine: Engine) -> None:
    """Read what is new in the transcripts, so that use is right with no watcher running."""
    from memtui.engine import usage

    with progress_bar("Reading conversations") as progress:
        usage.catch_up(engine, progress)


@contextmanager
def without_use_on_failure() -> Iterator[None]:
    """For a command of which use is only a part: say why that fails, and go on."""
    try:
        yield
    except EXPECTED as error:
        say(f"memtui: {error}")


def selected(engine: Engine, options: Namespace, *statuses: str) -> Selection:
    """What the filter options choose. `statuses` holds when --status is not given."""
    if options.status:
        statuses = () if options.status == "all" else (options.status,)
    return Selection(options.project and engine.here, options.store, options.scope, options.type, statuses)
