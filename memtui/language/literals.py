"""The parts of a text that no rewording may change: numbers, paths, commands, addresses and names."""

import re
from collections.abc import Iterable

from memtui.language.tokens import FILLER, sentences
from memtui.text import one_line

MOST_LISTED, LONGEST_LISTED = 6, 60  # items, and characters of each
COUNTS = "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
SPELLED = {word: str(value) for value, word in enumerate(COUNTS.split(), 2)}
SPELLED |= {"twenty": "20", "thirty": "30", "forty": "40", "fifty": "50", "sixty": "60", "ninety": "90"}
SPELLED |= {"dozen": "12", "hundred": "100", "thousand": "1000", "million": "1000000"}
NUMBER = re.compile(rf"\d+(?:[.,:-]\d+)*|\b(?:{'|'.join(SPELLED)})\b", re.I)
FENCED = re.compile(r"^[ \t]*(```+|~~~+)[^\n]*\n(.*?)^[ \t]*\1", re.M | re.S)
SPAN = re.compile(r"`([^`\n]+)`|\[\[([^\[\]\n]+)\]\]")
TECHNICAL = re.compile(r"\w[/\\_@=]\w|^[~.]{0,2}/\w|\w/$|://|^--?[a-zA-Z]|^\$\w|\w\w\.[a-zA-Z]|^\.[a-z]|[a-z][A-Z]")


def numbers(text: str) -> set[str]:
    """Return the numbers in a text as digits, including those that are spelt out."""
    text = re.sub(r"(?m)^[ \t]*\d+[.)] ", "", text)  # a list may be renumbered
    return {SPELLED.get(found.lower()) or re.sub(r",(?=\d{3}\b)", "", found) for found in NUMBER.findall(text)}


def code(text: str) -> set[str]:
    """Return the commands, paths, addresses, flags, identifiers and links, whether or not they are marked as code."""
    found = {one_line(line) for block in FENCED.finditer(text) for line in block[2].splitlines()}
    text = FENCED.sub(" ", text)
    found |= {one_line(span or link) for span, link in SPAN.findall(text)}
    tokens = re.findall(r"[!#-'+\--;=?-Z\\^-z~]+", SPAN.sub(" ", text))
    bare = (token.rstrip(".:;!?'_").lstrip("'_") for token in tokens)
    return (found | {token for token in bare if TECHNICAL.search(token) and token != "and/or"}) - {""}


def names(text: str) -> set[str]:
    """Return the capitalised words that do not merely start a sentence."""
    found = set()
    for sentence in sentences(SPAN.sub("x", FENCED.sub("", text))):
        for clause in re.split(r"[:|]\s| [-–—] |[\"“]", sentence):
            first, *rest = re.findall(r"[^\W_]+", clause) or [""]
            starts_a_name = first[1:2].isupper() or (bool(rest) and rest[0][0].isupper() and not rest[0].isupper())
            candidates = [first, *rest] if starts_a_name else rest
            found |= {word for word in candidates if word[0].isupper()}
    return {word for word in found if len(word) > 1 and word.lower() not in FILLER}


def missing(source: str, text: str, *, with_names: bool = True) -> list[str]:
    """Return the literals of `source` that `text` lacks."""
    flat = one_line(text)
    absent = numbers(source) - numbers(text)
    absent |= {item for item in code(source) if not _holds(flat, item)}
    if with_names:
        known = set(re.findall(r"[^\W_]+", flat.casefold()))
        absent |= {name for name in names(source) if name.casefold() not in known}
    return sorted(absent)


def listed(items: Iterable[str]) -> str:
    """Return the first few items in sorted order, for a message."""
    items = sorted(items)
    shown = ", ".join(item[:LONGEST_LISTED] for item in items[:MOST_LISTED])
    return f"{shown}, …" if len(items) > MOST_LISTED else shown


def _holds(text: str, item: str) -> bool:
    return item in text and bool(re.search(rf"(?<![\w-]){re.escape(item)}(?![\w-])", text, re.A))
