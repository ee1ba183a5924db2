"""What code can check in a model's operations. A refusal ends one; a flag leaves it to a person."""

import re
from collections.abc import Collection

from memtui.invisible import stripped
from memtui.language.compare import NEGATION
from memtui.language.literals import listed, missing
from memtui.language.tokens import stems, words
from memtui.markdown.spans import BlockKind, Outline
from memtui.secrets import find_secrets
from memtui.secrets.redaction import MASK, PLACEHOLDER
from memtui.text import one_line, printable

LONGEST = 200
FAMILIAR = 0.6  # of a new text's longer words
EXACT = re.compile(r"[\d.,:-]+|\S*(?:://|/\S*\.)\S+")  # a number, an address, or a path to a file
LIST_MARK = re.compile(r"#{1,6} |[-*+>] |\d+[.)] |```|~~~|---")


class Refused(Exception):
    """The message says which guard failed, for the model and for the user."""


class Invented(Refused):
    """The wording has a name, a number or a path that its source lacks."""


def new_text(text: str, source: str, what: str, *, is_label: bool = False) -> str:
    """Return a model's wording as one line, if it adds nothing to its source. Raises Refused.

    A label, such as a heading, may name its subject in other plain words.
    """
    text = one_line(text)
    if len(text) > LONGEST:
        raise Refused(f"Its {what} is over {LONGEST} characters.")
    if MASK * 3 in text or re.search(PLACEHOLDER, text) or find_secrets(text):
        raise Refused(f"Its {what} holds what may be a secret.")
    if printable(stripped(text)) != text or LIST_MARK.match(text) or "<!--" in text:
        raise Refused(f"Its {what} is not a line of plain text.")
    known_words = set(words(source))
    absent = missing(text.replace("../", ""), source.replace("../", ""))  # a link to a path may climb to it
    if invented := [literal for literal in absent if not _is_respelt(literal, known_words)]:
        raise Invented(f"Its {what} has what its source lacks: {listed(invented)}.")
    longer = {stem for stem in stems(text) if len(stem) > 3}
    unknown = longer - stems(source)
    if not is_label and len(unknown) > max((1 - FAMILIAR) * len(longer), 1):
        raise Refused(f"Its {what} is not in its source's words: {listed(unknown)}.")
    if NEGATION.search(text) and not NEGATION.search(source):
        raise Refused(f"Its {what} holds a negation, and its source has none.")
    return text


def _is_respelt(literal: str, known_words: set[str]) -> bool:
    """Return whether it only joins or marks known words in another way, as "build/test" or a shortened command does."""
    return not EXACT.fullmatch(literal) and bool(words(literal)) and known_words.issuperset(words(literal))


def dangling(outline: Outline, gone: Collection[int]) -> set[int]:
    """Return those of these spans that cannot go: the opening of a block that stays, and rows of a table that does."""
    held: set[int] = set()
    for block in {outline.block_of[span] for span in gone}:
        whole = block.spans
        if block.kind is BlockKind.ROW and block.parent and block.parent.kind is BlockKind.TABLE_HEADER:
            whole = range(block.parent.children[0].spans[0], block.parent.children[-1].spans[0] + 1)
        if block.spans[0] in gone and not all(span in gone for span in whole):
            held.add(block.spans[0])
    return held


def without_opening(outline: Outline, spans: Collection[int]) -> bool:
    """Return whether these spans hold the middle or the end of a block, but not its start."""
    return any(outline.block_of[span].spans[0] not in spans for span in spans)
