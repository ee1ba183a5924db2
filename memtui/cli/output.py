"""Tables on a terminal, plain lines in a pipe, and JSON on request."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from memtui.memory import Memory, Status
from memtui.text import one_line, printable

DIFF_STYLES = {"+": "32", "-": "31", "@": "2"}
NARROWEST = 12


class Advice(str):
    """A note on an exception that is ours, and so may be shown even when the exception's own message may not."""


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def agrees(question: str, default: bool) -> bool:
    say(f"{question} [{'Y/n' if default else 'y/N'}]")
    reply = sys.stdin.readline().lower()
    return default if reply == "\n" else reply.strip() in ("y", "yes")


def write(text: str) -> None:
    print(printable(text))


def write_json(value: object) -> None:
    print(json.dumps(value), flush=True)


def styled(text: str, code: str | None) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if code and sys.stdout.isatty() and not os.environ.get("NO_COLOR") else text


def write_diff(diff: str) -> None:
    for line in printable(diff).splitlines():
        print(styled(line, DIFF_STYLES.get(line[:1])))


def write_table(headings: Sequence[str], rows: Sequence[Sequence[object]], empty: str = "") -> None:
    cells = [[printable(one_line(str(cell if cell is not None else ""))) for cell in row] for row in rows]
    if not cells:
        if empty:
            say(empty)
    elif not sys.stdout.isatty():
        print("\n".join("\t".join(row) for row in cells))
    else:
        # Rich's own Table takes seconds for thousands of rows.
        import shutil

        from rich.cells import cell_len, set_cell_size

        widths = [max(map(cell_len, column)) for column in zip(headings, *cells, strict=True)]
        room = shutil.get_terminal_size().columns - 2 * (len(widths) - 1)
        while sum(widths) > room and max(widths) > NARROWEST:
            widths[widths.index(max(widths))] = min(max(widths) - 1, room)

        def line(row: Sequence[str]) -> str:
            cut = (
                set_cell_size(cell, width) if cell_len(cell) <= width else set_cell_size(cell, width - 1) + "…"
                for cell, width in zip(row, widths, strict=True)
            )
            return "  ".join(cut).rstrip()

        print("\n".join([styled(line(headings), "1"), *map(line, cells)]))


def write_memories(
    memories: Sequence[Memory],
    empty: str,
    last: tuple[str, Sequence[str]] | None = None,
    ages: dict[str, float] | None = None,
) -> None:
    """`last` is a heading and its cells, in place of the descriptions. `ages` gives truer times, by id."""
    from memtui.engine.describe import age, place

    heading, texts = last or ("Description", [m.problem or m.description or "" for m in memories])
    rows = [
        (
            m.id,
            m.title,
            m.type if m.status in (Status.ACTIVE, Status.TRASHED) else m.status,
            m.store,
            place(m),
            age((ages or {}).get(m.id, m.modified)),
            text,
        )
        for m, text in zip(memories, texts, strict=True)
    ]
    write_table(("Id", "Title", "Type", "Store", "Where", "Age", heading), rows, empty)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """A callback for (done, total). The bar appears on a terminal, once the work proves to be long."""
    started = time.monotonic()
    shown: list[Any] = []

    def advance(done: int, total: int) -> None:
        if not shown and done < total and sys.stderr.isatty() and time.monotonic() - started > 0.3:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            bar.start()
            shown.extend((bar, bar.add_task(label)))
        if shown:
            shown[0].update(shown[1], completed=done, total=total)

    try:
        yield advance
    finally:
        if shown:
            shown[0].stop()
