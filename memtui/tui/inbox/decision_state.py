"""The findings of the Inbox, with what the user has decided, marked, folded and searched for."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memtui.engine.describe import project_name
from memtui.engine.inbox import FULL_INDEX
from memtui.memory import grouped
from memtui.review.finding import Code, Decision, Finding
from memtui.search.list_fields import readable_title
from memtui.secrets import redact
from memtui.tui.inbox.kinds import PLACES, kind_of
from memtui.tui.marks import Marks

FEW = 10  # findings; with more, groups start folded


class Heading(NamedTuple):
    """The row above the findings of one code."""

    code: Code
    findings: list[Finding]

    @property
    def id(self) -> str:
        return self.code


Row = Heading | Finding


def members(row: Row | None) -> list[Finding]:
    """Return the findings that a row stands for."""
    return row.findings if isinstance(row, Heading) else [row] if row else []


def can_be_accepted_in_bulk(finding: Finding) -> bool:
    """Return whether `a` on its heading or on marks can decide it, which takes a confirmation if it is flagged."""
    return finding.code == Code.WRITTEN or (bool(finding.options) and finding.code not in (Code.SIMILAR, Code.ASK))


def rejected(finding: Finding) -> Decision:
    """Return the decision against it, which for an agent's write is to take it back."""
    return Decision(finding, finding.options[1] if finding.code == Code.WRITTEN else None)


class Worklist:
    """The Inbox's state, apart from any widget."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.decisions: dict[str, Decision] = {}
        self.marks = Marks[str]()
        self.groups: dict[Code, list[Finding]] = {}  # of those that the search finds
        self.query = ""
        self.is_touched = False  # the user has decided something, and not only the policy
        self.spans_projects = False
        self._folded: dict[Code, bool] = {}
        self._texts: dict[str, str] = {}

    def take(self, findings: Sequence[Finding]) -> None:
        """Hold these instead. A decision lasts while its finding rests on the same text and offers the same."""
        ranked = sorted(findings, key=lambda f: (PLACES.get(f.code, len(PLACES)), f.code, not f.is_flagged, _place(f)))
        now = {finding.id: finding for finding in ranked}
        lasting = ((now[key], made) for key, made in self.decisions.items() if key in now)
        self.decisions = {new.id: Decision(new, made.option) for new, made in lasting if _is_same(new, made.finding)}
        self.findings, self._texts = ranked, {}
        self.marks.drop(self.marks - now.keys())
        self.is_touched = self.is_touched and bool(self.decisions)
        self.spans_projects = len({finding.projects for finding in ranked if len(finding.projects) == 1}) > 1
        groups = grouped(ranked, lambda finding: finding.code)
        for code in groups:
            self._folded.setdefault(code, len(ranked) > FEW and len(groups) > 1)
        self.search(self.query)

    def search(self, query: str) -> None:
        self.query, words = query, query.casefold().split()
        found = (finding for finding in self.findings if all(word in self._text(finding) for word in words))
        self.groups = grouped(found, lambda finding: finding.code)

    def _text(self, finding: Finding) -> str:
        if finding.id not in self._texts:
            about = (text for m in finding.memories for text in (m.title, readable_title(m), m.description or ""))
            said = (
                finding.message,
                *finding.evidence,
                *(check.text for check in finding.checks),
                *about,
                *map(project_name, finding.projects),
            )
            self._texts[finding.id] = redact("\n".join((kind_of(finding.code).title, finding.code, *said))).casefold()
        return self._texts[finding.id]

    def rows(self) -> list[Row]:
        """Return each kind's heading and, unless that is folded, its findings. A single one needs no heading."""
        rows: list[Row] = []
        for code, own in self.groups.items():
            rows += [Heading(code, own)] if own[1:] else []
            rows += [] if self.is_folded(code) else own
        return rows

    def is_folded(self, code: Code) -> bool:
        return self._folded[code] and not self.query and len(self.groups[code]) > 1

    def fold(self, code: Code, folded: bool) -> None:
        self._folded[code] = folded

    def shown(self) -> list[Finding]:
        return [finding for own in self.groups.values() for finding in own]

    def marked(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.id in self.marks]

    def open(self, findings: Iterable[Finding]) -> list[Finding]:
        """Return those of these findings that are not decided."""
        return [finding for finding in findings if finding.id not in self.decisions]

    def suggested(self) -> list[Finding]:
        """Return those of the list that one key accepts."""
        return [finding for finding in self.shown() if finding.is_routine and kind_of(finding.code).suggested]


def _place(finding: Finding) -> str:
    return "" if finding.code == Code.WRITTEN else finding.path  # those come newest first


def _is_same(new: Finding, old: Finding) -> bool:
    if new.code in FULL_INDEX:  # its fix is worked out again when it is applied
        return bool(new.options) == bool(old.options)
    said = ([(m.id, m.name, m.description, m.body) for m in finding.memories] for finding in (new, old))
    return next(said) == next(said) and new.options == old.options
