"""One Claude Code memory file: reading it, writing a new one, and changing only its edited lines."""

import re
import time
from typing import Any

from memtui.markdown import header
from memtui.memory import Fields, Link, Predicate, iso, parse_time
from memtui.stores.folder import is_reserved
from memtui.text import is_marked, line_end, readable

CLOSED_IN_TIME = re.compile(r"\s*+.*\n(?:.*\n){0,28}?---")
HEADER_LINKS = {
    "superseded_by": Predicate.SUPERSEDED_BY,
    "supersedes": Predicate.SUPERSEDES,
    "relates_to": Predicate.ABOUT,
}
UNDERSTOOD = {"name", "description", "type", "tags", "pinned", "sensitive", *HEADER_LINKS}
UNDERSTOOD |= {"modified", "origin", "originSessionId", "updatedBy", "node_type"}


def read(text: str, mtime: float) -> dict[str, Any]:
    """Return the file's part of a `Memory`."""
    fields, body = header.parse(text)
    # Claude Code moves keys under `metadata` whenever it rewrites a file, so the nested one is the newer.
    for key in [key for key in fields if key.startswith("metadata.")]:
        fields[key.removeprefix("metadata.")] = fields.pop(key)
    words = {key: value for key, value in fields.items() if isinstance(value, str)}
    name, modified = words.get("name"), parse_time(words.get("modified"))
    heading = None if name else re.search(r"^#+ +(\S.*)", body[:2000], re.M)
    return {
        "title": name or (heading and heading[1]),
        "name": name,
        "description": words.get("description"),
        "type": words.get("type"),
        "tags": header.items(fields.get("tags")),
        "pinned": words.get("pinned", "").lower() == "true",
        "sensitive": is_marked(words.get("sensitive")),
        "modified": modified or mtime,
        "dated": modified is not None,
        "origin": _origin(words),
        "session": words.get("originSessionId", "")[:8] or None,
        "links": tuple(
            Link(kind, to) for key, kind in HEADER_LINKS.items() if key in fields for to in header.items(fields[key])
        ),
        "details": tuple(
            (key, value if isinstance(value, str) else ", ".join(map(str, value)))
            for key, value in fields.items()
            if key not in UNDERSTOOD
        ),
        "problem": _problem(text, bool(fields)),
        "body": body,
    }


def new(fields: Fields) -> str:
    """Return the text of a new memory file."""
    text = rewrite("---\n---\n", fields._replace(pinned=fields.pinned or None))
    return header.with_field(text, "metadata.modified", iso(time.time()))


def rewrite(text: str, fields: Fields) -> str:
    """Return a file's stored text with these fields changed."""
    before, _ = header.parse(readable(text))
    for key, value in (("name", fields.name), ("description", fields.description)):
        if value is not None:
            text = _with_metadata(text, key, header.scalar(value) if value else None, nest=False)
    if fields.type is not None:
        text = _with_metadata(text, "type", header.scalar(fields.type) if fields.type else None)
    if fields.tags is not None:
        text = _with_metadata(text, "tags", header.sequence(fields.tags) if fields.tags else None)
    if fields.pinned is not None:
        text = _with_metadata(text, "pinned", "true" if fields.pinned else None)
    if fields.body is not None:
        text = header.with_body(text, fields.body)
    if fields._replace(pinned=None).given() and before.keys() & {"modified", "metadata.modified"}:
        text = _with_metadata(text, "modified", iso(time.time()))
    if "opencode" in (before.get("metadata.origin"), before.get("metadata.updatedBy")):
        # The plugin deletes a file that looks purely its own without keeping a copy.
        text = header.with_field(text, "metadata.updatedBy", "memtui")
    return text


def file_name(name: str) -> str:
    """Return the name of the file for a memory of this name."""
    slug = re.sub(r"\W+", "-", name.lower()).encode()[:100].decode(errors="ignore").strip("-")
    return f"{slug}-note.md".lstrip("-") if is_reserved(f"{slug}.md") else f"{slug}.md"


def cut_at_a_hash(text: str) -> list[str]:
    """Return the free-text keys whose value YAML ends at a ` #`.

    One that also holds `: ` is no YAML, and is left whole.
    """
    found = re.findall(r"""(?m)^(name|description):[ \t]+([^\s"'`>|#@*&\[{].*?)[ \t]#""", header.cut(text).header)
    return [key for key, kept in found if ": " not in kept]


def mended(text: str) -> str:
    """Return the text with one closed header, and with quotes around the values that a ` #` would cut."""
    text = header.unstacked(text)
    fields, _ = header.parse(readable(text))
    for key in cut_at_a_hash(text):
        text = header.with_field(text, key, header.quoted(fields[key]))
    opening, lines, closing, body = header.cut(text)
    return f"{opening}{lines}---{line_end(text)}{body}" if lines.endswith("\n") and not closing else text


def _problem(text: str, has_header: bool) -> str | None:
    if "\ufffd" in text:
        return "Some of its bytes are not UTF-8. Edits leave them as they are."
    if has_header and header.is_stacked(text):
        return "It has two headers, and Claude Code reads only the first."
    if has_header and not CLOSED_IN_TIME.match(text):
        return "Its header does not end within 30 lines, so recall takes it for a file without one."
    return None


def _with_metadata(text: str, key: str, written: str | None, *, nest: bool = True) -> str:
    """Set a key wherever the file already keeps it, else under `metadata` or at the top."""
    nested = f"metadata.{key}"
    fields, _ = header.parse(readable(text))
    places = [place for place in (key, nested) if place in fields or header.has_field(text, place)]
    for place in places or [nested if nest else key]:
        text = header.with_field(text, place, written)
    return text


def _origin(words: dict[str, str]) -> str | None:
    made = ["OpenCode"] if words.get("origin") == "opencode" else []
    if session := words.get("originSessionId"):
        made.append(f"Claude Code session {session[:8]}")
    if editor := words.get("updatedBy"):
        made.append(f"edited by {editor}")
    return ", ".join(made) or None
