"""Which memories a listing or a search covers."""

from typing import NamedTuple

from memtui.registry import INSTRUCTION_STORES

ORDERS = {
    "age": "recency DESC",
    "title": "title COLLATE NOCASE",
    "type": "type IS NULL, type, recency DESC",
    "scope": "scope DESC, project, recency DESC",
}


class Selection(NamedTuple):
    project: str | None = None  # that project and the user scope
    store: str | None = None
    scope: str | None = None
    type: str | None = None
    statuses: tuple[str, ...] = ("active",)  # empty: all
    since: float | None = None
    instructions: bool = False  # standing instructions too, which otherwise come only when `store` names them

    def covers(self, store: str, *projects: str | None) -> bool:
        """Whether its store and project take in something of these. What has no project concerns them all."""
        return self.store in (None, store) and (not self.project or not any(projects) or self.project in projects)

    def where(self) -> tuple[str, list[object]]:
        """A condition on the `memories` table, and its parameters."""
        conditions = {
            "(project = ? OR (project IS NULL AND scope = 'user'))": self.project,  # so that both use an index
            "store = ?": self.store,
            "scope = ?": self.scope,
            "type = ?": self.type,
            "modified >= ?": self.since,
        }
        given = {sql: value for sql, value in conditions.items() if value is not None}
        statuses = [f"status IN ({', '.join('?' * len(self.statuses))})"] if self.statuses else []
        left_out = () if self.instructions or self.store else INSTRUCTION_STORES
        clauses = [*given, *statuses, *("store != ?" for _ in left_out)]
        return " AND ".join(clauses) or "1", [*given.values(), *self.statuses, *left_out]
