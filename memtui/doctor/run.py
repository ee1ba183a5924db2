"""Run the checks."""

from collections.abc import Callable, Iterable, Sequence

from memtui.doctor.checks.deleted_folders import deleted_stores
from memtui.doctor.checks.diaries_and_stale_hooks import diaries, stale_hooks
from memtui.doctor.checks.files import files
from memtui.doctor.checks.finished_work import expired
from memtui.doctor.checks.indexes import index_lines, index_sizes
from memtui.doctor.checks.instructions import instructions
from memtui.doctor.checks.invisible_text import hidden_text
from memtui.doctor.checks.links import links
from memtui.doctor.checks.moved_projects import moved_projects
from memtui.doctor.checks.recurring import came_back, repeated
from memtui.doctor.checks.shared_preferences import promotions
from memtui.doctor.checks.stale_code import stale_code
from memtui.doctor.checks.unloaded_text import unloaded_text
from memtui.doctor.checks.unread_locations import misplaced_memories
from memtui.doctor.context import CheckContext
from memtui.review.finding import Code, Finding
from memtui.stores.parking import is_retired

Check = Callable[[CheckContext], Iterable[Finding]]
# These read only the memories, their indexes and the standing instructions, so their findings are cached.
ON_TEXTS: tuple[Check, ...] = (hidden_text, stale_hooks, diaries, instructions, links)
# These also look at the disk or at our data. Like the above, they need only one project and the user scope.
WITHIN_PROJECT: tuple[Check, ...] = (
    files,
    index_lines,
    index_sizes,
    expired,
    unloaded_text,
    came_back,
    deleted_stores,
    repeated,
)
AGAINST_REPOSITORY: tuple[Check, ...] = (stale_code,)  # the first pass over a long history takes seconds
ACROSS_PROJECTS: tuple[Check, ...] = (moved_projects, misplaced_memories)
ON_ALL_TEXTS: tuple[Check, ...] = (promotions,)  # cached too
EVEN_IF_RETIRED = (
    Code.SECRET,
    Code.HIDDEN_TEXT,
    Code.CONFLICT,
    Code.UNREADABLE,
    Code.LOST_PROJECT,
    Code.SHARED_STORE,
    Code.REPEATED,
)


def examine(context: CheckContext, checks: Sequence[Check]) -> list[Finding]:
    """Return what the checks find. What the notes of a retired folder say is no longer the owner's concern."""
    found = [finding for check in checks for finding in check(context)]
    retired = {budget.collection.root for budget in context.budgets if is_retired(budget.text)} if found else ()
    return [finding for finding in found if finding.code in EVEN_IF_RETIRED or finding.collection.root not in retired]
