"""The one rule for what may be changed without a person. It trusts no producer, and inspects the staged plan."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import cached_property

from msgspec.structs import replace

from memtui.changes.editor import Editor
from memtui.errors import EXPECTED
from memtui.language.literals import listed
from memtui.memory import Memory, MemoryKind, Scope, Status, grouped, is_fixed, text_of
from memtui.plan import FileEdit, Plan
from memtui.review.fact_check import lost_in_fold
from memtui.review.finding import Check, Code, Finding, Source, accepted
from memtui.review.merge_metadata import lost_in_merge
from memtui.review.preview import cut_diffs, plan_diff
from memtui.review.staging import stage, stage_one
from memtui.review.steps import AddToIndex, Create, Removal, RemoveIndexLine, RemoveLock, RepairHeader, Step, Trash
from memtui.secrets import find_secrets
from memtui.storage.state import State
from memtui.stores.abilities import NEARLY_FULL, index_of, measure_index
from memtui.stores.conflicts import conflict_in
from memtui.stores.files import is_index, symlink_targets
from memtui.stores.instruction_files import changed_instructions
from memtui.stores.markdown_folder.configured import ConfiguredStore
from memtui.stores.markdown_folder.store import lies_in_repository
from memtui.stores.parking import is_retired
from memtui.text import decode, readable

CHECKED_KINDS = (Code.FOLD, Code.DATES)
EVERY_PROJECT = "It reaches every project, so it waits for review."
MANY_LINES = 20
REMOVED_SHARE = 1 / 4  # of a folder's memories and of their text, in one run


class Apply(StrEnum):
    """How much an unattended run applies."""

    SAFE = "safe"  # what loses nothing, and needs no model
    CHECKED = "checked"  # also a model's folds and dates, if code can show that every fact stays live
    ALL = "all"  # also whatever else has one fix and no flag


class Policy:
    """Decides which findings may be applied without review."""

    def __init__(self, editor: Editor, state: State, memories: Sequence[Memory], apply: Apply = Apply.SAFE) -> None:
        """`memories` are those that a change could reach."""
        self._editor, self._base, self._memories, self._apply = editor, Plan(state), memories, apply
        self._losses: dict[str, int] = {}  # by finding, the characters that would leave live memory

    def assess(self, findings: Sequence[Finding]) -> list[Finding]:
        """Return the findings, each marked safe if it needs no review, or flagged with what holds it back."""
        dead = grouped((f for f in findings if f.code == Code.DEAD_LINK and self._is_eligible(f)), lambda f: f.path)
        together = {f.id: f for many in dead.values() if len(many) > MANY_LINES for f in self._assessed_together(many)}
        unsafe = (replace(finding, safe=False) if finding.safe else finding for finding in findings)
        assessed = [together.get(f.id) or (self._assessed(f) if self._is_eligible(f) else f) for f in unsafe]
        over = self._past_the_cap([finding for finding in assessed if finding.safe])
        return [replace(finding, safe=False) if finding.id in over else finding for finding in assessed]

    def needs_review(
        self, finding: Finding, plan: Plan, written: Sequence[Memory], *, trusts_agents: bool = False
    ) -> str | None:
        """Return why a person must see this plan, which holds the finding's usual option; None if no one need.

        With `trusts_agents`, what an agent asks for may reach the user scope."""
        waived = EVERY_PROJECT if trusts_agents and finding.source == Source.AGENT else None
        return next((why for why in self._objections(finding, plan, written) if why != waived), None)

    def _is_eligible(self, finding: Finding) -> bool:
        """Return whether its kind of change may be applied, so that its plan is worth a look."""
        if not finding.is_routine:
            return False
        steps = finding.options[0].steps
        if finding.source == Source.EXTRACT:
            return all(isinstance(step, Create) for step in steps)
        if self._apply is Apply.ALL:
            return not any(isinstance(step, AddToIndex) for step in steps)
        if finding.by_model:
            return self._apply is Apply.CHECKED and finding.code in CHECKED_KINDS
        return _is_upkeep(finding)

    def _assessed(self, finding: Finding) -> Finding:
        plan = self._base.sibling()
        try:
            written = stage_one(self._editor, plan, accepted(finding))
        except EXPECTED as error:
            return _with_verdict(finding, str(error), plan_diff(plan))
        after = {memory.id: memory for memory in written}
        changed = [memory for memory in finding.memories if memory.id in after or memory.id in _removed(finding)]
        self._losses[finding.id] = sum(map(len, map(text_of, changed))) - sum(map(len, map(text_of, after.values())))
        must_keep_all = finding.code == Code.FOLD and self._apply is Apply.CHECKED
        if must_keep_all and lost_in_fold(self._base.sibling(), changed, list(after.values())):
            return finding
        return _with_verdict(finding, self.needs_review(finding, plan, written), plan_diff(plan))

    def _assessed_together(self, dead_lines: list[Finding]) -> list[Finding]:
        """Try the removal of one index's dead lines in one plan, since each trial reads the whole index."""
        plan = self._base.sibling()
        done = stage(self._editor, plan, list(map(accepted, dead_lines))).done
        why = self.needs_review(dead_lines[0], plan, [])
        return [_with_verdict(f, why, diff) for f, diff in zip(done, cut_diffs(plan, done), strict=True)]

    def _past_the_cap(self, safe: list[Finding]) -> set[str]:
        """Return the ids of those that would take more than a quarter of a folder. The smallest changes go first."""
        notes, letters = Counter[str](), Counter[str]()
        for memory in self._memories if safe else ():
            if memory.status == Status.ACTIVE:
                notes[memory.root] += memory.kind == MemoryKind.MEMORY
                letters[memory.root] += len(text_of(memory))
        note_room, letter_room = ({root: size * REMOVED_SHARE for root, size in c.items()} for c in (notes, letters))
        over = set()
        for finding in sorted(safe, key=lambda finding: (not _is_upkeep(finding), self._losses.get(finding.id, 0))):
            root, gone = finding.collection.root, _removed(finding)
            removed = sum(memory.id in gone and memory.kind == MemoryKind.MEMORY for memory in finding.memories)
            lost = max(self._losses.get(finding.id, 0), 0) if self._apply is Apply.ALL else 0
            fits = removed <= max(note_room.get(root, 0), 0) and lost <= max(letter_room.get(root, 0), 0)
            if fits or _is_upkeep(finding):
                note_room[root], letter_room[root] = note_room.get(root, 0) - removed, letter_room.get(root, 0) - lost
            else:
                over.add(finding.id)
        return over

    def _objections(self, finding: Finding, plan: Plan, written: Sequence[Memory]) -> Iterator[str]:
        for path in changed_instructions(plan):
            yield f"It changes {os.path.basename(path)}, which holds standing instructions and may reach colleagues."
        if not finding.projects or any(memory.scope == Scope.USER for memory in (*finding.memories, *written)):
            yield EVERY_PROJECT
        edits = [edit for edit in plan.files if edit.undoable]
        for edit in edits:
            if edit.before and conflict_in(edit.path, _texts(edit)[0]):
                yield f"It changes {os.path.basename(edit.path)}, which holds a conflict."
        if finding.source == Source.AGENT:  # it asked for just this change, in a conversation with the user
            return
        by_id = {memory.id: memory for memory in finding.memories}
        for step in finding.options[0].steps:
            if isinstance(step, Trash) and step.successor:
                memory, keeper = by_id[step.memory], by_id[step.successor]
                if lost := lost_in_merge(self._base.sibling(), keeper, memory, rewritten=False):
                    yield f"Only {os.path.basename(memory.path)} has this: {listed(lost)}."
        store = self._editor.stores[finding.collection.store]
        # Such a folder is often a project's documentation, whose pages code and colleagues know by their paths.
        if isinstance(store, ConfiguredStore) and finding.memories and lies_in_repository(finding.collection.root):
            yield f"It changes files of '{store.label}', which lie in a repository and may reach colleagues."
        archive = store.archive(finding.collection)
        for edit in edits:
            if edit.path in self._guarded:
                yield f"It changes {os.path.basename(edit.path)}, which is {self._guarded[edit.path]}."
            if is_index(edit.path) and not archive.holds(edit.path):
                yield from self._index_objections(finding, *_texts(edit))

    def _index_objections(self, finding: Finding, before: str, after: str) -> Iterator[str]:
        added = "\n".join(set(after.split("\n")) - set(before.split("\n")))
        if any(added[start:end] not in before for start, end, _ in find_secrets(added)):
            yield "It would put a secret in the index, which the agent reads in every conversation."
        has_more_lines = after.count("\n") > before.count("\n")
        if finding.source == Source.EXTRACT or (has_more_lines and self._apply is Apply.ALL):
            # A new memory comes with its line, where the owner still keeps an index.
            store = self._editor.stores[finding.collection.store]
            if index_of(store, finding.collection) and measure_index(store, after).share >= NEARLY_FULL:
                yield "The index is nearly full."
            if is_retired(before):
                yield "The index says that it is no longer used."
        elif has_more_lines or (len(after) > len(before) and not finding.by_model):
            yield "It adds to an index, and what an agent loads is your choice."

    @cached_property
    def _guarded(self) -> dict[str, str]:
        """Return by path why only a person may change the file."""
        collections = {memory.root: memory.collection for memory in self._memories}.values()
        indexes = filter(
            None, (index_of(self._editor.stores[collection.store], collection) for collection in collections)
        )
        targets = symlink_targets({*indexes, *(memory.path for memory in self._memories)})
        guarded = dict.fromkeys(targets.values(), "the target of a symlink") | dict.fromkeys(targets, "a symlink")
        for memory in self._memories:
            if memory.kind == MemoryKind.INDEX:
                guarded[memory.path] = "an index of its own"
            elif is_fixed(memory) and not memory.key:
                guarded[memory.path] = "pinned or read-only"
        return guarded


def _with_verdict(finding: Finding, why: str | None, diff: str) -> Finding:
    flags = (Check(False, why),) if why else ()
    return replace(finding, safe=not why, checks=finding.checks + flags, diff=diff)


def _removed(finding: Finding) -> set[str]:
    return {step.memory for step in finding.options[0].steps if isinstance(step, Removal)}


def _is_upkeep(finding: Finding) -> bool:
    """Return whether it is of a kind that loses nothing, and so needs no one's judgement."""
    return finding.source == Source.EXTRACT or all(map(_may_be_lossless, finding.options[0].steps))


def _may_be_lossless(step: Step) -> bool:
    is_spare_copy = isinstance(step, Trash) and step.successor is not None
    return is_spare_copy or isinstance(step, RemoveIndexLine | RepairHeader | RemoveLock)


def _texts(edit: FileEdit) -> list[str]:
    return [readable(decode(side.data)) if side else "" for side in (edit.before, edit.after)]
