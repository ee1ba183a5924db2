"""The tools that memtui knows. Each is a package in `integrations/` that exports an `INTEGRATION`."""

from importlib import import_module

from memtui.integration import Integration

PACKAGES = (
    "claude",
    "localmemory",
    "memsearch",
    "opencode",
    "opencode2",
    "harnmem",
    "codex",
    "gemini",
    "cursor",
    "copilot",
    "serena",
    "memory_bank",
    "openclaw",
    "basic_memory",
    "instructions",  # last, since it leaves out the files that another store shows
)

INTEGRATIONS: dict[str, Integration] = {
    tool.name: tool for tool in (import_module(f"memtui.integrations.{name}").INTEGRATION for name in PACKAGES)
}
# Each of these is by the tool's name.
LABELS = {name: tool.label for name, tool in INTEGRATIONS.items()}
STORES = {name: tool.store for name, tool in INTEGRATIONS.items() if tool.store}
INSTRUCTION_STORES = tuple(name for name, tool in INTEGRATIONS.items() if tool.holds_instructions)
MEMORY_STORES = tuple(name for name in STORES if name not in INSTRUCTION_STORES)
INSTRUCTION_FILES = {name: tool.instruction_files for name, tool in INTEGRATIONS.items() if tool.instruction_files}
READERS = {name: tool.transcripts for name, tool in INTEGRATIONS.items() if tool.transcripts}
USE_READERS = {name: tool.usage for name, tool in INTEGRATIONS.items() if tool.usage}
AGENTS = {name: tool.agent for name, tool in INTEGRATIONS.items() if tool.agent}
INSTALLERS = {name: tool.installer for name, tool in INTEGRATIONS.items() if tool.installer}
BACKENDS = {name: tool.backend for name, tool in INTEGRATIONS.items() if tool.backend}
LOADERS = {name: tool.loading for name, tool in INTEGRATIONS.items() if tool.loading}
# The tool and the generation for each name that `loads --agent` takes.
LOADING_AGENTS = {name + ending: (name, ending) for name in LOADERS for ending in ("", *INTEGRATIONS[name].generations)}

# The variables that say where memory is.
LOCATIONS = (
    "MEMTUI_HOME",
    "XDG_CONFIG_HOME",
    "XDG_CACHE_HOME",
    "XDG_DATA_HOME",
    *(variable for name in sorted(INTEGRATIONS) for variable in INTEGRATIONS[name].variables),
)
