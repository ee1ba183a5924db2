"""The review's list: findings under a heading for each kind, each with a box for its decision."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rich.text import Text

from memtui.memory import grouped
from memtui.review.finding import Code, Decision, Finding, accepted, keeping
from memtui.secrets import redact
from memtui.text import one_line
from memtui.tui.look import cell

# In the order of the list: what needs thought comes first.
KINDS = {
    Code.ASK: ("Questions", "Nothing settles these. Your answer is saved in the memory, for the next dream to act on."),
    Code.CORRECT: ("Conflicts", "A later passage overrules an earlier one, which is struck or mended."),
    Code.REFUTE: ("Refuted by the repository", "The last commit shows some words to be false."),
    Code.SUPERSEDE: ("Superseded", "A memory is declared replaced, and goes to the archive."),
    Code.SIMILAR: ("Look-alikes", "Two memories may say the same, or disagree. Choose for each pair."),
    Code.ARCHIVE: ("Archive", "These no longer load. They stay searchable with is:archived, and can be restored."),
    Code.EXPIRED: ("Expired", "Their last day has passed, so they go to the archive."),
    Code.FOLD: ("Fold", "Text moves, unchanged, to the memory on its subject. An emptied memory is archived."),
    Code.CONDENSE: ("Condense", "History is cut, and what still holds stays. The archive keeps the whole text."),
    Code.REHOOK: ("Hooks", "An index line or a description says what the memory holds now."),
    Code.DATES: ("Dates", 'Phrases such as "yesterday" become the days that they meant.'),
    Code.CREATE: ("New memories", ""),
    Code.DISTIL: ("From journals", "A lasting fact is copied out of a journal, which stays as it is."),
    Code.PROMOTE: ("Promote", "A rule moves to the project's instructions. Each needs its own yes."),
    Code.COPY: ("Copies", "One of several exact copies stays."),
    Code.DEAD_LINK: ("Dead index lines", ""),
    Code.DOUBLED_LINE: ("Doubled index lines", ""),
    Code.UNINDEXED: ("Not in the index", ""),
}
BOX, PAIR_BOX, LONGEST_TITLE = 4, 11, 44


class Heading(NamedTuple):
    code: Code
    findings: list[Finding]

    @property
    def title(self) -> str:
        return KINDS.get(self.code, (self.code.capitalize(),))[0]

    @property
    def meaning(self) -> str:
        return KINDS.get(self.code, ("", ""))[1]


def listed(findings: Sequence[Finding]) -> list[Heading | Finding]:
    """Return the rows: each kind's heading, then its findings, of which the flagged ones come first."""
    order = {code: place for place, code in enumerate(KINDS)}
    ranked = sorted(findings, key=lambda f: (order.get(f.code, len(order)), f.code, f.is_routine, f.path))
    rows: list[Heading | Finding] = []
    for code, own in grouped(ranked, lambda finding: finding.code).items():
        rows += [Heading(code, own), *own]
    return rows


def heading_row(heading: Heading, decisions: Mapping[str, Decision]) -> Text:
    decided = sum(finding.id in decisions for finding in heading.findings)
    flagged = sum(map(_is_flagged, heading.findings))
    counts = f"  {decided} of {len(heading.findings)}"
    return Text.assemble(
        (heading.title, "key"), (counts, "muted"), (f"  ! {flagged} flagged" * bool(flagged), "warning")
    )


def finding_row(finding: Finding, decision: Decision | None, width: int) -> Text:
    verdict, style = _verdict(finding, decision)
    if finding.code == Code.SIMILAR:
        titles = " ↔ ".join(memory.title for memory in finding.memories)
        return Text.assemble(cell(verdict, PAIR_BOX, style), cell(titles, width - PAIR_BOX))
    title = (finding.draft and finding.draft.name) or "".join(memory.title for memory in finding.memories[:1])
    room = min(LONGEST_TITLE, width * 2 // 5)
    flag = ("! ", "warning") if _is_flagged(finding) else "  "
    gist = cell(one_line(redact(_gist(finding))), width - BOX - room - 3, "muted")
    return Text.assemble(cell(verdict, BOX, style), flag, cell(title, room), " ", gist)


def _gist(finding: Finding) -> str:
    """Return the words by which a finding can be decided without opening it."""
    if finding.code == Code.REHOOK and finding.new_texts:
        return f"→ {finding.new_texts[0]}"
    is_quoted = finding.code == Code.ARCHIVE and not finding.by_model and finding.evidence
    return finding.evidence[0].removeprefix("It says: ") if is_quoted else finding.message


def _verdict(finding: Finding, decision: Decision | None) -> tuple[str, str]:
    is_pair = finding.code == Code.SIMILAR
    if decision is None:
        return "· open" if is_pair else "[ ]", "muted"
    if decision.option is None:
        return "✗ distinct" if is_pair else "[✗]", "bad"
    if not is_pair:
        return "[✓]" if finding.options and decision == accepted(finding) else "[✎]", "good"
    if decision.option.draft:
        return "✓ combine", "good"
    return "✓ left" if decision.option == keeping(finding.memories[0], finding.memories) else "✓ right", "good"


def _is_flagged(finding: Finding) -> bool:
    return finding.code != Code.SIMILAR and not all(check.passed for check in finding.checks)
