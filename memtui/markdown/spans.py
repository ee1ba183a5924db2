"""A note's body as blocks and sentences, and the text that is left when only some of them stay.

A span is a sentence, a heading, a code block or a table row. A paragraph or a list item is a block of spans.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from memtui.markdown.index import TABLE_RULE
from memtui.markdown.links import without_targets
from memtui.memory import short_id

FENCE_START = re.compile(r"[ \t]*(`{3,}(?=[^`]*$)|~{3,})")
RAW_ENDS = {"<!--": "-->", "<pre": "</pre>"}  # HTML that means something else in part
RAW_START = re.compile(r"[ \t]*(<!--|<pre\b)")
HEADING_START = re.compile(r" {0,3}(#{1,6})[ \t]+(?=\S)")
ITEM_START = re.compile(r"[ \t]*(?:[-*+•]|(?P<number>\d{1,3})[.)])[ \t]+(?:\[[ xX]\] )?(?=\S)")
INDENT = re.compile(r"[ \t]*(?:>[ \t]*)*")
OWN_LINE = re.compile(r"[ \t]*(?:\*\*[^*\n]{1,80}(?::\*\*|\*\*:)|[☀-➿\U0001f300-\U0001faff])")
TOKEN = re.compile(
    r"`[^`]{0,500}`|<!--(?s:.){0,2000}?-->|\*\*|[(\[]|[)\]]|\b(?:e\.g|i\.e|vs|etc|cf|incl|approx|[A-Z])\.(?=\s)"
    r"|(?P<gap>(?:(?<=[.!?])|(?<=[.!?][\"”»_)])|(?<=[.!?]\*\*))\s+(?:>[ \t]*)*|(?<=[。！？])\s*)"
)
LINE_BREAK = re.compile(r"\n[ \t>]*")
BOLD = re.compile(r"\*\*[^*]+\*\*:?")
NUMBER_REFERENCE = re.compile(r"(?i)\b(?:step|item|point|rule|option|no\.)s? #?\d")
LABEL_WORDS = 8  # a longer sentence that introduces a list also says something itself


class BlockKind(Enum):
    """What sort of Markdown a block is."""

    HEADING = auto()
    PARAGRAPH = auto()
    ITEM = auto()
    CODE = auto()
    TABLE_HEADER = auto()
    ROW = auto()
    RULE = auto()  # a line without words, which has no span


@dataclass(eq=False)
class Block:
    """A run of lines in a body, by its offsets, with its place in the outline."""

    kind: BlockKind
    start: int
    content: int  # where its text starts, after any bullet or heading mark
    end: int
    depth: int  # a heading's level, or else the indentation
    parent: "Block | None" = None
    children: list["Block"] = field(default_factory=list)
    spans: range = range(0)

    def ancestors(self) -> Iterator["Block"]:
        block = self.parent
        while block:
            yield block
            block = block.parent


class Outline:
    """A body as a tree of blocks, whose spans are numbered from 0."""

    def __init__(self, body: str) -> None:
        self.body = body
        self.blocks = list(_blocks(body))
        self.places: list[tuple[int, int]] = []  # of each span
        self.block_of: list[Block] = []
        for block in self.blocks:
            found = list(_sentences(body, block))
            block.spans = range(len(self.places), len(self.places) + len(found))
            self.places += found
            self.block_of += [block] * len(found)
        self.spans = range(len(self.places))
        self._nest()

    def text(self, span: int) -> str:
        return self.body[slice(*self.places[span])]

    @cached_property
    def keys(self) -> list[str]:
        """A name for each span that outlasts edits elsewhere, and the repair of its links."""
        marks = [short_id(without_targets(self.text(span))) for span in self.spans]
        totals, seen, keys = Counter(marks), Counter[str](), []
        for mark in marks:
            seen[mark] += 1
            keys.append(f"{mark} {seen[mark]}/{totals[mark]}")
        return keys

    @property
    def title(self) -> range:
        """The span of a first heading that all the rest lies under, if there is one."""
        outermost = [block for block in self.blocks if block.spans and not block.parent]
        return outermost[0].spans if len(outermost) == 1 and outermost[0].kind is BlockKind.HEADING else range(0)

    def headings(self, span: int) -> list[str]:
        """Return the headings that a span lies under, the nearest first."""
        above = self.block_of[span].ancestors()
        return [self.text(block.spans[0]) for block in above if block.kind is BlockKind.HEADING]

    def without(self, gone: Collection[int]) -> set[int]:
        """Return the spans that stay if these go."""
        return self.with_structure(set(self.spans).difference(gone))

    def with_structure(self, spans: Collection[int], *, headings: bool = True) -> set[int]:
        """Return these spans with whatever introduces them, and without the labels that introduce nothing any more."""
        kept = set(spans)
        filled: set[Block | None] = set()
        for block in reversed(self.blocks):
            if block in filled and (headings or block.kind is not BlockKind.HEADING):
                if kept.isdisjoint(block.spans):
                    kept.update(block.spans)
            elif block.children and block not in filled and self._is_label(block):
                kept.discard(block.spans[-1])
            if block in filled or not kept.isdisjoint(block.spans):
                filled.add(block.parent)
        return kept

    def render(self, spans: Collection[int], texts: Mapping[int, str] | None = None) -> str:
        """Return the body with only these spans, some of which may have new texts. All else keeps its bytes."""
        staying = [block for block in self.blocks if any(span in spans for span in block.spans)]
        parents = {block.parent for block in staying}
        numbers = {} if NUMBER_REFERENCE.search(self.body) else self._renumbered(set(staying))
        pieces: list[str] = []
        previous = None
        for block in self._with_rules(set(staying)):
            prefix = self.body[block.start : block.content]
            if block in numbers:
                prefix = re.sub(r"\d+", str(numbers[block]), prefix, count=1)
            text = self._joined([span for span in block.spans if span in spans], texts or {})
            if block.children and block not in parents and block.kind is not BlockKind.HEADING:
                text = re.sub(r":(\**)\Z", r".\1", text)
            pieces += [self._gap(previous, block), prefix, text]
            if block.spans and block.spans[-1] in spans:
                pieces.append(self.body[self.places[block.spans[-1]][1] : block.end])
            previous = block
        return "".join(pieces)

    def _is_label(self, block: Block) -> bool:
        last = self.text(block.spans[-1])
        is_short = len(last.split()) <= LABEL_WORDS
        return block.kind in (BlockKind.HEADING, BlockKind.TABLE_HEADER) or (is_short and _introduces(last, block))

    def _nest(self) -> None:
        """Give each block its parent: a heading, the item that it is indented under, or what introduces it."""
        above: list[Block] = []
        for block in self.blocks:
            if block.kind is BlockKind.RULE:
                continue
            while above and not self._holds(above[-1], block):
                above.pop()
            if above:
                block.parent = above[-1]
                block.parent.children.append(block)
            above.append(block)

    def _holds(self, outer: Block, inner: Block) -> bool:
        if outer.kind is BlockKind.HEADING:
            return inner.kind is not BlockKind.HEADING or inner.depth > outer.depth
        if outer.kind is BlockKind.ITEM:
            return inner.kind is not BlockKind.HEADING and inner.depth > outer.depth
        if outer.kind is BlockKind.PARAGRAPH:
            is_listed = (
                inner.kind in (BlockKind.ITEM, BlockKind.CODE, BlockKind.TABLE_HEADER) and inner.depth >= outer.depth
            )
            return is_listed and _introduces(self.text(outer.spans[-1]), outer)
        return outer.kind is BlockKind.TABLE_HEADER and inner.kind is BlockKind.ROW

    def _with_rules(self, staying: set[Block]) -> Iterator[Block]:
        """Yield the staying blocks, and each rule that still has something on the sides where it had something."""
        for place, block in enumerate(self.blocks):
            if block.kind is not BlockKind.RULE:
                if block in staying:
                    yield block
                continue
            before = next((self.blocks[at] for at in range(place - 1, -1, -1) if self.blocks[at].spans), None)
            after = next((self.blocks[at] for at in range(place + 1, len(self.blocks)) if self.blocks[at].spans), None)
            if staying and all(side in staying for side in (before, after) if side):
                yield block

    def _renumbered(self, staying: set[Block]) -> dict[Block, int]:
        """Return the new numbers of the items that follow a dropped one in a list."""
        numbers = {}
        lists: dict[tuple[Block | None, int], tuple[int, int]] = {}  # the last number, and how many were dropped
        for block in self.blocks:
            start = ITEM_START.match(self.body, block.start) if block.kind is BlockKind.ITEM else None
            if start and start["number"]:
                number = int(start["number"])
                last, dropped = lists.get((block.parent, block.depth), (0, 0))
                dropped = dropped if number == last + 1 else 0
                if dropped:
                    numbers[block] = number - dropped
                lists[block.parent, block.depth] = number, dropped + (block not in staying)
        return numbers

    def _joined(self, spans: list[int], texts: Mapping[int, str]) -> str:
        pieces = []
        for previous, span in zip([None, *spans], spans, strict=False):
            if previous is not None:
                between = self.body[self.places[previous][1] : self.places[span][0]]
                if previous + 1 < span:  # in wrapped text, a space would make one long line
                    between = next(iter(LINE_BREAK.findall(between)), " ")
                pieces.append(between)
            pieces.append(texts.get(span, self.text(span)))
        return "".join(pieces)

    def _gap(self, previous: Block | None, block: Block) -> str:
        if previous is None:
            return ""
        between = self.body[previous.end : block.start]
        if not between.strip():
            return between
        is_listed = block.kind in (BlockKind.ITEM, BlockKind.ROW)
        is_one_list = is_listed and (previous.kind is block.kind or previous is block.parent)
        return "\n" if is_one_list and not re.match(r"\n[ \t]*\n", between) else "\n\n"


def with_headings_at(text: str, level: int) -> str:
    """Return the text with its highest headings at this level."""
    headings = [block for block in Outline(text).blocks if block.kind is BlockKind.HEADING]
    shift = level - min((block.depth for block in headings), default=level)
    for block in reversed(headings):
        text = f"{text[: block.start]}{'#' * min(block.depth + shift, 6)} {text[block.content :]}"
    return text


def _introduces(last_sentence: str, block: Block) -> bool:
    is_bold_line = block.kind is BlockKind.PARAGRAPH and len(block.spans) == 1 and BOLD.fullmatch(last_sentence)
    return last_sentence.rstrip("*_").endswith((":", "：")) or bool(is_bold_line and "." not in last_sentence[-3:])


def _blocks(body: str) -> Iterator[Block]:
    lines = body.split("\n")
    offset = number = 0
    while number < len(lines):
        line = lines[number]
        kind, content, last = _block_at(lines, number)
        length = sum(map(len, lines[number : last + 1])) + last - number
        if line.strip():
            heading = HEADING_START.match(line)
            depth = len(heading[1]) if heading else len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
            yield Block(kind, offset, offset + content, offset + length, depth)
        offset, number = offset + length + 1, last + 1


def _block_at(lines: list[str], first: int) -> tuple[BlockKind, int, int]:
    """Return the kind of the block that starts on this line, the length of its prefix, and its last line."""
    line = lines[first]
    if fence := FENCE_START.match(line):
        closing = (at for at in range(first + 1, len(lines)) if lines[at].lstrip().startswith(fence[1]))
        return BlockKind.CODE, fence.start(1), next(closing, len(lines) - 1)
    if opening := RAW_START.match(line):
        closing = (at for at in range(first, len(lines)) if RAW_ENDS[opening[1]] in lines[at])
        return BlockKind.CODE, opening.start(1), next(closing, len(lines) - 1)
    if not _has_words(line):
        return BlockKind.RULE, len(line), first
    if heading := HEADING_START.match(line):
        return BlockKind.HEADING, heading.end(), first
    indent = len(line) - len(line.lstrip())
    if line.startswith("|", indent):
        is_header = first + 1 < len(lines) and TABLE_RULE.fullmatch(lines[first + 1])
        return (BlockKind.TABLE_HEADER, indent, first + 1) if is_header else (BlockKind.ROW, indent, first)
    last = first
    while last + 1 < len(lines) and _continues(lines[last + 1]):
        last += 1
    start = ITEM_START.match(line) or INDENT.match(line)
    return BlockKind.ITEM if ITEM_START.match(line) else BlockKind.PARAGRAPH, start.end() if start else 0, last


def _has_words(line: str) -> bool:
    return bool(line.strip().strip("-*_=>|: "))


def _continues(line: str) -> bool:
    starts = (FENCE_START, RAW_START, HEADING_START, ITEM_START, OWN_LINE)
    return _has_words(line) and not line.lstrip().startswith("|") and not any(start.match(line) for start in starts)


def _sentences(body: str, block: Block) -> Iterator[tuple[int, int]]:
    """Yield the places of a block's spans. None ends inside code, brackets or bold text."""
    if block.kind is BlockKind.RULE:
        return
    start, end = block.content, block.content + len(body[block.content : block.end].rstrip())
    brackets, is_bold = 0, False
    for token in TOKEN.finditer(body, start, end) if block.kind in (BlockKind.PARAGRAPH, BlockKind.ITEM) else ():
        if token["gap"] is None:
            is_bold ^= token[0] == "**"
            brackets = max(brackets + (token[0] in "([") - (token[0] in ")]"), 0)
            continue
        sentence = body[start : min(token.start(), start + 40)]
        is_label = len(sentence.split()) <= 2 and (sentence.startswith("**") or sentence[:1].isdigit())
        if not (brackets or is_bold or is_label or token.end() == end or body[token.end()].islower()):
            yield start, token.start()
            start = token.end()
    yield start, end
