"""Try proposals in a scratch plan, to learn their diffs and whether they touch what must be left alone."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from memtui.changes.diff import diff_of
from memtui.changes.editor import Editor
from memtui.dream.proposal import Check, Decision, Proposal
from memtui.dream.remnants import lost_keys
from memtui.dream.staging import stage_one
from memtui.language.literals import listed
from memtui.memory import Memory, is_fixed
from memtui.plan import Plan
from memtui.storage.state import State


class Rehearsal:
    def __init__(self, editor: Editor, state: State, memories: Sequence[Memory]) -> None:
        self.editor, self.state = editor, state
        self.guarded: dict[str, str] = {}  # by path, why only a person may change it
        self.targets: dict[str, str] = {}  # of symlinks
        real_folder = cache(os.path.realpath)
        for memory in memories:
            folder = os.path.dirname(memory.path)
            if os.path.islink(memory.path) or real_folder(folder) != folder:
                self.targets[memory.path] = target = os.path.realpath(memory.path)
                self.guarded |= {memory.path: "a symlink", target: "the target of a symlink"}
            elif memory.kind == "index":
                self.guarded[memory.path] = "an index of its own"
            elif is_fixed(memory) and not memory.key:
                self.guarded[memory.path] = "pinned or read-only"
        for memory in {memory.root: memory for memory in memories}.values():
            if (index := editor.stores[memory.store].index_of(memory.shelf)) and os.path.islink(index):
                self.guarded[os.path.realpath(index)] = "the target of a symlink"

    def tried(self, proposal: Proposal, plan: Plan | None = None) -> Proposal:
        """With its diff. Only a proposal that is still safe stays staged in the plan. Raises if it cannot be done."""
        plan = plan or Plan(self.state)
        files, rows = {edit.path: edit for edit in plan.files}, {id(row): row for row in plan.rows}
        with suppress(_Unsafe), plan.attempt():
            stage_one(self.editor, plan, Decision(proposal, "accept"))
            edits = [
                edit._replace(before=files[edit.path].after) if edit.path in files else edit
                for edit in plan.files
                if edit.undoable and edit != files.get(edit.path)
            ]
            proposal = proposal._replace(diff=diff_of(edits, [row for row in plan.rows if id(row) not in rows]))
            if why := self._needs_a_person(proposal, [edit.path for edit in edits]):
                proposal = proposal._replace(safe=False, checks=(*proposal.checks, Check(False, why)))
                raise _Unsafe
        return proposal

    def _needs_a_person(self, proposal: Proposal, paths: list[str]) -> str | None:
        first = proposal.destination or proposal.memories[0]
        if first.scope == "user" or not first.project:
            return "It reaches every project, so it waits for you."
        if proposal.kind == "unindexed" and proposal.memories[0].sensitive:
            return "It is marked sensitive, and agents read the index."
        if proposal.kind in ("copy", "merge"):
            keeper, *spare = proposal.memories
            for memory in spare:
                if lost := lost_keys(Plan(self.state), keeper, memory):
                    return f"Only the header of {os.path.basename(memory.path)} has this: {listed(lost)}."
        touched = (path for path in paths if path in self.guarded)
        return next((f"It changes {os.path.basename(path)}, which is {self.guarded[path]}." for path in touched), None)


class _Unsafe(Exception):
    pass
