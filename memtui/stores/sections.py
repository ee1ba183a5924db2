"""A Markdown file as a row of sections, any of which can change while the others keep their bytes."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import zip_longest
from typing import Any, NamedTuple

from memtui.errors import UsageError
from memtui.memory import short_id
from memtui.plan import Plan
from memtui.text import line_end, readable, splice

TOP = "top#1"  # the key of what comes before the first heading
FURTHER = 30  # neighbours on each side by which a removed section finds its place, since they may go too
MARKER = re.compile(r"^(?:(?P<fence>```++|~~~++)(?P<info>[^`\n]*+)$|(?P<level>#{1,6})[ \t]++(?P<title>\S.*)\n?)", re.M)


class Section(NamedTuple):
    """One part of a file: a heading and the text under it."""

    key: str  # empty for a whole file
    head: str  # the heading and what belongs to it, which an edit leaves alone
    body: str


class Start(NamedTuple):
    """The offsets at which a section's head and body begin."""

    at: int
    body_at: int
    name: str  # what identifies the section; those of one name are told apart by their order


Splitter = Callable[[str], list[Section]]


def headings(text: str, firm: re.Pattern[str]) -> list[re.Match[str]]:
    """Return the headings outside code fences. No fence reaches past a `firm` one, and one left open hides nothing."""
    found: list[re.Match[str]] = []
    fenced: list[re.Match[str]] = []
    fence = ""
    for line in MARKER.finditer(text):
        if line["fence"]:
            if not fence:
                fence = line["fence"]
            elif line["fence"].startswith(fence) and not line["info"].strip():
                fence, fenced = "", []
        elif fence and not firm.match(text, line.start()):
            fenced.append(line)
        else:
            found += [*fenced, line]
            fence, fenced = "", []
    return found + fenced


def cut(text: str, starts: Callable[[str], Iterable[Start]], title: str = "") -> list[Section]:
    """Return the sections, which join up to the text. `title` is a pattern for the head of the top one."""
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    text = text.removeprefix(mark)
    found = list(starts(text))
    ends = [*(start.at for start in found), len(text)]
    match = re.match(title, text[: ends[0]])
    head = match[0] if match else ""
    sections = [Section(TOP, mark + head, text[len(head) : ends[0]])]
    seen: Counter[str] = Counter()
    for start, end in zip(found, ends[1:], strict=True):
        name = short_id(readable(start.name))
        seen[name] += 1
        sections.append(Section(f"{name}#{seen[name]}", text[start.at : start.body_at], text[start.body_at : end]))
    return sections


def whole(text: str, head: str = "") -> list[Section]:
    """Return the one section of a file that is one memory. `head` is a pattern for the lines before its text."""
    match = re.match(f"\ufeff?(?:{head})?", text)
    end = match.end() if match else 0
    return [Section("", text[:end], text[end:])]


class Document:
    """A file as a plan leaves it. It is split once, however many of its sections the plan removes."""

    def __init__(self, plan: Plan, path: str, split: Splitter) -> None:
        self._path, self._split = path, split
        self._file = plan.file(path)
        text = plan.text(path)
        self._ending = line_end(text)
        self._load(text)

    @classmethod
    def of(cls, plan: Plan, path: str, split: Splitter) -> "Document":
        documents = plan.memo(_documents)
        if path not in documents or documents[path]._file is not plan.file(path):
            documents[path] = cls(plan, path, split)
        return documents[path]

    @property
    def mtime(self) -> float:
        return self._file.mtime_ns / 1e9 if self._file and self._file.mtime_ns is not None else time.time()

    def has_twin(self, section: Section) -> bool:
        """Return whether another section has the same name."""
        return f"{section.key.partition('#')[0]}#2" in self._places

    def after(self, section: Section) -> Section | None:
        """Return the next section that is still there."""
        later = (self._keys[place] for place in range(self._places[section.key] + 1, len(self._keys)))
        return next((self.sections[key] for key in later if key in self.sections), None)

    def rewrite(self, plan: Plan, key: str, body: str, *, head: str = "", may_divide: bool = False) -> Section:
        """Stage a section's new body, and any new head. With `may_divide`, the body may go on into new sections."""
        old, place = self.sections[key], self._places[key]
        texts = self._texts[:place]
        wanted = Section(key, head or old.head, splice(old.body, body, self._ending))
        text = "".join([*texts, wanted.head, wanted.body, *self._texts[place + 1 :]])
        found = _section_at(self._split(text), sum(map(len, texts)) + len(wanted.head))
        is_divided = may_divide and found.body.strip() and wanted.body.startswith(found.body)
        if found.head != wanted.head or not (found.body == wanted.body or is_divided):
            raise UsageError("This text holds a line that would start another entry. Indent that line, or reword it.")
        self._save(plan, text)
        self._load(text)
        return found

    def remove(self, plan: Plan, key: str, *, keep_head: bool) -> dict[str, Any]:
        """Stage a section's removal, and return what `put_back` needs."""
        section, place = self.sections[key], self._places[key]
        if keep_head or key == TOP:
            has_head = bool(section.head.strip("\ufeff"))
            self._set(plan, section._replace(body=self._ending if has_head else ""))
        else:
            self._set(plan, Section(key, "", ""))
            del self.sections[key]
        around = {"after": self._keys[max(place - 1, 0)], "before": "".join(self._keys[place + 1 : place + 2])}
        further = {
            "earlier": self._keys[max(place - FURTHER, 0) : place],
            "later": self._keys[place + 1 : place + FURTHER],
        }
        return {"section": section, "place": place} | around | further

    def put_back(self, plan: Plan, kept: dict[str, Any]) -> Section:
        """Stage a removed section's return, as near to its old place as can be found."""
        section = Section(*kept["section"])
        there = self.sections.get(section.key)
        if there and (section.key == TOP or not there.body.strip()):
            body = section.body if self._places[there.key] == len(self._texts) - 1 else self._ended(section.body)
            body = self._ended(body) + there.body if there.body.strip() else body
            return self._set(plan, there._replace(head=self._ended(there.head), body=body))
        if there:  # its key is another section's now, and stays so
            place = len(self._texts)
        elif kept["before"] in self.sections:
            place = self._places[kept["before"]]
        else:
            place = self._place_among(kept.get("earlier", [kept["after"]]), kept.get("later", []), kept["place"])
        return self._insert(plan, place, section.head, section.body)

    def append(self, plan: Plan, heading: str, body: str, *, apart: bool = False) -> Section:
        """Stage a new last section, which ends in a blank line. With `apart`, that line comes before it instead."""
        above = readable(self._ended("".join(self._texts))) if apart else ""
        gap = "\n" if above.strip() and not above.endswith("\n\n") else ""
        texts = f"{gap}{heading}\n", f"{body}\n" if apart else f"{body}\n\n"
        head, body = (text.replace("\n", self._ending) for text in texts)
        return self._insert(plan, len(self._texts), head, body)

    def _place_among(self, earlier: list[str], later: list[str], otherwise: int) -> int:
        """Return the place beside the nearest of a section's old neighbours that is still there."""
        for above, below in zip_longest(reversed(earlier), later):
            if above in self.sections:
                return self._places[above] + 1
            if below in self.sections:
                return self._places[below]
        return otherwise

    def _insert(self, plan: Plan, place: int, head: str, body: str) -> Section:
        before, after = self._ended("".join(self._texts[:place])), "".join(self._texts[place:])
        text = before + head + (self._ended(body) + after if after else body)
        self._save(plan, text)
        self._load(text)
        return _section_at(self.sections.values(), len(before + head))

    def _set(self, plan: Plan, section: Section) -> Section:
        self._texts[self._places[section.key]] = section.head + section.body
        self.sections[section.key] = section
        self._save(plan, "".join(self._texts))
        return section

    def _save(self, plan: Plan, text: str) -> None:
        plan.memo(_documents).pop(self._path, None)  # if the plan refuses the text, this no longer mirrors the file
        plan.write(self._path, text)
        self._file = plan.file(self._path)
        plan.memo(_documents)[self._path] = self

    def _load(self, text: str) -> None:
        self.sections = {section.key: section for section in self._split(text)}
        self._keys = list(self.sections)
        self._places = {key: place for place, key in enumerate(self._keys)}
        self._texts = [section.head + section.body for section in self.sections.values()]

    def _ended(self, text: str) -> str:
        return text if text in ("", "\ufeff") or text.endswith("\n") else text + self._ending


def _documents() -> dict[str, Document]:
    """Return the empty table in which a plan's memo keeps its open documents, by path."""
    return {}


def _section_at(sections: Iterable[Section], offset: int) -> Section:
    for section in sections:
        offset -= len(section.head) + len(section.body)
        if offset < 0:
            break
    return section
