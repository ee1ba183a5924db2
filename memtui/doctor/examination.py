"""Run every check, and say in which order the fixes go."""

from collections.abc import Iterable

from memtui.doctor.checks.files import files
from memtui.doctor.checks.indexes import indexes
from memtui.doctor.checks.instructions import instructions
from memtui.doctor.checks.links import links
from memtui.doctor.checks.lost import lost
from memtui.doctor.checks.paths import paths
from memtui.doctor.checks.promotion import promotions
from memtui.doctor.checks.relapses import came_back, repeated
from memtui.doctor.checks.secrets import secrets
from memtui.doctor.finding import CODES, Finding
from memtui.doctor.patient import Patient

CHECKS = (files, indexes, instructions, links, lost, paths, promotions, came_back, repeated)
# Lines are removed and edited where they were found, before anything is moved or parked.
LATE = ("lost-project", "repeated", "index-hangs", "not-loaded", "unindexed")


def examine(patient: Patient, without_secrets: set[bytes]) -> list[Finding]:
    """Worst first."""
    found = [*secrets(patient, without_secrets), *(finding for check in CHECKS for finding in check(patient))]
    return sorted(found, key=lambda finding: (CODES.index(finding.code), finding.shelf.root))


def in_fixing_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: LATE.index(finding.code) if finding.code in LATE else -1)
