"""What several of a dream's operations do to one memory's body, gathered so that it is written once."""

import re
from collections.abc import Collection, Iterable

from memtui.errors import Conflict
from memtui.language.compare import NEGATION
from memtui.markdown.spans import Block, BlockKind, Outline, with_headings_at
from memtui.memory import Memory

CONDITION = re.compile(r"(?i)\b(?:only|unless|except|if|when|don.ts)\b")


class Revision:
    """The cuts, moves and rewordings that are marked in one memory."""

    def __init__(self, memory: Memory) -> None:
        self.memory, self.outline = memory, Outline(memory.body)
        self.by_key = {key: span for span, key in enumerate(self.outline.keys)}
        self.cut: set[int] = set()
        self.moved: set[int] = set()
        self.texts: dict[int, str] = {}
        self.rewordings: set[object] = set()  # those that have been made
        self.lead = ""
        self.top: set[int] = set()  # the spans that come first

    def spans(self, keys: Iterable[str]) -> list[int]:
        """Return the spans that have these keys. Raises if one is no longer there."""
        try:
            return [self.by_key[key] for key in keys]
        except KeyError:
            raise Conflict(f"A passage of '{self.memory.title}' that this rests on has been changed.") from None

    def staying(self) -> set[int]:
        return self.outline.without(self.cut | self.moved)

    def body(self) -> str:
        """Return the new body: its title, the lead, what comes first, and the rest."""
        outline, staying = self.outline, self.staying()
        if not (self.lead or self.top):
            return outline.render(staying, self.texts)
        title = set(outline.title) & staying
        top = (outline.with_structure(self.top & staying) - title) & staying
        rest = outline.with_structure(staying - top) - title
        title_text, top_text, rest_text = (outline.render(part, self.texts) for part in (title, top, rest))
        return "\n\n".join(filter(None, (title_text, self.lead, top_text, rest_text)))

    def passage(self, spans: Collection[int]) -> str:
        """Return the text of spans that move, without what other operations cut from them."""
        outline = self.outline
        cited = set(spans) - self.cut
        moving = outline.with_structure(cited, headings=False)
        # A lead-in that still has items here stays behind, and so does a heading, unless they change what it means.
        moving -= {span for span in self.staying() - cited if outline.block_of[span].kind is BlockKind.PARAGRAPH}
        moving |= {span for span in outline.with_structure(cited) if _qualifies(outline.text(span))}
        first = outline.block_of[min(moving or spans)]
        is_title = all(first in outline.block_of[span].ancestors() for span in moving - set(first.spans))
        if first.kind is BlockKind.HEADING and is_title and not _qualifies(outline.text(first.spans[0])):
            moving -= set(first.spans)  # the heading in its new home takes its place
        return _unindented(outline.render(moving or spans, self.texts))


def _qualifies(introduction: str) -> bool:
    """Return whether a heading or a lead-in negates what is under it, or sets a condition on it."""
    return bool(NEGATION.search(introduction) or CONDITION.search(introduction))


def with_section(body: str, heading: str, text: str) -> str:
    """Return the body with this text at the end of the section that has this heading, or in a new last section."""
    outline, text = Outline(body), _without_heading(text, heading)
    for block in outline.blocks:
        if _is_heading(outline, block, heading):
            later = (other for other in outline.blocks if other.start > block.start and other.kind is BlockKind.HEADING)
            end = next((other.start for other in later if other.depth <= block.depth), len(body))
            last = [other for other in outline.blocks if other.start < end][-1]
            gap = "\n" if last.kind is BlockKind.ITEM and text.startswith(("- ", "* ")) else "\n\n"
            return f"{body[:end].rstrip()}{gap}{with_headings_at(text, block.depth + 1)}\n\n{body[end:]}".rstrip()
    return "\n\n".join(filter(None, (body, f"## {heading}", with_headings_at(text, 3))))


def _is_heading(outline: Outline, block: Block, heading: str) -> bool:
    return block.kind is BlockKind.HEADING and outline.text(block.spans[0]).casefold() == heading.casefold()


def _without_heading(text: str, heading: str) -> str:
    """Return a passage without its first heading, if that only repeats the one that it goes under."""
    outline = Outline(text)
    first = next((block for block in outline.blocks if block.kind is BlockKind.HEADING and block.spans), None)
    if first is None or not _is_heading(outline, first, heading):
        return text
    return "\n\n".join(filter(None, (text[: first.start].rstrip(), text[first.end :].lstrip("\n")))) or text


def _unindented(text: str) -> str:
    indent = len(text) - len(text.lstrip(" "))
    return re.sub(rf"(?m)^ {{1,{indent}}}", "", text) if indent else text
