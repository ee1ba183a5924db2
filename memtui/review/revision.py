"""What several of a dream's operations do to one memory's body, gathered so that it is written once."""

import re
from collections.abc import Collection, Iterable

from memtui.errors import Conflict
from memtui.markdown.spans import Kind, Outline
from memtui.memory import Memory


class Revision:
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
        return self.outline.with_structure(set(self.outline.spans) - self.cut - self.moved)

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
        moving = outline.with_structure(set(spans) - self.cut, headings=False)
        # A sentence that still introduces other items here would mislead there.
        moving -= {span for span in self.staying() - set(spans) if outline.block_of[span].kind is Kind.PARAGRAPH}
        headings = [span for span in sorted(moving) if outline.block_of[span].kind is Kind.HEADING]
        if headings and headings[0] == min(moving):
            first = outline.block_of[headings[0]]
            if all(first in outline.block_of[span].ancestors() for span in moving - {headings[0]}):
                moving.remove(headings[0])  # the heading in its new home takes its place
        return _unindented(outline.render(moving or spans, self.texts))


def with_section(body: str, heading: str, text: str) -> str:
    """Return the body with this text at the end of the section that has this heading, or in a new last section."""
    outline = Outline(body)
    for block in outline.blocks:
        if block.kind is Kind.HEADING and outline.text(block.spans[0]).casefold() == heading.casefold():
            later = (other for other in outline.blocks if other.start > block.start and other.kind is Kind.HEADING)
            end = next((other.start for other in later if other.depth <= block.depth), len(body))
            last = [other for other in outline.blocks if other.start < end][-1]
            gap = "\n" if last.kind is Kind.ITEM and text.startswith(("- ", "* ")) else "\n\n"
            return f"{body[:end].rstrip()}{gap}{_demoted(text, block.depth + 1)}\n\n{body[end:]}".rstrip()
    return "\n\n".join(filter(None, (body, f"## {heading}", _demoted(text, 3))))


def _demoted(text: str, level: int) -> str:
    """Return the text with its highest headings at this level."""
    headings = [block for block in Outline(text).blocks if block.kind is Kind.HEADING]
    shift = level - min((block.depth for block in headings), default=level)
    for block in reversed(headings):
        text = f"{text[: block.start]}{'#' * min(block.depth + shift, 6)} {text[block.content :]}"
    return text


def _unindented(text: str) -> str:
    indent = len(text) - len(text.lstrip(" "))
    return re.sub(rf"(?m)^ {{1,{indent}}}", "", text) if indent else text
