"""The dream, review and evaluate commands."""

from argparse import Namespace
from contextlib import suppress

from msgspec.structs import replace

from memtui.cli.common import fresh_engine
from memtui.cli.finding_output import accepting, named, of_kind, write_findings
from memtui.cli.output import say, write_json, write_table
from memtui.cli.proposal_output import print_report, run_unattended, stage_progress
from memtui.engine import Engine, dreams
from memtui.engine import review as reviews
from memtui.errors import EXPECTED, UsageError
from memtui.review.finding import RANK, Code, Decision, Finding, accepted, answering
from memtui.review.report import proposal_json
from memtui.text import counted

# --all cannot say which of two is right, what colleagues should get, or whether a folder was emptied on purpose.
ONE_BY_ONE = (Code.SIMILAR, Code.CONFLICT, Code.PROMOTE, Code.REMOVAL)


def dream(options: Namespace) -> int:
    return run_unattended(options, "dream", dreams.dream, apply=options.apply, if_due=options.if_due)


def review(options: Namespace) -> int:
    is_group = options.kind or options.all
    if options.action and bool(options.ids) == bool(is_group):
        raise UsageError(f"Say what to {options.action}: ids, --kind KIND or --all. `memtui review` lists what waits.")
    if (options.keep or options.answer is not None) and options.action != "accept":
        raise UsageError("--keep and --answer go with `review accept`.")
    engine = fresh_engine(options, history=True)
    chosen = _chosen(engine, options)
    if options.action in ("accept", "reject"):
        return _decide(engine, options, chosen)
    if options.json:
        write_json(list(map(proposal_json, reviews.with_diffs(engine, chosen))))
    elif chosen:
        write_findings(engine, chosen, "review", whole=bool(is_group), diffs=bool(options.diff or options.action))
        usual = [finding for finding in chosen if len(finding.options) == 1 and finding.code not in ONE_BY_ONE]
        if usual and (totals := reviews.outcome(engine, list(map(accepted, usual))).words()):
            say(f"In all: {totals}.")
        count = counted(len(chosen), "finding waits", "findings wait")
        say(f"{count}. `memtui review show ID` prints a diff; `accept` and `reject` take ids or --kind KIND.")
    else:
        say("Nothing waits.")
    return 0


def _chosen(engine: Engine, options: Namespace) -> list[Finding]:
    """Return what the ids or --kind name. The doctor's findings are not queued, so they are looked for on demand."""
    found = {finding.id: finding for finding in reviews.waiting(engine, engine.selection)}
    is_unknown = any(not any(name.startswith(prefix.lower()) for name in found) for prefix in options.ids)
    if is_unknown or RANK.get(options.kind, len(RANK)) < RANK[Code.COPY]:
        from memtui.engine import doctor

        found |= {finding.id: finding for finding in doctor.findings(engine, engine.selection)}
    return named(options.ids, list(found.values())) if options.ids else of_kind(options, list(found.values()))


def _decide(engine: Engine, options: Namespace, chosen: list[Finding]) -> int:
    if options.action == "reject":
        decisions = [Decision(finding, None) for finding in chosen]
    elif options.answer is not None:
        if len(chosen) != 1:
            raise UsageError("--answer goes with the id of one question.")
        decisions = [answering(chosen[0], options.answer)]
    else:
        fixable = [f for f in chosen if options.ids or (f.options and (options.kind or f.code not in ONE_BY_ONE))]
        if len(fixable) < len(chosen):
            say(f"{counted(len(chosen) - len(fixable), 'finding has', 'findings have')} no one fix, and will wait.")
        decisions = accepting(engine, fixable, options.keep)
    if options.json or options.dry_run:  # their diffs must be made before the change is
        decisions = [decision._replace(finding=_with_its_diff(engine, decision)) for decision in decisions]
    report = reviews.decide(engine, decisions, dry_run=options.dry_run)
    print_report(engine, options, report)
    return 1 if report.pending else 0


def _with_its_diff(engine: Engine, decision: Decision) -> Finding:
    with suppress(*EXPECTED):  # the report tells why it cannot be done
        if decision.option:
            return replace(decision.finding, diff=reviews.preview(engine, decision))
    return decision.finding


def evaluate(options: Namespace) -> int:
    from memtui.engine.evaluation import evaluate as scored

    with stage_progress() as progress:
        scores = scored(Engine(), options.folder, options.model, options.max_calls, options.timeout, progress)
    if options.json:
        write_json(scores)
    else:
        rows = [
            (name.replace("_", " "), f"{value['count']} of {value['of']}" if isinstance(value, dict) else value)
            for name, value in scores.items()
            if name not in ("usage", "skipped", "errors")
        ]
        write_table(("Measure", "Result"), rows)
    for message in (*scores["skipped"], *scores["errors"]):
        say(message)
    return 1 if scores["errors"] else 0
