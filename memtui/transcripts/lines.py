"""Stream the records of a JSON-lines file, plain or compressed."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import msgspec.json

from memtui.stores.files import json_object
from memtui.transcripts.turns import Warn

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_LINE = 64 * 1024 * 1024
BUFFER = 1 << 16
UNREADABLE = (OSError, EOFError, zstd.ZstdError)


def open_bytes(path: str) -> BinaryIO | zstd.ZstdFile:
    return zstd.ZstdFile(path) if path.endswith(".zst") else open(path, "rb", buffering=BUFFER)


def records(path: str, wanted: Callable[[bytes], bool], warn: Warn) -> Iterator[dict[str, Any]]:
    """`wanted` spares the parser most of the bytes. A line that is no JSON object, or half of one, is empty."""
    with open_bytes(path) as file:
        while line := file.readline(MAX_LINE + 1):
            if len(line) > MAX_LINE:
                warn(f"A line of {path} is over the limit of 64 MB for a transcript line, and was left out.")
                while line and not line.endswith(b"\n"):
                    line = file.readline(BUFFER)
            elif wanted(line):
                yield parsed(line)


def parsed(data: bytes | str) -> dict[str, Any]:
    try:
        return json_object(msgspec.json.decode(data))
    except (msgspec.DecodeError, ValueError, TypeError, RecursionError):
        # JavaScript clients write half of a cut emoji as a lone surrogate, which only the slower parser takes.
        with suppress(ValueError, TypeError, RecursionError):
            return json_object(json.loads(data))
        return {}
