"""Text that was meant for an agent in use, and silently fails to reach it. Only a person edits these files."""

import os
from collections.abc import Iterator

from memtui.doctor.context import CheckContext, quoted
from memtui.loading.contract import NO_PROJECT, Loader, Loss, Row, When
from memtui.loading.missed_text import lines_in, unread_lines
from memtui.memory import Collection, Scope, grouped
from memtui.projects import real_folder
from memtui.registry import LOADERS
from memtui.review.finding import Code, Finding
from memtui.secrets import redact
from memtui.stores.files import is_inside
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
QUOTED_LINES = 2

Lost = tuple[Loader, Row]


def unloaded_text(context: CheckContext) -> Iterator[Finding]:
    known = (folder for folder, root in context.projects.roots.items() if context.project in (None, root))
    folders = [NO_PROJECT, *sorted(at for at in known if os.path.isdir(at) and real_folder(at) == at)]
    for agent in LOADERS:
        if context.standing.loader(agent, NO_PROJECT).is_used():
            lost = (pair for folder in folders for pair in _lost_in(context.standing.loader(agent, folder)))
            yield from (_finding(context, same) for same in grouped(lost, _identity).values())


def _lost_in(loader: Loader) -> Iterator[Lost]:
    if loader.folder != loader.project and not loader.was_launched_here():
        return
    for row in loader.near:
        if row.loss and (loader.folder != NO_PROJECT or row.scope == Scope.USER) and _matters(loader, row):
            yield loader, row


def _matters(loader: Loader, row: Row) -> bool:
    if row.loss is Loss.SWITCHED_OFF:
        return bool(lines_in(loader.files.text(row.path)))
    return row.scope == Scope.USER or row.loss not in WHERE_USED or loader.is_used_here()


def _identity(lost: Lost) -> str:
    """Return what makes an agent's losses one finding: the switch, or else the file."""
    loader, row = lost
    if row.loss is Loss.SWITCHED_OFF:
        return f"{loader.name} {row.cause}"
    approved_for = loader.project if row.loss is Loss.UNAPPROVED_IMPORT else ""
    return f"{loader.name} {row.loss} {row.path} {approved_for}"


def _finding(context: CheckContext, same: list[Lost]) -> Finding:
    loader, row = same[0]
    assert row.loss
    if row.loss is Loss.SWITCHED_OFF:
        indexes = counted(len({other.path for _, other in same}), "index", "indexes")
        message = f"{loader.label}'s memory is switched off, so it does not load what it has saved."
        evidence = [row.reason, f"Not loaded: {indexes}, such as {row.path}"]
    else:
        is_below = loader.folder not in (loader.checkout, NO_PROJECT)
        agent = f"{loader.label}, launched in {loader.short(loader.folder)}," if is_below else loader.label
        message = f"{agent} {'loads only part of' if row.text else 'does not load'} {loader.short(row.path)}."
        evidence = [row.reason, *_what_is_lost(loader, row)]
    path = row.path if row.loss in (Loss.HIDDEN, Loss.CUT) else row.cause or row.path
    return context.finding(
        CODES[row.loss],
        _place(loader, row, path),
        redact(message),
        key=_identity(same[0]),
        path=path,
        evidence=map(redact, evidence),
        advice=redact(row.advice),
    )


def _place(loader: Loader, row: Row, path: str) -> Collection:
    """Return the project that holds the file at fault. A file outside it concerns others too."""
    is_home = loader.checkout == real_folder("~")
    is_own = row.loss is Loss.UNAPPROVED_IMPORT or (is_inside(path, loader.checkout) and not is_home)
    if is_own and row.scope == Scope.PROJECT:
        return Collection(loader.name, loader.project, Scope.PROJECT, loader.project)
    return Collection(loader.name, os.path.dirname(path), Scope.USER, None)


def _what_is_lost(loader: Loader, row: Row) -> list[str]:
    """Return the size of the loss and its first lines. Text from outside the repository is never quoted."""
    size = len(encode(loader.files.text(row.path)))
    if not size:
        return []
    found = [f"Not loaded: {size - row.size:,} of {counted(size, 'byte')}."]
    if loader.may_quote(row):
        unread = unread_lines(
            loader.files.text(row.path), (other.text for other in loader.near if other.when is When.START)
        )
        found += [f"For example: {quoted(line)}" for line in unread[:QUOTED_LINES]]
    return found
