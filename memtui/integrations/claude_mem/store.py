"""claude-mem's observations and session summaries. Only its worker can keep its vectors in step, so we only read."""

import os
from collections.abc import Iterable
from stat import S_ISREG

from memtui.config import Settings
from memtui.memory import Collection, Memory, Scope
from memtui.plan import Plan
from memtui.projects import real_folder
from memtui.stores.databases import database_stamp
from memtui.stores.files import Stamp, json_file, json_object, may_be
from memtui.stores.log import LogStore

VARIABLE = "CLAUDE_MEM_DATA_DIR"
DAY_NS = 86_400 * 10**9


class ClaudeMemStore(LogStore):
    name = "claude-mem"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._path = real_folder(os.path.join(_data_folder(), "claude-mem.db"))

    def search_paths(self) -> list[str]:
        return [os.path.dirname(self._path)]

    def collections(self, folders: list[str]) -> list[Collection]:
        return [Collection(self.name, self._path, Scope.PROJECT, None)] if may_be(S_ISREG, self._path) else []

    def sources(self, collection: Collection) -> dict[str, Stamp]:
        stamp = database_stamp(collection.root)
        return {collection.root: stamp} if stamp else {}

    def watched(self, collection: Collection) -> list[tuple[str, bool]]:
        return [(os.path.dirname(collection.root), False)]

    def project_hints(self) -> Iterable[str]:
        """Return one hint for each day on which the database changed."""
        stamp = database_stamp(self._path)
        return [f"{self._path} {stamp[1] // DAY_NS}"] if stamp else []

    def resolve_hints(self, hints: list[str]) -> Iterable[str]:
        from memtui.integrations.claude_mem import tables

        return filter(os.path.isdir, tables.working_folders(self._path))

    def parts(self, collection: Collection, path: str) -> dict[str, object]:
        from memtui.integrations.claude_mem import tables

        return tables.checksums(path)

    def read_part(self, collection: Collection, path: str, part: str) -> list[Memory]:
        from memtui.integrations.claude_mem import rows, tables

        return [self.memory(collection, path, **rows.fields_of(*found)) for found in tables.rows_in(path, part)]

    def current(self, plan: Plan, memory: Memory) -> Memory | None:
        from memtui.integrations.claude_mem import tables

        part = self.read_part(memory.collection, memory.path, tables.part_of(memory.key))
        return next((entry for entry in part if entry.key == memory.key), None)


def _data_folder() -> str:
    """Return the folder of its database. Its settings file can hold API keys, so only this key is taken."""
    if chosen := os.environ.get(VARIABLE):
        return chosen
    usual = os.path.expanduser("~/.claude-mem")
    settings = json_file(os.path.join(usual, "settings.json"))
    named = settings.get(VARIABLE) or json_object(settings.get("env")).get(VARIABLE)
    is_path = isinstance(named, str) and "\0" not in named and os.path.isabs(os.path.expanduser(named))
    return str(named) if is_path else usual
