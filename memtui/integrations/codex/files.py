"""The files in Codex's memory folder: how each splits into memories, and which project each is about."""

import os
import re
from collections.abc import Iterator
from typing import Any

from memtui.integrations.codex.project_paths import home_in, lasting_home
from memtui.memory import MemoryKind, Scope, parse_time
from memtui.stores.sections import Section, Start, cut, headings, whole

BLOCKS, SUMMARY, RAW = "MEMORY.md", "memory_summary.md", "raw_memories.md"
NOTES, ROLLOUTS = "extensions/ad_hoc/notes/", "rollout_summaries/"
PAIRED = "The user changed Codex's memory by hand."  # how the notes that go with our edits begin
GENERATED = "Codex writes this file anew from its database, so a change would be lost. Add a note to correct it."
FOREIGN = "Codex manages this file. Add a note to have it changed."

TASK_GROUP = re.compile(r"# Task Group\b:?")
SUMMARY_PART = re.compile(r"## (?:User Profile|User preferences|General Tips|What's in Memory)")
THREAD = re.compile(r"## Thread `")
FIELD_LINES = r"(?:[a-z_]+: .*\n)+"
PROJECT_LINE = r"(?:cwd|project): .*\n"
FOLDER = re.compile(r"""[`"']?((?:~?/|[A-Za-z]:[\\/]|\\\\).*?)(?:[`";]|,\s|\s(?:and|or)\s|\s\(|'?\s*$)""", re.M)


def split(name: str, text: str) -> list[Section]:
    """Return a file's sections. `name` is the file's path within the folder, with forward slashes."""
    if name == BLOCKS:
        return cut(text, _blocks)
    if name == SUMMARY:
        return cut(text, _summary_parts, r"v\d+[ \t\r]*(?:\n|\Z)")
    if name == RAW:
        return cut(text, _threads, r"(?s).*")
    return whole(text, FIELD_LINES if name.startswith(ROLLOUTS) else PROJECT_LINE if name.startswith(NOTES) else "")


def _blocks(text: str) -> Iterator[Start]:
    found = [heading for heading in headings(text, TASK_GROUP) if heading["level"] == "#"]
    for heading, end in zip(found, [*(later.start() for later in found[1:]), len(text)], strict=False):
        folder = _folder(_block_wording(text[heading.end() : end]))  # ids rest on it, so the disk has no say
        yield Start(heading.start(), heading.end(), f"{heading['title'].strip()}\n{folder}")


def _summary_parts(text: str) -> Iterator[Start]:
    for heading in headings(text, SUMMARY_PART):
        if len(heading["level"]) <= 3 or _folder(heading["title"]):
            yield Start(heading.start(), heading.end(), heading[0].strip())


def _threads(text: str) -> Iterator[Start]:
    for thread in re.finditer(rf"^({THREAD.pattern}.*\n)(?:{FIELD_LINES})?", text, re.M):
        yield Start(thread.start(), thread.end(), thread[1].strip())


def describe(name: str, section: Section, mtime: float) -> dict[str, Any]:
    """Return the `Memory` fields of a section in the file of this name."""
    heading = section.head.partition("\n")[0].lstrip("#").strip()
    first_line = section.body.lstrip().partition("\n")[0].lstrip("#- ")
    header = dict(re.findall(r"^([a-z_]+): (.*)", section.head, re.M))
    fields: dict[str, Any] = {"title": first_line, "modified": mtime}
    home, written = header.get("cwd") or header.get("project"), None
    if name == BLOCKS:
        home = home_in(_block_wording(section.body))
        scope = re.search(r"^scope:(.*)", section.body, re.M)
        title = TASK_GROUP.sub("", section.head).lstrip("#").strip()
        fields |= {"title": title or first_line, "description": scope and scope[1].strip()}
        fields |= {"origin": "consolidated by Codex"}
    elif name == SUMMARY:
        home = _folder(heading) and home_in(heading)
        title = f"Summary: {heading if section.head.startswith('#') else first_line}"
        fields |= {"title": title, "kind": MemoryKind.DIGEST, "origin": "given to every new Codex session"}
    elif name.startswith(NOTES):
        fields |= {"origin": "a note for Codex's next consolidation"}
        if section.body.startswith("# ") and f"\n\n{PAIRED}" in section.body:
            fields |= {"kind": MemoryKind.DIGEST}
    elif name == RAW or name.startswith(ROLLOUTS):
        written = parse_time(header.get("updated_at"))
        details = tuple((key.replace("_", " "), header[key]) for key in ("rollout_path", "git_branch") if key in header)
        fields |= {"kind": MemoryKind.DIGEST, "readonly": GENERATED, "details": details, "origin": "a thread's summary"}
    else:
        fields |= {"title": name.removesuffix(".md"), "readonly": FOREIGN}
    if written:
        fields |= {"modified": written, "dated": True}
    home = lasting_home(home) if home and "\0" not in home else None
    return fields | {"home": home, "scope": Scope.PROJECT if home else Scope.USER}


def _block_wording(body: str) -> str:
    """Return where the block says that it applies; if it does not say, the first folder that it mentions."""
    applies = re.search(r"^\W*applies_to:.*", body, re.M)
    mention = re.search(r"\bcwd[=:] ?([^;\n]*)", applies[0] if applies else body)
    return (mention[1] if applies else mention[1].partition(")")[0]) if mention else ""


def _folder(text: str) -> str | None:
    """Return the path with which a model's wording starts, if any."""
    found = FOLDER.match(text.removeprefix("cwd=").removeprefix("cwd: "))
    return os.path.expanduser(found[1].rstrip("/") or "/") if found and "\0" not in found[1] else None
