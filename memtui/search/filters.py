"""A query's filters and exclusions as one SQL condition on the `memories` table."""

import json
import os
import sqlite3
from collections.abc import Callable
from typing import NamedTuple

from memtui.memory import Loads, Status
from memtui.search import superseded
from memtui.search.folding import fold
from memtui.search.query import Filter, Query, moment, size_limit
from memtui.search.query_expansion import spellings_of
from memtui.search.selection import AGED, CHANGED, Selection

SEARCHED = ("active", "superseded")  # the statuses that a person's search covers unless they choose one
AMONG = "{} IN (SELECT value FROM json_each(?))"
STATE_CLAUSES = {  # any other state is a column
    "archived": "status = 'archived'",
    "unloaded": f"loads = '{Loads.CUT_OFF}'",
    "unindexed": f"loads = '{Loads.UNINDEXED}'",
}
KEPT_APART = ("unused", "unreviewed")  # states that only our data knows, and that narrow whatever else is asked for
IdsIn = Callable[[str], list[str]]  # gives the ids in one of those


class Condition(NamedTuple):
    sql: str
    values: list[object]


def condition(db: sqlite3.Connection, query: Query, selection: Selection, ids_in: IdsIn, *, typing: bool) -> Condition:
    """Different filters must all hold. One filter given several times takes any of its values."""
    if selection.statuses == SEARCHED and Filter("is", "archived", False) in query.filters:
        selection = selection._replace(statuses=(*SEARCHED, Status.ARCHIVED))
    where, values = selection.where()
    clauses = [where]
    groups: dict[tuple[str, bool], dict[str, None]] = {}
    for key, value, negated in query.filters:
        if key == "size":  # each sign counts as a filter of its own, so that two make a range
            key = "size<" if value.startswith("<") else "size>"
        groups.setdefault((value if key == "is" and value in KEPT_APART else key, negated), {})[value] = None
    for (key, negated), wanted in groups.items():
        if key in KEPT_APART:
            clause = Condition(AMONG.format("id"), [json.dumps(ids_in(key))])
        else:
            clause = _any_of(db, key, list(wanted), typing)
        clauses.append(f"({clause.sql}) IS NOT 1" if negated else f"({clause.sql})")
        values += clause.values
    if query.excluded:
        clauses.append("row NOT IN (SELECT rowid FROM words WHERE words MATCH ?)")
        spellings = {spelling for text in set(query.excluded) for spelling in spellings_of(db, text)}
        values.append(" OR ".join(f'"{spelling}"' for spelling in sorted(spellings)))
    return Condition(" AND ".join(clauses), values)


def _any_of(db: sqlite3.Connection, key: str, wanted: list[str], typing: bool) -> Condition:
    match key:
        case "is":
            clause = " OR ".join(STATE_CLAUSES.get(state, state) for state in wanted)
            if "superseded" in wanted:
                return Condition(f"{clause} OR {AMONG.format('row')}", [json.dumps(superseded.replaced(db))])
            return Condition(clause, [])
        case "since":
            return Condition(f"{CHANGED} >= ?", [min(moment(value) or 0 for value in wanted)])
        case "before":
            return Condition(f"{AGED} < ?", [max(moment(value) or 0 for value in wanted)])
        case "size<" | "size>":
            limits = filter(None, map(size_limit, wanted))
            sign, size = (max if key == "size<" else min)(limits, key=lambda limit: limit[1])
            return Condition(f"size {sign} ?", [size])
        case "title":
            starts = [f" {' '.join(fold(value))}" for value in wanted]
            clause = "EXISTS (SELECT 1 FROM json_each(?) WHERE instr(' ' || title_words, value))"
            return Condition(clause, [json.dumps(starts, ensure_ascii=False)])
    clause = f"row IN (SELECT row FROM tags WHERE {AMONG.format(key)})" if key == "tag" else AMONG.format(key)
    return Condition(clause, [json.dumps(_stored_values(db, key, wanted, typing), ensure_ascii=False)])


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
