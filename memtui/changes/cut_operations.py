"""Operations that took text from a memory that was purged since, and so can only be undone in part."""

from memtui.changes.journal import Operation
from memtui.errors import Conflict
from memtui.file_state import FileState
from memtui.markdown.header import cut
from memtui.markdown.links import without_targets
from memtui.plan import OWN_DATABASE, Plan
from memtui.storage.records import Records
from memtui.stores.files import is_index
from memtui.text import decode

CUT = Records[bool]("purge-cut")  # by the operation's id


def check_reversal(plan: Plan, operation: Operation, *, may_lose: bool) -> None:
    """Note what a purge has left of an undo. Raises Conflict if it would remove what may be a text's last copy."""
    if not plan.state.record(CUT, operation.id):
        return
    plan.note("A memory that it changed has been purged since, and does not come back.")
    if not (places := ", ".join(_losing_text(plan))):
        return
    if not may_lose:
        raise Conflict(
            f"Cannot undo {operation.id} ({operation.summary}): a memory that it changed has been purged since, so "
            f"this may remove the last copy of some text from {places}. "
            f"`memtui undo {operation.id} --skip-conflicts` does that anyway. "
            "To undo an earlier operation, name it or pick it in the journal."
        )
    plan.note(f"What it wrote to {places} goes, and may have been the last copy.")


def _losing_text(plan: Plan) -> list[str]:
    """Return the files and databases from which a plan takes text that it puts nowhere else."""
    kept = {line for edit in plan.files for line in _lines(edit.path, edit.after)}
    files = [edit.path for edit in plan.files if _lines(edit.path, edit.before) - kept]
    return list(dict.fromkeys([*files, *(r.database for r in plan.rows if r.database != OWN_DATABASE and r.before)]))


def _lines(path: str, file: FileState | None) -> set[str]:
    """Return the lines that say something. A header's fields, links' targets and an index's pointers only follow."""
    lines = without_targets(cut(decode(file.data)).body).split("\n") if file else []
    return {line.strip() for line in lines if line.strip() and not (is_index(path) and "](" in line)}
