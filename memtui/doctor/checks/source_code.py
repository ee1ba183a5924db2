"""What counts as source code, as a symbol, and as a line that defines one."""

import re
import string
from itertools import filterfalse

from memtui.text import decode

SUFFIXES = (
    ".py .pyi .js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .astro .go .rs .java .kt .kts .scala .groovy .swift "
    ".dart .c .h .cc .cpp .cxx .hpp .m .mm .cs .fs .rb .php .pl .pm .lua .ex .exs .jl .zig .gd .sol .sh .bash .zsh "
    ".ps1 .sql .proto .graphql"
)
SOURCE = tuple(SUFFIXES.split())
PROSE = (".md", ".mdx", ".mdc", ".markdown", ".rst", ".adoc", ".txt", ".patch", ".diff")  # keeps dead names alive
ASSETS = (".svg", ".ico", ".ttf", ".otf", ".woff", ".woff2", ".mp3", ".mp4", ".wav", ".map")
FOREIGN = ("node_modules", "vendor", "third_party", "site-packages", "dist")  # folders of others' or generated code

# Two words or more, as in snake_case, camelCase or PascalCase. A single word may be plain English.
SYMBOL = re.compile(rb"(?=\D)(?=\w{6,80}\Z)\w*?(?:[A-Za-z\d]_[A-Za-z\d]|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2})")
NAME_START = re.compile(r"(?<![\w/-])(?<!\[\[)", re.A)
NAME_END = re.compile(rf"(?![\w/-]|(?:{'|'.join(map(re.escape, (*SOURCE, '.md')))})\b)", re.A)
SOURCE_END = re.compile(rf"\.(?:{'|'.join(suffix[1:] for suffix in SOURCE)})(?= )".encode())
MODIFIER = (
    rb"(?:export|default|declare|pub(?:\([\w ]{1,20}\))?|public|private|protected|internal|static|final|abstract|open"
    rb"|sealed|data|enum|value|inline|async|suspend|unsafe|const|readonly|partial|local)[ ]"
)
DEFINITION = re.compile(
    rb"""
      [ \t]*+ (?:%(modifier)b)* (?:defp?|defmodule|class|function\*?|fn|fun|func|sub|struct|enum|trait|interface
        |protocol|record|object|type|typealias|module|message|\#define)
        [ ] (?:\([^)]*\)[ ])? (?:<[^>]*>[ ])? (?:\w++\.)* (\w++) [ ]? (?:[^\w\s,]|$|extends|implements|struct|do|\d|int)
    | (?: [ \t]*+ (?:%(modifier)b)+ )? (?:const|let|var|val|static) [ ] (\w++) [ ]?[:=]  # not a local variable
    | [ \t]++ (?:const[ ]|val[ ])? ([A-Z][A-Z\d_]++) (?::[^=]+)? [ ]=[ ]  # a constant, wherever it is
    | (\w++) (?: (?::[^=]+)? [ ]=[ ] | [ ]?\(\)[ ]?\{ )  # a module's variable, or a shell function
    | [ \t]*+ (?:public|private|protected|internal|static) [ ] [^=(]*? \b(\w++) \(  # a method after its type
    | (?!(?:await|return|new|throw|raise|assert|with|if|for|while)\b)
        (?:[\w:]++[ *&]++)++ (\w++) \( [^;]*+ $  # a C function
    """
    % {b"modifier": MODIFIER},
    re.X,
)
LONGEST_LINE = 300  # a longer one is generated
WORD_BYTES = (string.ascii_letters + string.digits + "_").encode()
SPACED = bytes(byte if byte in WORD_BYTES else 32 for byte in range(256))
SPACED_PATHS = bytes(byte if byte in WORD_BYTES + b"./\\-*~$@>}" else 32 for byte in range(256))


def words(data: bytes) -> list[bytes]:
    """Return its runs of ASCII letters, digits and underscores. This is many times as quick as a pattern."""
    return data.translate(SPACED).split()


def symbols_in(data: bytes) -> set[str]:
    """Return the words of this text that are written like symbols."""
    found = words(data)
    # Plain words are sifted out first, which is far quicker than trying the pattern on each.
    joined = filterfalse(bytes.isalnum, found)
    humped = filterfalse(bytes.istitle, filterfalse(bytes.islower, found))
    return set(map(bytes.decode, filter(SYMBOL.match, {*joined, *humped})))


def place_of(name: str, text: str) -> int | None:
    """Return where the name first stands whole, as no part of a longer name, a path or a link."""
    start = text.find(name)
    while start >= 0:
        if NAME_START.match(text, start) and NAME_END.match(text, start + len(name)):
            return start
        start = text.find(name, start + len(name))
    return None


def source_files(data: bytes) -> set[str]:
    """Return the words of this text that end like the name of a source file, each with the folders before it."""
    spaced = (data + b" ").translate(SPACED_PATHS).replace(b". ", b" ")
    found = (spaced[spaced.rfind(b" ", 0, end.start()) + 1 : end.end()] for end in SOURCE_END.finditer(spaced))
    return set(map(bytes.decode, found))


def defined(line: bytes) -> str | None:
    """Return the symbol that this line of code defines."""
    match = DEFINITION.match(line.rstrip()) if len(line) <= LONGEST_LINE else None
    name = match[match.lastindex or 0] if match else b""
    return decode(name) if SYMBOL.match(name) else None
