"""Memory folders that someone has deleted or emptied."""

from collections.abc import Iterator

from memtui.changes.history.deleted_folders import unrestored
from memtui.doctor.context import CheckContext, titled
from memtui.review.finding import Code, Finding, option
from memtui.review.steps import RestoreFolder

SHOWN = 5  # titles


def deleted_stores(context: CheckContext) -> Iterator[Finding]:
    """Yield a finding for each deleted folder that the trash can bring back."""
    for folder in unrestored(context.state, context.trash):
        fix = option("Restore the folder as it was", RestoreFolder(folder.collection.root))
        titles = [titled(item.memory) for item in folder.among(context.trash)[:SHOWN]]
        message, key = folder.message(context.trash), str(folder.time)
        yield context.finding(Code.DELETED_STORE, folder.collection, message, fix, key=key, evidence=titles)
