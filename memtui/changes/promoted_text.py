"""A memory as text for a file of instructions, whose readers know nothing of the folder that it came from."""

import os
import re
from typing import NamedTuple

from memtui.language.compare import NEGATION
from memtui.language.literals import missing
from memtui.language.tokens import share, stems, words
from memtui.markdown import index
from memtui.markdown.links import COMMENT, FENCE, loose, path_of, references, stem
from memtui.markdown.spans import BlockKind, Outline, with_headings_at
from memtui.memory import Memory, MemoryKind
from memtui.stores.files import is_inside
from memtui.text import one_line, trimmed

SAID_ALREADY = 0.5  # of a description's or a title's words
LABEL_WORDS = 3  # a description this short names a subject, and states nothing
LONGEST_BULLET = 500
REASON_FIRST = re.compile(r"\W*(?:Why|How to apply)\b")
# While links are taken out, each stands as its number between two NULs.
LINKS = r"\0\d+\0(?:[\s,;·&+]{0,9}(?:\w{1,3}\s)?\0\d+\0)*+\.?[ \t]*$"
LABEL = r"[*_]*(?:see(?: also)?:?|\w+(?: \w+)?[*_]*:)[*_]*"
LINE = rf"(?:[-*+] (?:{LABEL}\s)?|{LABEL}\s){LINKS}"
SEE_ALSO = (
    rf"\n{{0,2}}^(?:#+ \w+(?: \w+)?|{LABEL})\n(?:\n?[-*+] {LINKS})++(?=\n\n|\Z)",  # a list of them, with its heading
    rf"\n\n{LINE}(?=\n\n|\Z)|\n{LINE}",
    rf"(?<=[.!?]) {LABEL}\s{LINKS}",  # a last sentence
)
AT_WORD = re.compile(
    rf"{FENCE}|(?P<ticks>`++)(?:(?!\n\n|(?P=ticks))[\s\S])*+(?P=ticks)|(?P<comment>{COMMENT})"
    r"|(?<![^\s*_>\[\]()`~|])(?P<word>@[\w./~-](?:[^\s`*|\])]*[^\s`*|\]).,;:!?_])?)",
    re.M,
)


class PromotedText(NamedTuple):
    """A memory's title and text, ready for a file of instructions."""

    title: str  # empty for an entry that has none of its own
    text: str
    is_shared: bool = False  # its title is a heading that it had in common with others

    @property
    def under_a_heading(self) -> str:
        """Return it as one of several things in a section: a bullet if it is short, and otherwise a subsection."""
        blocks = Outline(self.text).blocks
        if (
            len(blocks) == 1
            and blocks[0].kind in (BlockKind.PARAGRAPH, BlockKind.ITEM)
            and len(self.text) <= LONGEST_BULLET
        ):
            is_clear = not stems(self.title) or share(stems(self.title), stems(self.text)) >= SAID_ALREADY
            is_clear = not NEGATION.search(self.title) if self.is_shared else is_clear  # "Never" turns it around
            label = "" if is_clear else f"**{self.title}:** "
            return f"- {label}" + re.sub(r"\n(?![ \t])", "\n  ", self.text[blocks[0].content :])
        return f"# {self.title}\n\n{with_headings_at(self.text, 2)}" if self.title else self.text


def passage_of(memory: Memory) -> PromotedText:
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
    if memory.kind == MemoryKind.INDEX_LINE and body.startswith("|") and "\n" not in body:  # a row, without its table
        body = "- " + " — ".join(filter(None, map(str.strip, re.split(r"(?<!\\)\|", body))))
    return PromotedText(title, body.rstrip(), memory.kind == MemoryKind.INDEX_LINE)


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
    if memory.kind == MemoryKind.INDEX_LINE:
        return memory.heading
    if memory.kind == MemoryKind.JOURNAL:
        return ""
    lines = [item for item in index.items(memory.index_line or "") if item.lists_one_file]
    titles = (memory.title, *(item.links[0].title.replace("\\", "") for item in lines))
    worded = next((title for title in titles if " " in title), None) or _in_words(memory.title)
    return worded[:1].upper() + worded[1:] if worded.partition(" ")[0].islower() else worded


def _in_words(name: str) -> str:
    return name if " " in name else loose(stem(name)).replace("-", " ")


def without_links(text: str, memory: Memory) -> str:
    """Return the text with words in place of links to other memories. What only lists such links is left out."""
    text, pieces, labels, end = text.replace("\0", ""), [], list[str](), 0
    for link in references(text):
        path = path_of(link, memory.path)
        if link.kind == "wiki" or (link.kind == "markdown" and is_inside(path, memory.root) and os.path.exists(path)):
            pieces.append(f"{text[end : link.span[0]]}\0{len(labels)}\0")
            alias = text[slice(*link.span)][2:-2].partition("|")[2] if link.kind == "wiki" else link.title
            labels.append(alias if alias and not alias.endswith(".md") else f'"{_in_words(link.target)}"')
            end = link.span[1]
    text = "".join(pieces) + text[end:]
    for pattern in SEE_ALSO if labels else ():
        text = re.sub(pattern, "", text, flags=re.I | re.M)
    return re.sub(r"\0(\d+)\0", lambda found: labels[int(found[1])], text)
