"""What memtui knows of one tool. Every command loads each tool's `Integration`, so its parts load on first use."""

import os
from collections.abc import Callable, Mapping
from enum import StrEnum
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from memtui.memory import Scope

if TYPE_CHECKING:
    from memtui.config import Settings
    from memtui.install.installer import Installer
    from memtui.llm.call import Backend
    from memtui.loading.contract import Loader, Row
    from memtui.loading.files import Files
    from memtui.stores.contract import Store
    from memtui.transcripts.reader import TranscriptReader
    from memtui.transcripts.use_events import UseReader

RESULT_BYTES = 36_000


class Role(StrEnum):
    """What a store's entries are. Only memories are listed, served and dreamt about; all are searched."""

    MEMORY = "memory"
    INSTRUCTIONS = "instructions"  # sections of standing instructions, in folders that hold other files too
    LOG = "log"  # many thousands of rows that a tool appends. Its store is a `LogStore`, and has no history


class Agent(NamedTuple):
    """How a coding agent behaves towards the programs that serve it."""

    folder: Callable[[], str]  # returns where it keeps its user's settings
    project_variable: str = ""  # tells a hook or a server the launch folder, where the working folder may be another
    repeats_context: bool = False  # on resuming, it would add a second copy of a start hook's text
    subagent_tools: tuple[str, ...] = ()  # they start a subagent, and a hook may add to their `prompt`
    editing_tools: tuple[str, ...] = ()  # they write its own memory, at `file_path`; a hook can have it ask first
    is_memory_file: "Callable[[], Callable[[Settings, str, str], bool]] | None" = None  # for a launch folder and a path
    # Turns its hook events into Claude Code's form, and the answer that a function gives to those into its own.
    hook_adapter: "Callable[[], Callable[..., dict[str, Any] | None]] | None" = None
    refuses_lists: bool = False  # it fails on a tool's result that is a JSON array
    names_provider: bool = False  # its models are named PROVIDER/MODEL
    result_bytes: int = RESULT_BYTES  # it cuts the middle or the end out of a tool's result that is longer


class PromptPlugin(NamedTuple):
    """A plugin that puts a store's memories in an agent's prompt."""

    host: str  # the agent's name
    package: str  # the host's settings hold this when the plugin is on
    scopes: tuple[str, ...] = (Scope.USER, Scope.PROJECT)  # of the memories that it lists
    indexes: "Callable[[], Callable[[Settings, Files, str], list[Row]]] | None" = None  # for a launch folder


class InstructionFiles(NamedTuple):
    """The names of a tool's standing instructions. `rules/*.md` means such files at any depth below `rules`."""

    project: tuple[str, ...]  # from any folder of a project
    user: tuple[str, ...] = ()  # from `folder`
    folder: Callable[[], str] | None = None
    more_folders: str = ""  # the setting of ours that names further such folders
    rule_header: str = ""  # what a new file in a folder of rules must start with, to be loaded


class Integration(NamedTuple):
    """A tool, and the parts that it has. Each part is a function that imports and returns it: see `part`."""

    name: str
    label: str
    variables: tuple[str, ...] = ()  # of the environment, which say where it keeps its files
    store: "Callable[[], type[Store]] | None" = None
    options: Mapping[str, Any] = {}  # the keys of its `[plugins.NAME]` table, with their defaults
    role: Role = Role.MEMORY
    rank: int = 500  # the lower comes first, and a file that two stores find belongs to the first
    instruction_files: InstructionFiles | None = None
    transcripts: "Callable[[], TranscriptReader] | None" = None
    copies_transcripts: bool = False  # its transcripts are copies of agents' own
    usage: "Callable[[], UseReader] | None" = None  # finds the use of memories in its transcripts
    agent: Agent | None = None
    installer: "Callable[[], type[Installer]] | None" = None
    backend: "Callable[[], Callable[[], Backend]] | None" = None
    loading: "Callable[[], type[Loader]] | None" = None
    generations: tuple[str, ...] = ()  # that load different files; a user adds one to the name to choose it
    plugin: PromptPlugin | None = None
    read_by: tuple[str, ...] = ()  # the agents that use its store, if it is no agent itself


def part(package: str, address: str) -> Callable[[], Any]:
    """Return a function that imports the object at `MODULE:NAME` in a package."""
    module, _, name = address.partition(":")
    return lambda: getattr(import_module(f"{package}.{module}"), name)


def folder_from(variable: str, default: str, *below: str) -> Callable[[], str]:
    """Return a function that gives a folder, which a variable of the environment may move."""
    return lambda: os.path.join(os.path.abspath(os.path.expanduser(os.environ.get(variable) or default)), *below)
