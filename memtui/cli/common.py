"""What most commands start with."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from memtui.cli.output import progress_bar
from memtui.engine import Engine
from memtui.errors import MemtuiError, UsageError
from memtui.search.selection import Selection

if TYPE_CHECKING:
    from memtui.doctor.finding import Finding
    from memtui.dream.proposal import Proposal

T = TypeVar("T", "Finding", "Proposal")


def fresh_engine(options: Namespace, *, thorough: bool = False, history: bool = False) -> Engine:
    """An engine whose cache matches the disk. With `history`, what others deleted is in the trash by now."""
    engine = Engine(folder=options.project)
    with progress_bar("Reading memories") as progress:
        if history:
            from memtui.engine.history import start_up

            start_up(engine, progress, thorough=thorough)
        else:
            engine.refresh(progress=progress, thorough=thorough)
    return engine


def selected(engine: Engine, options: Namespace, *statuses: str) -> Selection:
    """What the filter options choose. `statuses` holds when --status is not given."""
    if options.status:
        statuses = () if options.status == "all" else (options.status,)
    return Selection(options.project and engine.here, options.store, options.scope, options.type, statuses)


def named(prefixes: Iterable[str] | None, among: Sequence[T], what: str, hint: str) -> list[T]:
    """Those whose ids start like this, each once."""
    found = {}
    for prefix in prefixes or ():
        matches = [one for one in among if prefix and one.id.startswith(prefix.lower())]
        if not matches:
            raise MemtuiError(f"No {what} has an id that starts with '{prefix}'. {hint}")
        if matches[1:]:
            raise UsageError(f"Several ids start with '{prefix}': {', '.join(one.id for one in matches[:5])}.")
        found[matches[0].id] = matches[0]
    return list(found.values())
