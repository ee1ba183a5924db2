"""What a query asks for. Anything that is not understood as syntax is searched for as text."""

import re
import time
from datetime import date, datetime
from typing import NamedTuple

from memtui.errors import UsageError
from memtui.search.folding import fold
from memtui.text import readable

LONGEST_QUERY = 10_000
STATES = ("pinned", "superseded", "parked", "archived", "unused")
DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30, "y": 365}
_PIECE = re.compile(
    r"""(?P<minus>-(?=[\w"]))?(?:(?P<key>type|store|project|scope|tag|is|since):)?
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
        if key and _is_valid(key, value.casefold()):
            query.filters.append(Filter(key, value.casefold(), negated))
        elif typing and at_end and (key or not fold(value)):
            continue  # syntax that is not finished yet
        elif not key and (piece["closed"] or (negated and not _is_option(value))):
            if words := " ".join(fold(value)):
                (query.excluded if negated else query.phrases).append(piece[0][1:] if negated else words)
        else:
            query.chunks.extend(piece[0].split())
            unfinished = True
    return query._replace(unfinished=unfinished and not text[-1].isspace())


def moment(text: str) -> float | None:
    """When `since:` starts: an age such as 2w, today, yesterday, or a local year, month, date or time."""
    if age := re.fullmatch(r"([0-9]{1,6})([hdwmy])", text):
        return time.time() - int(age[1]) * DAYS[age[2]] * 86400
    if text in ("today", "yesterday"):
        text = date.fromordinal(date.today().toordinal() - (text == "yesterday")).isoformat()
    try:
        return datetime.fromisoformat(text.upper() + {4: "-01-01", 7: "-01"}.get(len(text), "")).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def _is_valid(key: str, value: str) -> bool:
    if key == "since":
        return moment(value) is not None
    return value in STATES if key == "is" else bool(value)


def _is_option(word: str) -> bool:
    """`rm -rf` and `error -32601` are things to find, not exclusions."""
    return word.isascii() and (len(word) <= 2 or word[0].isdigit())
