"""How one memory points at another: [[wiki links]], Markdown links, and file names in backticks."""

import os
import re
import unicodedata
from collections.abc import Iterable
from enum import IntEnum, auto
from functools import cache, lru_cache
from typing import NamedTuple

from memtui.memory import TYPES, Memory, MemoryKind, Status, Word

FENCE = r"^[ \t]*(?P<fence>```++|~~~++)[^`\n]*\n(?:(?![ \t]*(?P=fence)).*\n)*+[ \t]*(?P=fence)[`~]*[ \t\r]*$"
COMMENT = r"<!--(?:(?!<!--)(?s:.))*?-->"
DESTINATION = r"""\([ ]*+(?:<(?P<angled>[^<>\n]*+)>|(?P<bare>(?:[^()"\n]|\([^()\n]*+\))*+))(?:[ ]*"[^"\n]*")?\)"""
REFERENCE = rf"""{FENCE}|{COMMENT}
    |\[(?P<title>(?:\\.|[^\[\]\\\n]|\[[^\[\]\n]*+\])*+
        # Tools write a name into its index line unescaped, even one with a lone bracket.
        |(?<=^-[ ]\[)[^\[\]\n]++[\[\]](?!\()[^\[\]\n]*+(?=\]\([\w-]*\.md\)[ ]—))\]{DESTINATION}
    |\[\[(?P<wiki>[^\s\[\]|\#][^\[\]|\#\n]*+)[^\[\]\n]*+\]\]
    |`(?P<code>[^`\n]++)`"""
BARE_NAME = r"|(?<![\w./\\~$-])(?!//)(?P<plain>[\w./~\u0300-\u036f-]+\.md)(?!(?a:[\w-]|\.\w))"
SCHEME = re.compile(r"[A-Za-z][\w+.-]*:")


class ReferenceKind(Word):
    """How a reference is written."""

    WIKI = "wiki"
    MARKDOWN = "markdown"
    CODE = "code"  # a file name, bare or in backticks
    NAME = "name"  # such a file name that starts an item of an index


class Spelling(IntEnum):
    """The ways to name a memory, the most exact first."""

    ID_OR_PATH = auto()
    NAME = auto()
    STEM = auto()
    LOOSE = auto()


KINDS = {"wiki": ReferenceKind.WIKI, "code": ReferenceKind.CODE, "plain": ReferenceKind.CODE}  # by a pattern's group


class Reference(NamedTuple):
    """One link in a text."""

    kind: str  # a `ReferenceKind`
    target: str
    title: str
    span: tuple[int, int]  # of the whole link
    target_span: tuple[int, int]


def references(text: str, *, bare: bool = False) -> list[Reference]:
    """Return the links to other memories, leaving out those in code fences and comments, and web addresses.

    With `bare`, file names in plain text count too.
    """
    found = []
    if "[[" not in text and ".md" not in text:
        return []
    for match in _pattern(bare).finditer(text):
        group = match.lastgroup  # a link's target closes after its title
        if group is None or group == "fence" or not match[group]:
            continue
        kind = KINDS.get(group, ReferenceKind.MARKDOWN)
        written = match[group].partition("#")[0].rstrip()
        if kind == ReferenceKind.WIKI or (written.endswith(".md") and not SCHEME.match(written)):
            target = _unquoted(written.replace("\\", "/")) if kind == ReferenceKind.MARKDOWN else written
            start = match.start(group)
            found.append(Reference(kind, target, match["title"] or target, match.span(), (start, start + len(written))))
    return found


@cache
def _pattern(bare: bool) -> re.Pattern[str]:
    return re.compile(REFERENCE + BARE_NAME if bare else REFERENCE, re.M | re.X)


def without_targets(text: str) -> str:
    """Return the text without its links' targets, which change when another file moves."""
    for link in reversed(references(text)):
        text = text[: link.target_span[0]] + text[link.target_span[1] :]
    return text


@lru_cache(maxsize=4096)
def path_of(reference: Reference, source: str) -> str:
    """Return the file that a Markdown or backticked reference in `source` names."""
    return os.path.normpath(os.path.join(os.path.dirname(source), reference.target))


def read_path(written: str, source: str) -> str:
    """Return the path that a Markdown link in `source` spells like this."""
    return os.path.normpath(os.path.join(os.path.dirname(source), _unquoted(written.replace("\\", "/"))))


def written_path(path: str, source: str) -> str:
    """Return how a Markdown link in `source` spells the path."""
    return escaped_path(os.path.relpath(path, os.path.dirname(source)))


def escaped_path(path: str) -> str:
    """Return a path with forward slashes, and with escapes for what would end a Markdown link."""
    from urllib.parse import quote

    return re.sub(r"""[\s()<>#%":\\]""", lambda odd: quote(odd[0]), path.replace(os.sep, "/"))


def stem(path: str) -> str:
    """Return a file's name without its folder and without `.md`."""
    return os.path.basename(path).removesuffix(".md")


def folded(text: str) -> str:
    """Return text without the differences that file systems overlook: case and Unicode form."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text).casefold()


def loose(name: str) -> str:
    """Return a name without what people vary: case, separators, the suffix and a type prefix."""
    words = re.split(r"[\s_-]+", folded(name).removesuffix(".md").strip())
    return "-".join(words[1:] if words[0] in TYPES and words[1:] else words)


class Resolver:
    """Finds what a reference means among one project's memories, trying the most exact spelling first."""

    def __init__(self, memories: Iterable[Memory]) -> None:
        self._spellings: dict[tuple[Spelling, str], list[Memory]] = {}
        for memory in memories:
            spellings = [
                (Spelling.ID_OR_PATH, memory.id),
                (Spelling.NAME, memory.name or ""),
                (Spelling.LOOSE, loose(memory.name or "")),
            ]
            if not memory.key:
                relative = memory.path.removeprefix(os.path.join(memory.root, "")).replace(os.sep, "/")
                spellings += [
                    (Spelling.ID_OR_PATH, memory.path),
                    (Spelling.STEM, relative.removesuffix(".md")),
                    (Spelling.STEM, stem(memory.path)),
                ]
                spellings += [(Spelling.LOOSE, loose(stem(memory.path)))]
                if memory.status == Status.ARCHIVED:  # also by the path that it had, which follows the dated folder
                    spellings += [(Spelling.LOOSE, loose(re.split(r"/\d{4}-\d\d-\d\d(?:-\d+)?/", relative)[-1]))]
            for spelling in set(spellings):
                self._spellings.setdefault(spelling, []).append(memory)

    def named(self, name: str, source: str) -> Memory | None:
        """Return the memory that has this name, or None.

        Of several, it is the one whose file lies nearest to `source`.
        """
        for spelling in zip(Spelling, (name, name, name.removesuffix(".md"), loose(name)), strict=True):
            if spelling[1] and (fits := self._spellings.get(spelling)):
                return min(fits, key=lambda fit: (fit.kind == MemoryKind.CONFLICT, _distance(fit, source), fit.path))
        return None

    def resolve(self, reference: Reference, source: str) -> Memory | None:
        """Return the memory that a reference in `source` means, or None."""
        if reference.kind == ReferenceKind.WIKI:
            return self.named(reference.target, source)
        return next(iter(self._spellings.get((Spelling.ID_OR_PATH, path_of(reference, source)), ())), None)


def _distance(memory: Memory, source: str) -> tuple[bool, bool]:
    return not source.startswith(memory.root), os.path.dirname(memory.path) != os.path.dirname(source)


def _unquoted(written: str) -> str:
    if "%" not in written:
        return written
    from urllib.parse import unquote  # every command imports this module

    return unquote(written)
