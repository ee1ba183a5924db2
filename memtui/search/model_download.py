"""Fetch an embedding model from Hugging Face. Nothing else in search uses the network for it."""

import os
from collections.abc import Callable
from typing import Any

from memtui.errors import MemtuiError
from memtui.search.model_files import (
    CONFIG,
    MULTILINGUAL_MODEL,
    NETWORKS,
    TOKENIZER,
    WEIGHTS,
    ModelFiles,
    converted_folder,
    is_folder,
    locate,
    noted,
)

Progress = Callable[[str, int, int], None]


def fetch(name: str, cache: str, progress: Progress | None) -> ModelFiles:
    """Return a model's files, after a download if they are not on disk."""
    files = locate(name, cache)
    if not files and not is_folder(name):
        try:
            files = noted(name, cache, _download(name, progress))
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
    tokenizer: str = hf_hub_download(name, TOKENIZER, tqdm_class=meter)
    return os.path.dirname(tokenizer)


def _converted(source: str) -> str:
    """Return the folder of the network made from these weights. It appears whole or not at all."""
    import shutil
    import tempfile

    from memtui.search.model_conversion import convert

    folder = converted_folder()
    with tempfile.TemporaryDirectory(dir=os.path.dirname(folder)) as scratch:
        draft = os.path.join(scratch, "draft")
        os.mkdir(draft)
        convert(source, draft)
        shutil.rmtree(folder, ignore_errors=True)
        os.rename(draft, folder)
    return folder
