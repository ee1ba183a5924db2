"""A finding's page in the Inbox."""

import re

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from memtui.engine import Engine, review
from memtui.engine.describe import age, place, tilde
from memtui.errors import EXPECTED
from memtui.memory import Memory, text_of
from memtui.review.finding import Code, Decision, Finding, Option
from memtui.secrets import redact
from memtui.text import beginning
from memtui.tui.styles import Fitted, message, plain, shortened
from memtui.tui.widgets.diff import compared, diff_view

SHOWN_CHARACTERS = 6000
EVIDENCE_STYLES = {r"Was|Old \w+|Dropped as a repeat": "bad", r"Now|New \w+|The repository, on .*?'": "good"}


def finding_view(engine: Engine, finding: Finding, option: Option | None, hint: str, *, brief: bool) -> RenderableType:
    """Return its message, checks and evidence, and unless `brief` what the option would change, which takes longer."""
    parts: list[RenderableType] = [message(redact(finding.message), "bold")]
    if finding.code == Code.WRITTEN:
        return Group(*parts, diff_view(finding.diff))
    parts += [plain(hint, "accent")] if hint else []
    parts += [Fitted(tilde(finding.path), "muted", shortened)] if finding.path and not finding.by_model else []
    for passed, text in finding.checks:
        parts.append(plain(f"✓ {text}", "good") if passed else plain(f"! {redact(text)}", "warning"))
    parts += [_evidence(line, finding.new_texts) for line in finding.evidence]
    parts += [message(finding.advice, "warning")] if finding.advice and finding.code != Code.ASK else []
    if brief:
        return Group(*parts)
    if finding.code in (Code.SIMILAR, Code.SUPERSEDE):
        parts += [Text(), _side_by_side(*finding.memories)]
    if option:
        remark = "  It loses nothing." if finding.safe else ""
        parts += [Text(), Text.assemble(message(f"{option.label}."), (remark, "good"))]
        try:
            parts.append(diff_view(review.preview(engine, Decision(finding, option)), finding.new_texts))
        except EXPECTED as error:
            parts.append(message(f"It cannot be applied now: {error}", "warning"))
    if finding.code in (Code.ARCHIVE, Code.ASK):
        memory = finding.memories[0]
        text = beginning(redact(text_of(memory)), SHOWN_CHARACTERS)
        parts += [Text(), plain(memory.title, "bold"), plain(_facts(memory), "muted"), plain(text)]
    return Group(*parts)


def _evidence(line: str, new_texts: tuple[str, ...]) -> Text:
    text = plain(f"· {redact(line)}")
    for labels, style in EVIDENCE_STYLES.items():
        if label := re.match(rf"· (?:{labels})(?: \(.*?\))?:", text.plain):
            text.stylize(style, 0, label.end())
    if new_texts:
        text.highlight_words(new_texts, "match")
    return text


def _facts(memory: Memory) -> str:
    return " · ".join((age(memory.modified), memory.store, place(memory)))


def _side_by_side(left: Memory, right: Memory) -> Table:
    table = Table.grid(padding=(0, 3), expand=True)
    for _ in range(2):
        table.add_column(ratio=1, overflow="fold")
    table.add_row(*(Text.assemble((f"{n} ", "key"), plain(m.title, "bold")) for n, m in enumerate((left, right), 1)))
    table.add_row(*(plain(_facts(memory), "muted") for memory in (left, right)))
    texts = ("\n\n".join(filter(None, (m.description, m.body[:SHOWN_CHARACTERS]))) for m in (left, right))
    table.add_row(*compared(next(texts), next(texts)))
    return table
