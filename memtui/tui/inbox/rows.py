"""The Inbox's lines: a heading for each kind, and findings, each with a box for its decision."""

from rich.console import Group, RenderableType
from rich.text import Text

from memtui.doctor.context import titled
from memtui.engine.describe import project_name
from memtui.review.finding import Code, Decision, Finding, keeping
from memtui.search.list_fields import readable_title
from memtui.secrets import redact
from memtui.text import one_line
from memtui.tui.inbox.decision_state import Heading, Worklist
from memtui.tui.inbox.kinds import kind_of
from memtui.tui.styles import Fitted, cell, message, plain

BOX, KIND, PROJECT, LONGEST_TITLE = 4, 21, 12, 44
LISTED = 200  # on a heading's page


def heading_row(heading: Heading, work: Worklist, width: int) -> Text:
    own, kind = heading.findings, kind_of(heading.code)
    made = [work.decisions[finding.id] for finding in own if finding.id in work.decisions]
    boxes = {_box(decision.finding, decision) for decision in made}
    box = boxes.pop() if len(made) == len(own) and len(boxes) == 1 else ("[-]", "accent") if made else ("[ ]", "muted")
    flagged = sum(finding.is_flagged for finding in own)
    line = Text.assemble(
        _mark(work.marks.issuperset(finding.id for finding in own)),
        cell(box[0], BOX, box[1]),
        ("▸ " if work.is_folded(heading.code) else "▾ ", "key"),
        cell(kind.title, KIND, "key"),
        f"{len(made):,} of {len(own):,} decided" if made else f"{len(own):,}",
        (f"  ! {flagged:,} flagged" if flagged else "", "warning"),
    )
    return line.append("  ").append_text(cell(kind.meaning, width - line.cell_len, "muted"))


def finding_row(finding: Finding, work: Worklist, width: int) -> Text:
    decision, is_alone = work.decisions.get(finding.id), len(work.groups[finding.code]) == 1
    box, style = _box(finding, decision)
    line = Text.assemble(_mark(finding.id in work.marks), "" if is_alone else "  ", cell(box, BOX, style))
    line.append("! " if finding.is_flagged else "  ", "warning")
    if is_alone:
        line.append_text(cell(kind_of(finding.code).title, KIND, "key"))
    if work.spans_projects:
        line.append_text(cell(project_name(finding.projects[-1]) if finding.projects else "user", PROJECT, "muted"))
        line.append(" ")
    if finding.code == Code.SIMILAR:
        line.append(_choice(finding, decision), style)
        return line.append_text(cell(_title(finding), width - line.cell_len))
    if is_alone:
        return line.append_text(cell(message(redact(finding.message)).plain, width - line.cell_len))
    line.append_text(cell(_title(finding), min(LONGEST_TITLE, width * 2 // 5))).append(" ")
    return line.append_text(cell(_gist(finding), width - line.cell_len, "muted"))


def heading_page(heading: Heading, hint: str) -> RenderableType:
    kind = kind_of(heading.code)
    top = Text.assemble((f"{kind.title}. ", "bold"), kind.meaning)
    return Group(top, plain(hint, "accent"), Text(), *names(heading.findings))


def names(findings: list[Finding]) -> list[RenderableType]:
    """Return a line for each finding, with its flag if it has one."""
    lines: list[RenderableType] = []
    for finding in findings[:LISTED]:
        flag = next((check.text for check in finding.checks if not check.passed), "") if finding.is_flagged else ""
        flag = flag.removeprefix("This would leave with it: ")
        lines.append(Fitted(f"{'!' if flag else '·'} {_title(finding)}: {redact(flag) or _gist(finding)}"))
    return [*lines, Text(f"… and {len(findings) - LISTED:,} more", "muted")] if findings[LISTED:] else lines


def _mark(is_marked: bool) -> tuple[str, str]:
    return "●" if is_marked else " ", "warning"


def _title(finding: Finding) -> str:
    if finding.code == Code.SIMILAR:
        return redact(" ↔ ".join(map(readable_title, finding.memories)))
    title = readable_title(finding.memories[0]) if finding.memories else finding.draft and finding.draft.name
    return redact(title or finding.path.replace("\\", "/").rpartition("/")[2])


def _gist(finding: Finding) -> str:
    """Return the words by which a finding can be decided without opening it, and without its title."""
    gist = finding.message
    if finding.code == Code.REHOOK and finding.new_texts:
        gist = f"→ {finding.new_texts[0]}"
    elif finding.code == Code.ARCHIVE and not finding.by_model and finding.evidence:
        gist = finding.evidence[0].removeprefix("It says: ")
    elif finding.code == Code.SIMILAR:
        gist = " ".join(finding.evidence[:1]) or gist
    gist = message(one_line(redact(gist))).plain
    name = titled(finding.memories[0]) if finding.memories else "''"
    return gist.removeprefix(name).lstrip(": ").replace(f" of {name}", "", 1)


def _box(finding: Finding, decision: Decision | None) -> tuple[str, str]:
    if decision is None:
        return "[ ]", "muted"
    if decision.option is None or (finding.code == Code.WRITTEN and decision.option != finding.options[0]):
        return "[✗]", "bad"
    is_typed = finding.code == Code.ASK or decision.option.draft not in (None, finding.draft)
    return "[✎]" if is_typed else "[✓]", "good"


def _choice(pair: Finding, decision: Decision | None) -> str:
    if decision is None:
        return ""
    if decision.option is None:
        return "distinct: "
    if decision.option.draft:
        return "combine: "
    return "keep left: " if decision.option == keeping(pair.memories[0], pair.memories) else "keep right: "
