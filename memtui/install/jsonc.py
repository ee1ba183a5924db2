"""Other programs' JSON settings, which may hold comments. An edit changes only the text of one member."""

import json
import re
from functools import lru_cache
from typing import Any, NamedTuple

from memtui.text import line_end

Path = tuple[str | int, ...]
STRING = r'"(?:[^"\\]|\\.)*+"'
COMMENT = r"//[^\r\n]*|/\*(?s:.*?)\*/|\ufeff"
TOKEN = re.compile(r"[^\s,:]")
TRAILING_COMMA = re.compile(rf"({STRING})|,(?=\s*[}}\]])")


class Member(NamedTuple):
    """The offsets of one member of an object, or of one item of a list."""

    start: int  # of its key, if it has one
    value: int
    end: int


class Node(NamedTuple):
    """The offsets of an object or a list, and its members by key or index."""

    value: int
    end: int
    members: dict[str | int, Member]


@lru_cache(4)
def loads(text: str) -> Any:
    """Return the parsed text, or raise ValueError. The result is shared, so do not change it."""
    return json.loads(_strict(text))


def with_value(text: str, path: Path, value: Any) -> str:
    """Return the text with a member set in a container that exists.

    A new key, or an index past the end, is added last.
    """
    plain, parent = _blanked(text), _node(text, path[:-1])
    unit = (re.findall(r"\n([ \t]+)\S", plain) or ["  "])[0]
    last = max(parent.members.values(), default=None)
    own_lines = "\n" in plain[parent.value : last.start] if last else "\n" in plain or not path[:-1]
    indent = _indent(plain, last.start) if last else _indent(plain, parent.value) + unit
    gap = line_end(text) + indent if own_lines else " "
    written = json.dumps(value, indent=unit if own_lines else None, ensure_ascii=False).replace("\n", gap)
    if old := parent.members.get(path[-1]):
        return text[: old.value] + written + text[old.end :]
    if isinstance(path[-1], str):
        written = f"{json.dumps(path[-1])}: {written}"
    # After any comment that follows the last member, and before the blanks that precede the bracket.
    end = len(text[: parent.end - 1].rstrip())
    if plain[end - 1] == " " and not own_lines:
        gap = line_end(text) + indent  # a comment may run to the end of its line
    if last is None:
        closing = line_end(text) + _indent(plain, parent.value) if own_lines and end == parent.end - 1 else ""
        return text[:end] + gap + written + closing + text[end:]
    if "," in plain[last.end : end]:
        return f"{text[:end]}{gap}{written},{text[end:]}"
    return f"{text[: last.end]},{text[last.end : end]}{gap}{written}{text[end:]}"


def without(text: str, path: Path) -> str:
    """Return the text without one member and its comma."""
    plain, parent = _blanked(text), _node(text, path[:-1])
    node = parent.members[path[-1]]
    start = len(text[: node.start].rstrip())
    if comma := re.compile(r"\s*,").match(plain, node.end):
        head, tail = text[:start], text[node.end : comma.end() - 1] + text[comma.end() :]
    else:
        before = len(plain[: node.start].rstrip()) - 1
        head, tail = text[:before] + text[before + (plain[before] == ",") : start], text[node.end :]
    if head == text[: parent.value + 1] and len(parent.members) == 1 and tail.lstrip()[0] in "}]":
        return head + tail.lstrip()
    after_comment = plain[start - 1] == " " and not re.match(r"[ \t]*\r?\n", tail)
    return head + (line_end(text) if after_comment else "") + tail


def span(text: str, path: Path) -> slice | None:
    """Return where a member's value is written, or None if its container lacks it."""
    node = _node(text, path[:-1]).members.get(path[-1])
    return slice(node.value, node.end) if node else None


@lru_cache(4)
def _blanked(text: str) -> str:
    """Return the text with spaces in place of comments, so that positions hold."""
    return re.sub(rf"({STRING})|{COMMENT}", lambda found: found[1] or " " * len(found[0]), text)


def _indent(plain: str, position: int) -> str:
    line = plain[plain.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())] if "\n" in plain[:position] else ""


@lru_cache(4)
def _strict(text: str) -> str:
    """Return the text as plain JSON, with everything at the same position."""
    return TRAILING_COMMA.sub(lambda found: found[1] or " ", _blanked(text))


def _node(text: str, path: Path) -> Node:
    """Return the container at a path, with its members."""
    plain, decode = _strict(text), json.JSONDecoder().raw_decode
    start = _next(plain, 0)
    while True:
        members: dict[str | int, Member] = {}
        position = start + 1
        while plain[position := _next(plain, position)] not in "}]":
            key, key_end = decode(plain, position) if plain[start] == "{" else (len(members), position)
            value = _next(plain, key_end)
            members[key] = member = Member(position, value, decode(plain, value)[1])
            position = member.end
        if not path:
            return Node(start, position + 1, members)
        start, path = members[path[0]].value, path[1:]


def _next(plain: str, position: int) -> int:
    found = TOKEN.search(plain, position)
    return found.start() if found else len(plain)
