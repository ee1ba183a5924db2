"""Where the embedding model lies. Only `fetch` uses the network."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from memtui.config import private_file
from memtui.errors import MemtuiError
from memtui.memory import short_id

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
MEGABYTES = {DEFAULT_MODEL: 23, MULTILINGUAL_MODEL: 223}  # to fetch
NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # fastest first
TOKENIZER, WEIGHTS, CONFIG = "tokenizer.json", "model.safetensors", "config.json"
Progress = Callable[[str, int, int], None]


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
    if _is_folder(name):
        return _in_folder(os.path.expanduser(name))
    # Importing the hub's client takes longer than a search, so where it keeps the model is noted.
    with suppress(OSError, ValueError, TypeError), open(os.path.join(cache, _note(name)), encoding="utf-8") as note:
        if files := _in_folder(json.load(note)):
            return files
    from huggingface_hub import try_to_load_from_cache

    if name == MULTILINGUAL_MODEL:
        return _noted(name, cache, _converted_folder())
    with suppress(ValueError):  # not a name that the hub could have
        if isinstance(tokenizer := try_to_load_from_cache(name, TOKENIZER), str):
            return _noted(name, cache, os.path.dirname(tokenizer))
    return None


def fetch(name: str, cache: str, progress: Progress | None) -> ModelFiles:
    files = locate(name, cache)
    if not files and not _is_folder(name):
        try:
            files = _noted(name, cache, _download(name, progress))
        except Exception as error:  # the client lets through the errors of whichever HTTP library it uses
            reason = str(error).strip().partition("\n")[0]
            raise MemtuiError(f"Cannot fetch {name} from Hugging Face: {reason}") from None
    if not files:
        raise MemtuiError(f"{name} is no embedding model: it needs {TOKENIZER} and one of {', '.join(NETWORKS)}.")
    return files


def _download(name: str, progress: Progress | None) -> str:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, list_repo_files

    class Meter:
        """As much of a tqdm bar as the hub's client uses. A real one would draw over the app."""

        def __init__(self, total: int | None = None, initial: int = 0, **_: object) -> None:
            self.total, self.n = total, initial

        def update(self, amount: float = 1) -> None:
            self.n += int(amount)
            if progress:
                progress(name, self.n, self.total or self.n)

        def __enter__(self) -> "Meter":
            return self

        def __exit__(self, *_: object) -> None:
            return

        def __getattr__(self, _: str) -> Callable[..., None]:
            return lambda *_, **__: None

    meter: Any = Meter
    if name == MULTILINGUAL_MODEL:
        paths = [hf_hub_download(name, file, tqdm_class=meter) for file in (CONFIG, TOKENIZER, WEIGHTS)]
        return _converted(os.path.dirname(paths[-1]))
    offered = list_repo_files(name)
    for network in [network for network in NETWORKS if network in offered][:1]:
        hf_hub_download(name, network, tqdm_class=meter)
    return os.path.dirname(hf_hub_download(name, TOKENIZER, tqdm_class=meter))


def _converted(source: str) -> str:
    """Return the folder of the network made from these weights. It appears whole or not at all."""
    import shutil
    import tempfile

    from memtui.search.model_conversion import convert

    folder = _converted_folder()
    with tempfile.TemporaryDirectory(dir=os.path.dirname(folder)) as scratch:
        draft = os.path.join(scratch, "draft")
        os.mkdir(draft)
        convert(source, draft)
        shutil.rmtree(folder, ignore_errors=True)
        os.rename(draft, folder)
    return folder


def _converted_folder() -> str:
    """Return a place in the hub's cache, since ours may be deleted at any time."""
    from huggingface_hub import cached_assets_path

    return os.path.join(cached_assets_path("memtui", MULTILINGUAL_MODEL), "onnx-1")


def _is_folder(name: str) -> bool:
    """A relative path is never one: the repository that a command runs in must not choose the model."""
    return os.path.isabs(os.path.expanduser(name))


def _in_folder(folder: str) -> ModelFiles | None:
    choices = (ModelFiles(os.path.join(folder, network), os.path.join(folder, TOKENIZER)) for network in NETWORKS)
    return next((files for files in choices if all(map(os.path.isfile, files))), None)


def _note(name: str) -> str:
    return f"model-{short_id(name)}.json"


def _noted(name: str, cache: str, folder: str) -> ModelFiles | None:
    with open(private_file(cache, _note(name)), "w", encoding="utf-8") as note:
        json.dump(folder, note)
    return _in_folder(folder)
