"""The model's pass over what a dream has found."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from msgspec.structs import replace

from memtui.dream.advice import ageing, reshaping
from memtui.dream.advice.asking import NOTHING, Asker
from memtui.dream.advice.relating import clusters, relate
from memtui.dream.advice.topics import questions
from memtui.dream.run import Dream, project_of
from memtui.dream.schedule import ANSWERS
from memtui.errors import MemtuiError, ModelError
from memtui.llm import Model
from memtui.llm.call import BadAnswer, CapReached, PromptTooLarge, RefusedBefore, TimeUp
from memtui.memory import Memory, grouped, is_fixed
from memtui.plan import Plan
from memtui.review.finding import Code, Finding, accepted
from memtui.review.preview import preview
from memtui.review.report import Progress, Report
from memtui.stores.contract import Store

AT_ONCE = 4
ERRORS_UNTIL_STOP = 3


def consult(
    model: Model, dream: Dream, found: list[Finding], memories: list[Memory], known: Sequence[Memory], queued: set[str]
) -> tuple[Report, dict[str, Any]]:
    """Return the model's findings, as pending, and the records of its answers, which save asking again.

    `known` has the inactive and trashed memories too; `queued` has the ids of the model's waiting findings.
    """

    def is_new(finding: Finding) -> bool:
        return finding.id not in queued and dream.is_open(finding)

    asker = Asker(model, dream.state.records(ANSWERS), is_new)
    errors, skipped = _run(model, list(_tasks(asker, dream, found, memories, known)), dream.progress)
    findings = []
    for finding in filter(is_new, sorted(asker.findings, key=lambda f: (f.code != Code.MERGE, f.code, f.id))):
        try:
            diff = preview(dream.editor, Plan(dream.state), accepted(finding)) if finding.by_model else ""
            findings.append(replace(finding, diff=diff))
        except MemtuiError as error:
            asker.rejected.append(replace(finding, message=f"It cannot be written. {error}", options=()))
            asker.remember(finding.code, finding.memories, NOTHING)
    report = Report(pending=findings, rejected=asker.rejected, errors=errors, skipped=skipped)
    return report.using(model), asker.answers


def _run(model: Model, tasks: list[Callable[[], None]], progress: Progress) -> tuple[list[str], list[str]]:
    """Return the errors, and what was left undone. A question with no usable answer holds up no other."""
    errors: list[str] = []
    bad_answers: list[str] = []
    skipped: list[str] = []

    def attempt(task: Callable[[], None]) -> None:
        try:
            task()
        except (PromptTooLarge, RefusedBefore) as error:
            skipped.append(str(error))
        except BadAnswer as error:
            bad_answers.append(str(error))
        except (ModelError, TimeUp) as error:
            errors.append(str(error))
        except CapReached as error:
            if len(errors) < ERRORS_UNTIL_STOP:
                skipped.append(f"{error} The next run goes on from there.")
        if len(errors) >= ERRORS_UNTIL_STOP:
            model.stop()

    with ThreadPoolExecutor(AT_ONCE) as pool:
        try:
            progress("Asking the model", 0, len(tasks))
            for done, _ in enumerate(pool.map(attempt, tasks), 1):
                progress("Asking the model", done, len(tasks))
        finally:
            model.stop()
    return list(dict.fromkeys(errors + bad_answers)), list(dict.fromkeys(skipped + model.dropped))


def _tasks(
    asker: Asker, dream: Dream, found: list[Finding], memories: list[Memory], known: Sequence[Memory]
) -> Iterator[Callable[[], None]]:
    """Yield the questions, the most useful first, since a cap may end the run. No call mixes projects."""
    stores, editable = dream.editor.stores, dream.editable
    for pairs in clusters(found):
        yield partial(relate, asker, pairs, editable, dream.is_open)
    retiring = {finding.memories[1].id for finding in found if finding.code == Code.SUPERSEDE}
    visible = [memory for memory in memories if not memory.sensitive and memory.id not in retiring]
    projects = grouped(known, project_of)
    for shelf in grouped(visible, lambda memory: f"{memory.root} {project_of(memory)}").values():
        store = stores[shelf[0].store]
        own = [memory for memory in shelf if memory.kind == "memory" and not is_fixed(memory)]
        described = [memory for memory in own if "description" in editable(memory)]
        yield from questions(asker, ageing.DATES, [m for m in own if ageing.may_be_dated(m)])
        yield from questions(asker, ageing.PRUNE, [m for m in own if ageing.may_expire(m)])
        if own:
            yield from questions(asker, reshaping.SHORTEN, reshaping.long_lines(store, Plan(dream.state), own))
        if shelf[0].scope in store.scopes:
            yield from questions(asker, reshaping.SPLIT, [m for m in described if reshaping.is_overgrown(m)])
        yield from questions(asker, ageing.DESCRIPTION, [m for m in described if ageing.may_be_misdescribed(m)])
    for project, entries in grouped((m for m in visible if m.kind == "journal" and m.project), project_of).items():
        lasting = [memory for memory in projects.get(project, []) if memory.kind != "journal"]
        topic = reshaping.distilling(_main_store(stores, lasting), lasting)
        yield from questions(asker, topic, sorted(entries, key=lambda entry: -entry.modified))


def _main_store(stores: dict[str, Store], memories: list[Memory]) -> Store:
    """Where a project keeps most of its lasting memories; with none, the first store that could."""
    counts = Counter(m.store for m in memories if m.kind == "memory" and m.status == "active" and not m.readonly)
    able = (store for store in stores.values() if "project" in store.scopes and store.types)
    return max(able, key=lambda store: counts[store.name])
