"""Settings (flags, then MEMTUI_* variables, then config.toml) and the folders that hold our own state."""

import os
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from memtui.errors import MemtuiError, UsageError
from memtui.registry import INSTALLERS, PLUGINS, integration, location_variables

CHOICES = {
    "layout": ("auto", "below", "beside", "hidden"),
    "dream_apply": ("safe", "checked", "all"),
    "on_idle": (*INSTALLERS,),
}
RANGES = {
    "recall_limit": (1, 10),
    "recall_wait_ms": (0, 2_500),  # a hook gives up after three seconds
    "context_bytes": (0, 100_000),
    "idle_seconds": (0, 3_600),
    "catch_up_limit": (0, 1_000),
    "watch_idle_minutes": (1, 10_080),
}
# The store of a `[[folders]]` table checks its keys.
TABLES = {"folders": "[[folders]]", "plugins": "[plugins.NAME]", "projects": '[projects."FOLDER"]'}
PROJECT_KEYS = (
    *("context_bytes", "recall", "recall_limit", "recall_model", "recall_wait_ms"),
    *("save_store", "approve_user_saves", "serve_all_projects", "start_watch"),
    *("on_idle", "idle_seconds", "extract_on_idle", "dream_on_idle", "catch_up_limit"),
    *("extract_model", "extract_store", "extract_journal"),
)
KINDS = {list: "a list of texts", dict: "a table of texts", bool: "true or false", int: "a whole number", str: "text"}


class Settings(NamedTuple):
    editor: str = ""
    theme: str = ""
    layout: str = "auto"
    keys: Mapping[str, str] = {}
    roots: tuple[str, ...] = ()
    claude_dirs: tuple[str, ...] = ()
    trusted_memory_dirs: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    folders: tuple[Mapping[str, Any], ...] = ()
    plugins: Mapping[str, Mapping[str, Any]] = {}
    projects: Mapping[str, Mapping[str, Any]] = {}
    semantic: bool = False
    embedding_model: str = ""
    embedding_url: str = ""
    start_watch: bool = False
    watch_idle_minutes: int = 30
    context_bytes: int = 10_000
    recall: bool = True
    recall_limit: int = 0  # unset: it depends on who picks
    recall_wait_ms: int = 1_500
    model: str = ""
    dream_model: str = ""
    extract_model: str = ""
    recall_model: str = ""
    extract_store: str = "claude"
    extract_journal: bool = False
    save_store: str = "claude"
    approve_saves: bool = False
    approve_user_saves: bool = True
    serve_all_projects: bool = False
    serve_openclaw: bool = False
    on_idle: tuple[str, ...] = ()
    idle_seconds: int = 10
    extract_on_idle: bool = True
    dream_on_idle: bool = True
    catch_up_limit: int = 5
    feed_harnmem: bool = False
    sync_remote: str = ""
    sync_in_background: bool = False
    history_days: int = 90
    dream_apply: str = "safe"
    dream_context: int = 200_000
    dream_after_hours: int = 24
    dream_after_conversations: int = 5
    max_calls: int = 40
    timeout: int = 1800

    def model_for(self, purpose: str) -> str | None:
        """For "dream" or "extract". A variable outranks the config file, even where the file is more specific."""
        variable = os.environ.get(f"MEMTUI_{purpose.upper()}_MODEL") or os.environ.get("MEMTUI_MODEL")
        return variable or getattr(self, f"{purpose}_model") or self.model or None

    @property
    def embeds_on_a_server(self) -> bool:
        return self.embedding_model.startswith(("openai:", "ollama:"))


class Folders(NamedTuple):
    config: str
    cache: str
    data: str

    @property
    def config_file(self) -> str:
        return os.path.join(self.config, "config.toml")


def own_folders() -> Folders:
    if home := os.environ.get("MEMTUI_HOME"):
        home = os.path.abspath(os.path.expanduser(home))
        return Folders(home, os.path.join(home, "cache"), os.path.join(home, "data"))
    if sys.platform == "linux":  # importing platformdirs would add a tenth to the time of a search
        defaults = {"XDG_CONFIG_HOME": "~/.config", "XDG_CACHE_HOME": "~/.cache", "XDG_DATA_HOME": "~/.local/share"}
        bases = (
            os.environ[n] if os.path.isabs(os.environ.get(n, "")) else os.path.expanduser(d)
            for n, d in defaults.items()
        )
        return Folders(*(os.path.join(base, "memtui") for base in bases))
    from platformdirs import PlatformDirs

    platform = PlatformDirs("memtui", appauthor=False)
    return Folders(platform.user_config_dir, platform.user_cache_dir, platform.user_data_dir)


def whereabouts() -> list[str | None]:
    """Return the values of the variables that decide which memory a process sees."""
    settings = ("MEMTUI_ROOTS", "MEMTUI_CLAUDE_DIRS", "MEMTUI_TRUSTED_MEMORY_DIRS")
    return [os.environ.get(name) or None for name in ("HOME", *location_variables(), *settings)]


def private_file(folder: str, name: str) -> str:
    """The path of a file of ours, created if need be so that only its owner can read it."""
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        os.makedirs(folder, mode=0o700, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    return path


def flush_folder(folder: str) -> None:
    """Make the names in it outlast a power cut. Not every system can."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def load_settings(folders: Folders) -> Settings:
    import tomllib  # a search that `watch` answers reads no settings

    try:
        values = tomllib.loads(_config_text(folders))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{folders.config_file} is not valid UTF-8 TOML: {error}") from None
    chosen = {key: _checked(key, value, folders.config_file) for key, value in values.items()}
    for key in Settings._fields:
        variable = f"MEMTUI_{key.upper()}"
        if text := os.environ.get(variable):
            chosen[key] = _checked(key, _from_text(key, text), variable)
    return Settings(**chosen)


def save_setting(folders: Folders, key: str, value: str | bool | list[str]) -> None:
    """Change one key of config.toml and keep the rest, comments included."""
    import tomlkit

    load_settings(folders)  # a half-typed file is named as such, and left alone
    document = tomlkit.parse(_config_text(folders))
    document[key] = value
    try:
        path = os.path.realpath(private_file(folders.config, "config.toml"))
        draft = private_file(os.path.dirname(path), ".config.toml.new")
        with open(draft, "w", encoding="utf-8", newline="") as file:
            file.write(tomlkit.dumps(document))
        os.replace(draft, path)
    except OSError as error:
        raise MemtuiError(f"Cannot save {folders.config_file}: {error.strerror}") from None


def _config_text(folders: Folders) -> str:
    try:
        with open(folders.config_file, encoding="utf-8-sig", newline="") as file:
            return file.read()
    except FileNotFoundError:
        return ""


def _from_text(key: str, text: str) -> object:
    default = Settings._field_defaults[key]
    if isinstance(default, bool):
        return {"1": True, "true": True, "0": False, "false": False}.get(text.lower(), text)
    if isinstance(default, int):
        return int(text) if text.isdecimal() else text
    return text.split(os.pathsep) if isinstance(default, tuple) else text


def _checked(key: str, value: Any, source: str) -> Any:
    if key not in Settings._fields:
        raise UsageError(f"Unknown key '{key}' in {source}. The keys are: {', '.join(Settings._fields)}.")
    if key == "projects":
        return {_project_folder(f, source): _own(f, own, source) for f, own in _tables(key, value, source).items()}
    if key == "plugins":
        return {name: _options(name, table, source) for name, table in _tables(key, value, source).items()}
    if key in TABLES:
        return _tables(key, value, source)
    default = Settings._field_defaults[key]
    items = value if isinstance(value, list) else list(value.values()) if isinstance(value, dict) else [value]
    wanted = list if isinstance(default, tuple) else type(default)
    fits = (
        all(isinstance(item, str) for item in items)
        if wanted in (list, dict)
        else wanted is not int or str(value).isdecimal()
    )
    if type(value) is not wanted or not fits:
        raise UsageError(f"'{key}' in {source} must be {KINDS[wanted]}, not {value!r}.")
    if key in CHOICES and not set(items) <= set(CHOICES[key]):
        raise UsageError(f"'{key}' in {source} takes {', '.join(CHOICES[key])}, not {value!r}.")
    if key in RANGES and not RANGES[key][0] <= items[0] <= RANGES[key][1]:
        raise UsageError(f"'{key}' in {source} takes {RANGES[key][0]:,} to {RANGES[key][1]:,}, not {value:,}.")
    if key == "exclude" and not all(os.path.isabs(os.path.expanduser(item)) for item in value):
        raise UsageError(f"'exclude' in {source} takes paths that are absolute or start with ~, not {value!r}.")
    if wanted is list:
        return tuple(value if key in CHOICES else (os.path.abspath(os.path.expanduser(item)) for item in value))
    return value


def _options(name: str, table: dict[str, Any], source: str) -> dict[str, Any]:
    """Return a plugin's table, checked against its defaults. A broken plugin has its flagged row instead."""
    if name not in PLUGINS:
        installed = f"Those installed are: {', '.join(PLUGINS)}." if PLUGINS else "None is installed."
        raise UsageError(f"[plugins.{name}] in {source} names no plugin. {installed}")
    if (tool := integration(name)) is None:
        return table
    defaults = tool.options
    for key, value in table.items():
        if key not in defaults:
            known = f"Its keys are: {', '.join(defaults)}." if defaults else "It has none."
            raise UsageError(f"Unknown key '{key}' in [plugins.{name}] of {source}. {known}")
        if type(value) is not type(defaults[key]):
            raise UsageError(f"'{key}' in [plugins.{name}] of {source} must be like {defaults[key]!r}, not {value!r}.")
    return table


def _project_folder(folder: str, source: str) -> str:
    if "\0" in folder or not os.path.isabs(os.path.expanduser(folder)):
        raise UsageError(f"'projects' in {source} takes paths that are absolute or start with ~, not {folder!r}.")
    return folder


def _own(folder: str, table: dict[str, Any], source: str) -> dict[str, Any]:
    """Return a project's checked settings, without those that a variable outranks."""
    source = f'[projects."{folder}"] of {source}'
    for key in table:
        if key not in PROJECT_KEYS:
            raise UsageError(f"'{key}' cannot be set in {source}. A project's keys are: {', '.join(PROJECT_KEYS)}.")
    checked = {key: _checked(key, value, source) for key, value in table.items()}
    return {key: value for key, value in checked.items() if not os.environ.get(f"MEMTUI_{key.upper()}")}


def _tables(key: str, value: Any, source: str) -> Any:
    is_listed = isinstance(Settings._field_defaults[key], tuple)
    tables = value.values() if isinstance(value, dict) else value
    if not isinstance(value, list if is_listed else dict) or not all(isinstance(table, dict) for table in tables):
        raise UsageError(f"Write '{key}' as {TABLES[key]} tables in config.toml, and not as {value!r} in {source}.")
    return tuple(value) if is_listed else value
