"""Findings in the terminal, and choosing among them, for `doctor` and `review` alike."""

import sys
from argparse import Namespace
from collections.abc import Sequence

from memtui.cli.output import styled, write, write_diff
from memtui.doctor.context import quoted
from memtui.engine import Engine, review
from memtui.engine.core import pick
from memtui.engine.describe import tilde
from memtui.errors import MemtuiError, UsageError
from memtui.memory import grouped
from memtui.review.finding import PAIRS, Code, Decision, Finding, accepted, keeping
from memtui.secrets import redact
from memtui.stores.parking import entry_text
from memtui.text import printable

SHOWN = 3  # of a group
INDENT = " " * 4


def of_kind(options: Namespace, findings: Sequence[Finding]) -> list[Finding]:
    """Return those of the kind that --kind names, or all."""
    if options.kind and options.kind not in list(Code):
        raise UsageError(f"There is no kind '{options.kind}'. The kinds are: {', '.join(Code)}.")
    return [finding for finding in findings if options.kind in (None, finding.code)]


def named(prefixes: Sequence[str], findings: Sequence[Finding]) -> list[Finding]:
    """Return those whose ids start like this, each once."""
    found: dict[str, Finding] = {}
    for prefix in prefixes:
        matches = {finding.id: finding for finding in findings if prefix and finding.id.startswith(prefix.lower())}
        if not matches:
            raise MemtuiError(f"No finding has an id that starts with '{prefix}'. Its memories may have changed.")
        if len(matches) > 1:
            raise UsageError(f"Several ids start with '{prefix}': {', '.join(list(matches)[:5])}.")
        found |= matches
    return list(found.values())


def accepting(engine: Engine, findings: Sequence[Finding], keep: Sequence[str]) -> list[Decision]:
    """Return the decisions that accept them. `keep` names the one of a pair that stays, or index lines that do."""
    usual = list(map(accepted, findings))
    if not (keep and findings):
        return usual
    first = findings[0]
    if first.code in PAIRS and len(findings) == len(keep) == 1:
        return [Decision(first, keeping(pick(keep[0], list(first.memories), " in that finding"), first.memories))]
    if first.parks and all(finding.options == first.options for finding in findings):
        from memtui.engine.doctor import parking_others

        option = parking_others(engine, first, list(map(engine.find, keep)))
        return [Decision(finding, option) for finding in findings]
    raise UsageError("--keep names one memory of one pair, or the memories whose lines stay in one full index.")


def write_findings(engine: Engine, findings: Sequence[Finding], command: str, *, whole: bool, diffs: bool) -> None:
    """Print each finding, or unless `whole` one short entry for those of one kind in one folder."""
    shown: set[object] = set()  # findings may share one fix
    for (code, root), group in grouped(findings, lambda finding: (finding.code, finding.shelf.root)).items():
        if whole or diffs or len(group) == 1:
            for finding in group:
                is_new = id(finding.options) not in shown
                shown.add(id(finding.options))
                _write_whole(finding, with_fix=is_new or not finding.options)
                if is_new and finding.parks:
                    _write_parked(engine, finding, whole=whole)
                write_diff(review.with_diffs(engine, [finding])[0].diff if diffs and is_new else "")
            continue
        print(styled(f"{len(group):,} × {code}", "1"), printable(tilde(root)), sep="  ")
        for finding in group[:SHOWN]:
            print(INDENT + styled(finding.id, "2"), printable(redact(finding.message)), sep="  ")
        if group[0].options and group[0].options == group[-1].options:
            write(f"{INDENT}One fix for all: {group[0].options[0].label}.")
        more = f"… and {len(group) - SHOWN:,} more. " if len(group) > SHOWN else ""
        print(styled(f"{INDENT}{more}Details: memtui {command} --kind {code}", "2"))
    sys.stdout.flush()


def _write_whole(finding: Finding, *, with_fix: bool) -> None:
    print(styled(finding.id, "2"), styled(finding.code, "1"), printable(redact(finding.message)), sep="  ")
    lines = [f"memory {memory.id}  {tilde(memory.path)}" for memory in finding.memories] or [tilde(finding.path)]
    lines += finding.evidence if with_fix else ()
    lines += [f"{'passed ' if check.passed else 'flagged'} {check.text}" for check in finding.checks]
    if finding.options and with_fix:
        lines.append(f"Fix{' (safe)' if finding.safe else ''}: {finding.options[0].label}.")
    for line in filter(None, (*lines, finding.advice)):
        write(INDENT + redact(line))


def _write_parked(engine: Engine, finding: Finding, *, whole: bool) -> None:
    """Print the entries that its fix would park, or unless `whole` how to see them."""
    from memtui.engine.doctor import budget_of

    if not whole:
        write(f"{INDENT}Which lines: memtui doctor --kind {finding.code}")
        return
    ids = {entry_text(memory): memory.id for memory in budget_of(engine, finding).memories}
    for entry in finding.parks:
        write(f"{INDENT}  {ids.get(entry, ''):10}  {quoted(entry, 100)}")
    write(f"{INDENT}`--keep ID...` keeps those lines in place.")
