"""A memory that is a whole file: its name, its fields and the edits to its text."""

import os
import re
import unicodedata
from typing import TYPE_CHECKING, Any

from memtui.errors import UsageError
from memtui.markdown.links import loose
from memtui.memory import Fields, Memory
from memtui.text import is_marked, line_end, one_line, readable, splice

if TYPE_CHECKING:
    from memtui.stores.markdown_folder.store import MarkdownFolderStore

LONGEST_NAME = 150  # bytes
# Windows refuses the first ones, and the others end a [[link]].
UNFIT = re.compile(r'[\\/:*?"<>|\[\]#^]')
DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)")


def file_name(name: str, separator: str) -> str:
    """Return a name, without a suffix, as every system and a link can hold it. Without spaces, it is one word."""
    letters = "".join(letter if letter.isprintable() else " " for letter in name.removesuffix(".md"))
    if separator != " ":
        letters = "".join(c if c in "_-" or unicodedata.category(c)[0] in "LMN" else " " for c in letters)
    fit = separator.join(UNFIT.sub(" ", letters).split())
    fit = fit.encode()[:LONGEST_NAME].decode(errors="ignore").strip(". ")
    if not fit or DEVICE.match(fit):
        raise UsageError(f"No file can be named after {name!r}. Choose another name.")
    return fit


def renamed_path(memory: Memory, name: str, separator: str) -> str:
    """Return the file's path under a new name. One that was not named after the name in its header stays."""
    folder, old = os.path.split(memory.path)
    stem, suffix = os.path.splitext(old)
    if loose(stem) not in (loose(memory.name or ""), loose(UNFIT.sub(" ", memory.name or "").strip(". "))):
        return memory.path
    return os.path.join(folder, file_name(name.removesuffix(suffix), separator) + suffix)


def fields_of(store: "MarkdownFolderStore", path: str, text: str) -> dict[str, Any]:
    """Return the `Memory` fields of a file with this readable text."""
    stem = os.path.splitext(os.path.basename(path))[0]
    if not (store.reads_headers and text.startswith("---")):
        return {"title": stem, "name": stem}
    from memtui.markdown import header

    fields, body = header.parse(text)
    texts = {key: value for key, value in fields.items() if isinstance(value, str)}
    name = texts.get("title") or texts.get("name") or stem
    return {
        "title": name,
        "name": name,
        "description": texts.get("description"),
        "type": texts.get("type"),
        "tags": header.items(fields.get("tags")),
        "sensitive": _says_sensitive(fields),
        "body": body,
    }


def is_marked_sensitive(text: str) -> bool:
    """Return whether a file's header says `sensitive`."""
    if "sensitive" not in text:
        return False
    from memtui.markdown import header

    return _says_sensitive(header.parse(readable(text))[0])


def new_text(store: "MarkdownFolderStore", fields: Fields) -> str:
    """Return the text of a new file. A description that no header takes becomes its first paragraph."""
    in_header = {field: getattr(fields, field) or None for field in store.header_fields}
    body = fields.body if "description" in in_header else with_description(fields)
    return edited_text(store, "", Fields(**in_header, body=body or ""))


def with_description(fields: Fields) -> str:
    """Return the body, after the description unless that says nothing more."""
    description, body = one_line(fields.description or ""), fields.body or ""
    is_known = description in one_line(body) or (body and description == fields.name)
    return body if is_known else f"{description}\n\n{body}".rstrip()


def edited_text(store: "MarkdownFolderStore", text: str, fields: Fields) -> str:
    """Return a file's stored text with these fields changed. A name is written only where a header has or takes one."""
    if not store.reads_headers:
        return text if fields.body is None else splice(text, fields.body, line_end(text))
    from memtui.markdown import header

    key = next((key for key in ("title", "name") if header.has_field(text, key)), None)
    if fields.name and (key or "name" in store.header_fields):
        text = header.with_field(text, key or "title", header.scalar(fields.name))
    for field, value in (("description", fields.description), ("type", fields.type)):
        if value is not None:
            text = header.with_field(text, field, header.scalar(value) if value else None)
    if fields.tags is not None:
        text = header.with_field(text, "tags", header.sequence(fields.tags) if fields.tags else None)
    return text if fields.body is None else header.with_body(text, fields.body)


def _says_sensitive(fields: dict[str, Any]) -> bool:
    return any(is_marked(fields.get(key)) for key in ("sensitive", "metadata.sensitive"))
