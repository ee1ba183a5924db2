"""The one rule for what may be changed without a person. It trusts no producer, and inspects the staged plan."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from memtui.changes.editor import Editor
from memtui.errors import EXPECTED
from memtui.language.literals import listed
from memtui.memory import Memory, grouped, is_fixed
from memtui.plan import FileEdit, Plan
from memtui.review.finding import Check, Code, Finding, Source, accepted
from memtui.review.merge_metadata import lost_in_merge
from memtui.review.preview import cut_diffs, plan_diff
from memtui.review.staging import stage, stage_one
from memtui.review.steps import Create, Removal, RemoveIndexLine, RemoveLock, RepairHeader, Step, Trash
from memtui.secrets import find_secrets
from memtui.storage.state import State
from memtui.stores.conflicts import conflict_in
from memtui.stores.contract import NEARLY_FULL
from memtui.stores.files import symlink_targets
from memtui.stores.folder import is_index
from memtui.stores.parking import is_retired
from memtui.text import decode, readable

CHECKED_KINDS = (Code.MERGE, Code.DATES)
MANY_LINES = 20
REMOVED_SHARE = 1 / 4  # of a folder's memories, in one run


class Policy:
    def __init__(self, editor: Editor, state: State, memories: Sequence[Memory], *, checked: bool = False) -> None:
        """`memories` are those that a change could reach. `checked` also admits a model's merges and dates."""
        self._editor, self._base, self._memories, self._checked = editor, Plan(state), memories, checked

    def assess(self, findings: Sequence[Finding]) -> list[Finding]:
        """Return the findings, each marked safe if it may be applied unasked, or flagged with what holds it back."""
        dead = grouped((f for f in findings if f.code == Code.DEAD_LINK and self._is_eligible(f)), lambda f: f.path)
        together = {f.id: f for many in dead.values() if len(many) > MANY_LINES for f in self._assessed_together(many)}
        assessed = [together.get(f.id) or (self._assessed(f) if self._is_eligible(f) else f) for f in findings]
        sizes = Counter(m.root for m in self._memories if m.kind == "memory" and m.status == "active")
        room = Counter({root: int(size * REMOVED_SHARE) for root, size in sizes.items()})
        for place, finding in sorted(enumerate(assessed), key=lambda pair: pair[1].by_model):
            removed = sum(isinstance(step, Removal) for step in finding.options[0].steps) if finding.safe else 0
            if finding.by_model and removed > max(room[finding.shelf.root], 0):
                assessed[place] = replace(finding, safe=False)
            else:
                room[finding.shelf.root] -= removed
        return assessed

    def needs_review(self, finding: Finding, plan: Plan, written: Sequence[Memory]) -> str | None:
        """Return why a person must see this plan, which holds the finding's usual option; None if no one need."""
        return next(self._objections(finding, plan, written), None)

    def _is_eligible(self, finding: Finding) -> bool:
        """Whether its kind of change loses nothing, so that its plan is worth a look."""
        if len(finding.options) != 1 or not all(check.passed for check in finding.checks):
            return False
        steps = finding.options[0].steps
        if finding.source == Source.EXTRACT:
            return all(isinstance(step, Create) for step in steps)
        if finding.by_model:
            return self._checked and finding.code in CHECKED_KINDS
        return all(map(_may_be_lossless, steps))

    def _assessed(self, finding: Finding) -> Finding:
        plan = self._base.sibling()
        try:
            why = self.needs_review(finding, plan, stage_one(self._editor, plan, accepted(finding)))
        except EXPECTED as error:
            why = str(error)
        return _with_verdict(finding, why, plan_diff(plan))

    def _assessed_together(self, dead_lines: list[Finding]) -> list[Finding]:
        """Try the removal of one index's dead lines in one plan, since each trial reads the whole index."""
        plan = self._base.sibling()
        done = stage(self._editor, plan, list(map(accepted, dead_lines))).done
        why = self.needs_review(dead_lines[0], plan, [])
        return [_with_verdict(f, why, diff) for f, diff in zip(done, cut_diffs(plan, done), strict=True)]

    def _objections(self, finding: Finding, plan: Plan, written: Sequence[Memory]) -> Iterator[str]:
        if not finding.projects or any(memory.scope == "user" for memory in (*finding.memories, *written)):
            yield "It reaches every project, so it waits for review."
        edits = [edit for edit in plan.files if edit.undoable]
        for edit in edits:
            if edit.before and conflict_in(edit.path, _texts(edit)[0]):
                yield f"It changes {os.path.basename(edit.path)}, which holds a conflict."
        if finding.source == Source.AGENT:  # it asked for just this change, in a conversation with the user
            return
        by_id = {memory.id: memory for memory in finding.memories}
        for step in finding.options[0].steps:
            if isinstance(step, Removal):
                memory, keeper = by_id[step.memory], by_id[step.successor or ""]
                if lost := lost_in_merge(self._base.sibling(), keeper, memory, rewritten=finding.by_model):
                    yield f"Only {os.path.basename(memory.path)} has this: {listed(lost)}."
        for edit in edits:
            if edit.path in self._guarded:
                yield f"It changes {os.path.basename(edit.path)}, which is {self._guarded[edit.path]}."
            if is_index(edit.path):
                yield from self._index_objections(finding, *_texts(edit))

    def _index_objections(self, finding: Finding, before: str, after: str) -> Iterator[str]:
        added = "\n".join(set(after.split("\n")) - set(before.split("\n")))
        if any(added[start:end] not in before for start, end, _ in find_secrets(added)):
            yield "It would put a secret in the index, which the agent reads in every conversation."
        if finding.source == Source.EXTRACT:  # a new memory comes with its line, where the owner still keeps an index
            store = self._editor.stores[finding.shelf.store]
            if store.index_of(finding.shelf) and store.load(after).share >= NEARLY_FULL:
                yield "The index is nearly full."
            if is_retired(before):
                yield "The index says that it is no longer used."
        elif after.count("\n") > before.count("\n") or (len(after) > len(before) and not finding.by_model):
            yield "It adds to an index, and what an agent loads is your choice."

    @cached_property
    def _guarded(self) -> dict[str, str]:
        """By path, why only a person may change the file."""
        shelves = {memory.root: memory.shelf for memory in self._memories}.values()
        indexes = filter(None, (self._editor.stores[shelf.store].index_of(shelf) for shelf in shelves))
        targets = symlink_targets({*indexes, *(memory.path for memory in self._memories)})
        guarded = dict.fromkeys(targets.values(), "the target of a symlink") | dict.fromkeys(targets, "a symlink")
        for memory in self._memories:
            if memory.kind == "index":
                guarded[memory.path] = "an index of its own"
            elif is_fixed(memory) and not memory.key:
                guarded[memory.path] = "pinned or read-only"
        return guarded


def _with_verdict(finding: Finding, why: str | None, diff: str) -> Finding:
    flags = (Check(False, why),) if why else ()
    return replace(finding, safe=not why, checks=finding.checks + flags, diff=diff)


def _may_be_lossless(step: Step) -> bool:
    is_spare_copy = isinstance(step, Trash) and step.successor is not None
    return is_spare_copy or isinstance(step, RemoveIndexLine | RepairHeader | RemoveLock)


def _texts(edit: FileEdit) -> list[str]:
    return [readable(decode(side.data)) if side else "" for side in (edit.before, edit.after)]
