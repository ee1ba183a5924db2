"""Warn when text that agents are not given goes to a place where they are."""

from memtui.changes.transfer import Destination
from memtui.engine.core import Engine
from memtui.engine.describe import project_name
from memtui.engine.exclusion import why_excluded
from memtui.plan import Plan


def exposure(engine: Engine, source: Destination, target: Destination) -> str | None:
    """Return a warning if agents are given the target's memories but not the source's, or else None."""
    if (withheld := _withheld(engine, source)) and not _withheld(engine, target):
        return f"Agents are not given {withheld}, but they will be given this text in its new place."
    return None


def note_exposure(engine: Engine, plan: Plan, source: Destination, target: Destination) -> None:
    """Add that warning to the plan's notes."""
    warning = exposure(engine, source, target)
    if warning and warning not in plan.notes:
        plan.notes.insert(0, warning)  # the app shows only the first few


def _withheld(engine: Engine, place: Destination) -> str | None:
    """Return the words for what agents are not given in this place, or None if they are given its memories."""
    if place.project and why_excluded(engine.settings, place.project):
        return f"the memories of the excluded project {project_name(place.project)}"
    store = engine.stores.get(place.store)
    if store and not store.is_served_in(place.project or engine.here):
        return f"the memories of {store.label}"
    return None
