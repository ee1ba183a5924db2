"""What a query asks for. Anything that is not understood as syntax is text, which `mistakes` then looks over."""

import re
import time
from datetime import date, datetime
from typing import NamedTuple

from memtui.errors import UsageError
from memtui.search.folding import fold
from memtui.text import readable

LONGEST_QUERY = 10_000
KEYS = ("type", "store", "project", "scope", "tag", "title", "agent", "is", "since", "before", "size")
STATES = ("pinned", "superseded", "parked", "archived", "unindexed", "unloaded", "unused", "unreviewed")
BYTES = {"": 1, "k": 1000, "m": 1000_000}
_SIZE = re.compile(r"([<>]=?)?([0-9]{1,9}(?:\.[0-9]{1,9})?)([km]?)b?")
_UNFINISHED = {"size": r"[<>]?=?[0-9.]*", "since": r"[0-9][0-9:t-]*", "before": r"[0-9][0-9:t-]*"}
DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30, "y": 365}
_PIECE = re.compile(
    rf"""(?P<minus>-(?=[\w"]))?(?:(?P<key>{"|".join(KEYS)}):)?
    (?:"(?P<quoted>[^"]*)(?P<closed>")?|(?P<bare>\S+)|(?(key)|(?!)))""",
    re.X | re.I,
)


class Filter(NamedTuple):
    key: str
    value: str
    negated: bool


class Query(NamedTuple):
    chunks: list[str]  # what stood between spaces, as typed
    phrases: list[str]  # folded
    excluded: list[str]  # as typed, short of the minus
    filters: list[Filter]
    unfinished: bool  # the last chunk may be the start of a longer word

    @property
    def text(self) -> str:
        return " ".join(self.phrases + self.chunks)

    @property
    def exclusion_hint(self) -> list[str]:
        """For when nothing matches: an option in a pasted command reads as an exclusion."""
        word = next((text for text in self.excluded if text[0] != '"'), "")[:40]
        return [f"-{word} leaves out memories with that word.", f'To look for it, write "-{word}".'] if word else []


def parse(text: str, *, typing: bool = False) -> Query:
    if len(text) > LONGEST_QUERY:
        raise UsageError(f"The query has {len(text):,} characters; the limit is {LONGEST_QUERY:,}.")
    text = readable(text).replace("\0", " ")
    query, unfinished = Query([], [], [], [], False), False
    for piece in _PIECE.finditer(text):
        key, value = (piece["key"] or "").lower(), piece["quoted"] or piece["bare"] or ""
        negated, at_end = bool(piece["minus"]), piece.end() == len(text)
        meant = _completed(key, value.casefold()) if typing and at_end else value.casefold()
        if key and is_valid(key, meant):
            query.filters.append(Filter(key, meant, negated))
        elif typing and at_end and (not fold(value) or _is_unfinished(key, meant)):
            continue  # syntax that is not finished yet
        elif not key and (piece["closed"] or (negated and not _is_option(value))):
            if words := " ".join(fold(value)):
                (query.excluded if negated else query.phrases).append(piece[0][1:] if negated else words)
        else:
            query.chunks.extend(piece[0].split())
            unfinished = True
    return query._replace(unfinished=unfinished and not text[-1].isspace())


def moment(text: str) -> float | None:
    """Return the time of `since:` or `before:`: an age such as 2w, today, yesterday, or a local date or its start."""
    if age := re.fullmatch(r"([0-9]{1,6})([hdwmy])", text):
        return time.time() - int(age[1]) * DAYS[age[2]] * 86400
    if text in ("today", "yesterday"):
        text = date.fromordinal(date.today().toordinal() - (text == "yesterday")).isoformat()
    try:
        return datetime.fromisoformat(text.upper() + {4: "-01-01", 7: "-01"}.get(len(text), "")).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def size_limit(text: str) -> tuple[str, float] | None:
    """Return the comparison and the bytes of a `size:` such as >2k or <500. With no sign it means at least."""
    found = _SIZE.fullmatch(text)
    return (found[1] or ">=", float(found[2]) * BYTES[found[3]]) if found else None


def is_valid(key: str, value: str) -> bool:
    if key in ("since", "before"):
        return moment(value) is not None
    if key == "size":
        return size_limit(value) is not None
    return value in STATES if key == "is" else bool(fold(value) if key == "title" else value)


def _completed(key: str, value: str) -> str:
    fitting = [state for state in STATES if state.startswith(value)] if key == "is" else []
    return fitting[0] if len(fitting) == 1 else value


def _is_unfinished(key: str, value: str) -> bool:
    words = STATES if key == "is" else ("today", "yesterday") if key in ("since", "before") else ()
    return any(word.startswith(value) for word in words) or bool(re.fullmatch(_UNFINISHED.get(key, "(?!)"), value))


def _is_option(word: str) -> bool:
    """`rm -rf` and `error -32601` are things to find, not exclusions."""
    return word.isascii() and (len(word) <= 2 or word[0].isdigit())
