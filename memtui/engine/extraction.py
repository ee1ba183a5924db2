"""Learn from conversations. The app, the command and the idle hook call the same function."""

import os
import time
from collections.abc import Callable, Collection, Iterable
from functools import cache, partial
from typing import Any

from msgspec.structs import replace

from memtui.config import Settings
from memtui.engine import review
from memtui.engine.core import Engine
from memtui.engine.exclusion import why_kept_from_models
from memtui.engine.model_runs import RunKind, model_factory, run_lock, tracked, unfinished
from memtui.engine.privacy_guard import PrivacyGuard
from memtui.engine.project_settings import settings_for
from memtui.engine.provenance import note_repeats
from memtui.errors import Busy, MemtuiError, UsageError, Withdrawn
from memtui.extract.backlog import WATERMARK, Backlog
from memtui.extract.existing_memories import ExistingMemories
from memtui.extract.fact import Fact
from memtui.extract.failures import FAILURES, Failures
from memtui.extract.proposing import finding_for, refusal
from memtui.extract.run import Extraction, Job, as_memory
from memtui.integrations.harnmem import config as harnmem
from memtui.integrations.memsearch import capture
from memtui.integrations.memsearch.store import MemsearchStore
from memtui.llm.specs import FORMS
from memtui.loading.standing_instructions import StandingInstructions
from memtui.loading.statements import Instructions
from memtui.memory import Fields, Scope
from memtui.plan import Plan
from memtui.projects import real_folder
from memtui.registry import INSTRUCTION_STORES
from memtui.review.finding import Code, Finding, accepted
from memtui.review.policy import Policy
from memtui.review.report import Progress, Report
from memtui.search.selection import Selection
from memtui.storage.records import Records
from memtui.text import counted
from memtui.transcripts import sources
from memtui.transcripts.turns import SOURCES, Conversation

NEWEST = 5  # conversations in a plain run
RUNS = Records[dict[str, Any]]("extract-run")  # "last"
SET_ASIDE = (
    "Turns of {} are set aside, since {} refused them or answered badly twice. Another model reads them at once. "
    "This one is asked again after a day or more, unless it refused."
)
NO_MODEL = (
    "Extraction needs a model, and none is chosen, so nothing was sent. Give --model, set MEMTUI_MODEL, "
    f"put extract_model in config.toml, or choose one in the app. A model is {FORMS}."
)


def extract(
    engine: Engine,
    selection: Selection,
    *,
    unattended: bool,
    model: str | None = None,
    days: int | None = None,
    agents: Collection[str] | None = None,
    most: int = NEWEST,
    is_over: Callable[[Conversation], bool] = lambda conversation: True,
    max_calls: int | None = None,
    timeout: float | None = None,
    dry_run: bool = False,
    progress: Progress = lambda stage, done, total: None,
    announce: Callable[[str], None] = lambda message: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> Report:
    """Only an unattended run saves memories, to the selection's store if it has one. `announce` precedes any call.

    A run in the background names its `agents`. It reads `most` conversations, or with `days` all that are so recent."""
    settings, store = engine.settings, selection.store or engine.settings.extract_store
    if store not in engine.stores:
        raise UsageError(f"'extract_store' must be one of {', '.join(engine.stores)}, not '{store}'.")
    spec = chosen_model(engine, model)
    connect = model_factory(engine, spec, max_calls, timeout, cancelled)
    with run_lock(engine, RunKind.EXTRACT), tracked(engine, RunKind.EXTRACT, spec, dry_run=dry_run):
        guard = PrivacyGuard(engine)
        engine.refresh(progress=partial(progress, "Reading memories"))
        skipped: list[str] = []
        failures = Failures(spec, engine.state.records(FAILURES))
        backlog = Backlog(settings, engine.state.records(WATERMARK), skipped.append, failures)
        since = time.time() - min(days, 100_000) * 86400 if days else float("-inf")
        found = sources.conversations(settings, skipped.append)
        found = [one for one in found if one.modified >= since and one.agent in (SOURCES if agents is None else agents)]
        is_given = spec != settings.model_for("extract")
        put_off = cache(partial(_why_put_off, settings, store, in_background=agents is not None, any_model=is_given))
        limit = None if days else most
        jobs, calls = _jobs(engine, backlog, filter(is_over, found), selection.project, store, limit, put_off, skipped)
        known_in = cache(partial(_known, engine, store))
        run = Extraction(connect(), backlog, known_in, settings.extract_journal, guard.using)
        if jobs:
            capped = f" This run stops at {run.model.caps.max_calls}." * (calls > run.model.caps.max_calls)
            announce(f"{counted(len(jobs), 'conversation')} to read: about {counted(calls, 'call')}.{capped}")
        run.over(jobs, calls, progress)
        try:
            with guard.using(list(run.shown.values()), run.folders):
                report = _conclude(engine, run, selection, store, unattended, dry_run).using(run.model)
        except Withdrawn as error:
            why = f"{error} Nothing was saved, and the next run reads these conversations again."
            report = Report(skipped=[why]).using(run.model)
            if not dry_run:
                engine.state.keep(RUNS, {"last": report.summary() | {"skipped": [why]}})
            return report
        if backlog.set_aside:
            skipped.append(SET_ASIDE.format(counted(len(backlog.set_aside), "conversation"), spec))
        skipped = [*dict.fromkeys(skipped), *run.skipped, *report.skipped]
        report = report._replace(skipped=skipped, usage=report.usage if jobs else None)
        if not dry_run:
            engine.state.keep(FAILURES, failures.changed)
            engine.state.keep(WATERMARK, backlog.moved)  # last: a run that dies before this is simply read again
            engine.state.keep(RUNS, {"last": report.summary() | {"skipped": skipped}})
        return report


def extraction_status(engine: Engine) -> dict[str, Any]:
    """`backlog` counts the conversations, of all projects, that changed since they were last read."""
    backlog = Backlog(engine.settings, engine.state.records(WATERMARK), lambda message: None)
    changed = sum(1 for _ in backlog.changed(sources.conversations(engine.settings)))
    last = engine.state.record(RUNS, "last")
    return {"model": engine.settings.model_for("extract"), "backlog": changed, "last_run": last} | unfinished(
        engine, RunKind.EXTRACT
    )


def chosen_model(engine: Engine, given: str | None) -> str:
    if spec := given or engine.settings.model_for("extract"):
        return spec
    raise UsageError(NO_MODEL)


def _jobs(
    engine: Engine,
    backlog: Backlog,
    found: Iterable[Conversation],
    wanted: str | None,
    store: str,
    most: int | None,
    put_off: Callable[[str | None], str | None],
    skipped: list[str],
) -> tuple[list[Job], int]:
    """Return the newest conversations with something to ask about, oldest first, and how many calls they take.

    Those on which the model has failed come after them, and take none of their places.
    """
    project_of, obstacle = cache(partial(_project_of, engine)), cache(partial(_obstacle, engine, store))
    private = cache(partial(why_kept_from_models, engine.settings))
    jobs: list[Job] = []
    retries: list[Job] = []
    calls = 0
    for changed in backlog.changed(found):
        if changed.folder and wanted not in (None, project_of(changed.folder)):
            continue
        try:
            conversation = sources.opened(changed, skipped.append)
            project = project_of(conversation.folder) if conversation else None
            if conversation and wanted not in (None, project):
                backlog.pass_over(conversation)
                continue
            if conversation and (why_not := private(project) or private(real_folder(conversation.folder))):
                backlog.pass_over(conversation)
                skipped.append(why_not)
                continue
            if conversation and (why_not := put_off(project)):
                skipped.append(why_not)
                continue
            waiting = backlog.waiting(conversation, redacted=False) if conversation else ()
            failed = [backlog.failures.has_failed(window) for window in waiting]
        except MemtuiError as error:
            skipped.append(str(error))
            continue
        if not (conversation and failed):
            backlog.advance(changed, [], finished=True)
        elif why := obstacle(project):
            if wanted:
                raise why
            skipped.append(str(why))
        elif all(failed):
            if len(retries) != most:
                retries.append((conversation, project))
                calls += len(failed)
        elif len(jobs) == most:
            skipped.append("Older conversations wait. The next run takes more, and `extract --days N` takes them all.")
            break
        else:
            jobs.append((conversation, project))
            calls += len(failed)
    engine.projects.learn(project for _, project in jobs + retries if project)
    return jobs[::-1] + retries[::-1], calls


def are_alike(one: Settings, other: Settings, *, in_background: bool, any_model: bool = False) -> bool:
    """Return whether one run can extract for projects with these two settings."""
    keys = ["extract_store", "extract_journal", *(["on_idle", "extract_on_idle"] if in_background else [])]
    has_one_model = any_model or one.model_for("extract") == other.model_for("extract")
    return has_one_model and all(getattr(one, key) == getattr(other, key) for key in keys)


def _why_put_off(
    settings: Settings, store: str, project: str | None, *, in_background: bool, any_model: bool
) -> str | None:
    """Return why a run with these settings must leave a project's conversations to another run, or None."""
    if not are_alike(settings, settings_for(settings, project), in_background=in_background, any_model=any_model):
        return f"{project or 'A folder'} has other settings for extraction, so it is read only by a run of its own."
    if in_background and store == "harnmem" and not harnmem.config_for(project).auto_extract:
        return f"HarnMem's own settings switch extraction off for {project or 'the user scope'}."
    return harnmem.why_closed(project) if in_background and store == "harnmem" else None


def _project_of(engine: Engine, folder: str) -> str | None:
    """Where a whole repository is gone, no `.git` is left to tell that a folder lay inside it."""
    if not os.path.isabs(folder) or "\0" in folder:
        return None
    roots, real = engine.projects.roots, real_folder(folder)
    found = roots.get(folder) or engine.projects.project_of(real)
    above = os.path.dirname(found)
    while not os.path.isdir(above) and above != os.path.dirname(above):
        found, above = roots.get(above, found), os.path.dirname(above)
    return found


def _obstacle(engine: Engine, store: str, project: str | None) -> MemtuiError | None:
    """Why the store cannot take this project's memories now. Its conversations then stay unread."""
    try:
        trial = Fields(name="memtui trial", description="A trial", body="It is never written.")
        made = engine.editor.create(Plan(engine.state), store, "project" if project else "user", project, trial)
    except MemtuiError as error:
        return error
    why = engine.stores[store].busy(made.collection)
    return Busy(why) if why else None


def _known(engine: Engine, store: str, project: str | None) -> ExistingMemories:
    selection = Selection(project, scope=None if project else Scope.USER, statuses=())
    near = (item.shown for item in engine.trash() if item.memory.project in (project, None))
    trashed = (memory for memory in near if memory.store not in INSTRUCTION_STORES)
    new = (found for found in review.waiting(engine, selection) if found.code in (Code.CREATE, Code.DISTIL))
    drafts = (as_memory(found.draft) for found in new if found.draft)
    instructions = Instructions(StandingInstructions(engine.settings), store, project)
    return ExistingMemories([*engine.catalog.memories(selection), *trashed, *drafts], instructions)


def _conclude(
    engine: Engine, run: Extraction, selection: Selection, store: str, unattended: bool, dry_run: bool
) -> Report:
    """Everything is queued before anything is saved, so undo leaves a run's memories waiting rather than lost."""
    queue = review.queue(engine)
    found, rejected = _findings(engine, run.facts, store)
    reachable = engine.catalog.memories(Selection(selection.project, store), bodies=False) if found else []
    found = Policy(engine.editor, engine.state, reachable).assess(list(filter(queue.is_open, found)))
    if not dry_run:
        queue.update(add=found)
    unasked = [accepted(finding) for finding in found if unattended and finding.safe]

    def add_entries(plan: Plan) -> None:
        journals = engine.stores["memsearch"]
        assert isinstance(journals, MemsearchStore)
        saved = engine.catalog.memories(Selection(store=journals.name), bodies=False)
        added = counted(capture.stage(plan, journals, run.entries, saved), "journal entry", "journal entries")
        plan.note(f"{'Would add' if dry_run else 'Added'} {added}.")

    done = review.decide(engine, unasked, "Extract", dry_run=dry_run, also=add_entries if run.entries else None)
    waiting = {finding.id: finding for finding in (*review.waiting(engine, Selection(selection.project)), *found)}
    applied = {finding.id for finding in done.applied}
    return done._replace(
        pending=[finding for finding in waiting.values() if finding.id not in applied],
        rejected=rejected,
        errors=run.errors,
        notes=[*done.notes, *note_repeats(engine, run.facts, dry_run=dry_run)],
    )


def _findings(engine: Engine, facts: list[Fact], store: str) -> tuple[list[Finding], list[Finding]]:
    """Return the facts that can be written, and those that were refused."""
    found, rejected = [], [refusal(fact) for fact in facts if fact.kind == "refused"]
    for fact in facts:
        if fact.kind in ("new", "update"):
            try:
                finding = finding_for(fact, engine.stores, store)
                found.append(replace(finding, diff=review.preview(engine, accepted(finding))))
            except MemtuiError as error:
                rejected.append(refusal(fact.refused(f"It cannot be written. {error}")))
    return found, rejected
