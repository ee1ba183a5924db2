"""A finding's detail pane, on the doctor's screen and the review's."""

from rich.console import Group, RenderableType
from rich.text import Text

from memtui.engine import Engine, review
from memtui.engine.describe import tilde
from memtui.errors import EXPECTED
from memtui.review.finding import Decision, Finding, Option
from memtui.secrets import redact
from memtui.tui.look import Fitted, message, plain, shortened
from memtui.tui.widgets.diff import diff_view


def finding_view(engine: Engine, finding: Finding, option: Option | None, *more: RenderableType) -> RenderableType:
    """Return its message, evidence and checks, then `more`, then what the option would change."""
    parts: list[RenderableType] = [message(redact(finding.message), "bold")]
    parts += [Fitted(tilde(finding.path), "muted", shortened)] if finding.path else []
    parts += [plain(f"· {redact(line)}") for line in finding.evidence]
    for passed, text in finding.checks:
        parts.append(plain(f"✓ {text}", "good") if passed else plain(f"! {redact(text)}", "warning"))
    parts += [message(finding.advice, "warning")] if finding.advice else []
    parts += more
    if option:
        parts += [Text(), Text.assemble(message(f"{option.label}."), ("  It loses nothing." * finding.safe, "good"))]
        try:
            parts.append(diff_view(review.preview(engine, Decision(finding, option))))
        except EXPECTED as error:
            parts.append(message(f"It cannot be applied now: {error}", "warning"))
    return Group(*parts)
