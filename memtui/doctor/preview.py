"""A fix as it is shown before it is applied: moves in a line each, and no secret."""

from memtui.changes.diff import diff_of
from memtui.plan import OWN_DATABASE, Plan
from memtui.secrets import find_secrets
from memtui.text import decode, readable

MASK = "••••••"


def preview(plan: Plan) -> tuple[list[str], str]:
    """The new paths of the files that only move, and the diff of the rest."""
    made = {edit.after: edit.path for edit in plan.files if edit.after and not edit.before}
    gone = [(edit.path, edit.before) for edit in plan.files if edit.before and not edit.after]
    moves = {path: made.pop(file) for path, file in gone if file in made}
    moved = {*moves, *moves.values()}
    files = [edit for edit in plan.files if edit.path not in moved]
    rows = [row for row in plan.rows if row.database != OWN_DATABASE]
    texts = [readable(decode(side.data)) for edit in files for side in (edit.before, edit.after) if side]
    texts += [str(value) for row in rows for side in (row.before, row.after) for value in (side or {}).values()]
    # Searched for in the texts, since a diff's signs can come between a password and its label.
    secrets = {line.strip() for text in texts for at, end, _ in find_secrets(text) for line in text[at:end].split("\n")}
    diff = diff_of(files, rows)
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        diff = diff.replace(secret, MASK)
    return list(moves.values()), diff
