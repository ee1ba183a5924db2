"""One localmemory file. Its header only looks like YAML: each line is `key: the rest`, and nothing is quoted."""

import os
import re
import time
from contextlib import suppress
from typing import Any

from memtui.errors import UsageError
from memtui.markdown import header, index
from memtui.memory import Fields, Memory, iso
from memtui.stores.folder import is_reserved
from memtui.text import one_line, readable, trimmed, utf16_length

LINE = re.compile(r"^(\w+):(.*)", re.M | re.A)
SPACES = "\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"  # JavaScript's \s
LONGEST_FILE_NAME = 255
LONGEST_DESCRIPTION = 120  # UTF-16 units, of one that is made from the body
LONGEST_HOOK = 150  # UTF-16 units, as the plugin cuts it


def read(path: str, text: str) -> dict[str, Any]:
    """Return the file's part of a `Memory`. A header that the plugin misreads is shown as its author meant it."""
    opening, lines, closing, body = header.cut(text)
    values: dict[str, Any] = {key: value.strip() for key, value in LINE.findall(lines)}
    problem = None
    if not (opening.startswith("---") and closing and values.get("name") and values.get("type")):
        problem = "The plugin cannot read its header, which needs a name and a type on unindented lines."
    elif header.is_stacked(text):
        problem = "It has two headers, and the plugin reads only the first."
    elif re.search(r"^(?:tags|description|name):.*\n[ \t-]+\S", lines, re.M):
        problem = "The plugin reads only the first line of each header field."
    if problem:
        values = {key.removeprefix("metadata."): value for key, value in header.parse(text)[0].items()}
    elif file_name(values["name"]) != os.path.basename(path):
        problem = f"The plugin looks for it in {file_name(values['name'])}, so it cannot update or forget it."
    words = {key: value for key, value in values.items() if value and isinstance(value, str)}
    tags = words["tags"].removeprefix("[").removesuffix("]").split(",") if "tags" in words else values.get("tags")
    return {
        "title": words.get("name"),
        "name": words.get("name"),
        "description": words.get("description"),
        "type": words.get("type"),
        "tags": tuple(filter(None, (tag.strip("'\"") for tag in header.items(tags)))),
        "origin": f"created on {words['created'][:10]}" if "created" in words else None,
        "problem": problem,
        "body": trimmed(body),
    }


def new(fields: Fields, created: float) -> str:
    """Return the text of a new memory file."""
    body = fields.body or ""
    values = _written(
        fields._replace(
            description=fields.description or shortened(one_line(body.partition("\n")[0]), LONGEST_DESCRIPTION),
            type=fields.type or "project",
            tags=fields.tags or (),
        )
    )
    tags = values.pop("tags")
    values |= {"created": iso(created), "updated": iso(time.time()), "tags": tags}
    lines = "".join(f"{key}: {value}\n" for key, value in values.items())
    return f"---\n{lines}---\n\n{body}\n"


def rewrite(text: str, fields: Fields) -> str:
    """Return a file's stored text with these fields changed."""
    text = text.removeprefix("\ufeff")  # it hides the header from the plugin
    for key, value in _written(fields).items():
        text = header.with_field(text, key, value)
    if fields.body is not None:
        text = header.with_body(text, fields.body)
    return header.with_field(text, "updated", iso(time.time())) if header.cut(text).header else text


def mended(text: str, memory: Memory) -> str:
    """Return the text with each field on one unindented line.

    Nothing is made up, so a header with no name or type stays so.
    """
    text = header.unstacked(text.removeprefix("\ufeff"))
    if memory.name and memory.type and read(memory.path, readable(text))["problem"]:
        description = memory.description and one_line(memory.description)
        with suppress(UsageError):
            for key, value in _written(Fields(memory.name, description, memory.type, memory.tags or None)).items():
                text = header.with_field(text, key, value)
    return text


def pointer(name: str, path: str, description: str) -> str:
    """Return the index line that the plugin would write."""
    hook = (
        description if utf16_length(description) <= LONGEST_HOOK else shortened(description, LONGEST_HOOK - 3) + "..."
    )
    return index.pointer(name, path, hook, path)


def file_name(name: str) -> str:
    """Return the name of a memory's file. The plugin finds a memory only through this rule."""
    kept = re.sub(f"[^a-z0-9_{SPACES}-]", "", name.lower())
    return re.sub(f"[_{SPACES}]+", "_", kept).strip("_") + ".md"


def usable_file_name(name: str) -> str:
    """Return the name of a memory's file, or raise UsageError if no file can have it."""
    found = file_name(name)
    if found == ".md":
        raise UsageError("localmemory names the file after the ASCII letters and digits of the name. Add some.")
    if is_reserved(found):
        owner = "the index" if found == "memory.md" else "a device on Windows"
        raise UsageError(f"In localmemory, the name '{name}' would take the place of {owner}. Pick another.")
    if len(found) > LONGEST_FILE_NAME:
        raise UsageError(f"localmemory names the file after the name, so its limit is {LONGEST_FILE_NAME - 3} letters.")
    return found


def shortened(text: str, units: int) -> str:
    """Return the first UTF-16 units of a text, which is how the plugin counts."""
    return text.encode("utf-16-le", "replace")[: 2 * units].decode("utf-16-le", "ignore")


def _written(fields: Fields) -> dict[str, str]:
    """Return the header values, refusing those that the plugin would read back as something else."""
    values = {key: value for key, value in fields.given().items() if key in ("name", "description", "type")}
    for key, value in values.items():
        if value.startswith("[") and value.endswith("]"):
            raise UsageError(f"localmemory would take a {key} in square brackets for a list. Reword it.")
    if fields.type == "":
        raise UsageError("A memory in localmemory needs a type.")
    if fields.tags is not None:
        if odd := [tag for tag in fields.tags if "," in tag or tag != tag.strip("'\"")]:
            raise UsageError(f"A tag in localmemory cannot hold a comma, or start or end with a quote: {odd[0]}")
        values["tags"] = f"[{', '.join(fields.tags)}]"
    for key, value in values.items():
        if re.search("[\n\r\u2028\u2029]", value):
            raise UsageError(f"localmemory keeps the {key} on one line, so it cannot hold a line break.")
    return values
