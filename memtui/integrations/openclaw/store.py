"""OpenClaw's store, with a collection for each agent's workspace."""

import os
import re
import time
from stat import S_ISDIR
from typing import TYPE_CHECKING, Any

from memtui.config import Settings
from memtui.file_state import text_in
from memtui.memory import Collection, Fields, Memory, MemoryKind, Scope, Status
from memtui.plan import Plan
from memtui.projects import real_folder
from memtui.stores.abilities import RestoreData
from memtui.stores.files import may_be, name_in, subfolders
from memtui.stores.markdown_folder.store import MAIN, MarkdownFolderStore, Unit

if TYPE_CHECKING:
    from memtui.stores.sections import Document, Section

LISTS, DREAMS = ("MEMORY.md", "USER.md"), ("DREAMS.md", "dreams.md")
COPIES = ("memory/imports", "memory/dreaming")  # of other stores, and of its own notes


class OpenClawStore(MarkdownFolderStore):
    """Shows each bullet of MEMORY.md or USER.md, and each section of a daily note, as a memory."""

    name = "openclaw"
    unit = Unit.SECTION
    scopes = (Scope.USER,)

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        profile = os.environ.get("OPENCLAW_PROFILE", "")
        usual = "~/.openclaw" if profile.lower() in ("", "default") else f"~/.openclaw-{profile}"
        self._state = os.path.abspath(os.path.expanduser(os.environ.get("OPENCLAW_STATE_DIR") or usual))
        self._config = os.path.join(self._state, "openclaw.json")

    def is_served_in(self, project: str) -> bool:
        """Return whether the user has asked for that. A personal assistant's notes are not meant for coding agents."""
        return self.settings.serve_openclaw

    def why_closed(self, project: str) -> str | None:
        return None if self.settings.serve_openclaw else "Agents get OpenClaw's memory only with `serve_openclaw`."

    def search_paths(self) -> list[str]:
        return [self._state]

    def collections(self, folders: list[str]) -> list[Collection]:
        return [
            Collection(self.name, root, Scope.USER, None)
            for root in self._workspaces().values()
            if may_be(S_ISDIR, root)
        ]

    def portable_name(self, collection: Collection) -> str | None:
        return next((name for name, root in self._workspaces().items() if root == collection.root), None)

    def collection_named(self, name: str, project: str | None) -> Collection | None:
        """Return the workspace of this name, or None.

        A workspace that OpenClaw has not set up stays uncreated, since it would then skip its first steps.
        """
        root = None if project else self._workspaces().get(name)
        return Collection(self.name, root, Scope.USER, None) if root and os.path.isdir(root) else None

    def watched(self, collection: Collection) -> list[tuple[str, bool]]:
        """Return only the folders of memory and settings, since the rest of a workspace may hold whole projects."""
        return [(collection.root, False), (os.path.join(collection.root, "memory"), True), (self._state, False)]

    def enters(self, collection: Collection, name: str) -> bool:
        return name.partition("/")[0] == "memory" and name not in COPIES

    def shows(self, collection: Collection, name: str) -> bool:
        return "/" in name or name in LISTS or name in DREAMS

    def carries(self, collection: Collection, path: str) -> bool:
        return super().carries(collection, path) and name_in(collection, path) not in DREAMS

    def why_read_only(self, collection: Collection, name: str) -> str | None:
        return "it is the log of OpenClaw's own dream." if name in DREAMS else None

    def rules(self, collection: Collection) -> str:
        return str(self.has_own_dream(collection))

    def has_own_dream(self, collection: Collection) -> bool:
        from memtui.integrations.openclaw.config import is_dreaming

        return is_dreaming(text_in(self._config))

    def split(self, collection: Collection, path: str, text: str) -> list["Section"]:
        from memtui.integrations.openclaw import bullets

        return bullets.split(text) if name_in(collection, path) in LISTS else super().split(collection, path, text)

    def describe(self, collection: Collection, path: str, section: "Section", mtime: float) -> dict[str, Any]:
        from memtui.integrations.openclaw import bullets

        name, fields = name_in(collection, path), super().describe(collection, path, section, mtime)
        if name in LISTS:
            fields |= bullets.fields_of(section)
        elif name in DREAMS or fields["readonly"]:
            fields |= {"kind": MemoryKind.DIGEST, "origin": "OpenClaw's own dream"}
        elif re.match(r"\d{4}-\d\d-\d\d", os.path.basename(path)):
            fields["kind"] = MemoryKind.JOURNAL
        if bullets.is_managed(section):
            fields["readonly"] = "OpenClaw's own dream has marked it, and keeps track of it."
        return fields

    def new_path(self, collection: Collection, name: str) -> str:
        return os.path.join(collection.root, "memory", time.strftime("%Y-%m-%d.md"))

    def edit(self, plan: Plan, memory: Memory, fields: Fields) -> Memory:
        from memtui.integrations.openclaw import bullets

        if name_in(memory.collection, memory.path) in LISTS and fields.body:
            fields = Fields(body=bullets.edited(plan, memory.body, fields.body))
        return super().edit(plan, memory, fields)

    def keeps_head(self, document: "Document", section: "Section") -> bool:
        from memtui.integrations.openclaw import bullets

        return not bullets.is_item(section) and super().keeps_head(document, section)  # an item's comments go with it

    def entry_text(self, plan: Plan, memory: Memory) -> str:
        from memtui.integrations.openclaw import bullets

        section = self.document(plan, memory.collection, memory.path).sections[memory.key]
        return section.head + section.body if bullets.is_item(section) else super().entry_text(plan, memory)

    def restore(self, plan: Plan, memory: Memory, restore_data: RestoreData | None) -> Memory:
        from memtui.integrations.openclaw import bullets

        if restore_data is not None or memory.status != Status.SUPERSEDED:
            return super().restore(plan, memory, restore_data)
        document = self.document(plan, memory.collection, memory.path)
        return self._memory(memory.collection, memory.path, bullets.activate(plan, document, memory), document.mtime)

    def _workspaces(self) -> dict[str, str]:
        """Return the real path of each agent's workspace, by its portable name."""
        found, chosen = {MAIN: os.path.join(self._state, "workspace")}, os.environ.get("OPENCLAW_WORKSPACE_DIR")
        if not (chosen or may_be(S_ISDIR, self._state)):
            return found
        from memtui.integrations.openclaw.config import workspaces

        for path in subfolders(self._state):
            name = os.path.basename(path)
            if name.startswith("workspace-"):
                found[name] = path
        if chosen:
            found[MAIN] = chosen
        return {name: real_folder(path) for name, path in (found | workspaces(text_in(self._config))).items()}
