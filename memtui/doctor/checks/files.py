"""Files that cannot be read, or that their own tool reads wrongly, and locks that nobody holds."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from memtui.doctor.finding import Finding, Fix
from memtui.doctor.patient import Patient, titled
from memtui.errors import MemtuiError
from memtui.memory import Memory, Shelf
from memtui.plan import Plan, read_file

SAVE_AS_UTF8 = "Open it in an editor, in its own encoding, and save it as UTF-8."


def files(patient: Patient) -> Iterator[Finding]:
    for memory in patient.memories:
        with suppress(MemtuiError, OSError):  # changed since the refresh: the next run tells
            if found := _fault(patient, memory):
                yield found
    for budget in patient.budgets:
        if line := _first_bad_line(budget.path):
            message = f"The index has bytes that are not UTF-8, first on line {line}."
            yield patient.finding("not-utf8", budget.shelf, message, path=budget.path, advice=SAVE_AS_UTF8)
    for shelf in patient.shelves:
        for lock in patient.stores[shelf.store].stale_locks(shelf):
            fix = Fix("Remove the stale lock", partial(_unlock, patient, shelf, lock), safe=True)
            message = "A lock is left from a program that has stopped."
            yield patient.finding("stale-lock", shelf, message, key=lock, path=lock, fix=fix)


def _fault(patient: Patient, memory: Memory) -> Finding | None:
    if memory.kind == "unreadable":
        code = "not-utf8" if "not UTF-8 text" in (memory.problem or "") else "unreadable"
        return patient.finding(
            code, memory, f"{memory.title}: {memory.problem}", advice=SAVE_AS_UTF8 * (code == "not-utf8")
        )
    if memory.kind == "index-line" or not memory.path.endswith(".md"):
        return None
    texts = (memory.title, memory.description or "", memory.body)
    if "not UTF-8" in (memory.problem or "") or any("\ufffd" in text for text in texts):
        if not (line := _first_bad_line(memory.path)):
            return None  # the replacement character is really there
        message = f"{titled(memory)} has bytes that are not UTF-8, first on line {line} of its file."
        return patient.finding("not-utf8", memory, message, advice=SAVE_AS_UTF8)
    if memory.kind == "memory" and memory.status == "active" and (why := patient.stores[memory.store].misread(memory)):
        fix = Fix(f"Repair the header of {titled(memory)}", partial(_mend, patient, memory), safe=True)
        try:
            fix.stage(Plan(patient.state))
        except MemtuiError:
            return patient.finding("misread-header", memory, f"{titled(memory)}: {why}", advice="Edit its header.")
        return patient.finding("misread-header", memory, f"{titled(memory)}: {why}", fix=fix)
    return None


def _mend(patient: Patient, memory: Memory, plan: Plan) -> None:
    """Raises unless the header comes out sound and says what it said."""
    now, text = patient.editor.current(plan, memory), plan.text(memory.path)
    plan.write(memory.path, patient.stores[memory.store].mended(now, text), keep_mtime=True)
    mended = patient.editor.current(plan, memory)
    if plan.text(memory.path) == text or mended.problem or _words(mended) != _words(now):
        raise MemtuiError(f"The header of {memory.path} needs repair by hand.")


def _words(memory: Memory) -> tuple[object, ...]:
    return memory.name, (memory.description or "").split(), memory.type, memory.tags, memory.body


def _unlock(patient: Patient, shelf: Shelf, lock: str, plan: Plan) -> None:
    plan.require(lock)
    if lock in patient.stores[shelf.store].stale_locks(shelf):  # it may have been taken since
        plan.delete(lock)


def _first_bad_line(path: str) -> int | None:
    try:
        if file := read_file(path):
            file.data.decode()
    except UnicodeDecodeError as error:
        return error.object.count(b"\n", 0, error.start) + 1
    return None
