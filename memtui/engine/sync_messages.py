"""What the command and the app say about a sync."""

from collections import Counter
from collections.abc import Iterator

from memtui.engine.describe import project_name, tilde
from memtui.engine.sync_rounds import SyncReport, changes_in_words
from memtui.memory import grouped
from memtui.secrets import redact
from memtui.sync.screening import SECRET, SECRET_LINES
from memtui.text import counted

LISTED = 4  # for each reason; the JSON has them all


def first_run(address: str, report: SyncReport) -> Iterator[str]:
    """Yield the lines that say what will leave the machine."""
    files = Counter(
        project_name(t.project) if t.project else "user scope" for t in report.sent if t.change != "records"
    )
    yield f"This is the first sync with {address}. Whoever can read that repository can read all that is sent to it."
    yield f"It sends {counted(files.total(), 'file')}:" if files else "It sends no files."
    yield from (f"  {count:6,}  {name}" for name, count in files.most_common())
    yield f"It receives: {changes_in_words(report.received)}."
    if waiting := sum(bool(each.finding) for each in report.held):
        yield f"{counted(waiting, 'change')} from another machine will wait for your review."
    if held := len(report.held) - waiting:
        yield f"It holds back {counted(held, 'file or folder', 'files or folders')}."
    if files:
        yield "The setting `exclude` keeps a whole project here."


def outcome(report: SyncReport, sending: str, receiving: str, review: str) -> Iterator[str]:
    """Yield the lines of a report. A direction without a verb is left out, and `review` says where findings are."""
    directions = ((sending, report.sent), (receiving, report.received))
    yield " ".join(f"{verb}: {changes_in_words(transfers)}." for verb, transfers in directions if verb)
    for finding in report.conflicts[:LISTED]:
        yield f"Conflict: {finding.message}"
    if report.waiting:
        yield f"{review} {counted(report.waiting, 'thing that waits', 'things that wait')} for you."
    for reason, held in grouped((held for held in report.held if not held.finding), lambda held: held.reason).items():
        yield f"Held back, since {reason}:"
        for each in held[:LISTED]:
            yield f"  {redact(tilde(each.path))}" + (f" ({'; '.join(each.places[:LISTED])})" if each.places else "")
        if held[LISTED:]:
            yield f"  and {len(held) - LISTED:,} more, which --json lists"
    if sending and any(held.reason in (SECRET, SECRET_LINES) for held in report.held):
        yield "Take the secret out or, if it is none, let the file go: `memtui sync --allow FILE`."
    if report.absent:
        more = f" and {len(report.absent) - LISTED:,} more" if report.absent[LISTED:] else ""
        names = ", ".join(report.absent[:LISTED]) + more
        yield f"Not on this machine yet: {names}. Run this again in such a project's folder, and its memory arrives."
        yield "If a clone here has another git remote, give both the same name with `memtui project name NAME`."
