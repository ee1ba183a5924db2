"""The word index: folded text in FTS5, and the list of its words for stems and typos."""

import json
import os
import re
import sqlite3
from operator import itemgetter

from memtui.memory import Memory
from memtui.search.folding import index_form

SCHEMA = (
    "CREATE VIRTUAL TABLE words USING fts5(title, summary, body, aside, starts, tokenize='ascii')",
    "INSERT INTO words (words, rank) VALUES ('hashsize', 16000000)",  # fewer, larger writes
    "INSERT INTO words (words, rank) VALUES ('automerge', 16)",
    "INSERT INTO words (words, rank) VALUES ('crisismerge', 64)",  # or one small edit pays for a whole merge
    "CREATE VIRTUAL TABLE word_counts USING fts5vocab(words, row)",
    "CREATE TABLE vocabulary (word TEXT PRIMARY KEY) WITHOUT ROWID",
    "CREATE TABLE unlisted (words TEXT)",  # what `vocabulary` has yet to catch up with; NULL is everything
)
WEIGHTS = {"title": 3.0, "summary": 1.5, "body": 1.0, "aside": 0.4}
TABLE = f"words (rowid, {', '.join(WEIGHTS)}, starts)"
TEXTS = ", ".join(f"words.{column}" for column in WEIGHTS)
RANK = f"bm25(words, {', '.join(map(str, WEIGHTS.values()))}, 1)"
START = "·"  # marks the first letters of a word in a title or summary, indexed as a word of their own
_FIRST_ONE, _FIRST_TWO, _FIRST_THREE = (itemgetter(slice(letters)) for letters in (1, 2, 3))
MANY_CHARACTERS = 60_000  # past this, listing every word again is faster than checking each
_SUFFIX = re.compile(r"\.md\b")
_STARTS_WITH = "word >= ?1 AND word < ?1 || char(1114111)"


def remove(db: sqlite3.Connection, rows: list[int]) -> None:
    for row in rows:
        note(db, list(db.execute(f"SELECT {TEXTS} FROM words WHERE rowid = ?", [row]).fetchone()))
        db.execute("DELETE FROM words WHERE rowid = ?", [row])


def is_listed(db: sqlite3.Connection) -> bool:
    return not db.execute("SELECT 1 FROM unlisted").fetchone()


def list_words(db: sqlite3.Connection) -> None:
    """Bring the vocabulary up to date with what was added and removed."""
    texts = [text for (text,) in db.execute("SELECT words FROM unlisted")]
    if None in texts or sum(map(len, texts)) > MANY_CHARACTERS:
        db.execute("DELETE FROM vocabulary")
        db.execute("INSERT INTO vocabulary SELECT term FROM word_counts WHERE term NOT GLOB ?", [START + "*"])
    else:
        touched = [json.dumps(list(set("".join(texts).split())), ensure_ascii=False)]
        db.execute("DELETE FROM vocabulary WHERE word IN (SELECT value FROM json_each(?))", touched)
        db.execute(
            """INSERT INTO vocabulary SELECT value FROM json_each(?)
            WHERE EXISTS (SELECT 1 FROM words WHERE words MATCH '"' || value || '"')""",
            touched,
        )
    db.execute("DELETE FROM unlisted")


def starting_with(db: sqlite3.Connection, prefix: str, limit: int) -> list[str]:
    return _listed(db, f"{_STARTS_WITH} LIMIT ?", prefix, limit)


def with_endings(db: sqlite3.Connection, root: str) -> list[str]:
    """The words that could be forms of this one."""
    return _listed(db, f"{_STARTS_WITH} AND word NOT GLOB '*[0-9]'", root)


def among(db: sqlite3.Connection, some: list[str]) -> set[str]:
    return set(_listed(db, "word IN (SELECT value FROM json_each(?))", json.dumps(some, ensure_ascii=False)))


def of_length(db: sqlite3.Connection, shortest: int, longest: int) -> list[str]:
    return _listed(db, "length(word) BETWEEN ? AND ?", shortest, longest)


def _listed(db: sqlite3.Connection, where: str, *values: object) -> list[str]:
    (found,) = db.execute(
        f"SELECT group_concat(word, ' ') FROM (SELECT word FROM vocabulary WHERE {where})", values
    ).fetchone()
    return str(found or "").split()


def note(db: sqlite3.Connection, texts: list[str]) -> None:
    """Remember, until `list_words`, that these texts came or went."""
    if texts:
        few = sum(map(len, texts)) <= MANY_CHARACTERS
        db.execute("INSERT INTO unlisted VALUES (?)", ["".join(texts) if few else None])


def columns(memory: Memory) -> tuple[str, str, str, str, str]:
    name = memory.name if memory.name and memory.name != memory.title else ""
    description = memory.description if memory.description and memory.description != memory.title else ""
    title = index_form(f"{memory.title} {name}")
    summary = index_form(" ".join((description, *memory.tags)))
    file_name = "" if memory.key else memory.path.rpartition(os.sep)[2].rpartition(".")[0]
    aside = index_form(f"{file_name} {_SUFFIX.sub('', memory.index_line or '')}")
    heading = set((title + summary).split())
    starts = set(map(_FIRST_THREE, heading))
    starts |= {*map(_FIRST_TWO, starts), *map(_FIRST_ONE, starts)}
    # The file's name and the index line mostly repeat the heading, perhaps cut short, which must not count twice.
    *others, last = aside.split() or [""]
    return (
        title,
        summary,
        index_form(memory.body),
        "" if heading.issuperset(others) and f" {last}" in title + summary else aside,
        f" {START}".join(("", *starts)),
    )
