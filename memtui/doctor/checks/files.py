"""Files that cannot be read, or that their own tool reads wrongly, and locks that nobody holds."""

import os
from collections.abc import Iterator
from contextlib import suppress

from memtui.doctor.context import CheckContext, is_dated, quoted, titled
from memtui.errors import MemtuiError
from memtui.file_state import read_file
from memtui.memory import Memory, MemoryKind, Status, grouped, is_replaced
from memtui.plan import Plan
from memtui.review.finding import Code, Finding, option
from memtui.review.steps import RemoveLock, RepairHeader, Trash
from memtui.review.workspace import Workspace
from memtui.stores.conflicts import original_of, sides

SAVE_AS_UTF8 = "Open it in an editor, in its own encoding, and save it as UTF-8."


def files(context: CheckContext) -> Iterator[Finding]:
    unreadable = (memory for memory in context.with_instructions if memory.kind == MemoryKind.UNREADABLE)
    for memory in {memory.id: memory for memory in (*context.memories, *unreadable)}.values():
        with suppress(MemtuiError, OSError):  # changed since the refresh: the next run tells
            if found := _fault(context, memory):
                yield found
    conflicts = (memory for memory in context.memories if memory.kind == MemoryKind.CONFLICT)
    for path, (memory, *_) in grouped(conflicts, lambda memory: memory.path).items():
        yield _conflict(context, path, memory)
    for budget in context.budgets:
        if line := _first_bad_line(budget.path):
            message = f"The index has bytes that are not UTF-8, first on line {line}."
            yield context.finding(Code.NOT_UTF8, budget.collection, message, path=budget.path, advice=SAVE_AS_UTF8)
    for collection in context.collections:
        store = context.diagnosable.get(collection.store)
        for lock in store.stale_locks(collection) if store else ():
            fix = option("Remove the stale lock", RemoveLock(collection, lock))
            message = "A lock is left from a program that has stopped."
            yield context.finding(Code.STALE_LOCK, collection, message, key=lock, path=lock, fix=fix)


def _conflict(context: CheckContext, path: str, memory: Memory) -> Finding:
    ours, theirs = (quoted(side, 300) if side else "nothing" for side in sides(path))
    name = quoted(os.path.basename(path))
    message = f"{name} is given to no agent by memtui. {memory.problem}"
    if original := original_of(path):
        evidence = f"Only the original has: {ours}", f"Only the copy has: {theirs}"
        advice = "Carry over what you want to keep, and then trash the copy."
    else:
        evidence, advice = (f"One side: {ours}", f"The other: {theirs}"), "Edit it, and keep the lines that you want."
    fix = option(f"Trash the copy {name}", Trash(memory.id)) if original and not memory.key else ()
    return context.finding(Code.CONFLICT, memory, message, fix, key=ours + theirs, evidence=evidence, advice=advice)


def _fault(context: CheckContext, memory: Memory) -> Finding | None:
    if memory.kind == MemoryKind.UNREADABLE:
        if _is_wide(memory.path):
            return context.finding(Code.NOT_UTF8, memory, f"{memory.title}: {memory.problem}", advice=SAVE_AS_UTF8)
        return context.finding(Code.UNREADABLE, memory, f"{memory.title}: {memory.problem}")
    if memory.kind in (MemoryKind.INDEX_LINE, MemoryKind.CONFLICT) or not memory.path.endswith(".md"):
        return None
    texts = (memory.title, memory.description or "", memory.body)
    is_garbled = any("\ufffd" in text for text in texts)
    if (is_garbled or memory.problem) and (line := _first_bad_line(memory.path)):
        message = f"{titled(memory)} has bytes that are not UTF-8, first on line {line} of its file."
        return context.finding(Code.NOT_UTF8, memory, message, advice=SAVE_AS_UTF8)
    if is_garbled:
        return None  # the replacement character is really there
    # A header that parses is only at risk at the agent's next edit, and a diary entry gets none.
    at_risk = memory.problem or not (is_dated(memory) or is_replaced(memory))
    is_current = memory.kind == MemoryKind.MEMORY and memory.status == Status.ACTIVE
    store = context.diagnosable.get(memory.store)
    if store and is_current and at_risk and (why := store.header_problem(memory)):
        message, step = f"{titled(memory)}: {why}", RepairHeader(memory.id)
        try:
            step.stage(Workspace(context.editor, Plan(context.state), {memory.id: memory}, set()))
        except MemtuiError:
            return context.finding(Code.MISREAD_HEADER, memory, message, advice="Edit its header.")
        return context.finding(
            Code.MISREAD_HEADER, memory, message, option(f"Repair the header of {titled(memory)}", step)
        )
    return None


def _is_wide(path: str) -> bool:
    """Return whether a text file starts as UTF-16 or UTF-32 does."""
    with suppress(MemtuiError, OSError):
        file = read_file(path)
        return file is not None and b"\0" in file.data[:4]
    return False


def _first_bad_line(path: str) -> int | None:
    try:
        if file := read_file(path):
            file.data.decode()
    except UnicodeDecodeError as error:
        return error.object.count(b"\n", 0, error.start) + 1
    return None
