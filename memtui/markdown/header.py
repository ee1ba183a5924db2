"""A memory file's header, read as a person would and edited line by line.

Agents write headers that only look like YAML: `#` and `: ` appear unquoted, and `no` or `1.10` are words.
So the layout is read from the lines, and YAML is used only for a value that is quoted, folded or bracketed.
"""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

import yaml
from frontmatter.default_handlers import YAMLHandler

from memtui.errors import MemtuiError
from memtui.text import line_end, lines_of, one_line, readable, replace_lines, splice, trimmed

MAX_HEADER_LINES = 1000
MOST_STACKED = 5
LONGEST_YAML = 100_000  # characters of one value
MOST_NESTING = 500  # brackets and dashes in one value, since deep nesting would crash the parser
FREE_TEXT = ("name", "description", "title")
OPENING = re.compile(r"\ufeff?\s*?^\ufeff?---[ \t]*\r?\n", re.M)
CLOSING = re.compile(r"---(?<=^---)-*[ \t]*(?:\r?\n|\Z)", re.M)  # a search skips quickly to a literal start
KEY = re.compile(r"""([ \t]*)["']?([^\W\d][\w.-]*)["']?[ \t]*:(?!//)(.*)""")
PROSE = re.compile(r"\n[ \t\r]*\n(?![ \t\r\n#]|- |[\w.-]+:|\Z)")
KNOWN_KEY = re.compile(r"^[ \t\"']*(?:name|title|description|type|metadata)[\"']?[ \t]*:", re.M)
NAMING_KEY = re.compile(r"^[\"']?(name|description)[\"']?[ \t]*:", re.M)
INNER_FENCES = r"(?m)^---+[ \t]*\r?\n\s*?^\ufeff?---[ \t]*\r?\n"  # between two stacked headers
HEADER_LINES = re.compile(r"(?:(?:[\w.-]+:|[ \t]+\S).*(?:\n|\Z))*+")
ANCHOR = re.compile(r"(?:^[ \t]*[\w.-]+:|^[ \t]*-|[\[,])[ \t]*&([\w-]+)", re.M)
ALIAS = re.compile(r"[:\[,-][ \t]*\*([\w-]+)")
WORDS = re.compile(r"^(?:name|description|title):[ \t]*[^&*\s].*", re.M)  # where `&x` and `*x` are only text
WORD_LIST = re.compile(r"\[(?:\w[\w.-]*+(?::[\w.-]++)?(?:, (?=\w)|(?=\])))*+\]")
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class HeaderField(NamedTuple):
    """One key of a header, with the lines of its value."""

    key: str  # "metadata.type" for a nested one
    indent: str
    start: int  # line numbers within the header's own lines
    lines: list[str]  # the text after the colon, then the lines that continue it


class Parts(NamedTuple):
    """The four parts of a file, which join up to its text."""

    opening: str
    header: str
    closing: str
    body: str


class LenientHandler(YAMLHandler):
    """A header parser that never raises on bad YAML, and leaves every scalar as text."""

    def split(self, text: str) -> tuple[str, str]:
        parts = cut(text)
        return parts.header, parts.body

    def load(self, fm: str, **kwargs: object) -> dict[str, Any]:
        if fm.count("\n") > MAX_HEADER_LINES:
            raise MemtuiError("Its header is over the limit of 1,000 lines.")
        if "&" in fm and set(ANCHOR.findall(rest := WORDS.sub("", fm))) & set(ALIAS.findall(rest)):
            raise MemtuiError("Its header uses YAML aliases, which are refused.")
        fields: dict[str, Any] = {}
        for entry in _entries(fm):
            value = _value(entry)
            if isinstance(value, dict):
                fields |= {f"{entry.key}.{key}": inner for key, inner in value.items()}
            elif value:
                fields[entry.key] = value
        return fields


HANDLER = LenientHandler()


def parse(text: str) -> tuple[dict[str, Any], str]:
    """Return the fields (nested keys joined with a dot, empty ones left out) and the body."""
    header, body = HANDLER.split(text)  # frontmatter.parse would drop the indentation of the body's first line
    return HANDLER.load(header), trimmed(body)


def items(value: object) -> tuple[str, ...]:
    """Return the items of a list field, however it was written."""
    if value in (None, "null", "~"):
        return ()
    listed = value.split(",") if isinstance(value, str) else value if isinstance(value, list) else []
    return tuple(item.strip() for item in listed if isinstance(item, str) and item.strip())


def cut(text: str) -> Parts:
    """Split a file. Where a tool has put a header of its own above the real one, `header` spans both."""
    first = stack = _first_header(text)
    if not (first.header and OPENING.match(first.body)):
        return first
    named = set(NAMING_KEY.findall(first.header))
    for _ in range(MOST_STACKED):
        below = _first_header(stack.body)
        names = set(NAMING_KEY.findall(below.header))
        if not below.header or names & named:  # a text may well quote another memory's header
            break
        stack = Parts(first.opening, stack.header + stack.closing + below.opening + below.header, *below[2:])
        if names:
            return stack
    return first


def is_stacked(text: str) -> bool:
    """Return whether it has several headers, of which the agents read only the first."""
    return text.count("---") > 2 and bool(re.search(INNER_FENCES, cut(text).header))


def unstacked(text: str) -> str:
    """Return the file with its headers made one, unless they share a key."""
    opening, header, closing, body = cut(text)
    keys = [entry.key for entry in _entries(header)]
    return opening + re.sub(INNER_FENCES, "", header) + closing + body if len(set(keys)) == len(keys) else text


def _first_header(text: str) -> Parts:
    if opening := OPENING.match(text):
        start = opening.end()
        closing = CLOSING.search(text, start)
        header = text[start : closing.start()] if closing else ""
        if closing and (not header or _is_header(header)):
            return Parts(text[:start], header, closing[0], text[closing.end() :])
        # The closing fence was never written: the header is the run of lines that look like fields.
        if (fields := HEADER_LINES.match(text, start)) and KNOWN_KEY.search(fields[0]):
            return Parts(text[:start], fields[0], "", text[fields.end() :])
    return Parts("", "", "", text)


def _is_header(block: str) -> bool:
    """Return whether the block is a header, rather than prose between two rules.

    A stray unindented line is forgiven only beside a key that we know.
    """
    if KNOWN_KEY.search(block):
        return not PROSE.search("\n" + block)
    return all(KEY.match(line) or line[:1] in " \t\r#-" for line in block.split("\n")) and ":" in block


def has_field(text: str, key: str) -> bool:
    return any(entry.key == key for entry in _entries(cut(text).header))


def with_field(text: str, key: str, written: str | None) -> str:
    """Return the file with one field set to text that is ready to write, or (with None) removed."""
    opening, header, closing, body = cut(text)
    if not opening:
        if written is None:
            return text
        mark, ending = "\ufeff" if text.startswith("\ufeff") else "", line_end(text)
        opening, closing, body = f"{mark}---{ending}", f"---{ending}", ending + text.removeprefix(mark)
    passes = 1 if written else sum(entry.key == key for entry in _entries(header)) or 1  # a key may be doubled
    for _ in range(passes):
        header = _set(opening + header, key, written)
    return opening + header + closing + body


def with_body(text: str, body: str) -> str:
    """Return the file with a new body, keeping the header and the bytes of unchanged lines."""
    opening, header, closing, old = cut(text)
    head, ending = opening + header + closing, line_end(text)
    if head and not head.endswith("\n"):
        head += ending
    if head and not old:
        old = ending
    new = splice(old, body, ending)
    if not head and cut(new).opening:
        head = f"---{ending}---{ending}"  # or the body's first lines would be taken for a header
    elif head and not closing and cut(head + new).header != header:
        head += f"---{ending}"
    return head + new


def scalar(value: str) -> str:
    """Return one line that a YAML parser and a split-at-the-colon reader both read as this text."""
    bare = value.isprintable() and not value.startswith(("'", '"', "[", "{"))
    return value if bare and _yaml(value, yaml.SafeLoader) == value else quoted(value)


def sequence(items: tuple[str, ...]) -> str:
    """Return the items as a YAML list on one line."""
    written = (scalar(item) if item.replace("-", "").isalnum() else quoted_item(item) for item in items)
    return f"[{', '.join(written)}]"


def quoted_item(item: str) -> str:
    """Return a list item in quotes.

    Nothing in it looks like an anchor, or like its end to a list splitter that knows no escapes.
    """
    disguises = {'\\"': "\\u0022", "&": "\\u0026"}
    return re.sub(r"\\.|(?<!\w)&(?=[\w-])", lambda found: disguises.get(found[0], found[0]), quoted(item))


def quoted(value: str) -> str:
    """Return the value in double quotes, valid both as JSON and as YAML."""
    written = json.dumps(value, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufffe\uffff]", lambda odd: f"\\u{ord(odd[0]):04x}", written)


def _set(head: str, key: str, written: str | None) -> str:
    """Return the header with a key set or removed.

    `head` is the opening fence and the header, so that an empty header still shows the line ends in use.
    """
    opening = OPENING.match(head)
    offset = opening.end() if opening else 0
    entries = _entries(head[offset:])
    fence_lines = head.count("\n", 0, offset)
    parent, _, leaf = key.rpartition(".")
    matches = [entry for entry in entries if entry.key == key]
    family = [entry for entry in entries if entry.key == parent or entry.key.startswith(f"{parent}.")]

    def put(start: int, end: int, lines: list[str]) -> str:
        return replace_lines(head, fence_lines + start, fence_lines + end, lines)[offset:]

    if matches:
        last = matches[-1]
        line = [] if written is None else [f"{last.indent}{leaf}: {written}"]
        return put(last.start, last.start + len(last.lines), line)
    if family and isinstance(inline := _value(family[0]), dict):  # metadata: {type: x}
        values = {name: json.dumps(value, ensure_ascii=False) for name, value in inline.items()} | {leaf: written}
        lines = [f"{parent}:", *(f"  {name}: {value}" for name, value in values.items() if value is not None)]
        return put(family[0].start, family[0].start + len(family[0].lines), lines)
    if written is None:
        return head[offset:]
    if family:
        end = family[-1].start + len(family[-1].lines)
        return put(end, end, [f"{family[1].indent if family[1:] else '  '}{leaf}: {written}"])
    end = len(lines_of(head[offset:]))
    return put(end, end, [f"{parent}:", f"  {leaf}: {written}"] if parent else [f"{leaf}: {written}"])


def _entries(header: str) -> list[HeaderField]:
    entries: list[HeaderField] = []
    parents: list[HeaderField] = []  # the last entry, after those that it is nested in
    gap = 0
    for number, line in enumerate(header.split("\n")):
        line = line.rstrip("\r")
        text = line.lstrip()
        continues = text != line and entries and _holds_text(entries[-1], len(line) - len(text))
        if not text or (text[0] == "#" and not continues) or line.startswith(("---", "\ufeff---")):
            gap += 1
            continue
        if not continues and (match := KEY.match(line)):
            indent, key, rest = match.groups()
            while parents and len(parents[-1].indent) >= len(indent):
                parents.pop()
            entries.append(HeaderField(f"{parents[-1].key}.{key}" if parents else key, indent, number, [rest]))
            parents.append(entries[-1])
        elif entries:
            entries[-1].lines.extend([""] * gap + [line])
        gap = 0
    return entries


def _holds_text(entry: HeaderField, depth: int) -> bool:
    """Return whether a line that is indented this far is more of its text, rather than a nested key or a comment."""
    return depth > len(entry.indent) and bool(entry.lines[0].strip() or entry.lines[1:] or entry.key in FREE_TEXT)


def _value(entry: HeaderField) -> Any:
    first = entry.lines[0].strip()
    plain = " ".join(filter(None, map(str.strip, entry.lines))) if len(entry.lines) > 1 else first
    value = None if plain[:1].isalnum() else _structured(entry, first, plain)
    if value is not None:
        return value
    return plain if entry.key in FREE_TEXT else plain.partition(" #")[0].rstrip()


def _structured(entry: HeaderField, first: str, plain: str) -> Any:
    """Return a value that is quoted, folded or bracketed, or None for any other."""
    free_text = entry.key in FREE_TEXT
    if plain.startswith('"'):
        with suppress(ValueError):
            return readable(json.loads(plain)).strip()
    if plain.startswith(("'", '"')):
        value = _yaml(plain, LOADER)
        if isinstance(value, str) and (plain[-1] == plain[0] or not free_text):
            return readable(value).strip()
        if plain[1:] and plain[-1] == plain[0] and plain[0] not in plain[1:-1]:
            return plain[1:-1]
    elif len(entry.lines) > 1 and re.fullmatch(r"[>|][-+0-9]{0,2}", first):
        rest = [line.strip() for line in entry.lines[1:]]
        return "\n".join(rest).strip() if first[0] == "|" else one_line(" ".join(rest))
    elif not free_text and plain.startswith(("[", "{", "- ")):
        if WORD_LIST.fullmatch(plain):  # the usual list, without the cost of a YAML parser
            return plain[1:-1].split(", ") if plain[2:] else []
        return _yaml("\n".join(entry.lines), LOADER) or plain.strip("[]{} ")
    return None


def _yaml(text: str, loader: Any) -> Any:
    if len(text) > LONGEST_YAML or sum(map(text.count, ("[", "{", "- "))) > MOST_NESTING:
        return None
    try:
        return yaml.load(text, loader)
    except (yaml.YAMLError, ValueError, RecursionError):
        return None
