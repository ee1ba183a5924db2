"""Run every check, and stage the fixes of many findings as one change."""

from collections.abc import Iterable

from memtui.doctor.files import files
from memtui.doctor.finding import CODES, Finding
from memtui.doctor.indexes import indexes
from memtui.doctor.instructions import instructions
from memtui.doctor.links import links
from memtui.doctor.lost import lost
from memtui.doctor.paths import paths
from memtui.doctor.patient import Patient
from memtui.doctor.promotion import promotions
from memtui.doctor.relapses import came_back, repeated
from memtui.doctor.secrets import secrets

CHECKS = (files, indexes, instructions, links, lost, paths, promotions, came_back, repeated)
# Lines are removed and edited where they were found, before anything is moved or parked.
LATE = ("lost-project", "repeated", "index-hangs", "not-loaded", "unindexed")


def examine(patient: Patient, without_secrets: set[bytes]) -> list[Finding]:
    """Worst first."""
    found = [*secrets(patient, without_secrets), *(finding for check in CHECKS for finding in check(patient))]
    return sorted(found, key=lambda finding: (CODES.index(finding.code), finding.shelf.root))


def in_fixing_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: LATE.index(finding.code) if finding.code in LATE else -1)
