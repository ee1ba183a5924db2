"""Characters that a model reads and a person cannot see. Those that emoji and scripts need are left alone."""

import re
import unicodedata
from collections.abc import Callable

# The patterns are compiled on first use, since every command imports this module.
TAGS = "\U000e0000-\U000e007f"  # an invisible copy of ASCII
BIDI = "\u202a-\u202e\u2066-\u2069"
ZERO_WIDTH = "\xad\u034f\u115f\u1160\u180e\u200b-\u200f\u2060-\u2064\u206a-\u206f\u3164\ufeff\uffa0"
SELECTORS = "\ufe00-\ufe0f\U000e0100-\U000e01ef"
ANY = f"[{TAGS}{BIDI}{ZERO_WIDTH}{SELECTORS}]"
FLAG = "\U0001f3f4[\U000e0061-\U000e007a]{2}[\U000e0030-\U000e0039\U000e0061-\U000e007a]{1,3}\U000e007f"  # as of Wales
WITHIN_ASCII = "(?<=[!-~])[\u200b-\u200d\u2060-\u2064\ufeff]++(?=[ -~])"
LONG_RUN = 3  # emoji, Persian and Indic text put two side by side
SCATTERED = 4  # in one line; a stray one comes with many a paste


def has_hidden(text: str) -> bool:
    """Return whether a text holds characters that a person cannot see."""
    return stripped(text) != text


def stripped(text: str) -> str:
    """Return the text as a person sees it."""
    return _replaced(text, lambda run: "")


def revealed(text: str) -> str:
    """Return the text with a mark for each hidden run, which spells out what tag characters say."""
    return _replaced(text, _mark)


def _replaced(text: str, replace: Callable[[str], str]) -> str:
    if text.isascii() or not re.search(ANY, text):
        return text
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    return mark + "\n".join(_line_replaced(line, replace) for line in text.removeprefix(mark).split("\n"))


def _line_replaced(line: str, replace: Callable[[str], str]) -> str:
    if line.isascii():
        return line
    suspect = TAGS
    if re.search(f"[{BIDI}]", line):
        is_right_to_left = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in line if letter.isalpha())
        if not is_right_to_left or re.search("[\u202d\u202e]", line):  # no script needs an override
            suspect += BIDI
    scattered = [found.start() for found in re.finditer(WITHIN_ASCII, line)]
    starts = set(scattered) if len(scattered) >= SCATTERED else set()

    def replacement(found: re.Match[str]) -> str:
        run = found["run"] or ""
        is_long = len(re.sub(f"[{BIDI}]", "", run)) >= LONG_RUN and not set(run) <= set("\u200e\u200f\u202c")
        return replace(run) if is_long or found.start() in starts or re.search(f"[{suspect}]", run) else found[0]

    return re.sub(f"{FLAG}|(?P<run>{ANY}+)", replacement, line)


def _mark(run: str) -> str:
    spelt = "".join(chr(ord(tag) - 0xE0000) for tag in run if "\U000e0020" <= tag <= "\U000e007e")
    if spelt:
        return f"⟦hidden: {spelt}⟧"
    return f"⟦U+{ord(run):04X}⟧" if len(run) == 1 else f"⟦{len(run)} hidden characters⟧"
