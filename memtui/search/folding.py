"""Text as the index sees it: lower-case words without accents, with spaces between them."""

import re
import unicodedata
from itertools import pairwise

# Thai and Lao, Burmese, Khmer, kana, Han and Hangul: words are not set apart, so each character is indexed alone.
_UNSPACED = (
    "\u0e00\u0eff",
    "\u1000\u109f",
    "\u1780\u17ff",
    "\u3041\u3096",
    "\u30a1\u30fa",
    "\u30fc\u30fc",
    "\u3400\u9fff",
    "\uac00\ud7a3",
    "\U00020000\U000323af",
)
# A soft hyphen, accents, Hebrew and Arabic vowel signs, and emoji styles.
_OPTIONAL = ("\xad\xad", "\u0300\u036f", "\u0591\u05bd", "\u05c1\u05c2", "\u064b\u065f", "\ufe00\ufe0f")
_LONGEST_NAME = 80  # more is encoded data
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_SEPARATORS = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))
_SHAPES = bytes.maketrans(
    b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", b"a" * 26 + b"A" * 26 + b"0" * 10
)
# These patterns start with the character that they look for, which makes a scan several times faster.
_NOT_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")
_HUMP = re.compile(rb"A(?:(?<=a.)|(?<=[A0].)(?=aa))")  # in shapes: getUser, HTTPServer, but not URLs
_SPELLED_OUT = (
    ("+", re.compile(r"\+\+(?<=[A-Za-z]..)"), " plusplus "),
    ("#", re.compile(r"#(?<=\b[CFcf].)"), " sharp "),
    ("v", re.compile(r"v(?=\d)(?<=\bv)"), "v "),
)


class _PlainCharacters(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        if is_unspaced(character):
            plain = f" {character} "
        else:
            bare = "".join(part for part in unicodedata.normalize("NFD", character) if not _among(_OPTIONAL, part))
            plain = bare if bare.isascii() else bare.casefold().translate(_LETTERS)
            if bare and unicodedata.category(character)[0] not in "LMN":
                plain = " "
        self[code] = plain
        return plain


PLAIN = _PlainCharacters()


def fold(text: str) -> list[str]:
    return _separated(text).lower().decode().split()


def index_form(text: str) -> str:
    """With a space around each word. The parts of camelCase words come last, so that phrases stay whole."""
    words = _separated(f" {text} ")
    lowered = words.lower()
    if lowered != words and _HUMP.search(shapes := words.translate(_SHAPES)):
        humps = [hump.start() for hump in _HUMP.finditer(shapes)]
        starts = dict.fromkeys(words.rfind(b" ", max(hump - _LONGEST_NAME, 0), hump) for hump in humps)
        names = b"".join(words[start : words.index(b" ", start + 1)] for start in starts if start >= 0)
        lowered += _cut(names).lower() + b" "
    return lowered.decode()


def parts(identifier: str) -> list[str]:
    return _cut(_separated(identifier)).lower().decode().split()


def is_hump(text: str, position: int) -> bool:
    return _HUMP.match(text[position - 1 : position + 3].encode("ascii", "replace").translate(_SHAPES), 1) is not None


def is_unspaced(character: str) -> bool:
    return not character.isascii() and _among(_UNSPACED, character)


def _among(ranges: tuple[str, ...], character: str) -> bool:
    return any(ends[0] <= character <= ends[1] for ends in ranges)


def _separated(text: str) -> bytes:
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: run[0].translate(PLAIN), unicodedata.normalize("NFKC", text))
    for sign, pattern, words in _SPELLED_OUT:
        if sign in text:
            text = pattern.sub(words, text)
    return text.encode().translate(_SEPARATORS)


def _cut(words: bytes) -> bytes:
    cuts = [0, *(hump.start() for hump in _HUMP.finditer(words.translate(_SHAPES))), len(words)]
    return b" ".join(words[start:end] for start, end in pairwise(cuts))
