"""Which agents will load text that a plan puts in an instruction file, and what they lose by the change."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from memtui.engine.core import Engine
from memtui.engine.describe import named, project_name, tilde
from memtui.engine.loading import Launch, launches
from memtui.loading import open_loader
from memtui.loading.contract import FileKind, Loss, When
from memtui.loading.files import Files
from memtui.memory import Memory, grouped
from memtui.plan import Plan
from memtui.projects import checkout_of
from memtui.stores import instruction_files


class LoadStatus(NamedTuple):
    agent: str
    label: str
    when: When
    reason: str


class Reach(NamedTuple):
    agents: list[LoadStatus]
    warnings: list[str]

    @property
    def notes(self) -> list[str]:
        """Return what to tell the user, the warnings first."""
        by_time = grouped(self.agents, lambda verdict: verdict.when)
        said = [f"Loaded at the start by {_labels(by_time[When.START])}."] if When.START in by_time else []
        for reason, some in grouped(by_time.get(When.ON_DEMAND, ()), lambda verdict: verdict.reason).items():
            said.append(f"Loaded only on demand by {_labels(some)}. {reason}")
        if said and When.NEVER in by_time:
            said.append(f"Not loaded by {_labels(by_time[When.NEVER])}.")
        return [*(f"Warning: {warning}" for warning in self.warnings), *([" ".join(said)] if said else [])]

    def to_json(self) -> dict[str, Any]:
        return {"agents": [verdict._asdict() for verdict in self.agents], "warnings": self.warnings}


def reach_of(engine: Engine, plan: Plan, memories: Sequence[Memory], path: str, texts: Sequence[str] = ()) -> Reach:
    """Judge by a launch at the top of the file's project. `texts` are those that the plan adds, if they are known."""
    known = instruction_files.named(path)
    base = known.folder if known else os.path.dirname(path)
    is_users = bool(known and known.is_users) or base in instruction_files.user_names(engine.settings)
    homes = (memory.project for memory in memories if memory.project and os.path.isdir(memory.project))
    home = next(homes, engine.here)
    folder = home if is_users else checkout_of(base) or (home if base.startswith(home + os.sep) else base)
    is_deeper = not is_users and base != folder
    before, after = (launches(engine, folder, staged, deep=is_deeper) for staged in (None, plan))
    verdicts = [_verdict(launch, path, texts) for launch in after]

    warnings = []
    if all(verdict.when is When.NEVER for verdict in verdicts):
        warnings.append(f"No agent will load it in {tilde(path)}.")
    for launch, verdict in zip(after, verdicts, strict=True):
        loader, row = open_loader(launch.agent, engine.settings, Files(), home), launch.row_of(path)
        had = [memory for memory in memories if memory.store == launch.agent or loader.lists(memory)]
        if verdict.when is When.NEVER and row and row.loss is Loss.CUT:
            warnings.append(f"{launch.label} will cut it off. {row.reason} {row.advice}".strip())
        elif verdict.when is When.NEVER and had:
            warnings.append(f"{launch.label} had {named(had)}, and will not load it there. {verdict.reason}")
    for old, new in zip(before, after, strict=True):
        warnings += _other_losses(old, new, path)
    project = None if is_users else engine.projects.project_of(folder)
    if project and (strangers := [memory for memory in memories if memory.project != project]):
        warnings.append(f"From now on {named(strangers)} will hold only in {project_name(project)}.")
    if expiring := [memory for memory in memories if memory.expires]:
        warnings.append(f"Instructions do not expire, as {named(expiring)} would have.")
    return Reach(verdicts, warnings)


def _verdict(launch: Launch, path: str, texts: Sequence[str]) -> LoadStatus:
    row = launch.row_of(path)
    if row is None:
        return LoadStatus(launch.agent, launch.label, When.NEVER, f"{launch.label} does not read that file.")
    is_cut = row.loss is Loss.CUT and not (texts and all(text[2:] in row.text for text in texts))
    return LoadStatus(launch.agent, launch.label, When.NEVER if is_cut else row.when, row.reason)


def _other_losses(before: Launch, after: Launch, path: str) -> Iterator[str]:
    """Yield a sentence for each file that loads today, and of which less will."""
    for old in before.start:
        new = after.row_of(old.path)
        if old.kind is not FileKind.INSTRUCTIONS or new is None or not os.path.exists(old.path):
            continue
        is_target = os.path.realpath(old.path) == os.path.realpath(path)
        if new.when is When.NEVER:
            yield f"{after.label} will no longer load {tilde(old.path)}. {new.reason} {new.advice}".strip()
        elif new.loss is Loss.CUT and old.text.rstrip()[-200:] not in new.text:
            lost = "the end of that file" if is_target else f"more of {tilde(old.path)}"
            yield f"{after.label} will lose {lost}. {new.reason}"


def _labels(verdicts: list[LoadStatus]) -> str:
    *others, last = (verdict.label for verdict in verdicts)
    return f"{', '.join(others)} and {last}" if others else last
