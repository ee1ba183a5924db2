"""Everything that waits for a person."""

from memtui.engine import doctor, review
from memtui.engine.core import Engine
from memtui.review.finding import Finding
from memtui.search.selection import Selection


def waiting(engine: Engine, within: Selection) -> list[Finding]:
    """Return the open findings of the selection's project and store, whoever made them. Refresh the engine first."""
    found = [*doctor.findings(engine, within), *review.waiting(engine, within)]
    return list({finding.id: finding for finding in found}.values())
