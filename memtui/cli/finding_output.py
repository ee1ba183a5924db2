"""Findings in the terminal, and choosing among them, for `doctor` and `review` alike."""

import re
import shutil
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence

from memtui.cli.output import styled, write_diff
from memtui.doctor.context import quoted
from memtui.engine import Engine, review
from memtui.engine.core import pick
from memtui.engine.describe import project_name, tilde
from memtui.errors import MemtuiError, UsageError
from memtui.memory import grouped
from memtui.review.finding import PAIRS, Code, Decision, Finding, accepted, keeping
from memtui.secrets import redact
from memtui.stores.parking import entry_text
from memtui.text import one_line, printable

SHOWN = 3  # of a group
INDENT = " " * 4
FEWEST_LINES, CLOSING_LINES = 24, 5  # of a screen; and of those, for the totals and the prompt
STYLE = re.compile(r"\x1b\[\d+m")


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
    """Print each finding in full if `whole` or `diffs`, and else in the fullest form that fits a screen."""
    if whole or diffs:
        for finding, is_new in _with_new_fixes(findings):
            print("\n".join(_in_full(engine, finding, is_new, whole=whole)))
            write_diff(review.with_diffs(engine, [finding])[0].diff if diffs and is_new else "")
    else:
        width, height = shutil.get_terminal_size()
        room = max(height, FEWEST_LINES) - CLOSING_LINES
        lines = list(_by_folder(engine, findings, command))
        if sum(-(-len(STYLE.sub("", line)) // width) for line in lines) > room:
            lines = list(_one_each(findings, width) if len(findings) < room else _by_kind(findings, width))
            narrower = "" if _are_of_one_project(findings) else ", and --project DIR keeps to one project"
            lines.append(styled(f"`memtui {command} --kind KIND` gives details{narrower}.", "2"))
        print("\n".join(lines))
    sys.stdout.flush()


def _with_new_fixes(findings: Sequence[Finding]) -> Iterator[tuple[Finding, bool]]:
    """Yield each finding, by kind and folder, and whether its fix is still to be shown: findings may share one."""
    shown: set[int] = set()
    for group in grouped(findings, lambda finding: (finding.code, finding.collection.root)).values():
        for finding in group:
            yield finding, id(finding.options) not in shown
            shown.add(id(finding.options))


def _by_folder(engine: Engine, findings: Sequence[Finding], command: str) -> Iterator[str]:
    """Yield one short entry for those of one kind in one folder."""
    for (code, root), group in grouped(findings, lambda finding: (finding.code, finding.collection.root)).items():
        if len(group) == 1:
            yield from _in_full(engine, group[0], True, whole=False)
            continue
        yield f"{styled(f'{len(group):,} × {code}', '1')}  {printable(tilde(root))}"
        for finding in group[:SHOWN]:
            yield f"{INDENT}{styled(finding.id, '2')}  {printable(redact(finding.message))}"
        if group[0].options and group[0].options == group[-1].options:
            yield printable(redact(f"{INDENT}One fix for all: {group[0].options[0].label}."))
        more = f"… and {len(group) - SHOWN:,} more. " if len(group) > SHOWN else ""
        yield styled(f"{INDENT}{more}Details: memtui {command} --kind {code}", "2")


def _one_each(findings: Sequence[Finding], width: int) -> Iterator[str]:
    for finding in findings:
        said = printable(one_line(redact(finding.message)))
        said = _cut(said, width - len(finding.id + finding.code) - 4) if sys.stdout.isatty() else said
        yield f"{styled(finding.id, '2')}  {styled(finding.code, '1')}  {said}"


def _by_kind(findings: Sequence[Finding], width: int) -> Iterator[str]:
    """Yield a line for each kind, with the projects that have the most of it or, in one project, an example."""
    kinds = grouped(findings, lambda finding: finding.code)
    kind_width, has_one_project = max(map(len, kinds)), _are_of_one_project(findings)
    for code, group in kinds.items():
        counts = Counter(project_name(f.projects[0]) if f.projects else "user scope" for f in group)
        places = [printable(f"{one_line(name)} {count:,}") for name, count in counts.most_common()]
        room, shown = width - kind_width - 9, len(places)
        while shown > 1 and len(_listed(places, shown)) > room:
            shown -= 1
        said = printable(one_line(redact(group[0].message))) if has_one_project else _listed(places, shown)
        yield f"{len(group):>5,}  {styled(code.ljust(kind_width), '1')}  {_cut(said, room)}"


def _are_of_one_project(findings: Sequence[Finding]) -> bool:
    return len({finding.projects[0] for finding in findings if finding.projects}) <= 1


def _listed(places: list[str], shown: int) -> str:
    return ", ".join(places[:shown]) + (f" and {len(places) - shown:,} more" if places[shown:] else "")


def _cut(text: str, width: int) -> str:
    from rich.cells import cell_len, set_cell_size

    return text if cell_len(text) <= width else f"{set_cell_size(text, max(width - 1, 1))}…"


def _in_full(engine: Engine, finding: Finding, is_new: bool, *, whole: bool) -> Iterator[str]:
    """Yield its lines. Its fix and evidence are left out unless `is_new`, and the lines to park unless `whole`."""
    with_fix = is_new or not finding.options
    yield f"{styled(finding.id, '2')}  {styled(finding.code, '1')}  {printable(redact(finding.message))}"
    lines = [f"memory {memory.id}  {tilde(memory.path)}" for memory in finding.memories] or [tilde(finding.path)]
    lines += finding.evidence if with_fix else ()
    lines += [f"{'passed ' if check.passed else 'flagged'} {check.text}" for check in finding.checks]
    if finding.options and with_fix:
        lines.append(f"Fix{' (safe)' if finding.safe else ''}: {finding.options[0].label}.")
    lines.append(finding.advice)
    if is_new and finding.parks:
        lines += _parked(engine, finding) if whole else [f"Which lines: memtui doctor --kind {finding.code}"]
    yield from (printable(INDENT + redact(line)) for line in lines if line)


def _parked(engine: Engine, finding: Finding) -> list[str]:
    """Return the entries that its fix would park."""
    from memtui.engine.doctor import budget_of

    ids = {entry_text(memory): memory.id for memory in budget_of(engine, finding).memories}
    entries = [f"  {ids.get(entry, ''):10}  {quoted(entry, 100)}" for entry in finding.parks]
    return [*entries, "`--keep ID...` keeps those lines in place."]
