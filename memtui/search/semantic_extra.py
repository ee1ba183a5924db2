"""Whether the `semantic` extra is installed, and the command that adds it."""

import json
import os
import sys
from importlib.util import find_spec

from memtui.shell import command_line

MODULES = ("huggingface_hub", "numpy", "onnx", "onnxruntime", "safetensors", "tokenizers")


def missing_extra(*, on_a_server: bool = False) -> str | None:
    """Return what to tell the user if search by meaning is not installed. With a server it needs only NumPy."""
    if all(map(find_spec, ["numpy"] if on_a_server else MODULES)):
        return None
    from importlib.metadata import distribution

    installed = distribution("memtui")
    installer = _installer(installed.read_text("INSTALLER") or "")
    target = _target(installed.read_text("direct_url.json") or "{}")
    command = command_line([*installer, *(target or [".[semantic]"])])
    where = "" if target else " in a clone of memtui"
    return f"Search by meaning is not installed. To add it, run this{where}: {command}"


def _installer(name: str) -> list[str]:
    if os.path.exists(os.path.join(sys.prefix, "uv-receipt.toml")):
        return ["uv", "tool", "install", "--force"]
    if os.path.exists(os.path.join(sys.prefix, "pipx_metadata.json")):
        return ["pipx", "install", "--force"]
    if name.strip() == "uv":  # its environments have no pip
        return ["uv", "pip", "install", "--python", sys.executable]
    return [sys.executable, "-m", "pip", "install"]


def _target(direct_url: str) -> list[str] | None:
    """Return the arguments that name where this memtui came from. Its bare name could fetch a stranger's package."""
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    origin = json.loads(direct_url)
    url = origin.get("url")
    if not url:
        return None
    if vcs := origin.get("vcs_info"):
        return [f"memtui[semantic] @ {vcs['vcs']}+{url}@{vcs['commit_id']}"]
    if not url.startswith("file:"):
        return [f"memtui[semantic] @ {url}"]
    path = url2pathname(urlsplit(url).path)
    editable = ["--editable"] if origin.get("dir_info", {}).get("editable") else []
    return [*editable, f"{path}[semantic]"] if os.path.exists(path) else None
