"""The tools that memtui knows: its own and those of plugins, all found as entry points."""

from contextlib import suppress
from functools import cache
from typing import cast

from memtui import entry_points
from memtui.errors import MemtuiError
from memtui.integration import Integration, Role

PUBLIC_PARTS = ("name", "label", "variables", "store", "options")  # of an `Integration`

_points = entry_points.installed()
_own = [cast(Integration, point.load()) for point in _points if point.package == "memtui"]
if not _own:
    raise ImportError("memtui is not installed. In its folder, run: pip install --editable .")

INTEGRATIONS = {tool.name: tool for tool in sorted(_own, key=lambda tool: tool.rank)}
# A plugin is imported on first use, since it may import any part of memtui itself.
PLUGINS: dict[str, entry_points.EntryPoint] = {}
for _point in _points:
    if _point.package != "memtui":
        _is_taken = _point.name in INTEGRATIONS or _point.name in PLUGINS
        PLUGINS[f"{_point.name}-{_point.package}" if _is_taken else _point.name] = _point
VERSIONS = {point.name: point.version for point in _points if point.package == "memtui"}
VERSIONS |= {name: point.version for name, point in PLUGINS.items()}

# Each of these is by the tool's name.
LABELS = {name: tool.label for name, tool in INTEGRATIONS.items()}
STORES = {name: tool.store for name, tool in INTEGRATIONS.items() if tool.store}
INSTRUCTION_STORES = tuple(name for name, tool in INTEGRATIONS.items() if tool.role is Role.INSTRUCTIONS)
LOG_STORES = tuple(name for name, tool in INTEGRATIONS.items() if tool.role is Role.LOG)
MEMORY_STORES = tuple(name for name in STORES if INTEGRATIONS[name].role is Role.MEMORY)
INSTRUCTION_FILES = {name: tool.instruction_files for name, tool in INTEGRATIONS.items() if tool.instruction_files}
READERS = {name: tool.transcripts for name, tool in INTEGRATIONS.items() if tool.transcripts}
USE_READERS = {name: tool.usage for name, tool in INTEGRATIONS.items() if tool.usage}
AGENTS = {name: tool.agent for name, tool in INTEGRATIONS.items() if tool.agent}
INSTALLERS = {name: tool.installer for name, tool in INTEGRATIONS.items() if tool.installer}
BACKENDS = {name: tool.backend for name, tool in INTEGRATIONS.items() if tool.backend}
LOADERS = {name: tool.loading for name, tool in INTEGRATIONS.items() if tool.loading}
# The tool and the generation for each name that `loads --agent` takes.
LOADING_AGENTS = {name + ending: (name, ending) for name in LOADERS for ending in ("", *INTEGRATIONS[name].generations)}


def integration(name: str) -> Integration | None:
    """Return the tool of this name, or None if there is none or its plugin is broken."""
    with suppress(MemtuiError):
        return load_plugin(name) if name in PLUGINS else INTEGRATIONS.get(name)
    return None


@cache
def load_plugin(name: str) -> Integration:
    """Import a plugin and return its tool. Raises MemtuiError, whatever is wrong with it."""
    point = PLUGINS[name]
    try:
        if point.name != name:
            raise MemtuiError(f"another store is named '{point.name}' already")
        tool = point.load()
        if not (isinstance(tool, Integration) and tool.name == name and tool.store):
            raise MemtuiError(f"{point.address} must be an Integration named '{name}' that has a store")
        for field, default in Integration._field_defaults.items():
            if field not in PUBLIC_PARTS and getattr(tool, field) != default:
                raise MemtuiError(f"an Integration's '{field}' is not open to plugins")
        return tool._replace(label=str(tool.label), variables=tuple(map(str, tool.variables)), options={**tool.options})
    except (Exception, SystemExit) as error:
        raise plugin_failure(name, error) from error


def plugin_failure(name: str, error: BaseException, method: str = "") -> MemtuiError:
    """Return an error that names the plugin behind a store, and what went wrong in it."""
    point = PLUGINS[name]
    cause = str(error) if isinstance(error, MemtuiError) else f"{type(error).__name__}: {error}"
    where = f" in `{method}`" if method else ""
    return MemtuiError(f"The plugin {point.package} {point.version} failed{where}: {cause}")


def location_variables() -> list[str]:
    """Return the names of the environment's variables that say where memory is."""
    tools = filter(None, map(integration, sorted([*INTEGRATIONS, *PLUGINS])))
    own = ("MEMTUI_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME")
    return [*own, *(variable for tool in tools for variable in tool.variables)]
