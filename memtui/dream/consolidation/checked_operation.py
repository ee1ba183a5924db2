"""One operation on its way to becoming a finding."""

import re
from dataclasses import dataclass, field

from memtui.dream.consolidation.guards import Refused, dangling, new_text
from memtui.dream.consolidation.notes import Cited, Note
from memtui.markdown.spans import BlockKind
from memtui.review.finding import Check, Code
from memtui.review.span_steps import Cut, NewHome, Reword
from memtui.review.steps import Step

LABEL = re.compile(r"\*\*[^*\n]{1,40}(?::\*\*|\*\*:) ")


@dataclass
class CheckedOperation:
    """An operation that has passed its own guards."""

    code: Code
    note: Note  # the one that changes or goes
    steps: list[Step] = field(default_factory=list)
    cited: list[Note] = field(default_factory=list)
    evidence: list[str] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    new_texts: list[str] = field(default_factory=list)
    gone: set[int] = field(default_factory=set)  # the spans that leave its note
    marks: list[str] = field(default_factory=list)  # the keys of the spans that it is about, if no step has them
    home: Note | NewHome | None = None
    name: str = ""  # the operation's id in the conversation with the model
    why: str = ""

    def wording(self, text: str, source: str, what: str, *, is_label: bool = False) -> str:
        """Return a model's text, checked against its source, and record it as new."""
        checked = new_text(text, source, what, is_label=is_label)
        if checked:
            self.new_texts.append(checked)
        return checked

    def strike(self, struck: Cited, replacement: str, taken: set[int]) -> None:
        """Add the steps that remove spans, of which the first may be replaced. Other operations have `taken` some."""
        note, (first, *others) = struck.note, struck.spans
        self.gone = set(others if replacement else struck.spans)
        staying = note.outline.without(self.gone)
        if stuck := dangling(note.outline, self.gone | taken) & self.gone or staying & self.gone:
            raise Refused(
                f"Span {min(stuck) + 1} opens text that stays, or is a row of a table. Strike that text too, or "
                "replace the span in an operation of its own."
            )
        if not staying:
            raise Refused("It would leave nothing. Archive the note instead.")
        if replacement:
            if note.outline.block_of[first].kind in (BlockKind.CODE, BlockKind.ROW, BlockKind.TABLE_HEADER):
                raise Refused("In code or a table, replace only the wrong words, with `old`.")
            label = LABEL.match(note.outline.text(first))
            text = label[0] + replacement if label and not replacement.startswith(label[0][:4]) else replacement
            self.steps.append(Reword(note.memory.id, note.outline.keys[first], "", text))
        self.steps += [Cut(note.memory.id, Cited(note, sorted(self.gone)).keys)] if self.gone else []

    def mend(self, cited: Cited, old: str, new: str) -> None:
        """Add the step that replaces some words of one span. A line break among them counts as a space."""
        pattern = r"\s+".join(map(re.escape, old.split()))
        found = [(span, match) for span in cited.spans for match in re.finditer(pattern, cited.note.visible(span))]
        if not pattern or len(found) != 1:
            raise Refused("The words in `old` must stand exactly once in the span.")
        ((span, match),), outline = found, cited.note.outline
        text, (start, end) = outline.text(span), match.span()
        if text[start:end] != match[0]:
            raise Refused("The words in `old` hold a secret.")
        if not new and text[start - 1 : start] == " " and not text[end : end + 1].isalnum():
            start -= 1
        mended = text[:start] + new + text[end:]
        is_unclosed = any(mended.count(mark) % 2 != text.count(mark) % 2 for mark in ("`", "**"))
        if is_unclosed or not any(map(str.isalnum, mended)):
            raise Refused("The span would be left empty, or with its code or bold marks unclosed.")
        self.steps.append(Reword(cited.note.memory.id, outline.keys[span], text[start:end], new))
