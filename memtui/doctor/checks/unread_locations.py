"""Memory that lies where its tool does not read it, as each store reports."""

import os
from collections.abc import Iterator

from memtui.doctor.context import CheckContext
from memtui.review.finding import Code, Finding, Option, option
from memtui.review.steps import CopyNotes, MergeFolders, RemoveEmptyHeadings
from memtui.secrets import redact
from memtui.stores.misplaced import Cause, Misplaced
from memtui.text import counted


def misplaced_memories(context: CheckContext) -> Iterator[Finding]:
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
        for found in store.misplaced(collections, folders, projects):
            yield context.finding(
                Code(found.cause),
                found.collection,
                found.message,
                _fix(found),
                key=found.path,
                path=found.path,
                evidence=map(redact, found.evidence),
                advice=found.advice,
            )


def _fix(found: Misplaced) -> tuple[Option, ...]:
    if found.cause is Cause.EMPTY_HEADINGS:
        return option("Remove the empty headings", RemoveEmptyHeadings(found.collection, found.path))
    if not found.target:
        return ()
    if found.cause is Cause.MISPLACED:
        label = f"Copy {counted(len(found.files), 'memory', 'memories')} to where the agent reads them"
        return option(label, CopyNotes(found.files, found.target))
    # In a repository a link would be committed, and lead nowhere for anyone else.
    merge = MergeFolders(found.collection, found.target, leaves_link=found.cause is Cause.STRANDED)
    return option(f"Merge them into {found.target.root}", merge)
