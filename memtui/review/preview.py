"""What a decision would change, as the one diff that every front end shows. It holds no secret."""

from collections.abc import Iterator
from difflib import unified_diff
from functools import lru_cache

from msgspec.structs import replace

from memtui.changes.diff import diff_of
from memtui.changes.editor import Editor
from memtui.changes.trash import TRASH
from memtui.errors import EXPECTED
from memtui.file_state import FileState
from memtui.memory import text_of
from memtui.plan import OWN_DATABASE, FileEdit, Plan, Splice
from memtui.review.finding import Code, Decision, Finding, accepted
from memtui.review.staging import stage_one
from memtui.secrets import find_secrets
from memtui.stores.archive import CATALOGUE, COPY_SUFFIX
from memtui.text import decode, readable

MASK = "••••••"


def preview(editor: Editor, base: Plan, decision: Decision) -> str:
    """Return the diff of one decision, against the memories as they stand. Raises if it cannot be carried out."""
    plan = base.sibling()
    stage_one(editor, plan, decision)
    return plan_diff(plan)


def with_diff(editor: Editor, base: Plan, finding: Finding) -> Finding:
    """Return the finding with the diff of its usual option or, for an undecided pair, of its two texts."""
    if finding.diff or not finding.options:
        return finding
    if finding.code == Code.SIMILAR:
        first, second = finding.memories
        old, new = text_of(first), text_of(second)
        lines = unified_diff(old.split("\n"), new.split("\n"), first.path, second.path, lineterm="")
        return replace(finding, diff=masked("".join(f"{line}\n" for line in lines), [old, new]))
    try:
        return replace(finding, diff=preview(editor, base, accepted(finding)))
    except EXPECTED:  # accepting it tells why
        return finding


def plan_diff(plan: Plan) -> str:
    """Return a plan's diff, without the archive's own records. A file that only moves takes two lines."""
    edits = plan.files
    made = {edit.after: edit.path for edit in edits if edit.after and not edit.before}
    moves = {e.path: made.pop(e.before) for e in edits if e.before and not e.after and e.before in made}
    moved = {*moves, *moves.values()}
    files = [e for e in edits if e.path not in moved and not e.path.endswith((COPY_SUFFIX, CATALOGUE))]
    rows = [row for row in plan.rows if row.database != OWN_DATABASE]
    texts = [readable(decode(edit.before.data)) for edit in files if edit.before]
    texts += [str(value) for row in rows for side in (row.before, row.after) for value in (side or {}).values()]
    renames = "".join(f"rename from {old}\nrename to {new}\n" for old, new in moves.items())
    return masked(renames + diff_of(files, rows), texts)


def cut_diffs(plan: Plan, findings: list[Finding]) -> Iterator[str]:
    """Yield for each finding just the lines that a plan, which holds them all, cuts from their index."""
    text = "".join(readable(decode(edit.before.data)) for edit in plan.files if edit.before)
    numbers = {line: number for number, line in enumerate(text.split("\n"), 1)}
    for finding in findings:
        item = plan.record(TRASH, finding.memories[0].id)
        cuts = item.restore_data["cuts"] if item and item.restore_data else []
        splices = (
            Splice(0, numbers.get(readable(cut).partition("\n")[0], 1), "", cut, left, False) for _, cut, left in cuts
        )
        file = FileState(b"")
        yield masked(diff_of([FileEdit(finding.path, file, file, splices=tuple(splices))]), [text])


def masked(diff: str, texts: list[str]) -> str:
    """Return a diff with its secrets masked.

    Secrets are searched for in the old texts and the new lines, since signs can part a password from its label.
    """
    new = "\n".join(line[1:] for line in diff.split("\n") if not line.startswith(("-", "+++", "@@")))
    for secret in sorted(set().union(*map(_secret_lines, (*texts, new))), key=len, reverse=True):
        diff = diff.replace(secret, MASK)
    return diff


@lru_cache(maxsize=16)
def _secret_lines(text: str) -> set[str]:
    return {line.strip() for start, end, _ in find_secrets(text) for line in text[start:end].split("\n")} - {""}
