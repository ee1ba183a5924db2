"""Filters that were mistyped, as opposed to text that happens to hold a colon."""

import re
import sqlite3
from collections.abc import Collection

from memtui.memory import SCOPES, TYPES
from memtui.registry import STORES
from memtui.search.folding import fold
from memtui.search.query import KEYS, STATES, Query, is_valid
from memtui.search.selection import Selection

LIKE_A_FILTER = re.compile(r"-?([a-z]{2,12}):([^\s:/\\][^\s:]{0,60})", re.I | re.A)
SYNONYMS = {"after": "since", "newer": "since", "older": "before", "until": "before", "status": "is", "state": "is"}
EXAMPLES = {
    "is": f"is: and a state. The states are {', '.join(STATES)}",
    "scope": ", ".join(f"scope:{scope}" for scope in SCOPES),
    "size": "size:>2k or size:<500",
    "since": "since:2w, since:today or since:2026-03-01",
    "before": "before:6m, before:2026 or before:2026-03-01",
}


def mistake_in(db: sqlite3.Connection, query: Query, selection: Selection, *, typing: bool) -> str | None:
    """Return a sentence that names the first mistyped filter, and the nearest right one."""
    for typed in (*query.chunks, *query.excluded):
        found = LIKE_A_FILTER.fullmatch(typed)
        advice = found and _advice(db, found[1].lower(), found[2].casefold())
        if advice and not _is_in_a_memory(db, typed, selection):
            return f"{typed} is not a filter. {advice} To look for it as text, put it in quotes."
    for key, value, _ in query.filters:
        values = _values(db, key)
        if values and value not in values and not (typing and any(known.startswith(value) for known in values)):
            if nearest := _nearest(value, values):
                return f"There is no {key} '{value}'. Did you mean {key}:{nearest}?"
            if key == "scope":
                return f"There is no scope '{value}'. Write {EXAMPLES[key]}."
    return None


def _advice(db: sqlite3.Connection, typed_key: str, value: str) -> str | None:
    """A key that is only like one of ours needs a value that suits ours: `site:example.org` is no `size:`."""
    keys = [typed_key] if typed_key in KEYS else [SYNONYMS[typed_key]] if typed_key in SYNONYMS else _near(typed_key)
    for key in keys:
        values = _values(db, key)
        meant = _nearest(value, values) or next((known for known in values if known.startswith(value)), None)
        if meant or (key not in ("is", "scope", "store") and is_valid(key, value)):
            return f"Did you mean {key}:{meant or value}?"
    return f"Write {EXAMPLES[typed_key]}." if typed_key in EXAMPLES else None


def _values(db: sqlite3.Connection, key: str) -> Collection[str]:
    """Return all that a filter takes, or nothing for one that takes any text."""
    if key not in ("type", "store"):
        return {"is": STATES, "scope": SCOPES}.get(key, ())
    query = "SELECT DISTINCT type FROM memories" if key == "type" else "SELECT DISTINCT store FROM shelves"
    stored = (value.casefold() for (value,) in db.execute(query) if value)
    return sorted({*(TYPES if key == "type" else STORES), *stored})


def _near(key: str) -> list[str]:
    return [known for known in KEYS if _nearest(key, [known]) or (len(key) >= 4 and known.startswith(key))]


def _nearest(word: str, known: Collection[str]) -> str | None:
    """Return the one that is one edit away, or two for a long word."""
    if word in known or not known:
        return word if known else None
    from rapidfuzz.distance import OSA

    edits, nearest = min((OSA.distance(word, other), other) for other in known)
    return nearest if edits <= (2 if min(len(word), len(nearest)) >= 7 else 1) else None


def _is_in_a_memory(db: sqlite3.Connection, text: str, selection: Selection) -> bool:
    where, values = selection.where()
    has_words = f"SELECT row FROM memories WHERE row IN (SELECT rowid FROM words WHERE words MATCH ?) AND {where}"
    query = f"SELECT 1 FROM contents WHERE row IN ({has_words}) AND instr(lower(fields || body), lower(?)) LIMIT 1"
    return db.execute(query, [f'"{" ".join(fold(text))}"', *values, text]).fetchone() is not None
