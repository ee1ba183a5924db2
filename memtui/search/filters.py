"""A query's filters and exclusions as one SQL condition on the `memories` table."""

import json
import os
import sqlite3
from collections.abc import Callable
from typing import NamedTuple

from memtui.search import successions
from memtui.search.query import Filter, Query, moment
from memtui.search.selection import CHANGED, Selection
from memtui.search.terms import spellings_of

SEARCHED = ("active", "superseded")  # the statuses that a person's search covers unless they choose one
STATE_CLAUSES = {"archived": "status = 'archived'", "unused": "id IN (SELECT value FROM json_each(?))"}  # else a column


class Condition(NamedTuple):
    sql: str
    values: list[object]


def condition(
    db: sqlite3.Connection, query: Query, selection: Selection, unused: Callable[[], list[str]], *, typing: bool
) -> Condition:
    """Different filters must all hold. One filter given several times takes any of its values."""
    if selection.statuses == SEARCHED and Filter("is", "archived", False) in query.filters:
        selection = selection._replace(statuses=(*SEARCHED, "archived"))
    where, values = selection.where()
    clauses = [where]
    groups: dict[tuple[str, bool], list[str]] = {}
    for key, value, negated in query.filters:
        groups.setdefault((key, negated), []).append(value)
    for (key, negated), wanted in groups.items():
        if key == "is":
            clause = " OR ".join(STATE_CLAUSES.get(state, state) for state in set(wanted))
            if "unused" in wanted:
                values.append(json.dumps(unused()))
            if "superseded" in wanted:
                clause += " OR row IN (SELECT value FROM json_each(?))"
                values.append(json.dumps(successions.replaced(db)))
        elif key == "since":
            clause = f"{CHANGED} >= ?"
            values.append(min(moment(value) or 0 for value in wanted))
        else:
            clause = f"{key} IN (SELECT value FROM json_each(?))"
            if key == "tag":
                clause = f"row IN (SELECT row FROM tags WHERE {clause})"
            values.append(json.dumps(_stored_values(db, key, wanted, typing), ensure_ascii=False))
        clauses.append(f"({clause}) IS NOT 1" if negated else f"({clause})")
    if query.excluded:
        clauses.append("row NOT IN (SELECT rowid FROM words WHERE words MATCH ?)")
        spellings = {spelling for text in set(query.excluded) for spelling in spellings_of(db, text)}
        values.append(" OR ".join(f'"{spelling}"' for spelling in sorted(spellings)))
    return Condition(" AND ".join(clauses), values)


def _stored_values(db: sqlite3.Connection, key: str, wanted: list[str], typing: bool) -> list[str]:
    """The values that were meant: in any case, a project by its last folder, and while typing by their start."""
    table = "tags" if key == "tag" else "memories"
    names = {
        value: {value.casefold(), os.path.basename(value).casefold() if key == "project" else ""}
        for (value,) in db.execute(f"SELECT DISTINCT {key} FROM {table} WHERE {key} IS NOT NULL")
    }
    found = []
    for text in {_as_path(text) if key == "project" else text for text in wanted}:
        meant = [value for value in names if text in names[value]]
        if typing and not meant:
            meant = [value for value in names if any(name.startswith(text) for name in names[value])]
        found += meant
    return found


def _as_path(text: str) -> str:
    """As a shell completes it: from `~`, and with a slash at its end."""
    return os.path.normpath(os.path.expanduser("~") + text[1:] if text[0] == "~" else text).casefold()
