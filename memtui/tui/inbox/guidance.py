"""What the Inbox tells the user to do next: the line above the list, a row's hint, and the keys in the footer."""

from typing import NamedTuple

from rich.text import Text

from memtui.doctor.index_overflow import FILL
from memtui.engine.inbox import FULL_INDEX
from memtui.review.finding import Code, Finding, Option, Source
from memtui.review.projected_totals import FolderTotals
from memtui.review.steps import Revert
from memtui.stores.abilities import NEARLY_FULL
from memtui.text import counted
from memtui.tui import keys
from memtui.tui.inbox.decision_state import Heading, Row, Worklist, can_be_accepted_in_bulk, members

SMALL_INDEX = 0.5  # of its limit; the share of a smaller one is not worth its room on the line


class Forecast(NamedTuple):
    """What the decisions, or else the suggested fixes, would make of the folders."""

    is_decided: bool  # else it is of the suggested fixes
    outcome: FolderTotals


def next_step(work: Worklist, forecast: Forecast | None, width: int) -> Text:
    """Return the key that gets most done now, with what would come of it."""
    if work.decisions:
        line = Text.assemble(("ctrl+s", "key"), f" applies {counted(len(work.decisions), 'decision')}")
    elif suggested := work.suggested():
        line = Text.assemble(("A", "key"), f" accepts {counted(len(suggested), 'suggested fix', 'suggested fixes')}")
    else:
        return Text("Decide with the keys below. Nothing is written until ctrl+s." if work.findings else "", "muted")
    if not forecast or forecast.is_decided != bool(work.decisions):
        return line
    outcome = forecast.outcome
    before, after = outcome.index_share
    figures = outcome.figures(changed_only=True)
    if outcome.removes_much:
        figures.insert(1, figures.pop())
    if outcome.parked:
        figures.insert(0, f"{counted(outcome.parked, 'entry', 'entries')} parked")
    if max(before, after) >= SMALL_INDEX and (before != after or after >= NEARLY_FULL):
        figures.insert(0, f"index {before:.0%} → {after:.0%} full")
    while figures[1:] and line.cell_len + len(f": {', '.join(figures)}") > width:
        figures.pop()
    is_grave = outcome.removes_much or after > 1
    return line.append(": ").append(", ".join(figures), "warning" if is_grave else "bold") if figures else line


def hint(row: Row, work: Worklist) -> str:
    """Return what the keys do with this row, where the footer's words are too few."""
    if isinstance(row, Heading):
        return _heading_hint(row, work)
    if row.code in FULL_INDEX and row.options:
        first = " Finished work that you accept goes first." if Code.ARCHIVE in work.groups else ""
        return f"a brings the index to about {FILL:.0%}, and parks only as many lines as that takes.{first}"
    if not row.options and row.code != Code.ASK:
        return f"Only you can mend this. {'c edits the memory, and ' if row.memories else ''}x dismisses the finding."
    return ""


def as_if_alone(fix: Option, finding: Finding, work: Worklist, forecast: Forecast | None) -> Option:
    """Return a full index's fix, with a label that says why the forecast parks another number of entries."""
    if not work.findings[1:]:
        return fix
    label = f"{fix.label}, if nothing else is applied"
    if forecast and sum(other.code in FULL_INDEX for other in work.findings) == 1:
        taken = [made.finding for made in work.decisions.values() if made.option]
        is_counted = finding in (taken if forecast.is_decided else work.suggested())
        if is_counted and forecast.outcome.parked != len(finding.parks):
            others = "your other decisions" if forecast.is_decided else "the other suggested fixes"
            label += f". With {others}, it parks {forecast.outcome.parked:,}"
    return Option(label, fix.steps)


def next_accepted(heading: Heading, work: Worklist) -> list[Finding]:
    """Return what `a` decides on a heading: those that are not flagged first, and then the flagged ones."""
    able = [finding for finding in work.open(heading.findings) if can_be_accepted_in_bulk(finding)]
    able = [finding for finding in able if finding.code != Code.PROMOTE]
    return [finding for finding in able if not finding.is_flagged] or able


def _heading_hint(heading: Heading, work: Worklist) -> str:
    going = next_accepted(heading, work)
    view = "Enter goes through them" if work.is_folded(heading.code) else "Enter folds them"
    if not going:
        return f"{view}." if work.open(heading.findings) else f"All are decided, and ctrl+s applies that. {view}."
    if heading.code == Code.WRITTEN:
        return f"a keeps all {len(going):,}. {view}."
    verb = "archives" if heading.code == Code.ARCHIVE else "accepts"
    if going[0].is_flagged:
        return f"a also {verb} the {len(going):,} that are flagged for a second look. {view}."
    rest = len(work.open(heading.findings)) > len(going)
    return f"a {verb} {'the' if rest else 'all'} {len(going):,}{' that need no second look' if rest else ''}. {view}."


def about_flags(flagged: list[Finding], total: int) -> str:
    """Return what to know before accepting these among so many."""
    some = f"{len(flagged):,} of them" if len(flagged) < total else "All of them"
    if all(finding.code == Code.ARCHIVE for finding in flagged):
        return f"{some} hold a passage that may still matter. An archived note stays searchable, and can be restored."
    return f"{some} are flagged. Nothing is written until you apply, and u undoes that."


def leads_to_memory(finding: Finding, work: Worklist) -> bool:
    """Return whether Enter goes to its memory. With decisions that are not applied, it stays in the Inbox."""
    is_about_one = finding.code == Code.WRITTEN or (finding.source == Source.DOCTOR and finding.code not in FULL_INDEX)
    return is_about_one and bool(finding.memories) and not work.is_touched


def footer(row: Row | None, work: Worklist) -> tuple[keys.Key, ...]:
    """Return the keys that matter for this row, under the words for what they would do to it."""
    labels: dict[str, str | None] = dict.fromkeys(("keep(0)", "keep(1)", "combine"))  # None hides a key
    if isinstance(row, Heading):
        going = next_accepted(row, work)
        count = f"{len(going):,} flagged" if going and going[0].is_flagged else f"{len(going):,}"
        labels["accept"] = f"{'keep' if row.code == Code.WRITTEN else 'accept'} {count}" if going else None
        labels["open"] = "unfold" if work.is_folded(row.code) else "fold"
        labels["reject"] = "revert all" if row.code == Code.WRITTEN else "reject all"
    elif row:
        labels |= _labels(row) | {"open": "go to" if leads_to_memory(row, work) else "zoom"}
    else:
        labels |= dict.fromkeys(("accept", "reject", "open", "mark"))
    if work.marks:
        labels |= {"accept": f"accept {len(work.marks):,} marked", "reject": "reject them"}
    labels["accept_suggested"] = "accept suggested" if work.open(work.suggested()) else None
    labels["apply"] = "apply" if work.decisions else None
    labels["undo"] = None if members(row) else "undo"
    labelled = ((key, labels.get(key.action, key.label)) for key in keys.KEYS["Inbox"])
    return tuple(key._replace(label=label) for key, label in labelled if label)


def _way_back(written: Finding) -> str:
    """Return the verb for taking back what an agent wrote."""
    (step,) = written.options[1].steps
    if not isinstance(step, Revert):
        return "trash"
    return "restore" if step.change.kind == "deleted" else "revert"


def _labels(finding: Finding) -> dict[str, str | None]:
    if finding.code == Code.SIMILAR:
        combine = "combine" if finding.draft else None
        return {
            "keep(0)": "keep left",
            "keep(1)": "keep right",
            "accept": None,
            "combine": combine,
            "reject": "distinct",
        }
    if finding.code == Code.ASK:
        return {"accept": "answer"}
    if finding.code == Code.WRITTEN:
        back = _way_back(finding)
        return {"accept": "keep", "reject": back, "combine": "edit" if finding.memories else None}
    if not finding.options:
        return {"accept": None, "reject": "dismiss", "combine": "edit" if finding.memories else None}
    return {"combine": "edit" if finding.draft else None}
