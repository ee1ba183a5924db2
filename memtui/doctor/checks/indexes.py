"""What is wrong with an index: lines that lead nowhere, memories that the agent never hears of, and its size."""

import os
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from memtui.doctor.context import CheckContext, is_dated, is_log, quoted, titled
from memtui.doctor.index_budget import IndexBudget, line_for
from memtui.doctor.index_overflow import FILL, lines_to_park
from memtui.git import git
from memtui.markdown.index import BULLET
from memtui.memory import RULE_TYPES, Memory, Status, text_of
from memtui.projects import checkout_of
from memtui.review.finding import Check, Code, Finding, Option, option
from memtui.review.steps import AddToIndex, Park, RemoveIndexLine
from memtui.stores.abilities import NEARLY_FULL, measure_index
from memtui.stores.contract import Store
from memtui.stores.files import INDEX, PARKED, is_inside
from memtui.stores.parking import is_retired
from memtui.text import counted

FEW, FEW_NOTES, FEW_RULES = 3, 0.2, 0.5  # with no more left out, by count or share, an index is meant to list all
ITEMS_GO = "The items under the line would go with it."
BY_HAND = "Only rules, pins and recent work are left. Shorten their lines, or choose some for `memtui park`."


def index_lines(context: CheckContext) -> Iterator[Finding]:
    """Yield the dead and doubled lines, and the memories that seem to be left out by accident."""
    for line in context.memories:
        if line.status == Status.DOUBLED_LINE or (line.status == Status.DEAD_LINK and not _may_be_elsewhere(line)):
            target = quoted(line.key.partition(":")[2])
            if line.status == Status.DEAD_LINK:
                message, what = f"The index points to {target}, which does not exist.", "the link"
            else:
                message, what = f"The index lists {target} more than once.", "the second line"
            fix = option(f"Remove {what} to {target}", RemoveIndexLine(line.id))
            finding = context.finding(Code(line.status), line, message, fix, evidence=[quoted(line.body)])
            has_items = any(BULLET.match(more) and more[0] in " \t" for more in line.body.split("\n")[1:])
            yield replace(finding, checks=(Check(False, ITEMS_GO),)) if has_items else finding
    for budget in context.budgets:
        store = context.stores[budget.collection.store]
        for memory in sorted(_forgotten(store, budget), key=lambda memory: (not memory.pinned, -memory.modified)):
            message = f"{titled(memory)} is in no index, so the agent may never see it."
            fix = option(f"List {titled(memory)} in the index", AddToIndex(memory.id))
            advice = "" if budget.load.fits else "The index is full, so make room first."
            yield context.finding(
                Code.UNINDEXED, memory, message, fix, evidence=[quoted(text_of(memory))], advice=advice
            )


def _may_be_elsewhere(line: Memory) -> bool:
    """Return whether git carries the index but ignores the file, which another checkout may therefore have."""
    if not checkout_of(line.root):
        return False
    target = line.key.partition(":")[2]
    return git(line.root, "check-ignore", "-z", "--stdin", stdin=f"{target}\0{INDEX}") == f"{target}\0"


def _forgotten(store: Store, budget: IndexBudget) -> list[Memory]:
    """Return the memories that are left out although their like are listed. Logs are left out on purpose."""
    if not budget.unindexed or is_retired(budget.text):
        return []

    def few_left_out(memories: list[Memory], share: float) -> bool:
        lines = [f"{line_for(memory)}\n" for memory in memories if memory.unindexed]
        # A full index has to leave much out, and room that parking made is not to be filled again.
        has_room = measure_index(store, budget.text + "".join(lines)).share < (FILL if budget.parked else NEARLY_FULL)
        return len(lines) <= max(FEW, share * len(memories) if has_room else 0)

    active = [memory for memory in budget.memories if memory.status == Status.ACTIVE]
    lists_rules = few_left_out([memory for memory in active if memory.type in RULE_TYPES], FEW_RULES)
    lists_notes = few_left_out(active, FEW_NOTES)
    notes = (memory for memory in budget.unindexed if text_of(memory) and not memory.sensitive)
    notes = (m for m in notes if not (os.path.islink(m.path) and is_inside(os.path.realpath(m.path), m.root)))
    notes = (memory for memory in notes if memory.pinned or not (is_dated(memory) or is_log(memory)))
    return [m for m in notes if m.pinned or (lists_rules if m.type in RULE_TYPES else lists_notes)]


def index_sizes(context: CheckContext) -> Iterator[Finding]:
    """Yield a finding for each memory past an index's cut-off, or else one for an index that is nearly full."""
    for budget in context.budgets:
        load, store = budget.load, context.stores[budget.collection.store]
        if load.share < NEARLY_FULL and load.fits:
            continue
        fix = parking(store, budget)
        size = f"The index has {load.lines:,} lines and {load.size:,} {load.unit}."
        limits = f"{store.label} loads {load.max_lines} lines and {load.max_size:,} {load.unit} at most."
        found = []
        if load.danger:
            found.append(
                context.finding(Code.INDEX_HANGS, budget.collection, f"{size} {load.danger}", path=budget.path)
            )
        for memory in budget.past:
            message = f"{titled(memory)} never loads: {store.label} stops reading the index after line {load.cut}."
            found.append(context.finding(Code.NOT_LOADED, memory, message))
        if not found:
            message = f"The index is {load.share:.0%} full, and what the agent saves next may not load."
            found.append(context.finding(Code.INDEX_FULL, budget.collection, message, path=budget.path))
        for finding in found:
            yield replace(finding, options=fix, evidence=(size, limits), advice="" if fix else BY_HAND)


def parking(store: Store, budget: IndexBudget, keep: Collection[str] = ()) -> tuple[Option, ...]:
    """Return the option that makes room in an index, if there is one. `keep` holds the texts of entries that stay."""
    texts = tuple(entry.item.text for entry in lines_to_park(store, budget.text, budget.memories, keep))
    label = f"Park {counted(len(texts), 'entry', 'entries')} in {PARKED}, which the index points to"
    return option(label, Park(budget.collection, texts)) if texts else ()
