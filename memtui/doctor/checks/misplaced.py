"""Memory that lies where its tool does not read it, as each store reports."""

import os
from collections.abc import Iterator

from memtui.doctor.context import CheckContext
from memtui.review.finding import Code, Finding, Option, option
from memtui.review.steps import CopyNotes, MergeFolders, RemoveEmptyHeadings
from memtui.secrets import redact
from memtui.stores.misplaced import Cause, Misplaced
from memtui.text import counted


def strays(context: CheckContext) -> Iterator[Finding]:
    folders = sorted(filter(os.path.isdir, context.projects.roots))
    projects = {
        collection.home: context.projects.project_of(collection.home)
        for collection in context.collections
        if collection.home
    }
    for name, store in context.diagnosable.items():
        collections = {
            collection: memories for collection, memories in context.collections.items() if collection.store == name
        }
        for stray in store.misplaced(collections, folders, projects):
            yield context.finding(
                Code(stray.cause),
                stray.collection,
                stray.message,
                _fix(stray),
                key=stray.path,
                path=stray.path,
                evidence=map(redact, stray.evidence),
                advice=stray.advice,
            )


def _fix(stray: Misplaced) -> tuple[Option, ...]:
    if stray.cause is Cause.EMPTY_HEADINGS:
        return option("Remove the empty headings", RemoveEmptyHeadings(stray.collection, stray.path))
    if not stray.target:
        return ()
    if stray.cause is Cause.MISPLACED:
        label = f"Copy {counted(len(stray.files), 'memory', 'memories')} to where the agent reads them"
        return option(label, CopyNotes(stray.files, stray.target))
    # In a repository a link would be committed, and lead nowhere for anyone else.
    merge = MergeFolders(stray.collection, stray.target, leaves_link=stray.cause is Cause.STRANDED)
    return option(f"Merge them into {stray.target.root}", merge)
