"""A memory as text for a file of instructions, whose readers know nothing of the folder that it came from."""

import os
import re
from typing import NamedTuple

from memtui.language.literals import missing
from memtui.language.tokens import share, stems, words
from memtui.markdown import index
from memtui.markdown.links import COMMENT, FENCE, Reference, loose, path_of, references, stem
from memtui.markdown.spans import Kind, Outline, with_headings_at
from memtui.memory import Memory
from memtui.stores.files import is_inside
from memtui.text import one_line, trimmed

SAID_ALREADY = 0.5  # of a description's or a title's words
LABEL_WORDS = 3  # a description this short names a subject, and states nothing
LONGEST_BULLET = 500
REASON_FIRST = re.compile(r"\W*(?:Why|How to apply)\b")
SEE_ALSO = re.compile(r"(?i)[\W_]*(?:(?:see also|see|related(?: memories| memory| to)?|links?)[\W_]*)?")
AT_WORD = re.compile(
    rf"{FENCE}|(?P<ticks>`++)(?:(?!\n\n|(?P=ticks))[\s\S])*+(?P=ticks)|(?P<comment>{COMMENT})"
    r"|(?<![^\s*_>\[\]()`~|])(?P<word>@[\w./~-](?:[^\s`*|\])]*[^\s`*|\]).,;:!?_])?)",
    re.M,
)


class Passage(NamedTuple):
    title: str  # empty for an entry that has none of its own
    text: str

    @property
    def under_a_heading(self) -> str:
        """Return it as one of several things in a section: a bullet if it is short, and otherwise a subsection."""
        blocks = Outline(self.text).blocks
        if len(blocks) == 1 and blocks[0].kind in (Kind.PARAGRAPH, Kind.ITEM) and len(self.text) <= LONGEST_BULLET:
            is_clear = not stems(self.title) or share(stems(self.title), stems(self.text)) >= SAID_ALREADY
            label = "" if is_clear else f"**{self.title}:** "
            return f"- {label}" + re.sub(r"\n(?![ \t])", "\n  ", self.text[blocks[0].content :])
        return f"# {self.title}\n\n{with_headings_at(self.text, 2)}" if self.title else self.text


def passage_of(memory: Memory) -> Passage:
    """Return its body, led by its description where that says more, and without links to other memories."""
    body, title = without_links(memory.body, memory), _title(memory)
    outline = Outline(body)
    if outline.title and (rest := trimmed(body[outline.blocks[0].end :])):
        body, title = rest, outline.text(outline.title[0])
    lead = one_line(without_links(memory.description or "", memory))
    is_new = len(words(lead)) > LABEL_WORDS and share(stems(lead), stems(f"{title} {body}")) < SAID_ALREADY
    if lead and (is_new or not body or REASON_FIRST.match(body) or missing(lead, f"{title} {body}", with_names=False)):
        is_one_line = "\n" not in body and body[:1].isalpha()
        body = lead + ("." if lead[-1].isalnum() or lead[-1] in "`)" else "") + (" " if is_one_line else "\n\n") + body
    return Passage(title, body.rstrip())


def without_imports(text: str) -> str:
    """Return the text with each `@word` in backticks, which every agent takes for text and not for an import."""

    def protected(found: re.Match[str]) -> str:
        fence = found["fence"] or ""
        if fence.startswith("~") and "@" in found[0] and "```" not in found[0]:  # one agent imports from such a block
            return found[0].replace(fence, "```")
        if found["comment"]:
            return f"<!--{without_imports(found[0][4:-3])}-->"
        return f"`{found[0]}`" if found["word"] else found[0]

    return AT_WORD.sub(protected, text)


def _title(memory: Memory) -> str:
    """Return its name or the title of its index line, whichever a person worded, else the words of its name."""
    if memory.kind in ("index-line", "journal"):
        return ""
    lines = [item for item in index.items(memory.index_line or "") if item.lists_one_file]
    titles = (memory.title, *(item.links[0].title.replace("\\", "") for item in lines))
    worded = next((title for title in titles if " " in title), None) or _in_words(memory.title)
    return (
        worded
        if worded.partition(" ")[0][1:].lower() != worded.partition(" ")[0][1:]
        else worded[:1].upper() + worded[1:]
    )


def _in_words(name: str) -> str:
    return name if " " in name else loose(stem(name)).replace("-", " ")


def without_links(text: str, memory: Memory) -> str:
    """Return the text with words in place of links to other memories. A line that only lists such links goes."""

    def is_to_a_memory(link: Reference) -> bool:
        path = path_of(link, memory.path)
        return link.kind == "wiki" or (
            link.kind == "markdown" and is_inside(path, memory.root) and os.path.exists(path)
        )

    gap, pieces, labels, end = "\0", [], [], 0
    for link in filter(is_to_a_memory, references(text)):
        alias = text[slice(*link.span)][2:-2].partition("|")[2] if link.kind == "wiki" else link.title
        labels.append(alias if alias and not alias.endswith(".md") else f'"{_in_words(link.target)}"')
        pieces.append(text[end : link.span[0]].replace(gap, ""))
        end = link.span[1]
    if not labels:
        return text
    kept: list[str] = []
    unused = iter(labels)
    for line in gap.join([*pieces, text[end:].replace(gap, "")]).split("\n"):
        worded = re.sub(gap, lambda _: next(unused), line)
        if gap not in line or not SEE_ALSO.fullmatch(line):
            kept.append(worded)
            continue
        while kept and (not kept[-1].strip() or (words(kept[-1]) and SEE_ALSO.fullmatch(kept[-1]))):
            kept.pop()
    return trimmed("\n".join(kept))
