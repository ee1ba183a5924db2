"""Where the embedding model lies."""

import json
import os
from contextlib import suppress
from typing import NamedTuple

from memtui.config import private_file
from memtui.memory import short_id

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
MEGABYTES = {DEFAULT_MODEL: 23, MULTILINGUAL_MODEL: 223}  # to fetch
NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # fastest first
TOKENIZER, WEIGHTS, CONFIG = "tokenizer.json", "model.safetensors", "config.json"


class ModelFiles(NamedTuple):
    network: str
    tokenizer: str

    @property
    def identity(self) -> str:
        """Changes when the model does, so that vectors of two models never meet."""
        status = os.stat(self.network)
        return short_id(os.path.realpath(self.network), str(status.st_size), str(status.st_mtime_ns))


def locate(name: str, cache: str) -> ModelFiles | None:
    """The model in a folder, or one that was fetched before."""
    if is_folder(name):
        return _in_folder(os.path.expanduser(name))
    # Importing the hub's client takes longer than a search, so where it keeps the model is noted.
    with suppress(OSError, ValueError, TypeError), open(os.path.join(cache, _note(name)), encoding="utf-8") as note:
        if files := _in_folder(json.load(note)):
            return files
    from huggingface_hub import try_to_load_from_cache

    if name == MULTILINGUAL_MODEL:
        return noted(name, cache, converted_folder())
    with suppress(ValueError):  # not a name that the hub could have
        if isinstance(tokenizer := try_to_load_from_cache(name, TOKENIZER), str):
            return noted(name, cache, os.path.dirname(tokenizer))
    return None


def converted_folder() -> str:
    """Return a place in the hub's cache, since ours may be deleted at any time."""
    from huggingface_hub import cached_assets_path

    return os.path.join(cached_assets_path("memtui", MULTILINGUAL_MODEL), "onnx-1")


def is_folder(name: str) -> bool:
    """A relative path is never one: the repository that a command runs in must not choose the model."""
    return os.path.isabs(os.path.expanduser(name))


def _in_folder(folder: str) -> ModelFiles | None:
    choices = (ModelFiles(os.path.join(folder, network), os.path.join(folder, TOKENIZER)) for network in NETWORKS)
    return next((files for files in choices if all(map(os.path.isfile, files))), None)


def _note(name: str) -> str:
    return f"model-{short_id(name)}.json"


def noted(name: str, cache: str, folder: str) -> ModelFiles | None:
    with open(private_file(cache, _note(name)), "w", encoding="utf-8") as note:
        json.dump(folder, note)
    return _in_folder(folder)
