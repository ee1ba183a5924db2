"""Text as the index sees it: lower-case words without accents, one space apart."""

import re
import unicodedata

# Thai and Lao, Khmer, kana, Han and Hangul: words are not set apart, so each character is indexed alone.
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1780-\u17ff\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af]+"
)
_OPTIONAL_MARKS = re.compile("[\xad\u0300-\u036f\u0591-\u05c7\u064b-\u065f\ufe00-\ufe0f]")
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_NOT_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")
_SEPARATORS = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))
# These patterns start with the character that they look for, which makes a scan several times faster.
_HUMP = re.compile(r"[A-Z](?:(?<=[a-z].)|(?<=[A-Z0-9].)(?=[a-z]{2}))")
_SPELLED_OUT = (
    ("+", re.compile(r"\+\+(?<=[A-Za-z]..)"), " plusplus "),
    ("#", re.compile(r"#(?<=\b[CFcf].)"), " sharp "),
    ("v", re.compile(r"v(?=\d)(?<=\bv)"), "v "),
)


class _PlainCharacters(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        if UNSPACED.match(character):
            plain = f" {character} "
        else:
            bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", character))
            plain = bare if bare.isascii() else bare.casefold().translate(_LETTERS)
            if bare and unicodedata.category(character)[0] not in "LMN":
                plain = " "
        self[code] = plain
        return plain


PLAIN = _PlainCharacters()


def fold(text: str) -> str:
    """The words of a text, with a space before and after each, so that `" word " in folded` finds one."""
    return _lowered(_separated(text))


def fold_with_parts(text: str) -> str:
    """Also the parts of its camelCase words. They come last, so that phrases stay whole."""
    words = _separated(text)
    if _HUMP.search(words):
        humped = [word for word in words.split() if not word.islower() and _HUMP.search(word)]
        words += " " + _HUMP.sub(r" \g<0>", " ".join(humped))
    return _lowered(words)


def parts(identifier: str) -> list[str]:
    return _HUMP.sub(r" \g<0>", _separated(identifier)).lower().split()


def is_hump(text: str, position: int) -> bool:
    return _HUMP.match(text, position) is not None


def _separated(text: str) -> str:
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: run[0].translate(PLAIN), unicodedata.normalize("NFKC", text))
    for sign, pattern, words in _SPELLED_OUT:
        if sign in text:
            text = pattern.sub(words, text)
    return text.encode().translate(_SEPARATORS).decode()


def _lowered(words: str) -> str:
    words = f" {words.lower()} "
    while len(closer := words.replace("  ", " ")) < len(words):
        words = closer
    return words
