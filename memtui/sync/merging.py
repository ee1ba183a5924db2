"""Three-way merges of memory files, in which our text stays wherever both sides changed the same thing."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from memtui.changes.merge import MergeConflict, merged_parts
from memtui.markdown import header, index
from memtui.markdown.links import FENCE, references, written_path
from memtui.text import decode, encode, hunks, line_end, lines_of

BOM = "\ufeff"
# A tool sets these fields at every write, so two edits anywhere in a file would always clash on them.
STAMPS = re.compile(r"modified|updated\w*|originSessionId")

Key = tuple[str, str, int]  # a kind, a name, and which of those with that name it is
Entries = dict[Key, str]  # a text's parts, in order
FIELD, POINTER, OTHER = "field", "pointer", "other"
STATUS, DESCRIPTION = (FIELD, "status", 0), (FIELD, "description", 0)


class LineConflict(NamedTuple):
    """Lines that both sides changed, without the last line end."""

    kept: str
    other: str


class Merged(NamedTuple):
    data: bytes
    differences: list[LineConflict]


class ListedFiles(NamedTuple):
    """What becomes of the files that an index may list, by their paths from its folder."""

    moved: Mapping[str, str]
    revived: Container[str]  # one side removed them, and they stay
    gone: Container[str]
    relisted: Container[Key] = ()  # entries that one side lost, and that come back


NO_FILES = ListedFiles({}, (), ())


def merge_note(base: bytes | None, ours: bytes, theirs: bytes) -> Merged:
    """Merge a header by field and a body by line. Without a base, two texts that differ are one difference."""

    def merge(*texts: str, found: list[LineConflict]) -> str:
        if base is None:
            _note(found, *texts[1:])
            return texts[1]
        parts = [header.cut(text) for text in texts]
        if not all(part.closing for part in parts):
            return _merged_lines(*texts, found=found)
        fields = _merged_entries(*(_fields(part.header) for part in parts), found=found)
        body = _merged_lines(*(part.body for part in parts), found=found)
        return parts[1].opening + fields + parts[1].closing + body

    return _in_our_form(merge, base or b"", ours, theirs)


def unarchived(base: bytes, side: bytes, other: bytes) -> bytes:
    """Return a side with the base's status, if it archived a note by its header while the other side edited it."""
    old, own, edited = parts = [header.cut(plain_text(data)) for data in (base, side, other)]
    was, now, there = (_fields(part.header) for part in parts)
    is_archived = ["archived" in fields.get(STATUS, "") for fields in (was, now, there)]
    is_edited = old.body.split() != edited.body.split() or was.get(DESCRIPTION) != there.get(DESCRIPTION)
    if is_archived != [False, True, False] or not is_edited:
        return side
    return in_form_of(
        side, own.opening + "".join((now | {STATUS: was.get(STATUS, "")}).values()) + own.closing + own.body
    )


def merge_sections(base: bytes | None, ours: bytes, theirs: bytes, *, by_heading: bool = False) -> Merged:
    """Merge a journal or instructions by line. Without a base, the result has the sections of both.

    With `by_heading`, two sections under the same headings become one.
    """

    def merge(*texts: str, found: list[LineConflict]) -> str:
        if base is not None:
            return _merged_lines(*texts, found=found)
        own, others = map(_sections, texts[1:])
        if by_heading:
            return _joined(_united(own, others))
        for hunk in reversed(hunks(*([section.strip() for section in side] for side in (own, others)))):
            own[hunk.end : hunk.end] = others[hunk.new_start : hunk.new_end]
        return _joined(own)

    return _in_our_form(merge, base or b"", ours, theirs)


def _sections(text: str) -> list[str]:
    """Divide a text before each heading. The first part, which may be empty, is what stands before all of them."""
    starts = [found.start() for found in re.finditer(rf"{FENCE}|^(?=#+ )", text, re.M) if not found[0]]
    return [text[start:end] for start, end in pairwise([0, *starts, len(text)])]


def _united(own: list[str], others: list[str]) -> list[str]:
    """Return our sections, each with the paragraphs that only theirs has, and their other sections in their places."""
    ours, theirs = (dict(zip(_outline(sections), sections, strict=True)) for sections in (own, others))
    for key in ours.keys() & theirs.keys():
        known = {line.strip() for line in ours[key].split("\n")}
        blocks = [found[0] for found in re.finditer(rf"{FENCE}\n|^.*\n", theirs[key], re.M)]
        new = "".join(b for b in blocks if not b.strip() or not (b.strip() in known or _is_code_in(b, ours[key])))
        if new.strip():
            ours[key] = _joined([ours[key], new.strip("\n") + "\n"])
    return [(theirs | ours)[key] for key in ordered(ours, theirs)]


def _is_code_in(block: str, text: str) -> bool:
    return block.count("\n") > 1 and block in text


def _outline(sections: list[str]) -> Iterator[Key]:
    """Yield a key for each section, from its heading and those above it but for the title."""
    above: list[str] = []
    names = [(OTHER, "")]
    for section in sections[1:]:
        heading = section.partition("\n")[0].strip().casefold()
        above = [*(other for other in above if 1 < other.find(" ") < heading.find(" ")), heading]
        names.append((OTHER, "\n".join(above)))
    return _numbered(names)


def _joined(parts: list[str]) -> str:
    """Join parts of a text, with a blank line between each two."""
    parts = [part for part in parts if part]
    return "".join([*(part + "\n" * (not part.endswith("\n\n")) for part in parts[:-1]), *parts[-1:]])


def merge_index(base: bytes | None, ours: bytes, theirs: bytes, files: ListedFiles) -> Merged:
    """Merge by entry. A line goes or stays with the file that it lists."""

    def merge(*texts: str, found: list[LineConflict]) -> str:
        old, *sides = (index_entries(_retargeted(text, files.moved)) for text in texts)
        old = {key: entry for key, entry in old.items() if key not in files.relisted}
        sides = [aligned(side, old) for side in sides]
        for key in [key for key in old if key[0] == POINTER and (key in sides[0]) != (key in sides[1])]:
            if key[1] in files.revived:
                del old[key]
            elif key[1] in files.gone:
                old[key] = sides[0].get(key) or sides[1][key]
        return _merged_entries(old, *sides, found=found)

    return _in_our_form(merge, base or b"", ours, theirs)


def index_entries(text: str) -> Entries:
    """Divide an index. A line that lists a file is known by that file, and a blank one by its neighbour."""
    lines, items = lines_of(text), {item.start: item for item in index.items(text)}
    names: list[tuple[str, str]] = []
    parts, start = [], 0
    while start < len(lines):
        item = items.get(start)
        end = item.end if item else start + 1
        parts.append("".join(lines[start:end]))
        if item and item.is_pointer:
            names.append((POINTER, item.links[0].target.removeprefix("./")))
        elif parts[-1].strip():
            names.append((OTHER, parts[-1].strip()))
        elif lines[end:] and index.HEADING.match(lines[end]):
            names.append((OTHER, f"before {lines[end].strip()}"))
        else:
            names.append((OTHER, f"after {names[-1][1][:200] if names else ''}"))
        start = end
    return dict(zip(_numbered(names), parts, strict=True))


def without_pointers(data: bytes, targets: Container[str]) -> bytes:
    """Return an index without the lines that list these files."""
    entries = index_entries(plain_text(data)).items()
    return in_form_of(data, "".join(entry for key, entry in entries if not (key[0] == POINTER and key[1] in targets)))


def reworded_pointers(before: bytes, after: bytes) -> list[str]:
    """Return the files whose own lines both versions of an index have, in other words."""
    old, new = (index_entries(plain_text(data)) for data in (before, after))
    changed = (key for key in old if key[0] == POINTER and new.get(key, old[key]).split() != old[key].split())
    return [key[1] for key in changed if len(references(old[key])) == 1]


def aligned(entries: Entries, base: Entries) -> Entries:
    """Return them with each reworded fact or heading under the key that it has in the base."""
    old, new, keys = list(base), list(entries), list(entries)
    for hunk in hunks(old, new):
        gone = [key for key in old[hunk.start : hunk.end] if _is_worded(key, base) and key not in entries]
        come = [
            at for at in range(hunk.new_start, hunk.new_end) if _is_worded(new[at], entries) and new[at] not in base
        ]
        for key, at in zip(gone, come, strict=False):
            keys[at] = key
    return dict(zip(keys, entries.values(), strict=True))


def _is_worded(key: Key, entries: Entries) -> bool:
    return key[0] == OTHER and bool(entries[key].strip())


def _numbered(names: Sequence[tuple[str, str]]) -> Iterator[Key]:
    seen = Counter[tuple[str, str]]()
    for name in names:
        yield (*name, seen[name])
        seen[name] += 1


def _fields(text: str) -> Entries:
    parts = [part for part in re.split(r"(?m)^(?=[ \t]*[\w.-]+:(?:\s|$))", text) if part]
    return dict(zip(_numbered([(FIELD, part.partition(":")[0]) for part in parts]), parts, strict=True))


def _merged_entries(base: Entries, ours: Entries, theirs: Entries, *, found: list[LineConflict]) -> str:
    """An edit beats a removal. The order is theirs if only they have changed it."""
    texts = {}
    for key in ours | theirs:
        old, own, other = base.get(key), ours.get(key), theirs.get(key)
        if own and other and old not in (own, other) and not (key[0] == FIELD and STAMPS.fullmatch(key[1].strip())):
            _note(found, own, other)
        texts[key] = own if other == old else other if own == old else own or other
    shared = [[key for key in side if key in base and key in ours and key in theirs] for side in (base, ours, theirs)]
    leading, following = (theirs, ours) if shared[0] == shared[1] != shared[2] else (ours, theirs)
    return "".join(texts[key] or "" for key in ordered(leading, following))


def ordered(leading: Entries, following: Entries) -> list[Key]:
    """Return the keys of both in the leading side's order. The other's new ones follow their neighbours."""
    after: dict[Key | None, list[Key]] = {}
    last = None
    for key in following:
        if key in leading:
            last = key
        else:
            after.setdefault(last, []).append(key)
    order: list[Key] = []
    waiting = after.get(None, [])
    for key in leading:
        if key in following:  # what both added at one place stands together, the leading side's first
            order += waiting
            waiting = after.get(key, [])
        order.append(key)
    return order + waiting


def _merged_lines(*texts: str, found: list[LineConflict]) -> str:
    merged = []
    for part in merged_parts(*map(lines_of, texts)):
        if not isinstance(part, MergeConflict):
            merged.append(part)
            continue
        # Where no line came or went, only some of the lines may have been changed by both.
        by_line = len(part.base) == len(part.ours) == len(part.theirs)
        for old, own, other in zip(*part, strict=True) if by_line else [tuple(map("".join, part))]:
            if own.strip() and other.strip() and old not in (own, other):
                _note(found, own, other)
            merged.append(other if own == old or (other != old and not own.strip()) else own)
    return "".join(merged)


def _note(found: list[LineConflict], kept: str, other: str) -> None:
    if kept.split() != other.split():
        found.append(LineConflict(kept.removesuffix("\n"), other.removesuffix("\n")))


def _retargeted(text: str, moved: Mapping[str, str]) -> str:
    for link in reversed(references(text)) if moved else ():
        if link.kind == "markdown" and (new := moved.get(link.target.removeprefix("./"))):
            text = text[: link.target_span[0]] + written_path(new, "MEMORY.md") + text[link.target_span[1] :]
    return text


def plain_text(data: bytes) -> str:
    """Return a file's text with line feeds, one at its end, and no byte order mark."""
    text = decode(data).removeprefix(BOM).replace("\r\n", "\n")
    return text + "\n" * (text[-1:] not in ("", "\n"))


def in_form_of(model: bytes, text: str) -> bytes:
    """Return a plain text with the line ends and the byte order mark of another file."""
    if text == plain_text(model):
        return model
    return encode(BOM * model.startswith(encode(BOM)) + text.replace("\n", line_end(decode(model))))


def _in_our_form(merge: Callable[..., str], base: bytes, ours: bytes, theirs: bytes) -> Merged:
    found: list[LineConflict] = []
    return Merged(in_form_of(ours, merge(*map(plain_text, (base, ours, theirs)), found=found)), found)
