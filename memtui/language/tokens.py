"""Text as sentences and as the stems of the words that carry its meaning."""

import re
import unicodedata
from functools import lru_cache

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
SEPARATORS = {code: " " for code in range(128) if not chr(code).isalnum()}
FILLER_WORDS = """
a about after again all also always an and any apply are as at be because been before being both but by can could d
did do does don doesn each every for from had has have he her here him his how i if in into is it its just ll m may md
me more most must my never no not now of off on once one only or other our out over re s same she should so some still
such t than that the their them then there these they this those through to too under up us use used uses using ve
very was we were what when where which while who why will with would you your
"""
LEAD_IN = re.compile(
    r"[ \t]*(?:(?:[-*+>]|#+|\d+[.)])[ \t]+)*(?:\*\*(?!Never|Do not|Don.t|Avoid)[^*\n]{1,30}(?::\*\*|\*\*:))?"
)
FILLER = frozenset(FILLER_WORDS.split())


def words(text: str) -> list[str]:
    """Return the words in lower case and without accents. Scripts that use no spaces become pairs of characters."""
    text = text.casefold().replace("—", " ")
    if text.isascii():
        return text.translate(SEPARATORS).split()
    text = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))
    pairs = [run[at : at + 2] for run in re.findall(f"[{UNSPACED}]+", text) for at in range(max(1, len(run) - 1))]
    return re.findall(rf"[^\W_{UNSPACED}]+", text) + pairs


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    """Return a word's English stem, or nothing for a filler word."""
    import snowballstemmer

    # A new stemmer each time, since two threads cannot share one.
    return "" if word in FILLER else str(snowballstemmer.stemmer("english").stemWord(word))


def stems(text: str) -> set[str]:
    """Return the stems of the words that are not filler."""
    return set(map(stem, words(text))) - {""}


def sentences(text: str) -> list[str]:
    """Return the sentences, with single spaces, and without bullets and labels such as **Why:**."""
    text = "\n".join(" ".join(LEAD_IN.sub("", line, 1).split()) for line in text.split("\n"))
    for end in (". ", "! ", "? ", "。", "！", "？"):  # many times faster than a pattern that looks behind
        text = text.replace(end, f"{end}\n")
    return [sentence.strip() for sentence in text.split("\n") if any(map(str.isalnum, sentence))]


def unwrapped(text: str) -> str:
    """Return the text without the line breaks that fall inside a paragraph or a list item."""
    return re.sub(r"(?<=\S) ?\r?\n[ \t]*(?=[^\W\d]|`[^`]|\(|\*\*)", " ", text)


def share(part: set[str], whole: set[str]) -> float:
    """Return the fraction of `part` that is in `whole`."""
    return len(part & whole) / len(part) if part else 0
