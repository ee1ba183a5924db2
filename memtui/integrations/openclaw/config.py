"""What openclaw.json says about workspaces and about OpenClaw's own dream."""

import json
import os
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from memtui.stores.files import json_object
from memtui.stores.markdown_folder.store import MAIN

COMMENT = r"//.*|/\*(?s:.*?)\*/"
JSON5_TOKEN = rf"""
    "(?:[^"\\]|\\.)*+" | '(?P<single>(?:[^'\\]|\\.)*+)' | (?P<key>[A-Za-z_$][\w$]*+)(?=\s*:)
    | (?P<spare>{COMMENT}|,(?=(?:\s|(?>{COMMENT}))*+[}}\]]))"""


def workspaces(text: str) -> dict[str, str]:
    """Return the workspaces that the settings name, by their portable names."""
    agents = json_object(_loaded(text).get("agents"))
    listed = map(json_object, agents["list"]) if isinstance(agents.get("list"), list) else ()
    named = {MAIN: json_object(agents.get("defaults"))} | {f"workspace-{agent.get('id')}": agent for agent in listed}
    paths = {name: os.path.expanduser(str(agent.get("workspace")).replace("\0", "")) for name, agent in named.items()}
    return {name: path for name, path in paths.items() if os.path.isabs(path)}


def is_dreaming(text: str) -> bool:
    """Return whether its dream is on, as it is unless the settings turn it off."""
    value: Any = _loaded(text)
    for key in ("plugins", "entries", "memory-core", "config", "dreaming", "enabled"):
        value = json_object(value).get(key)
    return value is not False


@lru_cache(maxsize=2)
def _loaded(text: str) -> dict[str, Any]:
    """Return the settings, or nothing if they cannot be read.

    OpenClaw writes JSON, and also reads the comments, bare keys, single quotes and last commas of JSON5.
    """
    for is_plain in (True, False):
        with suppress(ValueError, RecursionError):
            return json_object(json.loads(text if is_plain else re.sub(JSON5_TOKEN, _as_json, text, flags=re.X)))
    return {}


def _as_json(token: re.Match[str]) -> str:
    if token["single"] is not None:
        return json.dumps(re.sub(r"\\(.)", r"\1", token["single"]))
    if token["key"]:
        return f'"{token["key"]}"'
    return "" if token["spare"] else token[0]
