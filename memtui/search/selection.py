"""Which memories a listing or a search covers."""

from typing import NamedTuple

from memtui.memory import Loads, Status
from memtui.registry import INSTRUCTION_STORES, LOG_STORES
from memtui.search.list_fields import Clock

AGED = "abs(aged)"  # it is negative for a fact in an index that states no day, so that those sort last
CHANGED = f"iif(clock = '{Clock.GIT}', aged, modified)"  # a day in a name says when it was begun
NO_LOGS = f"store NOT IN ({', '.join(map(repr, LOG_STORES))})"
_BY_LOADING = " ".join(f"WHEN '{loads}' THEN {rank}" for rank, loads in enumerate(Loads))
ORDERS = {  # what is sorted by, and whether the largest come first
    "age": ("aged", True),
    "title": ("title COLLATE NOCASE", False),
    "shown title": ("shown_title COLLATE NOCASE", False),
    "type": ("type IS NULL, type", False),
    "agent": ("agent IS NULL, agent", False),
    "store": ("store", False),
    "scope": ("scope != 'user', scope != 'project', project", False),
    "loads": (f"CASE loads {_BY_LOADING} ELSE {len(Loads)} END", False),
    "size": ("size", True),
}


def order_by(order: str, *, reverse: bool = False) -> str:
    """Return the SQL for one of `ORDERS`. Ties go by age, and then by their order in a file."""
    column, is_descending = ORDERS[order]
    first = f"{column} {'DESC' if is_descending != reverse else 'ASC'}"
    return f"{first}, row" if order == "age" else f"{first}, aged DESC, row"


class Selection(NamedTuple):
    project: str | None = None  # that project and the user scope
    store: str | None = None
    scope: str | None = None
    type: str | None = None
    statuses: tuple[str, ...] = (Status.ACTIVE,)  # empty: all
    since: float | None = None
    instructions: bool = False  # standing instructions too, which otherwise come only when `store` names them
    logs: bool = False  # the same for logs, such as claude-mem's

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
            f"{CHANGED} >= ?": self.since,
        }
        given = {sql: value for sql, value in conditions.items() if value is not None}
        statuses = [f"status IN ({', '.join('?' * len(self.statuses))})"] if self.statuses else []
        left_out = [*(() if self.instructions else INSTRUCTION_STORES), *(() if self.logs else LOG_STORES)]
        left_out = [] if self.store else left_out
        clauses = [*given, *statuses, *("store != ?" for _ in left_out)]
        return " AND ".join(clauses) or "1", [*given.values(), *self.statuses, *left_out]
