"""Text that was meant for an agent in use, and silently fails to reach it. Only a person edits these files."""

import os
from collections.abc import Iterator

from memtui.doctor.context import CheckContext, quoted
from memtui.loading.contract import NO_PROJECT, Loader, Loss, Row, When
from memtui.memory import Shelf, grouped
from memtui.registry import LOADERS
from memtui.review.finding import Code, Finding
from memtui.secrets import redact
from memtui.text import counted, encode

CODES = {
    Loss.HIDDEN: Code.HIDDEN_INSTRUCTIONS,
    Loss.IGNORED: Code.IGNORED_INSTRUCTIONS,
    Loss.CUT: Code.CUT_OFF,
    Loss.BROKEN_IMPORT: Code.BROKEN_IMPORT,
    Loss.UNAPPROVED_IMPORT: Code.UNAPPROVED_IMPORT,
    Loss.SWITCHED_OFF: Code.MEMORY_OFF,
}
# A repository often holds these for the agents of colleagues, so they count only where the user runs this one.
WHERE_USED = (Loss.HIDDEN, Loss.IGNORED, Loss.UNAPPROVED_IMPORT)
LONGEST_POINTER = 600  # characters of a file that only sends its reader to another
COPY = 0.25  # a file with a smaller share of lines of its own is a copy of what loads
QUOTED_LINES = 2

Lost = tuple[Loader, Row]


def losses(context: CheckContext) -> Iterator[Finding]:
    below = sorted(folder for folder, root in context.projects.roots.items() if folder != root)
    folders = [NO_PROJECT, *context.folders, *(at for at in below if os.path.isdir(at) and os.path.realpath(at) == at)]
    for agent in LOADERS:
        if context.standing.loader(agent, NO_PROJECT).is_used():
            lost = (pair for folder in folders for pair in _lost_in(context.standing.loader(agent, folder)))
            yield from (_finding(context, same) for same in grouped(lost, _identity).values())


def _lost_in(loader: Loader) -> Iterator[Lost]:
    if loader.folder != loader.project and not loader.was_launched_here():
        return
    for row in loader.near:
        if row.loss and (loader.folder != NO_PROJECT or row.scope == "user") and _matters(loader, row):
            yield loader, row


def _matters(loader: Loader, row: Row) -> bool:
    if row.loss is Loss.CUT:
        return True
    if row.loss is Loss.BROKEN_IMPORT:  # it may only misspell the path of a rule, which loads anyway
        started = (other.path for other in loader.near if other.when is When.START)
        return not any(path.endswith(_last_parts(row.path)) for path in started)
    lines = _lines(loader.files.text(row.path))
    if row.loss is Loss.SWITCHED_OFF:
        return bool(lines)
    if row.loss is Loss.HIDDEN and _is_pointer(loader, row):
        return False
    if len(_unread_lines(loader, row)) <= COPY * len(lines):
        return False
    return row.scope == "user" or row.loss not in WHERE_USED or loader.is_used_here()


def _last_parts(path: str) -> str:
    """Return a file's name with that of its folder."""
    return os.sep + os.path.join(*path.split(os.sep)[-2:])


def _is_pointer(loader: Loader, row: Row) -> bool:
    text = loader.files.text(row.path)
    return len(text) <= LONGEST_POINTER and os.path.basename(row.cause) in text


def _lines(text: str) -> list[str]:
    """Return the lines that say something."""
    return [line.strip() for line in text.split("\n") if not line.startswith("#") and any(map(str.isalpha, line))]


def _unread_lines(loader: Loader, row: Row) -> list[str]:
    read = {line for other in loader.near if other.when is When.START for line in _lines(other.text)}
    return [line for line in _lines(loader.files.text(row.path)) if line not in read]


def _identity(lost: Lost) -> tuple[object, str]:
    """Return what makes losses one finding: the switch, or else the file."""
    _, row = lost
    return row.loss, row.cause if row.loss is Loss.SWITCHED_OFF else row.path


def _finding(context: CheckContext, same: list[Lost]) -> Finding:
    loader, row = same[0]
    assert row.loss
    name, is_general = loader.short(row.path), row.scope == "user"
    where = (
        f", launched in {loader.short(loader.folder)}," if loader.folder not in (loader.checkout, NO_PROJECT) else ""
    )
    message = f"{loader.label}{where} {'loads only part of' if row.text else 'does not load'} {name}."
    evidence = [row.reason, *_what_is_lost(loader, row)]
    if row.loss is Loss.SWITCHED_OFF:
        indexes = list(dict.fromkeys(other.path for _, other in same))
        message = f"{loader.label}'s memory is switched off, so it loads none of what it has saved."
        evidence = [row.reason, f"Not loaded: {counted(len(indexes), 'index', 'indexes')}, such as {indexes[0]}"]
        is_general = is_general or len({other.project for other, _ in same}) > 1
    shelf = (
        Shelf(loader.name, "", "user", None)
        if is_general
        else Shelf(loader.name, loader.project, "project", loader.project)
    )
    path = row.path if row.path in loader.files and row.loss is not Loss.SWITCHED_OFF else row.cause or row.path
    return context.finding(
        CODES[row.loss],
        shelf._replace(root=shelf.root or os.path.dirname(path)),
        redact(message),
        key=f"{loader.name} {_identity(same[0])[1]}",
        path=path,
        evidence=map(redact, evidence),
        advice=redact(row.advice),
    )


def _what_is_lost(loader: Loader, row: Row) -> list[str]:
    """Return the size of the loss and its first lines. Text from outside the repository is never quoted."""
    size = len(encode(loader.files.text(row.path)))
    if not size:
        return []
    found = [f"Not loaded: {size - row.size:,} of {counted(size, 'byte')}."]
    if loader.may_quote(row):
        found += [f"For example: {quoted(line)}" for line in _unread_lines(loader, row)[:QUOTED_LINES]]
    return found
