"""What most commands start with."""

from argparse import Namespace

from memtui.cli.output import progress_bar
from memtui.engine import Engine
from memtui.search.selection import Selection


def fresh_engine(options: Namespace, *, thorough: bool = False, history: bool = False) -> Engine:
    """An engine whose cache matches the disk. With `history`, what others deleted is in the trash by now."""
    engine = Engine(folder=options.project)
    with progress_bar("Reading memories") as progress:
        engine.refresh(progress=progress, thorough=thorough)
    if history:
        from memtui.engine.history import record

        record(engine)
    return engine


def selected(engine: Engine, options: Namespace, *statuses: str) -> Selection:
    """What the filter options choose. `statuses` holds when --status is not given."""
    if options.status:
        statuses = () if options.status == "all" else (options.status,)
    return Selection(options.project and engine.here, options.store, options.scope, options.type, statuses)
