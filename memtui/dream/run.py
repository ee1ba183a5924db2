"""One dream's search for duplicates, without a model and then with one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from memtui.changes.editor import Editor
from memtui.dream.duplicates import Vectors, exact_copies, nominate
from memtui.memory import RESTORABLE, Memory, grouped, text_of
from memtui.review.finding import Finding
from memtui.review.report import Progress, Report
from memtui.storage.state import State
from memtui.stores.files import symlink_targets

if TYPE_CHECKING:
    from memtui.llm import Model

USER = ""


class Dream(NamedTuple):
    editor: Editor
    state: State
    is_open: Callable[[Finding], bool]
    vectors: Vectors
    progress: Progress
    why_private: Callable[[str | None], str | None] = lambda project: None  # why no model may see a project

    def over(
        self,
        memories: list[Memory],
        trashed: list[Memory],
        earlier: list[Finding],
        connect: Callable[[], "Model"] | None,
    ) -> tuple[Report, dict[str, Any]]:
        """Return the findings, as pending, and the model's answers. `earlier` is what the last dreams left waiting."""
        found, remaining = self._duplicates(memories)
        advised = {finding.id: finding for finding in earlier if finding.by_model}
        report, answers = Report(), dict[str, Any]()
        if connect:
            from memtui.dream.advice.consulting import consult

            private = [why for project in grouped(remaining, project_of) if (why := self.why_private(project))]
            visible = [memory for memory in remaining if not self.why_private(memory.project)]
            shown = [finding for finding in found if not any(map(self.why_private, finding.projects))]
            report, answers = consult(connect(), self, shown, visible, memories + trashed, set(advised))
            report = report._replace(skipped=[*private, *report.skipped])
        pending = {finding.id: finding for finding in (*found, *advised.values(), *report.pending)}
        return report._replace(pending=list(pending.values())), answers

    def editable(self, memory: Memory) -> frozenset[str]:
        return self.editor.stores[memory.store].editable(memory)

    def _duplicates(self, memories: list[Memory]) -> tuple[list[Finding], list[Memory]]:
        """Return the findings, and the memories that are no spare copy."""
        targets = symlink_targets(memory.path for memory in memories)
        paths = {memory.path for memory in memories}
        # A symlink and its target are one memory.
        memories = [m for m in memories if targets.get(m.path) not in paths and m.kind != "conflict"]
        inactive = grouped((memory for memory in memories if memory.status in RESTORABLE), project_of)
        memories = [memory for memory in memories if memory.status == "active"]
        shelves = grouped(memories, lambda memory: (memory.store, memory.root, project_of(memory))).values()
        linked = {*targets, *targets.values()}
        found = [finding for shelf in shelves for finding in exact_copies(shelf, linked) if self.is_open(finding)]
        spare = {memory.id for finding in found for memory in finding.memories[1:]}
        remaining = [memory for memory in memories if memory.id not in spare]
        projects = grouped((m for m in remaining if m.kind in ("memory", "index-line") and text_of(m)), project_of)
        for done, (project, own) in enumerate(projects.items()):
            self.progress("Comparing memories", done, len(projects))
            together = own if project == USER else own + projects.get(USER, [])
            for finding in filter(
                self.is_open, nominate(together, inactive.get(project, []), self.vectors, self.editable)
            ):
                sources = {targets.get(memory.path, memory.id) for memory in finding.memories}
                if len(sources) > 1 and project in map(project_of, finding.memories):
                    found.append(finding)
        return found, remaining


def project_of(memory: Memory) -> str:
    """Return the group within which a memory is compared, as well as with the user scope."""
    return USER if memory.scope == "user" else memory.project or memory.root
