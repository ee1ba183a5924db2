"""A memory as a page: its facts, its rendered body, and where it leads."""

from collections.abc import Sequence
from itertools import dropwhile
from typing import TYPE_CHECKING

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown
from rich.padding import Padding
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from memtui.engine import Engine
from memtui.engine.describe import age, place, tilde, warnings
from memtui.engine.links import Connection
from memtui.memory import Memory, MemoryKind, Status
from memtui.search.list_fields import readable_title, type_of
from memtui.text import one_line, printable
from memtui.tui import keys
from memtui.tui.styles import clickable, message, plain

if TYPE_CHECKING:
    from memtui.engine.usage import Use

# Without HTML and link definitions, which a renderer would hide: `<tag>` in a memory is text.
PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable(["reference", "image"])
PREVIEW_CHARACTERS = 4_000
READING_CHARACTERS = 40_000
WRAPPED = range(45, 121)  # the lengths of lines that their author has wrapped
IN_VIEW = 400  # characters of a body


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Padding(Text(self.text.plain.rstrip(), "markdown.code", overflow="fold"), (0, 0, 0, 2))


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Body(Markdown):
    elements = Markdown.elements | {"fence": _Code, "code_block": _Code, "heading_open": _Heading}

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = PARSER.parse(printable(text))
        for token in self.parsed:
            if token.children and "\n" in token.content:
                _keep_meant_breaks(token.content, token.children)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        parts = iter(super().__rich_console__(console, options))
        yield from dropwhile(lambda part: part == Segment.line(), parts)  # Rich puts a blank line before a first list


def _keep_meant_breaks(paragraph: str, parts: list[Token]) -> None:
    """Keep a paragraph's line breaks, but for those that only wrap a sentence."""
    is_wrapped = all(len(line) in WRAPPED for line in paragraph.split("\n")[:-1])
    said = [part for part in parts if part.content or part.type != "text"]
    for before, part, after in zip(said, said[1:], said[2:], strict=False):
        is_meant = not is_wrapped or before.content.endswith((".", "!", "?")) or after.type == "strong_open"
        if part.type == "softbreak" and is_meant:
            part.type = "hardbreak"


def card(
    engine: Engine,
    memory: Memory,
    links: Sequence[Connection] = (),
    limit: int = PREVIEW_CHARACTERS,
    terms: tuple[str, ...] = (),
    use: "Use | None" = None,
) -> Group:
    """Return a memory's page, with at most `limit` characters of its body."""
    facts = (
        type_of(memory),
        memory.status if memory.status not in (Status.ACTIVE, Status.TRASHED) else "",
        "pinned" if memory.pinned else "",
        "sensitive" if memory.sensitive else "",
        engine.stores[memory.store].label,
    )
    if aged := engine.catalog.ages([memory.id]).get(memory.id):
        memory = memory._replace(modified=aged.time)
    used = "" if not (use and use.is_known) else f"used {age(use.last, short=False)}" if use.total else str(use)
    facts_line = " · ".join(filter(None, (*facts, place(memory), age(memory.modified, short=False), used)))
    parts: list[RenderableType] = (
        [] if memory.kind == MemoryKind.INDEX_LINE else [plain(readable_title(memory), "bold")]
    )
    if description := memory.description:
        parts.append(plain(description[: limit // 10] + ("…" if len(description) > limit // 10 else "")))
    parts += [
        plain(one_line(facts_line), "muted"),
        *(message(f"! {warning}", "warning") for warning in warnings(memory)),
    ]
    if terms and (match := _far_match(memory, terms)):
        parts += [Text(), Text.assemble(("match  ", "muted"), plain(match))]
    if memory.body:
        parts += [Text(), _Body(memory.body[:limit])]
    if len(memory.body) > limit:
        parts += [
            Text(),
            Text(f"… {len(memory.body) - limit:,} more characters: {keys.of('stored_text')} shows them all", "warning"),
        ]
    table = Table.grid(padding=(0, 2))
    table.add_column(style="muted", no_wrap=True)
    table.add_column(overflow="fold")
    for link in links:
        name = plain(link.name, "accent") if link.memory else plain(f"{link.name} (missing)", "muted")
        table.add_row(Text(link.relation), clickable(name, f"app.visit('{link.memory.id}')") if link.memory else name)
    more = [
        ("use", str(use) if use else ""),
        ("name", memory.title if memory.title != readable_title(memory) else ""),
        ("tags", ", ".join(memory.tags)),
        ("origin", memory.origin),
        *memory.details,
    ]
    for label, value in (*more, ("index line", memory.index_line), ("file", tilde(memory.path)), ("id", memory.id)):
        if value:
            table.add_row(plain(label), plain(value[:limit], "muted"))
    return Group(*parts, Text(), table)


def _far_match(memory: Memory, terms: tuple[str, ...]) -> str:
    """Return the passage that a search found, if it may lie below the screen."""
    from memtui.search.snippets import passage

    found = passage(memory._replace(description=None), terms)
    return found if found.startswith("…") and found[1:40] not in one_line(memory.body[:IN_VIEW]) else ""
