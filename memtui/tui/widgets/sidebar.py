"""The projects, scopes and stores that the list can be narrowed to."""

import os
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from rich.text import Text

from memtui.engine import Engine
from memtui.engine.describe import project_name
from memtui.memory import Scope
from memtui.registry import INSTRUCTION_STORES, LOG_STORES
from memtui.search.selection import Selection
from memtui.tui.styles import cell

if TYPE_CHECKING:
    from memtui.engine.attention import Attention

ALL_MEMORIES, USER_SCOPE = 0, 1  # their positions among the places


class Place(NamedTuple):
    """One row of the sidebar."""

    label: str
    memories: int = 0
    selection: Selection | None = Selection()  # None: a heading

    def draw(self, width: int, attention: Mapping[Selection, "Attention"]) -> Text:
        if self.selection is None:
            return cell(self.label, width, "muted")
        count = f" {self.memories:5,}"
        sign = badge(attention.get(self.selection) if self.selection.project else None)
        return Text.assemble(cell(self.label, width - len(count) - sign.cell_len), sign, (count, "muted"))


def badge(found: "Attention | None") -> Text:
    """Return how much waits in a project, after ! if any of it is urgent."""
    if not (found and found.to_decide):
        return Text()
    return Text(f" !{found.to_decide}", "bad") if found.is_urgent else Text(f" •{found.to_decide}", "accent")


def places(engine: Engine, shown: Selection) -> list[Place]:
    """Return the sidebar's rows, with their counts. The place that is shown stays when it loses its last memory."""
    projects: Counter[str] = Counter()
    scopes: Counter[str] = Counter()
    stores: Counter[str] = Counter()
    apart: Counter[str] = Counter()
    for count in engine.catalog.counts(everything=True):
        if count.store in (*INSTRUCTION_STORES, *LOG_STORES):
            apart[count.store] += count.memories
            continue
        projects[count.project or ""] += count.memories
        scopes[count.scope] += count.memories
        stores[count.store] += count.memories
    del projects[""]
    projects[engine.here] += 0
    if shown.project:
        projects[shown.project] += 0
    if shown.store and shown.store in engine.stores:
        (apart if shown.store in (*INSTRUCTION_STORES, *LOG_STORES) else stores)[shown.store] += 0
    names = Counter(map(project_name, projects))

    def label(project: str) -> str:
        name = project_name(project)
        return name if names[name] == 1 else f"{name} ({os.path.basename(os.path.dirname(project)) or 'no folder'})"

    found = [
        Place("All memories", scopes.total()),
        Place("User scope", scopes[Scope.USER], Selection(scope=Scope.USER)),
    ]
    if scopes[Scope.AGENT] or shown.scope == Scope.AGENT:
        found.append(Place("Subagents", scopes[Scope.AGENT], Selection(scope=Scope.AGENT)))
    found += [Place(engine.stores[name].label, count, Selection(store=name)) for name, count in apart.items()]
    found += [Place("", 0, None), Place("PROJECTS", 0, None)]
    for project in sorted(projects, key=lambda project: (project != engine.here, project_name(project).casefold())):
        found.append(Place(label(project), projects[project], Selection(project=project)))
    if stores:
        found += [Place("", 0, None), Place("STORES", 0, None)]
        found += [
            Place(s.label, stores[name], Selection(store=name))
            for name, s in engine.stores.items()
            if stores[name] or (name == shown.store and name in stores)
        ]
    return found
