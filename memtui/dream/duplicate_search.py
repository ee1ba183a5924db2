"""One dream's search for duplicates, which needs no model."""

from collections.abc import Callable

from memtui.changes.editor import Editor
from memtui.dream.duplicates import Vectors, exact_copies, nominate
from memtui.memory import RESTORABLE, Memory, MemoryKind, Scope, Status, grouped, text_of
from memtui.review.finding import Finding
from memtui.review.report import Progress
from memtui.stores.files import symlink_targets
from memtui.stores.markdown_folder.store import MarkdownFolderStore, is_form

USER = ""


def duplicates(
    editor: Editor, memories: list[Memory], is_open: Callable[[Finding], bool], vectors: Vectors, progress: Progress
) -> tuple[list[Finding], list[Memory]]:
    """Return the findings, and the active memories that are no spare copy."""

    def editable(memory: Memory) -> frozenset[str]:
        return editor.stores[memory.store].editable(memory)

    def is_wanted(finding: Finding) -> bool:
        return not all(is_form(editor.stores, memory) for memory in finding.memories) and is_open(finding)

    memories = [memory for memory in memories if not _is_left_to_its_tool(editor, memory)]
    targets = symlink_targets(memory.path for memory in memories)
    paths = {memory.path for memory in memories}
    # A symlink and its target are one memory.
    memories = [m for m in memories if targets.get(m.path) not in paths and m.kind != MemoryKind.CONFLICT]
    inactive = grouped((memory for memory in memories if memory.status in RESTORABLE), project_of)
    memories = [memory for memory in memories if memory.status == Status.ACTIVE]
    collections = grouped(memories, lambda memory: (memory.store, memory.root, project_of(memory))).values()
    linked = {*targets, *targets.values()}
    found = [
        finding for collection in collections for finding in exact_copies(collection, linked) if is_wanted(finding)
    ]
    spare = {memory.id for finding in found for memory in finding.memories[1:]}
    remaining = [memory for memory in memories if memory.id not in spare]
    projects = grouped(
        (m for m in remaining if m.kind in (MemoryKind.MEMORY, MemoryKind.INDEX_LINE) and text_of(m)), project_of
    )
    for done, (project, own) in enumerate(projects.items()):
        progress("Comparing memories", done, len(projects))
        together = own if project == USER else own + projects.get(USER, [])
        for finding in filter(is_wanted, nominate(together, inactive.get(project, []), vectors, editable)):
            sources = {targets.get(memory.path, memory.id) for memory in finding.memories}
            if len(sources) > 1 and project in map(project_of, finding.memories):
                found.append(finding)
    return found, remaining


def _is_left_to_its_tool(editor: Editor, memory: Memory) -> bool:
    store = editor.stores[memory.store]
    return isinstance(store, MarkdownFolderStore) and store.has_own_dream(memory.collection)


def project_of(memory: Memory) -> str:
    """Return the group within which a memory is compared, as well as with the user scope."""
    return USER if memory.scope == Scope.USER else memory.project or memory.root
