"""Wire an agent up to memtui, or reverse that, as a plan."""

from typing import Any

from memtui.engine import Engine
from memtui.errors import MemtuiError
from memtui.install.entries import MADE, Originals, SettingsFile
from memtui.install.installer import Installer
from memtui.install.json_file import JsonFile
from memtui.install.toml_file import TomlFile
from memtui.plan import Plan
from memtui.registry import INSTALLERS
from memtui.secrets import redact
from memtui.storage.records import Records

ORIGINALS = Records[Originals]("install-found")  # by the agent's folder
ON_IDLE = "on_idle"


def installer(agent: str) -> Installer:
    return INSTALLERS[agent]()(agent)


def install(engine: Engine, plan: Plan, agent: str, *, on_idle: bool = False) -> None:
    """Stage the entries that add memtui to an agent's settings, and record what they replace."""
    plan.excerpting, tool = redact, installer(agent)
    tool.approves_saves = engine.settings.approve_saves
    if not _is_installed(plan, tool):
        originals: Originals = {ON_IDLE: []} if agent in _on_idle(engine, plan) else {}
        for path, entries in tool.entries(everywhere=True).items():
            originals |= _opened(plan, path).originals(entries)
        plan.put_record(ORIGINALS, tool.folder, originals)
    for path, entries in tool.entries().items():
        settings = _opened(plan, path)
        for entry in entries:
            settings.add(entry)
    tool.add(plan)
    if on_idle and agent not in (agents := _on_idle(engine, plan)):
        TomlFile(plan, engine.folders.config_file).set(ON_IDLE, [*agents, agent])


def uninstall(engine: Engine, plan: Plan, agent: str) -> None:
    """Stage the removal of what `install` added. What the user had before `install` stays, or comes back."""
    plan.excerpting, tool = redact, installer(agent)
    if not _is_installed(plan, tool):
        for path in _naming_memtui(plan, tool):
            plan.note(f"What {path} says of memtui was not put there by `install`, so it stays.")
        return
    originals: Originals = plan.record(ORIGINALS, tool.folder) or {}
    plan.put_record(ORIGINALS, tool.folder, None)
    tool.remove(plan)
    for path, entries in tool.entries(everywhere=True).items():
        _opened(plan, path).remove(entries, originals)
    if agent in (agents := _on_idle(engine, plan)) and ON_IDLE in originals:
        plan.note(
            f"You had `{ON_IDLE}` on for {agent} before `install`, so it stays on in {engine.folders.config_file}."
        )
    elif agent in agents:
        TomlFile(plan, engine.folders.config_file).set(ON_IDLE, [other for other in agents if other != agent] or None)


def wiring_status(engine: Engine) -> dict[str, dict[str, Any]]:
    """Return by agent: `wired` when install has nothing to do, `state` in words, and `on_idle`."""
    found = {}
    for agent in INSTALLERS:
        plan, tool = Plan(engine.state), installer(agent)
        is_wired, state = False, "not wired"
        try:
            if _naming_memtui(plan, tool) or tool.left_its_mark(plan):
                install(engine, plan, agent)
                is_wired = not plan.files
                state = "wired" if is_wired else f"partly wired, or to another memtui: run `memtui install {agent}`"
        except (MemtuiError, OSError) as error:
            state = str(error)
        found[agent] = {"wired": is_wired, "state": state, "on_idle": agent in engine.settings.on_idle}
    return found


def _is_installed(plan: Plan, tool: Installer) -> bool:
    records = [(ORIGINALS, tool.folder), *((MADE, path) for path in tool.entries(everywhere=True))]
    return any(plan.record(*place) is not None for place in records) or tool.left_its_mark(plan)


def _naming_memtui(plan: Plan, tool: Installer) -> list[str]:
    files = tool.entries(everywhere=True)
    return [path for path, entries in files.items() if any(map(_opened(plan, path).holds, entries))]


def _on_idle(engine: Engine, plan: Plan) -> list[str]:
    return TomlFile(plan, engine.folders.config_file).get((ON_IDLE,)) or []


def _opened(plan: Plan, path: str) -> SettingsFile:
    return TomlFile(plan, path) if path.endswith(".toml") else JsonFile(plan, path)
